"""This module weights cases that crowd in a small part of their territory, as the runs of an optimiser do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import spatial

from osseo.surrogate.data import Dataset, Input
from osseo.surrogate.learners.pipeline import numeric

from .territory import Territory, coordinates, inside

Array = np.ndarray

DESIGNS = 4096
"""Random designs are drawn this many at a time, until a quarter as many lie in the territory."""
MOST_DRAWS = 16
FEWEST_DESIGNS = 100
"""With fewer designs in the territory than this, no weights can be estimated."""
MOST_CASES = 50_000
CROWDED = 0.5
"""Cases are crowded if the effective sample size of their groups' weights is below this share of the groups."""


def crowd_weights(data: Dataset, territory: Territory, seed: int) -> Array | None:
    """Return (rows,) weights with a mean of one if the cases are crowded, and otherwise None.

    A group's weight is the share of evenly spread designs in the territory that are nearest to it.
    """
    if len(data) > MOST_CASES:
        return None
    varied = [parameter for parameter in data.case_inputs if parameter.varies]
    designs = _designs_in(territory, varied, seed)
    if len(designs) < FEWEST_DESIGNS:
        return None
    _, nearest_case = spatial.KDTree(coordinates(varied, numeric(varied, data.columns))).query(designs)
    group = pd.factorize(data.groups)[0]
    group_sizes = np.bincount(group)
    hits = np.bincount(group[nearest_case], minlength=len(group_sizes))
    # Kish's effective sample size is (Σ w)² / Σ w². For random counts, Σ n (n - 1) estimates Σ w² without bias.
    if hits.sum() ** 2 >= CROWDED * len(group_sizes) * (hits @ (hits - 1)):
        return None
    floor = hits.mean() / 100  # No group is left without any weight.
    weights = ((hits + floor) / group_sizes)[group]
    return weights / weights.mean()


def _designs_in(territory: Territory, inputs: Sequence[Input], seed: int) -> Array:
    """Return the coordinates of random designs in the territory, which may be a small part of the ranges."""
    random = np.random.default_rng([seed, 9])
    draws: list[Array] = []
    while len(draws) < MOST_DRAWS and sum(map(len, draws)) < DESIGNS / 4:
        designs = numeric(inputs, {parameter.name: parameter.at(random.random(DESIGNS)) for parameter in inputs})
        is_inside = inside(territory.outside(inputs, designs), DESIGNS)
        draws.append(coordinates(inputs, designs)[is_inside])
    return np.vstack(draws)
