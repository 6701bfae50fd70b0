"""Element quality, and the placing of mid-side nodes: Gmsh returns inverted curved elements without a word."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import factorial

from osseo.errors import OsseoError
from osseo.solver.fem.elasticity import mapping
from osseo.solver.rounding import to_step

from .data import Mesh
from .elements import EDGES

SMALLEST_JACOBIAN = 0.02
"""A curved element is straightened until its Jacobian stays above this share of the straight one's."""

CROWDED_POSITION = 0.3
"""Where a mid-side node sits on an edge that leaves a singular curve. At 1/4 the element would hold the
square-root singularity of a crack (Barsoum 1976), but its Jacobian would vanish there."""
SMALLEST_CROWDED_JACOBIAN = 1e-4

# The Jacobian determinant of a tet10 is a cubic, and no smaller than its least Bernstein coefficient.
_POWERS = np.array([powers for powers in product(range(4), repeat=4) if sum(powers) == 3])
_BERNSTEIN = 6 / factorial(_POWERS).prod(axis=1) * ((_POWERS[:, None] / 3) ** _POWERS).prod(axis=2)
_TO_COEFFICIENTS = np.linalg.inv(_BERNSTEIN).T


def shape_quality(mesh: Mesh) -> np.ndarray:
    """Signed mean ratio of each element's corners: 1 is regular, 0 flat, negative inverted."""
    corners = mesh.points[mesh.cells[:, :4]]
    edges = corners[:, EDGES[:, 1]] - corners[:, EDGES[:, 0]]
    volume = straight_volume(mesh.points, mesh.cells)
    return np.sign(volume) * 12 * np.cbrt(3 * volume) ** 2 / np.einsum("eij,eij->e", edges, edges)


def upright(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The elements, with those whose nodes run the wrong way round mirrored."""
    mirrored = cells[:, [1, 0, 2, 3, 4, 6, 5, 8, 7, 9][: cells.shape[1]]]
    return np.where((straight_volume(points, cells) < 0)[:, None], mirrored, cells)


def jacobian_ratio(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """A lower bound of each tet10's Jacobian, as a share of the straight element's."""
    volumes = mapping(points, cells, _POWERS / 3).volumes * len(_POWERS)
    return (volumes @ _TO_COEFFICIENTS).min(axis=1) / straight_volume(points, cells)


def bulges(mesh: Mesh) -> np.ndarray:
    """How far each node is from the middle of its edge, (nodes, 3). Zero for corners."""
    ends = edge_ends(mesh)
    return mesh.points - (mesh.points[ends[:, 0]] + mesh.points[ends[:, 1]]) / 2


def edge_ends(mesh: Mesh) -> np.ndarray:
    """The two corners that each node lies between, (nodes, 2). A corner has itself twice."""
    ends = np.repeat(np.arange(len(mesh.points), dtype=np.int32), 2).reshape(-1, 2)
    for node, edge in enumerate(EDGES[: mesh.cells.shape[1] - 4], start=4):
        ends[mesh.cells[:, node]] = mesh.cells[:, edge]
    return ends


def mend(mesh: Mesh, singular: str | None = None, step: float = 0.0) -> tuple[Mesh, dict[str, float]]:
    """A mesh with a positive Jacobian everywhere, and its quality record.

    Only the mid-side nodes of offending elements move, a step at a time towards their edges' middles.
    Then those next to the curves named `singular` move towards them, as far as their elements allow.
    With a `step` in mm, places and moves are first rounded to it, so that the mesh that is solved compresses well.
    A mesh is left as it is if that would harm an element, as it can turn a sliver inside out.
    """
    quality = shape_quality(mesh)
    if step:
        rounded = _on_grid(mesh, step)
        if ((rounded_quality := shape_quality(rounded)) > 0.9 * quality).all():
            mesh, quality = rounded, rounded_quality
    if not quality.min() > 0:
        raise OsseoError(f"the mesh has {np.count_nonzero(~(quality > 0))} flat or inverted elements")
    mesh, least, mended = _take_back(mesh, bulges(mesh), SMALLEST_JACOBIAN)
    if singular and mesh.quadratic:
        shifts = to_step(_shifts_towards(mesh, mesh.nodes_on(singular)), step)
        mesh, crowded, _ = _take_back(replace(mesh, points=mesh.points + shifts), shifts, SMALLEST_CROWDED_JACOBIAN)
        least = min(least, crowded)
    if not least > 0:
        raise OsseoError("the mesh has inverted curved elements that straightening does not mend")
    return mesh, summary(mesh, quality) | {"min_jacobian": float(least), "mended_elements": mended}


def summary(mesh: Mesh, quality: np.ndarray) -> dict[str, float]:
    """The size of a mesh, and the least and the mean of its elements' `shape_quality`."""
    size = {"nodes": len(mesh.points), "elements": len(mesh.cells)}
    return size | {"min_quality": float(quality.min()), "mean_quality": float(quality.mean())}


def _on_grid(mesh: Mesh, step: float) -> Mesh:
    """Round the corners and the bulges apart, so that straight edges stay exactly straight."""
    corners, ends = to_step(mesh.points, step), edge_ends(mesh)
    return replace(mesh, points=(corners[ends[:, 0]] + corners[ends[:, 1]]) / 2 + to_step(bulges(mesh), step))


def _take_back(mesh: Mesh, offsets: np.ndarray, floor: float) -> tuple[Mesh, float, int]:
    """Undo nodes' offsets by quarters while an element of theirs has a Jacobian ratio below the floor.

    Returns the mesh, the least ratio left, and the number of elements that were below.
    """
    points = mesh.points.copy()
    cells = mesh.cells[(np.abs(offsets).max(axis=1) > 1e-12)[mesh.cells].any(axis=1)]
    ratio, below = np.ones(len(cells)), np.zeros(len(cells), bool)
    moved, steps = np.ones(len(points), bool), np.zeros(len(points))
    while (changed := moved[cells].any(axis=1)).any():
        ratio[changed] = jacobian_ratio(points, cells[changed])
        below |= (poor := ratio < floor)
        moved[:] = False
        moved[cells[poor, 4:]] = True
        moved &= steps < 4
        steps += moved
        points[moved] -= offsets[moved] / 4
    return replace(mesh, points=points), ratio.min(initial=1), int(below.sum())


def _shifts_towards(mesh: Mesh, nodes: np.ndarray) -> np.ndarray:
    """Slide each mid-side node along its own curved edge, if just one end of that is among the nodes."""
    ends = edge_ends(mesh)
    touches = np.isin(ends, nodes).astype(float)
    step = (0.5 - CROWDED_POSITION) * (touches[:, 1:] - touches[:, :1])
    return step * (mesh.points[ends[:, 1]] - mesh.points[ends[:, 0]]) - 4 * step**2 * bulges(mesh)


def straight_volume(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return mapping(points, cells[:, :4]).volumes[:, 0]
