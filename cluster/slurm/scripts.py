"""The job scripts. Only the `setup` lines are shell code; every other setting is checked or quoted."""

import math
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMJob

from osseo.cluster import directives
from osseo.cluster.local import WORKER_MODULE
from osseo.cluster.settings import KEYS, ClusterSettings, seconds

from .batch import job_name

LONGEST_WARNING = 120
"""Seconds before its walltime at which the driver is told to stop"""


@dataclass(frozen=True)
class Request:
    """What one job asks SLURM for. `cores` and `memory` are of each node, and memory is in MB."""

    cores: int
    memory: int
    minutes: int
    nodes: int = 1
    queue: str | None = None
    memory_option: str = "--mem"
    """Or `--mem-per-cpu`, or empty where the site gives what it sees fit"""
    memory_per_cpu: float | None = None
    """The most that the site gives with one CPU. A job that needs more asks for more CPUs than it uses."""
    solves: bool = True
    """False for a job that only drives"""

    @property
    def cpus(self) -> int:
        return max(self.cores, math.ceil(self.memory / (self.memory_per_cpu or math.inf)))


def worker_script(settings: ClusterSettings, request: Request, folder: Path) -> str:
    """One process with a thread for each core, each of which only waits for its own child process.

    The script names no driver, so a job that waits in the queue can work for whichever runs when it starts.
    """
    job = _job(
        settings,
        request,
        job_name(folder, "worker"),
        ["--no-requeue"],  # the driver replaces it
        scheduler=shlex.quote(str(folder / KEYS)),
        name="worker-$SLURM_JOB_ID",
        python=shlex.join([sys.executable, "-P"]),
        worker_command=WORKER_MODULE,
        death_timeout=seconds(settings.connect_timeout),
        worker_extra_args=["--rejoin"],
        interface=settings.interface,
    )
    return job.job_script()


def driver_script(settings: ClusterSettings, request: Request, folder: Path, command: Sequence[str]) -> str:
    """For a job that runs the command, which gets SIGUSR1 shortly before the walltime."""
    own = ["--requeue", f"--signal=B:USR1@{min(LONGEST_WARNING, 10 * request.minutes)}"]
    own += [f"--nodes={request.nodes}", f"--ntasks={request.nodes}"] if request.nodes > 1 else []
    # SLURM would cut the job down to --time-min whenever that lets it start sooner, and never lengthen it again.
    _, theirs = directives.split(settings.directives, ["time-min", *(() if request.solves else directives.FOR_SOLVING)])
    job = _job(settings.model_copy(update={"directives": theirs}), request, job_name(folder, "driver"), own)
    lines = ["#!/usr/bin/env bash", "", job.job_header, "trap '' USR1", *settings.setup]
    return "\n".join([*lines, f"exec {shlex.join(command)}", ""])


def clock(minutes: int) -> str:
    days, minutes = divmod(minutes, 1440)
    return f"{days}-{minutes // 60:02}:{minutes % 60:02}:00"


def _job(settings: ClusterSettings, request: Request, title: str, own: list[str], **more: Any) -> SLURMJob:
    memory = request.memory if request.memory_option == "--mem" else request.memory // request.cpus
    own = [f"{request.memory_option}={memory}M", *own] if request.memory_option else own
    # A jobqueue.yaml is for the user's other work, and must not reach our jobs.
    with dask.config.set({"jobqueue.slurm": dask.config.merge(*dask.config.defaults)["jobqueue"]["slurm"]}):
        return SLURMJob(
            job_name=title,
            queue=request.queue,
            account=settings.account,
            cores=request.cores,
            processes=1,
            memory=request.memory * 2**20,
            job_cpu=request.cpus,
            walltime=clock(request.minutes),
            job_directives_skip=["#SBATCH --mem="],
            job_extra_directives=[*own, *settings.directives],
            job_script_prologue=settings.setup,
            **more,
        )
