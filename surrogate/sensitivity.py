"""How a surrogate's outputs vary over the design space: Sobol indices and response curves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from .data import Input
from .pipeline import Pipeline, numeric

SOBOL_SAMPLES = 4096
CURVE_POINTS, CURVE_DESIGNS = 15, 128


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


def response_curves(inputs: Sequence[Input], output: str, pipeline: Pipeline, seed: int) -> pd.DataFrame:
    """With one input set and the others spread over the space: the output's median and its middle 80%."""
    varied = _varied(inputs, pipeline)
    spread = _designs(inputs, varied, stats.qmc.Sobol(len(varied), rng=seed).random(CURVE_DESIGNS).T)
    tables = []
    for one in varied:
        values = (
            np.arange(len(one.levels))
            if one.levels
            else np.array(one.choices or one.at(np.linspace(0, 1, CURVE_POINTS)))
        )
        designs = {name: np.tile(column, len(values)) for name, column in spread.items()}
        predicted = pipeline(designs | {one.name: values.repeat(CURVE_DESIGNS)}).reshape(len(values), -1)
        low, median, high = np.percentile(predicted, [10, 50, 90], axis=1)
        tables.append(
            pd.DataFrame(
                {
                    "output": output,
                    "input": one.name,
                    "value": values.astype(float),
                    "level": one.levels or "",
                    "median": median,
                    "low": low,
                    "high": high,
                }
            )
        )
    return pd.concat(tables)


def _varied(inputs: Sequence[Input], pipeline: Pipeline) -> list[Input]:
    used = {feature.name for feature in pipeline.features}
    return [one for one in inputs if one.name in used and one.varies] or [next(one for one in inputs if one.varies)]


def _designs(inputs: Sequence[Input], varied: Sequence[Input], shares: np.ndarray) -> dict[str, np.ndarray]:
    """From shares (varied, designs). The other inputs, such as a load that only scales, take their usual value."""
    columns = {one.name: np.full(shares.shape[1], one.usual, object if one.levels else float) for one in inputs}
    return numeric(inputs, columns | {one.name: one.at(own) for one, own in zip(varied, shares, strict=True)})
