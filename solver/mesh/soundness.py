"""Refusing meshes that would be solved without complaint, but as some other body than the one meant."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from scipy.spatial import KDTree

from osseo.errors import InputError

from . import elements, quality, topology
from .data import Mesh, format_point

Array = np.ndarray

TOUCHING = 1e-3
"""Surfaces touch if the gap between them is below this share of a face's width."""

_FLAT = 1e-8
"""The shape quality of an element whose corners are in one plane, to within rounding."""
_ELEMENTS_AT_ONCE = 20_000
_NEWTON_STEPS = 6
_JOIN = "join the volumes before meshing (in Gmsh with `fragment`, in Abaqus with Merge)"


def check_sound(mesh: Mesh) -> None:
    """Raise an InputError, with the place, unless the elements fill their bodies once and meet face to face.

    Bodies that are apart from each other pass, and so do unused nodes and elements that are merely mirrored.
    """
    points = mesh.points
    cells = quality.positively_oriented(points, mesh.cells)
    corners = cells[:, :4]
    _check_not_flat(mesh)
    side_labels = topology.triangle_labels(topology.sides(corners))
    _check_faces_pair_up(points, corners, side_labels)
    if mesh.quadratic:
        _check_mid_nodes_shared(points, cells)
    _check_no_contact(points, cells, outer_sides=np.flatnonzero(topology.occurrences(side_labels) == 1))
    _check_no_hinges(points, corners, side_labels)


def _centre_of_first(points: Array, corners: Array) -> str:
    """Return, for a message, the centre of the first of some elements, faces or edges."""
    return format_point(points[corners[0]].mean(axis=0))


def _check_not_flat(mesh: Mesh) -> None:
    with np.errstate(invalid="ignore"):
        flat = ~(np.abs(quality.shape_quality(mesh)) > _FLAT)  # NaN is flat too
    if flat.any():
        place = _centre_of_first(mesh.points, mesh.cells[flat, :4])
        raise InputError(f"the mesh has {flat.sum():,} flat elements, one at {place}")


def _check_faces_pair_up(points: Array, corners: Array, side_labels: Array) -> None:
    """Raise unless every inner face has exactly one element on each side."""
    sides = topology.sides(corners)
    elements_at_face = topology.occurrences(side_labels)
    overlapping = elements_at_face > 2
    facing_opposite_ways = np.bincount(side_labels, topology.orientations(sides))[side_labels] == 1
    folded = (elements_at_face == 2) & ~facing_opposite_ways
    if not (overlapping | folded).any():
        return
    element_labels = topology.row_labels(np.sort(corners, axis=1))
    doubled = topology.occurrences(element_labels) > 1
    if doubled.any():
        raise InputError(
            f"the mesh has {len(corners) - element_labels.max() - 1:,} doubled elements, one at "
            f"{_centre_of_first(points, corners[doubled])}: each volume must be meshed once"
        )
    if overlapping.any():
        place = _centre_of_first(points, sides[overlapping])
        raise InputError(f"the mesh has a face that three or more elements share, at {place}: they overlap")
    raise InputError(f"the mesh has elements that fold over each other at {_centre_of_first(points, sides[folded])}")


def _check_mid_nodes_shared(points: Array, cells: Array) -> None:
    """Raise if an edge has two mid-side nodes, or one that is also a corner or on another edge."""
    keys = topology.edge_keys(cells[:, :4], len(points))
    mid_nodes = cells[:, 4:]
    edge_of_node = np.full(len(points), -1)
    edge_of_node[mid_nodes] = keys
    edge_of_node[cells[:, :4]] = -1
    edges = np.sort(edge_of_node[edge_of_node >= 0])
    with_borrowed_node = keys[edge_of_node[mid_nodes] != keys]
    with_two_nodes = edges[1:][np.diff(edges) == 0]
    faulty = np.concatenate([with_borrowed_node, with_two_nodes])
    if len(faulty):
        place = _centre_of_first(points, np.column_stack(np.divmod(faulty, len(points))))
        raise InputError(
            f"the mesh has neighbours that do not share their mid-side nodes, as at {place}: "
            "merge the nodes, or check their order"
        )


def _check_no_hinges(points: Array, corners: Array, side_labels: Array) -> None:
    """Raise if a node belongs to two bodies, which share no face."""
    body = topology.connected_rows(side_labels.reshape(-1, 4))[:, None]
    body_of_node = np.zeros(len(points), int)
    body_of_node[corners] = body
    hinges = corners[body_of_node[corners] != body]
    if len(hinges):
        raise InputError(
            "the mesh has bodies that are joined only at a point or along an edge, at "
            f"{format_point(points[hinges[0]])}: remove the stray one, or {_JOIN}"
        )


def _check_no_contact(points: Array, cells: Array, outer_sides: Array) -> None:
    """Raise if the outer surface, given as rows of `topology.sides`, meets an element that it does not belong to.

    The probes are a point just outside the middle of each outer face, and the corner nodes of those faces.
    """
    owners, side = np.divmod(outer_sides, 4)
    nodes_per_face = 3 if cells.shape[1] == 4 else 6
    faces = np.take_along_axis(cells[owners], elements.SIDES[side, :nodes_per_face], axis=1)
    a, b, c = points[faces[:, :3].T]
    longest_edge = np.linalg.norm([b - a, c - b, a - c], axis=2).max(axis=0)
    middles = elements.shape_functions(nodes_per_face, np.full((1, 3), 1 / 3))[0] @ points[faces]
    nodes = np.unique(faces[:, :3])
    probes = np.vstack([middles + TOUCHING * np.cross(b - a, c - a) / longest_edge[:, None], points[nodes]])
    element_of_probe = np.concatenate([owners, np.full(len(nodes), -1)])
    node_of_probe = np.concatenate([np.full(len(faces), -1), nodes])

    for batch, rows, probe in _probes_near_elements(points, cells, probes):
        cell = batch[rows]
        foreign = (cell != element_of_probe[probe]) & (cells[cell, :4] != node_of_probe[probe, None]).all(axis=1)
        rows, probe = rows[foreign], probe[foreign]
        inside = probe[_in_element(points, cells[batch], rows, probes[probe])]
        if len(inside):
            place = format_point(np.vstack([middles, points[nodes]])[inside[0]])
            raise InputError(
                f"the mesh has parts that touch or overlap at {place} without sharing their nodes and faces, "
                f"so no force would pass between them: {_JOIN}"
            )


def _probes_near_elements(points: Array, cells: Array, probes: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield a batch of elements, and the pairs of a row in it and a probe that is in that element's bounding sphere.

    A batch holds elements of about one size, so that one search radius suits them all.
    """
    tree = KDTree(probes)
    centres = points[cells[:, :4]].mean(axis=1)
    radii = 1.01 * np.max([np.linalg.norm(points[nodes] - centres, axis=1) for nodes in cells.T], axis=0)
    size_classes = np.floor(4 * np.log2(radii))
    for size_class in np.unique(size_classes):
        similar = np.flatnonzero(size_classes == size_class)
        for batch in np.array_split(similar, ceil(len(similar) / _ELEMENTS_AT_ONCE)):
            pairs = KDTree(centres[batch]).sparse_distance_matrix(tree, radii[batch].max(), output_type="ndarray")
            pairs = pairs[pairs["v"] <= radii[batch][pairs["i"]]]
            yield batch, pairs["i"], pairs["j"]


def _in_element(points: Array, cells: Array, rows: Array, probes: Array) -> Array:
    """Return a mask of the probes that are in, or on, the element in their row of `cells`."""
    origins = points[cells[:, 0]]
    inverses = np.linalg.inv(points[cells[:, 1:4]] - origins[:, None])
    along = np.einsum("px,pxk->pk", probes - origins[rows], inverses[rows])
    places = np.column_stack([1 - along.sum(axis=1), along])
    if cells.shape[1] == 10:
        bulges = points[cells[:, 4:]] - points[cells[:, elements.EDGES]].mean(axis=2)
        curved = np.abs(bulges @ inverses).max(axis=(1, 2)) > 1e-6
        close = curved[rows] & (places.min(axis=1) > -0.5)
        places[close] = _curved_places(points[cells[rows[close]]], places[close], probes[close])
    return places.min(axis=1) >= -1e-7


def _curved_places(nodes: Array, places: Array, probes: Array) -> Array:
    """Return the probes' barycentric coordinates in curved elements, by Newton's method from the given ones.

    Where it does not converge, they are -1, which is outside.
    """
    for _ in range(_NEWTON_STEPS):
        miss = probes - np.einsum("pn,pnx->px", elements.shape_functions(10, places), nodes)
        jacobians = nodes.transpose(0, 2, 1) @ elements.shape_derivatives(10, places)
        jacobians[np.linalg.det(jacobians) == 0] = np.eye(3)
        step = np.linalg.solve(jacobians, miss[..., None])[..., 0].clip(-1, 1)
        places = places + np.column_stack([-step.sum(axis=1), step])
    return np.where(np.abs(step).max(axis=1, keepdims=True) < 1e-6, places, -1)
