"""Turning the physical groups and the element labels of a Gmsh file into named groups."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from osseo.solver.formats.meshes.contents import Group, Kind

from .element_data import ElementData, Labels
from .elements import Batch

Members = Mapping[Batch, np.ndarray]
"""What the elements of each batch bring to a group, with one row for each element. For tetrahedra that is their rows
in the mesh's cells, and for all others the positions of their nodes."""

_KIND_OF_DIMENSION: tuple[Kind, ...] = ("nodes", "curve", "surface", "volume")
_PHYSICAL_NAME_LINE = re.compile(r'(?m)^[ \t]*(\d)[ \t]+(\d+)[ \t]+"?(.*?)"?[ \t\r]*$')
"""Captures a physical group's dimension, its number, and its name without quotes."""


def physical_groups(members: Members, names_section: bytes) -> list[Group]:
    """Return the physical groups in the order of their numbers. One without a name goes by its number."""
    names = _physical_names(names_section)
    batches_by_number = defaultdict(list)
    for batch in members:
        for number in batch.physical_groups:
            batches_by_number[number].append(batch)

    pieces_by_group: dict[tuple[int, str | int], list[np.ndarray]] = defaultdict(list)
    for number in sorted(batches_by_number):
        for batch in batches_by_number[number]:
            name_or_number = names.get((batch.dimension, number), number)
            pieces_by_group[batch.dimension, name_or_number].append(members[batch])
    return [_group(str(name), dimension, pieces) for (dimension, name), pieces in pieces_by_group.items()]


def label_groups(members: Members, element_data: Sequence[ElementData], physical: Sequence[Group]) -> list[Group]:
    """Return a group for each label in the element data.

    The label 2 of the data `color` is called `color 2`. It is also called just `2` if the file has no other data
    with labels, and if none of these short names is that of a physical group.
    """
    groups_by_data = [
        (data.title, list(_groups_by_label(members, data.labels))) for data in element_data if data.labels
    ]
    short_named = [group for _, groups in groups_by_data for group in groups]
    titled = [replace(group, name=f"{title} {group.name}") for title, groups in groups_by_data for group in groups]
    taken = {(group.name, group.kind) for group in physical}
    if len(groups_by_data) > 1 or any((group.name, group.kind) in taken for group in short_named):
        return titled
    return short_named + titled


def _physical_names(section: bytes) -> dict[tuple[int, int], str]:
    """Return the names in $PhysicalNames, by each group's dimension and number."""
    lines = _PHYSICAL_NAME_LINE.findall(section.decode(errors="replace"))
    return {(int(dimension), int(number)): name for dimension, number, name in lines if name}


def _groups_by_label(members: Members, labels: Labels) -> Iterator[Group]:
    """Yield a group for each label and each dimension that has it. Its name is the label."""
    for label in np.unique(labels.values):
        element_numbers = labels.element_numbers[labels.values == label]
        pieces_by_dimension = defaultdict(list)
        for batch, rows in members.items():
            has_label = np.isin(batch.numbers, element_numbers)
            if has_label.any():
                pieces_by_dimension[batch.dimension].append(rows[has_label])
        for dimension, pieces in pieces_by_dimension.items():
            yield _group(str(label), dimension, pieces)


def _group(name: str, dimension: int, pieces: Sequence[np.ndarray]) -> Group:
    kind = _KIND_OF_DIMENSION[dimension]
    if kind == "surface":
        return Group(name, kind, np.vstack([triangles[:, :3] for triangles in pieces]))
    return Group(name, kind, np.unique(np.concatenate(pieces, axis=None)))
