"""How a surrogate's outputs vary over the design space: Sobol indices and response curves."""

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
CURVE_POINTS, CURVE_DESIGNS = 15, 128
FEWEST_CURVE_DESIGNS = 16


def sobol_indices(inputs: Sequence[Input], output: str, pipeline: Pipeline, seed: int) -> pd.DataFrame:
    """Shares of the variance on the learned scale: each input's alone (`first`), and with interactions (`total`)."""
    varied = _varied(inputs, pipeline)
    samples = SOBOL_SAMPLES // (1 if len(varied) <= 20 else 8)

    def learned(shares: np.ndarray) -> np.ndarray:
        return np.tile(pipeline.learned(_designs(inputs, varied, shares)), (2, 1))  # SciPy fails on a lone 1 × 1 result

    found = stats.sobol_indices(func=learned, n=samples, dists=[stats.uniform()] * len(varied), rng=seed)
    first, total = (np.reshape(values, (2, -1))[0] for values in (found.first_order, found.total_order))
    table = pd.DataFrame({"output": output, "input": [one.name for one in varied], "first": first, "total": total})
    return table.sort_values("total", ascending=False)


def response_curves(surrogate: Surrogate, seed: int) -> pd.DataFrame:
    """How each output changes along each input, over one set of designs that are inside at all of its values.

    `median` is of the designs' outputs, and `low` to `high` holds the middle 80% of them. `change` compares each design
    with itself at the input's middle value, as a ratio if the output is `relative` and else as a difference, and is the
    median of those. `change_low` and `change_high` are the same of the ends of the prediction intervals.
    An input that follows from others moves with them, and has no curve of its own.
    """
    inputs = surrogate.inputs
    varied = list(dict.fromkeys(one for pipeline in surrogate.pipelines.values() for one in _varied(inputs, pipeline)))
    spread = _designs(inputs, varied, stats.qmc.Sobol(len(varied), rng=seed).random(CURVE_DESIGNS).T)
    following, tables = followers(surrogate.territory.ties, inputs), []
    for one in varied:
        if any(one is follower for follower, _ in following):
            continue
        values = _curve_values(one)
        designs = {name: np.tile(column, len(values)) for name, column in spread.items()}
        designs[one.name] = values.repeat(CURVE_DESIGNS)
        designs = tied(designs, following)
        answer = surrogate.predict({own.name: own.spelt(designs[own.name]) for own in inputs})
        shown, compared = _comparable(inside(answer.findings, len(values) * CURVE_DESIGNS).reshape(len(values), -1))
        if not compared.any():
            continue
        for output, predicted in answer.outputs.items():
            curves = np.reshape([predicted, *answer.intervals[output]], (3, len(values), -1))[:, shown][..., compared]
            table = _curve(curves, surrogate.pipelines[output].transform.log or (curves[0] > 0).all())
            level = one.spelt(values[shown]) if one.levels else ""
            place = {"output": output, "input": one.name, "value": values[shown].astype(float), "level": level}
            tables.append(pd.DataFrame(place | table))
    return pd.concat(tables) if tables else pd.DataFrame()


def _curve_values(one: Input) -> np.ndarray:
    """Return the positions of an input's levels, or its choices and, where it has them, values between these."""
    if one.levels:
        return np.arange(len(one.levels))
    return (
        np.array(one.choices)
        if one.discrete
        else np.union1d(one.choices, one.anywhere(np.linspace(0, 1, CURVE_POINTS)))
    )


def _comparable(trusted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of values and of designs that are all `trusted` together, which is (values, designs).

    The values at which the fewest designs are trusted are given up, until enough designs are left.
    """
    counts = trusted.sum(axis=1)
    shown, enough = counts > 0, min(FEWEST_CURVE_DESIGNS, counts.max() / 2)
    for value in np.argsort(counts, kind="stable"):
        if trusted[shown].all(axis=0).sum() >= enough:
            break
        shown[value] = False
    return shown, trusted[shown].all(axis=0) & shown.any()


def _curve(curves: np.ndarray, relative: bool) -> dict[str, object]:
    """`curves` is (prediction and the interval's two ends, values, designs)."""
    middle = curves[0, (curves.shape[1] - 1) // 2]
    change, change_low, change_high = np.median(curves / middle if relative else curves - middle, axis=2)
    low, median, high = np.percentile(curves[0], [10, 50, 90], axis=1)
    changes = {"change": change, "change_low": change_low, "change_high": change_high, "relative": bool(relative)}
    return {"median": median, "low": low, "high": high, **changes, "designs": curves.shape[2]}


def _varied(inputs: Sequence[Input], pipeline: Pipeline) -> list[Input]:
    used = {feature.name for feature in pipeline.features}
    return [one for one in inputs if one.name in used and one.varies] or [next(one for one in inputs if one.varies)]


def _designs(inputs: Sequence[Input], varied: Sequence[Input], shares: np.ndarray) -> dict[str, np.ndarray]:
    """From shares (varied, designs). The other inputs, such as a load that only scales, take their usual value."""
    columns = {one.name: np.full(shares.shape[1], one.usual, object if one.levels else float) for one in inputs}
    return numeric(inputs, columns | {one.name: one.at(own) for one, own in zip(varied, shares, strict=True)})
