"""This module corrects the errors of held-out cases to those of new designs, where the two differ.

They differ in a grid, whose cases all lie on the nodes; among evenly spread cases, where a held-out one lies in a hole;
and among crowded cases, most of which have near neighbours.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.learners.pipeline import encode, numeric
from osseo.surrogate.trained.intervals import at_nodes
from osseo.surrogate.trained.surrogate import Surrogate

from .interpolation import AddedError, AddedErrors
from .metrics import METRICS

NOTICEABLE = 1.5
"""An estimate is reported if it differs from the held-out cases' own error by this factor, either way."""
NOTICEABLY_ADDED = 1.2
"""It is also reported if interpolation raises that error by this factor."""


def spread_ratios(surrogate: Surrogate, held_out: Dataset, designs: Columns) -> dict[str, float]:
    """Return, for each output, its mean spread at the designs' nearest nodes over that at the held-out cases.

    A held-out case lies in the hole that it has left among evenly spread cases, which few new designs do.
    """
    new, _ = at_nodes(surrogate.factors, surrogate.inputs, designs)
    tested = numeric(surrogate.inputs, held_out.columns)
    ratios = {}
    for name, pipeline in surrogate.pipelines.items():
        spread = surrogate.intervals[name].spread
        assert spread  # Only surrogates that are read from format 1 have none.
        ratios[name] = spread(encode(pipeline.features, new)).mean() / spread(encode(pipeline.features, tested)).mean()
    return ratios


def weighted_folds(folds: pd.DataFrame, data: Dataset, masks: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Return the folds' scores as they are if each case counts by its weight."""
    ratios = [
        np.mean(errors * weights[mask]) / (np.mean(errors) or 1.0)
        for errors, mask in zip(folds["errors"], masks[folds["fold"]], strict=True)
    ]
    return _with_errors(folds, data, folds["mape"] * ratios, folds["rmse"] * ratios)


def weighted_error(errors: Sequence[np.ndarray], masks: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean of the errors of the rows in each of the masks, if each case counts by its weight."""
    return float(np.average(np.concatenate(errors), weights=np.concatenate([weights[mask] for mask in masks])))


def widened(scores: pd.DataFrame, data: Dataset, added: AddedErrors, ratios: Mapping[str, float]) -> pd.DataFrame:
    """Return the scores with each output's errors multiplied by its ratio, and joined in quadrature by those added."""
    ratio = np.array([ratios.get(name, 1.0) for name in scores["output"]])
    additions = [added.get(key, AddedError()) for key in zip(scores["output"], scores["model"], strict=True)]
    mape = np.hypot(ratio * scores["mape"], [addition.mape for addition in additions])
    rmse = np.hypot(ratio * scores["rmse"], [addition.rmse for addition in additions])
    return _with_errors(scores, data, mape, rmse)


def _with_errors(scores: pd.DataFrame, data: Dataset, mape: pd.Series, rmse: pd.Series) -> pd.DataFrame:
    """Return the scores with these errors, and with the R² that they leave of each output's variance in the data."""
    variance = scores["output"].map({name: data.at_every_load(name).var() for name in data.output_names})
    return scores.assign(mape=mape, rmse=rmse, r2=1 - rmse**2 / variance.where(variance > 0))


def reported(tested: pd.DataFrame, estimates: pd.DataFrame, interpolated: bool) -> pd.DataFrame:
    """Return the hold-out's scores, with `estimated` ones in their place where the two differ noticeably.

    The bootstrap knows nothing of an estimate's uncertainty, so an estimate has no limits.
    """
    has_mape = tested["mape"].notna()
    tested_error = tested["mape"].where(has_mape, tested["rmse"])
    estimated_error = estimates["mape"].where(has_mape, estimates["rmse"])
    noticeable_rise = NOTICEABLY_ADDED if interpolated else NOTICEABLE
    estimated = (estimated_error > noticeable_rise * tested_error) | (tested_error > NOTICEABLE * estimated_error)
    scores = tested.assign(estimated=estimated, held_out_mape=tested["mape"], held_out_rmse=tested["rmse"])
    for name in METRICS:
        scores.loc[estimated, name] = estimates.loc[estimated, name]
        scores.loc[estimated, [f"{name}_low", f"{name}_high"]] = np.nan
    return scores
