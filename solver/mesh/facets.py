"""Telling flat facets that stand for a curved surface from faces that are really flat.

Halving the elements keeps the facets, so no finer mesh from the same file shows the error that they cause.
"""

import numpy as np

from . import topology
from .data import Mesh
from .elements import EDGES

Array = np.ndarray

# Angles between the normals of neighbouring triangles, in degrees
COPLANAR = 0.5
"""Below this, two triangles are in one plane."""
GENTLE = 25.0
"""Below this, even two wide patches may be facets of one curved surface."""
SHARP = 65.0
"""From this on, a bend is a real edge. Gmsh gives a circle at least seven sides, which meet at 51°."""


def facet_angle(mesh: Mesh) -> float:
    """Return the mean angle in degrees at which facets meet, on the outside and between regions, or 0 if none do.

    Coplanar triangles form patches. A patch is a facet if it bends less than sharply into two others, and two facets
    in a row make a curve. So a single chamfer or kink is none. A wide patch, which has nodes inside it, is a facet
    only if it bends gently.
    """
    faces, region = _straight_faces(mesh)
    if not len(faces):
        return 0.0
    a, b, c = mesh.points[faces.T]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    # Each region's boundary is a surface of its own, in which an edge joins two triangles. Edge e is of face e // 3.
    edge_nodes = np.sort(faces[:, EDGES[:3]], axis=2).reshape(-1, 2)
    edge_label = topology.row_labels(np.column_stack([edge_nodes, region.repeat(3)]))
    order = np.argsort(edge_label, kind="stable")
    joints = order[topology.occurrences(edge_label)[order] == 2].reshape(-1, 2)
    first, second = (joints // 3).T
    angles = np.degrees(np.arccos(np.einsum("ex,ex->e", normals[first], normals[second]).clip(-1, 1)))

    # Only flat edges connect triangles into a patch, so every other edge gets a label that no neighbour shares.
    is_flat = np.zeros(len(edge_nodes), bool)
    is_flat[joints[angles < COPLANAR]] = True
    unshared = len(edge_label) + np.arange(len(edge_label))
    patch = topology.connected_rows(np.where(is_flat, edge_label, unshared).reshape(-1, 3))
    has_inner_node = ~np.isin(faces, edge_nodes[~is_flat]).all(axis=1)
    is_wide = np.zeros(patch.max() + 1, bool)
    is_wide[patch[has_inner_node]] = True

    on_curve = _between_facets(np.sort(np.column_stack([patch[first], patch[second]]), axis=1), angles, is_wide)
    return float(angles[on_curve].mean()) if on_curve.any() else 0.0


def _between_facets(patches: Array, angles: Array, is_wide: Array) -> Array:
    """Return a mask of the joints that lie between facets. Each joint has two sorted patches and an angle."""
    steepest = np.where(is_wide[patches].all(axis=1), GENTLE, SHARP)
    bent = (angles >= COPLANAR) & (angles < steepest)
    bent_neighbours = np.bincount(np.unique(patches[bent], axis=0).ravel(), minlength=len(is_wide))
    in_a_row = (bent_neighbours[patches] >= 2).all(axis=1)
    gentle_or_narrow = (angles < GENTLE) | ~is_wide[patches].any(axis=1)
    within_one_patch = patches[:, 0] == patches[:, 1]
    return bent & ((in_a_row & gentle_or_narrow) | within_one_patch)


def _straight_faces(mesh: Mesh) -> tuple[Array, Array]:
    """Return the corners of the flat triangles that bound each region, facing out of it, and their regions."""
    sides = topology.sides(mesh.cells)
    region = mesh.region.repeat(4)
    label = topology.row_labels(np.column_stack([np.sort(sides[:, :3], axis=1), region]))
    on_boundary = topology.occurrences(label) == 1
    faces, region = sides[on_boundary], region[on_boundary]
    if mesh.quadratic:
        start, end = (mesh.points[faces[:, ends]] for ends in EDGES[:3].T)
        off_line = np.linalg.norm(np.cross(mesh.points[faces[:, 3:]] - start, end - start), axis=2)
        # An arc that turns by an angle has its middle an eighth of that angle, times its chord, off the chord.
        straight = (off_line < np.radians(COPLANAR) / 8 * ((end - start) ** 2).sum(axis=2)).all(axis=1)
        faces, region = faces[straight], region[straight]
    return faces[:, :3], region
