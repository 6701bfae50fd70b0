"""One driver against thousands of simulated cores. About five minutes.

    python benchmarks/driver.py [CORES [CASES]]

`osseo run` solves an All-on-4 campaign as it would inside one SLURM allocation, with its real scheduler, TLS, Dask
workers and store. Only the solver is simulated: a core sleeps for a second, and returns a real case's record with
other numbers. No fields are written.
"""

import os
import pickle
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import SPACE, command, machine, verdict, write_campaign

import osseo
from osseo.campaign.stages.solving.tasks import CaseRecord, CaseTask, Solve
from osseo.cluster import supervisor, worker
from osseo.solver import models
from osseo.solver.settings import MeshSettings, RunSettings

NODE_CORES, CASE_SECONDS = 64, 1.0


def real_record(folder: Path) -> CaseRecord:
    solve = Solve(models.get("all-on-4"), RunSettings(), folder)
    (record,) = solve([CaseTask({}, MeshSettings(), "c0123456789abcdef", True, "")])
    assert not record["error_cause"]
    return record


def scaled(value: Any, factor: float) -> Any:
    if isinstance(value, dict):
        return {name: scaled(item, factor) for name, item in value.items()}
    if isinstance(value, list):
        return [scaled(item, factor) for item in value]
    return value * factor if isinstance(value, float) else value


def simulated_core(folder: Path) -> Callable[..., list[Any]]:
    """Return what takes the place of a worker's child process. It notes when each of its cases began."""
    record, log, lock = (
        pickle.loads((folder / "record").read_bytes()),
        folder / f"{os.getpid()}.starts",
        threading.Lock(),
    )
    records = [pickle.dumps(scaled(record, random.uniform(0.5, 1.5))) for _ in range(5000)]

    def supervise(work: Any, bundles: Sequence[Sequence[Any]], limits: supervisor.Limits) -> list[Any]:
        if bundles == [[()]]:  # the driver's first check of a worker
            return [None]
        starts: list[float] = []
        for bundle in bundles:
            for _ in bundle:
                starts.append(time.time())
                time.sleep(CASE_SECONDS)
            if time.time() - starts[0] > limits.batch_seconds:
                break
        with lock, log.open("a") as file:
            print(*starts, file=file)
        return [pickle.loads(random.choice(records)) for _ in starts]

    return supervise


def node(folder: Path) -> None:
    """Be one node. All connect at once, since here they load their libraries on the same two cores."""
    supervisor.supervise = simulated_core(folder)
    (folder / f"{os.getpid()}.ready").touch()
    while len(list(folder.glob("*.ready"))) < int(os.environ["SLURM_JOB_NUM_NODES"]):
        time.sleep(0.5)
    sys.argv[1:] = sys.argv[sys.argv.index(worker.__name__) + 1 :]
    worker.main()


def measure(folder: Path, cores: int, cases: int) -> None:
    nodes = cores // NODE_CORES
    (folder / "record").write_bytes(pickle.dumps(real_record(folder)))
    (folder / "srun").write_text(f'#!/bin/sh\nexec {sys.executable} {Path(__file__).resolve()} node {folder} "$@"\n')
    (folder / "srun").chmod(0o755)
    os.environ.update(PATH=f"{folder}:{os.environ['PATH']}", SLURM_JOB_NUM_NODES=str(nodes))
    cluster = {"kind": "slurm", "single_allocation": True, "jobs": nodes, "cores": NODE_CORES}
    file = write_campaign(
        folder / "many.toml",
        design={"cases": cases, "parameters": SPACE},
        mesh={"check_cases": 0},
        cluster=cluster | {"interface": "lo"},
    )
    seconds, memory = command("run", file, "--out", folder / "out", "--until", "simulate")
    starts = np.array([float(start) for log in folder.glob("*.starts") for start in log.read_text().split()])
    assert osseo.status(folder / "out").done == cases == len(starts)
    solving, width = np.ptp(starts) + CASE_SECONDS, len(osseo.open_store(folder / "out").variables)
    print(f"{cases:,} cases of {width} variables on {nodes * NODE_CORES:,} cores")
    print(f"{solving:.0f} s from the first case's start to the last one's end, in a command of {seconds:.0f} s")
    verdict("Cores busy in that time", 100 * cases * CASE_SECONDS / (solving * nodes * NODE_CORES), 90, " %")
    verdict("Peak memory of the driver", memory / 1e9, 2, " GB", at_most=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["node"]:
        node(Path(sys.argv[2]))
    print(machine())
    sizes = [*map(int, sys.argv[1:]), *(2048, 400_000)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), *sizes)
