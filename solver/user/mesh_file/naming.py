"""What the parts and outputs of a user's mesh are called in the store and in field files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from osseo.errors import InputError
from osseo.solver.finite_element import BY_LOAD_CASE
from osseo.solver.mesh.data import kept_apart

from .settings import MeshFileSettings

LARGEST_DISPLACEMENT = "max_displacement"


@dataclass(frozen=True)
class Keys:
    """The solved mesh's own name for each name in the settings. No two are alike."""

    parts: Mapping[str, str]
    """Of materials and outputs"""
    supports: Mapping[str, str]
    loads: Mapping[str, str]
    """One name may stand for other nodes in an output, a support and a load, so each has its own."""

    @classmethod
    def of(cls, settings: MeshFileSettings) -> "Keys":
        roles = [
            dict.fromkeys([*settings.materials, *settings.measures]),
            dict.fromkeys(one.on for one in settings.supports),
            dict.fromkeys(one.on for one in settings.loads),
        ]
        keys = iter(kept_apart(_word(name) or "set" for role in roles for name in role))
        return cls(*({name: next(keys) for name in role} for role in roles))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [*self.parts.items(), *self.supports.items(), *self.loads.items()]


def output_names(measures: Mapping[str, Sequence[str]]) -> dict[tuple[str, str], str]:
    """Return the name of each measure of each part, as in `bone_stress`.

    Parts whose outputs would get one name, as those of `Bone-1` and `Bone_1` would, keep their own spelling.
    """
    plain = {(name, measure): f"{_word(name)}_{measure}" for name, own in measures.items() for measure in own}
    counts = Counter([LARGEST_DISPLACEMENT, *plain.values()])
    alike = {name for (name, _), output in plain.items() if counts[output] > 1}
    named, meanings = {}, {LARGEST_DISPLACEMENT: "the largest displacement of the whole mesh"}
    for (name, measure), output in plain.items():
        own = named[name, measure] = f"{name}_{measure}" if name in alike else output
        if not re.fullmatch(rf"(?!__)\w[^/\\\0]{{0,{199 - len(BY_LOAD_CASE)}}}", own):
            raise InputError(f"{own!r} cannot be the name of an output: rename {name}")
        if own in meanings:
            raise InputError(f"{own} would be both the {measure} of {name} and {meanings[own]}: rename {name}")
        meanings[own] = f"the {measure} of {name}"
    return named


def _word(name: str) -> str:
    """Return a name in lower case, and with underscores for its punctuation."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")
