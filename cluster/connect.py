"""Opens the pool that the settings describe: on this machine, on SLURM, or on a scheduler of the user's.

The modules of `slurm` are imported only where they are needed, since dask-jobqueue is slow to load.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from distributed import Client

from osseo.errors import InputError

from .fleet import Fleet
from .local import LocalFleet
from .machine import Machine
from .monitor import FleetMonitor
from .paths import keys_folder, logs_folder
from .pool import Pool
from .scheduler import connect_to_scheduler, private_scheduler
from .settings import MEGABYTE, ClusterSettings
from .supervisor import Limits

if TYPE_CHECKING:
    from .slurm.layout import Layout

RECOUNT_SECONDS = 2
"""The interval at which a scheduler of the user's is asked how many slots it has."""


@dataclass(frozen=True)
class _Workers:
    """The fleets of a private scheduler, as `FleetMonitor` takes them, and the limits of an item, as `Pool` does."""

    limits: Callable[[int], Limits]
    local: Fleet | None
    queued: Fleet | None = None
    local_stands_in: bool = False


@contextmanager
def open_pool(
    settings: ClusterSettings,
    folder: Path,
    client: Client | None = None,
    note: Callable[[str], None] = print,
    layout: "Layout | None" = None,
) -> Iterator[Pool]:
    """Yield a pool. Workers start when it gets work, and all that was started is stopped when the block ends.

    Args:
        settings: The `[cluster]` table.
        folder: The campaign folder, under which the keys and the logs go.
        client: A Dask client of the user's, whose workers are then used, and left running.
        note: Takes a message for the user.
        layout: The jobs that were chosen when the campaign was submitted, if it was.
    """
    if client:
        yield _pool_of_users_workers(client, settings)
        return
    if settings.scheduler:
        with connect_to_scheduler(settings.scheduler) as client:
            yield _pool_of_users_workers(client, settings)
        return

    if settings.kind == "local":
        workers = _local_workers(settings, folder, layout)
    else:
        workers = _slurm_workers(settings, folder, layout or _fit_to_site(settings, folder, note))
    with private_scheduler(settings, keys_folder(folder)) as (client, scheduler):
        if settings.dashboard:
            note(f"Dashboard: http://127.0.0.1:{settings.dashboard}/status")
        monitor = FleetMonitor(scheduler, workers.local, workers.queued, workers.local_stands_in, note)
        with monitor.running():
            yield Pool(client, workers.limits, monitor.report_demand, monitor.capacity)


def _pool_of_users_workers(client: Client, settings: ClusterSettings) -> Pool:
    """Return a pool of workers that somebody else starts and stops, so that it only needs to count them."""
    limits = Limits(settings.case_seconds, settings.case_bytes or math.inf)
    slots = 1
    recount_at = 0.0

    def count_slots(tasks: int) -> int:
        nonlocal slots, recount_at
        if time.monotonic() >= recount_at:
            slots = max(1, sum(client.nthreads().values()))
            recount_at = time.monotonic() + RECOUNT_SECONDS
        return slots

    return Pool(client, lambda _: limits, count_slots, capacity=count_slots(0))


def _local_workers(settings: ClusterSettings, folder: Path, layout: "Layout | None") -> _Workers:
    """Return workers of one slot each on this machine. With a `layout`, the machine is the submitted job."""
    case_bytes = settings.case_bytes
    if layout:
        machine = Machine(layout.worker.cores, layout.worker.memory * MEGABYTE)
        worker_count = machine.cores
    else:
        machine = Machine.here()
        worker_count = settings.workers or machine.worker_count(case_bytes)
    usable_cores = min(settings.workers or machine.cores, machine.cores)

    def limits(tasks: int) -> Limits:
        """Share the machine among the cases that run at a time. With fewer tasks than workers, each gets more."""
        running = max(1, min(worker_count, tasks))
        return Limits(
            seconds=settings.case_seconds,
            memory=case_bytes or machine.memory / running,
            threads=max(1, usable_cores // running),
            most_memory=case_bytes or machine.memory,
        )

    fleet = LocalFleet([str(keys_folder(folder))], worker_count, logs_folder(folder), settings.connect_seconds)
    return _Workers(limits, fleet)


def _slurm_workers(settings: ClusterSettings, folder: Path, layout: "Layout") -> _Workers:
    """Return the workers inside the driver's own job, if it has room for any, and those in jobs of their own."""
    from .slurm.workers import SlurmFleet

    limits = Limits(settings.case_seconds, settings.case_bytes or layout.case_bytes)
    local = _fleet_in_drivers_job(layout, folder, limits.memory)
    if not layout.jobs:
        return _Workers(lambda _: limits, local)
    return _Workers(lambda _: limits, local, SlurmFleet(layout, folder), local_stands_in=not layout.driver_solves)


def _fit_to_site(settings: ClusterSettings, folder: Path, note: Callable[[str], None]) -> "Layout":
    """Choose the jobs for a driver that was not submitted, and tell the user what had to be adapted."""
    from .slurm.layout import fit_layout

    if settings.single_allocation and "SLURM_JOB_NUM_NODES" not in os.environ:
        raise InputError("cluster.single_allocation needs an allocation: use osseo submit, or run inside salloc")
    layout = fit_layout(settings, folder, submitted=False, ask_slurm=not settings.single_allocation)
    for remark in layout.remarks:
        note(remark)
    return layout


def _fleet_in_drivers_job(layout: "Layout", folder: Path, case_bytes: float) -> Fleet | None:
    """Return the workers that the driver's own SLURM job has room for, or None if it has no room or is no job."""
    settings = layout.settings
    cores = layout.worker.cores
    arguments = [str(keys_folder(folder))]
    if settings.single_allocation or (layout.driver and layout.driver.nodes > 1):
        if settings.interface:
            arguments.append(f"--interface={settings.interface}")
        srun = ["srun", "--nodes=1", "--ntasks=1", f"--cpus-per-task={cores}", "--exact", "--export=ALL"]
        nodes = int(os.environ["SLURM_JOB_NUM_NODES"])
        return LocalFleet(arguments, nodes, logs_folder(folder), settings.connect_seconds, cores, launcher=srun)

    spare = Machine.spare_in_job()
    slots = min(spare.cores, int(spare.memory // case_bytes))
    if layout.driver and layout.driver.solves:
        has_memory_for_driver = layout.driver.memory > layout.worker.memory
        slots = cores if has_memory_for_driver else max(1, min(cores, slots))
    if slots <= 0:
        return None
    return LocalFleet(arguments, 1, logs_folder(folder), settings.connect_seconds, slots)
