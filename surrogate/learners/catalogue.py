"""These are the candidate regressors. Each takes features (rows, columns), values (rows,) and a seed.

Each is fitted by its library, and then copied into the plain arrays of a predictor. The libraries take seconds to
import, so each function imports only the one that it needs. The random forest, XGBoost and the SVR have the settings
of the All-on-4 paper, section 2.4.2.
"""

import json
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .gaussian import gaussian_process
from .predictors import Kernel, Network, Predictor, Trees

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

Array = np.ndarray

MOST_ROWS = 20_000
"""A tree of the forest, or an SVR, sees at most this many rows, because their cost grows faster than the rows."""
TREES = 400
"""The size of the paper's forest."""
MOST_DRAWN = 1_000_000
"""With the physical method, the trees of a forest draw at most this many rows in all. That bounds its time and size."""


def random_forest(x: Array, y: Array, seed: int, trees: int = TREES) -> Trees:
    """Fit scikit-learn's random forest."""
    from .forest import RandomForest

    # scikit-learn splits no node whose variance is below 2e-16, whatever the output's unit. Dividing by a power of two
    # brings the values to a safe size without rounding them.
    unit = 2.0 ** np.frexp(y.std())[1]
    forest = RandomForest(trees, max_features=0.8, max_samples=min(len(y), MOST_ROWS), random_state=seed)
    forest.fit(x, y / unit)
    # Each tree is freed once it is copied, so that a large forest is not held twice.
    return _join([_copy_tree(forest.estimators_.pop(0), unit / trees) for _ in range(trees)])


def bounded_forest(x: Array, y: Array, seed: int) -> Trees:
    """Fit a random forest that has fewer trees as they grow larger."""
    return random_forest(x, y, seed, min(TREES, MOST_DRAWN // min(len(y), MOST_ROWS)))


def decision_tree(x: Array, y: Array, seed: int) -> Trees:
    """Fit one fully grown regression tree."""
    from sklearn.tree import DecisionTreeRegressor

    return _copy_tree(DecisionTreeRegressor(random_state=seed).fit(x, y), 1.0)


def xgboost(x: Array, y: Array, seed: int) -> Trees:
    """Fit gradient-boosted trees."""
    from xgboost import XGBRegressor

    regressor = XGBRegressor(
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
    saved = json.loads(regressor.get_booster().save_raw("json"))
    saved_trees = saved["learner"]["gradient_booster"]["model"]["trees"]
    intercept_per_tree = float(regressor.intercept_[0]) / len(saved_trees)
    trees = []
    for tree in saved_trees:
        # XGBoost keeps a leaf's value where a split's threshold would be, and goes left if strictly smaller.
        conditions = np.array(tree["split_conditions"], np.float32)
        trees.append(
            _single_tree(
                feature=np.array(tree["split_indices"]),
                threshold=_next_below(conditions),
                children=np.column_stack([tree["left_children"], tree["right_children"]]),
                value=conditions.astype(float) + intercept_per_tree,
                cover=np.array(tree["sum_hessian"]),
            )
        )
    return _join(trees)


def svr(x: Array, y: Array, seed: int) -> Kernel:
    """Fit support vector regression with a Gaussian kernel. Its margin and penalty assume standardised values."""
    from sklearn.svm import SVR

    if len(y) > MOST_ROWS:
        kept = np.random.default_rng(seed).choice(len(y), MOST_ROWS, replace=False)
        x = x[kept]
        y = y[kept]
    mean = y.mean()
    deviation = y.std() or 1.0
    gamma = 1 / (x.shape[1] * (x.var() or 1.0))
    fitted = SVR(C=10, epsilon=0.02, gamma=gamma, cache_size=300).fit(x, (y - mean) / deviation)
    stretch = np.full(x.shape[1], gamma**0.5)
    return Kernel(
        centres=fitted.support_vectors_ * stretch,
        stretch=stretch,
        weights=deviation * fitted.dual_coef_[0],
        slopes=np.zeros_like(stretch),
        offset=np.array(mean + deviation * fitted.intercept_[0]),
        shape=np.array("gaussian"),
    )


def linear(x: Array, y: Array, seed: int, penalty: float = 0) -> Network:
    """Fit a linear function by least squares or, with a penalty, by ridge regression."""
    from sklearn.linear_model import LinearRegression, Ridge

    regressor = Ridge(penalty) if penalty else LinearRegression()
    regressor.fit(x, y)
    return Network(
        hidden=np.empty((x.shape[1], 0)),
        biases=np.empty(0),
        weights=np.empty(0),
        slopes=regressor.coef_,
        offset=np.array(regressor.intercept_),
    )


def mlp(x: Array, y: Array, seed: int) -> Network:
    """Fit a multilayer perceptron with one hidden layer to the standardised values."""
    from sklearn.neural_network import MLPRegressor

    mean = y.mean()
    deviation = y.std() or 1.0
    with warnings.catch_warnings(action="ignore"):  # It warns when it stops at its limit of steps.
        fitted = MLPRegressor(solver="lbfgs", random_state=seed).fit(x, (y - mean) / deviation)
    hidden_weights, output_weights = fitted.coefs_
    hidden_biases, output_bias = fitted.intercepts_
    return Network(
        hidden=hidden_weights,
        biases=hidden_biases,
        weights=deviation * output_weights[:, 0],
        slopes=np.zeros(x.shape[1]),
        offset=np.array(mean + deviation * output_bias[0]),
    )


LEARNERS: dict[str, Callable[[Array, Array, int], Predictor]] = {
    "random-forest": random_forest,
    "xgboost": xgboost,
    "svr": svr,
    "gaussian-process": gaussian_process,
    "decision-tree": decision_tree,
    "linear": linear,
    "ridge": partial(linear, penalty=1),
    "mlp": mlp,
}
BY_METHOD = {"paper": LEARNERS, "physical": LEARNERS | {"random-forest": bounded_forest}}


def _copy_tree(regressor: "DecisionTreeRegressor", factor: float) -> Trees:
    """Return one of scikit-learn's trees as a predictor, with its values multiplied by the factor."""
    tree = regressor.tree_
    # Its thresholds are float64 and its features float32, so a threshold that is rounded down makes the same split.
    rounded = tree.threshold.astype(np.float32)
    return _single_tree(
        feature=tree.feature,
        threshold=np.where(rounded > tree.threshold, _next_below(rounded), rounded),
        children=np.column_stack([tree.children_left, tree.children_right]),
        value=factor * tree.value.ravel(),
        cover=tree.weighted_n_node_samples,
    )


def _next_below(values: Array) -> Array:
    """Return the largest float32 that is below each of the float32 values."""
    return np.nextafter(values, np.float32(-np.inf))


def _single_tree(feature: Array, threshold: Array, children: Array, value: Array, cover: Array) -> Trees:
    """Return a predictor of one tree, from arrays in which the children of a leaf are -1."""
    is_leaf = children < 0
    nodes = np.arange(len(children))[:, None]
    return Trees(
        roots=np.zeros(1, np.int32),
        feature=np.where(is_leaf[:, 0], 0, feature).astype(np.int16),
        threshold=threshold,
        children=np.where(is_leaf, nodes, children).astype(np.int32),
        value=value,
        cover=cover.astype(np.float32),
    )


def _join(trees: Sequence[Trees]) -> Trees:
    """Return the sum of single trees as one predictor."""
    sizes = [len(tree.value) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    return Trees(
        roots=roots,
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate([tree.children + root for tree, root in zip(trees, roots, strict=True)]),
        value=np.concatenate([tree.value for tree in trees]),
        cover=np.concatenate([tree.cover for tree in trees]),
    )
