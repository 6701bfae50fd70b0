"""The element types that may be in a Gmsh file, and the records in which a parser returns nodes and elements."""

from dataclasses import dataclass

import numpy as np

from osseo.errors import OsseoError

SUPPORTED_ELEMENTS = "only tetrahedra, all of 4 or all of 10 nodes, are supported"
"""The end of every message about a wrong type of element."""


@dataclass(frozen=True)
class ElementType:
    """The dimension of a type of element, and how many nodes each has."""

    dimension: int
    node_count: int


ELEMENT_TYPES = {
    15: ElementType(dimension=0, node_count=1),
    1: ElementType(dimension=1, node_count=2),
    8: ElementType(dimension=1, node_count=3),
    2: ElementType(dimension=2, node_count=3),
    9: ElementType(dimension=2, node_count=6),
    4: ElementType(dimension=3, node_count=4),
    11: ElementType(dimension=3, node_count=10),
}
"""Points, and linear and quadratic lines, triangles and tetrahedra, by the numbers that Gmsh gives these types."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Elements of one type that are in the same physical groups."""

    type_number: int
    numbers: np.ndarray
    """The numbers that the file gives the elements."""
    nodes: np.ndarray
    """The numbers of their nodes, (elements, nodes of each)."""
    physical_groups: tuple[int, ...]

    @property
    def dimension(self) -> int:
        """0 for points, 1 for lines, 2 for triangles and 3 for tetrahedra."""
        return ELEMENT_TYPES[self.type_number].dimension


@dataclass(frozen=True, eq=False)
class ParsedMesh:
    """The nodes and elements of a file, still under the file's own numbers."""

    node_numbers: np.ndarray
    points: np.ndarray
    """The nodes' coordinates, (nodes, 3)."""
    batches: list[Batch]


def type_name(type_number: int) -> str:
    """Return Gmsh's name for a type of element, or its number if Gmsh does not know it or cannot be loaded."""
    try:
        from osseo.solver.mesh.generate import session
        from osseo.solver.mesh.gmsh_library import gmsh

        with session():
            name, *_ = gmsh.model.mesh.getElementProperties(type_number)
    except OsseoError:
        return f"elements of type {type_number}"
    return str(name)
