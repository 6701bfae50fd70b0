"""Making sure that a campaign folder has only one driver at a time."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osseo.campaign.store.files.ownership import refuse_users_files
from osseo.campaign.store.layout import LOCK
from osseo.errors import InputError

from .heartbeat import BEAT_SECONDS, heartbeat, is_from_this_host


def claim(folder: Path) -> None:
    """Create the folder if need be, and mark it as Osseo's. Raise if the user's own files are in the way."""
    refuse_users_files(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LOCK).touch()


def busy(folder: Path) -> InputError:
    """Return the error for a folder that has a driver already."""
    beat = heartbeat(folder)
    where = f" (process {beat['pid']} on {beat['host']})" if beat else ""
    return InputError(f"another driver is running in {folder}{where}: wait for it, or stop it with osseo cancel")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock while the block runs. Raise if another driver has it.

    The system frees the lock when its holder dies. Where the file system's locks fall short, the heartbeat decides.
    """
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy(folder) from None
        except OSError:  # Some mounts have no locks.
            beat = heartbeat(folder)
            if beat and is_from_this_host(beat):
                raise busy(folder) from None
        if _is_driven_from_another_host(folder):  # Some mounts keep their locks per node.
            raise busy(folder)
        yield


def _is_driven_from_another_host(folder: Path) -> bool:
    """Return whether a heartbeat from another host goes on. If there is one, this waits for its next beats."""
    beat = heartbeat(folder)
    if beat is None or is_from_this_host(beat):
        return False
    time.sleep(3 * BEAT_SECONDS)
    return heartbeat(folder) not in (beat, None)
