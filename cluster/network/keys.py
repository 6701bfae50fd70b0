"""The files in the keys folder, through which workers find their driver.

The folder's state is also a message to the workers. If it is there but empty, a driver is on its way. If it is gone,
the campaign has ended.
"""

from contextlib import suppress
from pathlib import Path

CERTIFICATE = "cert.pem"
PRIVATE_KEY = "key.pem"
ADDRESSES = "addresses"
"""Lists the addresses on which the driver listens, one on each line."""
VACANT = "vacant"
"""Offers the driver's place to the workers. The worker that accepts renames the file to `TAKEN`."""
TAKEN = "taken"


class Handover(KeyboardInterrupt):
    """Stops a driver that SLURM will start again. Its workers stay, and keep their places in the queue."""


def remove_keys(keys: Path, driver_returns: bool = False) -> None:
    """Remove our files from the keys folder. Remove the folder too, unless it holds others or the driver returns."""
    with suppress(OSError):
        for name in (ADDRESSES, CERTIFICATE, PRIVATE_KEY, VACANT, TAKEN):
            (keys / name).unlink(missing_ok=True)
        if not driver_returns:
            keys.rmdir()
