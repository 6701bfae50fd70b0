"""This module finds the cells and corners in the plane of two inputs that are too empty for chance.

Each input is cut into bins. A *run* is a set of bins that a void may span: those from either end of a range up to some
bin, or a single level. A box of two runs is a void if it has no case, and Fisher's exact test finds that unlikely.
"""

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
"""Independent inputs may show a void at some level or size this often."""
CORNER_CHANCE = 0.002
"""They may show one in a corner of two ranges this often. It is smaller because each corner is tried in many shapes."""


@dataclass(frozen=True, eq=False)
class _Bins:
    """One input cut into bins, with its runs."""

    parameter: Input
    edges: Array
    """(bins - 1,) the values between the bins."""
    cases: Array
    """(rows,) each case's bin."""
    runs: Array
    """(runs, bins) masks."""
    values: Array | None
    """The value in each bin, or None for a continuous range."""

    @classmethod
    def of(cls, parameter: Input, numbers: Array) -> "_Bins":
        """Cut an input between the values of its cases."""
        values = np.unique(numbers)
        edges = (values[1:] + values[:-1]) / 2
        if not parameter.levels and len(values) > MOST_BINS:
            edges = edges[np.linspace(0, len(edges), MOST_BINS + 1)[1:-1].astype(int)]
        count = len(edges) + 1
        has_few_values = bool(parameter.levels) or len(values) <= MOST_SIZES
        runs = []
        if not parameter.levels:
            from_bottom = np.tri(count, dtype=bool)[:-1]
            runs += [from_bottom, ~from_bottom]
        if has_few_values:
            runs.append(np.eye(count, dtype=bool))
        distinct_runs = np.unique(np.vstack(runs), axis=0)
        return cls(parameter, edges, np.searchsorted(edges, numbers), distinct_runs, values if has_few_values else None)

    @property
    def count(self) -> int:
        """The number of bins."""
        return len(self.edges) + 1

    @property
    def tests(self) -> int:
        """The number of separate places that a void could lie in: each of a few values, or else the two ends."""
        return 2 if self.values is None else len(self.values)

    def inner_runs(self) -> Array:
        """Return the runs. Those of a continuous range lose the bin that borders on the cases."""
        if self.values is not None:
            return self.runs
        padded = np.pad(self.runs, [(0, 0), (1, 1)], mode="edge")
        return padded[:, :-2] & padded[:, 2:]

    def cases_in_runs(self, rows: Array) -> Array:
        """Return how many of these rows lie in each run."""
        return self.runs @ np.bincount(self.cases[rows], minlength=self.count)

    def describe(self, run: int) -> str:
        """Return one of the runs in words."""
        mask = self.runs[run]
        length = mask.sum()
        if self.values is not None and length == 1:
            return self.parameter.describe(self.parameter.values_of(self.values[mask]).item())
        if mask[0]:
            return f"{self.parameter.name} below {self.edges[length - 1]:.4g}"
        return f"{self.parameter.name} above {self.edges[-length]:.4g}"


def find_voids(
    inputs: Sequence[Input], numbers: Columns, structure: Structure, groups: Array, ties: Sequence[Tie], rows: Array
) -> list[Void]:
    """Return voids that hold none of all the cases. Their chance is judged on the sample `rows`.

    An input and a source of its tie are left to the tie, which is sharper.
    """
    tied = [{tie.name, source} for tie in ties for source in tie.sources]
    binned = [_Bins.of(parameter, numbers[parameter.name]) for parameter in inputs]
    pairs = [(a, b) for a, b in combinations(binned, 2) if {a.parameter.name, b.parameter.name} not in tied]
    # By Bonferroni's correction, each kind of pair shares its chance among all its tests.
    corner_tests = sum(a.tests * b.tests for a, b in pairs if _are_ranges(a, b))
    level_tests = sum(a.tests * b.tests for a, b in pairs if not _are_ranges(a, b))

    sample = structure.among(rows)
    categorical = {parameter.name for parameter in inputs if parameter.categorical}
    group = pd.factorize(groups[rows])[0]
    voids = []
    for a, b in pairs:
        evidence = rows[_independent_rows((a.parameter.name, b.parameter.name), categorical, sample, group)]
        chance = CORNER_CHANCE / corner_tests if _are_ranges(a, b) else CHANCE / level_tests
        if void := _void(a, b, evidence, chance):
            voids.append(void)
    return voids


def _are_ranges(a: _Bins, b: _Bins) -> bool:
    return a.values is None and b.values is None


def _independent_rows(pair: tuple[str, str], categorical: set[str], structure: Structure, group: Array) -> Array:
    """Return a mask of the rows that are separate evidence on a pair: a geometry counts once for all its loads.

    A block is no geometry if it has only levels, or is just one level's properties, such as a material's moduli.
    """
    keys = [group, structure.numbers(pair)]
    for block in structure.blocks:
        if set(pair) <= set(block) and not set(block) <= categorical:
            geometry = structure.numbers(block)
            if all(structure.numbers([name]).max() < geometry.max() for name in categorical.intersection(pair)):
                keys = [geometry]
    return ~pd.MultiIndex.from_arrays(keys).duplicated()


def _void(a: _Bins, b: _Bins, evidence: Array, chance: float) -> Void | None:
    """Return the union of the empty boxes whose chance of being empty is below `chance`, if there are any."""
    cases_in_cells = np.bincount(a.cases * b.count + b.cases, minlength=a.count * b.count).reshape(a.count, b.count)
    runs_a, runs_b = np.nonzero(a.runs @ cases_in_cells.astype(float) @ b.runs.T == 0)
    in_a = a.cases_in_runs(evidence)[runs_a]
    in_b = b.cases_in_runs(evidence)[runs_b]
    # This is the hypergeometric chance that two random subsets of these sizes share no row. gammaln(n + 1) is ln n!.
    n = len(evidence) + 1
    log_chances = gammaln(n - in_a) + gammaln(n - in_b) - gammaln(n - in_a - in_b) - gammaln(n)
    unlikely = log_chances < np.log(chance)
    if not unlikely.any():
        return None
    empty = a.inner_runs()[runs_a[unlikely]].T @ b.inner_runs()[runs_b[unlikely]]
    surest = log_chances.argmin()
    example = f"{a.describe(runs_a[surest])} with {b.describe(runs_b[surest])}"
    return Void((a.parameter.name, b.parameter.name), (a.edges, b.edges), empty, example)
