"""Weights for cases that crowd in a small part of their territory, as the runs of an optimiser do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import spatial

from osseo.surrogate.data import Dataset, Input
from osseo.surrogate.learners.pipeline import numeric

from .territory import Territory, coordinates, inside

Array = np.ndarray

DESIGNS, MOST_DRAWS, FEWEST_DESIGNS = 4096, 16, 100
MOST_CASES = 50_000
CROWDED = 0.5
"""Cases are crowded if their weights are worth fewer equal ones than this share of them."""


def crowd_weights(data: Dataset, territory: Territory, seed: int) -> Array | None:
    """Return (rows,) weights with a mean of one if the cases are crowded, or else None.

    A group's weight is the share of evenly spread designs in the territory that are nearest to it.
    """
    if len(data) > MOST_CASES:
        return None
    varied = [one for one in data.case_inputs if one.varies]
    if len(new := _spread_designs(varied, territory, seed)) < FEWEST_DESIGNS:
        return None
    cases = coordinates(varied, numeric(varied, data.columns), {})[0]
    group = pd.factorize(data.groups)[0]
    sizes = np.bincount(group)
    nearest = np.bincount(group[spatial.KDTree(cases).query(new)[1]], minlength=len(sizes))
    if nearest.sum() ** 2 >= CROWDED * len(sizes) * (nearest @ (nearest - 1)):
        return None
    weights = ((nearest + nearest.mean() / 100) / sizes)[group]
    return weights / weights.mean()


def _spread_designs(inputs: Sequence[Input], territory: Territory, seed: int) -> Array:
    """Return the coordinates of random designs in the territory, which may be a small part of the ranges."""
    random, found = np.random.default_rng([seed, 9]), list[Array]()
    while len(found) < MOST_DRAWS and sum(map(len, found)) < DESIGNS / 4:
        designs = numeric(inputs, {one.name: one.at(random.random(DESIGNS)) for one in inputs})
        found.append(coordinates(inputs, designs, {})[0][inside(territory.outside(inputs, designs), DESIGNS)])
    return np.vstack(found)
