"""The text of job scripts, which needs no SLURM."""

import shlex
from pathlib import Path

import pytest
from helpers import function_campaign

import osseo
from osseo.cluster.scripts import driver_script, worker_job
from osseo.cluster.settings import ClusterSettings, seconds

ODD = Path("/my runs/$(touch x); 'a' 100%")


def test_a_worker_script_asks_for_what_was_written():
    settings = ClusterSettings(
        kind="slurm",
        queue="long",
        account="p-1",
        cores=8,
        memory="16G",
        walltime="36h",
        interface="ib0",
        setup=["module load gcc"],
        directives=["--qos=high"],
    )
    *lines, command = worker_job(settings, ODD, "tls://host:1", "w", ODD / "keys").job_script().splitlines()
    wanted = ["-p long", "-A p-1", "--cpus-per-task=8", "--mem=16384M", "-t 1-12:00:00", "--qos=high"]
    assert {f"#SBATCH {option}" for option in wanted} | {"module load gcc"} <= set(lines)
    assert f"--keys={ODD}/keys" in shlex.split(command)
    assert "--nthreads 8" in command
    assert "--interface ib0" in command


def test_a_driver_script_keeps_a_path_as_one_word():
    script = driver_script(ClusterSettings(kind="slurm"), ODD, ["osseo", str(ODD)])
    assert ["osseo", str(ODD), "&"] in [shlex.split(line) for line in script.splitlines() if line.startswith("osseo")]


@pytest.mark.parametrize(("text", "value"), [("2:30:00", 9000), ("1-00:00:10", 86410), ("90s", 90), ("1.5 h", 5400)])
def test_durations(text, value):
    assert seconds(text) == value


def test_site_settings_fill_in_what_the_campaign_leaves_out(here, monkeypatch):
    (here / "site.toml").write_text('[cluster]\nkind = "slurm"\nqueue = "site"\ncores = 16')
    monkeypatch.setenv("OSSEO_SITE", "site.toml")
    monkeypatch.setattr("osseo.cluster.batch.available", lambda: False)
    script = osseo.dry_run(function_campaign(here, "pass", more="[cluster]\ncores = 2")).scripts["worker"]
    assert "#SBATCH -p site\n" in script
    assert "--cpus-per-task=2\n" in script
