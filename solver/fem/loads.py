"""Consistent nodal forces: each load's traction, integrated against the shape functions of the faces it acts on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from osseo.errors import InputError
from osseo.solver.mesh import elements, topology
from osseo.solver.mesh.data import Mesh, format_point
from osseo.solver.problem import Load, OrientedLoad

from .patches import find_patch

PIECES_PER_SIDE = 8
"""The edge of a force's `where` may cross a face, so each side of the face is cut into this many pieces.

That is close enough, as the resultant of a force does not depend on the area. That of a pressure does: see `patches`.
"""


class _Quadrature(NamedTuple):
    """A rule for integrating over the loaded part of a surface."""

    faces: np.ndarray
    """The nodes of each face, (faces, 3 or 6). A face may occur several times."""
    places: np.ndarray
    """The barycentric coordinates of the points, (faces, points, 3), or (1, points, 3) if all faces have the same."""
    weights: np.ndarray
    """The weights in the reference triangle, (faces, points)."""


def nodal_forces(mesh: Mesh, loads: Sequence[Load]) -> np.ndarray:
    """Return the nodal forces of loads that act together, in N, (nodes, 3)."""
    forces = np.zeros_like(mesh.points)
    for load in loads:
        if mesh.part_name(load.name) in mesh.faces:
            quadrature = _quadrature(mesh, load)
            np.add.at(forces, quadrature.faces, _face_forces(mesh, load, quadrature))
        elif load.pressure or load.where:
            raise InputError(f"{load.name} is no surface, so it takes only a force")
        else:
            nodes = mesh.nodes_on(load.name)
            forces[nodes] += np.divide(load.force, len(nodes))
    return forces


def _face_forces(mesh: Mesh, load: Load, quadrature: _Quadrature) -> np.ndarray:
    """Return the force on each node of each loaded face, (faces, 3 or 6, 3)."""
    faces, places, weights = quadrature
    if not len(faces):
        raise InputError(f"the load on {load.name} covers no face of the mesh")
    nodes_per_face = faces.shape[1]
    layout = (*places.shape[:2], nodes_per_face)
    shapes = elements.shape_functions(nodes_per_face, places.reshape(-1, 3)).reshape(layout)
    derivatives = elements.shape_derivatives(nodes_per_face, places.reshape(-1, 3)).reshape(*layout, 2)
    first_tangents, second_tangents = np.moveaxis(derivatives, -1, 0) @ mesh.points[faces]
    area_vectors = np.cross(first_tangents, second_tangents) * weights[..., None]
    areas = np.linalg.norm(area_vectors, axis=-1, keepdims=True)
    point_forces = areas / areas.sum() * load.force
    if load.pressure:
        point_forces += load.pressure * area_vectors * _inward_signs(mesh, faces, load)[:, None, None]
    return shapes.transpose(0, 2, 1) @ point_forces


def _quadrature(mesh: Mesh, load: Load) -> _Quadrature:
    """Return the rule for the part of a surface that is in the load's box, or that its `where` keeps, or for all."""
    faces = mesh.faces[mesh.part_name(load.name)]
    places, weights = elements.TRIANGLE_PLACES, elements.TRIANGLE_WEIGHTS
    if isinstance(load, OrientedLoad) and load.box:
        return _quadrature_of_pieces(faces, *load.box.clip(mesh.points, faces))
    if load.where and load.pressure:
        patch = find_patch(mesh.points, faces, load.where)
        if patch is None:
            raise InputError(
                f"the part of {load.name} that the pressure's `where` keeps is too fine for this mesh to measure its "
                "area: use smaller elements there, or make that part a surface of its own"
            )
        return _quadrature_of_pieces(faces, patch.rows, patch.pieces)
    if load.where:
        pieces = elements.triangle_pieces(PIECES_PER_SIDE)
        centres = elements.shape_functions(faces.shape[1], pieces.mean(axis=1)) @ mesh.points[faces]
        loaded = load.where(centres)
        touched = loaded.any(axis=1)
        piece_weights = np.kron(loaded[touched], weights / len(pieces))
        return _Quadrature(faces[touched], (places @ pieces).reshape(1, -1, 3), piece_weights)
    return _Quadrature(faces, places[None], np.tile(weights, (len(faces), 1)))


def _quadrature_of_pieces(faces: np.ndarray, rows: np.ndarray, pieces: np.ndarray) -> _Quadrature:
    """Return the rule for triangles within faces, given by the row of each one's face and the places of its corners."""
    area_shares = np.abs(np.linalg.det(pieces))
    weights = np.outer(area_shares, elements.TRIANGLE_WEIGHTS)
    return _Quadrature(faces[rows], elements.TRIANGLE_PLACES @ pieces, weights)


def _inward_signs(mesh: Mesh, faces: np.ndarray, load: Load) -> np.ndarray:
    """Return 1 for each face whose normal points into its element, and -1 for the others."""
    if isinstance(load, OrientedLoad):
        return np.full(len(faces), -1)
    element_behind, element_ahead = (topology.match_triangles(faces, topology.sides(mesh.cells[:, :4])) >= 0).T
    inner = element_behind == element_ahead
    if inner.any():
        place = format_point(mesh.points[faces[inner][0, :3]].mean(axis=0))
        raise InputError(f"{load.name} is no outer surface at {place}, so a pressure on it has no inward direction")
    return np.where(element_ahead, 1, -1)
