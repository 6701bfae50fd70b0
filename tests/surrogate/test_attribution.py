"""Shapley values, Sobol indices and response curves, against functions for which they are known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import shap
from scipy.special import comb
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from synthetic import beams

from osseo.surrogate.data import Input, Target
from osseo.surrogate.explanation import attribution, sensitivity
from osseo.surrogate.explanation.attribution import NO_PLAYER, Background
from osseo.surrogate.learners.catalogue import LEARNERS
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Feature, Pipeline, Transform
from osseo.surrogate.trained.intervals import Interval
from osseo.surrogate.trained.surrogate import Surrogate

WEIGHTS = np.array([0.5, 0.3, 0.2])


def problem(columns, rows=60):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return x, x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + x[:, -1]


def linear_with_product(columns, rows, product):
    """Return the computed and the true Shapley values of a linear function plus a multiple of one product.

    A linear term belongs to its player. Each factor of a product gets its step times the other's mean of both ends.
    """
    x = np.random.default_rng(0).normal(size=(60, columns))
    background = x[:3]
    explained = x[3 : 3 + rows]
    slopes = np.arange(columns) - 2.0
    steps = explained[:, None] - background
    midpoints = (explained[:, None] + background) / 2
    expected = slopes * steps
    expected[..., 0] += product * steps[..., 0] * midpoints[..., -1]
    expected[..., -1] += product * steps[..., -1] * midpoints[..., 0]

    def function(x):
        return x @ slopes + product * x[:, 0] * x[:, -1]

    values = attribution.shapley_values(function, np.arange(columns), Background(background, WEIGHTS), explained)
    return values, WEIGHTS @ expected


@pytest.mark.parametrize("columns", [1, 2, 5, attribution.EXACT_PLAYERS, 15])
@pytest.mark.parametrize("rows", [1, 4])
def test_shapley_values_of_a_linear_function_with_one_product(columns, rows):
    """Of 15 players the coalitions are sampled, but each with its complement, which is exact for products of two."""
    values, expected = linear_with_product(columns, rows, product=1)
    assert values == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("columns", [10, 16])
def test_sampled_values_of_an_even_number_of_players_add_up_and_their_errors_average_out(columns):
    """shap draws a coalition of exactly half the players without its complement, so a product has a sampling error."""
    values, expected = linear_with_product(columns, 25, product=1)
    assert values.sum(axis=1) == pytest.approx(expected.sum(axis=1))
    assert values == pytest.approx(expected, abs=0.1)
    assert values.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.01)


@pytest.mark.parametrize("columns", [10, 16, 64, 300])
def test_sampled_values_of_a_linear_function_are_exact_for_any_number_of_players(columns):
    values, expected = linear_with_product(columns, 1, product=0)
    assert values == pytest.approx(expected, abs=1e-6)


def test_sampled_values_do_not_depend_on_the_unit_of_the_output():
    x, _ = problem(12)
    background = Background(x[:3], WEIGHTS)
    usual = attribution.shapley_values(lambda x: np.sin(x.sum(axis=1)), np.arange(12), background, x[3:5])
    tiny = attribution.shapley_values(lambda x: 1e-14 * np.sin(x.sum(axis=1)), np.arange(12), background, x[3:5])
    assert tiny / 1e-14 == pytest.approx(usual)


@pytest.mark.parametrize("columns", [10, attribution.EXACT_GAUSSIAN_PLAYERS])
def test_the_values_of_an_svr_are_exact_for_more_players(columns):
    """The reference is the definition: a player's weighted gains over all the coalitions that it can join."""
    x, y = problem(columns)
    svr = replace(LEARNERS["svr"](x, y, 0), slopes=x[-1])
    present = np.arange(2**columns)[:, None] >> np.arange(columns) & 1  # Row i holds the binary digits of i.
    worth = sum(weight * svr(np.where(present, x[3], row)) for weight, row in zip(WEIGHTS, x[:3], strict=True))
    expected = []
    for player in range(columns):
        without = np.flatnonzero(present[:, player] == 0)
        gains = worth[without + 2**player] - worth[without]
        expected.append((gains / comb(columns - 1, present[without].sum(axis=1))).sum() / columns)
    values = attribution.shapley_values(svr, np.arange(columns), Background(x[:3], WEIGHTS), x[3:5])
    assert values[0] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("size", [1, 1e-14])
def test_a_product_is_shared_equally_among_players_however_many_columns_they_own(size):
    players = np.array([0, 0, 1, 2, 3, NO_PLAYER])
    zeros = Background(np.zeros((1, 6)), np.ones(1))
    x = np.array([[1.0, 2, 3, 5, 7, 0]])
    values = attribution.shapley_values(lambda x: size * x[:, :4].prod(axis=1), players, zeros, x)
    assert values[0] / size == pytest.approx([10, 10, 10, 0], abs=1e-8)


@pytest.mark.parametrize("learner", LEARNERS)
def test_rows_explained_together_get_the_values_that_shap_gives_each_alone(learner):
    x, y = problem(5)
    predictor = LEARNERS[learner](x, y, 0)
    values = attribution.shapley_values(predictor, np.arange(5), Background(x[:8], np.full(8, 1 / 8)), x[8:11])
    expected = shap.KernelExplainer(predictor, x[:8]).shap_values(x[8:11], l1_reg=0, silent=True)
    assert values == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("learner", "regressor"),
    [
        ("decision-tree", DecisionTreeRegressor(random_state=0)),
        ("random-forest", RandomForestRegressor(400, max_features=0.8, random_state=0)),
    ],
)
def test_tree_values_are_those_of_scikit_learns_own_trees(learner, regressor):
    x, y = problem(4)
    expected = shap.TreeExplainer(regressor.fit(x, y)).shap_values(x[:5])
    assert attribution.tree_values(LEARNERS[learner](x, y, 0), np.arange(4), x[:5]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "learner", "ranking"),
    [
        ("paper", "xgboost", ["load", "length", "material", "angle"]),
        ("paper", "svr", ["load", "length", "material", "angle"]),
        ("physical", "gaussian-process", ["length", "material", "angle"]),
    ],
)
def test_importance_is_per_original_input(method, learner, ranking):
    data = beams(40)
    recipe = Recipe.of(data, data.targets[0], learner, method, 0)
    with ThreadPoolExecutor(1) as executor:
        table = attribution.importances(data, [recipe], [recipe.fit(data)], 100, executor)
    assert table["input"].tolist() == ranking
    assert table["percent"].sum() == pytest.approx(100)


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + x[:, 2] ** 4 / 10) + 7 * np.sin(x[:, 1]) ** 2


def test_sobol_indices_of_ishigamis_function_and_its_response_curve():
    inputs = [Input(name, limits=(-np.pi, np.pi)) for name in "abc"]
    pipeline = Pipeline("formula", tuple(map(Feature, "abc")), Transform(), ishigami)
    table = sensitivity.sobol_indices(inputs, "y", pipeline, 0).set_index("input").sort_index()
    assert table["first"].tolist() == pytest.approx([0.314, 0.442, 0], abs=0.02)
    assert table["total"].tolist() == pytest.approx([0.558, 0.442, 0.244], abs=0.02)
    surrogate = Surrogate(tuple(inputs), (Target("y"),), {"y": pipeline}, {"y": Interval(0.5)}, 0.9)
    curve = sensitivity.response_curves(surrogate, 0).query("input == 'b'")
    assert curve["median"].to_numpy() == pytest.approx(7 * np.sin(curve["value"]) ** 2, abs=0.15)
    assert curve["change"].to_numpy() == pytest.approx(7 * np.sin(curve["value"]) ** 2)
    assert (curve["change_high"] - curve["change"]).to_numpy() == pytest.approx(0.5)
