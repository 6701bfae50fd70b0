"""Finds a network that joins a worker to its driver.

The nodes of a cluster often have several networks, and not all of them connect. So the driver listens on each of its
addresses, and a worker tries them all at once and takes the first that answers.
"""

import asyncio
import socket
import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import psutil
from distributed.comm.addressing import get_address_host_port

from osseo.errors import InputError, describe
from osseo.files import replacing

from .keys import ADDRESSES
from .security import load_keys

ANSWER_SECONDS = 15
"""How long a worker waits for an answer from one of the driver's addresses."""


class Route(NamedTuple):
    """An address of the driver, such as `tls://10.0.0.1:40123`, and the worker's own IP address on that network."""

    driver_address: str
    worker_host: str


def host_addresses(interface: str | None, setting: str) -> list[str]:
    """Return the IPv4 address of the interface or, if none is given, of each interface that leads out of this host.

    `setting` is the key of `[cluster]` that the error names if there is no such interface.
    """
    addresses = _addresses_by_interface()
    if not interface:
        external = [address for address in addresses.values() if not address.startswith("127.")]
        return external or ["127.0.0.1"]
    if interface not in addresses:
        raise InputError(
            f"{socket.gethostname()} has no interface {interface!r}, only {', '.join(addresses)}: "
            f"correct cluster.{setting}, or leave it out"
        )
    return [addresses[interface]]


def _addresses_by_interface() -> dict[str, str]:
    """Return the first IPv4 address of each interface that is up."""
    devices_up = {device for device, state in psutil.net_if_stats().items() if state.isup}
    addresses: dict[str, str] = {}
    for interface, entries in psutil.net_if_addrs().items():
        device = interface.partition(":")[0]  # an alias such as eth0:1 has no state of its own
        ipv4_addresses = [entry.address for entry in entries if entry.family == socket.AF_INET]
        if device in devices_up and ipv4_addresses:
            addresses[interface] = ipv4_addresses[0]
    return addresses


def publish_addresses(keys: Path, addresses: Iterable[str]) -> None:
    """Write the driver's addresses into the keys folder, for the workers to find."""
    with replacing(keys / ADDRESSES) as temporary:
        temporary.write_text("\n".join(addresses))


async def find_driver(keys: Path, source_address: str | None) -> Route:
    """Return the route to the first of the driver's addresses that answers with the right keys.

    If `source_address` is given, we connect only from that address of ours. Raises `ConnectionError` if no address
    answers, and another `OSError` if the keys folder lacks its files.
    """
    addresses = (keys / ADDRESSES).read_text().split()
    context = load_keys(keys).get_connection_args("worker")["ssl_context"]
    attempts = [asyncio.create_task(_try_address(address, context, source_address)) for address in addresses]
    failures = []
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


async def _try_address(address: str, context: ssl.SSLContext, source_address: str | None) -> Route:
    """Open and close a TLS connection to the address, and return the route that it took, or raise `ConnectionError`."""
    host, port = get_address_host_port(address)
    local_address = (source_address, 0) if source_address else None
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            _, writer = await asyncio.open_connection(host, port, ssl=context, local_addr=local_address)
    except OSError as error:
        raise ConnectionError(f"{address} ({describe(error)})") from None
    worker_host = writer.get_extra_info("sockname")[0]
    writer.close()
    return Route(address, worker_host)
