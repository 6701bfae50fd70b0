"""Boxes along the axes, and the exact parts of faces that are inside them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import elements

Array = np.ndarray

SLACK = 1e-6
"""A point is on a box's wall if it is this near, as a share of the mesh's size. Files round their coordinates."""
_PIECES_PER_SIDE = 16


@dataclass(frozen=True, eq=False)
class Box:
    low: Array
    high: Array
    slack: float
    """mm"""

    @classmethod
    def between(cls, corners: Array, mesh_size: float) -> "Box":
        return cls(corners.min(axis=0), corners.max(axis=0), SLACK * mesh_size)

    def walls(self) -> Iterator[tuple[int, float, int]]:
        """Yield each wall's axis, its coordinate, and the sign of the direction that leads out of the box."""
        for axis in range(3):
            yield axis, self.low[axis], -1
            yield axis, self.high[axis], 1

    def holds(self, points: Array) -> Array:
        """Return a mask of the points (..., 3) that are inside or on a wall."""
        return ((points >= self.low - self.slack) & (points <= self.high + self.slack)).all(axis=-1)

    def meets(self, corners: Array) -> Array:
        """Return a mask of the shapes (shapes, corners, 3) whose own bounding boxes touch this one."""
        nearest = np.clip(self.low, corners.min(axis=1), corners.max(axis=1))
        return self.holds(nearest)

    def clip(self, points: Array, faces: Array) -> tuple[Array, Array]:
        """Return triangles that fill the parts of the faces inside the box.

        Each has its row of `faces`, and its corners' barycentric coordinates there, (triangles, 3, 3). A curved
        face is first divided into pieces that are as good as flat.
        """
        nodes, width = points[faces], faces.shape[1]
        straight = elements.NODE_PLACES[[0, 1, 2, 4, 5, 6][:width], :3] @ nodes[:, :3]
        bulge = np.abs(nodes - straight).max(axis=(1, 2))[:, None, None]
        hull = np.concatenate([straight - 2 * bulge, straight + 2 * bulge], axis=1)
        divided = (bulge.ravel() > self.slack) & ~self.holds(hull).all(axis=1)
        met, found = self.meets(hull), []
        for chosen, per_side in [(met & ~divided, 1), (met & divided, _PIECES_PER_SIDE)]:
            pieces, rows = elements.triangle_pieces(per_side).reshape(-1, 3), np.flatnonzero(chosen)
            # Each corner carries its position, its place in the face and the face's row through the cuts.
            corners = np.empty((len(rows), len(pieces), 7))
            corners[..., :3] = elements.shapes(width, pieces) @ nodes[rows]
            corners[..., 3:6], corners[..., 6] = pieces, rows[:, None]
            found.append(corners.reshape(-1, 3, 7))
        triangles = np.concatenate(found)
        for axis, wall, outwards in self.walls():
            beyond = outwards * (triangles[..., axis] - wall)
            triangles = _trimmed(triangles, np.where(np.abs(beyond) <= self.slack, 0, beyond))
        return triangles[:, 0, 6].round().astype(int), triangles[..., 3:6]


def _trimmed(triangles: Array, beyond: Array) -> Array:
    """Return the parts of triangles where `beyond`, which is given at their corners, is not positive."""
    outside = beyond > 0
    kept = [triangles[~outside.any(axis=1)]]
    for count in (1, 2):
        cut = (outside.sum(axis=1) == count) & (beyond < 0).any(axis=1)
        # Turn each so that its first corner is the one that is alone on its side.
        order = ((outside[cut] == (count == 1)).argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[cut], order[..., None], axis=1).transpose(1, 0, 2)
        at_a, at_b, at_c = np.take_along_axis(beyond[cut], order, axis=1).T[..., None]
        ab, ac = a + at_a / (at_a - at_b) * (b - a), a + at_a / (at_a - at_c) * (c - a)
        if count == 2:
            kept.append(np.stack([a, ab, ac], axis=1))
        else:
            kept += [np.stack([ab, b, c], axis=1)[at_b[:, 0] < 0], np.stack([ab, c, ac], axis=1)[at_c[:, 0] < 0]]
    return np.concatenate(kept)
