"""Shapley values: what each input adds to a prediction, on the scale that the model learned."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from osseo.surrogate.data import Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Pipeline
from osseo.surrogate.learners.predictors import Kernel, Predictor, Trees, gaussian, squared_distances

Array = np.ndarray

BACKGROUND_ROWS = 30
TASK_ROWS = 75
EXACT_PLAYERS, EXACT_GAUSSIAN_PLAYERS = 9, 14
"""Up to this many players all coalitions are tried. Beyond it, shap's KernelExplainer samples them."""
WORK = 1e9
"""Where a model is so large that an output would take more kernel values than this, fewer rows are explained."""


def importances(
    data: Dataset, recipes: Sequence[Recipe], pipelines: Sequence[Pipeline], rows: int, executor: Executor
) -> pd.DataFrame:
    """Each input's mean absolute Shapley value, and its percentage of the output's total.

    Each input is one player. With the paper's method each one-hot column is, and their means are summed.
    """
    tasks, owners = [], {}
    for recipe, pipeline in zip(recipes, pipelines, strict=True):
        x = recipe.matrices(data)[1]
        widths = [1 if feature.table is None else feature.table.shape[1] for feature in pipeline.features]
        owner = np.repeat([feature.name for feature in pipeline.features], widths)
        players = np.arange(len(owner)) if recipe.method == "paper" else pd.factorize(owner)[0]
        players = np.where(np.ptp(x, axis=0) > 0, players, -1)
        owners[recipe.target.name] = [owner[players == player][0] for player in np.unique(players[players >= 0])]
        random = np.random.default_rng(recipe.seed)
        sample = random.permutation(x)[
            : rows if recipe.method == "paper" else _affordable(pipeline.predictor, players, rows)
        ]
        background = _summary(x, recipe.seed) if recipe.method == "paper" else _sample(x, random)
        explain = partial(shapley_values, pipeline.predictor, players, *background)
        if recipe.method == "paper" and isinstance(pipeline.predictor, Trees):
            explain = partial(_tree_values, pipeline.predictor, players)
        tasks += [(recipe.target.name, explain, sample[at : at + TASK_ROWS]) for at in range(0, len(sample), TASK_ROWS)]
    names, explainers, samples = zip(*tasks, strict=True)
    parts = list(executor.map(_call, explainers, samples))
    tables = []
    for output, inputs in owners.items():
        values = np.vstack([part for name, part in zip(names, parts, strict=True) if name == output])
        means = pd.Series(np.abs(values).mean(axis=0)).groupby(inputs).sum().sort_values(ascending=False)
        shares = 100 * means.to_numpy() / (means.sum() or 1)
        tables.append(
            pd.DataFrame(
                {
                    "output": output,
                    "input": means.index,
                    "mean_abs_shap": means.to_numpy(),
                    "percent": shares,
                    "rows": len(values),
                }
            )
        )
    return pd.concat(tables)


def shapley_values(predictor: Predictor, players: Array, background: Array, weights: Array, x: Array) -> Array:
    """(rows, players). `players` numbers the columns, with -1 for one that never varies.

    A player that is absent takes its values from the weighted background rows.
    """
    owns = players == np.unique(players[players >= 0])[:, None]
    count, separable = len(owns), isinstance(predictor, Kernel) and predictor.shape == "gaussian"
    worth = partial(_separable_worth if separable else _worth, predictor, background, weights)
    if count > (EXACT_GAUSSIAN_PLAYERS if separable else EXACT_PLAYERS):
        return _sampled_values(worth, owns, x)
    present = np.arange(2**count)[:, None] >> np.arange(count) & 1
    sizes = present.sum(axis=1, keepdims=True)
    shares = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0])
    return worth(present @ owns > 0, x).T @ np.where(present, shares[sizes - 1], -shares[sizes])


def _worth(predictor: Predictor, background: Array, weights: Array, masks: Array, x: Array) -> Array:
    """The mean prediction with each mask's columns from `x`, (masks, rows)."""
    steps = np.array_split(masks, 1 + masks.size * len(x) * len(background) // 2**21)
    mixed = (np.where(step[:, None, None], x[:, None], background).reshape(-1, x.shape[1]) for step in steps)
    return np.concatenate([predictor(rows) for rows in mixed]).reshape(len(masks), len(x), -1) @ weights


def _separable_worth(kernel: Any, background: Array, weights: Array, masks: Array, x: Array) -> Array:
    """As `_worth`. A Gaussian is a product over columns, so the background is averaged once for all rows."""

    def part(rows: Array, mask: Array) -> Array:
        return gaussian(squared_distances((rows * kernel.stretch)[:, mask], kernel.centres[:, mask]))

    bumps = np.array([part(x, mask) @ (kernel.weights * (weights @ part(background, ~mask))) for mask in masks])
    return (
        bumps
        + masks @ (x * kernel.slopes).T
        + (~masks @ (weights @ background * kernel.slopes))[:, None]
        + kernel.offset
    )


def _sampled_values(worth: Callable[[Array, Array], Array], owns: Array, x: Array) -> Array:
    import shap

    nobody, values = np.zeros((1, len(owns))), []
    np.random.seed(0)  # shap draws from the global generator
    for row in x:
        explainer = shap.KernelExplainer(lambda present, row=row: worth(present @ owns > 0, row[None])[:, 0], nobody)
        values.append(explainer.shap_values(nobody[0] + 1, nsamples=2**EXACT_PLAYERS, l1_reg=0, silent=True))
    return np.array(values)


def _tree_values(trees: Trees, players: Array, x: Array) -> Array:
    """From shap's TreeExplainer, for which a column that is absent follows the training rows down the tree."""
    import shap

    described = []
    for start, stop in zip(trees.roots, [*trees.roots[1:], len(trees.value)], strict=True):
        own = trees.children[start:stop] - start
        left, right = np.where(own[:, :1] == np.arange(stop - start)[:, None], -1, own).T
        described.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": trees.feature[start:stop],
                "thresholds": trees.threshold[start:stop].astype(float),
                "values": trees.value[start:stop, None].copy(),
                "node_sample_weight": trees.cover[start:stop].astype(float),
            }
        )
    explainer = shap.TreeExplainer(
        {"trees": described, "input_dtype": np.float32}, feature_perturbation="tree_path_dependent"
    )
    return explainer.shap_values(x)[:, players >= 0]


def _affordable(predictor: Predictor, players: Array, rows: int) -> int:
    size = len(predictor.roots) * 20 if isinstance(predictor, Trees) else len(predictor.weights) + 1
    coalitions = 2 ** min(len(set(players.tolist())), EXACT_PLAYERS)
    return min(rows, max(BACKGROUND_ROWS, int(WORK / (size * coalitions * BACKGROUND_ROWS))))


def _sample(x: Array, random: np.random.Generator) -> tuple[Array, Array]:
    rows = random.permutation(x)[:BACKGROUND_ROWS]
    return rows, np.full(len(rows), 1 / len(rows))


def _summary(x: Array, seed: int) -> tuple[Array, Array]:
    """K-means centres, each coordinate moved to the nearest value that occurs, weighted by their members."""
    from sklearn.cluster import KMeans

    fitted = KMeans(min(BACKGROUND_ROWS, len(np.unique(x, axis=0))), random_state=seed).fit(x)
    nearest = np.array([np.abs(x - centre).argmin(axis=0) for centre in fitted.cluster_centers_])
    return np.take_along_axis(x, nearest, axis=0), np.bincount(fitted.labels_, minlength=len(nearest)) / len(x)


def _call(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x)
