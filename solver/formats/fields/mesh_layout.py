"""Where a mesh's arrays lie in an HDF5 file. The paths are the same in a shared mesh file as in a case's file.

The group `VTKHDF` has what ParaView reads. The group `Osseo` has the named parts, for which VTKHDF has no place.
"""

import h5py
import numpy as np

from osseo.solver.mesh.data import Mesh

from .data import cell_arrays

PART_KINDS = ("faces", "node_sets", "cell_sets")
"""The attributes of a `Mesh` that hold named parts. Each is a group under `Osseo`."""


def mesh_arrays(mesh: Mesh) -> dict[str, np.ndarray]:
    """Return the mesh's arrays by their paths in the file."""
    grid = {"Points": mesh.points, **cell_arrays(mesh.cells), "CellData/region": mesh.region}
    arrays = {f"VTKHDF/{name}": array for name, array in grid.items()}
    for kind in PART_KINDS:
        for name, array in getattr(mesh, kind).items():
            arrays[f"Osseo/{kind}/{name}"] = array
    return arrays


def read_mesh(file: h5py.File, region_names: tuple[str, ...]) -> Mesh:
    """Return the mesh in an open file. The names of its regions are stored with each case, not with the mesh."""
    grid = file["VTKHDF"]
    region = grid["CellData/region"][:]
    cells = grid["Connectivity"][:].reshape(len(region), -1)
    parts = {kind: _read_group(file, f"Osseo/{kind}") for kind in PART_KINDS}
    return Mesh(grid["Points"][:], cells, region, region_names, **parts)


def _read_group(file: h5py.File, path: str) -> dict[str, np.ndarray]:
    """Return the arrays in a group by their names, or none if there is no such group."""
    return {name: dataset[:] for name, dataset in file.get(path, {}).items()}
