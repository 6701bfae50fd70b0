"""One Dask worker process, as a local pool or a job script starts it."""

import argparse
import asyncio
import logging
import os
import secrets
import sys
import time
from pathlib import Path

import dask
from distributed import Worker

from osseo.errors import OsseoError

from .network import vacancy
from .network.addresses import find_driver, own_addresses
from .network.security import DASK_CONFIG, PRIVATE_HTTP, load_keys

RETRY_SECONDS = 2


async def wait_for_driver(options: argparse.Namespace) -> tuple[str, str]:
    """Return the driver's address and our own."""
    source = own_addresses(options.interface, "interface")[0] if options.interface else None
    deadline, said = time.monotonic() + options.death_timeout, ""
    while options.keys.is_dir():
        try:
            return await find_driver(options.keys, source)
        except OSError as error:
            problem = str(error) if isinstance(error, ConnectionError) else "no driver is running"
        if options.rejoin:
            vacancy.take_if_offered(options.keys)
        if time.monotonic() > deadline:
            raise OsseoError(f"{problem}, after {options.death_timeout:g} s")
        if problem != said:
            print(f"Waiting: {problem}.", file=sys.stderr)
        said = problem
        await asyncio.sleep(RETRY_SECONDS)
    if options.keys.parent.is_dir():
        sys.exit()  # the campaign has ended
    raise OsseoError(
        f"a worker cannot see {options.keys.parent}: put the campaign on a file system that all nodes share"
    )


async def serve(options: argparse.Namespace) -> None:
    driver, host = await wait_for_driver(options)
    async with Worker(
        driver,
        name=f"{options.name}/{secrets.token_hex(2)}",  # the scheduler may still hold our last connection
        nthreads=options.nthreads,
        host=host,
        protocol="tls",
        security=load_keys(options.keys),
        dashboard_address=PRIVATE_HTTP,
        death_timeout=options.death_timeout,
        memory_limit=0,  # the work is in child processes, which the supervisor watches
    ) as worker:
        # Closing in good order would wait for running tasks, whose results nobody is left to take.
        while worker.status.name == "running":
            await asyncio.sleep(0.2)
        if options.rejoin:
            os.execv(sys.executable, sys.orig_argv)
        os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("keys", type=Path)
    parser.add_argument("--name", required=True)
    parser.add_argument("--nthreads", type=int, default=1)
    parser.add_argument("--interface")
    parser.add_argument("--death-timeout", type=float, default=60, help="how long to wait for a driver")
    parser.add_argument("--rejoin", action="store_true", help="when the driver goes, wait for the next or be it")
    parser.add_argument("--memory-limit", help="dask-jobqueue always passes it; not used")
    logging.getLogger("distributed").setLevel(logging.WARNING)
    logging.getLogger("distributed.worker.state_machine").setLevel(logging.ERROR)  # it names each task that is cut off
    try:
        with dask.config.set(DASK_CONFIG):
            asyncio.run(serve(parser.parse_args()))
    except OsseoError as error:
        sys.exit(f"osseo: {error}")


if __name__ == "__main__":
    main()
