"""The table that surrogates learn from."""

import hashlib
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from osseo import names
from osseo.errors import InputError

Columns = Mapping[str, np.ndarray]
"""Equally long arrays by name: floats, or level names as objects."""

FEWEST_NODES = 4
"""With fewer values of a number than this, the error between them cannot be measured."""


def spread_over(low: float, high: float, log: bool, shares: np.ndarray) -> np.ndarray:
    """Map numbers from 0 to 1 onto a range, evenly or evenly in the logarithm."""
    return (low * (high / low) ** shares if log else low + (high - low) * shares).clip(low, high)


def unused(name: str, taken: Container[str]) -> str:
    """Return a name of ours, with underscores after it until it is none of the user's."""
    while name in taken:
        name += "_"
    return name


@dataclass(frozen=True)
class Input:
    name: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    """Empty for a number."""
    magnitudes: tuple[float, ...] = ()
    """A positive number that stands for each level, such as a material's modulus."""
    limits: tuple[float, float] = (0.0, 0.0)
    """The span of a number that the cases were drawn from."""
    log: bool = False
    """Whether outputs tend to follow a power of it, as they do of a length."""
    origin: float = 0.0
    """With `log`, the power is of the distance from this value, which lies beyond the limits."""
    default: float | str | None = None
    untrained: tuple[str, ...] = ()
    """Levels that only held-out rows have."""
    choices: tuple[float, ...] = ()
    """The only values that a number was given, such as the sizes on sale."""
    log_spaced: bool = False
    """Whether the cases are spread evenly in its logarithm."""
    whole: bool = False
    short_name: str = ""
    """The name without the unit that a table's heading had in it"""

    @property
    def discrete(self) -> bool:
        """Whether it is a number with too few values to predict between them."""
        return 0 < len(self.choices) < FEWEST_NODES

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1 or self.limits[0] < self.limits[1]

    @property
    def usual(self) -> float | str:
        """The default if that is in the space, else its middle."""
        inside = isinstance(self.default, float | int) and self.limits[0] <= self.default <= self.limits[1]
        if self.default is not None and (inside or self.levels):
            return self.default
        return self.at(np.array([0.5])).item()

    def place(self, shares: np.ndarray) -> np.ndarray:
        """Which level or choice each share falls on. On a range, the share itself."""
        count = len(self.levels or self.choices)
        return np.minimum(shares * count, count - 1).astype(int) if count else shares

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Spread numbers from 0 to 1 evenly over the space."""
        if options := self.levels or self.choices:
            return np.array(options, object if self.levels else float)[self.place(shares)]
        return self.anywhere(shares)

    def anywhere(self, shares: np.ndarray) -> np.ndarray:
        """Spread numbers from 0 to 1 over a number's whole range, between its choices too."""
        values = spread_over(*self.limits, self.log_spaced, shares)
        return values.round() if self.whole else values

    def shares(self, numbers: np.ndarray) -> np.ndarray:
        """Return where numbers lie in the range, from 0 to 1. Levels keep their positions."""
        low, high = self.limits
        if self.levels:
            return numbers
        if self.log_spaced:
            return np.log(np.maximum(numbers / low, 1e-300)) / np.log(high / low)
        return (numbers - low) / (high - low)

    def numbers(self, values: Any, positive: bool = False) -> np.ndarray:
        """One value or several as an array, with levels as their positions."""
        if values is None:
            raise InputError(f"no value for the input {self.name}")
        if self.levels:
            return self.positions(np.array(values, object, ndmin=1))
        try:
            numbers = np.array(values, float, ndmin=1)
        except (TypeError, ValueError) as error:
            if isinstance(values, str):
                hint = ": write it with a decimal point and no thousands separator" if "," in values else ""
                raise InputError(f"{self.name} must be a number, not {values!r}{hint}") from None
            raise InputError(f"{self.name} must be a number ({error})") from None
        if self.log and self.origin and (beyond := (numbers - self.origin) * (self.limits[0] - self.origin) <= 0).any():
            side = "above" if self.limits[0] > self.origin else "below"
            raise InputError(f"{self.name} must be {side} {self.origin:g}, not {numbers[beyond][0]:g}")
        positive |= self.log and not self.origin
        if not (valid := np.isfinite(numbers) & (numbers > 0 if positive else True)).all():
            kind = "positive" if positive else "finite"
            raise InputError(f"{self.name} must be a {kind} number, not {numbers[~valid][0]:g}")
        return numbers

    def spelt(self, numbers: np.ndarray) -> np.ndarray:
        """With positions back as levels."""
        return np.array(self.levels, object)[numbers] if self.levels else numbers

    def checked(self, values: Any) -> np.ndarray:
        return self.spelt(self.numbers(values))

    def positions(self, values: np.ndarray) -> np.ndarray:
        """Each value's position in `levels`."""
        found = np.full(len(values), -1)
        for position, level in enumerate(self.levels):
            found[values == level] = position
        for value in dict.fromkeys(values[found < 0]):
            found[values == value] = self.levels.index(names.lookup_level(self.name, value, self.levels))
        return found


def find_input(inputs: Sequence[Input], name: str) -> Input:
    by_name = {one.name: one for one in inputs}
    return by_name[names.lookup("input", name, by_name)]


@dataclass(frozen=True)
class Target:
    name: str
    unit: str = ""
    load_power: int | None = None
    """The power of the load that it is proportional to, if any."""
    short_name: str = ""
    """As an input's"""


def spellings(quantities: Sequence[Input | Target], others: Sequence[str] = ()) -> dict[str, str]:
    """Return the name that each spelling stands for. A short name serves only where it can mean nothing else."""
    full = [*(one.name for one in quantities), *others]
    spelt = Counter(map(names.loosely, [*full, *(one.short_name for one in quantities)]))
    short = {one.short_name: one.name for one in quantities if one.short_name}
    return {name: name for name in full} | {own: short[own] for own in short if spelt[names.loosely(own)] == 1}


def by_full_name(what: str, given: Mapping[str, Any], known: Mapping[str, str]) -> dict[str, Any]:
    """Return the mapping under the names that its keys stand for, given their `spellings`."""
    found = names.lookup_keys(what, given, known)
    if twice := [key for key in found if known[key] != key and known[key] in found]:
        raise InputError(f"{known[twice[0]]} is given twice, once as {twice[0]!r}")
    return {known[key]: value for key, value in found.items()}


@dataclass(frozen=True, eq=False)
class Loads:
    """The loads that the cases are wanted at. Each pair of a case and a load is a scaled row."""

    levels: np.ndarray
    """Each scaled row's load or, without `cases`, the loads that every case has"""
    cases: np.ndarray | None = None
    """Each scaled row's case"""

    @classmethod
    def of(cls, cases: np.ndarray, levels: np.ndarray, count: int) -> "Loads":
        """From each scaled row's case and load. Levels that all `count` cases share are kept only once."""
        if len(cases) % count == 0:
            by_case = levels.reshape(count, -1)
            if (cases.reshape(count, -1) == np.arange(count)[:, None]).all() and (by_case == by_case[0]).all():
                return cls(by_case[0].copy())
        return cls(levels, cases)

    def __getitem__(self, mask: np.ndarray) -> "Loads":
        """Return those of the cases in the mask."""
        if self.cases is None:
            return self
        kept = mask[self.cases]
        return Loads(self.levels[kept], (np.cumsum(mask) - 1)[self.cases[kept]])

    def of_rows(self, count: int) -> np.ndarray:
        """Return each scaled row's load, where there are `count` cases."""
        return np.tile(self.levels, count) if self.cases is None else self.levels

    def expand(self, values: np.ndarray, solved_at: np.ndarray, load_power: int | None) -> np.ndarray:
        """Return (scaled rows,) values, from each case's value and the load that it was solved at."""
        if self.cases is not None:
            values = values[self.cases]
            return values * (self.levels / solved_at[self.cases]) ** load_power if load_power else values
        if not load_power:
            return values.repeat(len(self.levels))
        scaled = self.levels / solved_at[:, None]
        scaled **= load_power
        scaled *= values[:, None]
        return scaled.ravel()


@dataclass(frozen=True, eq=False)
class Dataset:
    """One row per solved case. With `loads`, each case stands for several exactly scaled rows."""

    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    columns: Columns
    groups: np.ndarray
    """(rows,) the name of each row's group, which stays on one side of every split"""
    held_out: np.ndarray
    """(rows,) mask"""
    scale: str | None = None
    """The input that multiplies the load."""
    loads: Loads | None = None
    failed: Columns | None = None
    """The inputs of the cases that failed or could not be built"""
    can_reject: bool = False
    """Whether the model cannot build some designs in the space"""
    sampled: bool = False
    """Whether the cases are a space-filling sample of the inputs' ranges, levels and choices"""
    grouping: str = ""
    """What the groups are, in words, if the data's source does not say"""

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, mask: np.ndarray) -> "Dataset":
        loads = self.loads and self.loads[mask]
        columns = {name: values[mask] for name, values in self.columns.items()}
        return replace(self, columns=columns, groups=self.groups[mask], held_out=self.held_out[mask], loads=loads)

    def input(self, name: str) -> Input:
        return find_input(self.inputs, name)

    @property
    def case_inputs(self) -> list[Input]:
        """The inputs but for the load's scale, which is no part of a case."""
        return [one for one in self.inputs if one.name != self.scale]

    def describe(self, row: int, with_load: bool = True) -> str:
        """A row's inputs that vary, in words."""
        return ", ".join(
            f"{one.name} {self.columns[one.name][row]:{'' if one.levels else '.4g'}}"
            for one in self.inputs
            if one.varies and (with_load or one.name != self.scale)
        )

    def development(self) -> "Dataset":
        return self[~self.held_out]

    def expand(self, values: np.ndarray, load_power: int | None = None) -> np.ndarray:
        """Values per case, carried to every load level."""
        return self.loads.expand(values, self.columns[str(self.scale)], load_power) if self.loads else values

    def at_every_load(self, name: str) -> np.ndarray:
        """One column of `expanded`."""
        if self.loads and name == self.scale:
            return self.loads.of_rows(len(self))
        power = next((target.load_power for target in self.targets if target.name == name), None)
        return self.expand(self.columns[name], power)

    def expanded(self) -> "Dataset":
        """One row per case and load level."""
        if not self.loads:
            return self
        columns = {name: self.at_every_load(name) for name in self.columns}
        return replace(
            self, columns=columns, groups=self.expand(self.groups), held_out=self.expand(self.held_out), loads=None
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.inputs, self.targets, self.scale, self.can_reject, self.sampled)).encode())
        failed = (self.failed or {}).values()
        loads = [own for own in (self.loads.cases, self.loads.levels) if own is not None] if self.loads else []
        for values in (*self.columns.values(), *failed, self.groups, self.held_out, *loads):
            digest.update("\0".join(values).encode() if values.dtype == object else values.tobytes())
        return digest.hexdigest()
