"""This module computes R², RMSE and MAPE, and their limits by a bootstrap over whole groups.

All three follow from five sums over the rows. A resample therefore only adds up the sums of its groups.
"""

import numpy as np
import pandas as pd

METRICS = ("r2", "rmse", "mape")
RESAMPLES_AT_ONCE = 32


def group_sums(observed: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the (groups, 5) sums of each group, in order of first appearance.

    They are the number of rows, and the sums of the centred values, of their squares, of the squared errors and of the
    absolute relative errors.
    """
    centred = observed - observed.mean()
    errors = predicted - observed
    relative_errors = np.abs(errors) / np.where(observed == 0, np.nan, np.abs(observed))
    group = pd.factorize(groups)[0]
    sums = [np.bincount(group, term) for term in (centred, centred**2, errors**2, relative_errors)]
    return np.column_stack([np.bincount(group), *sums])


def from_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Return each of the `METRICS`, from sums along the last axis.

    MAPE is in percent, and NaN if a value is zero. R² is NaN if the values are all equal.
    """
    count, centred, squares, squared_errors, relative_errors = np.moveaxis(sums, -1, 0)
    total_squares = squares - centred**2 / count
    r2 = 1 - squared_errors / np.where(total_squares > 1e-12 * squares, total_squares, np.nan)
    return {"r2": r2, "rmse": np.sqrt(squared_errors / count), "mape": 100 * relative_errors / count}


def score(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return each of the `METRICS` over all the rows."""
    (sums,) = group_sums(observed, predicted, np.zeros(len(observed), int))
    return {name: float(value) for name, value in from_sums(sums).items()}


def resampled_sums(sums: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """Return (resamples, ...) totals over groups drawn with replacement, from the sums (groups, ...) of each group."""
    random = np.random.default_rng([seed, 3])
    groups = len(sums)
    totals = np.empty((resamples, sums[0].size))
    for start in range(0, resamples, RESAMPLES_AT_ONCE):
        block = totals[start : start + RESAMPLES_AT_ONCE]
        times_drawn = [np.bincount(random.integers(groups, size=groups), minlength=groups) for _ in block]
        block[:] = np.array(times_drawn, float) @ sums.reshape(groups, -1)
    return totals.reshape(resamples, *sums.shape[1:])


def percentile_limits(resampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two limits of the central 95% of the finite values in each column, or NaN if it has none."""
    limits = np.full((2, resampled.shape[1]), np.nan)
    for column, values in enumerate(resampled.T):
        finite = values[np.isfinite(values)]
        if len(finite):
            limits[:, column] = np.percentile(finite, [2.5, 97.5])
    return limits[0], limits[1]


def bootstrap(sums: np.ndarray, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Return 95% cluster-bootstrap limits, as `r2_low`, `r2_high` and so on, from (groups, outputs, 5) sums."""
    limits = {}
    for name, resampled in from_sums(resampled_sums(sums, resamples, seed)).items():
        limits[f"{name}_low"], limits[f"{name}_high"] = percentile_limits(resampled)
    return limits
