"""The text of job scripts, which needs no SLURM."""

import shlex
from pathlib import Path

import pytest
from helpers import function_campaign

import osseo
from osseo.cluster.directives import parse_megabytes, parse_minutes
from osseo.cluster.settings import ClusterSettings, duration_in_seconds
from osseo.cluster.slurm.layout import fit_layout
from osseo.cluster.slurm.scripts import driver_script, worker_script

ODD_FOLDER = Path("/my runs/$(touch x); 'a' 100%")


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
    *lines, command = worker_script(
        settings, fit_layout(settings, ODD_FOLDER, submitted=False, ask_slurm=False).worker, ODD_FOLDER
    ).splitlines()
    wanted = ["-p long", "-A p-1", "--cpus-per-task=8", "--mem=16384M", "-t 1-12:00:00", "--qos=high"]
    assert {f"#SBATCH {option}" for option in wanted} | {"module load gcc"} <= set(lines)
    assert f"{ODD_FOLDER}/.keys" in shlex.split(command)
    assert "--nthreads 8" in command
    assert "--interface ib0" in command


def test_a_driver_script_keeps_a_path_as_one_word():
    layout = fit_layout(ClusterSettings(kind="slurm"), ODD_FOLDER, submitted=True, ask_slurm=False)
    script = driver_script(layout.settings, layout.driver, ODD_FOLDER, ["osseo", str(ODD_FOLDER)])
    assert shlex.split(script.splitlines()[-1]) == ["exec", "osseo", str(ODD_FOLDER)]


@pytest.mark.parametrize(
    ("directives", "lines"),
    [
        (["--mem-per-cpu=3G", "-c 2"], ["--mem-per-cpu=3072M", "--cpus-per-task=2"]),
        (["--mem 500 --comment='a b'"], ["--mem=500M", "--comment='a b'"]),
        (["--mem=0"], ["--mem=0"]),
        (["-t90", "--partition=long", "-A lab"], ["-t 0-01:30:00", "-p long", "-A lab"]),
    ],
)
def test_a_directive_that_stands_for_a_setting_takes_its_place(directives, lines):
    layout = fit_layout(
        ClusterSettings(kind="slurm", directives=directives), ODD_FOLDER, submitted=False, ask_slurm=False
    )
    script = worker_script(layout.settings, layout.worker, ODD_FOLDER)
    header = [shlex.split(line)[1:] for line in script.splitlines() if line.startswith("#SBATCH")]
    assert all(shlex.split(line) in header for line in lines)
    assert script.count("#SBATCH --mem") == script.count("#SBATCH -t") == 1


@pytest.mark.parametrize("directive", ["-J mine", "--output=log", "--array=1-3", "--time=soon", "--comment='open"])
def test_a_directive_that_cannot_be_used_is_refused(here, directive):
    with pytest.raises(osseo.InputError, match=r"cluster\.directives"):
        osseo.dry_run(function_campaign(here, "pass", more=f'[cluster]\ndirectives = ["{directive}"]'))


def test_slurms_own_notation():
    times = {"90": 90, "1:30": 1.5, "2:30:00": 150, "1-12": 2160, "1-00:30": 1470, "UNLIMITED": float("inf")}
    assert {text: parse_minutes(text) for text in times} == times
    amounts = {"500": 500, "2G": 2048, "1.5T": 1.5 * 2**20, "2048K": 2, "UNLIMITED": float("inf")}
    assert {text: parse_megabytes(text) for text in amounts} == amounts


@pytest.mark.parametrize(("text", "value"), [("2:30:00", 9000), ("1-00:00:10", 86410), ("90s", 90), ("1.5 h", 5400)])
def test_durations(text, value):
    assert duration_in_seconds(text) == value


def test_site_settings_fill_in_what_the_campaign_leaves_out(here, monkeypatch):
    (here / "site.toml").write_text('[cluster]\nkind = "slurm"\nqueue = "site"\ncores = 16')
    monkeypatch.setenv("OSSEO_SITE", "site.toml")
    monkeypatch.setattr("osseo.campaign.api.dry_run.slurm_is_installed", lambda: False)
    script = osseo.dry_run(function_campaign(here, "pass", more="[cluster]\ncores = 2")).scripts["worker"]
    assert "#SBATCH -p site\n" in script
    assert "--cpus-per-task=2\n" in script
