"""Nodal forces and held unknowns, from a model's loads and supports."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError, unknown
from . import elements
from .mesh import Mesh
from .structure import Load, Support


def held(mesh: Mesh, supports: Sequence[Support]) -> np.ndarray:
    """A mask of the held unknowns, (nodes, 3)."""
    fixed = np.zeros(mesh.points.shape, bool)
    for support in supports:
        fixed[mesh.nodes_on(support.name)] |= [axis in support.axes for axis in "xyz"]
    return fixed


def forces(mesh: Mesh, loads: Sequence[Load]) -> np.ndarray:
    """Consistent nodal forces, (nodes, 3)."""
    result = np.zeros_like(mesh.points)
    for load in loads:
        faces = _loaded_faces(mesh, load)
        slopes = elements.slopes(faces.shape[1], elements.TRIANGLE_PLACES)
        normals = np.cross(*np.einsum("qnr,fnx->rfqx", slopes, mesh.points[faces])) * elements.TRIANGLE_WEIGHTS[:, None]
        areas = np.linalg.norm(normals, axis=-1, keepdims=True)
        tractions = areas / areas.sum() * load.force
        if load.pressure:
            tractions += load.pressure * normals * _inward(mesh, faces)[:, None, None]
        np.add.at(result, faces, elements.shapes(faces.shape[1], elements.TRIANGLE_PLACES).T @ tractions)
    return result


def _loaded_faces(mesh: Mesh, load: Load) -> np.ndarray:
    if load.name not in mesh.faces:
        raise unknown("surface", load.name, mesh.faces)
    faces = mesh.faces[load.name]
    if load.where:
        faces = faces[load.where(mesh.points[faces[:, :3]].mean(axis=1))]
    if not len(faces):
        raise InputError(f"the load on {load.name} covers no face of the mesh")
    return faces


def _inward(mesh: Mesh, faces: np.ndarray) -> np.ndarray:
    """1 for a face whose normal points into its element, else -1."""
    cells = mesh.cells[np.isin(mesh.cells[:, :4], faces).sum(axis=1) >= 3, :4].tolist()
    opposite = {frozenset(cell) - {corner}: corner for cell in cells for corner in cell}
    inside = mesh.points[[opposite[frozenset(face)] for face in faces[:, :3].tolist()]]
    a, b, c = mesh.points[faces[:, :3].T]
    return np.sign(np.einsum("fx,fx->f", np.cross(b - a, c - a), inside - a))
