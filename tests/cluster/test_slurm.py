"""Campaigns on a real SLURM."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
import tomli_w
from helpers import JAW, LOGGED, Witness, command, function_campaign, start, wait_for
from private_slurm import output_words, private_slurm, why_unavailable

import osseo

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=why_unavailable())

SIMULATE = "campaign.toml", "--out", "out", "--until", "simulate"
NO_ANALYSIS = {"learning_curve": False, "shap": False, "sobol": False}


def cluster_table(more="", jobs=2, cores=1):
    return f'[cluster]\nkind = "slurm"\njobs = {jobs}\ncores = {cores}\n{more}\n'


def jobs(role, state=None, folder="out"):
    """Return the ids of the campaign's jobs in a role, and in a state if one is given."""
    try:
        return [job["id"] for job in osseo.status(folder).jobs if job["role"] == role and state in (None, job["state"])]
    except osseo.InputError:
        return []


def wait_for_empty_queue(seconds=90):
    wait_for(lambda: not output_words("squeue", "--noheader"), seconds)


@pytest.fixture(scope="module")
def _slurm():
    with private_slurm() as site, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", site.environment["SLURM_CONF"])
        yield


@pytest.fixture(autouse=True)
def _leaves_no_job(_slurm):
    yield
    try:
        wait_for_empty_queue(20)
    finally:
        output_words("scancel", "--me")


def test_a_submitted_campaign_in_an_odd_folder_equals_the_local_one(here, jaw):
    folder = here / "my runs $(touch pwned); 'a' \"b\" 100%j"
    folder.mkdir()
    (folder / "j w.toml").write_text(JAW + cluster_table('setup = ["echo set up > setup.txt"]', jobs=1, cores=2))
    assert command("submit", folder / "j w.toml", "--out", folder / "out").returncode == 0
    assert command("submit", folder / "j w.toml", "--out", folder / "out").returncode == 2
    wait_for_empty_queue(180)
    assert "10 done, 0 failed" in (folder / "out/logs/driver.log").read_text()
    submitted = json.loads((folder / "out/surrogate/metrics.json").read_text())["outputs"]
    local = json.loads((jaw / "surrogate/metrics.json").read_text())["outputs"]
    for name, scores in local.items():
        assert submitted[name]["holdout"]["rmse"] == pytest.approx(scores["holdout"]["rmse"], rel=1e-4)
    assert {path.name for path in here.iterdir()} == {folder.name, "setup.txt"}
    assert not (folder / "out/.keys").exists()


@pytest.mark.parametrize("template", ["four-vs-six", "hip-stem", "own-mesh", "own-geometry", "own-solver"])
def test_every_kind_of_model_runs_from_init_to_a_report(here, template):
    """Cut down to a few cases each."""
    file = osseo.init(template)[0]
    content = tomllib.loads(file.read_text())
    content["cluster"] = {"kind": "slurm", "jobs": 1, "cores": 2}
    content["mesh"] = {"density": 1 if template == "own-mesh" else 3, "check_cases": 0}
    if "cases" in content["design"]:
        content["design"]["cases"] = 4
    if template == "four-vs-six":
        content["design"]["parameters"] |= {"distal_tilt": 30, "bone_quality": "D3"}
    file.write_text(
        tomli_w.dumps(content | {"surrogate": {"models": ["ridge"], "repeats": 1}, "analysis": NO_ANALYSIS})
    )
    done = command("run", file, "--out", "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 failed, 0 pending" in (here / "out/report.html").read_text()
    assert list(here.glob("out/logs/worker-*.log"))


def test_a_cancelled_worker_job_is_replaced_and_an_idle_one_released(here):
    body = "while x == 0 and not Path('go').exists(): time.sleep(0.1)" + LOGGED.format(seconds=0.1)
    design = 'method = "grid"\nparameters = { x = { min = 0, max = 99, step = 1 }, y = 2 }'
    function_campaign(here, body, design=design, more=cluster_table('idle_timeout = "2s"'))
    witness = Witness(here)
    with start("run", *SIMULATE, stderr=subprocess.DEVNULL) as driver:
        try:
            wait_for(witness.done)
            first = jobs("worker")
            witness.look()
            output_words("scancel", *first)
            wait_for(lambda: len(set(jobs("worker", "RUNNING")) - set(first)) == 2)
            wait_for(lambda: witness.done() >= 98 and len(jobs("worker")) == 1)
        finally:
            (here / "go").touch()
        assert driver.wait(60) == 0
    assert witness.look() == 100


def test_walltimes_of_workers_and_of_the_driver(here):
    """Two campaigns at once, since SLURM's shortest limit is a minute. Each crawls until it has been cut off."""
    body = LOGGED.format(seconds="0.01 if Path('hurry').exists() else 1")
    limits = {"workers": 'walltime = "1min"\ndriver_walltime = "1h"', "driver": 'driver_walltime = "1min"'}
    for name, limit in limits.items():
        osseo.submit(
            function_campaign(here / name, body, cases=300, more=cluster_table(limit, jobs=1)),
            here / name / "out",
            until="simulate",
        )
    cut_off = {
        "driver": lambda: (
            "goes back in the queue" in "".join(map(Path.read_text, here.glob("driver/out/logs/driver*")))
        ),
        "workers": lambda: len(list(here.glob("workers/out/logs/worker-*.log"))) > 1,
    }
    for name, happened in cut_off.items():
        witness = Witness(here / name)
        wait_for(happened, 150)
        assert 0 < witness.look() < 300
        (here / name / "hurry").touch()
        wait_for(lambda witness=witness: witness.done() == 300)
        assert witness.look() == 300
    assert any("TIME LIMIT" in log.read_text() for log in here.glob("workers/out/logs/worker-*.log"))
    assert len(osseo.open_store(here / "driver/out").attrs["runs"]) >= 2


def test_one_allocation_calls_no_sbatch(here):
    (here / "bin").mkdir()
    (here / "bin/sbatch").write_text("#!/bin/sh\nexit 1")
    (here / "bin/sbatch").chmod(0o755)
    body = """
    time.sleep(0.2)
    return {"node": int(os.environ["SLURMD_NODENAME"] == "left"), "job": int(os.environ["SLURM_JOB_ID"])}
    """
    function_campaign(
        here, body, cases=60, more=cluster_table('single_allocation = true\nsetup = ["PATH=$PWD/bin:$PATH"]', cores=2)
    )
    job, _ = osseo.submit("campaign.toml", "out", until="simulate")
    wait_for_empty_queue()
    results = osseo.results("out")
    assert (len(results), set(results["node"]), set(results["job"])) == (60, {0, 1}, {int(job)})


def test_cancel_leaves_no_job(here):
    function_campaign(here, LOGGED.format(seconds=1), cases=500, more=cluster_table(jobs=4, cores=3))
    osseo.submit("campaign.toml", "out")
    wait_for(Witness(here).done)
    assert jobs("worker", "PENDING")
    assert "RUNNING" in command("status", "out").stdout
    assert command("cancel", "out").returncode == 0
    assert output_words("squeue", "--noheader") == []
    assert not (here / "out/.keys").exists()


def test_waiting_in_the_queue_is_no_error_and_a_killed_drivers_jobs_are_cleared(here):
    function_campaign(here, LOGGED.format(seconds=0), more=cluster_table('queue = "shut"\nconnect_timeout = "1s"'))
    with start("run", *SIMULATE, stderr=subprocess.PIPE, text=True) as driver:
        try:
            assert "The queue shut is DOWN" in driver.stderr.readline()
            assert "Waiting for SLURM" in driver.stderr.readline()
            assert len(jobs("worker", "PENDING")) == 2
        finally:
            driver.kill()
    function_campaign(here, LOGGED.format(seconds=0), more=cluster_table())
    assert command("run", *SIMULATE).returncode == 0


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('setup = ["echo no such module >&2; exit 1"]', ["no worker connects", "no such module"]),
        ('setup = ["echo stuck; sleep 100"]\nconnect_timeout = "1s"', ["ran for 1 s without connecting", "stuck"]),
        ('setup = ["export PYTHONPATH=$PWD/broken"]', ["Gmsh cannot load", "libGLU.so.1"]),
    ],
)
def test_workers_that_cannot_work_say_why(here, setting, words):
    (here / "broken").mkdir()
    (here / "broken/gmsh.py").write_text("raise OSError('libGLU.so.1: cannot open shared object file')")
    (here / "campaign.toml").write_text(JAW + cluster_table(setting, jobs=3))
    done = command("run", *SIMULATE)
    assert done.returncode == 1
    assert all(word in done.stderr for word in words), done.stderr
    assert osseo.status("out").pending == 10


def test_a_dry_run_shows_the_script_and_asks_slurm_about_it(here):
    osseo.init("slurm")
    done = command("submit", "slurm.toml", "--dry-run")
    assert done.stdout.count("#!/usr/bin/env bash") == 2
    assert "1,000 of 1,000 cases" in done.stdout
    assert "core-hours  about" in done.stdout
    function_campaign(here, "pass", more=cluster_table('queue = "nowhere"'))
    assert "cluster.queue to one of: open" in command("run", "campaign.toml", "--dry-run").stderr
    assert not (here / "runs").exists()
