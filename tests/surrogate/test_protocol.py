"""The learners against their libraries, the splits, the metrics, and the secrecy of the hold-out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from synthetic import beams
from xgboost import XGBRegressor

from osseo.surrogate.learners.catalogue import random_forest
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Transform
from osseo.surrogate.settings import SurrogateSettings
from osseo.surrogate.training import train
from osseo.surrogate.validation import metrics
from osseo.surrogate.validation.splits import grouped_folds, hold_out

seeds = st.integers(0, 2**16)

PAPER = {
    "random-forest": RandomForestRegressor(400, max_features=0.8, random_state=42),
    "xgboost": XGBRegressor(
        n_estimators=350,
        max_depth=4,
        learning_rate=0.03,
        subsample=0.85,
        colsample_bytree=0.9,
        reg_lambda=3,
        reg_alpha=0.01,
        random_state=42,
        n_jobs=1,
    ),
    "svr": TransformedTargetRegressor(SVR(C=10, epsilon=0.02, gamma="scale"), transformer=StandardScaler()),
}


@pytest.mark.parametrize("learner", PAPER)
def test_the_arrays_predict_what_the_papers_pipeline_does(learner):
    data = beams(25)
    names = [parameter.name for parameter in data.inputs]
    seen, unseen = (pd.DataFrame(part.expanded().columns) for part in (data.development(), data[data.held_out]))
    steps = ColumnTransformer(
        [("levels", OneHotEncoder(sparse_output=False), names[:1]), ("numbers", StandardScaler(), names[1:])]
    )
    expected = make_pipeline(steps, PAPER[learner]).fit(seen[names], seen["stress"]).predict(unseen[names])
    recipe = Recipe(data.targets[0], learner, "paper", Transform(), 42)
    observed, predicted = recipe.predict(recipe.fit(data.development()), data[data.held_out])
    assert observed == pytest.approx(unseen["stress"])
    assert predicted == pytest.approx(expected, abs=(1e-3 if learner == "svr" else 1e-5) * float(expected.max()))


def test_the_forest_has_the_very_trees_of_scikit_learns_own():
    x = np.random.default_rng(0).normal(size=(50, 6))
    y = np.sin(x).sum(axis=1)
    expected = RandomForestRegressor(20, max_features=0.8, random_state=3).fit(x[:30], y[:30]).predict(x)
    assert random_forest(x[:30], y[:30], seed=3, trees=20)(x) == pytest.approx(expected, abs=1e-12)


def test_the_forest_is_the_same_whatever_the_unit_of_the_output():
    x = np.random.default_rng(0).normal(size=(30, 3))
    y = np.sin(x).sum(axis=1)
    tiny = 2.0**-40
    usual_forest = random_forest(x, y, seed=0, trees=10)
    tiny_forest = random_forest(x, tiny * y, seed=0, trees=10)
    assert tiny_forest(x) / tiny == pytest.approx(usual_forest(x))


@given(seed=seeds)
def test_no_group_straddles_a_split_and_repeats_differ(seed):
    groups = np.random.default_rng(seed).integers(40, size=200).astype(str).astype(object)
    masks = grouped_folds(groups, 5, 5, seed)
    for mask in (*masks, hold_out(groups, seed)):
        assert mask.any()
        assert not set(groups[mask]) & set(groups[~mask])
    assert (masks.reshape(5, 5, -1).sum(axis=1) == 1).all()
    assert len(np.unique(masks, axis=0)) == 25


@given(seed=seeds)
def test_metrics_and_their_bootstrap_match_the_plain_way(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(8), random.integers(2, 6, 8))
    observed = 1e3 + random.normal(size=len(groups))
    predicted = observed + random.normal(0, 0.3, len(groups))

    def plain(rows):
        pair = observed[rows], predicted[rows]
        return [
            reference.r2_score(*pair),
            reference.root_mean_squared_error(*pair),
            100 * reference.mean_absolute_percentage_error(*pair),
        ]

    assert list(metrics.score(observed, predicted).values()) == pytest.approx(plain(slice(None)))
    draws = np.random.default_rng([seed, 3])
    resampled = [
        plain(np.concatenate([np.flatnonzero(groups == group) for group in draws.integers(8, size=8)]))
        for _ in range(40)
    ]
    limits = metrics.bootstrap(metrics.group_sums(observed, predicted, groups)[:, None], 40, seed)
    assert np.ravel(list(limits.values())) == pytest.approx(np.percentile(resampled, [2.5, 97.5], axis=0).T.ravel())


@pytest.mark.parametrize("method", ["physical", "paper"])
def test_held_out_outputs_change_no_choice_model_or_interval(method, tmp_path):
    data = beams(20)
    settings = SurrogateSettings(method=method, repeats=1, models=["xgboost", "svr", "gaussian-process"])
    spoilt = replace(data, columns=data.columns | {"stress": np.where(data.held_out, -1e6, data.columns["stress"])})
    with ThreadPoolExecutor(1) as executor:
        original, changed = (train(version, settings, executor) for version in (data, spoilt))
    for name, training in {"original": original, "changed": changed}.items():
        (tmp_path / name).mkdir()
        training.surrogate.save(tmp_path / name)
    for file in ("surrogate.json", "models.npz"):
        assert (tmp_path / "original" / file).read_bytes() == (tmp_path / "changed" / file).read_bytes()
    pd.testing.assert_frame_equal(original.tables["cv_folds"], changed.tables["cv_folds"])
    assert changed.tables["holdout"]["rmse"][0] > 100 * original.tables["holdout"]["rmse"][0]
    summary = original.tables["cv_summary"].set_index("model").query("output == 'stress'")
    assert original.surrogate.pipelines["stress"].learner == summary["rmse" if method == "paper" else "mape"].idxmin()
