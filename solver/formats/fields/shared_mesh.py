"""Storing a mesh once for all the cases that are solved on it."""

from pathlib import Path

import numpy as np

from osseo.files import replacing
from osseo.solver.formats.mesh_digest import named_by_content
from osseo.solver.mesh.data import Mesh

from . import hdf5
from .mesh_layout import mesh_arrays


class SharedMesh:
    """The file that holds the mesh of many cases. Its name is a given stem followed by a hash of its content.

    Workers that write the same name at the same time therefore write the same bytes. A mesh that differs, as one from
    another version of Gmsh may, gets another name and never takes the place of this one.
    """

    def __init__(self, stem: Path) -> None:
        self.stem = stem
        self._last_mesh: Mesh | None = None
        self._last_path = stem

    def store(self, mesh: Mesh) -> Path:
        """Return the path of the mesh's file, and first write the file if it is missing or damaged."""
        if self._last_mesh and _same_mesh(self._last_mesh, mesh) and self._last_path.exists():
            return self._last_path
        content = hdf5.to_bytes(mesh_arrays(mesh), attributes={})
        path = named_by_content(self.stem, content)
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        self._last_mesh = mesh
        self._last_path = path
        return path


def _same_mesh(first: Mesh, second: Mesh) -> bool:
    first_arrays = mesh_arrays(first)
    second_arrays = mesh_arrays(second)
    if first_arrays.keys() != second_arrays.keys():
        return False
    return all(np.array_equal(array, second_arrays[path]) for path, array in first_arrays.items())
