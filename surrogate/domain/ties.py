"""Finding the inputs that follow from others in all the cases: by a sum, a product or a power law."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from osseo.surrogate.data import Columns

from .combinations import Tie, products
from .structure import Structure

Array = np.ndarray

MOST_TERMS, MOST_MULTIPLIED_INPUTS = 6, 20
LOOSEST = 0.25
"""A formula is a tie if it leaves at most this share of the input's standard deviation,"""
CHANCE = 1e-4
"""and if independent inputs would fit any formula of its length so well at most this often."""
LEAST_MARGIN = 0.005
"""A design may miss even an exact tie by this share of the input's range, as rounded values do."""


def find_ties(names: Sequence[str], numbers: Columns, structure: Structure, rows: Array) -> list[Tie]:
    """Return ties among numeric inputs. They are fitted on the sample `rows`, and hold for every case.

    The surest is taken first. No tied input is the source of a later tie, so none is found twice.
    """
    sample = {name: numbers[name][rows] for name in names if np.ptp(numbers[name][rows])}
    positive = [name for name in sample if numbers[name].min() > 0]
    distinct = {name: len(np.unique(structure.codes[name][rows])) for name in sample}
    ties: list[Tie] = []

    def formulas(name: str) -> Iterator[tuple[float, Tie]]:
        sources = [other for other in sample if other != name and all(other != tie.name for tie in ties)]
        yield from _formulas(name, sources, False, sample, distinct[name])
        if name in positive:
            yield from _formulas(name, [other for other in sources if other in positive], True, sample, distinct[name])

    # Of equally sure ties the first is taken, and a derived input usually stands after its sources.
    candidates = list(reversed(sample))
    while found := [one for name in candidates for one in formulas(name)]:
        tie = min(found, key=lambda one: one[0])[1]
        ties.append(_bounded(tie, numbers))
        candidates = list(dict.fromkeys(other.name for _, other in found if other.name != tie.name))
    return ties


def _formulas(
    name: str, sources: Sequence[str], log: bool, sample: Columns, distinct: int
) -> Iterator[tuple[float, Tie]]:
    """Add the most helpful term at a time. Yield each formula that is a tie, after the logarithm of its chance.

    The input has `distinct` values, and only so many rows count as evidence.
    """
    if not sources:
        return
    columns = np.column_stack([sample[one] for one in (*sources, name)])
    columns = np.log(columns) if log else columns
    x, y = columns[:, :-1], columns[:, -1]
    pairs = [(at, -1) for at in range(len(sources))]
    if not log and len(sources) <= MOST_MULTIPLIED_INPUTS:
        pairs += combinations_with_replacement(range(len(sources)), 2)
    terms = np.array(pairs)
    values = products(x, terms)
    sizes = np.abs(values).max(axis=0) + 1e-300
    unused, left, chosen = (values - values.mean(axis=0)) / sizes, y - y.mean(), []
    for count in range(1, min(MOST_TERMS, len(terms), distinct - 2) + 1):
        lengths = np.linalg.norm(unused, axis=0)
        directions = unused / np.where(lengths > 1e-9, lengths, np.inf)
        chosen.append(int(np.abs(left @ directions).round(9).argmax()))
        direction = directions[:, chosen[-1]]
        left, unused = left - direction * (direction @ left), unused - np.outer(direction, direction @ unused)
        share, freedom = max(left.var() / y.var(), 1e-12), distinct - count - 1
        # The leading term of the beta distribution of that share, whose own value underflows
        chance = freedom / 2 * np.log(share) - np.log(freedom / 2) - special.betaln(freedom / 2, count / 2)
        chance += math.log(math.comb(len(terms), count))
        if share * (distinct - 1) / freedom <= LOOSEST**2 and chance <= math.log(CHANCE):
            design = np.column_stack([values[:, chosen] / sizes[chosen], np.ones(len(y))])
            weights = np.linalg.lstsq(design, y)[0] / np.append(sizes[chosen], 1)
            used = np.setdiff1d(terms[chosen], -1)
            own = np.vstack([np.where(terms[chosen] < 0, -1, np.searchsorted(used, terms[chosen])), [-1, -1]])
            yield chance, Tie(name, tuple(sources[at] for at in used), log, own, weights, (0, 0), 0)


def _bounded(tie: Tie, numbers: Columns) -> Tie:
    """Return the tie with the scatter of all the cases."""
    excess, values = tie.excess(numbers), numbers[tie.name]
    margin = max(np.ptp(excess) / 4, LEAST_MARGIN * np.ptp(np.log(values) if tie.log else values))
    return replace(tie, scatter=(float(excess.min()), float(excess.max())), margin=float(margin))
