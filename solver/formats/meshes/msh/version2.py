"""Parsing the nodes and elements in version 2 of Gmsh's format, where each element names its own physical group.

Gmsh's own parser is not used for this version. It gives a physical group to a whole elementary entity, and so merges
the groups in files from other programs, which often put all elements in one entity.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .elements import ELEMENT_TYPES, SUPPORTED_ELEMENTS, Batch, ParsedMesh, type_name
from .sections import Sections

_INTEGER_BYTES = 4
_RUN_HEADER = struct.Struct("<3i")
"""In a binary file, what precedes a run of elements: their type, their count, and how many tags each has."""


@dataclass(frozen=True, eq=False)
class _ElementTable:
    """All elements that have the same type and equally many tags."""

    type_number: int
    tag_count: int
    rows: np.ndarray
    """For each element its number, its tags and its nodes. The first tag is its physical group, or 0 for none."""


def parse(sections: Sections) -> ParsedMesh:
    """Return the nodes and elements. A damaged section raises a ValueError or an IndexError."""
    node_count, body = _count_and_body(sections.mesh["Nodes"])
    if sections.binary:
        node_numbers, points = _binary_nodes(body, node_count, sections.mesh["MeshFormat"])
    else:
        node_numbers, points = _text_nodes(body, node_count)

    element_count, body = _count_and_body(sections.mesh["Elements"])
    tables = _binary_elements(body, element_count) if sections.binary else _text_elements(body)
    batches = [batch for table in tables for batch in _split_by_physical_group(table)]
    if sum(len(batch.numbers) for batch in batches) != element_count:
        raise ValueError(f"$Elements does not hold the {element_count} elements that it announces")
    return ParsedMesh(node_numbers.astype(int), points, batches)


def _count_and_body(section: bytes) -> tuple[int, bytes]:
    """Return the count on a section's first line, and the rest of the section."""
    count, body = section.lstrip().split(b"\n", 1)
    return int(count), body


def _text_nodes(body: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes' numbers and coordinates."""
    table = np.loadtxt(body.splitlines(), ndmin=2) if body.strip() else np.empty((0, 4))
    if table.shape != (count, 4):
        raise ValueError(f"$Nodes does not hold the {count} nodes that it announces")
    return table[:, 0], table[:, 1:]


def _binary_nodes(body: bytes, count: int, header: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes' numbers and coordinates.

    The header's first line ends in the size of a float. Its second is the integer 1, which shows the byte order.
    """
    _, _, second_line = header.partition(b"\n")
    if not second_line.startswith(struct.pack("<i", 1)):
        raise ValueError("it is not in little-endian byte order")
    float_type = "<f4" if int(header.split()[2]) == 4 else "<f8"
    nodes = np.frombuffer(body, [("number", "<i4"), ("point", float_type, 3)], count)
    return nodes["number"], nodes["point"].astype(float)


def _text_elements(body: bytes) -> Iterator[_ElementTable]:
    """Yield the elements. Each line has an element's number, its type, its count of tags, the tags and the nodes."""
    lines_by_layout = defaultdict(list)
    for line in body.splitlines():
        if line.strip():
            _, type_number, tag_count, _ = line.split(None, 3)
            lines_by_layout[type_number, tag_count].append(line)
    for (type_number, tag_count), lines in lines_by_layout.items():
        table = np.loadtxt(lines, int, ndmin=2)
        yield _ElementTable(int(type_number), int(tag_count), np.delete(table, [1, 2], axis=1))


def _binary_elements(body: bytes, count: int) -> Iterator[_ElementTable]:
    """Yield the elements. They come in runs, and Gmsh makes each element a run of its own, so this loop is hot."""
    runs_by_layout = defaultdict(list)
    offset = 0
    remaining = count
    header_size = _RUN_HEADER.size
    while remaining > 0 and offset + header_size <= len(body):
        type_number, run_length, tag_count = _RUN_HEADER.unpack_from(body, offset)
        if type_number not in ELEMENT_TYPES:
            raise ValueError(f"it has {type_name(type_number)}: {SUPPORTED_ELEMENTS}")
        if run_length < 0 or tag_count < 0:
            raise ValueError("$Elements is damaged")
        start = offset + header_size
        offset = start + _INTEGER_BYTES * run_length * (1 + tag_count + ELEMENT_TYPES[type_number].node_count)
        runs_by_layout[type_number, tag_count].append(body[start:offset])
        remaining -= run_length
    for (type_number, tag_count), runs in runs_by_layout.items():
        width = 1 + tag_count + ELEMENT_TYPES[type_number].node_count
        yield _ElementTable(type_number, tag_count, np.frombuffer(b"".join(runs), "<i4").reshape(-1, width))


def _split_by_physical_group(table: _ElementTable) -> Iterator[Batch]:
    first_node_column = 1 + table.tag_count
    element_type = ELEMENT_TYPES.get(table.type_number)  # an unsupported type is refused later, by its name
    if element_type and table.rows.shape[1] != first_node_column + element_type.node_count:
        raise ValueError(f"element {table.rows[0, 0]} has the wrong number of nodes")
    group_of_row = table.rows[:, 1] if table.tag_count else np.zeros(len(table.rows), int)
    for group in np.unique(group_of_row).tolist():
        rows = table.rows[group_of_row == group]
        physical_groups = (abs(group),) if group else ()  # a sign only gives an orientation
        yield Batch(table.type_number, rows[:, 0], rows[:, first_node_column:], physical_groups)
