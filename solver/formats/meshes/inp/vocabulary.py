"""The keywords and element types that Osseo reads, and the keywords that it knows to be harmless.

All others are refused. A tie or a coupling that was silently ignored would give a wrong result.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from osseo.errors import InputError
from osseo.solver.formats.meshes.contents import Kind

from .blocks import Block, canonical

_OPTIONS_OF_READ_KEYWORDS = {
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
"""The keywords that are read, each with the options that it may have."""

_IGNORED_KEYWORDS = {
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
"""The keywords that neither shape the mesh nor join its parts, whatever their options, by the subject under which the
user is told of them. The campaign file takes their place."""

_SUBJECT_OF_IGNORED = {
    canonical(keyword): subject for subject, keywords in _IGNORED_KEYWORDS.items() for keyword in keywords.split(",")
}
_SUBJECT_OF_IGNORED[""] = "text before the first keyword"


@dataclass(frozen=True)
class ElementShape:
    """What elements of one type make up, and how many nodes each has."""

    kind: Kind
    node_count: int


_SHAPE_OF_TYPE = {
    r"D?C3D4[A-Z]*": ElementShape("volume", 4),
    r"D?C3D10[A-Z]*": ElementShape("volume", 10),
    r"CP[SE]3|D?S3|S3RS?|STRI3|(R|M|SFM)3D3": ElementShape("surface", 3),
    r"CP[SE]6M?|D?S6|STRI65|(M|SFM)3D6": ElementShape("surface", 6),
    r"T[23]D2H?|B[23]1[HR]?": ElementShape("curve", 2),
    r"T[23]D3H?|B[23]2[HR]?|B33H": ElementShape("curve", 3),
}
"""The supported element types, as regular expressions. Triangles and lines that have no section have no stiffness.
They are read as markers, which serve only to name surfaces and curves."""


def check_supported(block: Block) -> None:
    """Raise if a block has a keyword or an option that is neither read nor known to be harmless."""
    if block.keyword in _SUBJECT_OF_IGNORED:
        return
    if block.keyword not in _OPTIONS_OF_READ_KEYWORDS:
        raise InputError(
            f"{block.path} uses {block.title}, which Osseo does not support and cannot safely ignore: export one "
            "conforming mesh of tetrahedra without it"
        )
    unsupported = block.options.keys() - _OPTIONS_OF_READ_KEYWORDS[block.keyword]
    if unsupported:
        raise InputError(f"{block}: the option {min(unsupported)} is not supported")


def ignored_subjects(blocks: Iterable[Block]) -> list[str]:
    """Return the subjects of the blocks that are ignored, such as "materials", each once."""
    subjects = [_SUBJECT_OF_IGNORED[block.keyword] for block in blocks if block.keyword in _SUBJECT_OF_IGNORED]
    return list(dict.fromkeys(subjects))


def element_shape(block: Block) -> ElementShape:
    """Return the shape of the elements in an *ELEMENT block. Raise if their type is not supported."""
    type_name = canonical(block.required_option("TYPE"))
    for pattern, shape in _SHAPE_OF_TYPE.items():
        if re.fullmatch(pattern, type_name):
            return shape
    raise InputError(f"{block.path} has {type_name} elements: only C3D4 and C3D10 are supported")
