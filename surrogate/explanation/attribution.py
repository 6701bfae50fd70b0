"""This module finds what each input adds to a prediction, as Shapley values on the scale that the model learned.

The values come from the explainers of the `shap` library. It takes seconds to import, so only the workers import it.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import call

import numpy as np
import pandas as pd

from osseo.surrogate.data import Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.kernels import gaussian, squared_distances
from osseo.surrogate.learners.pipeline import Pipeline
from osseo.surrogate.learners.predictors import Kernel, Predictor, Trees

Array = np.ndarray
Game = Callable[[Array], Array]
"""A function from (coalitions, players) ones and zeros to the (coalitions, rows) mean predictions of some rows.

shap explains this in place of the predictor. That lets a player own several columns, and the background have weights.
"""

BACKGROUND_ROWS = 30
TASK_ROWS = 75
"""One task explains this many rows together."""
EXACT_PLAYERS = 9
"""Up to this many players, every coalition is tried. With more players, equally many coalitions are sampled."""
EXACT_GAUSSIAN_PLAYERS = 14
"""The same limit for a predictor with a Gaussian kernel, such as an SVR, whose coalitions cost far less."""
SAMPLES_PER_PLAYER = 8
"""At least this many coalitions are sampled for each player, since too few would not determine the values."""
MOST_KERNEL_VALUES = 1e9
"""With the physical method, fewer rows are explained where an output would take more work than this."""
TREE_COST = 20
"""Descending one tree takes about as long as computing this many kernel values."""
BLOCK_VALUES = 2**21
"""Coalitions are evaluated in blocks whose rows hold about this many values."""
NO_PLAYER = -1
"""The player number of a column that never varies."""


@dataclass(frozen=True, eq=False)
class Background:
    """The rows from which an absent player takes its values."""

    rows: Array
    """(rows, columns)"""
    weights: Array
    """(rows,) with a sum of one."""


@dataclass(frozen=True, eq=False)
class _Explanation:
    """The work of explaining one output."""

    output: str
    inputs: list[str]
    """The input that each player belongs to."""
    tasks: list[Callable[[], Array]]
    """Each returns the (rows, players) Shapley values of some rows."""


def importances(
    data: Dataset, recipes: Sequence[Recipe], pipelines: Sequence[Pipeline], rows: int, executor: Executor
) -> pd.DataFrame:
    """Return each input's mean absolute Shapley value over a sample of rows, and its percentage of the output's total.

    Each input is one player. With the paper's method each one-hot column is a player, and their means are summed.
    """
    explanations = [_plan(data, recipe, pipeline, rows) for recipe, pipeline in zip(recipes, pipelines, strict=True)]
    tasks = [task for explanation in explanations for task in explanation.tasks]
    results = iter(list(executor.map(call, tasks)))
    tables = []
    for explanation in explanations:
        values = np.vstack(list(islice(results, len(explanation.tasks))))
        means = pd.Series(np.abs(values).mean(axis=0)).groupby(explanation.inputs).sum().sort_values(ascending=False)
        columns = {
            "output": explanation.output,
            "input": means.index,
            "mean_abs_shap": means.to_numpy(),
            "percent": 100 * means.to_numpy() / (means.sum() or 1),
            "rows": len(values),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def _plan(data: Dataset, recipe: Recipe, pipeline: Pipeline, rows: int) -> _Explanation:
    """Choose one output's players, rows and explainer, and divide the rows into tasks."""
    x = recipe.matrices(data).x
    predictor = pipeline.predictor
    paper = recipe.method == "paper"
    features = pipeline.features
    input_of_column = np.repeat([feature.name for feature in features], [feature.width for feature in features])
    players = np.arange(x.shape[1]) if paper else pd.factorize(input_of_column)[0]
    players = np.where(np.ptp(x, axis=0) > 0, players, NO_PLAYER)
    inputs = [input_of_column[columns][0] for columns in _columns_of_players(players)]

    random = np.random.default_rng(recipe.seed)
    sample = random.permutation(x)[: rows if paper else _affordable_rows(predictor, players, rows)]
    batches = [sample[start : start + TASK_ROWS] for start in range(0, len(sample), TASK_ROWS)]
    tasks: list[Callable[[], Array]]
    if paper and isinstance(predictor, Trees):
        tasks = [partial(tree_values, predictor, players, batch) for batch in batches]
    else:
        background = _clustered_background(x, recipe.seed) if paper else _random_background(x, random)
        tasks = [partial(shapley_values, predictor, players, background, batch) for batch in batches]
    return _Explanation(recipe.output.name, inputs, tasks)


def shapley_values(predictor: Predictor, players: Array, background: Background, x: Array) -> Array:
    """Return the (rows, players) Shapley values of the rows `x`. `players` gives each column's player number.

    The values are exact for up to `EXACT_PLAYERS` players, or `EXACT_GAUSSIAN_PLAYERS` with a Gaussian kernel.
    """
    columns_of_players = _columns_of_players(players)
    count = len(columns_of_players)
    if not count:
        return np.zeros((len(x), 0))
    if isinstance(predictor, Kernel) and predictor.shape == "gaussian":
        mean_predictions = partial(_mean_gaussian_predictions, predictor, background)
        most_exact = EXACT_GAUSSIAN_PLAYERS
    else:
        mean_predictions = partial(_mean_predictions, predictor, background)
        most_exact = EXACT_PLAYERS

    def game(rows: Array, coalitions: Array) -> Array:
        return mean_predictions(coalitions @ columns_of_players > 0, rows)

    if count <= most_exact:
        return _exact_values(partial(game, x), count)
    np.random.seed(0)  # shap samples coalitions from the global generator.
    # Each row gets a sample of its own, so that the errors average out over the rows.
    return np.array([_sampled_values(partial(game, row[None]), count) for row in x])


def _exact_values(game: Game, players: int) -> Array:
    """Return the (rows, players) Shapley values from shap's ExactExplainer, which tries every coalition."""
    import shap

    def masker(present: Array, everyone: Array) -> Array:
        return (present * everyone)[None]

    explanation = shap.ExactExplainer(game, masker)(np.ones((1, players)), silent=True)
    return explanation.values.reshape(players, -1).T


def _sampled_values(game: Game, players: int) -> Array:
    """Return the (players,) Shapley values of a game of one row, as shap's KernelExplainer estimates them."""
    import shap

    nobody = np.zeros((1, players))
    everyone = np.ones((1, players))
    # shap rounds values below 1e-10 to zero, so it gets the predictions in units of their own size.
    unit = np.abs(game(np.vstack([nobody, everyone]))).max() or 1.0
    explainer = shap.KernelExplainer(lambda coalitions: game(coalitions)[:, 0] / unit, nobody)
    samples = max(2**EXACT_PLAYERS, SAMPLES_PER_PLAYER * players)
    return unit * explainer.shap_values(everyone[0], nsamples=samples, l1_reg=0, silent=True)


def _columns_of_players(players: Array) -> Array:
    """Return a (players, columns) mask of the columns that each player owns."""
    return players == np.unique(players[players != NO_PLAYER])[:, None]


def _mean_predictions(predictor: Predictor, background: Background, masks: Array, x: Array) -> Array:
    """Return (masks, rows) mean predictions, with each mask's columns from `x` and the rest from the background."""
    block_count = 1 + masks.size * len(x) * len(background.rows) // BLOCK_VALUES
    predictions = []
    for block in np.array_split(masks, min(block_count, len(masks))):
        mixed = np.where(block[:, None, None], x[:, None], background.rows)  # (masks, rows, background, columns)
        predictions.append(predictor(mixed.reshape(-1, x.shape[1])))
    return np.concatenate(predictions).reshape(len(masks), len(x), -1) @ background.weights


def _mean_gaussian_predictions(kernel: Kernel, background: Background, masks: Array, x: Array) -> Array:
    """Return what `_mean_predictions` does, much faster, for a predictor with a Gaussian kernel.

    That kernel is a product over the columns, so the background's factor is averaged once for all the rows.
    """

    def factor(rows: Array, columns: Array) -> Array:
        return gaussian(squared_distances((rows * kernel.stretch)[:, columns], kernel.centres[:, columns]))

    radial = []
    for mask in masks:
        absent = background.weights @ factor(background.rows, ~mask)  # (centres,)
        radial.append(factor(x, mask) @ (kernel.weights * absent))
    linear_present = masks @ (x * kernel.slopes).T
    linear_absent = ~masks @ (background.weights @ background.rows * kernel.slopes)
    return np.array(radial) + linear_present + linear_absent[:, None] + kernel.offset


def tree_values(trees: Trees, players: Array, x: Array) -> Array:
    """Return the (rows, players) Shapley values from shap's TreeExplainer, where each player is one column.

    It needs no background: where a column is absent, a row goes down the tree as the training rows did.
    """
    import shap

    described = []
    for start, stop in zip(trees.roots, [*trees.roots[1:], len(trees.value)], strict=True):
        children = trees.children[start:stop] - start
        is_leaf = children[:, :1] == np.arange(stop - start)[:, None]
        left, right = np.where(is_leaf, -1, children).T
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
    return explainer.shap_values(x)[:, players != NO_PLAYER]


def _affordable_rows(predictor: Predictor, players: Array, wanted: int) -> int:
    """Return how many of the wanted rows to explain, so that a large model stays near `MOST_KERNEL_VALUES`."""
    cost = len(predictor.roots) * TREE_COST if isinstance(predictor, Trees) else len(predictor.weights) + 1
    coalitions = 2 ** min(len(set(players.tolist())), EXACT_PLAYERS)
    affordable = int(MOST_KERNEL_VALUES / (cost * coalitions * BACKGROUND_ROWS))
    return min(wanted, max(BACKGROUND_ROWS, affordable))


def _random_background(x: Array, random: np.random.Generator) -> Background:
    rows = random.permutation(x)[:BACKGROUND_ROWS]
    return Background(rows, np.full(len(rows), 1 / len(rows)))


def _clustered_background(x: Array, seed: int) -> Background:
    """Return k-means centres weighted by their members, with each coordinate moved to the nearest value that occurs."""
    from sklearn.cluster import KMeans

    clusters = KMeans(min(BACKGROUND_ROWS, len(np.unique(x, axis=0))), random_state=seed).fit(x)
    nearest = np.array([np.abs(x - centre).argmin(axis=0) for centre in clusters.cluster_centers_])
    members = np.bincount(clusters.labels_, minlength=len(nearest))
    return Background(np.take_along_axis(x, nearest, axis=0), members / len(x))
