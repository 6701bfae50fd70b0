"""Full fields on disk: VTKHDF, which is HDF5 that ParaView opens, and VTU.

Points and displacements keep double precision, so that outputs can be recomputed from the file.
"""

import base64
import io
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import h5py
import numpy as np

from ..files import replacing
from .mesh import Mesh

SUFFIX = ".vtkhdf"
_CELL_TYPES = {4: 10, 10: 24}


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


def numbered(name: str, case: int) -> str:
    """A field's name in a load case, counted from zero."""
    return f"{name}_{case + 1}" if case else name


def write(path: Path, fields: Fields) -> None:
    """Write VTU if the name ends in .vtu, else VTKHDF."""
    with replacing(path) as temporary, temporary.open("w+b") as file:
        (_write_vtu if path.suffix.lower() == ".vtu" else _write_hdf)(file, fields)


def read(path: Path) -> Fields:
    """Read VTKHDF that `write` wrote."""
    with h5py.File(path, locking=False) as file:
        grid, ours = file["VTKHDF"], file["Osseo"]
        cell_data = {name: values[:] for name, values in grid["CellData"].items()}
        region = cell_data.pop("region")
        parts = [{name: nodes[:] for name, nodes in ours[kind].items()} for kind in ("faces", "node_sets", "cell_sets")]
        cells = grid["Connectivity"][:].reshape(len(region), -1)
        mesh = Mesh(grid["Points"][:], cells, region, tuple(ours.attrs["regions"]), *parts)
        displacements = [grid["PointData"][numbered("displacement", case)][:] for case in range(len(grid["PointData"]))]
        fields = Fields(mesh, displacements, cell_data, json.loads(ours.attrs["about"]))
        if "crc32" in ours.attrs and ours.attrs["crc32"] != _checksum(fields):
            raise ValueError(f"{path} does not match its checksum")
        return fields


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
    cells = fields.mesh.cells
    return {
        "Points": {"Points": fields.mesh.points},
        "Cells": {
            "Connectivity": cells.ravel(),
            "Offsets": np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32),
            "Types": np.full(len(cells), _CELL_TYPES[cells.shape[1]], np.uint8),
        },
        "PointData": {numbered("displacement", case): one for case, one in enumerate(fields.displacements)},
        "CellData": {"region": fields.mesh.region}
        | {name: values.astype(np.float32, copy=False) for name, values in fields.cell_data.items()},
    }


def _write_hdf(file: Any, fields: Fields) -> None:
    mesh, sections = fields.mesh, _sections(fields)
    counts = {"Points": len(mesh.points), "Cells": len(mesh.cells), "ConnectivityIds": mesh.cells.size}
    groups = {
        "VTKHDF": sections["Points"] | sections["Cells"] | {f"NumberOf{name}": [n] for name, n in counts.items()},
        "VTKHDF/PointData": sections["PointData"],
        "VTKHDF/CellData": sections["CellData"],
        "Osseo/faces": mesh.faces,
        "Osseo/node_sets": mesh.node_sets,
        "Osseo/cell_sets": mesh.cell_sets,
    }
    # Built in memory, because HDF5 does not survive a write error such as a full disk.
    image = io.BytesIO()
    with h5py.File(image, "w") as hdf:
        for name, arrays in groups.items():
            hdf.create_group(name).update(arrays)
        hdf["VTKHDF"].attrs.update(Version=[2, 0], Type=np.bytes_("UnstructuredGrid"))
        hdf["Osseo"].attrs.update(
            regions=list(mesh.region_names), about=json.dumps(fields.about), crc32=_checksum(fields)
        )
    file.write(image.getbuffer())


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
