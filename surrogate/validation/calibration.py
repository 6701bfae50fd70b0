"""This module sizes one output's prediction intervals, by a pooled quantile of normalised cross-validation residuals.

The residuals come from models that were fitted without a fold, while the intervals surround a model that is fitted to
all the cases. So this is an empirical calibration, and has none of the coverage guarantees of conformal prediction.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import linalg

from osseo.surrogate.data import Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.gaussian import fit_covariance
from osseo.surrogate.learners.kernels import Covariance
from osseo.surrogate.trained.intervals import TEMPERING, Interval, Spread

Array = np.ndarray

MOST_CENTRES = 300
"""The spread sees a sample of at most this many rows, which keeps a prediction quick."""


def calibrate(
    data: Dataset, masks: Array, recipe: Recipe, errors: Sequence[Array], confidence: float, crowding: Array | None
) -> Interval:
    """Return the interval at the nodes, from the absolute `errors` of the rows in each of the (folds, cases) masks.

    Each error is divided by the tempered spread that its row had in its fold. The interval's multiple is a quantile of
    these ratios, pooled over the folds with each group counting equally. Its level is the confidence, raised by
    (groups + 1) / groups to allow for a finite sample. Crowded cases count by their weights in `crowding` instead.
    """
    _, x, y = recipe.matrices(data)
    covariance = fit_covariance(x, y, recipe.seed)
    centres = np.random.default_rng([recipe.seed, 7]).permutation(len(x))[:MOST_CENTRES]
    case_of_row = recipe.per_row(data, np.arange(len(data)))
    row_masks = masks[:, case_of_row]
    group = pd.factorize(data.groups)[0][case_of_row]
    row_weights = 1 / np.bincount(group)[group] if crowding is None else crowding[case_of_row]

    ratios = []
    weights = []
    for mask, fold_errors in zip(row_masks, errors, strict=True):
        spread = _spread(covariance, x[centres[~mask[centres]]])
        ratios.append(fold_errors / spread(x[mask]) ** TEMPERING)
        weights.append(row_weights[mask])

    # This is Kish's effective number of the groups that have errors. With equal weights it is their count.
    group_weights = np.bincount(group, np.where(row_masks.any(axis=0), row_weights, 0))
    groups = round(group_weights.sum() ** 2 / (group_weights @ group_weights))
    level = min(1.0, confidence * (groups + 1) / groups)
    multiple = np.quantile(np.concatenate(ratios), level, weights=np.concatenate(weights), method="inverted_cdf")
    return Interval(float(multiple), _spread(covariance, x[centres]))


def too_few(groups: int, confidence: float) -> str:
    """Return a sentence if so few groups cannot support intervals of this level, and otherwise an empty string."""
    needed = int(np.ceil(confidence / (1 - confidence) - 1e-9))
    if groups >= needed:
        return ""
    return (
        f"{groups} development groups are too few for {100 * confidence:g}% intervals, which need {needed}: "
        f"expect these to cover about {100 * groups / (groups + 1):.0f}%."
    )


def _spread(covariance: Covariance, centres: Array) -> Spread:
    """Return the standard deviation of a Gaussian process with this covariance that is observed at the centres."""
    cholesky = linalg.cholesky(covariance.with_noise(centres), lower=True)
    whitening = linalg.solve_triangular(cholesky, np.eye(len(centres)), lower=True).T
    variances = np.array([covariance.matern_variance, covariance.slope_variance, covariance.noise_variance])
    return Spread(centres, covariance.stretch, variances, whitening)
