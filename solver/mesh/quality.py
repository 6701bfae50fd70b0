"""Measuring the quality of elements, and moving mid-side nodes so that every curved element is valid.

Gmsh can return inverted curved elements without a warning, so every mesh goes through `mend` before it is solved.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import factorial

from osseo.errors import OsseoError
from osseo.solver.rounding import to_step

from .data import Mesh, MeshRecord
from .elements import EDGES
from .mapping import isoparametric_map
from .topology import edge_ends

SMALLEST_JACOBIAN = 0.02
"""A curved element is straightened until its Jacobian stays above this share of the straight element's."""

CROWDED_POSITION = 0.3
"""Where a mid-side node sits along an edge that leaves a singular curve. A quarter-point element (Barsoum 1976) would
hold the square-root singularity of a crack, but its Jacobian vanishes at the curve."""
SMALLEST_CROWDED_JACOBIAN = 1e-4
"""The same as `SMALLEST_JACOBIAN`, for the elements with such nodes."""

_RETREAT_STEPS = 4
_MIRRORED = [1, 0, 2, 3, 4, 6, 5, 8, 7, 9]

# The Jacobian determinant of a tet10 is a cubic, and no smaller than its least coefficient in the Bernstein basis.
# The 20 coefficients follow from its values at 20 places.
_POWERS = np.array([powers for powers in product(range(4), repeat=4) if sum(powers) == 3])
_CUBIC_PLACES = _POWERS / 3
_BERNSTEIN_AT_PLACES = 6 / factorial(_POWERS).prod(axis=1) * (_CUBIC_PLACES[:, None] ** _POWERS).prod(axis=2)
_TO_COEFFICIENTS = np.linalg.inv(_BERNSTEIN_AT_PLACES).T


def straight_volume(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the signed volume between each element's four corners, in mm³."""
    return isoparametric_map(points, cells[:, :4]).volumes[:, 0]


def shape_quality(mesh: Mesh) -> np.ndarray:
    """Return the signed mean ratio of each element's corners: 1 is regular, 0 is flat, and below 0 is inverted."""
    corners = mesh.points[mesh.cells[:, :4]]
    edges = corners[:, EDGES[:, 1]] - corners[:, EDGES[:, 0]]
    volume = straight_volume(mesh.points, mesh.cells)
    return np.sign(volume) * 12 * np.cbrt(3 * volume) ** 2 / np.einsum("eij,eij->e", edges, edges)


def jacobian_ratio(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return a lower bound of each tet10's Jacobian determinant, as a share of the straight element's."""
    volumes = isoparametric_map(points, cells, _CUBIC_PLACES).volumes * len(_CUBIC_PLACES)
    return (volumes @ _TO_COEFFICIENTS).min(axis=1) / straight_volume(points, cells)


def positively_oriented(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the elements, with the nodes of those that have a negative volume in mirrored order."""
    mirrored = cells[:, _MIRRORED[: cells.shape[1]]]
    return np.where((straight_volume(points, cells) < 0)[:, None], mirrored, cells)


def bulges(mesh: Mesh) -> np.ndarray:
    """Return each node's offset in mm from the middle of its straight edge, (nodes, 3). It is zero for a corner."""
    return mesh.points - _edge_middles(mesh.points, edge_ends(mesh))


def summary(mesh: Mesh, quality: np.ndarray) -> MeshRecord:
    """Return the size of a mesh, and the least and the mean of its elements' `shape_quality`."""
    return {
        "nodes": len(mesh.points),
        "elements": len(mesh.cells),
        "min_quality": float(quality.min()),
        "mean_quality": float(quality.mean()),
    }


def mend(mesh: Mesh, singular: str | None = None, step: float = 0.0) -> tuple[Mesh, MeshRecord]:
    """Return the mesh with a positive Jacobian everywhere, and its record. Raise if that cannot be reached.

    Only the mid-side nodes of invalid elements move, a step at a time towards the middles of their edges. Then the
    mid-side nodes next to the curves named `singular` move towards those, as far as their elements allow.

    With a `step` in mm, positions and moves are rounded to multiples of it, so that the mesh compresses well. The
    positions stay as they are if rounding would harm an element, as it can turn a sliver inside out.
    """
    quality = shape_quality(mesh)
    if step:
        rounded = _rounded(mesh, step)
        rounded_quality = shape_quality(rounded)
        if (rounded_quality > 0.9 * quality).all():
            mesh, quality = rounded, rounded_quality
    invalid = ~(quality > 0)  # NaN is invalid too
    if invalid.any():
        raise OsseoError(f"the mesh has {np.count_nonzero(invalid)} flat or inverted elements")

    straightened = _retreat(mesh, bulges(mesh), SMALLEST_JACOBIAN)
    mesh, least_ratio = straightened.mesh, straightened.least_ratio
    if singular and mesh.quadratic:
        shifts = to_step(_shifts_towards(mesh, mesh.nodes_on(singular)), step)
        crowded = _retreat(replace(mesh, points=mesh.points + shifts), shifts, SMALLEST_CROWDED_JACOBIAN)
        mesh, least_ratio = crowded.mesh, min(least_ratio, crowded.least_ratio)
    if not least_ratio > 0:
        raise OsseoError("the mesh has inverted curved elements that straightening does not mend")
    return mesh, summary(mesh, quality) | {"min_jacobian": least_ratio, "mended_elements": straightened.mended}


def _edge_middles(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return (points[ends[:, 0]] + points[ends[:, 1]]) / 2


def _rounded(mesh: Mesh, step: float) -> Mesh:
    """Round the corners and the bulges separately, so that straight edges stay exactly straight."""
    middles = _edge_middles(to_step(mesh.points, step), edge_ends(mesh))
    return replace(mesh, points=middles + to_step(bulges(mesh), step))


class _Retreat(NamedTuple):
    mesh: Mesh
    least_ratio: float
    """The least `jacobian_ratio` that is left."""
    mended: int
    """The number of elements whose ratio was too low."""


def _retreat(mesh: Mesh, offsets: np.ndarray, lowest_ratio: float) -> _Retreat:
    """Take back the offsets (nodes, 3) of mid-side nodes in steps, while one of their elements has too low a ratio."""
    points = mesh.points.copy()
    has_offset = np.abs(offsets).max(axis=1) > 1e-12
    cells = mesh.cells[has_offset[mesh.cells].any(axis=1)]
    ratio = np.ones(len(cells))
    mended = np.zeros(len(cells), bool)
    steps_taken = np.zeros(len(points))
    changed = np.ones(len(cells), bool)
    while changed.any():
        ratio[changed] = jacobian_ratio(points, cells[changed])
        too_low = ratio < lowest_ratio
        mended |= too_low
        moving = np.zeros(len(points), bool)
        moving[cells[too_low, 4:]] = True
        moving &= steps_taken < _RETREAT_STEPS
        steps_taken += moving
        points[moving] -= offsets[moving] / _RETREAT_STEPS
        changed = moving[cells].any(axis=1)
    return _Retreat(replace(mesh, points=points), float(ratio.min(initial=1)), int(mended.sum()))


def _shifts_towards(mesh: Mesh, nodes: np.ndarray) -> np.ndarray:
    """Return the moves (nodes, 3) that slide mid-side nodes along their curved edges to `CROWDED_POSITION`.

    A node moves only if exactly one end of its edge is among the given nodes, and it moves towards that end.
    """
    ends = edge_ends(mesh)
    touches = np.isin(ends, nodes).astype(float)
    along = (0.5 - CROWDED_POSITION) * (touches[:, 1:] - touches[:, :1])
    return along * (mesh.points[ends[:, 1]] - mesh.points[ends[:, 0]]) - 4 * along**2 * bulges(mesh)
