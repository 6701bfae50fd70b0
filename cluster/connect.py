"""Opening a pool: a private scheduler with its fleet of workers, or somebody else's scheduler."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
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
from .settings import ClusterSettings, seconds, size_in_bytes
from .supervisor import Limits

_DRIVER = {
    "distributed.scheduler.allowed-failures": 0,  # the pool counts losses itself
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
}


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
            yield Pool(theirs, lambda _: Limits(timeout, memory or math.inf), _Attached(theirs))
            return
        stack.enter_context(dask.config.set(QUIET | _DRIVER))
        keys = folder / ".keys"
        security = stack.enter_context(temporary_keys(keys))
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

        if settings.kind == "slurm":
            from .slurm import slurm_fleet

            fleet = slurm_fleet(settings, client, folder, keys, note)
        else:
            arguments = [cluster.scheduler_address, f"--keys={keys}"]
            fleet = LocalFleet(arguments, workers, folder / "logs", seconds(settings.connect_timeout))
        stack.enter_context(closing(fleet))
        yield Pool(client, limits, _Tender(fleet, cluster.scheduler))


def _listening(settings: ClusterSettings) -> dict[str, object]:
    options: dict[str, object] = {"dashboard": False, "dashboard_address": PRIVATE_HTTP}
    if settings.dashboard:
        options = {"dashboard": True, "dashboard_address": f"127.0.0.1:{settings.dashboard}"}
    if settings.kind == "local":
        return options | {"host": "127.0.0.1"}
    if interface := settings.scheduler_interface or settings.interface:
        if interface not in psutil.net_if_addrs():
            raise InputError(
                f"this node has no interface {interface!r}, only {', '.join(psutil.net_if_addrs())}: "
                "set cluster.scheduler_interface"
            )
        return options | {"interface": interface}
    return options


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

    def __init__(self, fleet: Fleet, scheduler: Scheduler) -> None:
        self.fleet, self.scheduler, self.due = fleet, scheduler, 0.0
        self.joined: set[str] = set()

    def __call__(self, tasks: int) -> int:
        busy = {str(worker.name): bool(worker.processing) for worker in list(self.scheduler.workers.values())}
        self.joined.update(busy)
        if time.monotonic() >= self.due:
            self.fleet.maintain(tasks, busy, self.joined)
            self.due = time.monotonic() + self.fleet.check_seconds
        return max(1, len(busy)) * self.fleet.slots


class _Attached:
    def __init__(self, client: Client) -> None:
        self.client, self.due, self.slots = client, 0.0, 1

    def __call__(self, tasks: int) -> int:
        if time.monotonic() >= self.due:
            self.slots, self.due = max(1, sum(self.client.nthreads().values())), time.monotonic() + 2
        return self.slots
