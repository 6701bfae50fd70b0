"""Axis-aligned boxes, and the clipping of a mesh's faces to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import elements

Array = np.ndarray

SLACK = 1e-6
"""A point is on a box's wall if it is this near, as a share of the mesh's size. Files round their coordinates."""
_PIECES_PER_SIDE = 16
_TRIANGLE_NODE_PLACES = elements.NODE_PLACES[[0, 1, 2, 4, 5, 6], :3]

# Through the clipping, each corner of a triangle carries its position, its place in its face, and that face's row.
_POSITION, _PLACE, _ROW = slice(0, 3), slice(3, 6), 6


class Wall(NamedTuple):
    """One of the six planes that bound a box."""

    axis: int
    coordinate: float
    outwards: int
    """The sign of the direction along the axis that leads out of the box."""


@dataclass(frozen=True, eq=False)
class Box:
    """An axis-aligned box, in mm. It may be flat, a line or a point."""

    low: Array
    """The corner with the least x, y and z."""
    high: Array
    """The opposite corner."""
    slack: float
    """The distance within which a point counts as being on a wall."""

    @classmethod
    def between(cls, corners: Array, mesh_size: float) -> "Box":
        """Return the box between two opposite corners, (2, 3), in a mesh whose longest side is `mesh_size` mm."""
        return cls(corners.min(axis=0), corners.max(axis=0), SLACK * mesh_size)

    def walls(self) -> Iterator[Wall]:
        """Yield the six walls."""
        for axis in range(3):
            yield Wall(axis, self.low[axis], outwards=-1)
            yield Wall(axis, self.high[axis], outwards=1)

    def contains(self, points: Array) -> Array:
        """Return a mask of the points (..., 3) that are inside or on a wall."""
        return ((points >= self.low - self.slack) & (points <= self.high + self.slack)).all(axis=-1)

    def meets(self, corners: Array) -> Array:
        """Return a mask of the shapes (shapes, corners, 3) whose bounding boxes touch this box."""
        nearest = np.clip(self.low, corners.min(axis=1), corners.max(axis=1))
        return self.contains(nearest)

    def clip(self, points: Array, faces: Array) -> tuple[Array, Array]:
        """Return triangles that fill the parts of the faces inside the box, by clipping at one wall after another.

        The result is each triangle's row of `faces`, and its corners' barycentric coordinates in that face,
        (triangles, 3, 3). A curved face that a wall may cross is first divided into pieces that are as good as flat.
        """
        nodes = points[faces]
        straight = _TRIANGLE_NODE_PLACES[: faces.shape[1]] @ nodes[:, :3]
        bulge = np.abs(nodes - straight).max(axis=(1, 2))
        margin = 2 * bulge[:, None, None]
        hull = np.concatenate([straight - margin, straight + margin], axis=1)
        touching = self.meets(hull)
        to_divide = (bulge > self.slack) & ~self.contains(hull).all(axis=1)
        whole = _pieces(nodes, np.flatnonzero(touching & ~to_divide), per_side=1)
        divided = _pieces(nodes, np.flatnonzero(touching & to_divide), _PIECES_PER_SIDE)
        triangles = np.concatenate([whole, divided])
        for wall in self.walls():
            beyond = wall.outwards * (triangles[..., wall.axis] - wall.coordinate)
            triangles = _clipped(triangles, np.where(np.abs(beyond) <= self.slack, 0, beyond))
        return triangles[:, 0, _ROW].round().astype(int), triangles[..., _PLACE]


def _pieces(face_nodes: Array, rows: Array, per_side: int) -> Array:
    """Return the flat pieces of some faces, (pieces, 3 corners, 7). `face_nodes` is (faces, 3 or 6, 3) in mm."""
    places = elements.triangle_pieces(per_side).reshape(-1, 3)
    corners = np.empty((len(rows), len(places), 7))
    corners[..., _POSITION] = elements.shape_functions(face_nodes.shape[1], places) @ face_nodes[rows]
    corners[..., _PLACE] = places
    corners[..., _ROW] = rows[:, None]
    return corners.reshape(-1, 3, 7)


def _clipped(triangles: Array, beyond: Array) -> Array:
    """Return the parts of triangles on the inner side of a wall. `beyond` is each corner's distance past it."""
    outside = beyond > 0
    kept = [triangles[~outside.any(axis=1)]]
    for corners_outside in (1, 2):
        cut = (outside.sum(axis=1) == corners_outside) & (beyond < 0).any(axis=1)
        # Turn each triangle so that a is the corner that is alone on its side of the wall.
        alone = outside[cut] if corners_outside == 1 else ~outside[cut]
        order = (alone.argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[cut], order[..., None], axis=1).transpose(1, 0, 2)
        beyond_a, beyond_b, beyond_c = np.take_along_axis(beyond[cut], order, axis=1).T[..., None]
        on_ab = a + beyond_a / (beyond_a - beyond_b) * (b - a)
        on_ac = a + beyond_a / (beyond_a - beyond_c) * (c - a)
        if corners_outside == 2:
            kept.append(np.stack([a, on_ab, on_ac], axis=1))
        else:
            # A quadrilateral is left. One of its halves has no area if b or c lies on the wall.
            kept.append(np.stack([on_ab, b, c], axis=1)[beyond_b[:, 0] < 0])
            kept.append(np.stack([on_ab, c, on_ac], axis=1)[beyond_c[:, 0] < 0])
    return np.concatenate(kept)
