"""Nodal forces and held unknowns, from a model's loads and supports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osseo.errors import InputError
from osseo.solver.finite_element import Load, Support
from osseo.solver.mesh import elements, topology
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.data import Mesh, spelled

PIECES_PER_SIDE = 8


@dataclass(frozen=True)
class SidedLoad(Load):
    """A load on a surface whose triangles each face away from the element that a pressure pushes into."""

    box: Box | None = None
    """Keeps exactly the part of the surface that is inside it."""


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
            f"{spelled(points.mean(axis=0))} share no face with the rest, and "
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
        if mesh.place(load.name) in mesh.faces:
            np.add.at(result, *_face_forces(mesh, load))
            continue
        nodes = mesh.nodes_on(load.name)
        if load.pressure or load.where:
            raise InputError(f"{load.name} is no surface, so it takes only a force")
        result[nodes] += np.divide(load.force, len(nodes))
    return result


def _face_forces(mesh: Mesh, load: Load) -> tuple[np.ndarray, np.ndarray]:
    """The loaded faces, and the forces on their nodes."""
    faces, places, weights = _quadrature(mesh, load)
    if not len(faces):
        raise InputError(f"the load on {load.name} covers no face of the mesh")
    width, flat = faces.shape[1], places.reshape(-1, 3)
    shapes = elements.shapes(width, flat).reshape(*places.shape[:2], width)
    slopes = elements.slopes(width, flat).reshape(*places.shape[:2], width, 2)
    normals = np.cross(*np.moveaxis(slopes, -1, 0) @ mesh.points[faces]) * weights[..., None]
    areas = np.linalg.norm(normals, axis=-1, keepdims=True)
    tractions = areas / areas.sum() * load.force
    if load.pressure:
        tractions += load.pressure * normals * _inward(mesh, faces, load)[:, None, None]
    return faces, shapes.transpose(0, 2, 1) @ tractions


def _quadrature(mesh: Mesh, load: Load) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Faces, places in them (faces or 1, places, 3), and the places' weights (faces, places). A face may repeat."""
    faces, places, weights = mesh.faces[mesh.place(load.name)], elements.TRIANGLE_PLACES, elements.TRIANGLE_WEIGHTS
    if isinstance(load, SidedLoad) and load.box:
        rows, pieces = load.box.clip(mesh.points, faces)
        return faces[rows], places @ pieces, np.outer(np.abs(np.linalg.det(pieces)), weights)
    if load.where:
        # The edge of the loaded part may cross a face, so each is integrated in small pieces.
        pieces = elements.triangle_pieces(PIECES_PER_SIDE)
        inside = load.where(elements.shapes(faces.shape[1], pieces.mean(axis=1)) @ mesh.points[faces])
        touched = inside.any(axis=1)
        return faces[touched], (places @ pieces).reshape(1, -1, 3), np.kron(inside[touched], weights / len(pieces))
    return faces, places[None], np.tile(weights, (len(faces), 1))


def _inward(mesh: Mesh, faces: np.ndarray, load: Load) -> np.ndarray:
    """1 for a face whose normal points into its element, else -1."""
    if isinstance(load, SidedLoad):
        return np.full(len(faces), -1)
    behind, ahead = (topology.matches(faces, topology.sides(mesh.cells[:, :4])) >= 0).T
    if (behind == ahead).any():
        place = spelled(mesh.points[faces[behind == ahead][0, :3]].mean(axis=0))
        raise InputError(f"{load.name} is no outer surface at {place}, so a pressure on it has no inward direction")
    return np.where(ahead, 1, -1)
