"""Refusing meshes that would be solved without complaint, but as some other body than the one meant."""

import numpy as np
from scipy.spatial import KDTree

from osseo.errors import InputError

from . import elements, quality, topology
from .data import Mesh, spelled

Array = np.ndarray

TOUCHING = 1e-3
"""Surfaces touch if the gap between them is below this share of a face's width."""

_FLAT = 1e-8
"""The shape quality of an element whose corners are in one plane, to within rounding"""
_AT_ONCE = 20_000
_JOIN = "join the volumes before meshing (in Gmsh with `fragment`, in Abaqus with Merge)"


def check_sound(mesh: Mesh) -> None:
    """Raise an InputError, with the place, unless the elements fill their bodies once and meet face to face.

    Bodies that are apart from each other pass, and so do unused nodes and elements that are merely mirrored.
    """
    points, cells = mesh.points, quality.upright(mesh.points, mesh.cells)
    corners = cells[:, :4]

    def refuse_any(faulty: Array, fault: str) -> None:
        """`faulty` holds the corners of elements, faces or edges."""
        if len(faulty):
            raise InputError(f"the mesh has {fault}".format(place=spelled(points[faulty[0]].mean(axis=0))))

    with np.errstate(invalid="ignore"):
        flat = ~(np.abs(quality.shape_quality(mesh)) > _FLAT)
    refuse_any(corners[flat], f"{flat.sum():,} flat elements, one at {{place}}")

    sides = topology.sides(corners)
    label = topology.labels(sides)
    sharing = np.bincount(label)[label]
    facing_alike = (sharing == 2) & (np.bincount(label, topology.turns(sides))[label] != 1)
    if (facing_alike | (sharing > 2)).any():
        same = topology.distinct(np.sort(corners, axis=1))
        refuse_any(
            corners[np.bincount(same)[same] > 1],
            f"{len(same) - same.max() - 1:,} doubled elements, one at {{place}}: each volume must be meshed once",
        )
    refuse_any(sides[sharing > 2], "a face that three or more elements share, at {place}: they overlap")
    refuse_any(sides[facing_alike], "elements that fold over each other at {place}")
    if mesh.quadratic:
        refuse_any(
            _edges_at_odds(cells, len(points)),
            "neighbours that do not share their mid-side nodes, as at {place}: merge the nodes, or check their order",
        )

    outer = np.flatnonzero(sharing == 1)
    faces = np.take_along_axis(cells[outer // 4], elements.SIDES[outer % 4, : 6 if mesh.quadratic else 3], axis=1)
    if (contact := _contact(points, cells, faces, outer // 4)) is not None:
        raise InputError(
            f"the mesh has parts that touch or overlap at {spelled(contact)} without sharing their nodes and faces, "
            f"so no force would pass between them: {_JOIN}"
        )

    body = topology.joined(label.reshape(-1, 4))[:, None]
    body_of_node = np.zeros(len(points), int)
    body_of_node[corners] = body
    refuse_any(
        corners[body_of_node[corners] != body][:, None],
        f"bodies that are joined only at a point or along an edge, at {{place}}: remove the stray one, or {_JOIN}",
    )


def _edges_at_odds(cells: Array, count: int) -> Array:
    """Return the ends of edges that have two mid-side nodes, or one that is also elsewhere."""
    keys, middles = topology.edge_keys(cells[:, :4], count), cells[:, 4:]
    edge_of = np.full(count, -1)
    edge_of[middles] = keys
    edge_of[cells[:, :4]] = -1
    edges = np.sort(edge_of[edge_of >= 0])
    faulty = np.concatenate([keys[edge_of[middles] != keys], edges[1:][np.diff(edges) == 0]])
    return np.column_stack(np.divmod(faulty, count))


def _contact(points: Array, cells: Array, faces: Array, owners: Array) -> Array | None:
    """Return a point where the outer surface meets an element that it does not belong to, if there is one.

    The probes are the surface's corner nodes, and a point just outside the middle of each face.
    """
    a, b, c = points[faces[:, :3].T]
    longest = np.linalg.norm([b - a, c - b, a - c], axis=2).max(axis=0)
    middles = elements.shapes(faces.shape[1], np.full((1, 3), 1 / 3))[0] @ points[faces]
    nodes = np.unique(faces[:, :3])
    probes = np.vstack([middles + TOUCHING * np.cross(b - a, c - a) / longest[:, None], points[nodes]])
    owner = np.concatenate([owners, np.full(len(nodes), -1)])
    node = np.concatenate([np.full(len(faces), -1), nodes])
    tree = KDTree(probes)

    centres = points[cells[:, :4]].mean(axis=1)
    radii = np.max([np.linalg.norm(points[own] - centres, axis=1) for own in cells.T], axis=0) * 1.01
    size_class = np.floor(4 * np.log2(radii))
    for size in np.unique(size_class):
        alike = np.flatnonzero(size_class == size)
        for chosen in np.array_split(alike, -(-len(alike) // _AT_ONCE)):
            pairs = KDTree(centres[chosen]).sparse_distance_matrix(tree, radii[chosen].max(), output_type="ndarray")
            pairs = pairs[pairs["v"] <= radii[chosen][pairs["i"]]]
            cell, probe = chosen[pairs["i"]], pairs["j"]
            foreign = (cell != owner[probe]) & (cells[cell, :4] != node[probe, None]).all(axis=1)
            row, probe = pairs["i"][foreign], probe[foreign]
            if (inside := _holds(points, cells[chosen], row, probes[probe])).any():
                return np.vstack([middles, points[nodes]])[probe[inside][0]]
    return None


def _holds(points: Array, cells: Array, rows: Array, probes: Array) -> Array:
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
    """Correct barycentric coordinates by Newton's method. Where it finds no answer, they lie outside."""
    for _ in range(6):
        miss = probes - np.einsum("pn,pnx->px", elements.shapes(10, places), nodes)
        jacobians = nodes.transpose(0, 2, 1) @ elements.slopes(10, places)
        jacobians[np.linalg.det(jacobians) == 0] = np.eye(3)
        step = np.linalg.solve(jacobians, miss[..., None])[..., 0].clip(-1, 1)
        places = places + np.column_stack([-step.sum(axis=1), step])
    return np.where(np.abs(step).max(axis=1, keepdims=True) < 1e-6, places, -1)
