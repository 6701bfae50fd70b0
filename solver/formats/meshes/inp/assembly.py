"""Gathering the nodes and elements of all instances in an Abaqus input file.

A *number* is what the file calls a node or an element, and means something only within its scope. A *position* counts
all nodes, or all elements, of the whole file from zero. The elements include the markers: triangles and lines that
only name surfaces and curves. The tetrahedra alone are the *cells*.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osseo.errors import InputError
from osseo.solver.formats.meshes.contents import Kind
from osseo.solver.formats.meshes.numbering import Numbering

from .blocks import Block, canonical
from .placement import from_local_system, place_instance
from .scopes import Scope
from .vocabulary import element_shape


@dataclass(frozen=True, eq=False)
class _ElementBlock:
    """The elements of one *ELEMENT block in one scope."""

    kind: Kind
    first_position: int
    nodes: np.ndarray
    """The positions of their nodes, (elements, nodes of each)."""

    def positions(self) -> np.ndarray:
        return self.first_position + np.arange(len(self.nodes))


class Assembly:
    """All nodes and elements of a file, with each instance in its place."""

    def __init__(self, path: Path, scopes: Sequence[Scope]) -> None:
        self.points = np.empty((0, 3))
        """The global coordinates of all nodes, (nodes, 3)."""
        self.node_numbering: dict[Scope, Numbering] = {}
        self.element_numbering: dict[Scope, Numbering] = {}
        self.positions_defined: dict[tuple[Scope, Block], np.ndarray] = {}
        """The positions of the nodes or elements that each *NODE or *ELEMENT block defines."""
        self._path = path
        self._element_blocks: list[_ElementBlock] = []
        self._element_count = 0
        for scope in scopes:
            self._add_nodes(scope)
            self._add_elements(scope)

        solids = self._solid_blocks()
        self.cells = np.vstack([solid.nodes for solid in solids])
        """The positions of the tetrahedra's nodes, (cells, 4 or 10). Abaqus has the same node order as VTK."""
        self.cell_of_element = np.full(self._element_count, -1, np.int32)
        """Each element's row in `cells`, or -1 for a marker."""
        self.cell_of_element[np.concatenate([solid.positions() for solid in solids])] = np.arange(len(self.cells))

    def cells_among(self, elements: np.ndarray) -> np.ndarray:
        """Return the rows in `cells` of the elements at these positions, leaving out the markers."""
        cells = self.cell_of_element[elements]
        return cells[cells >= 0]

    def nodes_of(self, elements: np.ndarray, *kinds: Kind) -> list[np.ndarray]:
        """Return the nodes of those elements that are of the given kinds. The elements' positions must be sorted.

        There is one array for each *ELEMENT block that has any, since blocks differ in their nodes per element.
        """
        nodes = []
        for block in self._element_blocks:
            start, stop = np.searchsorted(elements, [block.first_position, block.first_position + len(block.nodes)])
            if block.kind in kinds and stop > start:
                nodes.append(block.nodes[elements[start:stop] - block.first_position])
        return nodes

    def _add_nodes(self, scope: Scope) -> None:
        first_position = len(self.points)
        next_position = first_position
        numbers = [np.empty(0, int)]
        points = [self.points]
        system = None  # a *SYSTEM holds for the *NODE blocks that follow it
        for block in scope.blocks:
            if block.keyword == "SYSTEM":
                system = block
            elif block.keyword == "NODE":
                table = _node_table(block)
                numbers.append(table[:, 0].astype(int))
                points.append(place_instance(from_local_system(table[:, 1:], system), scope.placement))
                self.positions_defined[scope, block] = next_position + np.arange(len(table))
                next_position += len(table)
        self.node_numbering[scope] = Numbering(self._path, "node", np.concatenate(numbers), first_position)
        self.points = np.vstack(points)

    def _add_elements(self, scope: Scope) -> None:
        first_position = self._element_count
        numbers = [np.empty(0, int)]
        for block in scope.blocks:
            if block.keyword == "ELEMENT":
                shape = element_shape(block)
                table = block.integer_table(1 + shape.node_count)
                numbers.append(table[:, 0])
                nodes = self.node_numbering[scope].positions(table[:, 1:])
                elements = _ElementBlock(shape.kind, self._element_count, nodes)
                self._element_blocks.append(elements)
                self.positions_defined[scope, block] = elements.positions()
                self._element_count += len(table)
        self.element_numbering[scope] = Numbering(self._path, "element", np.concatenate(numbers), first_position)

    def _solid_blocks(self) -> list[_ElementBlock]:
        """Return the blocks of tetrahedra. Raise if there are none, or if linear and quadratic ones are mixed."""
        solids = [block for block in self._element_blocks if block.kind == "volume" and len(block.nodes)]
        if not solids:
            raise InputError(f"{self._path} has no C3D4 or C3D10 elements")
        if len({solid.nodes.shape[1] for solid in solids}) > 1:
            raise InputError(f"{self._path} has both C3D4 and C3D10 elements")
        return solids


def _node_table(block: Block) -> np.ndarray:
    """Return the lines of a *NODE block as rows of a number and three coordinates."""
    if canonical(block.options.get("SYSTEM", "R")) != "R":
        raise InputError(f"{block}: only rectangular coordinates are supported")
    table = block.float_table(4)
    if (table[:, 0] % 1).any():
        raise InputError(f"{block}: each line must start with a node's number")
    return table
