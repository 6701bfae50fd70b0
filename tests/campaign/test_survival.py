"""Real drivers and workers, killed and starved."""

import json
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import JAW, LOGGED, Witness, command, function_campaign, gone, start, wait_for

import osseo

QUICK = '[surrogate]\nmodels = ["xgboost", "gaussian-process"]\n'
SIMULATE = "run", "campaign.toml", "--out", "out", "--until", "simulate", "--workers", "2"


def workers(driver):
    return [child for child in psutil.Process(driver.pid).children() if "osseo.cluster.worker" in child.cmdline()]


def test_kill_9_of_the_driver_at_random_moments(here):
    function_campaign(here, LOGGED.format(seconds=0.02), cases=700)
    witness, dice = Witness(here), random.Random(1)
    for attempt in range(4):
        calls = len(witness.calls())
        with start(*SIMULATE, stderr=subprocess.DEVNULL) as driver:
            wait_for(lambda attempt=attempt, calls=calls: not attempt or len(witness.calls()) > calls)
            time.sleep(dice.uniform(0.3, 1.8))
            family = psutil.Process(driver.pid).children(recursive=True)
            driver.kill()
        wait_for(lambda family=family: all(map(gone, family)), 20)
        witness.look()
    assert 0 < len(witness.stored) < 700
    assert not osseo.status("out").running
    assert command(*SIMULATE).returncode == 0
    assert witness.look() == 700


KILL_AT_RENAME = """
import itertools, os, pathlib, sys
from osseo.campaign.cli import main

count, (method, fatal, *arguments) = itertools.count(1), sys.argv[1:]
original = getattr(pathlib.Path, method)

def rename(source, target):
    if "results.zarr" + "/" * (method == "replace") in str(target) and next(count) == int(fatal):
        os.kill(os.getpid(), 9)
    return original(source, target)

setattr(pathlib.Path, method, rename)
main(arguments)
"""


def test_kill_9_in_the_middle_of_a_write(here):
    """`replace` puts each file of a save in place, and `rename` swaps a rewritten store for the old one."""
    function_campaign(here, LOGGED.format(seconds=0.01), cases=300)
    witness = Witness(here)
    for method, fatal in [
        ("replace", 3),
        ("replace", 13),
        ("replace", 20),
        ("rename", 2),
        ("rename", 1),
        ("replace", 5),
    ]:
        killed = subprocess.run(
            [sys.executable, "-c", KILL_AT_RENAME, method, str(fatal), *SIMULATE], capture_output=True
        )
        assert killed.returncode == -signal.SIGKILL
        witness.look()
    assert witness.stored
    assert command(*SIMULATE).returncode == 0
    assert witness.look() == 300


@pytest.mark.parametrize("how", ["Ctrl-C", "cancel"])
def test_an_interrupted_run_keeps_its_results_and_leaves_nothing_behind(here, how):
    function_campaign(here, LOGGED.format(seconds=0.05), cases=240)
    witness = Witness(here)
    with start(*SIMULATE, stderr=subprocess.PIPE, text=True) as driver:
        state = wait_for(lambda: witness.done() and (state := osseo.status("out")).rate and state)
        assert (state.running, state.stage, state.seconds_left > 0) == (True, "solving", True)
        family = psutil.Process(driver.pid).children(recursive=True)
        if how == "cancel":
            assert osseo.cancel("out")
        else:
            driver.send_signal(signal.SIGINT)
        error = driver.communicate(timeout=30)[1]
    assert driver.returncode == (1 if how == "cancel" else 130)
    assert "Traceback" not in error
    assert error.endswith("the same command resumes.\n")
    wait_for(lambda: all(map(gone, family)), 10)
    assert not (here / "out/.keys").exists()
    assert len(witness.calls()) - 30 < witness.look() < 240
    assert command(*SIMULATE).returncode == 0
    assert witness.look() == 240


def test_kill_9_of_workers_during_solves_and_cross_validation(here):
    for name in ("calm", "rough"):
        function_campaign(here / name, LOGGED.format(seconds=0.1 * (name == "rough")), cases=60, more=QUICK)
    calm, witness = osseo.run("calm/campaign.toml", "calm/out", until="train", quiet=True), Witness(here / "rough")
    with start(
        "run",
        "rough/campaign.toml",
        "--out",
        "rough/out",
        "--workers",
        "2",
        "--until",
        "train",
        stderr=subprocess.DEVNULL,
    ) as driver:
        wait_for(lambda: len(witness.calls()) > 5)
        victim = workers(driver)[0]
        orphans = victim.children()
        victim.kill()
        wait_for(lambda: all(map(gone, orphans)), 10)
        wait_for(lambda: witness.look() and osseo.status("rough/out").stage == "cross-validation")
        for worker in workers(driver):
            worker.kill()
        assert not (here / "rough/out/surrogate").exists()
        assert driver.wait(120) == 0
    assert witness.look() == 60
    assert json.loads((here / "rough/out/surrogate/metrics.json").read_text())["outputs"] == calm.metrics["outputs"]


def test_every_way_that_a_model_fails_is_contained_and_can_be_retried(here):
    body = """
    if not Path("mended").exists():
        if x == 1: raise ValueError("negative stiffness")
        if x == 2: os.kill(os.getpid(), signal.SIGSEGV)
        if x == 3: time.sleep(1000)
        if x == 4: hoard = [bytearray(b"1") * 10**7 for _ in range(200)]; time.sleep(1)
        if x == 5: return {"area": float("nan")}
        if x == 6: raise SystemExit(3)
        if x == 7: return [1]
        if x == 8: return {"y": 1}
    return {"area": x * y}
    """
    design = 'method = "grid"\nparameters = { x = { min = 0, max = 39, step = 1 }, y = 2 }'
    function_campaign(here, body, design=design, more=f'{QUICK}[cluster]\ncase_timeout = "4s"\ncase_memory = "600MB"')
    done = command(*SIMULATE)
    assert done.returncode == 1
    assert "32 done, 8 failed" in done.stdout
    causes = osseo.open_store("out")["error_cause"].values[1:9]
    expected = [
        "ValueError: negative stiffness (model.py, line 7)",
        "crashed (Segmentation fault)",
        "time limit of 4 s",
        "memory limit",
        "output area is nan",
        "exited with code 3",
        "must return a dict",
        "has the name of a parameter",
    ]
    for cause, words in zip(causes, expected, strict=True):
        assert words in cause
    status = command("status", "out", "--json")
    assert (status.returncode, len(json.loads(status.stdout)["failures"])) == (1, 8)

    (here / "mended").touch()
    again = osseo.run("campaign.toml", "out", until="train", quiet=True)
    assert (again.status.failed, again.metrics["cases"]) == (8, 32)
    assert command(*SIMULATE, "--retry-failed").returncode == 0
    store = osseo.open_store("out")
    assert store["area"].values.tolist() == list(range(0, 80, 2))
    assert store["run_number"].values.tolist() == [1] + [2] * 8 + [1] * 31


@pytest.fixture
def small_disk(here):
    (here / "out").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", "out"], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", "out"], check=True)
    subprocess.run(["umount", "--lazy", here / "out"], check=True)


def test_a_disk_that_fills_with_fields(here, small_disk, jaw):
    (here / "campaign.toml").write_text(JAW)
    small_disk("8m")
    full = command(*SIMULATE)
    assert (full.returncode, "No space left on device" in full.stderr) == (1, True)
    state = osseo.status("out")
    assert (state.failed, state.pending > 0) == (0, True)
    small_disk("100m")
    assert command(*SIMULATE).returncode == 0
    assert osseo.open_store("out")["bone_strain"].values == pytest.approx(
        osseo.open_store(jaw)["bone_strain"].values, rel=1e-7
    )
    assert len(list(here.glob("out/fields/*/*"))) == 20


def test_a_disk_that_fills_under_the_driver(here, small_disk):
    function_campaign(here, LOGGED.format(seconds=0.02), cases=400)
    witness = Witness(here)
    with start(*SIMULATE, stderr=subprocess.PIPE, text=True) as driver:
        wait_for(witness.done)
        wait_for(
            lambda: (
                subprocess.run("cat /dev/zero >> out/ballast", shell=True, capture_output=True)
                and driver.poll() is not None
            )
        )
        error = driver.communicate()[1]
    assert (driver.returncode, "No space left on device" in error, "Traceback" in error) == (1, True, False)
    assert 0 < witness.look() < 400
    (here / "out/ballast").unlink()
    assert command(*SIMULATE).returncode == 0
    assert witness.look() == 400


def test_a_second_driver_is_refused(here):
    function_campaign(here, LOGGED.format(seconds=60), cases=2)
    with start(*SIMULATE, stderr=subprocess.DEVNULL) as driver:
        wait_for(Witness(here).calls)
        second = command(*SIMULATE)
        driver.terminate()
    assert second.returncode == 2
    assert f"another driver is running in {here / 'out'} (process {driver.pid}" in second.stderr


def test_a_store_from_a_newer_version_is_refused_untouched(here):
    function_campaign(here, "return {'area': x * y}")
    osseo.run("campaign.toml", "out", until="simulate", quiet=True)
    root = here / "out/results.zarr/zarr.json"
    root.write_text(newer := root.read_text().replace('"osseo_format": 1', '"osseo_format": 2'))
    for attempt in (
        lambda: osseo.status("out"),
        lambda: osseo.results("out"),
        lambda: osseo.run("campaign.toml", "out"),
    ):
        with pytest.raises(osseo.InputError, match="format 2, from a newer Osseo"):
            attempt()
    assert root.read_text() == newer
