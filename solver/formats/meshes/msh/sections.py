"""Cutting a Gmsh file into its sections. Each runs from a line such as `$Nodes` to the line `$EndNodes`."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from osseo.errors import InputError
from osseo.text import read_text

_SECTION_START = re.compile(rb"\$(\w+)[ \t\r]*(\n|\Z)")
_BINARY_HEADER = re.compile(rb"\$MeshFormat\s+\S+ 1 ")
"""The header has the format's version, and then 0 for text or 1 for binary."""
_HEADER_WITHIN_BYTES = 100_000

_REQUIRED_SECTIONS = ("MeshFormat", "Nodes", "Elements")
_MESH_SECTIONS = (*_REQUIRED_SECTIONS, "PhysicalNames", "Entities", "PartitionedEntities")
_HARMLESS_SECTIONS = (
    "Comment",
    "Comments",
    "NodeData",
    "ElementNodeData",
    "InterpolationScheme",
    "Periodic",
    "Parametrizations",
    "GhostElements",
)


@dataclass(frozen=True)
class Sections:
    """The bodies of a file's sections, without their first and last lines."""

    binary: bool
    mesh: dict[str, bytes] = field(default_factory=dict)
    """The sections that define the mesh, by name and in the file's order."""
    element_data: list[bytes] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """The names of the harmless sections that the file has, such as `$Periodic`."""


def read_sections(path: Path) -> Sections:
    """Return a file's sections. Raise if one is missing, cut short, repeated, or not known to be harmless."""
    content = path.read_bytes()
    sections = Sections(binary=bool(_BINARY_HEADER.search(content[:_HEADER_WITHIN_BYTES])))
    if not sections.binary:
        content = read_text(path).encode()
    offset = content.find(b"$MeshFormat")
    if offset < 0:
        raise InputError(f"{path} is not a Gmsh mesh: it does not start with $MeshFormat")
    while start := _SECTION_START.search(content, offset):
        name = start[1].decode()
        end = content.find(b"$End" + start[1], start.end())
        if end < 0:
            raise InputError(f"{path} is cut short: it has no $End{name}")
        _add_section(sections, path, name, content[start.end() : end])
        offset = end + 1
    missing = [name for name in _REQUIRED_SECTIONS if name not in sections.mesh]
    if missing:
        raise InputError(f"{path} is cut short: it has no ${missing[0]}")
    return sections


def _add_section(sections: Sections, path: Path, name: str, body: bytes) -> None:
    if name in _MESH_SECTIONS:
        if name in sections.mesh and name != "MeshFormat":  # appended data may bring a header of its own
            raise InputError(f"{path} has two ${name} sections: save it as one mesh")
        sections.mesh[name] = body
    elif name == "ElementData":
        sections.element_data.append(body)
    elif name not in _HARMLESS_SECTIONS:
        raise InputError(f"{path} has a section ${name}, which Osseo does not support and cannot safely ignore")
    elif f"${name}" not in sections.ignored:
        sections.ignored.append(f"${name}")
