"""Nodes and elements in version 2 of Gmsh's format, where each element names its own physical group.

Gmsh itself gives a group to a whole elementary entity, and so merges the groups of files from other programs.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

Array = np.ndarray

ELEMENT_TYPES = {15: (0, 1), 1: (1, 2), 8: (1, 3), 2: (2, 3), 9: (2, 6), 4: (3, 4), 11: (3, 10)}
"""The dimension and node count of points, lines, triangles and tetrahedra, by Gmsh's number"""


@dataclass(frozen=True, eq=False)
class Batch:
    """Elements of one type that are in the same physical groups."""

    type: int
    numbers: Array
    nodes: Array
    groups: tuple[int, ...]

    @property
    def dimension(self) -> int:
        return ELEMENT_TYPES[self.type][0]


def read(sections: Mapping[str, bytes], binary: bool) -> tuple[Array, Array, list[Batch]]:
    """Return the nodes' numbers, their coordinates and the elements. Damaged sections raise a ValueError."""
    count, body = sections["Nodes"].lstrip().split(b"\n", 1)
    if binary:
        if not sections["MeshFormat"].partition(b"\n")[2].startswith(struct.pack("<i", 1)):
            raise ValueError("it is not in little-endian byte order")
        size = int(sections["MeshFormat"].split()[2])
        nodes = np.frombuffer(body, [("number", "<i4"), ("point", f"<f{4 if size == 4 else 8}", 3)], int(count))
        numbers, points = nodes["number"], nodes["point"].astype(float)
    else:
        table = np.loadtxt(body.splitlines(), ndmin=2) if body.strip() else np.empty((0, 4))
        if table.shape != (int(count), 4):
            raise ValueError(f"$Nodes does not hold the {int(count)} nodes that it announces")
        numbers, points = table[:, 0], table[:, 1:]
    count, body = sections["Elements"].lstrip().split(b"\n", 1)
    batches = []
    for kind, tags, rows in _binary_elements(body, int(count)) if binary else _text_elements(body):
        if kind in ELEMENT_TYPES and rows.shape[1] != 1 + tags + ELEMENT_TYPES[kind][1]:
            raise ValueError(f"element {rows[0, 0]} has the wrong number of nodes")
        physical = rows[:, 1] if tags else np.zeros(len(rows), int)
        for group in np.unique(physical).tolist():
            own = rows[physical == group]
            batches.append(Batch(kind, own[:, 0], own[:, 1 + tags :], (abs(group),) if group else ()))
    if sum(len(batch.numbers) for batch in batches) != int(count):
        raise ValueError(f"$Elements does not hold the {int(count)} elements that it announces")
    return numbers.astype(int), points, batches


def type_name(kind: int) -> str:
    """Return Gmsh's name for a type of element."""
    from osseo.errors import OsseoError
    from osseo.solver.mesh.generate import gmsh, session

    try:
        with session():
            return str(gmsh.model.mesh.getElementProperties(kind)[0])
    except OsseoError:
        return f"elements of type {kind}"


def _text_elements(body: bytes) -> Iterator[tuple[int, int, Array]]:
    """Yield a type, a count of tags, and rows of an element's number, its tags and its nodes."""
    alike = defaultdict(list)
    for line in body.splitlines():
        if line.strip():
            _, kind, tags, _ = line.split(None, 3)
            alike[kind, tags].append(line)
    for (kind, tags), lines in alike.items():
        yield int(kind), int(tags), np.delete(np.loadtxt(lines, int, ndmin=2), [1, 2], axis=1)


def _binary_elements(body: bytes, count: int) -> Iterator[tuple[int, int, Array]]:
    """As `_text_elements`. A header precedes each run of elements, and Gmsh makes each element a run of its own."""
    alike, at = defaultdict(list), 0
    while count > 0 and at + 12 <= len(body):
        kind, run, tags = struct.unpack_from("<3i", body, at)
        if kind not in ELEMENT_TYPES:
            raise ValueError(f"it has {type_name(kind)}: only tetrahedra, all of 4 or all of 10 nodes, are supported")
        if run < 0 or tags < 0:
            raise ValueError("$Elements is damaged")
        end = at + 12 + 4 * run * (1 + tags + ELEMENT_TYPES[kind][1])
        alike[kind, tags].append(body[at + 12 : end])
        at, count = end, count - run
    for (kind, tags), runs in alike.items():
        yield kind, tags, np.frombuffer(b"".join(runs), "<i4").reshape(-1, 1 + tags + ELEMENT_TYPES[kind][1])
