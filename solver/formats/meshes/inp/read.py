"""Reading the mesh in an Abaqus or CalculiX input file, with its sets and surfaces as named groups."""

from pathlib import Path

import numpy as np

from osseo.solver.formats.meshes.contents import Contents

from . import vocabulary
from .assembly import Assembly
from .blocks import split_into_blocks
from .groups import named_groups
from .includes import expanded_text
from .scopes import sort_into_scopes
from .sets import SetTable


def read_inp(path: Path) -> Contents:
    """Return the contents of an input file. Raise if it has anything that could change the mesh and is not read."""
    blocks = split_into_blocks(path, expanded_text(path))
    for block in blocks:
        vocabulary.check_supported(block)
    scopes, unused_parts = sort_into_scopes(path, blocks)
    assembly = Assembly(path, scopes)
    sets = SetTable(assembly, scopes)
    groups = named_groups(assembly, sets, scopes)

    ignored = vocabulary.ignored_subjects(blocks)
    ignored += [f"the part {name}, which has no instance" for name in unused_parts]
    if marker_count := np.count_nonzero(assembly.cell_of_element < 0):
        ignored.append(f"{marker_count:,} triangles and lines, except as names of surfaces and curves")
    if sets.skipped_count:
        ignored.append(f"{sets.skipped_count:,} numbers in GENERATE ranges that are no node or element")
    return Contents(assembly.points, assembly.cells, groups, ignored)
