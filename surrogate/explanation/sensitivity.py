"""This module shows how a surrogate's outputs vary over the design space, by Sobol indices and response curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from osseo.surrogate.data import Input
from osseo.surrogate.domain.combinations import followers, tied
from osseo.surrogate.domain.territory import inside
from osseo.surrogate.learners.pipeline import Pipeline, numeric
from osseo.surrogate.trained.surrogate import Surrogate

SOBOL_SAMPLES = 4096
MANY_INPUTS = 20
"""With more inputs than this, the Sobol indices are found from an eighth of the samples."""
CURVE_POINTS = 15
"""A response curve has this many values along a range."""
CURVE_DESIGNS = 128
"""This many designs are moved along each input."""
FEWEST_CURVE_DESIGNS = 16
"""A curve gives up values until this many designs are in the territory at all of its values."""


def sobol_indices(inputs: Sequence[Input], output: str, pipeline: Pipeline, seed: int) -> pd.DataFrame:
    """Return each input's share of the learned output's variance: alone (`first`) and with interactions (`total`)."""
    varied = _varied(inputs, pipeline)
    samples = SOBOL_SAMPLES if len(varied) <= MANY_INPUTS else SOBOL_SAMPLES // 8

    def learned_twice(shares: np.ndarray) -> np.ndarray:
        # SciPy fails with one output of one input, so it gets the output twice.
        return np.tile(pipeline.learned(_designs(inputs, varied, shares)), (2, 1))

    indices = stats.sobol_indices(func=learned_twice, n=samples, dists=[stats.uniform()] * len(varied), rng=seed)
    columns = {
        "output": output,
        "input": [parameter.name for parameter in varied],
        "first": np.reshape(indices.first_order, (2, -1))[0],
        "total": np.reshape(indices.total_order, (2, -1))[0],
    }
    return pd.DataFrame(columns).sort_values("total", ascending=False)


def response_curves(surrogate: Surrogate, seed: int) -> pd.DataFrame:
    """Return how each output changes along each input, over one set of designs that are inside at all of its values.

    `median` is of the designs' outputs, and `low` to `high` holds the middle 80% of them. `change` compares each design
    with itself at the input's middle value, as a ratio if the output is `relative` and else as a difference, and is the
    median of those. `change_low` and `change_high` are the same for the ends of the prediction intervals.
    An input that follows from others moves with them, and has no curve.
    """
    inputs = surrogate.inputs
    used = [parameter for pipeline in surrogate.pipelines.values() for parameter in _varied(inputs, pipeline)]
    varied = list(dict.fromkeys(used))
    base_designs = _designs(inputs, varied, stats.qmc.Sobol(len(varied), rng=seed).random(CURVE_DESIGNS).T)
    following = {follower.parameter.name for follower in followers(surrogate.territory.ties, inputs)}
    tables = []
    for parameter in varied:
        if parameter.name not in following:
            tables += _curves_along(parameter, surrogate, base_designs)
    return pd.concat(tables) if tables else pd.DataFrame()


def _curves_along(along: Input, surrogate: Surrogate, base_designs: dict[str, np.ndarray]) -> list[pd.DataFrame]:
    """Return each output's curve along one input, or no curve if no design can be trusted."""
    values = _curve_values(along)
    designs = {name: np.tile(column, len(values)) for name, column in base_designs.items()}
    designs[along.name] = values.repeat(CURVE_DESIGNS)
    designs = tied(designs, followers(surrogate.territory.ties, surrogate.inputs))
    prediction = surrogate.predict(
        {parameter.name: parameter.values_of(designs[parameter.name]) for parameter in surrogate.inputs}
    )
    trusted = inside(prediction.findings, len(values) * CURVE_DESIGNS).reshape(len(values), -1)
    shown_values, compared_designs = _comparable(trusted)
    if not compared_designs.any():
        return []
    shown = values[shown_values]
    levels = along.values_of(shown) if along.levels else ""
    tables = []
    for output, predicted in prediction.outputs.items():
        curves = np.reshape([predicted, *prediction.intervals[output]], (3, len(values), -1))
        curves = curves[:, shown_values][..., compared_designs]
        relative = surrogate.pipelines[output].transform.log or (curves[0] > 0).all()
        labels = {"output": output, "input": along.name, "value": shown.astype(float), "level": levels}
        tables.append(pd.DataFrame(labels | _summarise_curves(curves, bool(relative))))
    return tables


def _curve_values(parameter: Input) -> np.ndarray:
    """Return the positions of an input's levels, or its choices and, where it has them, values between these."""
    if parameter.levels:
        return np.arange(len(parameter.levels))
    if parameter.discrete:
        return np.array(parameter.choices)
    return np.union1d(parameter.choices, parameter.anywhere(np.linspace(0, 1, CURVE_POINTS)))


def _comparable(trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of values and a mask of designs such that every pair is in the (values, designs) mask `trusted`.

    The values at which the fewest designs are trusted are given up, until enough designs are left.
    """
    counts = trusted.sum(axis=1)
    enough = min(FEWEST_CURVE_DESIGNS, counts.max() / 2)
    shown = counts > 0
    for value in np.argsort(counts, kind="stable"):
        if trusted[shown].all(axis=0).sum() >= enough:
            break
        shown[value] = False
    return shown, trusted[shown].all(axis=0) & shown.any()


def _summarise_curves(curves: np.ndarray, relative: bool) -> dict[str, object]:
    """Return the columns of one curve, from the prediction and its interval's two ends as (3, values, designs)."""
    predicted = curves[0]
    at_middle = predicted[(len(predicted) - 1) // 2]
    changes = curves / at_middle if relative else curves - at_middle
    change, change_low, change_high = np.median(changes, axis=2)
    low, median, high = np.percentile(predicted, [10, 50, 90], axis=1)
    return {
        "median": median,
        "low": low,
        "high": high,
        "change": change,
        "change_low": change_low,
        "change_high": change_high,
        "relative": relative,
        "designs": predicted.shape[1],
    }


def _varied(inputs: Sequence[Input], pipeline: Pipeline) -> list[Input]:
    """Return the inputs that vary and that the pipeline uses or, if there are none, the first that varies."""
    varied = [parameter for parameter in inputs if parameter.varies]
    used = {feature.name for feature in pipeline.features}
    return [parameter for parameter in varied if parameter.name in used] or varied[:1]


def _designs(inputs: Sequence[Input], varied: Sequence[Input], shares: np.ndarray) -> dict[str, np.ndarray]:
    """Return designs as numbers, from (varied, designs) shares. The other inputs take their usual values."""
    columns: dict[str, np.ndarray] = {
        parameter.name: np.full(shares.shape[1], parameter.usual, parameter.dtype) for parameter in inputs
    }
    for parameter, its_shares in zip(varied, shares, strict=True):
        columns[parameter.name] = parameter.at(its_shares)
    return numeric(inputs, columns)
