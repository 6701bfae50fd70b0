"""Finding labels of regions in the $ElementData of a Gmsh file, which some meshers write instead of physical groups."""

from dataclasses import dataclass

import numpy as np

MOST_LABELS = 1000
"""Element data with more different values than this is taken for a measurement, and names no regions."""

_LARGEST_LABEL = 1e15
"""Floats that are much larger are all whole numbers, whatever they stand for."""


@dataclass(frozen=True, eq=False)
class Labels:
    """One whole number for each of some elements."""

    element_numbers: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class ElementData:
    """One $ElementData section."""

    title: str
    labels: Labels | None
    """None if the section holds something else, such as densities or vectors, or if it cannot be read."""


def parse(section: bytes, binary: bool) -> ElementData:
    """Return the title of a section, and its labels if it consists of labels.

    The section begins with three lists of tags: texts, reals and integers. The first text is the title. The second
    and third integers are the counts of components and of elements.
    """
    title = ""
    try:
        texts, rest = _split_off_tags(section)
        _, rest = _split_off_tags(rest)
        integers, body = _split_off_tags(rest)
        title = texts[0].decode(errors="replace").strip().strip('"')
        component_count = int(integers[1])
        if component_count != 1:
            return ElementData(title, None)
        element_numbers, values = _scalars(body, int(integers[2]), binary)
    except (ValueError, IndexError):
        return ElementData(title, None)
    if not _are_labels(values):
        return ElementData(title, None)
    return ElementData(title, Labels(element_numbers.astype(int), values.astype(int)))


def _split_off_tags(content: bytes) -> tuple[list[bytes], bytes]:
    """Return the tags that follow a line with their count, one on each line, and the rest of the content."""
    count, rest = content.split(b"\n", 1)
    *tags, rest = rest.split(b"\n", int(count))
    return tags, rest


def _scalars(body: bytes, count: int, binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the elements' numbers, and the value of each."""
    if binary:
        records = np.frombuffer(body, [("number", "<i4"), ("value", "<f8")], count)
        return records["number"], records["value"]
    table = np.array(body.split(), float).reshape(count, 2)
    return table[:, 0], table[:, 1]


def _are_labels(values: np.ndarray) -> bool:
    distinct = np.unique(values)
    if len(distinct) > MOST_LABELS or not (np.abs(distinct) < _LARGEST_LABEL).all():
        return False
    return not (distinct % 1).any()
