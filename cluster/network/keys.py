"""The private folder through which workers find their driver: its addresses, and the TLS keys that both use.

The folder without these files means that a driver is on its way. No folder means that the campaign has ended.
"""

from contextlib import suppress
from pathlib import Path

CERTIFICATE, KEY, ADDRESSES = "cert.pem", "key.pem", "addresses"
VACANT, TAKEN = "vacant", "taken"


class Handover(KeyboardInterrupt):
    """Stops a driver that SLURM will start again. Its workers stay, and keep their places in the queue."""


def remove_keys(folder: Path, driver_returns: bool = False) -> None:
    """Remove our files, and their folder unless something else is in it."""
    with suppress(OSError):
        for name in (ADDRESSES, CERTIFICATE, KEY, VACANT, TAKEN):
            (folder / name).unlink(missing_ok=True)
        if not driver_returns:
            folder.rmdir()
