"""Writing field files as VTU, VTK's XML format for unstructured grids, with the arrays inline in Base64."""

import base64
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from .data import Fields, grid_sections


def write(file: BinaryIO, fields: Fields) -> None:
    """Write the fields and their mesh to an open file."""
    root = ElementTree.Element(
        "VTKFile", type="UnstructuredGrid", version="1.0", byte_order="LittleEndian", header_type="UInt64"
    )
    grid = ElementTree.SubElement(root, "UnstructuredGrid")
    piece = ElementTree.SubElement(
        grid, "Piece", NumberOfPoints=str(len(fields.mesh.points)), NumberOfCells=str(len(fields.mesh.cells))
    )
    sections = grid_sections(fields)
    sections["Cells"]["Offsets"] = sections["Cells"]["Offsets"][1:]  # VTU lists only where each element ends
    for section_name, arrays in sections.items():
        section = ElementTree.SubElement(piece, section_name)
        section.extend([_data_array(name, values) for name, values in arrays.items()])
    ElementTree.ElementTree(root).write(file)


def _data_array(name: str, values: np.ndarray) -> ElementTree.Element:
    """Return the XML element of one array. Its data is preceded by its length in bytes, as the `header_type`."""
    vtk_type = values.dtype.name.capitalize().replace("Uint", "UInt")
    element = ElementTree.Element(
        "DataArray", Name=name.lower(), type=vtk_type, format="binary", NumberOfComponents=str(values[0].size)
    )
    element.text = base64.b64encode(values.nbytes.to_bytes(8, "little") + values.tobytes()).decode()
    return element
