"""Intervals, flags, searches and choices, on cantilevers whose formulas are known."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from synthetic import beams

import osseo
from osseo.surrogate.analysis import study
from osseo.surrogate.decisions import acquisition
from osseo.surrogate.decisions.search import Search
from osseo.surrogate.settings import Study, SurrogateSettings
from osseo.surrogate.training import train
from osseo.surrogate.validation import cross_validation

GAUSSIAN = {"models": ["gaussian-process"], "repeats": 2, "bootstrap": 100}
SCREENING = {
    "output": "stress",
    "zones": [5, 30, 50],
    "by": "material",
    "discounts": {"Glass": 0.2},
    "vetoes": ["deflection"],
}
STUDY = Study(surrogate=GAUSSIAN, screening=SCREENING)


@pytest.fixture(scope="module")
def executor():
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.fixture(scope="module")
def trained(executor):
    return study(beams(60), STUDY, executor)


def test_held_out_outputs_change_no_threshold_and_no_analysis_of_the_model(trained, executor):
    data = beams(60)
    spoilt = {name: np.where(data.held_out, 1e3, 1) * data.columns[name] for name in ("stress", "deflection")}
    other = study(replace(data, columns=data.columns | spoilt), STUDY, executor)
    assert other.surrogate.rule == trained.surrogate.rule
    assert other.surrogate.rule.vetoes["deflection"] == np.percentile(
        data.development().expanded().columns["deflection"], 95
    )
    for name in ("cv_folds", "model_tests", "learning_curve", "shap", "sobol", "response_curves"):
        pd.testing.assert_frame_equal(getattr(other.tables, name), getattr(trained.tables, name))
    assert other.tables.flag_recall["recall"].iloc[-1] < 50 < trained.tables.flag_recall["recall"].iloc[-1]


def test_the_learning_curve_ends_at_the_cross_validation_and_the_baseline_is_a_line(trained):
    curve = trained.tables.learning_curve.query("output == 'stress'")
    assert curve["groups"].tolist() == [6, 12, 24, 36, 48]
    assert curve["rmse"].iloc[-1] == pytest.approx(trained.tables.cv_summary["rmse"][0])
    assert curve["rmse"].iloc[0] > 3 * curve["rmse"].iloc[-1]
    data = beams(60)
    test = data[data.held_out].expanded().columns
    per_newton = data.development().columns["stress"].mean() / 100
    assert trained.tables.baseline["rmse"][0] == pytest.approx(
        np.sqrt(np.mean((per_newton * test["load"] - test["stress"]) ** 2))
    )


def test_intervals_cover_fresh_designs(executor):
    covered = []
    for seed in range(6):
        data = replace(beams(360, seed, noise=0.02), held_out=np.arange(360) >= 60)
        covered += train(data, SurrogateSettings(**GAUSSIAN), executor).tables["holdout"]["coverage_percent"].tolist()
    assert 87 <= np.mean(covered) <= 95


def test_the_largest_load_is_where_the_flag_turns_and_there_it_is_uncertain(trained):
    def at(load):
        return osseo.predict(trained.surrogate, {"material": "glass", "length": 12, "angle": 10, "load": load})

    largest, cautious = at(100)["largest_load"], at(100)["largest_load_cautious"]
    assert at(largest)["outputs"]["stress"] == pytest.approx(24)
    seen = [
        (at(load)["flag"], at(load)["flag_uncertain"])
        for load in (0.999 * cautious, 0.999 * largest, 1.001 * largest, 1.2 * largest)
    ]
    assert seen == [(0, False), (0, True), (2, True), (2, False)]
    assert at(1.2 * largest)["flag_reason"] == "stress is in the mild overload zone"


def test_a_saved_surrogate_predicts_alone_in_a_fresh_process_with_numpy_only(trained, tmp_path):
    trained.surrogate.save(tmp_path)
    design = {"material": "wood", "length": 25, "angle": 3, "load": 900}
    code = f"import json, sys, osseo; print(json.dumps([osseo.predict(sys.argv[1], {design}), list(sys.modules)]))"
    answer, modules = json.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path]))
    assert answer == osseo.predict(trained.surrogate, design)
    assert answer["outside"] == ["length"]
    assert not {"sklearn", "scipy", "pandas", "xgboost"} & set(modules)
    np.savez(tmp_path / "models.npz", **{"0.weights": np.array([print], object)})
    with pytest.raises(osseo.InputError, match="damaged"):
        osseo.load(tmp_path)


def test_the_longest_beam_under_a_stress_limit(trained):
    best, _ = Search(trained.surrogate, {"angle": "0:20", "load": 100}, {"length": -1}, ["stress<=18"]).run(3)
    assert (best.inputs["material"][0], best.inputs["angle"][0]) == ("steel", 20)
    assert best.inputs["length"][0] == pytest.approx((18 - 4 - 20 / 210**0.5) / np.cos(np.radians(20)), rel=0.03)
    assert best.intervals["stress"][1] == pytest.approx([18] * 3, rel=1e-3)
    assert (best.intervals["stress"][1] <= 18).all()
    with pytest.raises(osseo.OsseoError, match="no design meets"):
        Search(trained.surrogate, {}, {"length": -1}, ["stress<1"]).run(3)


def test_the_pareto_front_of_length_against_deflection(trained):
    best, front = Search(trained.surrogate, {"material": "wood,glass"}, {"deflection": 1, "length": -1}, []).run(4)
    assert set(front.inputs["material"]) == {"glass"}
    assert (np.diff(front.inputs["length"]) > 0).all()
    assert (np.diff(front.outputs["deflection"]) > 0).all()
    assert len(front.inputs["length"]) > 100
    assert best.inputs["length"][[0, -1]] == pytest.approx([5, 20], abs=0.05)


def test_a_trend_outranks_a_smaller_error(executor):
    data = beams(60)
    steps = replace(
        data, targets=data.targets[:1], columns=data.columns | {"stress": np.where(data.columns["length"] > 12, 9.0, 1)}
    )
    settings = {"models": ["decision-tree", "ridge"], "repeats": 1, "bootstrap": 100}
    chosen = [
        train(steps, SurrogateSettings(**settings, trend=trend), executor).recipes[0].learner
        for trend in (None, {"along": "length"})
    ]
    assert chosen == ["decision-tree", "ridge"]


def test_beaten_models_are_dropped_and_many_cases_stay_accurate(executor, monkeypatch):
    monkeypatch.setattr("osseo.surrogate.learners.gaussian.EXACT_ROWS", 150)
    monkeypatch.setattr("osseo.surrogate.learners.gaussian.TUNING_ROWS", 100)
    done = train(
        beams(2 * cross_validation.RACING_ROWS),
        SurrogateSettings(**GAUSSIAN | {"models": ["ridge", "gaussian-process"]}),
        executor,
    )
    assert set(done.tables["cv_folds"]["model"]) == {"gaussian-process"}
    assert list(done.surrogate.pipelines) == ["stress", "deflection"]
    assert done.tables["holdout"]["mape"].max() < 0.55  # the noise alone gives 0.4


def test_the_most_helpful_cases_are_where_the_data_are_not():
    data = beams(120)
    candidates = beams(200, seed=1).columns
    chosen = acquisition.most_helpful(data[data.columns["length"] < 12], candidates, 0, 5)
    assert len(set(chosen)) == 5
    assert candidates["length"][chosen].min() > 14


def test_a_search_says_when_it_stops_at_the_highest_load_level(trained):
    highest = trained.surrogate.input("load").limits[1]
    search = Search(trained.surrogate, {}, {"load": -1}, ["stress<=1e9"])
    best, _ = search.run(1)
    assert best.inputs["load"] == pytest.approx([highest], rel=1e-3)
    assert f"stopped at load={highest:g}" in search.remarks[-1]

    wider = Search(trained.surrogate, {"load": f"1:{3 * highest}"}, {"load": -1}, ["stress<=1e9"])
    assert wider.run(1)[0].inputs["load"] == pytest.approx([3 * highest], rel=1e-3)
    assert not any("stopped at" in remark for remark in wider.remarks)


def test_predict_takes_a_row_of_a_table_but_not_several_values(trained):
    design = trained.surrogate.usual_design
    assert osseo.predict(trained.surrogate, pd.Series(design)) == osseo.predict(trained.surrogate, design)
    with pytest.raises(osseo.InputError, match="load has several values"):
        osseo.predict(trained.surrogate, design | {"load": [100, 200]})
    with pytest.raises(osseo.InputError, match="load must be a number"):
        osseo.predict(trained.surrogate, design | {"load": True})
    with pytest.raises(osseo.InputError, match="takes a file"):
        osseo.predict_table(trained.surrogate, pd.DataFrame([design]))
