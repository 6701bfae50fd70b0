"""Sizing one output's intervals by the errors of cross-validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import linalg

from osseo.surrogate.data import Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.gaussian import Prior, tuned_on_sample
from osseo.surrogate.trained.intervals import TEMPERING, Interval, Spread

Array = np.ndarray

MOST_CENTRES = 300
"""The spread sees a sample of at most this many rows, which keeps a prediction quick."""


def calibrate(
    data: Dataset, masks: Array, recipe: Recipe, errors: Sequence[Array], confidence: float, crowding: Array | None
) -> Interval:
    """Return the interval at the nodes, from the `errors` of the rows in each of the masks.

    Each error is divided by the tempered spread that its row had in its fold. The multiple is the quantile of these,
    with each group counting equally, at a level raised by (groups + 1) / groups as in conformal prediction.
    Crowded cases count by their weights in `crowding` instead, and as so many groups as those are worth.
    """
    _, x, y = recipe.matrices(data)
    case = np.arange(len(data)) if recipe.transform.scale else data.expand(np.arange(len(data)))
    centres = np.random.default_rng([recipe.seed, 7]).permutation(len(x))[:MOST_CENTRES]
    prior, group = tuned_on_sample(x, y, recipe.seed), pd.factorize(data.groups)[0][case]
    weight = 1 / np.bincount(group)[group] if crowding is None else crowding[case]
    ratios, weights = [], []
    for mask, own in zip(masks[:, case], errors, strict=True):
        ratios.append(own / _spread(prior, x[centres[~mask[centres]]])(x[mask]) ** TEMPERING)
        weights.append(weight[mask])
    totals = np.bincount(group, weight * masks[:, case].any(axis=0))
    groups = round(totals.sum() ** 2 / (totals @ totals))
    level = min(1.0, confidence * (groups + 1) / groups)
    multiple = np.quantile(np.concatenate(ratios), level, weights=np.concatenate(weights), method="inverted_cdf")
    return Interval(float(multiple), _spread(prior, x[centres]))


def too_few(groups: int, confidence: float) -> str:
    """Return a sentence if so few groups cannot support intervals of this level, or else nothing."""
    if (needed := int(np.ceil(confidence / (1 - confidence) - 1e-9))) <= groups:
        return ""
    return (
        f"{groups} development groups are too few for {100 * confidence:g}% intervals, which need {needed}: "
        f"expect these to cover about {100 * groups / (groups + 1):.0f}%."
    )


def _spread(prior: Prior, centres: Array) -> Spread:
    lower = linalg.cholesky(prior(centres, centres) + prior.noise * np.eye(len(centres)), lower=True)
    whitening = linalg.solve_triangular(lower, np.eye(len(centres)), lower=True).T
    return Spread(centres, prior.stretch, np.array([prior.variance, prior.steepness, prior.noise]), whitening)
