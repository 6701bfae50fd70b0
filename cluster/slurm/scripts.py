"""Writes the job scripts of workers and of the driver, with dask-jobqueue.

Only the user's `setup` lines are shell code. Every other setting is either checked or quoted.
"""

import math
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import dask
from dask_jobqueue.slurm import SLURMJob

from osseo.cluster.directives import WORKER_OPTIONS, extract_options, format_minutes
from osseo.cluster.local import WORKER_MODULE
from osseo.cluster.paths import keys_folder
from osseo.cluster.settings import MEGABYTE, ClusterSettings

from .batch import job_name

LONGEST_WARNING_SECONDS = 120
"""The driver is told to stop this long before its walltime, or a sixth of the walltime if that is less."""


@dataclass(frozen=True)
class Request:
    """What one job asks SLURM for. `cores` and `memory` are those of each node, and memory is in megabytes."""

    cores: int
    memory: int
    minutes: int
    nodes: int = 1
    queue: str | None = None
    memory_option: str = "--mem"
    """How the memory is asked for: `--mem`, `--mem-per-cpu`, or empty if the site gives what it sees fit."""
    memory_per_cpu: float | None = None
    """The most memory that the site gives with one CPU, if it has such a limit."""
    solves: bool = True
    """False for a job that only drives."""

    @property
    def cpus(self) -> int:
        """The CPUs to ask for on each node. They are more than `cores` if the memory is to be had only that way."""
        if not self.memory_per_cpu:
            return self.cores
        return max(self.cores, math.ceil(self.memory / self.memory_per_cpu))


def worker_script(settings: ClusterSettings, request: Request, folder: Path) -> str:
    """Return the script of a job that runs one worker, with a slot for each core.

    The script names the keys folder instead of a driver's address. So a job that waits in the queue can work for
    whichever driver is running when it starts.
    """
    job = _slurm_job(
        settings,
        request,
        job_name(folder, "worker"),
        ["--no-requeue", *settings.directives],  # the driver replaces a lost job itself
        scheduler=shlex.quote(str(keys_folder(folder))),
        name="worker-$SLURM_JOB_ID",
        python=shlex.join([sys.executable, "-P"]),
        worker_command=WORKER_MODULE,
        death_timeout=settings.connect_seconds,
        worker_extra_args=["--rejoin"],
        interface=settings.interface,
    )
    return job.job_script()


def driver_script(settings: ClusterSettings, request: Request, folder: Path, command: Sequence[str]) -> str:
    """Return the script of a job that runs the command, which gets SIGUSR1 shortly before the walltime."""
    warning_seconds = min(LONGEST_WARNING_SECONDS, 60 * request.minutes // 6)
    directives = ["--requeue", f"--signal=B:USR1@{warning_seconds}"]
    if request.nodes > 1:
        directives += [f"--nodes={request.nodes}", f"--ntasks={request.nodes}"]
    # SLURM would cut the job down to --time-min whenever that lets it start sooner, and never lengthen it again.
    unwanted_options = ["time-min"]
    if not request.solves:
        unwanted_options += WORKER_OPTIONS
    directives += extract_options(settings.directives, unwanted_options).other_directives

    header = _slurm_job(settings, request, job_name(folder, "driver"), directives).job_header
    ignore_warning = "trap '' USR1"  # until the command has its own handler, the signal would kill the job
    return "\n".join(
        ["#!/usr/bin/env bash", "", header, ignore_warning, *settings.setup, f"exec {shlex.join(command)}", ""]
    )


def _slurm_job(
    settings: ClusterSettings, request: Request, slurm_name: str, directives: list[str], **worker_options: object
) -> SLURMJob:
    """Return dask-jobqueue's description of a job. It serves only to write the script, and is never submitted."""
    if request.memory_option == "--mem":
        directives = [f"--mem={request.memory}M", *directives]
    elif request.memory_option == "--mem-per-cpu":
        directives = [f"--mem-per-cpu={request.memory // request.cpus}M", *directives]
    # A jobqueue.yaml is for the user's other work, and must not reach our jobs.
    factory_settings = dask.config.merge(*dask.config.defaults)["jobqueue"]["slurm"]
    with dask.config.set({"jobqueue.slurm": factory_settings}):
        return SLURMJob(
            job_name=slurm_name,
            queue=request.queue,
            account=settings.account,
            cores=request.cores,
            processes=1,
            memory=request.memory * MEGABYTE,
            job_cpu=request.cpus,
            walltime=format_minutes(request.minutes),
            job_directives_skip=["#SBATCH --mem="],  # dask-jobqueue's own line, which some sites forbid
            job_extra_directives=directives,
            job_script_prologue=settings.setup,
            **worker_options,
        )
