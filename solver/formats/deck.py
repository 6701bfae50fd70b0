"""A whole case as an input deck for Abaqus or CalculiX, in mm, N and MPa."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from osseo.files import replacing
from osseo.solver.finite_element import Material
from osseo.solver.mesh.data import Mesh, kept_apart

_NUMBER = "%.13e"  # CalculiX reads 20 characters of a number


def write_deck(
    path: Path, mesh: Mesh, materials: Mapping[str, Material], fixed: np.ndarray, forces: Sequence[np.ndarray]
) -> None:
    """`fixed` and each step's forces are (nodes, 3).

    Node and element numbers are those of the field file, plus one.
    """
    regions, places = _labels(mesh.region_names), _labels({**mesh.faces, **mesh.node_sets})
    with replacing(path) as temporary, temporary.open("w") as deck:

        def block(keyword: str, layout: str, *columns: np.ndarray) -> None:
            np.savetxt(deck, np.column_stack(columns), layout, header=keyword, comments="")

        deck.write("*HEADING\nOsseo case; mm, N, MPa\n")
        for name, label in [*regions.items(), *places.items()]:
            if name != label:
                deck.write(f"** {label} is {name!a}\n")
        block("*NODE, NSET=NALL", f"%d,{_NUMBER},{_NUMBER},{_NUMBER}", np.arange(len(mesh.points)) + 1, mesh.points)
        nodes = mesh.cells.shape[1]
        for number, name in enumerate(regions.values()):
            cells = np.flatnonzero(mesh.region == number)
            block(f"*ELEMENT, TYPE=C3D{nodes}, ELSET={name}", "%d" + ",%d" * nodes, cells + 1, mesh.cells[cells] + 1)
        deck.write(f"*ELSET, ELSET=EALL, GENERATE\n1,{len(mesh.cells)},1\n")
        for name, label in places.items():
            block(f"*NSET, NSET={label}", "%d", mesh.nodes_on(name) + 1)
        for name, label in regions.items():
            material = materials[name]
            deck.write(f"*MATERIAL, NAME={label}\n*ELASTIC\n{float(material.modulus)},{float(material.poisson)}\n")
            deck.write(f"*SOLID SECTION, ELSET={label}, MATERIAL={label}\n")
        node, axis = np.nonzero(fixed)
        block("*BOUNDARY", "%d,%d,%d", node + 1, axis + 1, axis + 1)
        for step in forces:
            node, axis = np.nonzero(step)
            block("*STEP\n*STATIC\n*CLOAD, OP=NEW", f"%d,%d,{_NUMBER}", node + 1, axis + 1, step[node, axis])
            deck.write("*NODE PRINT, NSET=NALL\nU\n*EL PRINT, ELSET=EALL\nS\n*NODE FILE\nU\n*EL FILE\nS\n*END STEP\n")


def _labels(names: Iterable[str]) -> dict[str, str]:
    """Return a label for each name: short, in ASCII, starting with a letter, and unlike the others in any case."""
    labels = {}
    for name in names:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        plain = re.sub(r"[^\w-]", "_", plain)[:60]
        labels[name] = plain if plain[:1].isalpha() else f"set_{plain}"
    return dict(zip(labels, kept_apart(labels.values(), taken=["NALL", "EALL"]), strict=True))
