"""From the error on held-out cases to that on new designs, which lie neither on a grid's nodes nor in its holes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.learners.pipeline import encode, numeric
from osseo.surrogate.trained.intervals import at_nodes
from osseo.surrogate.trained.surrogate import Surrogate

from .metrics import METRICS

NOTICEABLE, NOTICEABLY_ADDED = 1.5, 1.2
"""An estimate is reported if it differs from the held-out cases' own error by the first factor, either way, or if
interpolation raises that error by the second."""


def spread_ratios(surrogate: Surrogate, held_out: Dataset, designs: Columns) -> dict[str, float]:
    """Return, for each output, its spread at the designs' nearest nodes over that at the held-out cases.

    A held-out case lies in the hole that it has left among evenly spread cases, which few new designs do.
    """
    new = at_nodes(surrogate.factors, surrogate.inputs, designs)[0]
    tested = numeric(surrogate.inputs, held_out.columns)
    ratios = {}
    for name, pipeline in surrogate.pipelines.items():
        spread = surrogate.intervals[name].spread
        assert spread
        ratios[name] = spread(encode(pipeline.features, new)).mean() / spread(encode(pipeline.features, tested)).mean()
    return ratios


def weighted_folds(folds: pd.DataFrame, data: Dataset, masks: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Return the folds' scores as they are if each case counts by its weight."""
    fold = folds.groupby(["output", "model"]).cumcount()
    ratios = [
        np.mean(errors * weights[mask]) / (np.mean(errors) or 1.0)
        for errors, mask in zip(folds["errors"], masks[fold], strict=True)
    ]
    return _with_errors(folds, data, ratios * folds["mape"], ratios * folds["rmse"])


def weighted_error(errors: Sequence[np.ndarray], masks: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean of the errors of the rows in each of the masks, if each case counts by its weight."""
    return float(np.average(np.concatenate(errors), weights=np.concatenate([weights[mask] for mask in masks])))


def widened(
    scores: pd.DataFrame,
    data: Dataset,
    added: Mapping[tuple[str, str], Mapping[str, float]],
    ratios: Mapping[str, float],
) -> pd.DataFrame:
    """Return the scores with each output's errors multiplied by its ratio, and joined in quadrature by those added."""
    keys = zip(scores["output"], scores["model"], strict=True)
    ratio = np.array([ratios.get(name, 1.0) for name in scores["output"]])
    more = pd.DataFrame([added.get(key, {"mape": 0.0, "rmse": 0.0}) for key in keys], scores.index)
    mape, rmse = (np.hypot(ratio * scores[name], more[name]) for name in ("mape", "rmse"))
    return _with_errors(scores, data, mape, rmse)


def _with_errors(scores: pd.DataFrame, data: Dataset, mape: pd.Series, rmse: pd.Series) -> pd.DataFrame:
    variances = {one.name: data.at_every_load(one.name).var() for one in data.targets}
    variance = scores["output"].map(variances)
    return scores.assign(mape=mape, rmse=rmse, r2=1 - rmse**2 / variance.where(variance > 0))


def reported(tested: pd.DataFrame, estimates: pd.DataFrame, interpolated: bool) -> pd.DataFrame:
    """Return the hold-out's scores, with `estimated` ones in their place where the two differ noticeably.

    The bootstrap knows nothing of an estimate's uncertainty, so an estimate has no limits.
    """
    ours, theirs = (table["mape"].where(tested["mape"].notna(), table["rmse"]) for table in (estimates, tested))
    estimated = (ours > (NOTICEABLY_ADDED if interpolated else NOTICEABLE) * theirs) | (theirs > NOTICEABLE * ours)
    scores = tested.assign(estimated=estimated, held_out_mape=tested["mape"], held_out_rmse=tested["rmse"])
    for name in METRICS:
        scores.loc[estimated, name] = estimates.loc[estimated, name]
        scores.loc[estimated, [f"{name}_low", f"{name}_high"]] = np.nan
    return scores
