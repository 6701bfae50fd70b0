"""What the parts and outputs of a user's mesh are called in the store and in field files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from osseo.errors import InputError
from osseo.solver.load_cases import BY_LOAD_CASE
from osseo.solver.mesh.data import unique_names

from .settings import MeshFileSettings

LARGEST_DISPLACEMENT = "max_displacement"
_LONGEST_NAME = 200
_VALID_OUTPUT_NAME = re.compile(rf"(?!__)\w[^/\\\0]{{0,{_LONGEST_NAME - 1 - len(BY_LOAD_CASE)}}}")
"""An output's name becomes that of a folder in the store, with or without the suffix for its load cases."""


@dataclass(frozen=True)
class Keys:
    """For each name in the settings, the *key* that the solved mesh has that part under. No two keys are alike.

    One name may stand for different nodes in an output, in a support and in a load, so each role has its own keys.
    """

    parts: Mapping[str, str]
    """The keys of the parts that have a material or an output."""
    supports: Mapping[str, str]
    loads: Mapping[str, str]

    @classmethod
    def of(cls, settings: MeshFileSettings) -> "Keys":
        """Return the keys for all names in the settings: each name in snake case, with a number if that is taken."""
        parts = dict.fromkeys([*settings.materials, *settings.measures])
        supports = dict.fromkeys(support.on for support in settings.supports)
        loads = dict.fromkeys(load.on for load in settings.loads)
        keys = iter(unique_names(_snake_case(name) or "set" for name in [*parts, *supports, *loads]))
        return cls(
            parts={name: next(keys) for name in parts},
            supports={name: next(keys) for name in supports},
            loads={name: next(keys) for name in loads},
        )

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Every name with its key, in all three roles."""
        return [*self.parts.items(), *self.supports.items(), *self.loads.items()]


def output_names(measures: Mapping[str, Sequence[str]]) -> dict[tuple[str, str], str]:
    """Return the output's name for each pair of a part and a measure, as in `bone_stress`. Raise if two would clash.

    Parts whose outputs would get one name, as those of `Bone-1` and `Bone_1` would, keep their own spelling.
    """
    usual = {(part, measure): f"{_snake_case(part)}_{measure}" for part in measures for measure in measures[part]}
    counts = Counter([LARGEST_DISPLACEMENT, *usual.values()])
    clashing_parts = {part for (part, _), output in usual.items() if counts[output] > 1}
    outputs = {}
    meanings = {LARGEST_DISPLACEMENT: "the largest displacement of the whole mesh"}
    for part, measure in usual:
        output = f"{part}_{measure}" if part in clashing_parts else usual[part, measure]
        if not _VALID_OUTPUT_NAME.fullmatch(output):
            raise InputError(f"{output!r} cannot be the name of an output: rename {part}")
        if output in meanings:
            raise InputError(f"{output} would be both the {measure} of {part} and {meanings[output]}: rename {part}")
        meanings[output] = f"the {measure} of {part}"
        outputs[part, measure] = output
    return outputs


def _snake_case(name: str) -> str:
    """Return a name in lower case, and with underscores for its punctuation."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")
