"""The words of Abaqus and CalculiX that Osseo reads, and those that it knows to be harmless. It refuses all others."""

import re
from collections.abc import Iterable

from osseo.errors import InputError
from osseo.solver.formats.contents import Kind

from .keywords import Block, squeezed

_READ = {
    "NODE": {"NSET", "INPUT", "SYSTEM"},
    "ELEMENT": {"TYPE", "ELSET", "INPUT"},
    "NSET": {"NSET", "ELSET", "GENERATE", "INSTANCE", "INTERNAL", "UNSORTED", "INPUT"},
    "ELSET": {"ELSET", "GENERATE", "INSTANCE", "INTERNAL", "UNSORTED", "INPUT"},
    "SURFACE": {"NAME", "TYPE", "INTERNAL"},
    "SYSTEM": set(),
    "PART": {"NAME"},
    "ENDPART": set(),
    "ASSEMBLY": {"NAME"},
    "ENDASSEMBLY": set(),
    "INSTANCE": {"NAME", "PART"},
    "ENDINSTANCE": set(),
    "INCLUDE": {"INPUT"},
    "HEADING": {"SPARSE"},
    "PREPRINT": {"ECHO", "MODEL", "HISTORY", "CONTACT", "PARSUBSTITUTION", "PARVALUES"},
}
"""Each keyword with its options"""

_IGNORED = {
    "materials": """
        MATERIAL, ELASTIC, PLASTIC, DENSITY, EXPANSION, CONDUCTIVITY, SPECIFIC HEAT, DAMPING, HYPERELASTIC, HYPERFOAM,
        VISCOELASTIC, CREEP, DEFORMATION PLASTICITY, CYCLIC HARDENING, RATE DEPENDENT, DAMAGE INITIATION,
        DAMAGE EVOLUTION, DAMAGE STABILIZATION, DRUCKER PRAGER, DRUCKER PRAGER HARDENING, CRUSHABLE FOAM,
        CRUSHABLE FOAM HARDENING, UNIAXIAL TEST DATA, BIAXIAL TEST DATA, PLANAR TEST DATA, VOLUMETRIC TEST DATA,
        PERMEABILITY, POTENTIAL, FAIL STRESS, FAIL STRAIN, USER MATERIAL, DEPVAR, USER DEFINED FIELD,
        USER OUTPUT VARIABLES, SOLID SECTION, SURFACE SECTION, SECTION CONTROLS, HOURGLASS STIFFNESS, ORIENTATION,
        DISTRIBUTION, DISTRIBUTION TABLE, PHYSICAL CONSTANTS""",
    "unused contact properties": "SURFACE INTERACTION, SURFACE BEHAVIOR, FRICTION",
    "boundary conditions": "BOUNDARY, TRANSFORM, INITIAL CONDITIONS",
    "loads": "CLOAD, DLOAD, DSLOAD, TEMPERATURE, FIELD, CFLUX, DFLUX, DSFLUX, FILM, SFILM, RADIATE, AMPLITUDE",
    "steps": """
        STEP, END STEP, STATIC, DYNAMIC, FREQUENCY, BUCKLE, VISCO, MODAL DYNAMIC, MODAL DAMPING, STEADY STATE DYNAMICS,
        HEAT TRANSFER, COUPLED TEMPERATURE-DISPLACEMENT, UNCOUPLED TEMPERATURE-DISPLACEMENT, NO ANALYSIS, LOAD CASE,
        END LOAD CASE, CONTROLS, SOLVER CONTROLS, BULK VISCOSITY, FIXED MASS SCALING, VARIABLE MASS SCALING""",
    "output requests": """
        OUTPUT, NODE OUTPUT, ELEMENT OUTPUT, CONTACT OUTPUT, ENERGY OUTPUT, NODE PRINT, EL PRINT, CONTACT PRINT,
        SECTION PRINT, ENERGY PRINT, NODE FILE, EL FILE, CONTACT FILE, ENERGY FILE, FILE FORMAT, PRINT, MONITOR,
        RESTART, TIME POINTS""",
}
"""Keywords that neither shape the mesh nor join its parts, whatever their options. The campaign file replaces them."""
_SUBJECTS = {squeezed(word): subject for subject, words in _IGNORED.items() for word in words.split(",")} | {
    "": "text before the first keyword"
}

_ELEMENTS: dict[str, tuple[Kind, int]] = {
    r"D?C3D4[A-Z]*": ("volume", 4),
    r"D?C3D10[A-Z]*": ("volume", 10),
    r"CP[SE]3|D?S3|S3RS?|STRI3|(R|M|SFM)3D3": ("surface", 3),
    r"CP[SE]6M?|D?S6|STRI65|(M|SFM)3D6": ("surface", 6),
    r"T[23]D2H?|B[23]1[HR]?": ("curve", 2),
    r"T[23]D3H?|B[23]2[HR]?|B33H": ("curve", 3),
}
"""With no section, triangles and lines have no stiffness. They are markers, which name surfaces and curves."""


def check(block: Block) -> None:
    """Refuse a keyword or an option that is not known to be harmless."""
    if block.keyword in _SUBJECTS:
        return
    if block.keyword not in _READ:
        raise InputError(
            f"{block.path} uses {block.title}, which Osseo does not support and cannot safely ignore: export one "
            "conforming mesh of tetrahedra without it"
        )
    if strange := sorted(block.options.keys() - _READ[block.keyword]):
        raise InputError(f"{block}: the option {strange[0]} is not supported")


def ignored(blocks: Iterable[Block]) -> list[str]:
    """Return what the blocks state beside the mesh, such as `materials`."""
    return list(dict.fromkeys(_SUBJECTS[block.keyword] for block in blocks if block.keyword in _SUBJECTS))


def element_form(block: Block) -> tuple[Kind, int]:
    """Return what the elements of an *ELEMENT block make up, and how many nodes each has."""
    name = squeezed(block.option("TYPE"))
    for pattern, form in _ELEMENTS.items():
        if re.fullmatch(pattern, name):
            return form
    raise InputError(f"{block.path} has {name} elements: only C3D4 and C3D10 are supported")
