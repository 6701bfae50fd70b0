"""Small meshes, and files of them as other programs write them."""

import struct
from dataclasses import replace

import numpy as np
from gallery import cube

from osseo.solver.mesh import topology
from osseo.solver.mesh.data import Mesh
from osseo.solver.user.mesh_file.model import MeshFileModel
from osseo.solver.user.mesh_file.settings import MeshFileSettings


def block(size, cells_per_side=2, origin=(0, 0, 0), quadratic=False, **options):
    """Return a mesh of a cuboid. Its regions are the two halves along x."""
    mesh = cube(cells_per_side, quadratic, **options)
    return replace(mesh, points=mesh.points * size + origin)


def together(*meshes, merged=False):
    """Return one mesh of all their elements. If `merged`, nodes at the same place become one."""
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    points = np.vstack([mesh.points for mesh in meshes])
    cells = np.vstack([mesh.cells + start for mesh, start in zip(meshes, starts, strict=False)])
    if merged:
        points, number = np.unique(points.round(9), axis=0, return_inverse=True)
        cells = number[cells]
    return Mesh(points, cells.astype(np.int32), np.zeros(len(cells), np.int32), ("ALL",))


def lines(*columns, separator=", "):
    """Return data lines with the arrays side by side. Each array has one row for each line."""
    rows = zip(*(np.reshape(column, (len(column), -1)).tolist() for column in columns), strict=True)
    return "".join(separator.join(str(value) for part in row for value in part) + "\n" for row in rows)


def nodes_and_elements(mesh):
    """Return the *NODE and *ELEMENT blocks of an Abaqus file, numbered from 1."""
    return (
        f"*NODE\n{lines(np.arange(len(mesh.points)) + 1, mesh.points)}"
        f"*ELEMENT, TYPE=C3D{mesh.cells.shape[1]}\n{lines(np.arange(len(mesh.cells)) + 1, mesh.cells + 1)}"
    )


def nset(name, mask):
    return f"*NSET, NSET={name}\n{lines(np.flatnonzero(mask) + 1)}"


def elset(name, mask):
    return f"*ELSET, ELSET={name}\n{lines(np.flatnonzero(mask) + 1)}"


def surface(name, rows):
    """Return a *SURFACE block of the element faces that have these rows in `topology.sides`."""
    return f"*SURFACE, NAME={name}\n" + "".join(f"{row // 4 + 1}, S{row % 4 + 1}\n" for row in rows)


def sides_at(mesh, x):
    """Return the rows in `topology.sides` of the element faces that lie in the plane at this x."""
    return np.flatnonzero(np.isclose(mesh.points[topology.sides(mesh.cells), 0], x).all(axis=1))


def msh2(points, elements, names="", labels=None, binary=False, numbers=None):
    """Return the content of a Gmsh 2.2 file.

    `elements` are (type, tags, nodes), with nodes counted from zero. `names` are the lines of $PhysicalNames, `labels`
    become element data, and `numbers` are what the file calls the nodes.
    """
    numbers = np.arange(len(points)) + 1 if numbers is None else numbers

    def section(name, header, body):
        return f"${name}\n{header}\n".encode() + body + f"$End{name}\n".encode()

    def row(layout, *values):
        return struct.pack(f"<{layout}", *values) if binary else f"{' '.join(map(str, values))}\n".encode()

    def element(number, kind, tags, nodes):
        start = (kind, 1, len(tags), number) if binary else (number, kind, len(tags))
        return row(f"{4 + len(tags) + len(nodes)}i", *start, *tags, *numbers[nodes].tolist())

    content = section("MeshFormat", f"2.2 {int(binary)} 8", row("i", 1) if binary else b"")
    if names:
        content += section("PhysicalNames", names.count("\n"), names.encode())
    nodes = (row("i3d", number, *point) for number, point in zip(numbers.tolist(), points.tolist(), strict=True))
    content += section("Nodes", len(points), b"".join(nodes))
    element_rows = (element(number, *description) for number, description in enumerate(elements, start=1))
    content += section("Elements", len(elements), b"".join(element_rows))
    if labels is not None:
        values = b"".join(row("id", number, float(label)) for number, label in enumerate(labels, start=1))
        content += section("ElementData", f'1\n"color"\n1\n0.0\n3\n0\n1\n{len(labels)}', values)
    return content


def bar_model(folder, content, file="bar.inp", **changes):
    """Write the file, and return a model of it: by default a bar that is held at x = 0 and pulled at x = 20."""
    (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = {
        "materials": {"all": {"modulus": 1000, "poisson": 0}},
        "supports": [{"on": "root"}],
        "loads": [{"on": "tip", "force": [20, 0, 0]}],
    } | changes
    ends = {"root": [[0, -9, -9], [0, 9, 9]], "tip": [[20, -9, -9], [20, 9, 9]]}
    used = {condition["on"] for condition in (*settings["supports"], *settings["loads"])}
    settings["boxes"] = {name: box for name, box in ends.items() if name in used} | changes.get("boxes", {})
    return MeshFileModel(MeshFileSettings(mesh=file, **settings), folder)
