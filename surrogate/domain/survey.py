"""Surveying the cases for a surrogate's territory: gaps, combinations never run, and regions where the model fails."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import spatial, special

from osseo.surrogate.data import FEWEST_NODES, Columns, Dataset, Input
from osseo.surrogate.learners.gaussian import gaussian_process
from osseo.surrogate.learners.pipeline import numeric

from .structure import ROUNDING, Structure
from .territory import Cloud, Failures, Rarity, Territory, coordinates
from .ties import find_ties
from .voids import find_voids

Array = np.ndarray

MOST_POINTS = 1000
"""A cloud is a sample of at most this many cases."""
REACH = 1.5
"""A gap is farther from every case than this many times the distance within which 95% of cases have a neighbour."""
RARE_CHANCE = 0.002
"""A level is rare if an even draw of the levels would give it so few cases less often than this."""
RARE_REACH = 0.02
"""How far from such a level's cases a design may lie, as a share of the ranges"""


def survey(data: Dataset, structure: Structure, seed: int) -> Territory:
    """Only the inputs are used, so held-out cases count too."""
    numbers, random = numeric(data.inputs, data.columns), np.random.default_rng([seed, 5])
    inputs = {one.name: one for one in data.inputs if one.name in structure.codes}
    ticks, stretches = {}, {}
    for name, one in inputs.items():
        if not one.levels:
            ticks[name] = np.sort(numbers[name][np.unique(structure.codes[name], return_index=True)[1]])
            if not one.discrete and len(empty := _empty_stretches(one, ticks[name])):
                stretches[name] = empty
    sets = dict.fromkeys(own for own in (structure.crossed, *structure.blocks) if len(own) > 1)
    clouds = []
    for names in sets:
        first = np.unique(structure.numbers(names), return_index=True)[1]
        own_ticks = {name: ticks[name] for name in names if name in ticks and name in structure.crossed}
        clouds.append(_cloud([inputs[name] for name in names], numbers, first, own_ticks, random))
    varied = [one for one in data.case_inputs if one.varies]
    failures = _failures(varied, numbers, data.failed, seed) if data.failed else None
    if data.sampled:  # its inputs are independent by design
        return Territory(stretches, tuple(clouds), failures)
    rows, described = random.permutation(len(data))[:MOST_POINTS], list(inputs.values())
    ties = find_ties(list(ticks), numbers, structure, rows)
    voids = find_voids(described, numbers, structure, data.groups, ties, rows)
    rarities = _rarities(described, numbers, structure, data.groups)
    return Territory(stretches, tuple(clouds), failures, tuple(ties), tuple(voids), tuple(rarities))


def _rarities(inputs: Sequence[Input], numbers: Columns, structure: Structure, groups: Array) -> Iterator[Rarity]:
    """Yield the rare levels and sizes that have fewer than two distinct cases for each other input."""
    if not (levelled := [one for one in inputs if one.levels or one.discrete]):
        return
    distinct = np.unique(structure.numbers(list(structure.codes)), return_index=True)[1]
    group = pd.factorize(groups)[0]
    for one in levelled:
        others = [other for other in inputs if other is not one]
        values, counts = np.unique(numbers[one.name][distinct], return_counts=True)
        in_groups = pd.Series(group).groupby(numbers[one.name]).nunique().to_numpy()
        rare = special.bdtr(in_groups, int(in_groups.sum()), 1 / len(values)) < RARE_CHANCE
        for value in values[rare & (counts < 2 * len(others))]:
            rows = distinct[numbers[one.name][distinct] == value]
            points = coordinates(others, {other.name: numbers[other.name][rows] for other in others}, {})[0]
            cases = Cloud(tuple(other.name for other in others), points, RARE_REACH)
            yield Rarity(one.name, float(value), one.levels[value] if one.levels else f"{value:.4g}", cases)


def _empty_stretches(one: Input, values: Array) -> Array:
    """Return the (stretches, 2) parts of a range that are too empty for chance, given its sorted distinct values.

    Of n random values, the longest gap exceeds ln(n) + 5 mean gaps less than once in a hundred times. Values may have
    been spaced evenly or by their logarithms, so a stretch must be too long either way.
    """
    edges = np.unique([*one.limits, *values])
    steps = np.diff([edges, np.log(edges)] if edges[0] > 0 else [edges])
    # Where rounding leaves many equal steps the median is safe, and where values cluster the upper quartile is.
    usual = np.quantile(steps, 0.75, axis=1, keepdims=True, method="lower")
    empty = (steps > (np.log(len(values)) + 5) * usual).all(axis=0)
    low, high = edges[:-1][empty], edges[1:][empty]
    margin = np.minimum(usual[0], (high - low) / 10)
    return np.column_stack(
        [np.where(low < values[0], -np.inf, low + margin), np.where(high > values[-1], np.inf, high - margin)]
    )


def _cloud(
    inputs: Sequence[Input], numbers: Columns, rows: Array, ticks: Mapping[str, Array], random: np.random.Generator
) -> Cloud:
    """`rows` are those of distinct cases."""
    rows = random.permutation(rows)[:MOST_POINTS]
    points = coordinates(inputs, {one.name: numbers[one.name][rows] for one in inputs}, ticks)[0]
    reach = ROUNDING  # between fewer points than a grid needs, no error can be measured
    if len(points) >= FEWEST_NODES:
        reach = REACH * float(np.quantile(spatial.KDTree(points).query(points, 2)[0][:, 1], 0.95))
    return Cloud(tuple(one.name for one in inputs), points, reach, ticks)


def _failures(inputs: Sequence[Input], numbers: Columns, failed: Columns, seed: int) -> Failures | None:
    """Regress failure, as 0 or 1, on the inputs. A design that also has a result does not count as failed."""
    solved, owners = coordinates(inputs, numbers, {})
    lost, random = coordinates(inputs, numeric(inputs, failed), {})[0], np.random.default_rng([seed, 6])
    distances = spatial.KDTree(solved).query(lost)[0]
    lost, distances = lost[distances > 1e-9], distances[distances > 1e-9]
    if not len(lost):
        return None
    x, y = np.vstack([solved, lost]), np.repeat([0.0, 1.0], [len(solved), len(lost)])
    deviation = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    risk = gaussian_process((x - x.mean(axis=0)) / deviation, y, seed).unstandardised(x.mean(axis=0), deviation)
    sample = random.permutation(x)[:MOST_POINTS]
    shuffled, usual = random.permutation(sample), risk(sample)
    effects = np.array([np.std(risk(np.where(owners == at, shuffled, sample)) - usual) for at in range(len(inputs))])
    # Failures that strike at random leave the same risk everywhere, which must not put everything outside.
    background = float(np.clip(np.quantile(risk(solved[:MOST_POINTS]), 0.25), 0, 1))
    return Failures(
        Cloud(tuple(one.name for one in inputs), random.permutation(lost)[:MOST_POINTS], float(distances.min()) / 2),
        risk,
        background + 0.3 * (1 - background),
        background + 0.1 * (1 - background),
        tuple(one.name for one, effect in zip(inputs, effects, strict=True) if effect >= effects.max() / 3),
    )
