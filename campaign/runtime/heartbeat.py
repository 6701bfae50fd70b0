"""The driver's sign of life: a small file that it rewrites every few seconds, and that any node can read."""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NotRequired, TypedDict

import psutil

from osseo.campaign.store.layout import HEARTBEAT, LOCK
from osseo.files import replacing

from .progress import Progress

BEAT_SECONDS = 2.0
SILENCE_SECONDS = 90.0
"""A driver on another node counts as dead after this much silence, which allows for the caches of NFS."""


class Beat(TypedDict):
    """The content of the heartbeat file."""

    host: str
    pid: int
    born: float
    """When the process started, which tells it from a later one with the same `pid`."""
    submitted: NotRequired[bool]
    """Whether the driver is a SLURM job. A driver of release 0.1.0, which never is, leaves this out."""
    time: float
    stage: str
    rate: float | None
    seconds_left: float | None


def heartbeat(folder: Path) -> Beat | None:
    """Return the last beat of the folder's driver, or None if no driver is running."""
    try:
        beat: Beat = json.loads((folder / HEARTBEAT).read_text())
        return beat if _is_alive(beat) else None
    except (FileNotFoundError, psutil.NoSuchProcess, ValueError, KeyError, TypeError):
        return None


def is_from_this_host(beat: Beat) -> bool:
    """Return whether a beat comes from a driver on this machine."""
    return beat["host"] == socket.gethostname()


@contextmanager
def beating(folder: Path, progress: Progress, submitted: bool) -> Iterator[None]:
    """Keep the heartbeat file current while the block runs, and remove it afterwards."""
    stop = threading.Event()
    born = psutil.Process().create_time()

    def write_beat() -> None:
        pace = progress.pace()
        beat = Beat(
            host=socket.gethostname(),
            pid=os.getpid(),
            born=born,
            submitted=submitted,
            time=time.time(),
            stage=pace.stage,
            rate=pace.rate,
            seconds_left=pace.seconds_left,
        )
        with suppress(OSError), replacing(folder / HEARTBEAT) as file:  # The store reports a full disk.
            file.write_text(json.dumps(beat))

    def keep_beating() -> None:
        # Without its lock the folder has been moved or removed, and a further beat would create it again.
        while not stop.wait(BEAT_SECONDS) and (folder / LOCK).exists():
            write_beat()

    write_beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        (folder / HEARTBEAT).unlink(missing_ok=True)


def _is_alive(beat: Beat) -> bool:
    if not is_from_this_host(beat):
        return time.time() - beat["time"] < SILENCE_SECONDS
    process = psutil.Process(beat["pid"])
    return abs(process.create_time() - beat["born"]) < 2 and process.status() != psutil.STATUS_ZOMBIE
