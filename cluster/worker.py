"""The worker process, which a local fleet or a job script starts with `python -m osseo.cluster.worker`.

It waits until a driver has published its addresses in the keys folder, and then serves it as a Dask worker.
"""

import argparse
import asyncio
import logging
import os
import secrets
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import dask
from distributed import Worker

from osseo.errors import OsseoError

from .network import vacancy
from .network.addresses import Route, find_driver, host_addresses
from .network.security import DASK_CONFIG, PRIVATE_HTTP, load_keys

RETRY_SECONDS = 2
"""The interval at which a waiting worker looks for a driver."""


@dataclass(frozen=True)
class WorkerOptions:
    """The worker's command line. `_parse_options` explains each part."""

    keys: Path
    name: str
    nthreads: int
    interface: str | None
    death_timeout: float
    rejoin: bool


async def wait_for_driver(options: WorkerOptions) -> Route:
    """Return the route to the driver, once there is one.

    Exits if the campaign has ended, and raises `OsseoError` if no driver answers in time. With `--rejoin`, this
    process may instead become the driver, as `vacancy` describes.
    """
    source_address = None
    if options.interface:
        (source_address,) = host_addresses(options.interface, "interface")
    deadline = time.monotonic() + options.death_timeout
    last_problem = ""
    while options.keys.is_dir():
        try:
            return await find_driver(options.keys, source_address)
        except ConnectionError as error:
            problem = str(error)
        except OSError:  # the keys or the addresses are missing
            problem = "no driver is running"
        if options.rejoin:
            vacancy.take_if_offered(options.keys)
        if time.monotonic() > deadline:
            raise OsseoError(f"{problem}, after {options.death_timeout:g} s")
        if problem != last_problem:
            print(f"Waiting: {problem}.", file=sys.stderr)
        last_problem = problem
        await asyncio.sleep(RETRY_SECONDS)
    campaign_folder = options.keys.parent
    if campaign_folder.is_dir():
        sys.exit()  # the keys folder is gone, so the campaign has ended
    raise OsseoError(f"a worker cannot see {campaign_folder}: put the campaign on a file system that all nodes share")


async def serve(options: WorkerOptions) -> None:
    """Work for the driver until it goes. Then end this process, or with `--rejoin` start it again from the top."""
    route = await wait_for_driver(options)
    async with Worker(
        route.driver_address,
        name=f"{options.name}/{secrets.token_hex(2)}",  # the scheduler may still hold our last connection by its name
        nthreads=options.nthreads,
        host=route.worker_host,
        protocol="tls",
        security=load_keys(options.keys),
        dashboard_address=PRIVATE_HTTP,
        death_timeout=options.death_timeout,
        memory_limit=0,  # the work is in child processes, whose memory the supervisors watch
    ) as worker:
        while worker.status.name == "running":
            await asyncio.sleep(0.2)
        # Leaving this block would wait for the running tasks, whose results nobody is left to take.
        if options.rejoin:
            os.execv(sys.executable, sys.orig_argv)
        os._exit(0)


def _parse_options() -> WorkerOptions:
    """Read the command line, whose options are named as dask-jobqueue writes them in a job script."""
    parser = argparse.ArgumentParser()
    parser.add_argument("keys", type=Path, help="the folder with the TLS keys and the driver's addresses")
    parser.add_argument("--name", required=True, help="the name of this worker's job")
    parser.add_argument("--nthreads", type=int, default=1, help="how many tasks to run at a time")
    parser.add_argument("--interface", help="the network interface to use, by default whichever reaches the driver")
    parser.add_argument("--death-timeout", type=float, default=60, help="how many seconds to wait for a driver")
    parser.add_argument("--rejoin", action="store_true", help="when the driver goes, wait for the next or become it")
    parser.add_argument("--memory-limit", help="not used, but dask-jobqueue always passes it")
    given = parser.parse_args()
    return WorkerOptions(given.keys, given.name, given.nthreads, given.interface, given.death_timeout, given.rejoin)


def _drop_heartbeat_traceback(record: logging.LogRecord) -> bool:
    """Keep Dask's message on a missed heartbeat to one line. It is usual when the driver ends a campaign."""
    if record.getMessage().startswith("Failed to communicate with scheduler"):
        record.exc_info = None
    return True


def main() -> None:
    """Run a worker with the options on the command line."""
    logging.getLogger("distributed").setLevel(logging.WARNING)
    logging.getLogger("distributed.worker.state_machine").setLevel(logging.ERROR)  # it names each task that is cut off
    logging.getLogger("distributed.worker").addFilter(_drop_heartbeat_traceback)
    try:
        with dask.config.set(DASK_CONFIG):
            asyncio.run(serve(_parse_options()))
    except OsseoError as error:
        sys.exit(f"osseo: {error}")


if __name__ == "__main__":
    main()
