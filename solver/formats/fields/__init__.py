"""Field files: a case's mesh with its displacements, stresses and strains.

The usual format is VTKHDF, which is HDF5 in a layout that ParaView opens. Points and displacements are stored in
double precision, so that outputs can be measured again from the file without a solve. VTU is written only for other
viewers, and is never read back.

    vtkhdf.py  vtu.py    one format each
    shared_mesh.py       the one file that holds the mesh of many cases
    mesh_layout.py       where a mesh's arrays lie in an HDF5 file
    hdf5.py              compressed HDF5 files, built in memory
    data.py              the record `Fields`, and its arrays as VTK names them
"""

import os
from pathlib import Path

from osseo.files import replacing

from . import vtkhdf, vtu
from .data import Fields, numbered
from .shared_mesh import SharedMesh
from .vtkhdf import linked_mesh, read, read_if_whole

__all__ = ["Fields", "SharedMesh", "linked_mesh", "numbered", "read", "read_if_whole", "write"]


def write(path: Path, fields: Fields, shared: SharedMesh | None = None) -> None:
    """Write a field file: VTU if the name ends in .vtu, and else VTKHDF.

    With `shared`, a VTKHDF file does not hold its mesh, but links to the shared file by a relative path.
    """
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".vtu":
            vtu.write(file, fields)
        else:
            mesh_link = os.path.relpath(shared.store(fields.mesh), path.parent) if shared else None
            file.write(vtkhdf.to_bytes(fields, mesh_link))
