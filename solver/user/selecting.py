"""Finding the volumes, surfaces and nodes of a user's mesh, by its own names or by boxes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from .. import topology
from ..mesh import Mesh

Array = np.ndarray

EVERYTHING = "all"


@dataclass(frozen=True, eq=False)
class Selector:
    mesh: Mesh
    boxes: Mapping[str, Array]
    """Two opposite corners each"""

    def cells(self, name: str) -> Array:
        """A mask. A box takes the elements whose centres are in it."""
        if (box := _find(name, self.boxes)) is not None:
            mask = self._inside(self.mesh.points[self.mesh.cells[:, :4]].mean(axis=1), box)
        elif (mask := _find(name, {EVERYTHING: np.ones(len(self.mesh.cells), bool), **self.mesh.cell_sets})) is None:
            raise self._unknown("region", name)
        if not mask.any():
            raise InputError(f"the box {name} holds no element; {self._extent}")
        return mask

    def has_cells(self, name: str) -> bool:
        return _find(name, {EVERYTHING: 1, **self.mesh.cell_sets, **self.boxes}) is not None

    def place(self, name: str) -> tuple[Array, Array]:
        """Its faces, if it has any, and its nodes. Nodes have the outer faces that lie wholly among them."""
        mesh, sides = self.mesh, self._sides
        if (box := _find(name, self.boxes)) is not None:
            nodes = np.flatnonzero(self._inside(mesh.points, box))
        elif (corners := _find(name, mesh.faces)) is not None:
            label = topology.labels(np.vstack([sides[:, :3], corners]))
            _, first, _ = np.intersect1d(label[: len(sides)], label[len(sides) :], return_indices=True)
            if len(first) < len(set(label[len(sides) :].tolist())):
                raise InputError(f"the surface {name} has triangles that are not faces of the tetrahedra")
            return sides[first], np.unique(sides[first])
        elif (nodes := _find(name, mesh.node_sets)) is None:
            if not self.has_cells(name):
                raise self._unknown("surface or node set", name)
            nodes = mesh.cells[self.cells(name)]
        if not len(nodes := np.intersect1d(nodes, mesh.cells)):
            raise InputError(f"{name} holds no node of the tetrahedra; {self._extent}")
        outer = sides[topology.outer(mesh.cells)]
        return outer[np.isin(outer, nodes).all(axis=1)], nodes

    @cached_property
    def _sides(self) -> Array:
        return topology.sides(self.mesh.cells)

    @cached_property
    def _corners(self) -> Array:
        used = self.mesh.points[np.unique(self.mesh.cells)]
        return np.array([used.min(axis=0), used.max(axis=0)])

    @property
    def _extent(self) -> str:
        return "the mesh spans " + " to ".join(f"({', '.join(f'{value:g}' for value in one)})" for one in self._corners)

    def _inside(self, points: Array, box: Array) -> Array:
        slack = 1e-6 * np.ptp(self._corners, axis=0).max()
        return ((points >= box.min(axis=0) - slack) & (points <= box.max(axis=0) + slack)).all(axis=1)

    def _unknown(self, what: str, name: str) -> InputError:
        kinds = {
            "regions": [EVERYTHING, *self.mesh.cell_sets],
            "surfaces": self.mesh.faces,
            "node sets": self.mesh.node_sets,
            "boxes": self.boxes,
        }
        listed = "; ".join(f"{kind} {', '.join(list(names)[:60])}" for kind, names in kinds.items() if names)
        return InputError(f"the mesh has no {what} {name!r}. It has: {listed}")


def _find(name: str, named: Mapping[str, Any]) -> Any:
    """In its exact spelling, or else in any letter case."""
    return named.get(name, next((value for own, value in named.items() if own.casefold() == name.casefold()), None))
