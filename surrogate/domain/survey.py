"""This module surveys the cases to find a surrogate's territory.

It looks for gaps among the cases, for combinations of inputs that were never run, and for regions where cases failed.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import spatial, special

from osseo.surrogate.data import FEWEST_NODES, Columns, Dataset, Input
from osseo.surrogate.learners.gaussian import gaussian_process
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.learners.predictors import Kernel

from .structure import ROUNDING, Structure
from .territory import Cloud, Failures, Rarity, Territory, coordinates, inputs_of_columns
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
"""How far from such a level's cases a design may lie, as a share of the ranges."""
RISK_LIMIT = 0.3
"""A design is outside if its chance of failure, beyond that of failures that strike at random, is above this."""
CAUTIOUS_RISK_LIMIT = 0.1
"""A search keeps to designs whose chance of failure is below this."""


def survey(data: Dataset, structure: Structure, seed: int) -> Territory:
    """Return the territory that the cases cover. Only their inputs are used, so held-out cases count too."""
    numbers = numeric(data.inputs, data.columns)
    random = np.random.default_rng([seed, 5])
    inputs = {parameter.name: parameter for parameter in data.inputs if parameter.name in structure.codes}

    distinct_values = {}
    stretches = {}
    for name, parameter in inputs.items():
        if not parameter.levels:
            distinct_values[name] = np.sort(numbers[name][structure.distinct_rows([name])])
        if not parameter.categorical:
            empty = _empty_stretches(parameter, distinct_values[name])
            if len(empty):
                stretches[name] = empty

    clouds = []
    for names in dict.fromkeys([structure.crossed, *structure.blocks]):
        if len(names) > 1:
            ticks = {
                name: distinct_values[name] for name in names if name in distinct_values.keys() & structure.crossed
            }
            cases = random.permutation(structure.distinct_rows(names))[:MOST_POINTS]
            clouds.append(_cloud([inputs[name] for name in names], numbers, cases, ticks))

    failures = None
    if data.failed:
        varied = [parameter for parameter in data.case_inputs if parameter.varies]
        failures = _failures(varied, numbers, data.failed, seed)
    if data.sampled:  # The inputs of a sample are independent by design.
        return Territory(stretches, tuple(clouds), failures)

    sample = random.permutation(len(data))[:MOST_POINTS]
    ties = find_ties(list(distinct_values), numbers, structure, sample)
    voids = find_voids(list(inputs.values()), numbers, structure, data.groups, ties, sample)
    rarities = _rarities(list(inputs.values()), numbers, structure, data.groups)
    return Territory(stretches, tuple(clouds), failures, tuple(ties), tuple(voids), tuple(rarities))


def _rarities(inputs: Sequence[Input], numbers: Columns, structure: Structure, groups: Array) -> Iterator[Rarity]:
    """Yield the rare levels and sizes that have fewer than two distinct cases for each other input."""
    categorical = [parameter for parameter in inputs if parameter.categorical]
    if not categorical:
        return
    distinct = structure.distinct_rows(list(structure.codes))
    group = pd.factorize(groups)[0]
    for parameter in categorical:
        column = numbers[parameter.name]
        others = [other for other in inputs if other is not parameter]
        values, case_counts = np.unique(column[distinct], return_counts=True)
        group_counts = pd.Series(group).groupby(column).nunique().to_numpy()
        # This is the binomial chance of so few groups, or fewer.
        chance = special.bdtr(group_counts, int(group_counts.sum()), 1 / len(values))
        for value in values[(chance < RARE_CHANCE) & (case_counts < 2 * len(others))]:
            rows = distinct[column[distinct] == value]
            cases = Cloud(_names(others), coordinates(others, _take(others, numbers, rows)), RARE_REACH)
            label = parameter.levels[value] if parameter.levels else f"{value:.4g}"
            yield Rarity(parameter.name, float(value), label, cases)


def _empty_stretches(parameter: Input, values: Array) -> Array:
    """Return the (stretches, 2) parts of a range that are too empty for chance, given its sorted distinct values.

    Of n random values, the longest gap exceeds ln(n) + 5 mean gaps less than once in a hundred times. Values may have
    been spaced evenly or by their logarithms, so a stretch must be too long either way.
    """
    edges = np.unique([*parameter.limits, *values])
    scales = [edges, np.log(edges)] if edges[0] > 0 else [edges]
    steps = np.diff(scales)
    # Where rounding leaves many equal steps the median is safe, and where values cluster the upper quartile is.
    usual_steps = np.quantile(steps, 0.75, axis=1, keepdims=True, method="lower")
    is_empty = (steps > (np.log(len(values)) + 5) * usual_steps).all(axis=0)
    low = edges[:-1][is_empty]
    high = edges[1:][is_empty]
    margin = np.minimum(usual_steps[0], (high - low) / 10)
    # A stretch at an end of the range has no case at that end, so it is open there.
    starts = np.where(low < values[0], -np.inf, low + margin)
    ends = np.where(high > values[-1], np.inf, high - margin)
    return np.column_stack([starts, ends])


def _cloud(inputs: Sequence[Input], numbers: Columns, rows: Array, ticks: Mapping[str, Array]) -> Cloud:
    """Return the cloud of some distinct rows in these inputs, with a reach that suits its density."""
    points = coordinates(inputs, _take(inputs, numbers, rows), ticks)
    if len(points) < FEWEST_NODES:  # Between so few points no error can be measured.
        return Cloud(_names(inputs), points, ROUNDING, ticks)
    distances, _ = spatial.KDTree(points).query(points, 2)
    to_neighbour = distances[:, 1]  # The nearest point is the point itself.
    return Cloud(_names(inputs), points, REACH * float(np.quantile(to_neighbour, 0.95)), ticks)


def _failures(inputs: Sequence[Input], numbers: Columns, failed_columns: Columns, seed: int) -> Failures | None:
    """Regress failure, as 0 or 1, on the inputs. A design that also has a result does not count as failed."""
    solved = coordinates(inputs, numbers)
    failed = coordinates(inputs, numeric(inputs, failed_columns))
    to_solved, _ = spatial.KDTree(solved).query(failed)
    never_solved = to_solved > 1e-9
    if not never_solved.any():
        return None
    failed = failed[never_solved]

    x = np.vstack([solved, failed])
    y = np.repeat([0.0, 1.0], [len(solved), len(failed)])
    mean = x.mean(axis=0)
    deviation = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    risk = gaussian_process((x - mean) / deviation, y, seed).unstandardised(mean, deviation)

    random = np.random.default_rng([seed, 6])
    blamed = _influential_inputs(risk, inputs, x, random)
    reach = float(to_solved[never_solved].min()) / 2
    # Failures that strike at random leave the same risk everywhere, which must not put everything outside.
    background = float(np.clip(np.quantile(risk(solved[:MOST_POINTS]), 0.25), 0, 1))
    return Failures(
        cases=Cloud(_names(inputs), random.permutation(failed)[:MOST_POINTS], reach),
        risk=risk,
        limit=background + RISK_LIMIT * (1 - background),
        cautious_limit=background + CAUTIOUS_RISK_LIMIT * (1 - background),
        blamed=blamed,
    )


def _influential_inputs(
    risk: Kernel, inputs: Sequence[Input], x: Array, random: np.random.Generator
) -> tuple[str, ...]:
    """Return the inputs whose permutation importance for the risk is at least a third of the largest."""
    sample = random.permutation(x)[:MOST_POINTS]
    shuffled = random.permutation(sample)
    unshuffled_risk = risk(sample)
    input_of_column = inputs_of_columns(inputs)
    effects = {}
    for position, parameter in enumerate(inputs):
        permuted = np.where(input_of_column == position, shuffled, sample)
        effects[parameter.name] = np.std(risk(permuted) - unshuffled_risk)
    return tuple(name for name, effect in effects.items() if effect >= max(effects.values()) / 3)


def _names(inputs: Sequence[Input]) -> tuple[str, ...]:
    return tuple(parameter.name for parameter in inputs)


def _take(inputs: Sequence[Input], numbers: Columns, rows: Array) -> Columns:
    """Return these rows of the inputs' columns."""
    return {parameter.name: numbers[parameter.name][rows] for parameter in inputs}
