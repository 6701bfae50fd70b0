"""Combinations of inputs that a table never ran, and tables whose rows are less independent than they look."""

import numpy as np
import pandas as pd
import pytest
from formulas import cross, dataset, formula, levels, sample, seeds, surrogate_of, trained
from hypothesis import given, settings
from hypothesis import strategies as st

from osseo.surrogate.decisions.search import Search
from osseo.surrogate.domain.territory import inside
from osseo.surrogate.explanation.sensitivity import response_curves
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.trained.surrogate import Surrogate
from osseo.surrogate.validation.layout import Layout


def territory_of(folder, designs):
    data = dataset(folder, designs.assign(y=1.0))
    territory = Layout.of(data, np.ones(len(data), bool), 0).territory

    def share_inside(new):
        numbers = numeric(data.inputs, {name: new[name].to_numpy(data.columns[name].dtype) for name in designs})
        return inside(territory.outside(data.inputs, numbers), len(new)).mean()

    return territory, share_inside


def middling(random, count=300):
    return 1.15 + 0.7 * (sample(random, count, "abcd") - 1)


@pytest.mark.parametrize("tie", ["2.5 * a", "(a - 1) * b", "a**3 / b**2", "10 - a - b - c"])
def test_a_design_that_breaks_a_tie_is_outside(tmp_path, tie):
    random = np.random.default_rng(0)
    cases, new = sample(random, 50, "abcd"), middling(random)
    territory, share_inside = territory_of(tmp_path, cases.assign(e=cases.eval(tie).round(4)))
    assert len(territory.ties) == 1
    assert share_inside(new.assign(e=new.eval(tie))) > 0.95
    assert share_inside(new.assign(e=new.eval(tie) + 0.3)) == 0


@pytest.mark.parametrize("kinds", [["PEEK", "Ti", "Zr"], [3.3, 4.1, 4.8], [3.3, 3.7, 4.1, 4.8]])
def test_a_level_or_size_is_inside_only_over_its_own_range(tmp_path, kinds):
    random = np.random.default_rng(0)
    cases, new = sample(random, 80, "abcd").assign(kind=np.resize(kinds, 80)), middling(random)
    cases.loc[cases["kind"] == kinds[0], "a"] = random.uniform(1, 1.5, (cases["kind"] == kinds[0]).sum())
    territory, share_inside = territory_of(tmp_path, cases)
    assert f"kind {kinds[0]}" in territory.remark
    assert share_inside(new.assign(kind=kinds[0], a=1.8)) == 0
    assert share_inside(new.assign(kind=kinds[0], a=1.3)) == share_inside(new.assign(kind=kinds[1])) == 1


def test_an_empty_corner_of_two_ranges_is_outside(tmp_path):
    random = np.random.default_rng(0)
    share_inside = territory_of(tmp_path, sample(random, 160, "abcd").query("a < 1.5 or b < 1.5"))[1]
    assert share_inside(middling(random).assign(a=1.65, b=1.65)) == 0
    assert share_inside(middling(random).assign(a=1.4)) == 1


def test_what_was_never_run_is_said_at_training_and_survives_saving(tmp_path):
    cases = sample(np.random.default_rng(0), 60).assign(
        e=lambda t: 2 * t["a"], bar=["Ti", "Ti", "PEEK"] * 20, bone=["D2", "D4", "D2"] * 20, coat=["HA"] + ["no"] * 59
    )
    training = trained(dataset(tmp_path, cases.assign(y=formula)))
    for found in ("e follows from a", "only one case has coat HA", "no case has bar PEEK with bone D4"):
        assert found in training.summary["remarks"][-1]
    training.surrogate.save(tmp_path)
    surrogate = Surrogate.load(tmp_path)
    sound = {"a": 1.5, "b": 1.5, "c": 1.5, "e": 3, "bar": "PEEK", "bone": "D2", "coat": "no"}
    changes = [{}, {"e": 3.2}, {"bone": "D4"}, {"coat": "HA"}]
    assert [list(surrogate.predict(sound | change).outside) for change in changes] == [
        [],
        ["e"],
        ["bar", "bone"],
        ["coat"],
    ]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(seed=seeds, count=st.integers(8, 80), loads=st.sampled_from([1, 5]))
def test_independent_inputs_have_no_tie_and_every_case_is_inside(tmp_path_factory, seed, count, loads):
    random = np.random.default_rng(seed)
    cases = cross(sample(random, count, "abcd").assign(kind=np.resize(["A", "B"], count)), levels("load", loads))
    territory, share_inside = territory_of(tmp_path_factory.mktemp("table"), cases)
    assert not (territory.ties or territory.rarities)
    assert share_inside(cases) == 1


@pytest.mark.parametrize("loads", ["d", "de"])
def test_a_specimen_that_is_measured_again_at_each_of_its_own_loads_is_one_group(tmp_path, loads):
    random = np.random.default_rng(0)
    measured = pd.concat([sample(random, 14)] * 6, ignore_index=True) + random.normal(0, 0.004, (84, 3))
    groups = dataset(tmp_path, measured.join(sample(random, 84, loads)).assign(y=1.0)).groups
    assert groups.tolist() == [f"g{number + 1}" for number in range(14)] * 6


def test_an_optimisers_history_reports_the_error_of_designs_anywhere_in_its_territory(tmp_path):
    ratios, coverages = [], []
    for random in map(np.random.default_rng, range(4)):
        steps = random.normal(0, np.geomspace(0.15, 0.01, 60)[:, None], (60, 3))
        cases = pd.concat([sample(random, 10), pd.DataFrame(np.add([1.7, 1.3, 1.5], steps), columns=list("abc"))])
        training, new = trained(dataset(tmp_path, cases.assign(y=formula))), sample(random, 3000)
        answer, true = training.surrogate.predict(dict(new.items())), formula(new).to_numpy()
        kept, (low, high) = inside(answer.findings, len(new)), answer.intervals["y"]
        ratios.append(
            training.tables["holdout"]["mape"].item() / np.mean(100 * abs(answer.outputs["y"] / true - 1)[kept])
        )
        coverages.append(np.mean(((low <= true) & (true <= high))[kept]))
    assert 0.5 < np.exp(np.log(ratios).mean()) < 2
    assert np.mean(coverages) > 0.8


def test_a_search_follows_a_tie(tmp_path):
    cases = sample(np.random.default_rng(0), 50).assign(a=lambda t: t["a"] - 1, e=lambda t: t["a"] * t["b"])
    search = Search(surrogate_of(tmp_path, cases, lambda t: 3 + t["a"] - 2 * t["e"] + t["c"]), {}, {"y": 1}, [])
    best = search.run(3)[0].inputs
    assert best["e"] == pytest.approx(best["a"] * best["b"], abs=0.01)
    assert search.remarks[0].startswith("e follows from a and b")


def test_a_search_says_when_an_untested_region_limits_it(tmp_path):
    cases = sample(np.random.default_rng(0), 60).assign(bar=["Ti", "PEEK"] * 30)
    cases.loc[cases["bar"] == "PEEK", "a"] = np.linspace(1.5, 2, 30)
    surrogate = surrogate_of(tmp_path, cases, lambda t: t["a"] + t["b"] + t["c"])
    limited, free = (Search(surrogate, {"bar": bar, "b": 1.5, "c": 1.5}, {"y": 1}, []) for bar in ("PEEK", "Ti"))
    assert limited.run(1)[0].inputs["a"] == pytest.approx(1.5, abs=0.05)
    assert "no case has a below 1.49" in limited.remarks[0]
    assert free.run(1)[0].inputs["a"] == pytest.approx(1, abs=0.05)
    assert not free.remarks


def test_a_response_curve_takes_a_tied_input_along(tmp_path):
    cases = sample(np.random.default_rng(0), 40).assign(e=lambda t: 2.5 * t["a"])
    curves = response_curves(surrogate_of(tmp_path, cases, lambda t: t["a"] * t["e"] * t["b"]), 0)
    assert set(curves["input"]) == set("abc")
    values, change = curves.query("input == 'a'")[["value", "change"]].to_numpy().T
    assert len(values) > 10
    assert change / change[0] == pytest.approx((values / values[0]) ** 2, rel=0.02)
