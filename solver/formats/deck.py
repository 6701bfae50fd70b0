"""Writing a mesh and a `Problem` as an input deck for Abaqus or CalculiX, in mm, N and MPa.

Nodes and elements have the numbers that they have in the mesh, plus one. Each load case is a step, and its loads are
written as the same nodal forces that Osseo solves for.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

import numpy as np

from osseo.files import replacing
from osseo.solver.fem.discrete import DiscreteProblem
from osseo.solver.mesh.data import Mesh, unique_names
from osseo.solver.problem import Material, Problem

_NUMBER = "%.13e"  # CalculiX reads 20 characters of a number
_LONGEST_LABEL = 60


def write_deck(path: Path, mesh: Mesh, problem: Problem) -> None:
    """Write the deck. A file that is already at the path is replaced only once the new one is whole."""
    materials = problem.materials_of(mesh.region_names)
    discrete = DiscreteProblem.of(problem, mesh)
    region_labels = _labels(mesh.region_names)
    node_set_labels = _labels({**mesh.faces, **mesh.node_sets})
    with replacing(path) as temporary, temporary.open("w") as deck:
        deck.write("*HEADING\nOsseo case; mm, N, MPa\n")
        for name, label in [*region_labels.items(), *node_set_labels.items()]:
            if name != label:
                deck.write(f"** {label} is {name!a}\n")
        _write_mesh(deck, mesh, region_labels, node_set_labels)
        for label, material in zip(region_labels.values(), materials, strict=True):
            _write_material(deck, label, material)
        node, axis = np.nonzero(discrete.fixed)
        _write_table(deck, "*BOUNDARY", "%d,%d,%d", node + 1, axis + 1, axis + 1)
        for forces in discrete.forces:
            _write_step(deck, forces)


def _write_mesh(deck: TextIO, mesh: Mesh, region_labels: Mapping[str, str], node_set_labels: Mapping[str, str]) -> None:
    node_numbers = np.arange(len(mesh.points)) + 1
    _write_table(deck, "*NODE, NSET=NALL", f"%d,{_NUMBER},{_NUMBER},{_NUMBER}", node_numbers, mesh.points)
    nodes_per_element = mesh.cells.shape[1]
    for region, label in enumerate(region_labels.values()):
        cells = np.flatnonzero(mesh.region == region)
        keyword = f"*ELEMENT, TYPE=C3D{nodes_per_element}, ELSET={label}"
        _write_table(deck, keyword, "%d" + ",%d" * nodes_per_element, cells + 1, mesh.cells[cells] + 1)
    deck.write(f"*ELSET, ELSET=EALL, GENERATE\n1,{len(mesh.cells)},1\n")
    for name, label in node_set_labels.items():
        _write_table(deck, f"*NSET, NSET={label}", "%d", mesh.nodes_on(name) + 1)


def _write_material(deck: TextIO, label: str, material: Material) -> None:
    deck.write(f"*MATERIAL, NAME={label}\n*ELASTIC\n{float(material.modulus)},{float(material.poisson)}\n")
    deck.write(f"*SOLID SECTION, ELSET={label}, MATERIAL={label}\n")


def _write_step(deck: TextIO, forces: np.ndarray) -> None:
    node, axis = np.nonzero(forces)
    _write_table(deck, "*STEP\n*STATIC\n*CLOAD, OP=NEW", f"%d,%d,{_NUMBER}", node + 1, axis + 1, forces[node, axis])
    deck.write("*NODE PRINT, NSET=NALL\nU\n*EL PRINT, ELSET=EALL\nS\n*NODE FILE\nU\n*EL FILE\nS\n*END STEP\n")


def _write_table(deck: TextIO, keyword: str, row_format: str, *columns: np.ndarray) -> None:
    np.savetxt(deck, np.column_stack(columns), row_format, header=keyword, comments="")


def _labels(names: Iterable[str]) -> dict[str, str]:
    """Return a label for each name: short, in ASCII, starting with a letter, and unique in any letter case."""
    labels = {}
    for name in names:
        in_ascii = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        label = re.sub(r"[^\w-]", "_", in_ascii)[:_LONGEST_LABEL]
        labels[name] = label if label[:1].isalpha() else f"set_{label}"
    return dict(zip(labels, unique_names(labels.values(), taken=["NALL", "EALL"]), strict=True))
