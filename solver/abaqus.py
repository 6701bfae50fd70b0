"""A whole case as an input deck for Abaqus or CalculiX, in mm, N and MPa."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..files import replacing
from .mesh import Mesh
from .structure import Material

_NUMBER = "%.13e"  # CalculiX reads 20 characters of a number


def write_deck(
    path: Path, mesh: Mesh, materials: Mapping[str, Material], fixed: np.ndarray, forces: Sequence[np.ndarray]
) -> None:
    """`fixed` and each step's forces are (nodes, 3).

    Node and element numbers are those of the field file, plus one.
    """
    with replacing(path) as temporary, temporary.open("w") as deck:

        def block(keyword: str, layout: str, *columns: np.ndarray) -> None:
            np.savetxt(deck, np.column_stack(columns), layout, header=keyword, comments="")

        deck.write("*HEADING\nOsseo case; mm, N, MPa\n")
        block("*NODE, NSET=NALL", f"%d,{_NUMBER},{_NUMBER},{_NUMBER}", np.arange(len(mesh.points)) + 1, mesh.points)
        nodes = mesh.cells.shape[1]
        for number, name in enumerate(mesh.region_names):
            cells = np.flatnonzero(mesh.region == number)
            block(f"*ELEMENT, TYPE=C3D{nodes}, ELSET={name}", "%d" + ",%d" * nodes, cells + 1, mesh.cells[cells] + 1)
        deck.write(f"*ELSET, ELSET=EALL, GENERATE\n1,{len(mesh.cells)},1\n")
        for name in {**mesh.faces, **mesh.node_sets}:
            block(f"*NSET, NSET={name}", "%d", mesh.nodes_on(name) + 1)
        for name in mesh.region_names:
            deck.write(
                f"*MATERIAL, NAME={name}\n*ELASTIC\n{float(materials[name].modulus)},{float(materials[name].poisson)}\n"
            )
            deck.write(f"*SOLID SECTION, ELSET={name}, MATERIAL={name}\n")
        node, axis = np.nonzero(fixed)
        block("*BOUNDARY", "%d,%d,%d", node + 1, axis + 1, axis + 1)
        for step in forces:
            node, axis = np.nonzero(step)
            block("*STEP\n*STATIC\n*CLOAD, OP=NEW", f"%d,%d,{_NUMBER}", node + 1, axis + 1, step[node, axis])
            deck.write("*NODE PRINT, NSET=NALL\nU\n*EL PRINT, ELSET=EALL\nS\n*NODE FILE\nU\n*EL FILE\nS\n*END STEP\n")
