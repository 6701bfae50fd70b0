"""A tetrahedral mesh as plain data, with the lookup of its named parts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from osseo.names import lookup, loosely

MeshRecord = dict[str, float]
"""The size and quality of a mesh, which the store keeps as one column for each key, such as `nodes`."""

FACET_ANGLE = "facet_angle"
"""A key in the record of a mesh from a file: the degrees at which the flat facets of its curved surfaces meet, or 0."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Linear (tet4) or quadratic (tet10) tetrahedra in VTK's node order, with named parts. Numbers count from 0.

    Attributes:
        points: The position of each node in mm, (nodes, 3).
        cells: The nodes of each element, with the corners first, (elements, 4 or 10), as int32.
        region: The region of each element, as a position in `region_names`, (elements,).
        region_names: The names of the regions, which are the volumes that each have one material.
        faces: The named surfaces, each as the nodes of its triangles, (triangles, 3 or 6).
        node_sets: The named curves, points and other sets of nodes, each as a list of node numbers.
        cell_sets: Further named volumes, which may overlap the regions, each as a mask (elements,).
    """

    points: np.ndarray
    cells: np.ndarray
    region: np.ndarray
    region_names: tuple[str, ...]
    faces: Mapping[str, np.ndarray] = field(default_factory=dict)
    node_sets: Mapping[str, np.ndarray] = field(default_factory=dict)
    cell_sets: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def quadratic(self) -> bool:
        """Whether the elements are tet10."""
        return self.cells.shape[1] == 10

    def cells_in(self, *regions: str) -> np.ndarray:
        """Return a mask (elements,) of the elements in any of the named regions or cell sets.

        If a cell set and a region have the same name, the cell set is meant.
        """
        masks = []
        for region in regions:
            name = lookup("region", region, [*self.region_names, *self.cell_sets])
            if name in self.cell_sets:
                masks.append(self.cell_sets[name])
            else:
                masks.append(self.region == self.region_names.index(name))
        return np.any(masks, axis=0)

    def nodes_on(self, name: str) -> np.ndarray:
        """Return the sorted numbers of the nodes of a named surface, curve, point or node set."""
        parts = {**self.faces, **self.node_sets}  # if both have the name, the node set holds the surface's nodes too
        return np.unique(parts[self.part_name(name)])

    def part_name(self, name: str) -> str:
        """Return the mesh's spelling of the name of a surface or node set. Raise if it has none of that name."""
        return lookup("surface or node set", name, [*self.faces, *self.node_sets])

    def without_unused_nodes(self) -> "Mesh":
        """Return the mesh without the nodes that belong to no element."""
        return self.renumbered(np.flatnonzero(np.bincount(self.cells.ravel())))

    def renumbered(self, order: np.ndarray) -> "Mesh":
        """Return the same mesh with the old node `order[i]` as node i, and its elements sorted by their first node."""
        new_number = np.full(len(self.points), -1, np.int32)
        new_number[order] = np.arange(len(order))
        cells = new_number[self.cells]
        cell_order = np.argsort(cells[:, 0], kind="stable")
        return replace(
            self,
            points=self.points[order],
            cells=cells[cell_order],
            region=self.region[cell_order],
            faces={name: new_number[nodes] for name, nodes in self.faces.items()},
            node_sets={name: new_number[nodes] for name, nodes in self.node_sets.items()},
            cell_sets={name: mask[cell_order] for name, mask in self.cell_sets.items()},
        )


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number after each that is taken or that repeats an earlier one in any letter case."""
    used = set(map(loosely, taken))
    result = []
    for name in names:
        candidate = name
        number = 1
        while loosely(candidate) in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(loosely(candidate))
        result.append(candidate)
    return result


def format_point(point: np.ndarray) -> str:
    """Return a point's coordinates for a message, as in `(1, 0, 2.5)`."""
    coordinates = (f"{value + 0.0:.5g}" for value in point)  # adding zero turns -0.0 into 0.0
    return f"({', '.join(coordinates)})"
