"""The job scripts. Only the `setup` lines are shell code; every other setting is checked or quoted."""

import math
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dask_jobqueue.slurm import SLURMJob

from .batch import job_name
from .local import WORKER_MODULE
from .settings import ClusterSettings, seconds, size_in_bytes

LONGEST_DRIVER = 2 * 86400
MOST_RESTARTS = 200

_DRIVER = """\
{command} &
driver=$!
# Shortly before the walltime, stop the driver and go back in the queue. It then resumes.
trap 'kill $driver; wait $driver; ((${{SLURM_RESTART_COUNT:-0}} < {restarts})) && scontrol requeue $SLURM_JOB_ID' USR1
trap 'wait $driver' TERM
wait $driver
"""


def worker_job(settings: ClusterSettings, folder: Path, scheduler: str, name: str, keys: Path) -> SLURMJob:
    """One process with a thread for each core. Each thread only waits for its own child process."""
    return _job(
        settings,
        job_name(folder, "worker"),
        settings.cores,
        settings.job_bytes,
        seconds(settings.walltime),
        ["--no-requeue"],  # the driver replaces it
        scheduler=shlex.quote(scheduler),
        name=name,
        python=shlex.join([sys.executable, "-P"]),
        worker_command=WORKER_MODULE,
        worker_extra_args=[shlex.quote(f"--keys={keys}")],
        interface=settings.interface,
    )


def driver_script(settings: ClusterSettings, folder: Path, command: Sequence[str]) -> str:
    """For a job that runs the command, and runs it again after each walltime."""
    cores, memory, least = (
        1,
        size_in_bytes(settings.driver_memory),
        seconds(settings.driver_walltime or settings.walltime),
    )
    directives = ["--requeue", f"--signal=B:USR1@{round(min(120, least / 6))}"]
    longest = least
    if settings.kind == "local" or settings.single_allocation:
        cores, memory = settings.cores, memory + settings.job_bytes
        directives += [f"--nodes={settings.jobs}", f"--ntasks={settings.jobs}"] if settings.kind == "slurm" else []
    elif not settings.driver_walltime:
        # It must outlast its workers' wait in the queue, so it takes as long as the partition gives.
        longest = max(least, LONGEST_DRIVER)
        directives.append(f"--time-min={_clock(least)}")
    job = _job(settings, job_name(folder, "driver"), cores, memory, longest, directives)
    body = _DRIVER.format(command=shlex.join(command), restarts=MOST_RESTARTS)
    return "\n".join(["#!/usr/bin/env bash", "", job.job_header, *settings.setup, body])


def _job(
    settings: ClusterSettings, title: str, cores: int, memory: int, walltime: float, directives: list[str], **more: Any
) -> SLURMJob:
    return SLURMJob(
        job_name=title,
        queue=settings.queue,
        account=settings.account,
        cores=cores,
        processes=1,
        memory=memory,
        job_cpu=cores,
        job_mem=f"{math.ceil(memory / 2**20)}M",
        walltime=_clock(walltime),
        job_extra_directives=[*directives, *settings.directives],
        job_script_prologue=settings.setup,
        **more,
    )


def _clock(total: float) -> str:
    days, minutes = divmod(math.ceil(total / 60), 1440)
    return f"{days}-{minutes // 60:02}:{minutes % 60:02}:00"
