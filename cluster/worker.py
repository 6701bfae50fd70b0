"""One Dask worker process, as a local pool or a job script starts it."""

import argparse
import asyncio
import logging
import os
from pathlib import Path

import dask
from distributed import Worker
from distributed.comm import get_address_host
from distributed.utils import get_ip, get_ip_interface

from .security import PRIVATE_HTTP, QUIET, load_keys


async def serve(options: argparse.Namespace) -> None:
    # Without a host it would listen on every interface.
    host = get_ip_interface(options.interface) if options.interface else get_ip(get_address_host(options.scheduler))
    async with Worker(
        options.scheduler,
        name=options.name,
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
        os._exit(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("scheduler")
    parser.add_argument("--name", required=True)
    parser.add_argument("--keys", type=Path, required=True)
    parser.add_argument("--nthreads", type=int, default=1)
    parser.add_argument("--interface")
    parser.add_argument("--death-timeout", type=float, default=60)
    parser.add_argument("--memory-limit", help="dask-jobqueue always passes it; not used")
    logging.getLogger("distributed").setLevel(logging.WARNING)
    with dask.config.set(QUIET):
        asyncio.run(serve(parser.parse_args()))
