"""A tetrahedral mesh as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from osseo.names import lookup, loosely

FACET_ANGLE = "facet_angle"
"""In the record of a mesh from a file: the degrees at which flat facets of its curved surfaces meet, or 0."""


def kept_apart(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number after each that is taken, or repeats an earlier one in any letter case."""
    used, result = set(map(loosely, taken)), []
    for name in names:
        free, number = name, 1
        while loosely(free) in used:
            number += 1
            free = f"{name}_{number}"
        used.add(loosely(free))
        result.append(free)
    return result


def spelled(point: np.ndarray) -> str:
    """Return a point as a message gives it."""
    return f"({', '.join(f'{value + 0.0:.5g}' for value in point)})"


@dataclass(frozen=True, eq=False)
class Mesh:
    """Tet4 or tet10 elements in VTK's node order, with named parts. Lengths are in mm."""

    points: np.ndarray
    """(nodes, 3)"""
    cells: np.ndarray
    """(elements, 4 or 10) node numbers, int32"""
    region: np.ndarray
    """(elements,) position in `region_names`"""
    region_names: tuple[str, ...]
    faces: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named surfaces, each (triangles, 3 or 6)"""
    node_sets: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named curves and points, each (nodes,)"""
    cell_sets: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named volumes that may overlap the regions, each a mask (elements,)"""

    @property
    def quadratic(self) -> bool:
        return self.cells.shape[1] == 10

    def cells_in(self, *regions: str) -> np.ndarray:
        """A mask of the elements in any of the regions. A cell set of the same name comes first."""
        known = [*self.region_names, *self.cell_sets]
        masks = [
            self.cell_sets[name] if name in self.cell_sets else self.region == self.region_names.index(name)
            for name in (lookup("region", region, known) for region in regions)
        ]
        return np.any(masks, axis=0)

    def nodes_on(self, name: str) -> np.ndarray:
        """The nodes of a named surface or node set."""
        parts = {**self.faces, **self.node_sets}  # under one name, the node set is the larger
        return np.unique(parts[self.place(name)])

    def place(self, name: str) -> str:
        """The mesh's own spelling of the name of a surface or node set."""
        return lookup("surface or node set", name, [*self.faces, *self.node_sets])

    def without_loose_nodes(self) -> "Mesh":
        return self.renumbered(np.flatnonzero(np.bincount(self.cells.ravel())))

    def renumbered(self, order: np.ndarray) -> "Mesh":
        """The same mesh with old node `order[i]` as node i, and elements sorted to match."""
        number = np.full(len(self.points), -1, np.int32)
        number[order] = np.arange(len(order))
        cells = number[self.cells]
        by_node = np.argsort(cells[:, 0], kind="stable")
        return replace(
            self,
            points=self.points[order],
            cells=cells[by_node],
            region=self.region[by_node],
            faces={name: number[nodes] for name, nodes in self.faces.items()},
            node_sets={name: number[nodes] for name, nodes in self.node_sets.items()},
            cell_sets={name: mask[by_node] for name, mask in self.cell_sets.items()},
        )
