"""Gmsh's .msh files, as text or binary. Regions are physical groups, or whole-number labels in $ElementData."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from osseo.errors import InputError, OsseoError
from osseo.solver.mesh import topology
from osseo.text import read_text

from . import msh2
from .contents import Contents, Group, Kind, Numbering
from .msh2 import ELEMENT_TYPES, Batch

Array = np.ndarray

MOST_LABELS = 1000
"""Element data with more different values than this is a measurement, and names no regions."""

_TO_VTK = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]
_KINDS: tuple[Kind, ...] = ("nodes", "curve", "surface", "volume")
_MESH_SECTIONS = ("MeshFormat", "PhysicalNames", "Entities", "PartitionedEntities", "Nodes", "Elements")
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


def read(path: Path) -> Contents:
    content = path.read_bytes()
    binary = bool(re.search(rb"\$MeshFormat\s+\S+ 1 ", content[:100_000]))
    mesh, data, ignored = _sections(path, content if binary else read_text(path).encode())
    try:
        if mesh["MeshFormat"].lstrip().startswith(b"2"):
            numbers, points, batches = msh2.read(mesh, binary)
        else:
            numbers, points, batches = _through_gmsh(path, mesh)
    except (ValueError, IndexError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    _check_types(path, batches)
    if not np.isfinite(points).all():
        raise InputError(f"{path} has a node whose coordinates are not finite")
    nodes = Numbering(path, "node", numbers)
    batches = [replace(batch, nodes=nodes.rows(batch.nodes)) for batch in batches]
    solids = [batch for batch in batches if batch.dimension == 3]
    cells, rows = _listed_once(solids)
    members = {batch: batch.nodes for batch in batches} | dict(zip(solids, rows, strict=True))
    groups = _physical_groups(members, _names(mesh.get("PhysicalNames", b"")))
    labelled = []
    for section in data:
        title, labels = _labels(section, binary)
        if labels is None:
            ignored.append(f"the element data {title!r}")
        else:
            labelled.append((title, list(_label_groups(members, labels))))
    if len(labelled) == 1:
        taken = {(group.name, group.kind) for group in groups}
        if not any((group.name, group.kind) in taken for group in labelled[0][1]):
            groups += labelled[0][1]
    groups += [replace(group, name=f"{title} {group.name}") for title, own in labelled for group in own]
    return Contents(points, cells[:, _TO_VTK[: cells.shape[1]]], groups, ignored)


def _sections(path: Path, content: bytes) -> tuple[dict[str, bytes], list[bytes], list[str]]:
    """Return the sections that hold the mesh, those of element data, and the names of the ignored ones."""
    if (at := content.find(b"$MeshFormat")) < 0:
        raise InputError(f"{path} is not a Gmsh mesh: it does not start with $MeshFormat")
    mesh, data, ignored = dict[str, bytes](), [], []
    while start := re.compile(rb"\$(\w+)[ \t\r]*(\n|\Z)").search(content, at):
        name = start[1].decode()
        if (end := content.find(b"$End" + start[1], start.end())) < 0:
            raise InputError(f"{path} is cut short: it has no $End{name}")
        if name in mesh and name != "MeshFormat":
            raise InputError(f"{path} has two ${name} sections: save it as one mesh")
        if name in _MESH_SECTIONS:
            mesh[name] = content[start.end() : end]
        elif name == "ElementData":
            data.append(content[start.end() : end])
        elif name in _HARMLESS_SECTIONS:
            ignored.append(f"${name}")
        else:
            raise InputError(f"{path} has a section ${name}, which Osseo does not support and cannot safely ignore")
        at = end + 1
    if missing := [name for name in ("MeshFormat", "Nodes", "Elements") if name not in mesh]:
        raise InputError(f"{path} is cut short: it has no ${missing[0]}")
    return mesh, data, list(dict.fromkeys(ignored))


def _through_gmsh(path: Path, sections: Mapping[str, bytes]) -> tuple[Array, Array, list[Batch]]:
    """Gmsh gets a copy of just the mesh. It would run anything else as a script, and a .opt file beside it too."""
    from osseo.solver.mesh.generate import gmsh, session

    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "mesh.msh")).open("wb") as file:
            for name, body in sections.items():
                if name != "PhysicalNames":
                    file.writelines([f"${name}\n".encode(), body, f"$End{name}\n".encode()])
        try:
            with session():
                gmsh.open(str(copy))
                numbers, points, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
                batches = []
                for entity in gmsh.model.getEntities():
                    groups = tuple(abs(int(tag)) for tag in gmsh.model.getPhysicalGroupsForEntity(*entity))
                    for kind, own, nodes in zip(*gmsh.model.mesh.getElements(*entity), strict=True):
                        batches.append(Batch(kind, own.astype(int), nodes.astype(int).reshape(len(own), -1), groups))
                return numbers.astype(int), points.reshape(-1, 3), batches
        except OsseoError as error:
            cause = str(error).partition(": ")[2].replace(str(copy), path.name)
            raise InputError(f"cannot read {path}: {cause}") from None


def _check_types(path: Path, batches: Sequence[Batch]) -> None:
    types = {batch.type for batch in batches}
    strange, solid = types - ELEMENT_TYPES.keys(), types & {4, 11}
    if strange or len(solid) != 1:
        found = ", ".join(map(msh2.type_name, sorted(strange or solid))) or "no volume elements"
        raise InputError(f"{path} has {found}: only tetrahedra, all of 4 or all of 10 nodes, are supported")


def _listed_once(solids: Sequence[Batch]) -> tuple[Array, list[Array]]:
    """Return the tetrahedra, and the rows that each batch has among them.

    Version 2 lists an element once for each of its groups. One that a single group lists twice is truly doubled,
    and stays so for the check of the mesh to find.
    """
    listed, sizes = np.vstack([batch.nodes for batch in solids]), [len(batch.nodes) for batch in solids]
    rows = np.arange(len(listed))
    if len(solids) > 1:
        label = topology.distinct(np.sort(listed, axis=1))
        group = np.repeat([batch.groups[0] if batch.groups else 0 for batch in solids], sizes)
        if label.max() < len(listed) - 1 == topology.distinct(np.column_stack([label, group])).max():
            _, first, rows = np.unique(label, return_index=True, return_inverse=True)
            listed = listed[first]
    return listed, np.split(rows, np.cumsum(sizes)[:-1])


def _names(section: bytes) -> dict[tuple[int, int], str]:
    """Return the names of physical groups by their dimension and number."""
    lines = re.findall(r'(?m)^[ \t]*(\d)[ \t]+(\d+)[ \t]+"?(.*?)"?[ \t\r]*$', section.decode(errors="replace"))
    return {(int(dimension), int(number)): name for dimension, number, name in lines if name}


def _physical_groups(members: Mapping[Batch, Array], names: Mapping[tuple[int, int], str]) -> list[Group]:
    """A group with no name goes by its number."""
    found = defaultdict(list)
    for number, batch in sorted(((number, one) for one in members for number in one.groups), key=lambda pair: pair[0]):
        found[batch.dimension, names.get((batch.dimension, number), number)].append(members[batch])
    return [_group(str(name), dimension, own) for (dimension, name), own in found.items()]


def _labels(section: bytes, binary: bool) -> tuple[str, Array | None]:
    """Return the title of element data, and rows of an element's number and its label, if it consists of labels."""
    title, rest = "", section
    try:
        headers = []
        for _ in ("texts", "reals", "integers"):
            count, rest = rest.split(b"\n", 1)
            *lines, rest = rest.split(b"\n", int(count))
            headers.append(lines)
        title = headers[0][0].decode(errors="replace").strip().strip('"')
        components, count_listed = int(headers[2][1]), int(headers[2][2])
        if components != 1:
            return title, None
        if binary:
            listed = np.frombuffer(rest, [("number", "<i4"), ("value", "<f8")], count_listed)
            rows = np.column_stack([listed["number"], listed["value"]])
        else:
            rows = np.array(rest.split(), float).reshape(count_listed, 2)
    except (ValueError, IndexError):
        return title, None
    values = np.unique(rows[:, 1])
    if len(values) > MOST_LABELS or not (np.abs(values) < 1e15).all() or (values % 1).any():
        return title, None
    return title, rows.astype(int)


def _label_groups(members: Mapping[Batch, Array], labels: Array) -> Iterator[Group]:
    for value in np.unique(labels[:, 1]):
        numbers, found = labels[labels[:, 1] == value, 0], defaultdict(list)
        for batch, own in members.items():
            if (chosen := np.isin(batch.numbers, numbers)).any():
                found[batch.dimension].append(own[chosen])
        yield from (_group(str(value), dimension, own) for dimension, own in found.items())


def _group(name: str, dimension: int, members: Sequence[Array]) -> Group:
    if dimension == 2:
        return Group(name, "surface", np.vstack([triangles[:, :3] for triangles in members]))
    return Group(name, _KINDS[dimension], np.unique(np.concatenate(members, axis=None)))
