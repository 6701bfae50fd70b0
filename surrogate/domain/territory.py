"""A territory is the region in which a surrogate can be trusted. This module says why a design is outside it.

It needs NumPy alone. The fields of `Territory` and of its parts are saved under their names.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from osseo.surrogate.data import Columns, Input, by_name
from osseo.surrogate.learners.kernels import squared_distances
from osseo.surrogate.learners.predictors import Kernel, blocks

from .combinations import Tie, Void

Array = np.ndarray

# The causes of findings. Each completes the sentence "NAME is ...".
RANGE = "beyond the range trained on"
LEVEL = "not one of the levels trained on"
GAP = "in a gap among the cases"
FAILURE = "in a region where cases failed or could not be built"
NEVER_RUN = "in a combination that was never run"

MOST_NAMED = 5
"""A remark names at most this many combinations that were never run."""
LEVEL_DISTANCE = 0.5
"""The distance between two named levels, where a number's whole range is 1."""


@dataclass(frozen=True, eq=False)
class Finding:
    """One reason why some designs are outside the territory."""

    cause: str
    name: str
    """The input that is to blame."""
    mask: Array
    """(designs,) the designs that it applies to."""

    def __str__(self) -> str:
        return f"{self.name} is {self.cause}"


def inside(findings: Sequence[Finding], designs: int) -> Array:
    """Return a (designs,) mask of those that none of the findings applies to."""
    mask = np.ones(designs, bool)
    for finding in findings:
        mask &= ~finding.mask
    return mask


def coordinates(inputs: Sequence[Input], numbers: Columns, ticks: Mapping[str, Array] | None = None) -> Array:
    """Return the designs as (designs, columns) points, between which distances can be compared.

    A number becomes its share of the range or, if it has `ticks`, the rank of the nearest as a share of their count.
    Levels are one-hot.
    """
    columns = []
    for parameter in inputs:
        values = numbers[parameter.name]
        if parameter.levels:
            columns.append(np.eye(len(parameter.levels))[values] * LEVEL_DISTANCE / 2**0.5)
        elif ticks and parameter.name in ticks:
            ranks = np.arange(len(ticks[parameter.name]))
            columns.append(np.interp(values, ticks[parameter.name], ranks).round() / ranks[-1])
        else:
            columns.append(parameter.shares(values).clip(0, 1))
    return np.column_stack(columns)


def inputs_of_columns(inputs: Sequence[Input]) -> Array:
    """Return the position of the input that each column of `coordinates` belongs to."""
    return np.repeat(np.arange(len(inputs)), [len(parameter.levels) or 1 for parameter in inputs])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Cases as points in some of the inputs, and how far from the nearest a design still counts as among them."""

    names: tuple[str, ...]
    points: Array
    """(cases, columns) as `coordinates` gives them."""
    reach: float
    ticks: Mapping[str, Array] = field(default_factory=dict)
    """The sorted values of each input that is the axis of a grid, in which distances are counted in steps."""

    def locate(self, inputs: Mapping[str, Input], numbers: Columns) -> Array:
        """Return the (designs, columns) coordinates of designs in the cloud's inputs."""
        return coordinates([inputs[name] for name in self.names], numbers, self.ticks)

    def offsets(self, x: Array) -> Array:
        """Return the (designs, columns) absolute differences between coordinates and their nearest points."""
        nearest = [squared_distances(block, self.points).argmin(axis=1) for block in blocks(x, len(self.points))]
        return np.abs(x - self.points[np.concatenate(nearest)])

    def out_of_reach(self, offsets: Array) -> Array:
        """Return a mask of the designs whose `offsets` put them too far from every point."""
        return np.linalg.norm(offsets, axis=1) > self.reach

    def gaps(self, inputs: Mapping[str, Input], numbers: Columns) -> Iterator[Finding]:
        """Yield findings for the designs out of reach, blaming the inputs in which they are farthest from the cases."""
        offsets = self.offsets(self.locate(inputs, numbers))
        far = self.out_of_reach(offsets)
        if not far.any():
            return
        blamed_columns = offsets >= offsets.max(axis=1, keepdims=True) / 2
        input_of_column = inputs_of_columns([inputs[name] for name in self.names])
        for position, name in enumerate(self.names):
            yield Finding(GAP, name, far & blamed_columns[:, input_of_column == position].any(axis=1))


@dataclass(frozen=True, eq=False)
class Rarity:
    """A level with too few cases to show how the other inputs act at it, so that only designs near them are inside."""

    name: str
    value: float
    """The number, or the level's position."""
    label: str
    """The same value as text."""
    cases: Cloud
    """Its cases, in the other inputs."""

    def excludes(self, inputs: Mapping[str, Input], numbers: Columns) -> Array:
        """Return a mask of the designs that have the level and are not near one of its cases."""
        far = self.cases.out_of_reach(self.cases.offsets(self.cases.locate(inputs, numbers)))
        return far & np.isclose(numbers[self.name], self.value, rtol=1e-4, atol=0)

    def __str__(self) -> str:
        count = len(self.cases.points)
        cases_have = "one case has" if count == 1 else f"{count} cases have"
        return f"only {cases_have} {self.name} {self.label}"


@dataclass(frozen=True, eq=False)
class Failures:
    """The regions where the model gave no result."""

    cases: Cloud
    """The cases that failed."""
    risk: Kernel
    """An estimate of the chance of failure, from the cloud's coordinates."""
    limit: float
    """The highest risk that is inside."""
    cautious_limit: float
    """A lower limit for a search, which would otherwise end on the uncertain edge of a region."""
    blamed: tuple[str, ...]
    """The inputs that the risk depends on most."""

    def excludes(self, inputs: Mapping[str, Input], numbers: Columns, cautious: bool) -> Array:
        """Return a mask of the designs whose risk is too high, or that are next to a case that failed."""
        x = self.cases.locate(inputs, numbers)
        limit = self.cautious_limit if cautious else self.limit
        return (self.risk(x) > limit) | ~self.cases.out_of_reach(self.cases.offsets(x))


@dataclass(frozen=True, eq=False)
class Territory:
    """The part of the inputs' ranges and levels that the cases cover."""

    stretches: Mapping[str, Array] = field(default_factory=dict)
    """For an input, (stretches, 2) open intervals that hold no case."""
    clouds: tuple[Cloud, ...] = ()
    """The cases, in each set of inputs that is crossed or changes together."""
    failures: Failures | None = None
    ties: tuple[Tie, ...] = ()
    voids: tuple[Void, ...] = ()
    rarities: tuple[Rarity, ...] = ()

    @property
    def remark(self) -> str:
        """A sentence on the combinations of inputs that were never run, or an empty string."""
        never_run = [str(combination) for combination in (*self.ties, *self.rarities, *self.voids)]
        if not never_run:
            return ""
        named = never_run[:MOST_NAMED]
        if len(never_run) > MOST_NAMED:
            named.append(f"and {len(never_run) - MOST_NAMED} more")
        return f"Combinations that were never run count as outside: {'; '.join(named)}."

    def outside(self, inputs: Sequence[Input], numbers: Columns, cautious: bool = False) -> list[Finding]:
        """Return the reasons why designs are outside.

        Ranges, levels and failures are always named. Each further test is applied only to the designs that have passed
        those before it, so that a design gets its plainest reason.
        """
        known = by_name(inputs)
        findings = [finding for parameter in inputs for finding in _beyond_values(parameter, numbers[parameter.name])]
        if self.failures:
            failing = self.failures.excludes(known, numbers, cautious)
            findings += [Finding(FAILURE, name, failing) for name in self.failures.blamed]
        findings += _only_new(self._in_stretches(numbers), findings)
        findings += _only_new(self._never_run(known, numbers), findings)
        findings += _only_new((gap for cloud in self.clouds for gap in cloud.gaps(known, numbers)), findings)
        return [finding for finding in findings if finding.mask.any()]

    def _in_stretches(self, numbers: Columns) -> Iterator[Finding]:
        for name, stretches in self.stretches.items():
            starts, ends = stretches.T
            values = numbers[name][:, None]
            yield Finding(GAP, name, np.any((starts < values) & (values < ends), axis=1))

    def _never_run(self, inputs: Mapping[str, Input], numbers: Columns) -> Iterator[Finding]:
        for tie in self.ties:
            yield Finding(f"{NEVER_RUN} ({tie})", tie.name, tie.broken(numbers))
        for rarity in self.rarities:
            yield Finding(f"{NEVER_RUN} ({rarity})", rarity.name, rarity.excludes(inputs, numbers))
        for void in self.voids:
            mask = void.contains(numbers)
            for name, other in (void.names, void.names[::-1]):
                yield Finding(f"{NEVER_RUN} (with {other}: for instance, {void})", name, mask)


def _only_new(further: Iterable[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """Return the further findings, restricted to the designs that no earlier finding applies to."""
    further = list(further)
    if not further:
        return []
    still_inside = inside(earlier, len(further[0].mask))
    return [replace(finding, mask=finding.mask & still_inside) for finding in further]


def _beyond_values(parameter: Input, numbers: Array) -> Iterator[Finding]:
    """Yield findings for the designs whose value of one input is not in its trained range, levels or choices."""
    if parameter.levels:
        is_untrained = np.array([level in parameter.untrained for level in parameter.levels])
        yield Finding(LEVEL, parameter.name, is_untrained[numbers])
        return
    low, high = parameter.limits
    slack = 1e-9 * (abs(low) + abs(high))
    beyond = (numbers < low - slack) | (numbers > high + slack)
    yield Finding(RANGE, parameter.name, beyond)
    if parameter.discrete:
        tolerance = max(slack, 1e-4 * (high - low))
        to_nearest_choice = np.abs(numbers[:, None] - parameter.choices).min(axis=1)
        yield Finding(LEVEL, parameter.name, ~beyond & (to_nearest_choice > tolerance))
    elif parameter.whole:
        yield Finding(LEVEL, parameter.name, ~beyond & (numbers != numbers.round()))
