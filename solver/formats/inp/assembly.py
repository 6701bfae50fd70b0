"""The nodes and elements of an Abaqus input file, with each instance of a part moved into its place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from osseo.errors import InputError, unknown
from osseo.solver.formats.contents import Kind, Numbering

from .keywords import Block, squeezed
from .vocabulary import element_form

Array = np.ndarray


@dataclass(eq=False)
class Scope:
    """An instance, or all that is outside instances. Each has numbers and names of its own."""

    name: str = ""
    part: str = ""
    placement: Block | None = None
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Elements:
    """Those of one *ELEMENT block."""

    kind: Kind
    start: int
    """The position of the first among all the file's elements, markers included"""
    nodes: Array


def scopes(path: Path, blocks: Sequence[Block]) -> tuple[list[Scope], list[str]]:
    """Return the instances and then the outer scope, and also the names of the parts that no instance uses."""
    outer, parts, instances = Scope(), dict[str, Scope](), dict[str, Scope]()
    current = outer
    for block in blocks:
        if block.keyword in ("PART", "INSTANCE"):
            name, defined = block.option("NAME"), parts if block.keyword == "PART" else instances
            if current is not outer:
                raise InputError(f"{block}: {current.name} above has no *END PART or *END INSTANCE")
            if name.upper() in defined:
                raise InputError(f"{block}: {name} is defined twice")
            current = defined[name.upper()] = Scope(name)
            if block.keyword == "INSTANCE":
                current.part, current.placement = block.option("PART").upper(), block
        elif block.keyword in ("ENDPART", "ENDINSTANCE"):
            current = outer
        else:
            current.blocks.append(block)
    if current is not outer:
        raise InputError(f"{path} is cut short: {current.name} has no *END PART or *END INSTANCE")
    if parts and not instances:
        raise InputError(f"{path} has parts, but no *INSTANCE of any: export the assembly")
    for instance in instances.values():
        if instance.part not in parts:
            raise unknown(f"part in {path}", instance.part, (part.name for part in parts.values()))
        instance.blocks[:0] = parts[instance.part].blocks
    used = {instance.part for instance in instances.values()}
    return [*instances.values(), outer], [part.name for key, part in parts.items() if key not in used]


class Assembly:
    """All nodes and all elements, each kind counted through from zero."""

    def __init__(self, path: Path, scopes: Sequence[Scope]) -> None:
        self.points = np.empty((0, 3))
        self.elements: list[Elements] = []
        self.numbering: dict[tuple[Scope, str], tuple[int, Numbering]] = {}
        """For a scope's `NSET` or `ELSET`: the position of its first node or element, and their numbers in the file"""
        self.defined: dict[tuple[Scope, Block], Array] = {}
        """The positions of the nodes or elements that a block defines"""
        self._count = 0
        for scope in scopes:
            self._add_nodes(path, scope)
            self._add_elements(path, scope)
        solids = [one for one in self.elements if one.kind == "volume" and len(one.nodes)]
        if not solids:
            raise InputError(f"{path} has no C3D4 or C3D10 elements")
        if len({one.nodes.shape[1] for one in solids}) > 1:
            raise InputError(f"{path} has both C3D4 and C3D10 elements")
        self.cells = np.vstack([one.nodes for one in solids])
        self.cell_of = np.full(self._count, -1, np.int32)
        """Each element's row of `cells`, or -1 for a marker"""
        self.cell_of[np.concatenate([one.start + np.arange(len(one.nodes)) for one in solids])] = range(len(self.cells))

    def nodes_of(self, members: Array, *kinds: Kind) -> list[Array]:
        """Return, block by block, the nodes of those members that are of the given kinds. `members` are sorted."""
        found = []
        for one in self.elements:
            low, high = np.searchsorted(members, [one.start, one.start + len(one.nodes)])
            if one.kind in kinds and high > low:
                found.append(one.nodes[members[low:high] - one.start])
        return found

    def _add_nodes(self, path: Path, scope: Scope) -> None:
        numbers, points, system = [np.empty(0, int)], [self.points], None
        count = len(self.points)
        for block in scope.blocks:
            if block.keyword == "SYSTEM":
                system = block
            elif block.keyword == "NODE":
                if squeezed(block.options.get("SYSTEM", "R")) != "R":
                    raise InputError(f"{block}: only rectangular coordinates are supported")
                table = block.table(4)
                if (table[:, 0] % 1).any():
                    raise InputError(f"{block}: each line must start with a node's number")
                numbers.append(table[:, 0].astype(int))
                points.append(_placed(_from_system(table[:, 1:], system), scope.placement))
                self.defined[scope, block] = count + np.arange(len(table))
                count += len(table)
        self.numbering[scope, "NSET"] = len(self.points), Numbering(path, "node", np.concatenate(numbers))
        self.points = np.vstack(points)

    def _add_elements(self, path: Path, scope: Scope) -> None:
        first_node, nodes = self.numbering[scope, "NSET"]
        numbers, first = [np.empty(0, int)], self._count
        for block in scope.blocks:
            if block.keyword == "ELEMENT":
                kind, width = element_form(block)
                entries = block.entries(1 + width)
                numbers.append(entries[:, 0])
                self.elements.append(Elements(kind, self._count, first_node + nodes.rows(entries[:, 1:])))
                self.defined[scope, block] = self._count + np.arange(len(entries))
                self._count += len(entries)
        self.numbering[scope, "ELSET"] = first, Numbering(path, "element", np.concatenate(numbers))


def _from_system(points: Array, system: Block | None) -> Array:
    """*SYSTEM gives an origin, then perhaps a point on its x axis, and then perhaps one in its xy plane."""
    if not (system and (rows := system.rows())):
        return points
    table = system.table(6)
    origin = table[0, :3]
    if len(rows) == 1 and len(rows[0]) <= 3:
        return points + origin
    along = table[0, 3:] - origin
    up = np.cross(along, table[1, :3] - origin) if len(table) > 1 else np.array([0.0, 0.0, 1.0])
    across = np.cross(up, along)
    if not across.any():
        raise InputError(f"{system}: its points do not define axes")
    axes = np.array([np.cross(across, up), across, up])
    return origin + points @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))


def _placed(points: Array, instance: Block | None) -> Array:
    """An instance is moved by its first line, and then turned about the axis in its second."""
    if not (instance and (rows := instance.rows())):
        return points
    table = instance.table(7)
    if len(table) > 2 or table[0, 3:].any() or (len(table) == 2 and len(rows[1]) != 7):
        raise InputError(f"{instance}: there must be a line of three numbers, and then perhaps one of seven")
    points = points + table[0, :3]
    if len(table) == 1 or not (angle := table[1, 6]):
        return points
    start, axis = table[1, :3], table[1, 3:6] - table[1, :3]
    if not axis.any():
        raise InputError(f"{instance}: the axis of rotation has no length")
    return Rotation.from_rotvec(angle * axis / np.linalg.norm(axis), degrees=True).apply(points - start) + start
