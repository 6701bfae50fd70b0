"""Full fields on disk: VTKHDF, which is HDF5 that ParaView opens, and VTU.

Points and displacements are stored as they are given, in double precision, so that outputs can be recomputed from
the file. A VTKHDF file either holds its mesh, or has external links to a file that all cases on the mesh share.
"""

import base64
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import h5py
import numpy as np

from osseo.files import replacing
from osseo.solver import rounding
from osseo.solver.mesh.data import Mesh

from . import hdf
from .mesh_digest import named_by_content

TENSOR_BITS = 11
"""VTKHDF keeps this many significant bits of each stress and strain component: three digits, to look at."""
_CELL_TYPES = {4: 10, 10: 24}
_PARTS = ("faces", "node_sets", "cell_sets")


@dataclass(frozen=True, eq=False)
class Fields:
    mesh: Mesh
    displacements: Sequence[np.ndarray]
    """Of each load case, (nodes, 3) mm"""
    cell_data: Mapping[str, np.ndarray]
    """Element means: `stress` (MPa) and `strain` as xx, yy, zz, xy, yz, xz, and `von_mises` (MPa).
    Those of the second load case are `stress_2` and so on."""
    about: Mapping[str, Any]
    """The model, parameters and mesh record that they come from"""


class SharedMesh:
    """Stores the mesh of many cases in one file, which is named by a given stem and its own content.

    Workers that write it at the same time therefore write the same bytes, and a mesh that differs, as one from
    another version of Gmsh may, never takes its place.
    """

    def __init__(self, stem: Path) -> None:
        self.stem = stem
        self._mesh: Mesh | None = None
        self._path = stem

    def store(self, mesh: Mesh) -> Path:
        """Return the mesh's file, after writing it unless it is there and whole."""
        if not (self._mesh and _same_mesh(self._mesh, mesh) and self._path.exists()):
            content = hdf.image(_mesh_arrays(mesh), {})
            path = named_by_content(self.stem, content)
            if not (path.exists() and path.read_bytes() == content):
                with replacing(path) as temporary:
                    temporary.write_bytes(content)
            self._mesh, self._path = mesh, path
        return self._path


def numbered(name: str, case: int) -> str:
    """A field's name in a load case, counted from zero."""
    return f"{name}_{case + 1}" if case else name


def write(path: Path, fields: Fields, shared: SharedMesh | None = None) -> None:
    """Write VTU if the name ends in .vtu, else VTKHDF, which links to the shared mesh if there is one."""
    with replacing(path) as temporary, temporary.open("w+b") as file:
        if path.suffix.lower() == ".vtu":
            _write_vtu(file, fields)
        else:
            link = os.path.relpath(shared.store(fields.mesh), path.parent) if shared else None
            file.write(_hdf_image(fields, link))


def read(path: Path) -> Fields:
    """Read VTKHDF that `write` wrote."""
    # The mesh's file is opened by name, since HDF5 would look for a link's target in other folders too.
    with h5py.File(path, locking=False) as file, h5py.File(linked_mesh(path) or path, locking=False) as mesh_file:
        grid, ours = file["VTKHDF"], file["Osseo"]
        mesh = _read_mesh(mesh_file, tuple(ours.attrs["regions"]))
        cell_data = {name: grid["CellData"][name][:] for name in grid["CellData"] if name != "region"}
        displacements = [grid["PointData"][numbered("displacement", case)][:] for case in range(len(grid["PointData"]))]
        fields = Fields(mesh, displacements, cell_data, json.loads(ours.attrs["about"]))
        if "crc32" in ours.attrs and ours.attrs["crc32"] != _checksum(fields):
            raise ValueError(f"{path} does not match its checksum")
        return fields


def linked_mesh(path: Path) -> Path | None:
    """Return the file that holds a VTKHDF file's mesh, or None if it holds the mesh itself."""
    with h5py.File(path, locking=False) as file:
        link = file["VTKHDF"].get("Points", getlink=True)
    return path.resolve().parent / link.filename if isinstance(link, h5py.ExternalLink) else None


def read_if_whole(path: Path | None) -> Fields | None:
    try:
        return read(path) if path and path.exists() else None
    except (OSError, KeyError, ValueError, RuntimeError, TypeError):
        return None


def _checksum(fields: Fields) -> int:
    mesh, total = fields.mesh, zlib.crc32(json.dumps([fields.mesh.region_names, fields.about]).encode())
    for arrays in (*_sections(fields).values(), mesh.faces, mesh.node_sets, mesh.cell_sets):
        for name in sorted(arrays):
            total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _sections(fields: Fields) -> dict[str, dict[str, np.ndarray]]:
    return {
        "Points": {"Points": fields.mesh.points},
        "Cells": _cell_arrays(fields.mesh.cells),
        "PointData": {numbered("displacement", case): one for case, one in enumerate(fields.displacements)},
        "CellData": {"region": fields.mesh.region}
        | {name: values.astype(np.float32, copy=False) for name, values in fields.cell_data.items()},
    }


def _cell_arrays(cells: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "Connectivity": cells.ravel(),
        "Offsets": np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32),
        "Types": np.full(len(cells), _CELL_TYPES[cells.shape[1]], np.uint8),
    }


def _mesh_arrays(mesh: Mesh) -> dict[str, np.ndarray]:
    """Return the mesh's arrays by their paths, which are the same in a shared file as in a case's."""
    grid = {"Points": mesh.points, **_cell_arrays(mesh.cells), "CellData/region": mesh.region}
    parts = {f"Osseo/{kind}/{name}": array for kind in _PARTS for name, array in getattr(mesh, kind).items()}
    return {f"VTKHDF/{name}": array for name, array in grid.items()} | parts


def _same_mesh(one: Mesh, other: Mesh) -> bool:
    first, second = _mesh_arrays(one), _mesh_arrays(other)
    return first.keys() == second.keys() and all(np.array_equal(first[path], second[path]) for path in first)


def _read_mesh(file: h5py.File, region_names: tuple[str, ...]) -> Mesh:
    grid = file["VTKHDF"]
    region = grid["CellData/region"][:]
    parts = [{name: array[:] for name, array in file.get(f"Osseo/{kind}", {}).items()} for kind in _PARTS]
    return Mesh(grid["Points"][:], grid["Connectivity"][:].reshape(len(region), -1), region, region_names, *parts)


def _hdf_image(fields: Fields, mesh_link: str | None) -> bytes:
    mesh = fields.mesh
    tensors = {name: values.astype(np.float32) for name, values in fields.cell_data.items() if values.ndim > 1}
    rounded = {name: rounding.to_bits(values, TENSOR_BITS) for name, values in tensors.items()}
    fields = replace(fields, cell_data={**fields.cell_data, **rounded})
    sections = _sections(fields)
    counts = {"Points": len(mesh.points), "Cells": len(mesh.cells), "ConnectivityIds": mesh.cells.size}
    arrays = {f"VTKHDF/NumberOf{name}": np.array([count]) for name, count in counts.items()}
    for section in ("PointData", "CellData"):
        arrays |= {f"VTKHDF/{section}/{name}": array for name, array in sections[section].items()}
    for path, array in _mesh_arrays(mesh).items():
        arrays[path] = h5py.ExternalLink(mesh_link, path) if mesh_link else array
    attributes: dict[str, dict[str, Any]] = {
        "VTKHDF": {"Version": [1, 0], "Type": np.bytes_("UnstructuredGrid")},
        "Osseo": {"regions": list(mesh.region_names), "about": json.dumps(fields.about), "crc32": _checksum(fields)},
    }
    return hdf.image(arrays, attributes | {f"Osseo/{kind}": {} for kind in _PARTS})


def _write_vtu(file: Any, fields: Fields) -> None:
    root = ElementTree.Element(
        "VTKFile", type="UnstructuredGrid", version="1.0", byte_order="LittleEndian", header_type="UInt64"
    )
    piece = ElementTree.SubElement(
        ElementTree.SubElement(root, "UnstructuredGrid"),
        "Piece",
        NumberOfPoints=str(len(fields.mesh.points)),
        NumberOfCells=str(len(fields.mesh.cells)),
    )
    sections = _sections(fields)
    sections["Cells"]["Offsets"] = sections["Cells"]["Offsets"][1:]  # VTU lists only the ends
    for section, arrays in sections.items():
        parent = ElementTree.SubElement(piece, section)
        for name, values in arrays.items():
            kind = values.dtype.name.capitalize().replace("Uint", "UInt")
            array = ElementTree.SubElement(
                parent,
                "DataArray",
                Name=name.lower(),
                type=kind,
                format="binary",
                NumberOfComponents=str(values[0].size),
            )
            array.text = base64.b64encode(values.nbytes.to_bytes(8, "little") + values.tobytes()).decode()
    ElementTree.ElementTree(root).write(file)
