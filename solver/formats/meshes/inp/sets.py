"""Finding the members of the node sets, element sets and surfaces in an Abaqus input file.

As in Abaqus, names have no letter case, and defining a name again adds to its members.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from osseo.errors import InputError, unknown
from osseo.solver.formats.meshes.numbering import Numbering

from .assembly import Assembly
from .blocks import Block, canonical
from .scopes import Scope

SetType = Literal["NSET", "ELSET", "SURFACE", "NODE SURFACE"]
"""Sets of different types may have the same name."""

_MOST_DIGITS = 18
"""A longer number may not fit in 64 bits."""


@dataclass
class NamedSet:
    """A set or a surface, as far as the file has defined it."""

    scope: Scope
    type: SetType
    spellings: list[str] = field(default_factory=list)
    """The name in each letter case that the file defines it with."""
    pieces: dict[str, list[np.ndarray]] = field(default_factory=dict)
    """The positions of nodes or elements that each definition has added, by face label, such as `S1`. The label is
    empty except in a surface of elements."""
    flaw: str = ""
    """Why the set cannot be used, or nothing."""

    def add(self, positions: np.ndarray, face_label: str = "") -> None:
        """Add the nodes or elements at these positions."""
        self.pieces.setdefault(face_label, []).append(positions)

    def members(self, face_label: str = "") -> np.ndarray:
        """Return the positions of the members that have this face label, sorted and each once."""
        return np.unique(_concatenated(self.pieces.get(face_label, [])))


class _Key(NamedTuple):
    scope: Scope
    type: SetType
    name: str
    """The name in capitals."""


class SetTable:
    """The sets and surfaces of every scope of a file."""

    def __init__(self, assembly: Assembly, scopes: Sequence[Scope]) -> None:
        self.skipped_count = 0
        """How many numbers in GENERATE ranges belong to no node or element."""
        self._assembly = assembly
        self._scope_by_name = {scope.name.upper(): scope for scope in scopes}
        self._sets: dict[_Key, NamedSet] = {}
        scoped_blocks = [(scope, block) for scope in scopes for block in scope.blocks]
        for scope, block in scoped_blocks:
            if block.keyword == "NODE":
                self._add_defined(scope, "NSET", block)
            elif block.keyword == "ELEMENT":
                self._add_defined(scope, "ELSET", block)
            elif block.keyword == "NSET":
                self._add_set(scope, "NSET", block)
            elif block.keyword == "ELSET":
                self._add_set(scope, "ELSET", block)
        # Surfaces and sections need a second pass, as they may come before the sets that they use.
        for scope, block in scoped_blocks:
            if block.keyword == "SURFACE":
                self._add_surface(scope, block)
            elif block.keyword == "SOLIDSECTION":
                self._check_section(scope, block)

    def in_scope(self, scope: Scope) -> list[NamedSet]:
        """Return the sets and surfaces that one scope defines."""
        return [named_set for named_set in self._sets.values() if named_set.scope is scope]

    def _get_or_create(self, scope: Scope, set_type: SetType, name: str) -> NamedSet:
        named_set = self._sets.setdefault(_Key(scope, set_type, name.upper()), NamedSet(scope, set_type))
        if name not in named_set.spellings:
            named_set.spellings.append(name)
        return named_set

    def _numbering(self, scope: Scope, set_type: SetType) -> Numbering:
        if set_type == "NSET":
            return self._assembly.node_numbering[scope]
        return self._assembly.element_numbering[scope]

    def _add_defined(self, scope: Scope, set_type: SetType, block: Block) -> None:
        """Add what a *NODE or *ELEMENT block defines to the set that its option NSET= or ELSET= names, if any."""
        if name := block.options.get(set_type):
            self._get_or_create(scope, set_type, name).add(self._assembly.positions_defined[scope, block])

    def _add_set(self, scope: Scope, set_type: SetType, block: Block) -> None:
        """Read an *NSET or *ELSET block."""
        member_scope = self._scope_of_members(scope, block)
        target = self._get_or_create(scope, set_type, block.required_option(set_type))
        if set_type == "NSET" and "ELSET" in block.options:
            elements = self._resolve_words(block, member_scope, "ELSET", [block.required_option("ELSET")], target)
            for nodes in self._assembly.nodes_of(np.unique(elements), "volume", "surface", "curve"):
                target.add(nodes.ravel())
        numbering = self._numbering(member_scope, set_type)
        if "GENERATE" in block.options:
            target.add(self._resolve_ranges(block, numbering))
        elif (numbers := block.integers()) is not None:
            target.add(_resolve_numbers(numbers, numbering, target))
        else:
            words = [word for row in block.rows() for word in row if word]
            target.add(self._resolve_words(block, member_scope, set_type, words, target))

    def _scope_of_members(self, scope: Scope, block: Block) -> Scope:
        """Return the scope whose numbers a set lists: the one that its option INSTANCE= names, or else its own."""
        instance = block.options.get("INSTANCE")
        if not instance:
            return scope
        if instance.upper() not in self._scope_by_name:
            raise unknown(f"instance in {block.path}", instance, [name for name in self._scope_by_name if name])
        return self._scope_by_name[instance.upper()]

    def _add_surface(self, scope: Scope, block: Block) -> None:
        """Read a *SURFACE block. Each line has a number or a set, and for elements perhaps a face label."""
        surface_type = canonical(block.options.get("TYPE", "ELEMENT"))
        if surface_type == "NODE":
            target = self._get_or_create(scope, "NODE SURFACE", block.required_option("NAME"))
            target.add(self._resolve_words(block, scope, "NSET", [row[0] for row in block.rows()], target))
        elif surface_type == "ELEMENT":
            target = self._get_or_create(scope, "SURFACE", block.required_option("NAME"))
            words_by_label = defaultdict(list)
            for word, *label_fields in block.rows():
                words_by_label[canonical(",".join(label_fields))].append(word)
            for label, words in words_by_label.items():
                target.add(self._resolve_words(block, scope, "ELSET", words, target), label)
        else:
            raise InputError(f"{block}: only surfaces of elements or of nodes are supported")

    def _check_section(self, scope: Scope, block: Block) -> None:
        """Raise if a *SOLID SECTION covers triangles or lines, which would then be more than markers."""
        covered = self._sets.get(_Key(scope, "ELSET", block.options.get("ELSET", "").upper()))
        if covered and (self._assembly.cell_of_element[covered.members()] < 0).any():
            raise InputError(f"{block}: this gives stiffness to triangles or lines, and only tetrahedra are supported")

    def _resolve_ranges(self, block: Block, numbering: Numbering) -> np.ndarray:
        """Return the positions in a block's GENERATE ranges, which may span gaps in the numbering or run past it."""
        table = block.float_table(3)
        if (table % 1).any() or (table[:, 1] < table[:, 0]).any() or (table < 0).any():
            raise InputError(f"{block}: each line must hold a first number, a last one, and perhaps a step")
        pieces = []
        for first, last, step in table.astype(int).tolist():
            span = range(first, last + 1, step or 1)
            positions = numbering.positions_in_range(span)
            self.skipped_count += len(span) - len(positions)
            pieces.append(positions)
        return _concatenated(pieces)

    def _resolve_words(
        self, block: Block, scope: Scope, set_type: SetType, words: Sequence[str], target: NamedSet
    ) -> np.ndarray:
        """Return the positions that some words stand for, and pass any flaw in them on to `target`.

        Each word is a number or the name of a set of this type, perhaps after an instance's name and a dot.
        """
        pieces = []
        numbers_by_scope = defaultdict(list)
        for word in words:
            word_scope, name = self._split_off_instance(scope, set_type, word.upper())
            if name.isdecimal() and len(name) <= _MOST_DIGITS:
                numbers_by_scope[word_scope].append(int(name))
            elif listed_set := self._sets.get(_Key(word_scope, set_type, name)):
                pieces.append(listed_set.members())
                target.flaw = target.flaw or listed_set.flaw
            else:
                raise InputError(f"{block}: {word} is neither a number nor a set defined above")
        for word_scope, numbers in numbers_by_scope.items():
            pieces.append(_resolve_numbers(np.array(numbers), self._numbering(word_scope, set_type), target))
        return _concatenated(pieces)

    def _split_off_instance(self, scope: Scope, set_type: SetType, word: str) -> tuple[Scope, str]:
        """Return the scope that a word refers to, and the name or number within it.

        `A.B` is B of the instance A, unless the present scope has a set whose own name is `A.B`.
        """
        instance, _, name = word.partition(".")
        if instance and name and instance in self._scope_by_name and (scope, set_type, word) not in self._sets:
            return self._scope_by_name[instance], name
        return scope, word


def _resolve_numbers(numbers: np.ndarray, numbering: Numbering, target: NamedSet) -> np.ndarray:
    """Return the positions of the numbers. One that the file does not define is a flaw of `target`."""
    positions = numbering.positions_of_defined(numbers)
    if len(positions) < len(numbers):
        target.flaw = f"it lists {numbering.what} {numbering.undefined(numbers)[0]}, which the file does not define"
    return positions


def _concatenated(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Return vectors of positions as one, which is empty if there are none."""
    return np.concatenate([np.empty(0, int), *pieces])
