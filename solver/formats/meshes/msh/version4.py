"""Parsing the nodes and elements in version 4 of Gmsh's format, which is left to Gmsh itself."""

import tempfile
from pathlib import Path

from osseo.errors import InputError, OsseoError

from .elements import Batch, ParsedMesh
from .sections import Sections


def parse(path: Path, sections: Sections) -> ParsedMesh:
    """Return the nodes and elements of the file at `path`, which has these sections.

    Gmsh is given a copy of just the mesh's sections, alone in a folder. It would run anything else in the file as a
    script, and a .opt file next to it too.
    """
    from osseo.solver.mesh.generate import session
    from osseo.solver.mesh.gmsh_library import gmsh

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "mesh.msh")
        _write_mesh_sections(copy, sections)
        try:
            with session():
                gmsh.open(str(copy))
                return _mesh_in_session()
        except OsseoError as error:
            _, _, cause = str(error).partition(": ")  # what precedes it speaks of meshing, not of reading
            raise InputError(f"cannot read {path}: {cause.replace(str(copy), path.name)}") from None


def _write_mesh_sections(path: Path, sections: Sections) -> None:
    with path.open("wb") as file:
        for name, body in sections.mesh.items():
            if name != "PhysicalNames":  # `groups.py` reads the names, for every version alike
                file.writelines([f"${name}\n".encode(), body, f"$End{name}\n".encode()])


def _mesh_in_session() -> ParsedMesh:
    """Return the mesh that Gmsh has open, with one batch for each type of element in each entity."""
    from osseo.solver.mesh.gmsh_library import gmsh

    node_numbers, coordinates, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
    batches = []
    for entity in gmsh.model.getEntities():
        physical_groups = tuple(abs(int(tag)) for tag in gmsh.model.getPhysicalGroupsForEntity(*entity))
        for type_number, numbers, flat_nodes in zip(*gmsh.model.mesh.getElements(*entity), strict=True):
            nodes = flat_nodes.astype(int).reshape(len(numbers), -1)
            batches.append(Batch(type_number, numbers.astype(int), nodes, physical_groups))
    return ParsedMesh(node_numbers.astype(int), coordinates.reshape(-1, 3), batches)
