"""This module finds the inputs that follow from others in all the cases, by a sum, a product or a power law.

Each input is regressed on the others by forward stepwise selection of terms. A formula is a tie if it fits closely, and
better than any formula of its length is likely to fit independent inputs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import special

from osseo.surrogate.data import Columns

from .combinations import ONE, Tie, products
from .structure import Structure

Array = np.ndarray

MOST_TERMS = 6
MOST_MULTIPLIED_INPUTS = 20
"""With more sources than this, products of two are not tried."""
LOOSEST = 0.25
"""A tie leaves at most this share of the input's standard deviation unexplained."""
CHANCE = 1e-4
"""Independent inputs would fit any formula of a tie's length so well at most this often."""
LEAST_MARGIN = 0.005
"""A design may miss even an exact tie by this share of the input's range, as rounded values do."""


class _Candidate(NamedTuple):
    """A formula that qualifies as a tie."""

    log_chance: float
    """The logarithm of the chance that independent inputs would fit so well."""
    tie: Tie


def find_ties(names: Sequence[str], numbers: Columns, structure: Structure, rows: Array) -> list[Tie]:
    """Return the ties among these numeric inputs. They are fitted on the sample `rows`, and hold for every case.

    The surest is taken first. No tied input is the source of a later tie, so none is found twice.
    """
    sample = {name: numbers[name][rows] for name in names if np.ptp(numbers[name][rows])}
    positive = [name for name in sample if numbers[name].min() > 0]
    distinct = {name: len(np.unique(structure.codes[name][rows])) for name in sample}
    ties: list[Tie] = []
    untied = list(sample)
    # Of equally sure ties the first is taken, and a derived input usually stands after its sources.
    suspects = list(reversed(sample))
    while True:
        candidates: list[_Candidate] = []
        for name in suspects:
            sources = [other for other in untied if other != name]
            candidates += _formulas(name, sources, sample, distinct[name], log=False)
            if name in positive:
                positive_sources = [source for source in sources if source in positive]
                candidates += _formulas(name, positive_sources, sample, distinct[name], log=True)
        if not candidates:
            return ties
        surest = min(candidates, key=lambda candidate: candidate.log_chance).tie
        ties.append(_with_scatter(surest, numbers))
        untied.remove(surest.name)
        suspects = list(dict.fromkeys(candidate.tie.name for candidate in candidates))
        suspects.remove(surest.name)


def _formulas(name: str, sources: Sequence[str], sample: Columns, distinct: int, log: bool) -> Iterator[_Candidate]:
    """Add the most helpful term at a time to a formula for one input, and yield each formula that is a tie.

    The input has `distinct` values, and only so many rows count as evidence.
    """
    if not sources:
        return
    columns = np.column_stack([sample[column] for column in (*sources, name)])
    if log:
        columns = np.log(columns)
    y = columns[:, -1]
    terms = _possible_terms(len(sources), log)
    values = products(columns[:, :-1], terms)
    sizes = np.abs(values).max(axis=0) + 1e-300

    # Gram-Schmidt keeps the residual, and what remains of each term, orthogonal to the terms that have been chosen.
    remainders = (values - values.mean(axis=0)) / sizes
    residual = y - y.mean()
    chosen = []
    for count in range(1, min(MOST_TERMS, len(terms), distinct - 2) + 1):
        lengths = np.linalg.norm(remainders, axis=0)
        directions = remainders / np.where(lengths > 1e-9, lengths, np.inf)
        best = int(np.abs(residual @ directions).round(9).argmax())  # Rounding lets the simplest of equal terms win.
        chosen.append(best)
        direction = directions[:, best]
        residual = residual - direction * (direction @ residual)
        remainders = remainders - np.outer(direction, direction @ remainders)

        unexplained = max(residual.var() / y.var(), 1e-12)
        freedom = distinct - count - 1
        log_chance = _log_chance(unexplained, count, freedom) + math.log(math.comb(len(terms), count))
        if unexplained * (distinct - 1) / freedom <= LOOSEST**2 and log_chance <= math.log(CHANCE):
            design = np.column_stack([values[:, chosen] / sizes[chosen], np.ones(len(y))])
            weights = np.linalg.lstsq(design, y)[0] / np.append(sizes[chosen], 1)
            yield _Candidate(log_chance, _tie(name, sources, log, terms[chosen], weights))


def _possible_terms(sources: int, log: bool) -> Array:
    """Return (terms, 2) pairs of columns: each source alone and, unless in logarithms, each product of two."""
    pairs = [(source, ONE) for source in range(sources)]
    if not log and sources <= MOST_MULTIPLIED_INPUTS:
        pairs += combinations_with_replacement(range(sources), 2)
    return np.array(pairs)


def _log_chance(unexplained: float, terms: int, freedom: int) -> float:
    """Return the logarithm of the chance that so many unrelated terms leave at most this share of the variance.

    That share has a beta distribution. Only the leading term of its series is used, as the whole would underflow.
    """
    return freedom / 2 * np.log(unexplained) - np.log(freedom / 2) - special.betaln(freedom / 2, terms / 2)


def _tie(name: str, sources: Sequence[str], log: bool, terms: Array, weights: Array) -> Tie:
    """Return the tie with these terms and a constant, keeping only the sources that they use. It has no scatter yet."""
    used = np.setdiff1d(terms, ONE)
    renumbered = np.where(terms == ONE, ONE, np.searchsorted(used, terms))
    with_constant = np.vstack([renumbered, [ONE, ONE]])
    return Tie(name, tuple(sources[source] for source in used), log, with_constant, weights, scatter=(0, 0), margin=0)


def _with_scatter(tie: Tie, numbers: Columns) -> Tie:
    """Return the tie with the scatter of all the cases, and with its margin."""
    residuals = tie.residuals(numbers)
    margin = max(np.ptp(residuals) / 4, LEAST_MARGIN * np.ptp(tie.on_scale(numbers[tie.name])))
    return replace(tie, scatter=(float(residuals.min()), float(residuals.max())), margin=float(margin))
