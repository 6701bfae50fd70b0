"""Telling flat facets that stand for a curved surface from faces that are really flat.

Halving the elements keeps the facets, so no finer mesh from the same file shows the error that they cause.
"""

import numpy as np

from . import topology
from .data import Mesh
from .elements import EDGES

Array = np.ndarray

COPLANAR, GENTLE, SHARP = 0.5, 25.0, 65.0
"""Degrees between normals. Gmsh gives a circle at least seven sides, which meet at 51°."""


def facet_angle(mesh: Mesh) -> float:
    """Return the mean angle in degrees at which facets meet, on the outside and between regions, or 0 if none do.

    Coplanar triangles form patches. A patch is a facet if it bends less than sharply into two others, and two
    facets in a row make a curve. So a single chamfer or kink is none. Nor are patches with nodes inside them,
    unless they bend gently.
    """
    faces, region = _straight_faces(mesh)
    if not len(faces):
        return 0.0
    a, b, c = mesh.points[faces.T]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    # Each region's skin is a surface of its own, in which an edge joins two triangles.
    ends = np.sort(faces[:, EDGES[:3]], axis=2).reshape(-1, 2)
    edge = topology.distinct(np.column_stack([ends, region.repeat(3)]))
    order = np.argsort(edge, kind="stable")
    pairs = order[np.bincount(edge)[edge[order]] == 2].reshape(-1, 2)
    first, second = (pairs // 3).T
    angles = np.degrees(np.arccos(np.einsum("ex,ex->e", normals[first], normals[second]).clip(-1, 1)))

    flat = np.zeros(len(ends), bool)
    flat[pairs[angles < COPLANAR]] = True
    patch = topology.joined(np.where(flat, edge, len(edge) + np.arange(len(edge))).reshape(-1, 3))
    wide = np.zeros(patch.max() + 1, bool)
    wide[patch[~np.isin(faces, ends[~flat]).all(axis=1)]] = True

    neighbours = np.sort(np.column_stack([patch[first], patch[second]]), axis=1)
    bent = (angles >= COPLANAR) & (angles < np.where(wide[neighbours].all(axis=1), GENTLE, SHARP))
    bends = np.bincount(np.unique(neighbours[bent], axis=0).ravel(), minlength=len(wide))
    in_a_row = (bends[neighbours] >= 2).all(axis=1) & ((angles < GENTLE) | ~wide[neighbours].any(axis=1))
    curve = bent & (in_a_row | (neighbours[:, 0] == neighbours[:, 1]))
    return float(angles[curve].mean()) if curve.any() else 0.0


def _straight_faces(mesh: Mesh) -> tuple[Array, Array]:
    """Return the corners of the flat triangles that bound each region, facing out of it, and their regions."""
    sides, region = topology.sides(mesh.cells), mesh.region.repeat(4)
    label = topology.distinct(np.column_stack([np.sort(sides[:, :3], axis=1), region]))
    skin = np.bincount(label)[label] == 1
    faces, region = sides[skin], region[skin]
    if mesh.quadratic:
        start, end = (mesh.points[faces[:, ends]] for ends in EDGES[:3].T)
        off_line = np.linalg.norm(np.cross(mesh.points[faces[:, 3:]] - start, end - start), axis=2)
        # An arc that turns by an angle has its middle an eighth of that angle, times its chord, off the chord.
        straight = (off_line < np.radians(COPLANAR) / 8 * ((end - start) ** 2).sum(axis=2)).all(axis=1)
        faces, region = faces[straight], region[straight]
    return faces[:, :3], region
