"""Gmsh's .msh files, versions 2.2 and 4.1, through Gmsh itself."""

import re
import tempfile
from pathlib import Path

import numpy as np

from ...errors import InputError, OsseoError
from ..mesh import Mesh
from ..meshing import gmsh, node_points, session

_NODES = {4: 4, 11: 10}
_TO_VTK = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]


def read(path: Path) -> Mesh:
    content = path.read_bytes()
    if not (start := re.search(rb"\$MeshFormat", content[:1000])):
        raise InputError(f"{path} is not a Gmsh mesh: it does not start with $MeshFormat")
    if b"$EndElements" not in content:
        raise InputError(f"{path} is cut short: it has no $EndElements")
    # Gmsh would run anything else as a script, and so it would a .opt file beside the mesh.
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "mesh.msh")).write_bytes(content[start.start() :])
        try:
            with session():
                gmsh.open(str(copy))
                return _mesh(path)
        except InputError:
            raise
        except OsseoError as error:
            raise InputError(
                f"cannot read {path}: {str(error).partition(': ')[2].replace(str(copy), path.name)}"
            ) from None


def _mesh(path: Path) -> Mesh:
    types, tags, nodes = gmsh.model.mesh.getElements(3)
    if len(types) != 1 or types[0] not in _NODES:
        found = ", ".join(gmsh.model.mesh.getElementProperties(kind)[0] for kind in types) or "no volume elements"
        raise InputError(f"{path} has {found}: only tetrahedra, all of 4 or all of 10 nodes, are supported")
    width = _NODES[types[0]]
    listed = nodes[0].reshape(-1, width)[:, _TO_VTK[:width]].astype(np.int32)
    # Version 2.2 lists an element once for each of its groups.
    _, first, own = np.unique(np.sort(listed[:, :4]), axis=0, return_index=True, return_inverse=True)
    faces, node_sets, cell_sets = {}, {}, {}
    for dimension, group in gmsh.model.getPhysicalGroups():
        name = gmsh.model.getPhysicalName(dimension, group) or str(group)
        entities = [
            gmsh.model.mesh.getElements(dimension, tag)
            for tag in gmsh.model.getEntitiesForPhysicalGroup(dimension, group)
        ]
        blocks = [
            block.reshape(len(numbers), -1) for _, *parts in entities for numbers, block in zip(*parts, strict=True)
        ]
        if blocks and dimension == 3:
            members = np.concatenate([numbers for _, parts, _ in entities for numbers in parts])
            cell_sets[name] = np.bincount(own.ravel(), np.isin(tags[0], members)) > 0
        elif blocks and dimension == 2:
            faces[name] = np.vstack([block[:, :3] for block in blocks]).astype(np.int32)
        elif blocks:
            node_sets[name] = np.unique(np.concatenate(blocks, axis=None)).astype(np.int32)
    return Mesh(node_points(), listed[first], np.zeros(len(first), np.int32), ("ALL",), faces, node_sets, cell_sets)
