"""Starts the driver's private Dask scheduler, or connects to a scheduler of the user's."""

import logging
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dask
from distributed import Client, Scheduler, SpecCluster

from osseo.errors import InputError, OsseoError, describe

from .network.addresses import host_addresses, publish_addresses
from .network.security import DASK_CONFIG, PRIVATE_HTTP, temporary_keys
from .settings import ClusterSettings

_SCHEDULER_CONFIG = {
    "distributed.scheduler.allowed-failures": 0,  # the pool counts losses itself
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
}
_DASHBOARD_CONFIG = {"distributed.scheduler.http.routes": ["distributed.http.statics"]}


@contextmanager
def private_scheduler(settings: ClusterSettings, keys: Path) -> Iterator[tuple[Client, Scheduler]]:
    """Run a scheduler in this process, and yield a client of it and the scheduler itself.

    Its TLS keys and its addresses are in the folder `keys` for as long as it runs.
    """
    for name in ("batched", "comm", "core"):  # these note each connection that closes, some with a traceback
        logging.getLogger(f"distributed.{name}").setLevel(logging.WARNING)
    _allow_many_sockets()
    hosts = ["127.0.0.1"]
    if settings.kind == "slurm":
        hosts = host_addresses(settings.scheduler_interface or settings.interface, "scheduler_interface")
    config = DASK_CONFIG | _SCHEDULER_CONFIG
    http_address = PRIVATE_HTTP
    if settings.dashboard:
        config |= _DASHBOARD_CONFIG
        http_address = f"127.0.0.1:{settings.dashboard}"
    with dask.config.set(config), temporary_keys(keys) as security:
        options = {
            "protocol": "tls",
            "security": security,
            "host": hosts,
            "port": 0,
            "dashboard": bool(settings.dashboard),
            "dashboard_address": http_address,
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
            publish_addresses(keys, (listener.contact_address for listener in cluster.scheduler.listeners))
            yield client, cluster.scheduler


def connect_to_scheduler(scheduler: str) -> Client:
    """Return a client of a running scheduler, which is given by its address or by its scheduler file."""
    if "://" in scheduler:
        location = {"address": scheduler}
    elif Path(scheduler).is_file():
        location = {"scheduler_file": scheduler}
    else:
        raise InputError(f"cluster.scheduler is neither an address such as tls://host:8786 nor a file: {scheduler}")
    try:
        return Client(**location, set_as_default=False, timeout=10)
    except (OSError, TypeError, ValueError) as error:
        raise OsseoError(f"cannot reach the scheduler {scheduler}: {describe(error)}") from None


def _allow_many_sockets() -> None:
    """Raise the limit on open files as far as allowed. Each worker takes three, and the usual soft limit is 1,024."""
    with suppress(ValueError, OSError):
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
