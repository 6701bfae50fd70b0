"""Finding the part of a surface that a load's `where` keeps, closely enough for the resultant of a pressure.

The method is marching triangles. Each face is divided into a lattice of small triangles, and `where` is asked at their
corners. A small triangle whose corners disagree is cut where bisection finds the patch's edge on two of its sides. That
is exact for a straight edge. The lattice is made finer until the patch's area settles.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from osseo.solver.mesh import elements

Where = Callable[[np.ndarray], np.ndarray]

LATTICES = (8, 16, 32, 64, 128, 256)
"""The numbers of small triangles along the side of a face that are tried, in this order."""
AREA_TOLERANCE = 1e-3
"""The area has settled if it changes by less than this share from one lattice to the next."""
MOST_CUT_TRIANGLES = 2_000_000
"""No finer lattice is tried once the faces on the patch's edge would have more small triangles than this."""
BISECTIONS = 30


class Patch(NamedTuple):
    """A part of a surface, as triangles that each lie within one face."""

    rows: np.ndarray
    """The face of each triangle, (triangles,)."""
    pieces: np.ndarray
    """The barycentric coordinates of each triangle's corners in its face, (triangles, 3, 3)."""


def find_patch(points: np.ndarray, faces: np.ndarray, where: Where) -> Patch | None:
    """Return the part of the faces that `where` keeps, or None if it is too fine to be measured on them."""
    nodes = points[faces]
    face_areas = np.linalg.norm(np.cross(nodes[:, 1] - nodes[:, 0], nodes[:, 2] - nodes[:, 0]), axis=1) / 2
    searched = np.arange(len(faces))
    previous_area = 0.0
    for per_side in LATTICES:
        rows, pieces = _march(nodes[searched], where, per_side)
        rows = searched[rows]
        area = face_areas[rows] @ np.abs(np.linalg.det(pieces))
        if not len(rows) or abs(area - previous_area) < AREA_TOLERANCE * area:
            return Patch(rows, pieces)
        cut_faces = np.count_nonzero(np.bincount(rows) > 1)
        if cut_faces * (2 * per_side) ** 2 > MOST_CUT_TRIANGLES and previous_area:
            break
        previous_area = area
        searched = np.flatnonzero(np.isin(faces, faces[np.unique(rows)]).any(axis=1))  # with their neighbours
    return None


def _march(nodes: np.ndarray, where: Where, per_side: int) -> Patch:
    """Return the patch as one lattice sees it. `nodes` are the positions of each face's nodes, (faces, 3 or 6, 3)."""
    lattice = elements.triangle_pieces(per_side)
    places, corner_places = np.unique(lattice.reshape(-1, 3), axis=0, return_inverse=True)
    kept = np.asarray(where(elements.shape_functions(nodes.shape[1], places) @ nodes), bool)
    whole_faces = np.flatnonzero(kept.all(axis=1))
    cut_faces = np.flatnonzero(kept.any(axis=1) & ~kept.all(axis=1))

    corners_kept = kept[cut_faces][:, corner_places.reshape(-1, 3)]
    counts = corners_kept.sum(axis=2)
    whole_face, whole_triangle = np.nonzero(counts == 3)
    cut_face, cut_triangle = np.nonzero((counts == 1) | (counts == 2))
    cut = _cut(nodes[cut_faces[cut_face]], where, lattice[cut_triangle], corners_kept[cut_face, cut_triangle])
    return Patch(
        np.concatenate([whole_faces, cut_faces[whole_face], cut_faces[cut_face][cut.rows]]),
        np.concatenate([np.tile(np.eye(3), (len(whole_faces), 1, 1)), lattice[whole_triangle], cut.pieces]),
    )


def _cut(nodes: np.ndarray, where: Where, triangles: np.ndarray, corners_kept: np.ndarray) -> Patch:
    """Return the kept parts of small triangles whose corners disagree. Each has its own row in all three arrays."""
    if not len(triangles):
        return Patch(np.zeros(0, int), triangles)
    lone_is_kept = corners_kept.sum(axis=1) == 1
    lone_corner = (corners_kept == lone_is_kept[:, None]).argmax(axis=1)
    order = (lone_corner[:, None] + np.arange(3)) % 3
    lone, second, third = np.take_along_axis(triangles, order[..., None], axis=1).transpose(1, 0, 2)
    near_second = _crossing(nodes, where, lone, second, lone_is_kept)
    near_third = _crossing(nodes, where, lone, third, lone_is_kept)

    # The lone corner's part is a triangle. That of the other two is a quadrilateral, which is two triangles.
    parts = [(lone, near_second, near_third), (near_second, second, third), (near_second, third, near_third)]
    is_kept = np.array([lone_is_kept, ~lone_is_kept, ~lone_is_kept])
    return Patch(np.nonzero(is_kept)[1], np.array(parts).transpose(0, 2, 1, 3)[is_kept])


def _crossing(nodes: np.ndarray, where: Where, start: np.ndarray, end: np.ndarray, at_start: np.ndarray) -> np.ndarray:
    """Return the place between each start and end where `where` stops giving the answer `at_start`."""
    for _ in range(BISECTIONS):
        middle = (start + end) / 2
        positions = elements.shape_functions(nodes.shape[1], middle)[:, None] @ nodes
        as_at_start = np.asarray(where(positions), bool) == at_start[:, None]
        start = np.where(as_at_start, middle, start)
        end = np.where(as_at_start, end, middle)
    return (start + end) / 2
