"""Opening a pool: a private scheduler with its fleet of workers, or somebody else's scheduler."""

import logging
import math
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import Client, Scheduler, SpecCluster
from distributed.system import MEMORY_LIMIT

from ..errors import InputError, OsseoError, describe
from .fleet import Fleet
from .local import LocalFleet
from .pool import Pool
from .security import PRIVATE_HTTP, QUIET, temporary_keys
from .settings import KEYS, ClusterSettings, seconds, size_in_bytes
from .supervisor import Limits

WAITING_NOTE_SECONDS = 600

_DRIVER = {
    "distributed.scheduler.allowed-failures": 0,  # the pool counts losses itself
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
}
_DASHBOARD = {"distributed.scheduler.http.routes": ["distributed.http.statics"]}


@contextmanager
def open_pool(
    settings: ClusterSettings, folder: Path, client: Client | None = None, note: Callable[[str], None] = print
) -> Iterator[Pool]:
    """Keys and logs go under `folder`. `note` takes messages for the user."""
    timeout = seconds(settings.case_timeout)
    memory = size_in_bytes(settings.case_memory) if settings.case_memory else None
    with ExitStack() as stack:
        if client or settings.scheduler:
            theirs = client or stack.enter_context(_attach(str(settings.scheduler)))
            slots = _Attached(theirs)
            yield Pool(theirs, lambda _: Limits(timeout, memory or math.inf), slots, slots(0))
            return
        stack.enter_context(dask.config.set(QUIET | _DRIVER | (_DASHBOARD if settings.dashboard else {})))
        for name in ("batched", "comm", "core"):  # they note each link that closes, some with a traceback
            logging.getLogger(f"distributed.{name}").setLevel(logging.WARNING)
        security = stack.enter_context(temporary_keys(folder / KEYS))
        options = {"protocol": "tls", "security": security, "port": 0} | _listening(settings)
        cluster = stack.enter_context(
            SpecCluster(
                scheduler={"cls": Scheduler, "options": options},
                security=security,
                silence_logs=logging.CRITICAL,
                shutdown_on_close=False,
            )
        )
        client = stack.enter_context(Client(cluster, security=security, set_as_default=False))
        if settings.dashboard:
            note(f"Dashboard: http://127.0.0.1:{settings.dashboard}/status")
        workers = settings.workers or CPU_COUNT
        available = min(MEMORY_LIMIT, psutil.virtual_memory().available)

        def limits(tasks: int) -> Limits:
            """Local cases share the machine, so with fewer tasks than cores each gets several threads."""
            if settings.kind == "slurm":
                return Limits(timeout, memory or 0.9 * settings.job_bytes / settings.cores)
            active = max(1, min(workers, tasks))
            return Limits(timeout, memory or available / active, max(1, min(workers, CPU_COUNT) // active))

        fleet = stack.enter_context(closing(_fleet(settings, client, folder, workers)))
        yield Pool(client, limits, _Tender(fleet, cluster.scheduler, note), fleet.size * fleet.slots)


def _fleet(settings: ClusterSettings, client: Client, folder: Path, workers: int) -> Fleet:
    arguments = [client.scheduler.address, f"--keys={folder / KEYS}"]
    logs, patience = folder / "logs", seconds(settings.connect_timeout)
    if settings.kind == "local":
        return LocalFleet(arguments, workers, logs, patience)
    if not settings.single_allocation:
        from .slurm import SlurmFleet

        return SlurmFleet(settings, client, folder, folder / KEYS)
    if "SLURM_JOB_NUM_NODES" not in os.environ:
        raise InputError("cluster.single_allocation needs an allocation: use osseo submit, or run inside salloc")
    arguments += [f"--interface={settings.interface}"] if settings.interface else []
    srun = ["srun", "--nodes=1", "--ntasks=1", f"--cpus-per-task={settings.cores}", "--exact", "--export=ALL"]
    return LocalFleet(arguments, int(os.environ["SLURM_JOB_NUM_NODES"]), logs, patience, settings.cores, srun)


def _listening(settings: ClusterSettings) -> dict[str, object]:
    http = f"127.0.0.1:{settings.dashboard}" if settings.dashboard else PRIVATE_HTTP
    host = "127.0.0.1" if settings.kind == "local" else _own_address(settings.scheduler_interface or settings.interface)
    return {"host": host, "dashboard": bool(settings.dashboard), "dashboard_address": http}


def _own_address(interface: str | None) -> str:
    """The interface's address. By default the one that the node's name stands for, since SLURM reaches that."""
    addresses = {
        name: one.address
        for name, all_ in psutil.net_if_addrs().items()
        for one in all_[::-1]
        if one.family == socket.AF_INET
    }
    if interface:
        if interface not in addresses:
            raise InputError(
                f"no interface {interface!r} here, only {', '.join(addresses)}: set cluster.scheduler_interface"
            )
        return addresses[interface]
    outward = [address for address in addresses.values() if not address.startswith("127.")]
    with suppress(OSError):
        if (named := socket.gethostbyname(socket.gethostname())) in outward:
            return named
    return outward[0] if outward else "127.0.0.1"


def _attach(scheduler: str) -> Client:
    where = {"address" if "://" in scheduler else "scheduler_file": scheduler}
    if "scheduler_file" in where and not Path(scheduler).is_file():
        raise InputError(f"cluster.scheduler is neither an address such as tls://host:8786 nor a file: {scheduler}")
    try:
        return Client(**where, set_as_default=False, timeout=10)
    except (OSError, TypeError, ValueError) as error:
        raise OsseoError(f"cannot reach the scheduler {scheduler}: {describe(error)}") from None


class _Tender:
    """Looks after a fleet whenever the pool asks, but no more often than the fleet likes."""

    def __init__(self, fleet: Fleet, scheduler: Scheduler, note: Callable[[str], None]) -> None:
        self.fleet, self.scheduler, self.note = fleet, scheduler, note
        self.due, self.told = 0.0, time.monotonic() - WAITING_NOTE_SECONDS + 10
        self.joined: set[str] = set()

    def __call__(self, tasks: int) -> int:
        busy = {str(worker.name): bool(worker.processing) for worker in list(self.scheduler.workers.values())}
        self.joined.update(busy)
        if time.monotonic() >= self.due:
            self.fleet.maintain(tasks, busy, self.joined)
            self.due = time.monotonic() + self.fleet.check_seconds
            if set(self.fleet.jobs.values()) == {"waiting"} and self.due - self.told > WAITING_NOTE_SECONDS:
                self.told = self.due
                self.note(f"Waiting for SLURM to start any of {len(self.fleet.jobs)} worker jobs.")
        return max(1, len(busy)) * self.fleet.slots


class _Attached:
    def __init__(self, client: Client) -> None:
        self.client, self.due, self.slots = client, 0.0, 1

    def __call__(self, tasks: int) -> int:
        if time.monotonic() >= self.due:
            self.slots, self.due = max(1, sum(self.client.nthreads().values())), time.monotonic() + 2
        return self.slots
