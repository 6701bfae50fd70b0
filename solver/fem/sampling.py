"""Choosing the weighted points inside elements at which stress and strain are sampled."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from osseo.solver.mesh import elements
from osseo.solver.mesh.data import Mesh
from osseo.solver.mesh.mapping import IsoparametricMap

Array = np.ndarray

SEARCH_MARGIN = 1.5
"""An element is searched for points near a shape if one of its nodes is within this many times the reach."""


class Shape(Protocol):
    """Something in the mesh that has a distance, such as an implant. It is hashable, so its points can be kept."""

    def __hash__(self) -> int: ...

    def distance(self, points: Array) -> Array:
        """Return the distance in mm of each of the points (..., 3)."""


@dataclass(frozen=True, eq=False)
class SamplePoints:
    """Weighted points in elements."""

    cell: Array
    """The element that each point is in, (points,)."""
    place: Array
    """Each point's place in its element, as a row of `interpolation`, (points,)."""
    interpolation: Array
    """The matrix that takes values at the Gauss points to the places, (places, Gauss points)."""
    weights: Array
    """The weight of each point, (points,), which is usually its volume in mm³."""


class Sampler:
    """Finds the sample points of one mesh, and keeps them for all the cases that share it.

    An element is sampled coarsely at its Gauss points, or, if it is a tet10, finely at those of its eight children.
    Strain and the Jacobian are taken as linear through the Gauss points.
    """

    def __init__(self, mesh: Mesh, mapping: IsoparametricMap) -> None:
        self.mesh = mesh
        self.mapping = mapping
        gauss = elements.GAUSS_PLACES[mesh.cells.shape[1]]
        self._places = gauss
        if mesh.quadratic:
            in_children = (gauss @ elements.NODE_PLACES[elements.CHILDREN]).reshape(-1, 4)
            self._places = np.vstack([gauss, in_children])
        self._is_fine = np.arange(len(self._places)) >= len(gauss)
        self._from_gauss_points = np.linalg.pinv(gauss)
        self._within: dict[str, SamplePoints] = {}
        self._near: dict[tuple[str, Shape, float], SamplePoints] = {}

    def within(self, region: str) -> SamplePoints:
        """Return points throughout a region. Large elements are sampled finely, as a few can decide a percentile."""
        if region not in self._within:
            cells = np.flatnonzero(self.mesh.cells_in(region))
            volumes = self.mapping.volumes[cells].sum(axis=1)
            sampled_finely = (volumes > volumes.mean()) & self.mesh.quadratic
            self._within[region] = self._points(cells, sampled_finely[:, None] == self._is_fine)
        return self._within[region]

    def near(self, region: str, shape: Shape, reach: float) -> SamplePoints:
        """Return the finest points of a region that are within `reach` mm of a shape, each by its own distance."""
        key = (region, shape, reach)
        if key not in self._near:
            mesh = self.mesh
            cells = np.flatnonzero(mesh.cells_in(region))
            close_nodes = shape.distance(mesh.points) < SEARCH_MARGIN * reach
            cells = cells[close_nodes[mesh.cells[cells]].any(axis=1)]
            positions = elements.shape_functions(mesh.cells.shape[1], self._places) @ mesh.points[mesh.cells[cells]]
            finest = self._is_fine == mesh.quadratic
            self._near[key] = self._points(cells, (shape.distance(positions) <= reach) & finest)
        return self._near[key]

    def at_nodes(self, region: str) -> tuple[SamplePoints, Array]:
        """Return a point at each node of each element of a region, and the number of that node."""
        cells = np.flatnonzero(self.mesh.cells_in(region))
        nodes_per_element = self.mesh.cells.shape[1]
        extrapolation = elements.NODE_PLACES[:nodes_per_element] @ self._from_gauss_points
        extrapolation /= extrapolation.sum(axis=1, keepdims=True)
        points = SamplePoints(
            cell=cells.repeat(nodes_per_element),
            place=np.tile(np.arange(nodes_per_element), len(cells)),
            interpolation=extrapolation,
            weights=np.ones(nodes_per_element * len(cells)),
        )
        return points, self.mesh.cells[cells].ravel()

    def _points(self, cells: Array, chosen: Array) -> SamplePoints:
        """Return the points that a mask (cells, places) chooses, weighted by their volumes."""
        interpolation = self._places @ self._from_gauss_points
        volumes = self.mapping.volumes[cells] @ interpolation.T
        gauss_count = interpolation.shape[1]
        volumes[:, gauss_count:] /= len(elements.CHILDREN)
        row, place = np.nonzero(chosen)
        return SamplePoints(cells[row], place, interpolation, np.maximum(volumes[chosen], 0))
