"""Reading and writing field files as VTKHDF.

A file either holds its mesh, or has HDF5 external links to a file that all cases on the mesh share. A checksum covers
the mesh and the fields, so damage to either file is noticed.
"""

import json
import zlib
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from osseo.solver import rounding

from . import hdf5
from .data import Fields, grid_sections, numbered
from .mesh_layout import PART_KINDS, mesh_arrays, read_mesh

TENSOR_BITS = 11
"""The significant bits that are kept of each stress and strain component. These three digits are enough to look at,
and compress well. Outputs are measured from the displacements, which are not rounded here."""


def to_bytes(fields: Fields, mesh_link: str | None) -> bytes:
    """Return the content of a VTKHDF file. `mesh_link` is the path from it to a shared mesh file, if there is one."""
    fields = _with_rounded_tensors(fields)
    mesh = fields.mesh
    arrays: dict[str, np.ndarray | h5py.ExternalLink] = {
        "VTKHDF/NumberOfPoints": np.array([len(mesh.points)]),
        "VTKHDF/NumberOfCells": np.array([len(mesh.cells)]),
        "VTKHDF/NumberOfConnectivityIds": np.array([mesh.cells.size]),
    }
    sections = grid_sections(fields)
    for section in ("PointData", "CellData"):
        for name, array in sections[section].items():
            arrays[f"VTKHDF/{section}/{name}"] = array
    for path, array in mesh_arrays(mesh).items():
        arrays[path] = h5py.ExternalLink(mesh_link, path) if mesh_link else array
    attributes: dict[str, dict[str, object]] = {
        "VTKHDF": {"Version": [1, 0], "Type": np.bytes_("UnstructuredGrid")},
        "Osseo": {"regions": list(mesh.region_names), "about": json.dumps(fields.about), "crc32": _checksum(fields)},
    }
    for kind in PART_KINDS:
        attributes[f"Osseo/{kind}"] = {}  # makes the group, even if the mesh has no parts of this kind
    return hdf5.to_bytes(arrays, attributes)


def read(path: Path) -> Fields:
    """Return the fields in a VTKHDF file that Osseo wrote. Raise a ValueError if they do not match its checksum."""
    # The mesh's file is opened by name, since HDF5 would look for a link's target in other folders too.
    mesh_path = linked_mesh(path) or path
    with h5py.File(path, locking=False) as file, h5py.File(mesh_path, locking=False) as mesh_file:
        attributes = file["Osseo"].attrs
        point_data = file["VTKHDF/PointData"]
        cell_data = file["VTKHDF/CellData"]
        fields = Fields(
            mesh=read_mesh(mesh_file, tuple(attributes["regions"])),
            displacements=[point_data[numbered("displacement", case)][:] for case in range(len(point_data))],
            cell_data={name: cell_data[name][:] for name in cell_data if name != "region"},
            about=json.loads(attributes["about"]),
        )
        if "crc32" in attributes and attributes["crc32"] != _checksum(fields):
            raise ValueError(f"{path} does not match its checksum")
    return fields


def read_if_whole(path: Path | None) -> Fields | None:
    """Return the fields in a VTKHDF file, or None if it or its mesh's file is missing or damaged."""
    try:
        return read(path) if path and path.exists() else None
    except (OSError, KeyError, ValueError, RuntimeError, TypeError):  # which one depends on where the damage is
        return None


def linked_mesh(path: Path) -> Path | None:
    """Return the file that holds a VTKHDF file's mesh, or None if it holds the mesh itself."""
    with h5py.File(path, locking=False) as file:
        link = file["VTKHDF"].get("Points", getlink=True)
    if isinstance(link, h5py.ExternalLink):
        return path.resolve().parent / link.filename
    return None


def _with_rounded_tensors(fields: Fields) -> Fields:
    cell_data = dict(fields.cell_data)
    for name, values in fields.cell_data.items():
        if values.ndim > 1:
            cell_data[name] = rounding.to_bits(values.astype(np.float32), TENSOR_BITS)
    return replace(fields, cell_data=cell_data)


def _checksum(fields: Fields) -> int:
    """Return the CRC-32 of the fields and their mesh. Stored files hold it, so the order here must not change."""
    mesh = fields.mesh
    checksum = zlib.crc32(json.dumps([mesh.region_names, fields.about]).encode())
    for arrays in (*grid_sections(fields).values(), mesh.faces, mesh.node_sets, mesh.cell_sets):
        for name in sorted(arrays):
            checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).data, checksum)
    return checksum
