"""Shared by the tests of campaigns."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

import osseo

COMMAND = Path(sys.executable).with_name("osseo")

JAW = """
[model]
name = "all-on-4"
[design]
cases = 10
[design.parameters]
bone_quality = ["D2", "D4"]
cantilever_length = { min = 6, max = 18 }
[design.scale]
load = { min = 25, max = 375, step = 5 }
[mesh]
density = 2.5
check_cases = 1
[fields]
vtu = true
[surrogate]
repeats = 1
models = ["xgboost", "svr", "gaussian-process"]
"""


def command(*arguments, **options):
    """Run the real command."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def simulate(workers=1, **options):
    """Solve campaign.toml into the folder `out`."""
    return osseo.run("campaign.toml", "out", until="simulate", workers=workers, quiet=True, **options)


def start(*arguments, **options):
    return subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, **options)


def function_campaign(folder, body, cases=20, more="", design=""):
    """A campaign file for `def model(x, y)` with the given body. It can use os, time, signal and Path."""
    folder.mkdir(parents=True, exist_ok=True)
    source = "import os, signal, time\nfrom pathlib import Path\n\ndef model(x, y):\n" + textwrap.indent(
        textwrap.dedent(body), "    "
    )
    (folder / "model.py").write_text(source)
    design = design or f"cases = {cases}\nparameters = {{ x = {{ min = 0, max = 1 }}, y = {{ min = 1, max = 2 }} }}"
    (folder / "campaign.toml").write_text(f'[model]\npython = "model.py:model"\n[design]\n{design}\n{more}')
    return folder / "campaign.toml"


def wait_for(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


LOGGED = """
with open("calls.log", "a") as log:
    print(repr(x), file=log)
time.sleep({seconds})
return {{"area": x * y, "total": x + y}}
"""
"""A model that notes each call in calls.log"""


class Witness:
    """Watches a campaign of the LOGGED model: no stored case may be wrong, lost or solved again."""

    def __init__(self, folder):
        self.log, self.out, self.stored, self.seen = folder / "calls.log", folder / "out", set(), 0

    def calls(self):
        return [float(line) for line in self.log.read_text().split()] if self.log.exists() else []

    def done(self):
        try:
            return osseo.status(self.out).done
        except osseo.InputError:
            return 0

    def look(self):
        if not any(self.out.glob("*results.zarr")) and not any(self.out.glob(".*.previous")):
            assert not self.stored
            return 0
        store = osseo.open_store(self.out).load()
        done = store.isel(case=store["status"] == "done")
        if done.sizes["case"]:
            assert (done["area"] == done["x"] * done["y"]).all()
            assert (done["total"] == done["x"] + done["y"]).all()
        calls, stored = self.calls(), set(done["x"].values.tolist())
        assert self.stored <= stored
        assert not self.stored & set(calls[self.seen :])
        self.stored, self.seen = stored, len(calls)
        return len(stored)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
