"""The Gaussian process, against finite differences, against scikit-learn's, and sparse against exact."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel

from osseo.surrogate.learners import gaussian
from osseo.surrogate.learners.kernels import Covariance
from osseo.surrogate.validation import calibration

FEATURES = 3


def formula(x):
    return 50 + 10 * (np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] / 2 + x[:, 2])


def noisy_sample(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1.7, 1.7, (rows, FEATURES))
    return x, formula(x) + random.normal(0, 0.3, rows)


def scikit_learn_process(covariance, x, y):
    """Return scikit-learn's regressor with the same hyperparameters. Its constant comes from `DotProduct`."""
    radial = ConstantKernel(covariance.matern_variance) * Matern(np.sqrt(5) / covariance.stretch, nu=2.5)
    linear = ConstantKernel(covariance.slope_variance) * DotProduct(sigma_0=covariance.slope_variance**-0.5)
    kernel = radial + linear + WhiteKernel(covariance.noise_variance)
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True).fit(x, y)


def posterior_and_point(seed):
    """Return the posterior of the hyperparameters for a sample, and random logarithms of hyperparameters."""
    x, y = noisy_sample(40, seed)
    posterior = gaussian.HyperparameterPosterior(x, stats.zscore(y))
    return posterior, posterior.prior_mean + np.random.default_rng(seed).normal(size=FEATURES + 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_finite_differences(seed):
    posterior, point = posterior_and_point(seed)
    _, gradient = posterior.cost_and_gradient(point)

    def cost(logarithms):
        return posterior.cost_and_gradient(logarithms)[0]

    step = 1e-5
    central = (optimize.approx_fprime(point, cost, step) + optimize.approx_fprime(point, cost, -step)) / 2
    assert gradient == pytest.approx(central, rel=1e-5, abs=1e-5)


def test_the_cost_is_scikit_learns_marginal_likelihood_with_the_prior():
    posterior, point = posterior_and_point(0)
    covariance = Covariance(np.exp(point[:FEATURES]), *np.exp(point[FEATURES:]))
    log_likelihood = scikit_learn_process(covariance, posterior.x, posterior.y).log_marginal_likelihood()
    constant = len(posterior.y) * np.log(2 * np.pi) / 2
    penalty = np.sum(((point - posterior.prior_mean) / posterior.prior_deviation) ** 2) / 2
    cost, _ = posterior.cost_and_gradient(point)
    assert cost == pytest.approx(-log_likelihood - constant + penalty, rel=1e-9)


def test_the_mean_and_the_deviation_are_scikit_learns():
    x, y = noisy_sample(80)
    new, _ = noisy_sample(200, seed=1)
    covariance = gaussian.fit_covariance(x, y, seed=0)
    mean, deviation = scikit_learn_process(covariance, x, y).predict(new, return_std=True)
    assert gaussian.gaussian_process(x, y, seed=0)(new) == pytest.approx(mean, rel=1e-7)
    assert y.std() * calibration._spread(covariance, x)(new) == pytest.approx(deviation, rel=1e-6)


def test_the_sparse_weights_are_the_exact_ones_if_every_row_is_a_centre(monkeypatch):
    monkeypatch.setattr(gaussian, "BLOCK_ROWS", 25)
    x, y = noisy_sample(60)
    y = stats.zscore(y)
    covariance = Covariance(np.full(FEATURES, 1.5), 1.0, 0.1, 1e-3)
    exact = np.linalg.solve(covariance.with_noise(x), y)
    sparse = gaussian._sparse_weights(covariance, x, x, y)
    assert sparse == pytest.approx(exact, abs=1e-3 * np.abs(exact).max())


def test_the_sparse_form_is_near_the_exact_one_and_learns_from_all_the_rows(monkeypatch):
    monkeypatch.setattr(gaussian, "TUNING_ROWS", 100)
    x, y = noisy_sample(600)
    new, _ = noisy_sample(500, seed=1)
    exact = gaussian.gaussian_process(x, y, seed=0)
    monkeypatch.setattr(gaussian, "EXACT_ROWS", 200)
    sparse = gaussian.gaussian_process(x, y, seed=0)
    of_a_third = gaussian.gaussian_process(x[:200], y[:200], seed=0)

    def distance(first, second):
        return np.sqrt(np.mean((first(new) - second(new)) ** 2))

    assert (len(exact.centres), len(sparse.centres)) == (600, 200)
    assert distance(sparse, exact) < distance(exact, formula)
    assert distance(sparse, formula) < distance(of_a_third, formula)
