"""Lets a worker take the driver's place while the driver's job is back in the queue.

The worker jobs have waited longer than the requeued driver, so SLURM may start them first. They would then idle, and
might even keep the driver from starting. So the departing driver leaves an offer in the keys folder, and the first
worker to rename that file becomes the driver. Renaming is atomic, and so needs no lock.
"""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from osseo.files import replacing

from .keys import TAKEN, VACANT

GRACE_SECONDS = 20
"""Workers leave the place to the driver's own job for this long."""
STARTING_SECONDS = 300
"""A worker that has taken the place, and has not begun to drive after this long, counts as lost."""


def offer(keys: Path, command: Sequence[str], log: Path) -> None:
    """Offer the driver's place to the workers, if there are any. The one that takes it runs `command` into `log`."""
    if keys.is_dir():
        with replacing(keys / VACANT) as temporary:
            temporary.write_text(json.dumps({"command": command, "log": str(log)}))


def take_if_offered(keys: Path) -> None:
    """Replace this process by a driver if the place is on offer. Otherwise, return."""
    try:
        if _age_in_seconds(keys / VACANT) < GRACE_SECONDS:
            return
        os.utime(keys / VACANT)  # from now on, the file's time says when the place was taken
        (keys / VACANT).rename(keys / TAKEN)
    except FileNotFoundError:
        return
    terms = json.loads((keys / TAKEN).read_text())
    with Path(terms["log"]).open("a") as log:
        for descriptor in (1, 2):  # standard output and standard error
            os.dup2(log.fileno(), descriptor)
    command = terms["command"]
    os.execv(command[0], command)


def withdraw(keys: Path) -> bool:
    """Take the offer back. Return False if a worker has taken it and is still starting to drive, and True otherwise."""
    (keys / VACANT).unlink(missing_ok=True)
    try:
        return _age_in_seconds(keys / TAKEN) > STARTING_SECONDS
    except FileNotFoundError:
        return True


def _age_in_seconds(file: Path) -> float:
    return time.time() - file.stat().st_mtime
