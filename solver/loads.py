"""Nodal forces and held unknowns, from a model's loads and supports."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from . import elements, topology
from .mesh import Mesh
from .structure import Load, Support

PIECES_PER_SIDE = 8


def held(mesh: Mesh, supports: Sequence[Support]) -> np.ndarray:
    """A mask of the held unknowns, (nodes, 3)."""
    fixed = np.zeros(mesh.points.shape, bool)
    for support in supports:
        fixed[mesh.nodes_on(support.name)] |= [axis in support.axes for axis in "xyz"]
    return fixed


def check_held(mesh: Mesh, fixed: np.ndarray) -> None:
    """Refuse a mesh with a body that can still move. A solver might return a number for it all the same."""
    body = topology.bodies(mesh.cells)
    for own in np.split(np.argsort(body), np.cumsum(np.bincount(body))[:-1]):
        nodes = np.unique(mesh.cells[own])
        points, (node, axis) = mesh.points[nodes], np.nonzero(fixed[nodes])
        arms, directions = (points[node] - points.mean(axis=0)) / np.ptp(points), np.eye(3)[axis]
        motions = np.hstack([directions, np.cross(arms, directions)])
        if (stopped := np.linalg.matrix_rank(motions.T @ motions, rtol=1e-10)) == 6:
            continue
        if not body.max():
            raise InputError(f"supports are missing: they stop only {stopped} of the 6 rigid motions")
        raise InputError(
            f"the mesh has a loose body: {len(own):,} elements of {mesh.region_names[mesh.region[own[0]]]} around "
            f"({', '.join(f'{value:.4g}' for value in points.mean(axis=0))}) share no face with the rest, and "
            f"supports stop only {stopped} of their 6 rigid motions"
        )


def by_case(mesh: Mesh, loads: Sequence[Load]) -> list[np.ndarray]:
    """The forces of each load case, in the order of their numbers."""
    return [
        forces(mesh, [load for load in loads if load.case == case]) for case in sorted({load.case for load in loads})
    ]


def forces(mesh: Mesh, loads: Sequence[Load]) -> np.ndarray:
    """Consistent nodal forces, (nodes, 3)."""
    result = np.zeros_like(mesh.points)
    for load in loads:
        if load.name in mesh.faces:
            np.add.at(result, *_face_forces(mesh, load))
            continue
        nodes = mesh.nodes_on(load.name)
        if load.pressure or load.where:
            raise InputError(f"{load.name} is no surface, so it takes only a force")
        result[nodes] += np.divide(load.force, len(nodes))
    return result


def _face_forces(mesh: Mesh, load: Load) -> tuple[np.ndarray, np.ndarray]:
    """The loaded faces, and the forces on their nodes."""
    faces, places = mesh.faces[load.name], elements.TRIANGLE_PLACES
    weights = np.tile(elements.TRIANGLE_WEIGHTS, (len(faces), 1))
    if load.where:
        # The edge of the loaded part may cross a face, so each is integrated in small pieces.
        pieces = elements.triangle_pieces(PIECES_PER_SIDE)
        inside = load.where(elements.shapes(faces.shape[1], pieces.mean(axis=1)) @ mesh.points[faces])
        faces, places = faces[touched := inside.any(axis=1)], (places @ pieces).reshape(-1, 3)
        weights = np.kron(inside[touched], elements.TRIANGLE_WEIGHTS / len(pieces))
    if not len(faces):
        raise InputError(f"the load on {load.name} covers no face of the mesh")
    slopes = elements.slopes(faces.shape[1], places)
    normals = np.cross(*slopes.transpose(2, 0, 1)[:, None] @ mesh.points[faces]) * weights[..., None]
    areas = np.linalg.norm(normals, axis=-1, keepdims=True)
    tractions = areas / areas.sum() * load.force
    if load.pressure:
        tractions += load.pressure * normals * _inward(mesh, faces)[:, None, None]
    return faces, elements.shapes(faces.shape[1], places).T @ tractions


def _inward(mesh: Mesh, faces: np.ndarray) -> np.ndarray:
    """1 for a face whose normal points into its element, else -1."""
    cells = mesh.cells[np.isin(mesh.cells[:, :4], faces).sum(axis=1) >= 3, :4].tolist()
    opposite = {frozenset(cell) - {corner}: corner for cell in cells for corner in cell}
    inside = mesh.points[[opposite[frozenset(face)] for face in faces[:, :3].tolist()]]
    a, b, c = mesh.points[faces[:, :3].T]
    return np.sign(np.einsum("fx,fx->f", np.cross(b - a, c - a), inside - a))
