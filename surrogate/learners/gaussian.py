"""Gaussian-process regression: a Matérn 5/2 kernel with one length per feature, on a random plane.

Rasmussen and Williams (2006), chapters 2, 5 and 8. scikit-learn's version keeps an n × n × features
gradient and has no sparse form, so it does not reach the sizes of a large campaign.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from .predictors import Kernel, matern, squared_distances

Array = np.ndarray

TUNING_ROWS = 400
"""The hyperparameters are fitted on at most this many rows."""
EXACT_ROWS = 1200
"""With more rows, all are still used, but only this many carry a radial function (subset of regressors)."""


@dataclass(frozen=True, eq=False)
class Prior:
    """The covariance of standardised targets."""

    stretch: Array
    variance: float
    steepness: float
    """The variance of the plane's slopes"""
    noise: float

    def radial(self, a: Array, b: Array) -> Array:
        return self.variance * matern(squared_distances(a * self.stretch, b * self.stretch))

    def __call__(self, a: Array, b: Array) -> Array:
        return self.radial(a, b) + self.steepness * (a @ b.T) + 1


def gaussian_process(x: Array, y: Array, seed: int) -> Kernel:
    mean, deviation = y.mean(), y.std() or 1.0
    prior, order = tuned_on_sample(x, y, seed), np.random.default_rng(seed).permutation(len(y))
    x, y = x[order], (y[order] - mean) / deviation
    centres = x[:EXACT_ROWS]
    covariance = prior(centres, centres)
    if len(y) <= EXACT_ROWS:
        weights = linalg.cho_solve(linalg.cho_factor(covariance + prior.noise * np.eye(len(y))), y)
    else:
        weights = _sparse_weights(prior, covariance, centres, x, y)
    weights *= deviation
    return Kernel(
        centres * prior.stretch,
        prior.stretch,
        prior.variance * weights,
        prior.steepness * weights @ centres,
        np.array(mean + weights.sum()),
        np.array("matern"),
    )


def tuned_on_sample(x: Array, y: Array, seed: int) -> Prior:
    """Return the most probable prior of the standardised targets, from a sample of the rows."""
    rows = np.random.default_rng(seed).permutation(len(y))[:TUNING_ROWS]
    return tune(x[rows], (y[rows] - y.mean()) / (y.std() or 1.0))


def tune(x: Array, y: Array) -> Prior:
    """The most probable prior, under weak log-normal beliefs that keep small samples from overfitting."""
    features = x.shape[1]
    belief = np.log([*[0.3] * features, 1.0, 0.1, 1e-3])
    width = np.array([*[1.5] * features, 2.0, 2.0, 3.0])
    products = x @ x.T

    def cost(logs: Array) -> tuple[float, Array]:
        prior = _prior(logs)
        stretched = x * prior.stretch
        squared = squared_distances(stretched, stretched)
        distance = np.sqrt(squared)
        decay = prior.variance * np.exp(-distance)
        slope = (1 + distance) * decay
        radial = slope + squared * decay / 3
        plane = prior.steepness * products
        lower = linalg.cholesky(radial + plane + 1 + prior.noise * np.eye(len(y)), lower=True, check_finite=False)
        inverse = linalg.lapack.dpotri(lower, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        weights = inverse @ y
        pull = inverse - np.outer(weights, weights)  # twice the derivative of the cost by the covariance
        slope *= pull
        by_stretch = np.einsum("ij,ij->j", stretched, slope @ stretched - slope.sum(axis=1)[:, None] * stretched) / 3
        gradient = np.array(
            [*by_stretch, np.vdot(pull, radial) / 2, np.vdot(pull, plane) / 2, prior.noise * np.trace(pull) / 2]
        )
        surprise = (logs - belief) / width
        return y @ weights / 2 + np.log(np.diag(lower)).sum() + surprise @ surprise / 2, gradient + surprise / width

    bounds = np.log([*[(1e-3, 30)] * features, (1e-4, 1e4), (1e-6, 10), (1e-7, 2)])
    return _prior(optimize.minimize(cost, belief, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x)


def _prior(logs: Array) -> Prior:
    values = np.exp(logs)
    return Prior(values[:-3], *values[-3:])


def _sparse_weights(prior: Prior, covariance: Array, centres: Array, x: Array, y: Array) -> Array:
    """Ridge regression on features whitened by the centres' covariance, gathered a block of rows at a time."""
    identity = np.eye(len(centres))
    lower = linalg.cholesky(covariance + max(1e-3 * prior.noise, 1e-11 * prior.variance, 1e-9) * identity, lower=True)
    gram, moment = prior.noise * identity, np.zeros(len(centres))
    for start in range(0, len(y), 2000):
        features = linalg.solve_triangular(
            lower, prior(x[start : start + 2000], centres).T, lower=True, check_finite=False
        )
        gram += features @ features.T
        moment += features @ y[start : start + 2000]
    return linalg.solve_triangular(lower, linalg.cho_solve(linalg.cho_factor(gram), moment), lower=True, trans="T")
