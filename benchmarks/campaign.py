"""The campaign machinery beside libEnsemble, and two workers against one. About three minutes.

    python benchmarks/campaign.py

Osseo's times are of whole commands, start-up included.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import SPACE, command, machine, timed, verdict, write_campaign

CASES = 100_000


def no_op(history: np.ndarray, state: dict, specs: dict) -> tuple[np.ndarray, dict]:
    result = np.zeros(1, specs["out"])
    result["f"] = [x + y for x, y in history["x"][0].tolist()]
    return result, state


def libensemble(batch: int) -> float:
    """Return the seconds on two local workers, with `batch` cases in each task.

    Its results stay in memory, its logs are off, and its imports are not timed.
    """
    from libensemble.alloc_funcs.give_pregenerated_work import give_pregenerated_sim_work
    from libensemble.libE import libE

    tasks = CASES // batch
    history = np.zeros(tasks, [("x", float, (batch, 2)), ("sim_id", int), ("sim_started", bool)])
    history["x"] = np.random.default_rng(0).random((tasks, batch, 2))
    history["sim_id"] = np.arange(tasks)
    seconds, (history, _, _) = timed(
        lambda: libE(
            {"sim_f": no_op, "in": ["x"], "out": [("f", float, (batch,))]},
            {},
            {"sim_max": tasks},
            alloc_specs={"alloc_f": give_pregenerated_sim_work},
            libE_specs={"comms": "local", "nworkers": 2, "disable_log_files": True, "safe_mode": False},
            H0=history,
        )
    )
    assert history["sim_ended"].all()
    return seconds


def cheap_cases(folder: Path) -> None:
    (folder / "model.py").write_text("def no_op(x, y):\n    return {'f': x + y}\n")
    space = {name: {"min": 0, "max": 1} for name in "xy"}
    file = write_campaign(
        folder / "cheap.toml", model={"python": "model.py:no_op"}, design={"cases": CASES, "parameters": space}
    )
    ours, memory = command("run", file, "--out", folder / "cheap", "--workers", 2, "--until", "simulate")
    peer = [sys.executable, Path(__file__).resolve(), "libensemble"]
    singly, batched = (float(subprocess.check_output([*peer, batch], cwd=folder)) for batch in ("1", "100"))
    files = sum(path.is_file() for path in (folder / "cheap").rglob("*"))
    print(f"{CASES:,} no-op cases: Osseo {ours:.1f} s, in {files} files")
    print(f"libEnsemble: {singly:.1f} s with a task for each case, {batched:.2f} s with 100 cases in a task")
    verdict("Rate against libEnsemble with a task for each case", singly / ours, 2)
    verdict("Peak memory of the driver", memory / 1e9, 1, " GB", at_most=True)
    verdict("osseo status on that store", command("status", folder / "cheap")[0], 2, " s", at_most=True)


def real_cases(folder: Path) -> None:
    file = write_campaign(
        folder / "real.toml", design={"cases": 100, "seed": 5, "parameters": SPACE}, mesh={"check_cases": 0}
    )
    one, two = (
        command("run", file, "--out", folder / f"real{n}", "--workers", n, "--until", "simulate")[0] for n in (1, 2)
    )
    print(f"100 default cases with fields: one worker {one:.1f} s, two {two:.1f} s")
    verdict("Two workers against one", one / two, 1.7)


if __name__ == "__main__":
    if sys.argv[1:2] == ["libensemble"]:
        print(libensemble(batch=int(sys.argv[2])))
        sys.exit()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        cheap_cases(Path(scratch))
        real_cases(Path(scratch))
