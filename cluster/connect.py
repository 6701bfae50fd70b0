"""Opening a pool: a private scheduler with its fleets of workers, or somebody else's scheduler."""

import logging
import math
import os
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import dask
from distributed import Client, Scheduler, SpecCluster

from osseo.errors import InputError, OsseoError, describe

from .fleet import Fleet
from .local import LocalFleet
from .machine import Machine
from .monitor import Tender
from .network import addresses as network
from .network.security import DASK_CONFIG, PRIVATE_HTTP, temporary_keys
from .pool import Pool
from .settings import KEYS, ClusterSettings, seconds, size_in_bytes
from .supervisor import Limits

if TYPE_CHECKING:
    from .slurm.layout import Layout

_DRIVER = {
    "distributed.scheduler.allowed-failures": 0,  # the pool counts losses itself
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
}
_DASHBOARD = {"distributed.scheduler.http.routes": ["distributed.http.statics"]}


@contextmanager
def open_pool(
    settings: ClusterSettings,
    folder: Path,
    client: Client | None = None,
    note: Callable[[str], None] = print,
    layout: "Layout | None" = None,
) -> Iterator[Pool]:
    """Keys and logs go under `folder`. `note` takes messages for the user. A submitted driver brings its `layout`."""
    timeout = seconds(settings.case_timeout)
    memory = size_in_bytes(settings.case_memory) if settings.case_memory else None
    with ExitStack() as stack:
        if client or settings.scheduler:
            theirs = client or stack.enter_context(_attach(str(settings.scheduler)))
            slots = _Attached(theirs)
            yield Pool(theirs, lambda _: Limits(timeout, memory or math.inf), slots, slots(0))
            return
        if settings.kind == "local":
            machine = Machine(layout.worker.cores, layout.worker.memory * 2**20) if layout else Machine.here()
            workers = machine.cores if layout else settings.workers or machine.workers(memory)
            own: Fleet | None = LocalFleet([str(folder / KEYS)], workers, folder / "logs", _patience(settings))
            queued, standing_in = None, False

            def limits(tasks: int) -> Limits:
                """Local cases share the machine, so with fewer tasks than workers each gets more of it."""
                active = max(1, min(workers, tasks))
                threads = max(1, min(settings.workers or machine.cores, machine.cores) // active)
                return Limits(timeout, memory or machine.memory / active, threads, most_memory=memory or machine.memory)

        else:
            layout = layout or _fitted(settings, folder, note)
            share = memory or layout.case_bytes
            own, queued = _in_our_job(layout, folder, share), _in_their_own_jobs(layout, folder)
            standing_in = bool(queued) and not (layout.driver and layout.driver.solves)

            def limits(tasks: int) -> Limits:
                return Limits(timeout, share)

        client, scheduler = stack.enter_context(_scheduler(settings, folder))
        if settings.dashboard:
            note(f"Dashboard: http://127.0.0.1:{settings.dashboard}/status")
        tender = Tender(scheduler, own, queued, standing_in, note)
        stack.enter_context(tender.at_work())
        yield Pool(client, limits, tender, tender.capacity)


@contextmanager
def _scheduler(settings: ClusterSettings, folder: Path) -> Iterator[tuple[Client, Scheduler]]:
    for name in ("batched", "comm", "core"):  # they note each link that closes, some with a traceback
        logging.getLogger(f"distributed.{name}").setLevel(logging.WARNING)
    with suppress(ValueError, OSError):  # each worker takes three sockets, and the usual soft limit is 1,024
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    hosts = ["127.0.0.1"]
    if settings.kind == "slurm":
        hosts = network.own_addresses(settings.scheduler_interface or settings.interface, "scheduler_interface")
    with (
        dask.config.set(DASK_CONFIG | _DRIVER | (_DASHBOARD if settings.dashboard else {})),
        temporary_keys(folder / KEYS) as security,
    ):
        options = {
            "protocol": "tls",
            "security": security,
            "host": hosts,
            "port": 0,
            "dashboard": bool(settings.dashboard),
            "dashboard_address": f"127.0.0.1:{settings.dashboard}" if settings.dashboard else PRIVATE_HTTP,
        }
        with (
            SpecCluster(
                scheduler={"cls": Scheduler, "options": options},
                security=security,
                silence_logs=logging.CRITICAL,
                shutdown_on_close=False,
            ) as cluster,
            Client(cluster, security=security, set_as_default=False) as client,
        ):
            network.publish(folder / KEYS, (listener.contact_address for listener in cluster.scheduler.listeners))
            yield client, cluster.scheduler


def _fitted(settings: ClusterSettings, folder: Path, note: Callable[[str], None]) -> "Layout":
    from .slurm.layout import fit

    if settings.single_allocation and "SLURM_JOB_NUM_NODES" not in os.environ:
        raise InputError("cluster.single_allocation needs an allocation: use osseo submit, or run inside salloc")
    layout = fit(settings, folder, submitted=False, ask=not settings.single_allocation)
    for remark in layout.remarks:
        note(remark)
    return layout


def _in_their_own_jobs(layout: "Layout", folder: Path) -> Fleet | None:
    from .slurm.workers import SlurmFleet

    return SlurmFleet(layout, folder) if layout.jobs else None


def _in_our_job(layout: "Layout", folder: Path, share: float) -> Fleet | None:
    """The workers that the driver's own SLURM job has room for, if it is in one."""
    settings, cores = layout.settings, layout.worker.cores
    arguments, logs, patience = [str(folder / KEYS)], folder / "logs", _patience(settings)
    if settings.single_allocation or (layout.driver and layout.driver.nodes > 1):
        arguments += [f"--interface={settings.interface}"] if settings.interface else []
        srun = ["srun", "--nodes=1", "--ntasks=1", f"--cpus-per-task={cores}", "--exact", "--export=ALL"]
        return LocalFleet(arguments, int(os.environ["SLURM_JOB_NUM_NODES"]), logs, patience, cores, srun)
    spare = Machine.spare_in_job()
    slots = min(spare.cores, int(spare.memory // share))
    if layout.driver and layout.driver.solves:
        slots = cores if layout.driver.memory > layout.worker.memory else max(1, min(cores, slots))
    return LocalFleet(arguments, 1, logs, patience, slots) if slots > 0 else None


def _patience(settings: ClusterSettings) -> float:
    return seconds(settings.connect_timeout)


def _attach(scheduler: str) -> Client:
    where = {"address" if "://" in scheduler else "scheduler_file": scheduler}
    if "scheduler_file" in where and not Path(scheduler).is_file():
        raise InputError(f"cluster.scheduler is neither an address such as tls://host:8786 nor a file: {scheduler}")
    try:
        return Client(**where, set_as_default=False, timeout=10)
    except (OSError, TypeError, ValueError) as error:
        raise OsseoError(f"cannot reach the scheduler {scheduler}: {describe(error)}") from None


class _Attached:
    def __init__(self, client: Client) -> None:
        self.client, self.due, self.slots = client, 0.0, 1

    def __call__(self, tasks: int) -> int:
        if time.monotonic() >= self.due:
            self.slots, self.due = max(1, sum(self.client.nthreads().values())), time.monotonic() + 2
        return self.slots
