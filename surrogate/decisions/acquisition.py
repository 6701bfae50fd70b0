"""This module serves adaptive campaigns. It measures a Gaussian process's error, and chooses the cases to add.

The choice is by Cohn's criterion: the case is taken that most lowers the variance summed over the design space.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from osseo.surrogate.data import Columns, Dataset, Target
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.gaussian import fit_covariance
from osseo.surrogate.learners.pipeline import encode, numeric
from osseo.surrogate.validation.metrics import score
from osseo.surrogate.validation.splits import grouped_folds

FOLDS = 5


def error_percent(data: Dataset, seed: int, output: Target) -> float:
    """Return the cross-validated MAPE or, for an output that is not positive, the RMSE in percent of its deviation."""
    recipe = _recipe(data, output, seed)
    masks = grouped_folds(data.groups, FOLDS, 1, seed)
    folds = [recipe.predict(recipe.fit(data[~mask]), data[mask]) for mask in masks]
    observed, predicted = np.concatenate(folds, axis=1)
    scores = score(observed, predicted)
    if recipe.transform.log:
        return scores["mape"]
    return float(100 * scores["rmse"] / (observed.std() or 1))


def most_helpful(data: Dataset, candidates: Columns, seed: int, count: int) -> list[int]:
    """Return rows of the candidates, chosen one by one to lower the variance left over all candidates and outputs."""
    posteriors = [_Posterior.of(data, output, candidates, seed) for output in data.targets]
    chosen: list[int] = []
    for _ in range(min(count, len(posteriors[0].covariance))):
        gains = np.sum([posterior.gains() for posterior in posteriors], axis=0)
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        for posterior in posteriors:
            posterior.observe(best)
    return chosen


@dataclass(eq=False)
class _Posterior:
    """One output's uncertainty at the candidates. It is that of relative errors, so that outputs can be added up."""

    covariance: np.ndarray
    """(candidates, candidates)"""
    noise_variance: float

    @classmethod
    def of(cls, data: Dataset, output: Target, candidates: Columns, seed: int) -> "_Posterior":
        """Return the posterior of a Gaussian process that has seen the data."""
        recipe = _recipe(data, output, seed)
        features, x, y = recipe.matrices(data)
        prior = fit_covariance(x, y, seed)
        new = encode(features, numeric(data.inputs, candidates))
        cholesky = linalg.cholesky(prior.with_noise(x), lower=True)
        whitened = linalg.solve_triangular(cholesky, prior(x, new), lower=True)
        # Errors of a logarithm are relative already, so its standardisation is undone.
        unit = y.var() + 1e-12 if recipe.transform.log else 1.0
        return cls(unit * (prior(new, new) - whitened.T @ whitened), unit * prior.noise_variance)

    def gains(self) -> np.ndarray:
        """Return by how much solving each candidate would lower the sum of the variances of all the candidates."""
        squares = np.einsum("ij,ij->j", self.covariance, self.covariance)
        return squares / (self.covariance.diagonal() + self.noise_variance)

    def observe(self, candidate: int) -> None:
        """Lower the covariance as solving this candidate would. That does not depend on its result."""
        row = self.covariance[candidate]
        self.covariance -= np.outer(row, row / (row[candidate] + self.noise_variance))


def _recipe(data: Dataset, output: Target, seed: int) -> Recipe:
    return Recipe.of(data, output, "gaussian-process", "physical", seed)
