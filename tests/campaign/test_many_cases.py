"""Training on more cases than each step takes. The limits are lowered, so that a few hundred are very many."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from formulas import cross, dataset, formula, levels, sample, trained
from helpers import function_campaign
from synthetic import beams

import osseo
from osseo.campaign.report.sections import design
from osseo.campaign.store.zarr_store import Store
from osseo.surrogate import thinning
from osseo.surrogate.data import Loads
from osseo.surrogate.domain import structure
from osseo.surrogate.domain.territory import inside
from osseo.surrogate.learners import catalogue
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Transform
from osseo.surrogate.settings import SurrogateSettings
from osseo.surrogate.training import train
from osseo.surrogate.validation import holdout


@pytest.fixture
def low_limits(monkeypatch):
    limits = {"COMPARED": 100, "FITTED": 300, "TESTED": 80, "CALIBRATION_ROWS": 4000}
    for name, limit in limits.items():
        monkeypatch.setattr(thinning, f"MOST_{name}", limit)
    monkeypatch.setattr(thinning, "FEWEST_GROUPS", 10)
    monkeypatch.setattr(thinning, "FEWEST_FAILURES", 10)


def train_here(data, **settings):
    with ThreadPoolExecutor(1) as executor:
        return train(data, SurrogateSettings(repeats=1, bootstrap=100, **settings), executor)


def test_samples_keep_near_copies_apart_and_report_the_error_on_new_designs(tmp_path, low_limits):
    random = np.random.default_rng(0)
    designs = pd.concat([sample(random, 100)] * 8) + random.normal(0, 1e-4, (800, 3))
    done = trained(dataset(tmp_path, designs.assign(y=formula)))
    assert done.summary["cases_used"] == {"compared": 100, "fitted": 300, "tested": 80}
    fitted = np.column_stack([done.fitted.columns[name] for name in "abc"])
    tested = np.column_stack([done.trial.rows.columns[name] for name in "abc"])
    assert np.abs(fitted[:, None] - tested).max(axis=2).min() > 5e-3
    fresh = sample(random, 500)
    answer = done.surrogate.predict(dict(fresh.items()))
    true = formula(fresh).to_numpy()
    kept = inside(answer.findings, 500)
    low, high = answer.intervals["y"]
    error = 100 * np.abs(answer.outputs["y"] / true - 1)[kept].mean()
    assert 0.5 < done.tables["holdout"]["mape"].item() / error < 2
    assert ((low <= true) & (true <= high))[kept].mean() > 0.8


def test_the_saved_model_learns_from_more_cases_than_were_compared(low_limits):
    done = train_here(beams(600), models=["gaussian-process"])
    assert len(done.surrogate.pipelines["stress"].predictor.centres) == 300
    assert done.folds.query("output == 'stress'")["groups"].sum() == 100


def test_the_papers_method_takes_every_case(low_limits):
    done = train_here(beams(600), method="paper", models=["linear"])
    assert done.summary["cases_used"] == {"compared": 480, "fitted": 480, "tested": 120}


def test_a_grid_is_found_though_a_sample_of_it_looks_like_none(tmp_path, low_limits):
    grid = cross(cross(levels("a", 20), levels("b", 20)), levels("c", 20))
    assert trained(dataset(tmp_path, grid.assign(y=formula))).summary["crossed"] == ["a", "b", "c"]


def test_a_sample_has_enough_groups_and_its_share_of_the_failures(low_limits):
    groups = np.array(["large"] * 10_000 + list("abcdefghi"), object)
    assert len(set(groups[thinning.sample(groups, 50, 0)])) == 10
    data = replace(beams(400), failed={"length": np.arange(200.0)})
    assert len(thinning.thinned(data, np.arange(400) < 100, 0).failed["length"]) == 50


def test_the_metrics_and_the_report_say_what_was_used(here, low_limits, monkeypatch):
    monkeypatch.setattr(holdout, "MOST_LISTED_ROWS", 30)
    settings = '[surrogate]\noutputs = ["z"]\nmodels = ["linear"]\nrepeats = 1\n[analysis]\nshap = false\nsobol = false'
    file = function_campaign(here, "return {'z': x + y, 'other': x}", 600, settings)
    osseo.run(file, "out", until="simulate", workers=1, quiet=True)
    read = Store.read
    names = set()

    def noting(store, *arguments, **options):
        rows = read(store, *arguments, **options)
        names.update(rows.columns)
        return rows

    monkeypatch.setattr(Store, "read", noting)
    metrics = osseo.train("out", workers=1, quiet=True).metrics
    assert "z" in names
    assert not names & {"other", "post_version"}
    assert (metrics["cases"], metrics["development_groups"], metrics["held_out_groups"]) == (600, 300, 80)
    assert len(pd.read_csv("out/surrogate/holdout_predictions.csv")) == 30
    page = (here / "out/report.html").read_text()
    for words in ("a random 100 development", "300 of the 480", "80 of the 120", "ends at the 100 cases"):
        assert words in page


def test_outputs_keep_their_own_scores_when_models_are_dropped_early():
    """The outputs are not in alphabetical order, which pandas 2 puts the `groups` of several keys in."""
    data = beams(400)
    noise = np.random.default_rng(0).lognormal(0, 0.3, 400)
    data = replace(data, columns=data.columns | {"deflection": data.columns["length"] * noise})
    done = train_here(data, models=["svr", "linear"])
    assert done.tables["race"]["beaten"].any()
    scores = done.tables["holdout"].set_index("output")
    test = data[data.held_out]
    assert scores["model"].to_dict() == {"stress": "svr", "deflection": "linear"}
    prediction = done.surrogate.predict({parameter.name: test.columns[parameter.name] for parameter in data.inputs})
    for name, (low, high) in prediction.intervals.items():
        covered = (low <= test.columns[name]) & (test.columns[name] <= high)
        assert scores["coverage_percent"][name] == pytest.approx(100 * covered.mean())


@pytest.mark.parametrize("inputs", [1, 2, 6])
def test_near_copies_are_the_same_without_listing_every_pair(inputs, monkeypatch):
    random = np.random.default_rng(inputs)
    centres = np.column_stack([random.permutation(8) / 8 for _ in range(inputs)])
    points = centres.repeat(200, axis=0) + random.normal(0, 3e-4, (1600, inputs))
    every_pair = structure._near_copies(points)
    monkeypatch.setattr(structure, "MOST_PAIRS", 0)
    assert structure._near_copies(points).tolist() == every_pair.tolist() == np.arange(8).repeat(200).tolist()


def test_shared_load_levels_are_held_once_and_expand_as_listed_ones_do():
    cases, loads = np.arange(20).repeat(3), np.tile([50.0, 70, 300], 20)
    shared, mask = Loads.of(cases, loads, 20), np.arange(20) % 3 > 0
    assert (shared.cases, shared.levels.tolist()) == (None, [50, 70, 300])
    assert Loads.of(cases, np.append(loads[:-1], 9), 20).cases is cases
    from_shared = replace(beams(20), loads=shared)[mask].expanded()
    from_listed = replace(beams(20), loads=Loads(loads, cases))[mask].expanded()
    pd.testing.assert_frame_equal(pd.DataFrame(from_shared.columns), pd.DataFrame(from_listed.columns))


def test_only_the_physical_methods_forest_has_fewer_trees_as_they_grow(monkeypatch):
    monkeypatch.setattr(catalogue, "MOST_DRAWN", 1000)
    data = replace(beams(50), loads=None)
    for method, trees in {"physical": 20, "paper": 400}.items():
        recipe = Recipe(data.targets[0], "random-forest", method, Transform(), 0)
        assert len(recipe.fit(data).predictor.roots) == trees


def test_very_many_values_are_counted_in_bins_with_their_true_ends():
    values = np.random.default_rng(0).random(20_000)
    counts = design.value_counts(np.append(values, np.nan))
    assert (len(counts), counts.sum(), *counts.index[[0, -1]]) == (1000, 20_000, values.min(), values.max())
