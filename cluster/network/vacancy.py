"""The driver's place while its job is back in the queue.

Its workers have waited longer than it, so SLURM may start them first. They would then idle, and even keep it out.
So the first of them drives instead. Renaming a file decides which, since that needs no lock.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from osseo.files import replacing

from .keys import TAKEN, VACANT

GRACE_SECONDS = 20
"""Workers leave the place to the driver's own job for this long."""
STARTING_SECONDS = 300
"""A worker that has taken the place and has not begun to drive by then is lost."""


def leave(keys: Path, command: Sequence[str], log: Path) -> None:
    """Offer the place to the workers, if there are any. The one that takes it runs the command."""
    if keys.is_dir():
        with replacing(keys / VACANT) as temporary:
            temporary.write_text(json.dumps({"command": command, "log": str(log)}))


def take_if_offered(keys: Path) -> None:
    """Replace this process by a driver if the place is free."""
    try:
        if time.time() - (keys / VACANT).stat().st_mtime < GRACE_SECONDS:
            return
        os.utime(keys / VACANT)
        (keys / VACANT).rename(keys / TAKEN)
    except FileNotFoundError:
        return
    offer = json.loads((keys / TAKEN).read_text())
    with Path(offer["log"]).open("a") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.execv(offer["command"][0], offer["command"])


def withdraw(keys: Path) -> bool:
    """Take the offer back. Returns False while a worker that has taken it is still starting to drive."""
    (keys / VACANT).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        return time.time() - (keys / TAKEN).stat().st_mtime > STARTING_SECONDS
    return True
