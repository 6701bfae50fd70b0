"""Which further cases would help a Gaussian process most (Cohn's criterion), and how far it still errs."""

import numpy as np
from scipy import linalg

from osseo.surrogate.data import Columns, Dataset, Target
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.gaussian import tuned_on_sample
from osseo.surrogate.learners.pipeline import Transform, encode, numeric
from osseo.surrogate.validation.metrics import score
from osseo.surrogate.validation.splits import grouped_folds


def error_percent(data: Dataset, seed: int, target: Target) -> float:
    """From one grouped cross-validation: MAPE, or for an output that is not positive, RMSE against its spread."""
    recipe, pairs = _recipe(data, target, seed), []
    for mask in grouped_folds(data.groups, 5, 1, seed):
        pairs.append(recipe.predict(recipe.fit(data[~mask]), data[mask]))
    observed, predicted = np.concatenate(pairs, axis=1)
    scores = score(observed, predicted)
    return scores["mape"] if recipe.transform.log else float(100 * scores["rmse"] / (observed.std() or 1))


def most_helpful(data: Dataset, candidates: Columns, seed: int, count: int) -> list[int]:
    """Rows of the candidates, chosen one by one to lower the variance left over all candidates and outputs."""
    covariances, noises = zip(*(_posterior(data, target, candidates, seed) for target in data.targets), strict=True)
    chosen: list[int] = []
    for _ in range(min(count, len(covariances[0]))):
        gains = np.sum(
            [
                np.einsum("ij,ij->j", one, one) / (one.diagonal() + noise)
                for one, noise in zip(covariances, noises, strict=True)
            ],
            axis=0,
        )
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        for one, noise in zip(covariances, noises, strict=True):
            one -= np.outer(one[best], one[best] / (one[best, best] + noise))
    return chosen


def _posterior(data: Dataset, target: Target, candidates: Columns, seed: int) -> tuple[np.ndarray, float]:
    """The candidates' covariance and the noise. They are relative errors, so that outputs can be added up."""
    recipe = _recipe(data, target, seed)
    features, x, y = recipe.matrices(data)
    prior, new = tuned_on_sample(x, y, seed), encode(features, numeric(data.inputs, candidates))
    lower = linalg.cholesky(prior(x, x) + prior.noise * np.eye(len(y)), lower=True)
    explained = linalg.solve_triangular(lower, prior(x, new), lower=True)
    unit = y.var() + 1e-12 if recipe.transform.log else 1.0
    return unit * (prior(new, new) - explained.T @ explained), unit * prior.noise


def _recipe(data: Dataset, target: Target, seed: int) -> Recipe:
    return Recipe(target, "gaussian-process", "physical", Transform.choose(data, target, "physical"), seed)
