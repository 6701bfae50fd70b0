"""The candidate regressors. The first three have the settings of the All-on-4 paper, section 2.4.2.

Each imports its own library, which takes seconds.
"""

import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .gaussian import gaussian_process
from .predictors import Kernel, Network, Predictor, Trees

Array = np.ndarray

MOST_ROWS = 20_000
"""A tree of the forest, or an SVR, sees at most this many rows: their cost grows faster than the rows."""
TREES, MOST_DRAWN = 400, 2_000_000
"""The paper's forest, and the most rows that the trees of ours draw in all, which makes about 80 MB"""


def random_forest(x: Array, y: Array, seed: int, trees: int = TREES) -> Trees:
    from .forest import grow_forest

    return grow_forest(x, y, trees, feature_share=0.8, drawn=min(len(y), MOST_ROWS), seed=seed)


def bounded_forest(x: Array, y: Array, seed: int) -> Trees:
    """A forest that has fewer trees as they grow larger."""
    return random_forest(x, y, seed, min(TREES, MOST_DRAWN // min(len(y), MOST_ROWS)))


def decision_tree(x: Array, y: Array, seed: int) -> Trees:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(random_state=seed).fit(x, y).tree_
    links = tree.children_left, tree.children_right
    return _join(
        [(tree.feature, _float32_below(tree.threshold), *links, tree.value.ravel(), tree.weighted_n_node_samples)]
    )


def xgboost(x: Array, y: Array, seed: int) -> Trees:
    from xgboost import XGBRegressor

    booster = XGBRegressor(
        n_estimators=350,
        max_depth=4,
        learning_rate=0.03,
        subsample=0.85,
        colsample_bytree=0.9,
        reg_lambda=3,
        reg_alpha=0.01,
        random_state=seed,
        n_jobs=1,
    ).fit(x, y)
    trees = json.loads(booster.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    parts = []
    for tree in trees:
        # XGBoost keeps a leaf's value where a split's threshold would be, and goes left if strictly smaller.
        numbers = np.array(tree["split_conditions"], np.float32)
        parts.append(
            (
                tree["split_indices"],
                np.nextafter(numbers, np.float32(-np.inf)),
                tree["left_children"],
                tree["right_children"],
                numbers.astype(float) + float(booster.intercept_[0]) / len(trees),
                tree["sum_hessian"],
            )
        )
    return _join(parts)


def svr(x: Array, y: Array, seed: int) -> Kernel:
    """With standardised targets, since its margin and penalty assume them."""
    from sklearn.svm import SVR

    if len(y) > MOST_ROWS:
        kept = np.random.default_rng(seed).choice(len(y), MOST_ROWS, replace=False)
        x, y = x[kept], y[kept]
    mean, deviation, gamma = y.mean(), y.std() or 1.0, 1 / (x.shape[1] * (x.var() or 1.0))
    fitted = SVR(C=10, epsilon=0.02, gamma=gamma, cache_size=300).fit(x, (y - mean) / deviation)
    stretch = np.full(x.shape[1], gamma**0.5)
    return Kernel(
        fitted.support_vectors_ * stretch,
        stretch,
        deviation * fitted.dual_coef_[0],
        np.zeros_like(stretch),
        np.array(mean + deviation * fitted.intercept_[0]),
        np.array("gaussian"),
    )


def linear(penalty: float, x: Array, y: Array, seed: int) -> Network:
    from sklearn.linear_model import LinearRegression, Ridge

    fitted = (Ridge(penalty) if penalty else LinearRegression()).fit(x, y)
    return Network(np.empty((x.shape[1], 0)), np.empty(0), np.empty(0), fitted.coef_, np.array(fitted.intercept_))


def mlp(x: Array, y: Array, seed: int) -> Network:
    from sklearn.neural_network import MLPRegressor

    mean, deviation = y.mean(), y.std() or 1.0
    with warnings.catch_warnings(action="ignore"):  # that it stopped at its limit of steps
        fitted = MLPRegressor(solver="lbfgs", random_state=seed).fit(x, (y - mean) / deviation)
    (hidden, weights), (biases, offset) = fitted.coefs_, fitted.intercepts_
    return Network(
        hidden, biases, deviation * weights[:, 0], np.zeros(x.shape[1]), np.array(mean + deviation * offset[0])
    )


LEARNERS: dict[str, Callable[[Array, Array, int], Predictor]] = {
    "random-forest": random_forest,
    "xgboost": xgboost,
    "svr": svr,
    "gaussian-process": gaussian_process,
    "decision-tree": decision_tree,
    "linear": partial(linear, 0),
    "ridge": partial(linear, 1),
    "mlp": mlp,
}
BY_METHOD = {"paper": LEARNERS, "physical": LEARNERS | {"random-forest": bounded_forest}}


def _float32_below(values: Array) -> Array:
    rounded = values.astype(np.float32)
    return np.where(rounded > values, np.nextafter(rounded, np.float32(-np.inf)), rounded)


def _join(trees: Sequence[Sequence[Array]]) -> Trees:
    """Each tree is its feature, threshold, left, right, value and cover per node; a leaf's left is -1."""
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    feature, threshold, left, right, value, cover = map(np.concatenate, zip(*trees, strict=True))
    leaf = left < 0
    children = np.where(leaf, np.arange(len(leaf)), np.array([left, right]) + np.repeat(roots, sizes)).T
    return Trees(
        roots,
        np.where(leaf, 0, feature).astype(np.int16),
        threshold,
        np.ascontiguousarray(children, np.int32),
        value,
        cover.astype(np.float32),
    )
