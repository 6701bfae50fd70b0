"""Finding the cells and corners of pairs of inputs that are too empty for chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import gammaln

from osseo.surrogate.data import Columns, Input

from .combinations import Tie, Void
from .structure import Structure

Array = np.ndarray

MOST_BINS = 64
MOST_SIZES = 8
"""Each value of a number is looked at alone, as a level is, if it has at most this many."""
CHANCE = 0.05
"""How often independent inputs may show a void at some level or size"""
CORNER_CHANCE = 0.002
"""Likewise in a corner of two ranges. It is smaller because each corner is tried in many shapes."""


@dataclass(frozen=True, eq=False)
class Bins:
    """One input cut into bins, and the runs of bins that a void may span: from either end, or a single level."""

    one: Input
    edges: Array
    cases: Array
    """(rows,) each case's bin"""
    runs: Array
    """(runs, bins) masks"""
    values: Array
    """The value in each bin, if the input has so few. Otherwise it is empty."""

    @classmethod
    def of(cls, one: Input, numbers: Array) -> "Bins":
        values = np.unique(numbers)
        edges = (values[1:] + values[:-1]) / 2
        if not one.levels and len(values) > MOST_BINS:
            edges = edges[np.linspace(0, len(edges), MOST_BINS + 1)[1:-1].astype(int)]
        count, few = len(edges) + 1, bool(one.levels) or len(values) <= MOST_SIZES
        low = np.tri(count, dtype=bool)[:-1]
        runs = [] if one.levels else [low, ~low]
        if few:
            runs.append(np.eye(count, dtype=bool))
        runs_once = np.unique(np.vstack(runs), axis=0)
        return cls(one, edges, np.searchsorted(edges, numbers), runs_once, values if few else values[:0])

    @property
    def tries(self) -> int:
        """How many separate places a void could lie in: at each of a few values, or else at either end."""
        return len(self.values) or 2

    def inner(self) -> Array:
        """Return the runs, those of a continuous range without the bin that borders on the cases."""
        if len(self.values):
            return self.runs
        padded = np.pad(self.runs, [(0, 0), (1, 1)], mode="edge")
        return padded[:, :-2] & padded[:, 2:]

    def describe(self, run: Array) -> str:
        if len(self.values) and run.sum() == 1:
            value = self.one.spelt(self.values[run]).item()
            return f"{self.one.name} {value:{'' if self.one.levels else '.4g'}}"
        if run[0]:
            return f"{self.one.name} below {self.edges[run.sum() - 1]:.4g}"
        return f"{self.one.name} above {self.edges[-run.sum()]:.4g}"


def find_voids(
    inputs: Sequence[Input], numbers: Columns, structure: Structure, groups: Array, ties: Sequence[Tie], rows: Array
) -> list[Void]:
    """Return voids that hold none of all the cases. Their chance is judged on the sample `rows`.

    An input and a source of its tie are left to the tie, which is sharper.
    """
    tied = [{tie.name, source} for tie in ties for source in tie.sources]
    binned = [Bins.of(one, numbers[one.name]) for one in inputs]
    pairs = [(a, b) for a, b in combinations(binned, 2) if {a.one.name, b.one.name} not in tied]
    corners = [not (len(a.values) or len(b.values)) for a, b in pairs]
    tries = np.bincount(np.array(corners, int), [a.tries * b.tries for a, b in pairs], 2)
    sample = structure.among(rows)
    levelled = {one.name for one in inputs if one.levels or one.discrete}
    group, voids = pd.factorize(groups[rows])[0], []
    for (a, b), corner in zip(pairs, corners, strict=True):
        evidence = rows[_independent((a.one.name, b.one.name), levelled, sample, group)]
        if void := _void(a, b, evidence, CORNER_CHANCE / tries[1] if corner else CHANCE / tries[0]):
            voids.append(void)
    return voids


def _independent(pair: tuple[str, str], levelled: set[str], structure: Structure, group: Array) -> Array:
    """Return a mask of the rows that are separate evidence on a pair: a geometry counts once for all its loads.

    A block is no geometry if it has only levels, or is just one level's properties, such as a material's moduli.
    """
    keys = [group, structure.numbers(pair)]
    for block in structure.blocks:
        if set(pair) <= set(block) and not set(block) <= levelled:
            geometry = structure.numbers(block)
            if all(structure.numbers([name]).max() < geometry.max() for name in levelled.intersection(pair)):
                keys = [geometry]
    return ~pd.MultiIndex.from_arrays(keys).duplicated()


def _void(a: Bins, b: Bins, evidence: Array, chance: float) -> Void | None:
    """Join the empty boxes whose chance of being empty, by Fisher's exact test, is below `chance`."""
    shape = len(a.edges) + 1, len(b.edges) + 1
    table = np.bincount(a.cases * shape[1] + b.cases, minlength=shape[0] * shape[1]).reshape(shape)
    first, second = np.nonzero(a.runs @ table.astype(float) @ b.runs.T == 0)
    in_a = (a.runs @ np.bincount(a.cases[evidence], minlength=shape[0]))[first]
    in_b = (b.runs @ np.bincount(b.cases[evidence], minlength=shape[1]))[second]
    ways = len(evidence) + 1
    logs = gammaln(ways - in_a) + gammaln(ways - in_b) - gammaln(ways - in_a - in_b) - gammaln(ways)
    if not (unlikely := logs < np.log(chance)).any():
        return None
    empty = a.inner()[first[unlikely]].T @ b.inner()[second[unlikely]]
    example = f"{a.describe(a.runs[first[logs.argmin()]])} with {b.describe(b.runs[second[logs.argmin()]])}"
    return Void((a.one.name, b.one.name), (a.edges, b.edges), empty, example)
