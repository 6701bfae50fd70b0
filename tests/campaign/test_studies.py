"""From results to decisions, through the commands."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import LOGGED, Witness, command, function_campaign

import osseo
from osseo.campaign.runtime.driver import Driver

QUICK = '[surrogate]\nmodels = ["gaussian-process"]\nrepeats = 1\n'
QUIET = "[analysis]\nlearning_curve = false\nshap = false\nsobol = false\n"


def test_an_interrupted_analysis_resumes_and_new_screening_fits_no_fold(here, monkeypatch):
    stages, original = [], Driver.map

    def watched(self, stage, *arguments, **options):
        stages.append(stage)
        if stages.count("SHAP") == 1 and stage == "SHAP":
            raise KeyboardInterrupt
        return original(self, stage, *arguments, **options)

    monkeypatch.setattr(Driver, "map", watched)
    function_campaign(here, "return {'area': x * y}", more=QUICK)
    with pytest.raises(KeyboardInterrupt):
        osseo.run("campaign.toml", "out", until="train", quiet=True)
    first = len(stages)
    osseo.run("campaign.toml", "out", until="train", quiet=True)
    assert stages[first:] == ["fitting", "SHAP", "sobol indices"]
    function_campaign(
        here, "return {'area': x * y}", more=f'{QUICK}[screening]\noutput = "area"\nzones = [0.1, 1, 1.5]'
    )
    assert osseo.run("campaign.toml", "out", until="train", quiet=True).metrics["flag_agreement_percent"] == 100
    assert stages[first + 3 :] == ["fitting"]


def test_an_adaptive_campaign_resumes_spares_the_hold_out_and_stops_at_its_target(here):
    def run(name, adaptive):
        function_campaign(
            here / name, LOGGED.format(seconds=0), cases=15, more=f"{QUICK}[adaptive]\nbatch = 5\n{adaptive}"
        )
        osseo.run(f"{name}/campaign.toml", f"{name}/out", until="simulate", quiet=True)
        return osseo.results(f"{name}/out")

    whole, early = run("whole", "budget = 28"), run("parts", "budget = 20")
    assert whole["role"][15:].tolist() == ["development"] * 13
    assert whole[:20].equals(early)
    assert run("parts", "budget = 28").equals(whole)
    assert len(Witness(here / "parts").calls()) == 28
    errors = [check["percent"] for check in json.loads((here / "whole/out/adaptive.json").read_text())["errors"]]
    assert len(run("parts", f"budget = 100\ntarget_percent = {errors[-1] * 1.01}")) == 28


def test_optimize_solves_its_winners(jaw, here):
    shutil.copytree(jaw, "out")
    limit = osseo.predict("out", {"bone_quality": "D2", "cantilever_length": 11, "load": 200})["outputs"][
        "peri_implant_strain"
    ]
    words = (
        "optimize",
        "out",
        "bone_quality=D2",
        "load=200",
        "--maximize",
        "cantilever_length",
        "--where",
        f"peri_implant_strain<={limit}",
        "--where",
        "flag<=3",
    )
    best = json.loads(command(*words, "--top", 2, "--json").stdout)
    assert 10 < best[0]["cantilever_length"] < 11
    solved = osseo.solve(
        "all-on-4", {name: best[0][name] for name in ("bone_quality", "cantilever_length", "load")}, density=2.5
    )
    assert best[0]["peri_implant_strain_solved"] == pytest.approx(solved.outputs["peri_implant_strain"], rel=1e-6)
    assert best[0]["holds_when_solved"] == (solved.outputs["peri_implant_strain"] <= limit)
    text = command(*words, "--top", 2).stdout
    assert "solved" in text
    assert "not clinical advice" in text
    assert "OUTSIDE" in command("predict", "out", "bone_quality=D2", "cantilever_length=24").stdout
    outside = osseo.optimize("out", {"cantilever_length": "19:22"}, minimize="bone_strain", solve=False)
    assert set(outside.best["outside"]) == {"cantilever_length"}


def test_a_spreadsheet_gives_what_a_clean_table_does_and_repeats_cannot_leak(here):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"Rod size": random.permutation(np.linspace(1, 3, 20)).round(2), "kind": ["cubic", "=octet"] * 10, "fixed": 2.5}
    )
    table["E (MPa)"] = (table["Rod size"] ** 2 * np.where(table["kind"] == "cubic", 100, 170)).round(4)
    table = pd.concat([table, table[:8]])
    table.to_parquet("clean.parquet", index=False)
    (here / "saved.csv").write_text(
        "\ufeffLattice runs\n\n" + table.to_csv(sep=";", decimal=",", index=False).upper() + ";;;\n"
    )
    arguments = "--inputs", "rod size,kind,fixed", "--outputs", "e (mpa)", "--models", "gaussian-process,ridge"
    for name in ("clean.parquet", "saved.csv"):
        assert command("train", name, *arguments).returncode == 0
    clean, saved = (
        json.loads((here / f"runs/{name}/surrogate/metrics.json").read_text()) for name in ("clean", "saved")
    )
    assert (clean["cases"], clean["development_groups"], clean["held_out_groups"]) == (28, 18, 2)
    assert clean["outputs"]["E (MPa)"] == saved["outputs"]["E (MPA)"] | {"unit": "MPa"}
    (here / "ask.tsv").write_text("note\trod size\tKind\n=1+1\t2\tcubic\nfar\t9\t=octet\n")
    done = command("predict", "runs/clean", "--table", "ask.tsv")
    answers = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)
    assert answers["E (MPa)"][0] == pytest.approx(400, rel=0.01)
    assert answers[["note", "outside"]].to_numpy().tolist() == [["'=1+1", ""], ["far", "Rod size"]]
    assert "1 of 2 designs are outside" in done.stderr


def test_zero_negative_and_constant_outputs_still_give_a_report(here):
    function_campaign(
        here,
        "return {'signed': x - 0.5, 'zero': 0, 'same': 3, 'step': int(y > 1.5)}",
        more=QUICK.replace('"]', '", "ridge", "svr"]'),
    )
    done = command("run", "campaign.toml", "--out", "out")
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr
    assert not any(log.stat().st_size for log in here.glob("out/logs/*"))
    assert osseo.predict("out", {"x": 0.2, "y": 1.1})["outputs"] == pytest.approx(
        {"signed": -0.3, "zero": 0, "same": 3, "step": 0}, abs=0.15
    )
    assert (here / "out/figures/response_curves.pdf").exists()


def test_the_hip_stem_is_set_beside_a_reference_and_extrapolated(here):
    file, *_ = osseo.init("hip-stem")
    file.write_text(
        file.read_text()
        .replace("[surrogate]", f"[mesh]\ndensity = 2\ncheck_cases = 0\n{QUICK}")
        .replace("[analysis]", QUIET)
    )
    assert osseo.run(file, "out", quiet=True).ok
    ranks = pd.read_csv("out/tables/reference_summary.csv", index_col="output")
    assert set(ranks["designs"]) == {30}
    assert ranks["spearman"].min() > 0.7
    errors = pd.read_csv("out/tables/extrapolation_summary.csv", index_col="model")["mean"]
    assert (len(errors), errors.idxmin()) == (7, "gaussian-process")


def test_a_new_report_removes_its_old_files_and_no_others(here):
    function_campaign(here, "assert x < 0.5 or Path('mended').exists()\nreturn {'area': x}", cases=4)
    osseo.run("campaign.toml", "out", quiet=True)
    assert (here / "out/tables/failed.csv").exists()
    (here / "mended").touch()
    (mine := here / "out/figures/mine.png").touch()
    osseo.run("campaign.toml", "out", retry_failed=True, quiet=True)
    assert (mine.exists(), (here / "out/tables/failed.csv").exists()) == (True, False)
    assert "4 done, 0 failed" in osseo.report("out", quiet=True).read_text()
