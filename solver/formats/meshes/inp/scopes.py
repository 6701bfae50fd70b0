"""Sorting the blocks of an Abaqus input file by the instance that they belong to.

A *PART defines a mesh, and each *INSTANCE of it places one copy. Every instance has numbers and names of its own, and
so has the assembly around them. A file without parts consists of that outer scope alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osseo.errors import InputError, unknown

from .blocks import Block


@dataclass(eq=False)
class Scope:
    """A part, an instance, or all that is outside them."""

    name: str = ""
    """The name as it is written. That of the outer scope is empty."""
    part: str = ""
    """For an instance, the name of its part in capitals."""
    placement: Block | None = None
    """For an instance, its *INSTANCE block, whose data lines move it into place."""
    blocks: list[Block] = field(default_factory=list)


def sort_into_scopes(path: Path, blocks: Sequence[Block]) -> tuple[list[Scope], list[str]]:
    """Return the instances followed by the outer scope, and the names of the parts that have no instance.

    An instance's blocks begin with those of its part.
    """
    outer = Scope()
    parts: dict[str, Scope] = {}
    instances: dict[str, Scope] = {}
    current = outer
    for block in blocks:
        if block.keyword in ("PART", "INSTANCE"):
            if current is not outer:
                raise InputError(f"{block}: {current.name} above has no *END PART or *END INSTANCE")
            current = _begin_scope(block, parts if block.keyword == "PART" else instances)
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
        instance.blocks = parts[instance.part].blocks + instance.blocks
    used_parts = {instance.part for instance in instances.values()}
    unused_parts = [part.name for key, part in parts.items() if key not in used_parts]
    return [*instances.values(), outer], unused_parts


def _begin_scope(block: Block, defined: dict[str, Scope]) -> Scope:
    """Return the scope that a *PART or *INSTANCE begins, and add it to `defined` under its name in capitals."""
    name = block.required_option("NAME")
    if name.upper() in defined:
        raise InputError(f"{block}: {name} is defined twice")
    if block.keyword == "INSTANCE":
        scope = Scope(name, part=block.required_option("PART").upper(), placement=block)
    else:
        scope = Scope(name)
    defined[name.upper()] = scope
    return scope
