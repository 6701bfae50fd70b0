"""This module fits a Gaussian process with a linear trend and a Matérn 5/2 kernel with a length scale per feature.

The methods are those of Rasmussen and Williams (2006), chapters 2, 5 and 8. scikit-learn's version keeps a gradient of
rows × rows × features and has no sparse form, so it does not reach the sizes of a large campaign.
"""

import numpy as np
from scipy import linalg, optimize

from .kernels import Covariance, matern_and_decline, squared_distances
from .predictors import Kernel

Array = np.ndarray

TUNING_ROWS = 400
"""The hyperparameters are fitted on at most this many rows."""
EXACT_ROWS = 1200
"""With more rows than this, all are still used, but only this many are centres of kernels (subset of regressors)."""
BLOCK_ROWS = 2000
"""The sparse form takes in this many rows at a time, which bounds its memory."""


def gaussian_process(x: Array, y: Array, seed: int) -> Kernel:
    """Return the posterior mean, given (rows, features) standardised features and (rows,) values."""
    covariance = fit_covariance(x, y, seed)
    mean = y.mean()
    deviation = y.std() or 1.0
    order = np.random.default_rng(seed).permutation(len(y))
    x = x[order]
    y = (y[order] - mean) / deviation
    centres = x[:EXACT_ROWS]
    if len(y) <= EXACT_ROWS:
        weights = linalg.cho_solve(linalg.cho_factor(covariance.with_noise(x)), y)
    else:
        weights = _sparse_weights(covariance, centres, x, y)
    weights *= deviation
    # The linear and constant parts of the covariance sum to one linear function.
    return Kernel(
        centres=centres * covariance.stretch,
        stretch=covariance.stretch,
        weights=covariance.matern_variance * weights,
        slopes=covariance.slope_variance * weights @ centres,
        offset=np.array(mean + weights.sum()),
        shape=np.array("matern"),
    )


def fit_covariance(x: Array, y: Array, seed: int) -> Covariance:
    """Return the most probable covariance function of the standardised values, from a sample of the rows."""
    rows = np.random.default_rng(seed).permutation(len(y))[:TUNING_ROWS]
    posterior = HyperparameterPosterior(x[rows], (y[rows] - y.mean()) / (y.std() or 1.0))
    best = optimize.minimize(
        posterior.cost_and_gradient,
        posterior.prior_mean,
        jac=True,
        method="L-BFGS-B",
        bounds=posterior.bounds,
        options={"ftol": 1e-6},
    )
    return _covariance(best.x)


class HyperparameterPosterior:
    """The posterior density of the logarithms of the hyperparameters, given standardised features and values.

    The hyperparameters are the fields of `Covariance` in order: each feature's stretch, and then the three variances.
    Their logarithms have weak normal priors, which keep small samples from being overfitted.
    """

    def __init__(self, x: Array, y: Array) -> None:
        self.x = x
        self.y = y
        self.products = x @ x.T
        features = x.shape[1]
        self.prior_mean = np.log([0.3] * features + [1.0, 0.1, 1e-3])
        self.prior_deviation = np.array([1.5] * features + [2.0, 2.0, 3.0])
        self.bounds = np.log([(1e-3, 30.0)] * features + [(1e-4, 1e4), (1e-6, 10.0), (1e-7, 2.0)])

    def cost_and_gradient(self, logarithms: Array) -> tuple[float, Array]:
        """Return the negative logarithm of the density, up to a constant, and its gradient.

        Values without noise, such as the load levels of one case, make the matrix nearly singular. The cost's rounding
        error is then as large as the optimiser's tolerance, and decides where it stops. So a mere change in the order
        of this arithmetic changes the widths of prediction intervals.
        """
        covariance = _covariance(logarithms)
        stretched = self.x * covariance.stretch
        # The gradient needs the parts of the covariance matrix one by one.
        radial, decline = matern_and_decline(squared_distances(stretched, stretched), covariance.matern_variance)
        linear = covariance.slope_variance * self.products
        matrix = radial + linear
        matrix += 1
        matrix[np.diag_indices_from(matrix)] += covariance.noise_variance

        cholesky = linalg.cholesky(matrix, lower=True, check_finite=False)
        inverse, _ = linalg.lapack.dpotri(cholesky, lower=True)
        inverse += np.tril(inverse, -1).T  # LAPACK fills only the lower triangle.
        weights = inverse @ self.y
        cost = self.y @ weights / 2 + np.log(np.diag(cholesky)).sum()

        # Each `by_` array is twice the derivative of the cost with respect to what it names.
        by_matrix = inverse - np.outer(weights, weights)
        # A squared distance changes with the logarithm of a stretch by twice the squared difference in that feature.
        # The sum over all the pairs of rows is then a quadratic form in the Laplacian of these pair weights.
        pair_weights = decline * by_matrix
        laplacian = pair_weights.sum(axis=1)[:, None] * stretched - pair_weights @ stretched
        by_stretch = -2 * np.einsum("ij,ij->j", stretched, laplacian) / 3
        by_variances = [
            np.vdot(by_matrix, radial),
            np.vdot(by_matrix, linear),
            covariance.noise_variance * np.trace(by_matrix),
        ]
        gradient = np.append(by_stretch, by_variances) / 2

        z_scores = (logarithms - self.prior_mean) / self.prior_deviation
        return cost + z_scores @ z_scores / 2, gradient + z_scores / self.prior_deviation


def _covariance(logarithms: Array) -> Covariance:
    values = np.exp(logarithms)
    return Covariance(values[:-3], *values[-3:])


def _sparse_weights(covariance: Covariance, centres: Array, x: Array, y: Array) -> Array:
    """Return the (centres,) weights of the subset-of-regressors approximation.

    That is ridge regression on each row's covariances with the centres, whitened by the centres' covariance matrix.
    """
    identity = np.eye(len(centres))
    jitter = max(1e-3 * covariance.noise_variance, 1e-11 * covariance.matern_variance, 1e-9)
    cholesky = linalg.cholesky(covariance(centres, centres) + jitter * identity, lower=True)
    normal_matrix = covariance.noise_variance * identity
    right_side = np.zeros(len(centres))
    for start in range(0, len(y), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        whitened = linalg.solve_triangular(cholesky, covariance(x[rows], centres).T, lower=True, check_finite=False)
        normal_matrix += whitened @ whitened.T
        right_side += whitened @ y[rows]
    whitened_weights = linalg.cho_solve(linalg.cho_factor(normal_matrix), right_side)
    return linalg.solve_triangular(cholesky, whitened_weights, lower=True, trans="T")
