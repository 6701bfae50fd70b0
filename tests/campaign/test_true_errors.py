"""Reported errors and intervals against the truth, `outside`, and names, for campaigns and tables of formulas."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from formulas import QUICK, cross, dataset, formula, levels, sample, seeds, surrogate_of, trained
from helpers import command
from hypothesis import given
from hypothesis import strategies as st
from synthetic import beams

import osseo
from osseo.campaign.spec.config import Config
from osseo.campaign.spec.design import Range
from osseo.campaign.spec.plan import make_plan
from osseo.campaign.spec.space import input_of
from osseo.campaign.spec.validation import validate
from osseo.campaign.stages import datasets
from osseo.campaign.store.rows import Rows
from osseo.campaign.store.schema import Column
from osseo.solver import models
from osseo.surrogate.decisions.search import Search
from osseo.surrogate.domain.territory import inside
from osseo.surrogate.explanation import sensitivity
from osseo.surrogate.trained.flags import Rule
from osseo.surrogate.validation import statistics

QUICK_TABLES = (
    '[surrogate]\nmodels = ["gaussian-process"]\nfolds = 2\nrepeats = 1\n'
    "[analysis]\nlearning_curve = false\nshap = false\nsobol = false\n"
)


def outside(surrogate, **design):
    return osseo.predict(surrogate, design)["outside"]


DESIGNS = {
    "sampled": lambda random: sample(random, 50),
    "grid": lambda random: cross(cross(levels("a", 5), levels("b", 4)), levels("c", 4)),
    "geometries at loads": lambda random: cross(sample(random, 25, "ac"), levels("b", 4)),
    "few geometries at loads": lambda random: cross(sample(random, 9, "bc"), levels("a", 7)),
    "near-copies": lambda random: pd.concat([sample(random, 30)] * 2) + random.normal(0, 1e-3, (60, 3)),
}


@pytest.mark.parametrize("kind", DESIGNS)
def test_errors_and_intervals_are_those_of_fresh_designs(tmp_path, kind):
    """Six trials are few, so the limits are wider than those that benchmarks/errors.py is held to."""
    trials = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        done = trained(dataset(tmp_path, DESIGNS[kind](random).assign(y=formula), seed=seed))
        fresh = sample(random, 500)
        answer = done.surrogate.predict(dict(fresh.items()))
        true = formula(fresh).to_numpy()
        kept = inside(answer.findings, 500)
        low, high = answer.intervals["y"]
        error = 100 * np.abs(answer.outputs["y"] / true - 1)[kept].mean()
        covered = ((low <= true) & (true <= high))[kept].mean()
        trials.append([done.tables["holdout"]["mape"].item(), error, covered, kept.mean()])
    reported, error, covered, kept = np.mean(trials, axis=0)
    assert 0.5 < reported / error < 2
    assert 0.82 < covered < 0.99
    assert kept > 0.6


@given(seed=seeds, scatter=st.sampled_from([0, 1e-7, 1e-3]), loads=st.integers(2, 8))
def test_each_geometry_is_one_group_however_the_table_is_shuffled_and_scattered(tmp_path_factory, seed, scatter, loads):
    random = np.random.default_rng(seed)
    table = cross(sample(random, 15, "abcd").reset_index(), levels("load", loads)).sample(frac=1, random_state=seed)
    geometry = table.pop("index")
    table += random.normal(0, scatter, table.shape)
    data = dataset(tmp_path_factory.mktemp("table"), table.assign(y=1.0))
    assert pd.factorize(data.groups)[0].tolist() == pd.factorize(geometry)[0].tolist()
    assert data.grouping == "designs of equal a, b, c, d"


def test_a_group_that_the_user_names_cannot_split_a_geometry(tmp_path):
    table = cross(sample(np.random.default_rng(0), 12), levels("load", 3)).assign(y=1.0, run=lambda t: t.index)
    assert len(set(dataset(tmp_path, table, group="run").groups)) == 12


def roles(folder, design):
    (folder / "m.py").write_text("def f(a: float, b: float, c: float = 1.0): pass")
    cases = make_plan(validate(Config, {"model": {"python": "m.py:f"}, "design": design}), folder).groups[""]
    return dict(zip(cases["case_id"], cases["role"], strict=True)), cases


@given(seed=seeds)
def test_roles_survive_levels_and_rows_added_anywhere(tmp_path_factory, seed):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("roles")
    values, rows = random.permutation(14).tolist(), sample(random, 30, "ab")
    some = rows.sample(14, random_state=seed)
    pairs = [
        [{"method": "grid", "parameters": {"a": a, "b": b}} for a, b in [(values[5:9], values[2:7]), (values, values)]],
        [
            {"method": "table", "table": table.to_dict("records"), "parameters": {"c": c}}
            for table, c in [(some, 2), (rows, [1, 2, 3])]
        ],
    ]
    for pair in pairs:
        small, large = (roles(folder, design | {"seed": seed})[0] for design in pair)
        assert small.items() < large.items()
    small, large = (dataset(folder, table.assign(y=1.0), seed=seed).held_out for table in (some, rows))
    assert small.tolist() == large[some.index].tolist()


def test_a_campaigns_table_keeps_its_geometries_whole_whether_it_is_crossed_inside_or_out(tmp_path):
    geometries = sample(np.random.default_rng(0), 40, "ab")
    for design in (
        {"table": geometries.to_dict("records"), "parameters": {"c": [1, 1.5, 2]}},
        {"table": cross(geometries, levels("c", 3)).to_dict("records")},
        {"table": pd.concat([geometries, geometries.round(3)]).to_dict("records")},
    ):
        cases = roles(tmp_path, design | {"method": "table"})[1]
        assert len(set(cases["group_id"])) == len(set(zip(cases["group_id"], cases["role"], strict=True))) == 40
        assert 0.05 < np.mean(cases["role"] == "held-out") < 0.4


def test_intervals_widen_between_nodes_and_beyond_the_cases(tmp_path):
    surrogate = surrogate_of(tmp_path, cross(levels("a", 5), levels("b", 6)).assign(c=1.5))
    answer = surrogate.predict({"a": [1.5, 1.55, 1.625, 2.3, 3], "b": 1.4})
    low, high = answer.intervals["y"]
    assert (np.diff(high / low) > 0).all()
    assert answer.outside["a"].tolist() == [False, False, False, True, True]


def test_where_every_design_is_a_node_the_hold_out_is_reported_as_it_is(tmp_path):
    done = trained(dataset(tmp_path, cross(cross(levels("a", 3), levels("b", 3)), levels("c", 3)).assign(y=formula)))
    error = 100 * np.mean(np.abs(done.trial.predicted["y"] / done.trial.rows.columns["y"] - 1))
    assert done.tables["holdout"]["mape"].item() == pytest.approx(error)


def test_too_few_groups_for_the_level_are_named_and_an_empty_hold_out_is_no_obstacle():
    data = replace(beams(8), held_out=np.zeros(8, bool))
    done = trained(data)
    design = {"material": "steel", "length": 12, "angle": 10}
    assert "too few for 90% intervals, which need 9" in osseo.predict(done.surrogate, design)["remarks"][-1]
    assert done.summary["remarks"] == [done.surrogate.remark]
    assert not trained(data, QUICK.model_copy(update={"confidence": 0.8})).surrogate.remark
    rest = trained(replace(data, held_out=np.arange(8) == 3)).trial
    assert done.trial.predicted["stress"][18:24] == pytest.approx(rest.predicted["stress"])


def test_outside_sees_gaps_and_a_search_stays_out_of_them(tmp_path):
    designs = sample(np.random.default_rng(0), 150, "ab").assign(c=1.5)
    stretch = surrogate_of(tmp_path, designs.query("a < 1.3 or a > 1.7"))
    assert (outside(stretch, a=1.5, b=1.5), outside(stretch, a=1.2, b=1.5)) == (["a"], [])
    corner = surrogate_of(tmp_path, designs.query("a + b < 3"), lambda t: t["a"] * t["b"])
    assert outside(corner, a=1.85, b=1.85)
    assert not outside(corner, a=1.3, b=1.3)
    best, _ = Search(corner, {}, {"y": -1}, []).run(1)
    assert 2.9 < best.inputs["a"] + best.inputs["b"] < 3.25
    nodes = cross(levels("a", 6), levels("b", 6)).assign(c=1.5).query("a < 1.5 or b < 1.5")
    grid = surrogate_of(tmp_path, nodes)
    assert outside(grid, a=1.9, b=1.95)
    assert not outside(grid, a=1.9, b=1.1)


def test_outside_sees_where_a_tables_runs_failed_but_not_failures_at_random(tmp_path):
    random = np.random.default_rng(0)
    designs, fresh = sample(random, 120), sample(random, 500)
    region = surrogate_of(tmp_path, designs, formula(designs).where(designs["a"] + designs["b"] < 3.3))
    kept, total = inside(region.predict(dict(fresh.items())).findings, 500), fresh["a"] + fresh["b"]
    assert not kept[total > 3.4].any()
    assert kept[total < 3.1].mean() > 0.85
    best, _ = Search(region, {}, {"a": -1, "b": -1}, []).run(5)
    assert (best.inputs["a"] + best.inputs["b"] < 3.33).all()
    with pytest.raises(osseo.OsseoError, match="outside the trained space: a is in a region where cases failed"):
        Search(region, {"a": "1.8:1.9", "b": "1.8:1.9"}, {"y": 1}, []).run(1)
    curve = sensitivity.response_curves(region, 0).query("input == 'c'")
    assert 60 < curve["designs"].min() == curve["designs"].max() < 110
    scattered = surrogate_of(tmp_path, designs, formula(designs).where(designs.index % 8 > 0))
    assert inside(scattered.predict(dict(fresh.items())).findings, 500).mean() > 0.8
    assert outside(scattered, **designs.iloc[8])


@pytest.mark.parametrize(("counts", "between"), [([4, 6], [4.5, 5]), ([3, 4, 5, 6], [4.5])])
def test_half_an_implant_is_outside_and_never_wins(tmp_path, counts, between):
    designs = cross(pd.DataFrame({"implants": counts}), levels("tilt", 8))
    surrogate = surrogate_of(tmp_path, designs, lambda t: (t["implants"] - 4.4) ** 2 + t["tilt"])
    assert [outside(surrogate, implants=count, tilt=1.5) for count in between] == [["implants"]] * len(between)
    assert outside(surrogate, implants=4, tilt=1.5) == []
    assert Search(surrogate, {}, {"y": 1}, []).run(1)[0].inputs["implants"] == 4


def test_a_campaign_folder_asks_its_model_what_cannot_be_built(here):
    """No case falls among the layers that are too thin to exist, so a copy of the surrogate cannot know of them."""
    (here / "hip.toml").write_text(
        '[model]\nname = "hip-stem"\n[design]\ncases = 10\nparameters = { layer_thickness = { min = 0, max = 1 } }\n'
        f"[mesh]\ndensity = 3\ncheck_cases = 0\n[fields]\nhdf5 = false\n{QUICK_TABLES}"
    )
    osseo.run("hip.toml", "out", workers=1, until="train", quiet=True)
    answer = osseo.predict("out", {"layer_thickness": 0.01})
    assert answer["outside"] == ["layer_thickness"]
    assert "too thin to exist" in answer["remarks"][0]
    best = osseo.optimize("out", {"layer_thickness": "0.001:1"}, minimize="layer_thickness", top=1, solve=False).best
    assert 0.02 <= best["layer_thickness"].item() < 0.021
    shutil.copytree("out/surrogate", "copy")
    assert osseo.predict("copy", {"layer_thickness": 0.01})["outputs"] == answer["outputs"]


def test_the_load_is_searched_when_it_is_asked_for_and_what_is_fixed_is_refused():
    surrogate, beam = trained(beams(40)).surrogate, {"material": "steel", "length": 10, "angle": 0}
    best, _ = Search(surrogate, beam, {"load": -1}, ["stress<=30"]).run(1)
    assert best.inputs["load"] == pytest.approx(100 * 30 / (14 + 20 / 210**0.5), rel=0.03)
    for objectives, where in [({"length": -1}, []), ({"stress": 1}, ["length>=12"])]:
        with pytest.raises(osseo.InputError, match="length is fixed at 10"):
            Search(surrogate, {"length": 10}, objectives, where)


@pytest.mark.parametrize("log", [False, True])
def test_analyses_spread_an_input_as_the_design_does(log):
    span, shares = Range(min=3, max=25, log=log), np.linspace(0, 1, 7)
    space = input_of(models.get("all-on-4").parameter("cantilever_length"), span)
    assert space.at(shares) == pytest.approx(span.at(shares))


@pytest.mark.parametrize(("log", "middle"), [(False, 8.9), (True, 8)])
@pytest.mark.parametrize(("table", "name"), [("parameters", "cantilever_length"), ("scale", "load")])
def test_the_many_levels_of_a_narrow_range_keep_its_spacing(tmp_path, table, name, log, middle):
    low, high = 5, 12.8
    design = {"method": "grid", table: {name: {"min": low, "max": high, "count": 30, "log": log}}}
    plan = make_plan(validate(Config, {"model": {"name": "all-on-4"}, "design": design}), tmp_path)
    assert plan.cases.schema[name].input.at(np.array([0, 0.5, 1])) == pytest.approx([low, middle, high])


def test_default_outputs_leave_out_lists():
    cases = Rows()
    cases.add_column("by_implant", np.ones((3, 4)), Column("output", primary=True, dimensions=("implant",)))
    cases.add_column("stress", np.ones(3), Column("output"))
    assert datasets.default_outputs(cases) == ["stress"]


def test_names_that_differ_in_case_or_are_ours_stay_apart(here):
    table = sample(np.random.default_rng(0), 60, "Dd").assign(size=["M", "m"] * 30, hollow=[True] * 30 + [False] * 30)
    y = table["D"] + 10 * table["d"] + 20 * (table["size"] == "M") + 40 * table["hollow"]
    outputs = {"y": y, "y_low": 2 * y, "flag": 3 * y, "outside": 4 * y, "y_given": 5 * y, "column": 6 * y}
    data = dataset(here, table.assign(**outputs, size=["big", "small"] * 30), list(outputs))
    inputs = tuple(replace(column, levels=("M", "m")) if column.name == "size" else column for column in data.inputs)
    data = replace(data, inputs=inputs, columns=data.columns | {"size": table["size"].to_numpy(object)})
    surrogate = replace(trained(data).surrogate, rule=Rule("y", (1, 2, 3)))
    surrogate.save(here)
    (here / "ask.csv").write_text("d,D,size,hollow,y\n1.2,1.8,m,yes,7\n")
    done = command("predict", ".", "--table", "ask.csv")
    (row,) = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False).to_dict("records")
    assert [row[name] for name in outputs] == pytest.approx(53.8 * np.arange(1, 7), rel=0.01)
    assert (row["flag_"], row["outside_"], row["y_given_"]) == (3, "", 7)
    assert row["y_low_"] < row["y"] < row["y_high"]
    assert statistics.correlations(data, 0).columns.is_unique
    best = osseo.optimize(".", {"size": "M", "hollow": "no"}, maximize="D", where="flag<=100", top=1).best
    assert (best["size"].item(), best["hollow"].item(), best["flag"].item() <= 100) == ("M", "False", True)
    with pytest.raises(osseo.InputError, match="size is given twice"):
        osseo.predict(surrogate, {"D": 1.5, "d": 1.5, "size": "m", "Size": "M", "hollow": 0})
    (here / "ask.csv").write_text("d,size,hollow\n1.2,m,yes\n")
    with pytest.raises(osseo.InputError, match="no column 'D'"):
        osseo.predict_table(surrogate, "ask.csv")
