"""The mesh in an Abaqus or CalculiX input file, with its sets and surfaces as named groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from osseo.errors import InputError, unknown
from osseo.names import loosely
from osseo.solver.formats.contents import Contents, Group
from osseo.solver.mesh import quality, topology
from osseo.solver.mesh.elements import SIDES

from . import vocabulary
from .assembly import Assembly, Scope, scopes
from .keywords import Block, blocks, squeezed

Array = np.ndarray

_FACE_LABELS = ("S1", "S2", "S3", "S4")


def read(path: Path) -> Contents:
    deck = list(blocks(path))
    for block in deck:
        vocabulary.check(block)
    own_scopes, unplaced = scopes(path, deck)
    assembly = Assembly(path, own_scopes)
    sets = _Sets(assembly, own_scopes)
    groups = _with_full_names({scope: list(sets.groups(scope)) for scope in own_scopes})
    ignored = vocabulary.ignored(deck) + [f"the part {name}, which has no instance" for name in unplaced]
    if markers := np.count_nonzero(assembly.cell_of < 0):
        ignored.append(f"{markers:,} triangles and lines, except as names of surfaces and curves")
    if sets.skipped:
        ignored.append(f"{sets.skipped:,} numbers in GENERATE ranges that are no node or element")
    return Contents(assembly.points, assembly.cells, groups, ignored)


@dataclass
class _Set:
    """A set or a surface, which each further definition adds to."""

    spellings: list[str] = field(default_factory=list)
    members: defaultdict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    """Positions of nodes or elements, by their face label. Only surfaces have any but the empty one."""
    flaw: str = ""

    def gathered(self, label: str = "") -> Array:
        return np.unique(np.concatenate([np.empty(0, int), *self.members.get(label, [])]))


class _Sets:
    """The sets and surfaces of every scope. Within the file, names have no letter case."""

    def __init__(self, assembly: Assembly, scopes: Sequence[Scope]) -> None:
        self.assembly, self.scopes = assembly, {scope.name.upper(): scope for scope in scopes}
        self.sets: dict[tuple[Scope, str, str], _Set] = {}
        """By scope, sort and name. The sorts are `NSET`, `ELSET`, `SURFACE` and `NODE SURFACE`."""
        self.skipped = 0
        placed = [(scope, block) for scope in scopes for block in scope.blocks]
        for scope, block in placed:
            if block.keyword in ("NODE", "ELEMENT"):
                sort = "NSET" if block.keyword == "NODE" else "ELSET"
                if block.options.get(sort):
                    self._open(scope, sort, block.options[sort]).members[""].append(assembly.defined[scope, block])
            elif block.keyword in ("NSET", "ELSET"):
                self._add_set(scope, block)
        for scope, block in placed:  # these may come before the sets that they use
            if block.keyword == "SURFACE":
                self._add_surface(scope, block)
            elif block.keyword == "SOLIDSECTION":
                self._check_section(scope, block)

    def groups(self, scope: Scope) -> Iterator[Group]:
        """Yield a scope's groups under their local names. An instance's own volume has the empty name."""
        for (home, sort, _), own in self.sets.items():
            if home is not scope:
                continue
            name, flaw = own.spellings[0], own.flaw
            if len(own.spellings) > 1:
                flaw = (
                    f"the file defines {' and '.join(own.spellings)}, which Abaqus takes for one set and Gmsh for "
                    "two; spell them alike, or rename one"
                )
            if sort == "SURFACE":
                found = [self._surface(name, own)]
            elif sort == "ELSET":
                found = list(self._element_groups(name, own.gathered()))
            else:
                found = [Group(name, "nodes", own.gathered())]
            for group in found:
                for spelling in own.spellings:
                    yield replace(group, name=spelling, flaw=flaw or group.flaw)
        if scope.name:
            first, numbering = self.assembly.numbering[scope, "ELSET"]
            cells = self.assembly.cell_of[first : first + len(numbering.numbers)]
            yield Group("", "volume", cells[cells >= 0])

    def _open(self, scope: Scope, sort: str, name: str) -> _Set:
        own = self.sets.setdefault((scope, sort, name.upper()), _Set())
        if name not in own.spellings:
            own.spellings.append(name)
        return own

    def _add_set(self, scope: Scope, block: Block) -> None:
        sort, source = block.keyword, scope
        if instance := block.options.get("INSTANCE"):
            if instance.upper() not in self.scopes:
                raise unknown(f"instance in {block.path}", instance, filter(None, self.scopes))
            source = self.scopes[instance.upper()]
        own = self._open(scope, sort, block.option(sort))
        if sort == "NSET" and "ELSET" in block.options:
            elements = np.unique(self._members(block, source, "ELSET", [block.option("ELSET")], own))
            own.members[""] += [one.ravel() for one in self.assembly.nodes_of(elements, "volume", "surface", "curve")]
        if "GENERATE" in block.options:
            own.members[""].append(self._generated(block, source))
        elif (numbers := block.whole_numbers()) is not None:
            own.members[""].append(self._numbered(source, sort, numbers, own))
        else:
            words = [word for row in block.rows() for word in row if word]
            own.members[""].append(self._members(block, source, sort, words, own))

    def _generated(self, block: Block, scope: Scope) -> Array:
        """A range may span gaps in the numbering, or run past its end."""
        first, numbering = self.assembly.numbering[scope, block.keyword]
        found, numbers = [np.empty(0, int)], numbering.numbers
        table = block.table(3)
        if (table % 1).any() or (table[:, 1] < table[:, 0]).any() or (table < 0).any():
            raise InputError(f"{block}: each line must hold a first number, a last one, and perhaps a step")
        for low, high, step in table.astype(int).tolist():
            span = range(low, high + 1, step or 1)
            if len(span) <= len(numbers):
                rows = numbering.find(np.arange(span.start, span.stop, span.step))
            else:
                rows = np.flatnonzero((numbers >= low) & (numbers <= high) & ((numbers - low) % span.step == 0))
            found.append(first + rows[rows >= 0])
            self.skipped += len(span) - len(found[-1])
        return np.concatenate(found)

    def _numbered(self, scope: Scope, sort: str, numbers: Array, target: _Set) -> Array:
        first, numbering = self.assembly.numbering[scope, sort]
        rows = numbering.find(numbers)
        if (rows < 0).any():
            target.flaw = f"it lists {numbering.what} {numbers[rows < 0][0]}, which the file does not define"
        return first + rows[rows >= 0]

    def _members(self, block: Block, scope: Scope, sort: str, words: Sequence[str], target: _Set) -> Array:
        """Each word is a number or a set's name, perhaps after an instance's name and a dot."""
        numbers, found = defaultdict(list), [np.empty(0, int)]
        for word in words:
            home, name = scope, word.upper()
            instance, _, rest = name.partition(".")
            if instance and rest and instance in self.scopes and (scope, sort, name) not in self.sets:
                home, name = self.scopes[instance], rest
            if name.isdecimal() and len(name) < 19:
                numbers[home].append(int(name))
            elif own := self.sets.get((home, sort, name)):
                found.append(own.gathered())
                target.flaw = target.flaw or own.flaw
            else:
                raise InputError(f"{block}: {word} is neither a number nor a set defined above")
        found += [self._numbered(home, sort, np.array(own), target) for home, own in numbers.items()]
        return np.concatenate(found)

    def _add_surface(self, scope: Scope, block: Block) -> None:
        form, rows = squeezed(block.options.get("TYPE", "ELEMENT")), block.rows()
        if form == "NODE":
            own = self._open(scope, "NODE SURFACE", block.option("NAME"))
            own.members[""].append(self._members(block, scope, "NSET", [row[0] for row in rows], own))
        elif form == "ELEMENT":
            own, by_label = self._open(scope, "SURFACE", block.option("NAME")), defaultdict(list)
            for member, *rest in rows:
                by_label[squeezed(",".join(rest))].append(member)
            for label, words in by_label.items():
                own.members[label].append(self._members(block, scope, "ELSET", words, own))
        else:
            raise InputError(f"{block}: only surfaces of elements or of nodes are supported")

    def _check_section(self, scope: Scope, block: Block) -> None:
        own = self.sets.get((scope, "ELSET", block.options.get("ELSET", "").upper()))
        if own and (self.assembly.cell_of[own.gathered()] < 0).any():
            raise InputError(f"{block}: this gives stiffness to triangles or lines, and only tetrahedra are supported")

    def _element_groups(self, name: str, members: Array) -> Iterator[Group]:
        cells = self.assembly.cell_of[members]
        if (cells >= 0).any() or not len(members):
            yield Group(name, "volume", cells[cells >= 0])
        if (cells >= 0).all():
            return
        if triangles := self.assembly.nodes_of(members, "surface"):
            yield Group(name, "surface", np.vstack([one[:, :3] for one in triangles]))
        if lines := self.assembly.nodes_of(members, "curve"):
            yield Group(name, "curve", np.unique(np.concatenate(lines, axis=None)))

    def _surface(self, name: str, own: _Set) -> Group:
        """A tetrahedron with no face label stands for those of its faces that are free."""
        found, sided, flaw = [np.empty((0, 3), np.int32)], True, ""
        for label in own.members:
            members = own.gathered(label)
            cells = self.assembly.cell_of[members]
            cells = cells[cells >= 0]
            markers = [one[:, :3] for one in self.assembly.nodes_of(members, "surface")]
            if label in _FACE_LABELS and len(cells) == len(members):
                found.append(self._faces(cells, np.full(len(cells), _FACE_LABELS.index(label))))
            elif label in ("SPOS", "SNEG") and sum(map(len, markers)) == len(members):
                found += [one if label == "SPOS" else one[:, ::-1] for one in markers]
            elif not label:
                row, side = np.nonzero(self._free[cells])
                found += [self._faces(cells[row], side), *markers]
                sided = sided and not markers
            else:
                flaw = f"not all of its elements have a face {label}"
        return Group(name, "surface", np.vstack(found), sided, flaw)

    def _faces(self, cells: Array, sides: Array) -> Array:
        """Return triangles that face away from their elements, even where an element is mirrored."""
        corners = self.assembly.cells[cells, :4]
        triangles = np.take_along_axis(corners, SIDES[sides, :3], axis=1)
        mirrored = quality.straight_volume(self.assembly.points, corners) < 0
        return np.where(mirrored[:, None], triangles[:, ::-1], triangles)

    @cached_property
    def _free(self) -> Array:
        """A mask of the faces that no two elements share, (elements, 4)."""
        free = np.zeros(4 * len(self.assembly.cells), bool)
        free[topology.outer(self.assembly.cells)] = True
        return free.reshape(-1, 4)


def _with_full_names(local: dict[Scope, list[Group]]) -> list[Group]:
    """Name the groups of an instance `INSTANCE.NAME`, and also just `NAME` unless the assembly has that name.

    The short name takes in every instance of one part. Between different parts it is ambiguous.
    """
    groups = [group for scope, own in local.items() if not scope.name for group in own]
    taken = {group.name.upper() for group in groups}
    alike: defaultdict[str, list[tuple[Scope, Group]]] = defaultdict(list)
    for scope, own in local.items():
        for group in own:
            if scope.name and group.name:
                groups.append(replace(group, name=f"{scope.name}.{group.name}"))
                if group.name.upper() not in taken:
                    alike[group.name].append((scope, group))
    for name, owners in alike.items():
        flaw = next((group.flaw for _, group in owners if group.flaw), "")
        if len({scope.part for scope, _ in owners}) > 1:
            choices = dict.fromkeys(f"{scope.name}.{name}" for scope, _ in owners)
            flaw = f"several parts have it; write {' or '.join(choices)}"
        for kind in dict.fromkeys(group.kind for _, group in owners):
            same = [group for _, group in owners if group.kind == kind]
            members = np.concatenate([group.members for group in same])
            groups.append(Group(name, kind, members, all(group.sided for group in same), flaw))
    used = {loosely(group.name) for group in groups}
    wholes = [replace(group, name=scope.name) for scope, own in local.items() for group in own if not group.name]
    return groups + [group for group in wholes if loosely(group.name) not in used]
