"""Where a surrogate can be trusted, and why a design is outside that. It needs NumPy alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from osseo.surrogate.data import Columns, Input
from osseo.surrogate.learners.predictors import Kernel, blocks, squared_distances

from .combinations import Tie, Void

Array = np.ndarray

RANGE = "beyond the range trained on"
LEVEL = "not one of the levels trained on"
GAP = "in a gap among the cases"
FAILURE = "in a region where cases failed or could not be built"
NEVER_RUN = "in a combination that was never run"

MOST_NAMED = 5
LEVEL_DISTANCE = 0.5
"""How far apart two named levels are, where a number's whole range is 1"""


@dataclass(frozen=True, eq=False)
class Finding:
    cause: str
    name: str
    """The input that is to blame"""
    mask: Array
    """The designs that it holds for"""

    def __str__(self) -> str:
        return f"{self.name} is {self.cause}"


def inside(findings: Sequence[Finding], designs: int) -> Array:
    """Return a mask of the designs that none of the findings holds for."""
    mask = np.ones(designs, bool)
    for finding in findings:
        mask &= ~finding.mask
    return mask


def coordinates(inputs: Sequence[Input], numbers: Columns, ticks: Mapping[str, Array]) -> tuple[Array, Array]:
    """Return (designs, columns) positions, and the input that each column belongs to.

    A number is its share of the range or, if it has `ticks`, the rank of the nearest. Levels are one-hot.
    """
    columns = []
    for one in inputs:
        values = numbers[one.name]
        if one.levels:
            columns.append(np.eye(len(one.levels))[values] * LEVEL_DISTANCE / 2**0.5)
        elif (own := ticks.get(one.name)) is not None:
            columns.append(np.interp(values, own, np.arange(len(own))).round()[:, None] / (len(own) - 1))
        else:
            columns.append(one.shares(values).clip(0, 1)[:, None])
    return np.concatenate(columns, axis=1), np.repeat(np.arange(len(inputs)), [own.shape[1] for own in columns])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Cases as points in some of the inputs, and how far from the nearest a design still counts as among them."""

    names: tuple[str, ...]
    points: Array
    reach: float
    ticks: Mapping[str, Array] = field(default_factory=dict)

    def gaps(self, inputs: Mapping[str, Input], numbers: Columns) -> Iterator[Finding]:
        """Blame the inputs in which a design is farthest from its nearest point."""
        x, owners = coordinates([inputs[name] for name in self.names], numbers, self.ticks)
        offsets = self.offsets(x)
        if (far := np.linalg.norm(offsets, axis=1) > self.reach).any():
            blamed = offsets >= offsets.max(axis=1, keepdims=True) / 2
            for at, name in enumerate(self.names):
                yield Finding(GAP, name, far & blamed[:, owners == at].any(axis=1))

    def offsets(self, x: Array) -> Array:
        nearest = [squared_distances(block, self.points).argmin(axis=1) for block in blocks(x, len(self.points))]
        return np.abs(x - self.points[np.concatenate(nearest)])


@dataclass(frozen=True, eq=False)
class Rarity:
    """A level with too few cases to show how the other inputs act at it, so that only designs near them are inside."""

    name: str
    value: float
    """The number, or the level's position"""
    label: str
    cases: Cloud

    def holds(self, inputs: Mapping[str, Input], numbers: Columns) -> Array:
        x = coordinates([inputs[name] for name in self.cases.names], numbers, {})[0]
        far = np.linalg.norm(self.cases.offsets(x), axis=1) > self.cases.reach
        return far & np.isclose(numbers[self.name], self.value, rtol=1e-4, atol=0)

    def __str__(self) -> str:
        count = len(self.cases.points)
        return f"only {'one case has' if count == 1 else f'{count} cases have'} {self.name} {self.label}"


@dataclass(frozen=True, eq=False)
class Failures:
    """Where the model gave no result."""

    cases: Cloud
    risk: Kernel
    """An estimate of the chance of failure, from the cloud's coordinates"""
    limit: float
    cautious_limit: float
    """For a search, which would otherwise end on the uncertain edge of the region"""
    blamed: tuple[str, ...]
    """The inputs that the risk depends on most"""

    def mask(self, inputs: Mapping[str, Input], numbers: Columns, cautious: bool) -> Array:
        x = coordinates([inputs[name] for name in self.cases.names], numbers, {})[0]
        risky = self.risk(x) > (self.cautious_limit if cautious else self.limit)
        return risky | (np.linalg.norm(self.cases.offsets(x), axis=1) <= self.cases.reach)


@dataclass(frozen=True, eq=False)
class Territory:
    """What the cases cover, within the inputs' own ranges and levels."""

    stretches: Mapping[str, Array] = field(default_factory=dict)
    """For an input, (stretches, 2) open intervals that hold no case"""
    clouds: tuple[Cloud, ...] = ()
    failures: Failures | None = None
    ties: tuple[Tie, ...] = ()
    voids: tuple[Void, ...] = ()
    rarities: tuple[Rarity, ...] = ()

    @property
    def remark(self) -> str:
        """A sentence on the combinations of inputs that were never run, or nothing."""
        found = [str(one) for one in (*self.ties, *self.rarities, *self.voids)]
        if len(found) > MOST_NAMED:
            found[MOST_NAMED:] = [f"and {len(found) - MOST_NAMED} more"]
        return f"Combinations that were never run count as outside: {'; '.join(found)}." if found else ""

    def outside(self, inputs: Sequence[Input], numbers: Columns, cautious: bool = False) -> list[Finding]:
        """Return what is wrong with the designs. A gap is found only in those that have nothing else wrong."""
        by_name = {one.name: one for one in inputs}
        found = [finding for one in inputs for finding in _beyond(one, numbers[one.name])]
        if self.failures:
            failing = self.failures.mask(by_name, numbers, cautious)
            found += [Finding(FAILURE, name, failing) for name in self.failures.blamed]
        gaps = []
        for name, ends in self.stretches.items():
            values = numbers[name][:, None]
            gaps.append(Finding(GAP, name, ((ends[:, 0] < values) & (values < ends[:, 1])).sum(axis=1) > 0))
        found += _further(gaps, found)
        found += _further(list(self._never_run(by_name, numbers)), found)
        found += _further([gap for cloud in self.clouds for gap in cloud.gaps(by_name, numbers)], found)
        return [finding for finding in found if finding.mask.any()]

    def _never_run(self, inputs: Mapping[str, Input], numbers: Columns) -> Iterator[Finding]:
        for tie in self.ties:
            yield Finding(f"{NEVER_RUN} ({tie})", tie.name, tie.broken(numbers))
        for rarity in self.rarities:
            yield Finding(f"{NEVER_RUN} ({rarity})", rarity.name, rarity.holds(inputs, numbers))
        for void in self.voids:
            mask = void.holds(numbers)
            for name, other in (void.names, void.names[::-1]):
                yield Finding(f"{NEVER_RUN} (with {other}: for instance, {void})", name, mask)


def _further(new: Sequence[Finding], found: Sequence[Finding]) -> list[Finding]:
    if not new:
        return []
    sound = inside(found, len(new[0].mask))
    return [Finding(finding.cause, finding.name, finding.mask & sound) for finding in new]


def _beyond(one: Input, values: Array) -> Iterator[Finding]:
    if one.levels:
        yield Finding(LEVEL, one.name, np.array([level in one.untrained for level in one.levels])[values])
        return
    slack = 1e-9 * (abs(one.limits[0]) + abs(one.limits[1]))
    beyond = (values < one.limits[0] - slack) | (values > one.limits[1] + slack)
    yield Finding(RANGE, one.name, beyond)
    if one.discrete:
        near = max(slack, 1e-4 * (one.limits[1] - one.limits[0]))
        yield Finding(LEVEL, one.name, ~beyond & (np.abs(values[:, None] - one.choices).min(axis=1) > near))
    elif one.whole:
        yield Finding(LEVEL, one.name, ~beyond & (values != values.round()))
