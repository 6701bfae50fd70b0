"""The mesh in an Abaqus or CalculiX input file, flat or in parts and instances. Materials and steps are ignored."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from ...errors import InputError, unknown
from ..elements import SIDES
from ..mesh import Mesh
from .keywords import Block, blocks

Array = np.ndarray

_ELEMENTS = {
    r"D?C3D4[A-Z]*": ("solid", 4),
    r"D?C3D10[A-Z]*": ("solid", 10),
    "CPS3|SFM3D3": ("face", 3),
    "CPS6|SFM3D6": ("face", 6),
    "T3D2": ("line", 2),
    "T3D3": ("line", 3),
}
"""Each type's role and node count. Faces and lines are how Gmsh and others mark surfaces and curves."""
_UNSUPPORTED = (
    "TIE",
    "CONTACT",
    "CONTACT PAIR",
    "EQUATION",
    "MPC",
    "RIGID BODY",
    "EMBEDDED ELEMENT",
    "SYSTEM",
    "NGEN",
    "NFILL",
    "NCOPY",
    "ELGEN",
    "ELCOPY",
)
_OWN = 10**10
"""A label is its number in the file plus this much for each instance, since their numbers overlap."""


@dataclass
class _Contents:
    """Labels, gathered block by block."""

    nodes: list[tuple[Array, Array]] = field(default_factory=list)
    elements: defaultdict[tuple[str, int], list[Array]] = field(default_factory=lambda: defaultdict(list))
    """By role and node count: rows of the element's label and its nodes'"""
    sets: dict[str, defaultdict[str, list[Array]]] = field(
        default_factory=lambda: {kind: defaultdict(list) for kind in ("NSET", "ELSET")}
    )
    surfaces: defaultdict[str, list[tuple[Array, int]]] = field(default_factory=lambda: defaultdict(list))
    """Elements, and which of their sides, or -1 for a marker's own"""
    instances: dict[str, int] = field(default_factory=lambda: {"": 0})

    def take(self, block: Block, instance: str = "", placement: Block | None = None) -> None:
        options = block.options
        scope = options.get("INSTANCE", instance)
        if scope not in self.instances:
            raise unknown(f"instance in {block.path}", scope, filter(None, self.instances))
        base = _OWN * self.instances[scope]

        def names(name: str) -> list[str]:
            return [name, f"{instance}.{name}"] if instance else [name]

        def add(kind: str, labels: Array) -> None:
            for name in names(options[kind]) if kind in options else ():
                self.sets[kind][name].append(labels)

        match block.keyword:
            case "NODE":
                if options.get("SYSTEM", "R") != "R":
                    raise InputError(f"{block}: only rectangular coordinates are supported")
                rows = block.numbers(float, 4)
                if len(rows) != len(re.findall(r"(?m)^[ \t]*\d", block.data)):
                    raise InputError(f"{block}: each line must hold a node's number and three coordinates")
                self.nodes.append((base + rows[:, 0].astype(int), _placed(rows[:, 1:], placement)))
                add("NSET", self.nodes[-1][0])
            case "ELEMENT":
                kind = options.get("TYPE", "")
                if not (form := next((form for name, form in _ELEMENTS.items() if re.fullmatch(name, kind)), None)):
                    raise InputError(f"{block.path} has {kind} elements: only C3D4 and C3D10 are supported")
                self.elements[form].append(rows := base + block.numbers(int, 1 + form[1]))
                add("ELSET", rows[:, 0])
            case "NSET" | "ELSET" if "GENERATE" in options:
                spans = [[*map(int, row), 1] for row in block.rows()]
                add(
                    block.keyword,
                    base + np.concatenate([np.arange(low, high + 1, step) for low, high, step, *_ in spans]),
                )
            case "NSET" | "ELSET":
                add(
                    block.keyword,
                    self._members(block, block.keyword, [word for row in block.rows() for word in row if word], scope),
                )
            case "SURFACE" if options.get("TYPE") == "NODE":
                for name in names(options["NAME"]):
                    self.sets["NSET"][name].append(
                        self._members(block, "NSET", [row[0] for row in block.rows()], scope)
                    )
            case "SURFACE" if options.get("TYPE", "ELEMENT") == "ELEMENT":
                by_side = pd.DataFrame([[*row, ""][:2] for row in block.rows()], columns=["member", "side"]).groupby(
                    "side"
                )
                for side, own in by_side["member"]:
                    number = int(side[1]) - 1 if side in ("S1", "S2", "S3", "S4") else -1
                    for name in names(options["NAME"]):
                        self.surfaces[name].append((self._members(block, "ELSET", list(own), scope), number))
            case keyword if keyword in _UNSUPPORTED:
                raise InputError(f"{block.path} uses *{keyword}, which is not supported: export one conforming mesh")

    def _members(self, block: Block, kind: str, words: list[str], scope: str) -> Array:
        """Each word is a number or a set's name, perhaps after an instance's name and a dot."""
        numbers, parts = [], []
        for word in words:
            instance, _, last = word.rpartition(".")
            if last.isdecimal() and instance in self.instances:
                numbers.append(_OWN * self.instances[instance or scope] + int(last))
            elif found := self.sets[kind].get(f"{scope}.{word}") or self.sets[kind].get(word):
                parts += found
            else:
                raise InputError(f"{block}: {word} is neither a number nor a set defined above")
        return np.concatenate([np.array(numbers, int), *parts])


def read(path: Path) -> Mesh:
    contents, parts = _Contents(), dict[str, list[Block]]()
    gathered: list[Block] | None = None
    for block in blocks(path):
        try:
            if block.keyword == "PART":
                gathered = parts[block.options["NAME"]] = []
            elif block.keyword == "INSTANCE":
                placement, gathered = block, list(parts[block.options["PART"]])
            elif block.keyword == "END PART":
                gathered = None
            elif block.keyword == "END INSTANCE":
                contents.instances[instance := placement.options["NAME"]] = len(contents.instances)
                for own in gathered or ():
                    contents.take(own, instance, placement)
                gathered = None
            elif gathered is None:
                contents.take(block)
            else:
                gathered.append(block)
        except (KeyError, ValueError) as error:
            raise InputError(f"{block}: {'there is no ' * isinstance(error, KeyError)}{error}") from None
    return _mesh(path, contents)


def _placed(points: Array, instance: Block | None) -> Array:
    """An instance is moved, and then turned about a line."""
    numbers = instance.numbers(float) if instance else np.empty(0)
    points = points + numbers[:3] if len(numbers) else points
    if len(numbers) < 10:
        return points
    start, axis = numbers[3:6], numbers[6:9] - numbers[3:6]
    return Rotation.from_rotvec(numbers[9] * axis / np.linalg.norm(axis), degrees=True).apply(points - start) + start


def _mesh(path: Path, contents: _Contents) -> Mesh:
    solids = [form for form in contents.elements if form[0] == "solid"]
    if len(solids) != 1 or not contents.nodes:
        raise InputError(
            f"{path} has "
            f"{'both C3D4 and C3D10 elements' if len(solids) > 1 else 'no C3D4 or C3D10 elements with nodes'}"
        )
    labels, points = map(np.concatenate, zip(*contents.nodes, strict=True))
    tables = {form: np.vstack(rows) for form, rows in contents.elements.items()}
    nodes, elements = pd.Index(labels), pd.Index(tables[solids[0]][:, 0])
    for what, index in {"node": nodes, "element": elements}.items():
        if index.has_duplicates:
            raise InputError(f"{path} defines {what} {index[index.duplicated()][0] % _OWN} twice")

    def rows(wanted: Array) -> Array:
        found = nodes.get_indexer(wanted.ravel())
        if (found < 0).any():
            raise InputError(f"{path} uses node {wanted.ravel()[found < 0][0] % _OWN}, but does not define it")
        return found.reshape(wanted.shape).astype(np.int32)

    def marked(members: Array, role: str) -> list[Array]:
        own = (table[np.isin(table[:, 0], members), 1:] for form, table in tables.items() if form[0] == role)
        return [rows(one) for one in own if len(one)]

    cells = rows(tables[solids[0]][:, 1:])
    node_sets = {name: np.unique(rows(np.concatenate(own))) for name, own in contents.sets["NSET"].items()}
    cell_sets, faces = {}, {}
    for name, own in contents.sets["ELSET"].items():
        if (mask := elements.isin(members := np.concatenate(own))).any():
            cell_sets[name] = mask
        elif triangles := marked(members, "face"):
            faces[name] = np.vstack([one[:, :3] for one in triangles])
        elif lines := marked(members, "line"):
            node_sets.setdefault(name, np.unique(np.concatenate(lines, axis=None)))
    for name, sides in contents.surfaces.items():
        triangles = [cells[elements.isin(members)][:, SIDES[side, :3]] for members, side in sides if side >= 0]
        triangles += [one[:, :3] for members, side in sides if side < 0 for one in marked(members, "face")]
        faces |= {name: np.vstack(triangles)} if triangles else {}
    return Mesh(points, cells, np.zeros(len(cells), np.int32), ("ALL",), faces, node_sets, cell_sets)
