"""The table of cases that surrogates learn from, with descriptions of its columns.

An `Input` describes one parameter, and a `Target` one output. Three words recur throughout the package:

- A *design* is one value for each input.
- *Numbers* are columns of designs in which each named level is replaced by its position in `Input.levels`.
- A *share* is a number from 0 to 1 that says where a value lies in an input's range.
"""

import hashlib
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from osseo import names
from osseo.errors import InputError

Value = TypeVar("Value")

Columns = Mapping[str, np.ndarray]
"""Equally long arrays by name. Each holds floats, or the names of levels as objects."""

FEWEST_NODES = 4
"""If a numeric input has fewer distinct values than this, the error between them cannot be measured."""


def spread_over(low: float, high: float, log: bool, shares: np.ndarray) -> np.ndarray:
    """Map shares from 0 to 1 onto a range, evenly or, with `log`, evenly in the logarithm."""
    values = low * (high / low) ** shares if log else low + (high - low) * shares
    return values.clip(low, high)


def unused(name: str, taken: Container[str]) -> str:
    """Return the name, with as many underscores after it as make it differ from all the taken names."""
    while name in taken:
        name += "_"
    return name


@dataclass(frozen=True)
class Input:
    """One parameter as a surrogate sees it: either a set of named levels, or a number with a range.

    The fields are saved with a surrogate under these names, and the `repr` is part of a dataset's fingerprint.
    """

    name: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    """The names of the levels. A numeric input has none."""
    magnitudes: tuple[float, ...] = ()
    """A positive number that stands for each level, such as a material's modulus."""
    limits: tuple[float, float] = (0.0, 0.0)
    """The range of a numeric input that the cases were drawn from."""
    log: bool = False
    """Whether outputs are expected to follow a power of it, as they do of a length. Its logarithm is then learned."""
    origin: float = 0.0
    """With `log`, the power is of the distance from this value, which lies beyond the limits."""
    default: float | str | None = None
    untrained: tuple[str, ...] = ()
    """The levels that only held-out cases have."""
    choices: tuple[float, ...] = ()
    """The only values that a numeric input was given, such as the sizes on sale. It is empty for a whole range."""
    log_spaced: bool = False
    """Whether the cases are spread evenly in its logarithm."""
    whole: bool = False
    """Whether it must be a whole number."""
    short_name: str = ""
    """The name without the unit that a table's heading had in it."""

    @property
    def discrete(self) -> bool:
        """Whether it is a number with too few values to predict between them."""
        return 0 < len(self.choices) < FEWEST_NODES

    @property
    def categorical(self) -> bool:
        """Whether nothing can be predicted between its values, because they are levels or are too few."""
        return bool(self.levels) or self.discrete

    @property
    def varies(self) -> bool:
        """Whether it can take more than one value."""
        return len(self.levels) > 1 or self.limits[0] < self.limits[1]

    @property
    def usual(self) -> float | str:
        """The default value if that is in the design space, and otherwise the middle value."""
        in_range = isinstance(self.default, float | int) and self.limits[0] <= self.default <= self.limits[1]
        if self.default is not None and (in_range or self.levels):
            return self.default
        return self.at(np.array([0.5])).item()

    @property
    def dtype(self) -> type:
        """The type of the array that holds its values."""
        return object if self.levels else float

    def option_at(self, shares: np.ndarray) -> np.ndarray:
        """Return the position of the level or choice that each share falls on. For a range, return the shares."""
        count = len(self.levels or self.choices)
        if not count:
            return shares
        return np.minimum(shares * count, count - 1).astype(int)

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Return the values at these shares, spread as the design spreads them over the levels, choices or range."""
        options = self.levels or self.choices
        if options:
            return np.array(options, self.dtype)[self.option_at(shares)]
        return self.anywhere(shares)

    def anywhere(self, shares: np.ndarray) -> np.ndarray:
        """Return a numeric input's values at these shares of its whole range, between its choices too."""
        values = spread_over(*self.limits, self.log_spaced, shares)
        return values.round() if self.whole else values

    def shares(self, numbers: np.ndarray) -> np.ndarray:
        """Return where the numbers lie in the range, from 0 to 1. Levels keep their positions."""
        if self.levels:
            return numbers
        low, high = self.limits
        if self.log_spaced:
            return np.log(np.maximum(numbers / low, 1e-300)) / np.log(high / low)
        return (numbers - low) / (high - low)

    def numbers(self, values: object, positive: bool = False) -> np.ndarray:
        """Return the user's value or values as an array, with levels as their positions.

        Raise if a value is one for which nothing can be predicted or, with `positive`, if it is not above zero.
        """
        if values is None:
            raise InputError(f"no value for the input {self.name}")
        if self.levels:
            return self.positions(np.array(values, object, ndmin=1))
        numbers = self._as_floats(values)
        if self.log and self.origin:
            self._require_side_of_origin(numbers)
        positive = positive or (self.log and not self.origin)
        valid = np.isfinite(numbers)
        if positive:
            valid &= numbers > 0
        if not valid.all():
            kind = "positive" if positive else "finite"
            raise InputError(f"{self.name} must be a {kind} number, not {numbers[~valid][0]:g}")
        return numbers

    def _as_floats(self, values: object) -> np.ndarray:
        if isinstance(values, bool):
            raise InputError(f"{self.name} must be a number, not {values}")
        try:
            return np.array(values, float, ndmin=1)
        except (TypeError, ValueError) as error:
            if not isinstance(values, str):
                raise InputError(f"{self.name} must be a number ({error})") from None
            hint = ": write it with a decimal point and no thousands separator" if "," in values else ""
            raise InputError(f"{self.name} must be a number, not {values!r}{hint}") from None

    def _require_side_of_origin(self, numbers: np.ndarray) -> None:
        """Raise unless all the numbers are on the same side of the origin as the range is."""
        beyond = (numbers - self.origin) * (self.limits[0] - self.origin) <= 0
        if beyond.any():
            side = "above" if self.limits[0] > self.origin else "below"
            raise InputError(f"{self.name} must be {side} {self.origin:g}, not {numbers[beyond][0]:g}")

    def values_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return the values that the numbers stand for, so that positions become the names of levels again."""
        return np.array(self.levels, object)[numbers] if self.levels else numbers

    def checked(self, values: object) -> np.ndarray:
        """Return the user's values as an array, with levels under their exact names. Raise if one is not valid."""
        return self.values_of(self.numbers(values))

    def positions(self, values: np.ndarray) -> np.ndarray:
        """Return each value's position in `levels`. A value that is no exact name is looked up loosely."""
        positions = np.full(len(values), -1)
        for position, level in enumerate(self.levels):
            positions[values == level] = position
        for value in dict.fromkeys(values[positions < 0]):
            positions[values == value] = self.levels.index(names.lookup_level(self.name, value, self.levels))
        return positions

    def describe(self, value: float | str) -> str:
        """Return the name with one value, as in `length 12.5`."""
        return f"{self.name} {value}" if self.levels else f"{self.name} {value:.4g}"


def by_name(inputs: Sequence[Input]) -> dict[str, Input]:
    """Return the inputs under their names."""
    return {parameter.name: parameter for parameter in inputs}


def find_input(inputs: Sequence[Input], name: str) -> Input:
    """Return the input that a user means by this name. Raise if there is none."""
    known = by_name(inputs)
    return known[names.lookup("input", name, known)]


@dataclass(frozen=True)
class Target:
    """One output that is to be learned. Its fields are saved and fingerprinted, as those of an `Input` are."""

    name: str
    unit: str = ""
    load_power: int | None = None
    """The power of the load that it is proportional to, if there is one."""
    short_name: str = ""
    """The name without the unit that a table's heading had in it."""


def spellings(quantities: Sequence[Input | Target], others: Sequence[str] = ()) -> dict[str, str]:
    """Return the full name that each accepted spelling stands for, among the quantities and the other names.

    A short name is accepted only where it can mean nothing else.
    """
    full_names = [*(quantity.name for quantity in quantities), *others]
    short_names = [quantity.short_name for quantity in quantities]
    meanings = Counter(names.loosely(name) for name in (*full_names, *short_names))
    known = {name: name for name in full_names}
    for quantity in quantities:
        if quantity.short_name and meanings[names.loosely(quantity.short_name)] == 1:
            known[quantity.short_name] = quantity.name
    return known


def by_full_name(what: str, given: Mapping[str, Value], known: Mapping[str, str]) -> dict[str, Value]:
    """Return the given values under their full names. `known` is from `spellings`, and `what` is for messages."""
    found = names.lookup_keys(what, given, known)
    repeated = [key for key in found if known[key] != key and known[key] in found]
    if repeated:
        raise InputError(f"{known[repeated[0]]} is given twice, once as {repeated[0]!r}")
    return {known[key]: value for key, value in found.items()}


@dataclass(frozen=True, eq=False)
class Loads:
    """The loads that the cases are wanted at. Each pair of a case and a load is called a scaled row."""

    levels: np.ndarray
    """Each scaled row's load or, if `cases` is None, the loads that every case has."""
    cases: np.ndarray | None = None
    """The position of each scaled row's case."""

    @classmethod
    def of(cls, cases: np.ndarray, levels: np.ndarray, count: int) -> "Loads":
        """Return the loads, given each scaled row's case and load. Loads that all `count` cases share are kept once."""
        if len(cases) % count == 0:
            by_case = levels.reshape(count, -1)
            in_order = (cases.reshape(count, -1) == np.arange(count)[:, None]).all()
            if in_order and (by_case == by_case[0]).all():
                return cls(by_case[0].copy())
        return cls(levels, cases)

    def __getitem__(self, mask: np.ndarray) -> "Loads":
        """Return the loads of the cases in the mask."""
        if self.cases is None:
            return self
        kept = mask[self.cases]
        new_positions = np.cumsum(mask) - 1
        return Loads(self.levels[kept], new_positions[self.cases[kept]])

    def of_rows(self, count: int) -> np.ndarray:
        """Return each scaled row's load, where there are `count` cases."""
        return np.tile(self.levels, count) if self.cases is None else self.levels

    def expand(self, values: np.ndarray, solved_at: np.ndarray, load_power: int | None) -> np.ndarray:
        """Return a value for each scaled row, from each case's value and the load that it was solved at."""
        if self.cases is not None:
            values = values[self.cases]
            return values * (self.levels / solved_at[self.cases]) ** load_power if load_power else values
        if not load_power:
            return values.repeat(len(self.levels))
        # There may be tens of millions of scaled rows, so this works in place.
        scaled = self.levels / solved_at[:, None]
        scaled **= load_power
        scaled *= values[:, None]
        return scaled.ravel()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with one row per solved case. With `loads`, each case stands for several exactly scaled rows."""

    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    columns: Columns
    """The values of the inputs and of the outputs."""
    groups: np.ndarray
    """(rows,) the name of each row's group. A group stays on one side of every split."""
    held_out: np.ndarray
    """(rows,) a mask of the cases that serve only for the final test. The others are the development cases."""
    scale: str | None = None
    """The name of the input that multiplies the load."""
    loads: Loads | None = None
    failed: Columns | None = None
    """The inputs of the cases that failed or could not be built."""
    can_reject: bool = False
    """Whether the model cannot build some designs in the space."""
    sampled: bool = False
    """Whether the cases are a space-filling sample of the inputs' ranges, levels and choices."""
    grouping: str = ""
    """What the groups are, in words, if the data's source does not say."""

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, mask: np.ndarray) -> "Dataset":
        """Return the cases in the mask."""
        loads = self.loads[mask] if self.loads else None
        columns = {name: values[mask] for name, values in self.columns.items()}
        return replace(self, columns=columns, groups=self.groups[mask], held_out=self.held_out[mask], loads=loads)

    def input(self, name: str) -> Input:
        """Return the input that a user means by this name."""
        return find_input(self.inputs, name)

    @property
    def case_inputs(self) -> list[Input]:
        """The inputs other than the load's scale, which is no part of a case."""
        return [parameter for parameter in self.inputs if parameter.name != self.scale]

    @property
    def output_names(self) -> list[str]:
        """The names of the outputs, in order."""
        return [output.name for output in self.targets]

    @property
    def group_count(self) -> int:
        """The number of distinct groups."""
        return len(set(self.groups))

    def describe(self, row: int, with_load: bool = True) -> str:
        """Return the values that one row has of the inputs that vary, in words."""
        inputs = self.inputs if with_load else self.case_inputs
        varied = [parameter for parameter in inputs if parameter.varies]
        return ", ".join(parameter.describe(self.columns[parameter.name][row]) for parameter in varied)

    def development(self) -> "Dataset":
        """Return the cases that are not held out."""
        return self[~self.held_out]

    def expand(self, values: np.ndarray, load_power: int | None = None) -> np.ndarray:
        """Return the values of the cases at every load level. Without a `load_power` they are only repeated."""
        return self.loads.expand(values, self.columns[str(self.scale)], load_power) if self.loads else values

    def at_every_load(self, name: str) -> np.ndarray:
        """Return one column of the `expanded` table."""
        if self.loads and name == self.scale:
            return self.loads.of_rows(len(self))
        powers = {output.name: output.load_power for output in self.targets}
        return self.expand(self.columns[name], powers.get(name))

    def expanded(self) -> "Dataset":
        """Return the table with one row for each case and load level."""
        if not self.loads:
            return self
        columns = {name: self.at_every_load(name) for name in self.columns}
        return replace(
            self, columns=columns, groups=self.expand(self.groups), held_out=self.expand(self.held_out), loads=None
        )

    def fingerprint(self) -> str:
        """Return a hash of everything in the table that can affect a surrogate."""
        arrays = list(self.columns.values())
        if self.failed:
            arrays += self.failed.values()
        arrays += [self.groups, self.held_out]
        if self.loads:
            arrays += [values for values in (self.loads.cases, self.loads.levels) if values is not None]
        digest = hashlib.sha256(repr((self.inputs, self.targets, self.scale, self.can_reject, self.sampled)).encode())
        for values in arrays:
            digest.update("\0".join(values).encode() if values.dtype == object else values.tobytes())
        return digest.hexdigest()
