"""Finding the network that joins a worker to its driver. The driver listens on each of its own, and workers try all."""

import asyncio
import socket
from collections.abc import Iterable
from pathlib import Path

import psutil
from distributed.comm import get_address_host_port

from osseo.errors import InputError, describe
from osseo.files import replacing

from .keys import ADDRESSES
from .security import load_keys

ANSWER_SECONDS = 15


def own_addresses(interface: str | None, setting: str) -> list[str]:
    """Return the interface's address, or else those of all that lead out of this host."""
    working = {name for name, state in psutil.net_if_stats().items() if state.isup}
    addresses = {
        name: one.address
        for name, all_ in psutil.net_if_addrs().items()
        for one in all_[::-1]
        if one.family == socket.AF_INET and name.partition(":")[0] in working
    }
    if not interface:
        return [address for address in addresses.values() if not address.startswith("127.")] or ["127.0.0.1"]
    if interface not in addresses:
        raise InputError(
            f"{socket.gethostname()} has no interface {interface!r}, only {', '.join(addresses)}: "
            f"correct cluster.{setting}, or leave it out"
        )
    return [addresses[interface]]


def publish(keys: Path, addresses: Iterable[str]) -> None:
    with replacing(keys / ADDRESSES) as temporary:
        temporary.write_text("\n".join(addresses))


async def find_driver(keys: Path, source: str | None) -> tuple[str, str]:
    """Return the first of the driver's addresses to answer with its keys, and our own address on that network.

    Only the network of `source` is tried, if that address of ours is given.
    """
    addresses = (keys / ADDRESSES).read_text().split()
    context = load_keys(keys).get_connection_args("worker")["ssl_context"]

    async def knock(address: str) -> tuple[str, str]:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                _, link = await asyncio.open_connection(
                    *get_address_host_port(address), ssl=context, local_addr=(source, 0) if source else None
                )
        except OSError as error:
            raise ConnectionError(f"{address} ({describe(error)})") from None
        own = link.get_extra_info("sockname")[0]
        link.close()
        return address, own

    attempts, failures = [asyncio.create_task(knock(address)) for address in addresses], []
    try:
        for attempt in asyncio.as_completed(attempts):
            try:
                return await attempt
            except ConnectionError as error:
                failures.append(str(error))
    finally:
        for task in attempts:
            task.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
    raise ConnectionError(f"{socket.gethostname()} cannot reach the driver at {' or '.join(failures)}")
