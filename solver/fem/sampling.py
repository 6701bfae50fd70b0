"""Sampling stress and strain inside elements, and the statistics of such samples."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from osseo.compiled import kernel
from osseo.solver.mesh import elements
from osseo.solver.mesh.data import Mesh

Array = np.ndarray


_BINS = 2048
_TRISECT = tuple(
    Chebyshev.interpolate(lambda s: np.cos(2 / 3 * np.arccos((s + 1) / 2)), 16).convert(kind=Polynomial).coef[::-1]
)
"""cos(θ/3) as a polynomial in 2 cos(θ/2) - 1. It is exact to rounding, and much faster than the two functions."""


class Shape(Protocol):
    """A hashable thing in the mesh, such as an implant."""

    def __hash__(self) -> int: ...

    def distance(self, points: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Places:
    """Weighted points in elements. They depend on the mesh alone, so cases that share it share them."""

    cell: Array
    """(points,) each point's element"""
    place: Array
    """(points,) its row of `blend`"""
    blend: Array
    """(rows, Gauss points) how values at the Gauss points combine at a point"""
    weights: Array


@dataclass(frozen=True, eq=False)
class Samples:
    """Values at weighted points."""

    values: Array
    weights: Array

    def __add__(self, other: "Samples") -> "Samples":
        return Samples(np.concatenate([self.values, other.values]), np.concatenate([self.weights, other.weights]))

    def mean(self) -> float:
        return float(self.values @ self.weights / self.weights.sum())

    def max(self) -> float:
        return float(self.values.max())

    def plain_percentile(self, percent: float) -> float:
        """NumPy's default percentile, which disregards the weights."""
        return float(np.percentile(self.values, percent))

    def percentile(self, percent: float) -> float:
        """Interpolates the sorted values at their cumulative weight less half their own."""
        # A histogram finds the place, so that only the values around it need sorting.
        low = self.values.min()
        bins = ((self.values - low) * (_BINS / (self.values.max() - low or 1))).astype(np.intp)
        sums = np.bincount(bins, self.weights)
        filled = np.flatnonzero(sums)
        totals = np.cumsum(sums[filled])
        at = int(np.searchsorted(totals, wanted := percent / 100 * totals[-1]))
        first, last = filled[np.clip([at - 1, at + 1], 0, len(filled) - 1)]
        near = np.flatnonzero((bins >= first) & (bins <= last))
        order = near[np.argsort(self.values[near])]
        weights = self.weights[order]
        return float(np.interp(wanted - sums[:first].sum(), np.cumsum(weights) - weights / 2, self.values[order]))

    def exceeded_in(self, volume: float) -> float:
        """The value that only this much volume exceeds: a peak that a singular edge cannot drive up."""
        return self.percentile(100 - 100 * volume / self.weights.sum())


class Sampler:
    """Finds and remembers the places of one mesh. `volumes` are those of the Gauss points."""

    def __init__(self, mesh: Mesh, volumes: Array) -> None:
        self.mesh, self.volumes = mesh, volumes
        gauss = elements.GAUSS_PLACES[mesh.cells.shape[1]]
        children = (gauss @ elements.NODE_PLACES[elements.CHILDREN]).reshape(-1, 4)
        self.places = np.vstack([gauss, children]) if mesh.quadratic else gauss
        """The Gauss points, and for tet10 then those of an element's eight children"""
        self._found: dict[tuple[object, ...], Places] = {}

    def within(self, region: str) -> Places:
        if (region,) not in self._found:
            self._found[region,] = self._within(region)
        return self._found[region,]

    def near(self, region: str, shape: Shape, reach: float) -> Places:
        if (key := (region, shape, reach)) not in self._found:
            self._found[key] = self._near(*key)
        return self._found[key]

    def _within(self, region: str) -> Places:
        """All of a region. Its larger elements are sampled finely, since a few of them can decide a percentile."""
        cells = np.flatnonzero(self.mesh.cells_in(region))
        sizes = self.volumes[cells].sum(axis=1)
        large = (sizes > sizes.mean()) & self.mesh.quadratic
        coarse = np.arange(len(self.places)) < self.volumes.shape[1]
        return self._chosen(cells, large[:, None] != coarse)

    def _near(self, region: str, shape: Shape, reach: float) -> Places:
        """Points of a region that are within `reach` of a shape, each by its own distance."""
        mesh, count = self.mesh, self.volumes.shape[1]
        cells = np.flatnonzero(mesh.cells_in(region))
        cells = cells[(shape.distance(mesh.points) < 1.5 * reach)[mesh.cells[cells]].any(axis=1)]
        points = elements.shapes(mesh.cells.shape[1], self.places) @ mesh.points[mesh.cells[cells]]
        fine = np.arange(len(self.places)) >= count
        return self._chosen(cells, (shape.distance(points) <= reach) & (fine == mesh.quadratic))

    def at_nodes(self, region: str) -> tuple[Places, Array]:
        """Each node of each element of a region, and that node's number."""
        cells, count = np.flatnonzero(self.mesh.cells_in(region)), self.mesh.cells.shape[1]
        blend = elements.NODE_PLACES[:count] @ np.linalg.pinv(self.places[: self.volumes.shape[1]])
        blend /= blend.sum(axis=1, keepdims=True)
        places = Places(cells.repeat(count), np.tile(np.arange(count), len(cells)), blend, np.ones(count * len(cells)))
        return places, self.mesh.cells[cells].ravel()

    def _chosen(self, cells: Array, mask: Array) -> Places:
        """`mask` is (cells, places). Strain and the Jacobian are taken as linear through the Gauss points."""
        count = self.volumes.shape[1]
        blend = self.places @ np.linalg.pinv(self.places[:count])
        weights = self.volumes[cells] @ blend.T
        weights[:, count:] /= len(elements.CHILDREN)
        cell, place = np.nonzero(mask)
        return Places(cells[cell], place, blend, np.maximum(weights[mask], 0))


@kernel
def invariants(cell: Array, place: Array, blend: Array, strain: Array, shear: Array) -> Array:
    """Von Mises stress, largest principal strain and smallest principal strain at each point, (3, points).

    `strain` is (elements, Gauss points, 6), and `shear` is each element's shear modulus.
    """
    result = np.empty((3, len(cell)))
    for i in range(len(cell)):
        xx = yy = zz = xy = yz = xz = 0.0
        for q in range(blend.shape[1]):
            w, e = blend[place[i], q], strain[cell[i], q]
            xx, yy, zz, xy, yz, xz = (
                xx + w * e[0],
                yy + w * e[1],
                zz + w * e[2],
                xy + w * e[3],
                yz + w * e[4],
                xz + w * e[5],
            )
        # The eigenvalues of a symmetric 3×3 matrix in closed form (Smith 1961).
        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        radius = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + yz * yz + xz * xz)) / 6)
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        half, cosine = (
            np.sqrt(2 + determinant / radius**3) - 1 if abs(determinant) < 2 * radius**3 else np.sign(determinant),
            0.0,
        )
        for coefficient in _TRISECT:
            cosine = cosine * half + coefficient
        result[0, i] = 6 * shear[cell[i]] * radius
        result[1, i] = mean + 2 * radius * cosine
        result[2, i] = mean - radius * (cosine + np.sqrt(3 * abs(1 - cosine * cosine)))
    return result
