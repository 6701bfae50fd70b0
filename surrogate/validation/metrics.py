"""R², RMSE and MAPE, and their bootstrap over groups."""

import numpy as np
import pandas as pd

METRICS = ("r2", "rmse", "mape")
RESAMPLES_AT_ONCE = 32


def group_sums(observed: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """All that the metrics need of each group, (groups, 5), in order of appearance."""
    centred, error = observed - observed.mean(), predicted - observed
    relative = np.abs(error) / np.where(observed == 0, np.nan, np.abs(observed))
    number = pd.factorize(groups)[0]
    return np.stack([np.bincount(number, term) for term in (None, centred, centred**2, error**2, relative)], axis=-1)


def from_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    """MAPE is in percent, and NaN if a value is zero. R² is NaN if the values are all equal."""
    count, centred, squares, errors, relative = np.moveaxis(sums, -1, 0)
    spread = squares - centred**2 / count
    r2 = 1 - errors / np.where(spread > 1e-12 * squares, spread, np.nan)
    return {"r2": r2, "rmse": np.sqrt(errors / count), "mape": 100 * relative / count}


def score(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    sums = group_sums(observed, predicted, np.zeros(len(observed), int))[0]
    return {name: float(value) for name, value in from_sums(sums).items()}


def resampled_sums(sums: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """Totals over groups drawn with replacement, (resamples, ...), from sums (groups, ...)."""
    random, count = np.random.default_rng([seed, 3]), len(sums)
    totals = np.empty((resamples, sums[0].size))
    for start in range(0, resamples, RESAMPLES_AT_ONCE):
        block = totals[start : start + RESAMPLES_AT_ONCE]
        draws = [np.bincount(random.integers(count, size=count), minlength=count) for _ in block]
        block[:] = np.array(draws, float) @ sums.reshape(count, -1)
    return totals.reshape(resamples, *sums.shape[1:])


def percentile_interval(values: np.ndarray) -> tuple[float, float]:
    """The central 95% of the values that are defined."""
    defined = values[np.isfinite(values)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)


def bootstrap(sums: np.ndarray, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """95% cluster-bootstrap limits, as `r2_low`, `r2_high` and so on, from sums (groups, outputs, 5)."""
    return {
        f"{name}_{side}": limits
        for name, values in from_sums(resampled_sums(sums, resamples, seed)).items()
        for side, limits in zip(("low", "high"), np.transpose(list(map(percentile_interval, values.T))), strict=True)
    }
