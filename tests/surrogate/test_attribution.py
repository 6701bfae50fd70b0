from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shap
from sklearn.tree import DecisionTreeRegressor
from synthetic import beams

from osseo.surrogate.data import Input, Target
from osseo.surrogate.explanation import attribution, sensitivity
from osseo.surrogate.learners.catalogue import LEARNERS
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Feature, Pipeline, Transform
from osseo.surrogate.trained.intervals import Interval
from osseo.surrogate.trained.surrogate import Surrogate


def problem(columns, rows=60):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return x, x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + x[:, -1]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("columns", [5, 16])
def test_values_add_up_to_the_prediction(learner, columns):
    x, y = problem(columns)
    predictor, weights = LEARNERS[learner](x, y, 0), np.array([0.5, 0.3, 0.2])
    values = attribution.shapley_values(predictor, np.maximum(np.arange(columns), 1), x[:3], weights, x[3:6])
    assert values.shape == (3, columns - 1)
    assert values.sum(axis=1) == pytest.approx(predictor(x[3:6]) - weights @ predictor(x[:3]), abs=1e-6)


@pytest.mark.parametrize("learner", ["svr", "gaussian-process", "xgboost"])
def test_values_are_those_of_shaps_kernel_explainer(learner):
    x, y = problem(5)
    predictor = LEARNERS[learner](x, y, 0)
    ours = attribution.shapley_values(predictor, np.arange(5), x[:8], np.full(8, 1 / 8), x[8:11])
    assert ours == pytest.approx(
        shap.KernelExplainer(predictor, x[:8]).shap_values(x[8:11], l1_reg=0, silent=True), abs=1e-7
    )


def test_tree_values_are_those_of_the_librarys_own_tree_and_add_up_in_a_forest():
    x, y = problem(4)
    theirs = shap.TreeExplainer(DecisionTreeRegressor(random_state=0).fit(x, y)).shap_values(x[:5])
    assert attribution._tree_values(LEARNERS["decision-tree"](x, y, 0), np.arange(4), x[:5]) == pytest.approx(theirs)
    forest = LEARNERS["random-forest"](x, y, 0)
    values = attribution._tree_values(forest, np.arange(4), x[:5])
    assert values.sum(axis=1) == pytest.approx(forest(x[:5]) - forest.value[forest.roots].sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("method", "learner"), [("paper", "xgboost"), ("paper", "svr"), ("physical", "gaussian-process")]
)
def test_importance_is_per_original_input(method, learner):
    data = beams(40)
    recipe = Recipe(data.targets[0], learner, method, Transform.choose(data, data.targets[0], method), 0)
    with ThreadPoolExecutor(1) as executor:
        table = attribution.importances(data, [recipe], [recipe.fit(data)], 100, executor)
    assert table["input"].tolist() == ["load"] * (method == "paper") + ["length", "material", "angle"]
    assert table["percent"].sum() == pytest.approx(100)


def test_sobol_indices_of_ishigamis_function_and_its_response_curve():
    inputs = [Input(name, limits=(-np.pi, np.pi)) for name in "abc"]
    pipeline = Pipeline(
        "formula",
        tuple(map(Feature, "abc")),
        Transform(),
        lambda x: np.sin(x[:, 0]) * (1 + x[:, 2] ** 4 / 10) + 7 * np.sin(x[:, 1]) ** 2,
    )
    table = sensitivity.sobol_indices(inputs, "y", pipeline, 0).set_index("input").sort_index()
    assert table["first"].tolist() == pytest.approx([0.314, 0.442, 0], abs=0.02)
    assert table["total"].tolist() == pytest.approx([0.558, 0.442, 0.244], abs=0.02)
    surrogate = Surrogate(tuple(inputs), (Target("y"),), {"y": pipeline}, {"y": Interval(0.5)}, 0.9)
    curve = sensitivity.response_curves(surrogate, 0).query("input == 'b'")
    assert curve["median"].to_numpy() == pytest.approx(7 * np.sin(curve["value"]) ** 2, abs=0.15)
    assert curve["change"].to_numpy() == pytest.approx(7 * np.sin(curve["value"]) ** 2)
    assert (curve["change_high"] - curve["change"]).to_numpy() == pytest.approx(0.5)
