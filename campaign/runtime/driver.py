"""Being the one driver of a campaign folder: its lock, its signs of life, and its workers."""

import fcntl
import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from osseo.campaign.store.ownership import SUBMITTED
from osseo.cluster.slurm import batch
from osseo.errors import InputError, OsseoError
from osseo.files import replacing

from .progress import Progress

if TYPE_CHECKING:
    from osseo.cluster.pool import Pool
    from osseo.cluster.settings import ClusterSettings
    from osseo.cluster.slurm.layout import Layout

LOCK, HEARTBEAT, CANCEL = ".lock", ".driver.json", ".cancel"
DRIVER_LOG, STARTED = "logs/driver.log", "The driver starts"
"""A submitted driver's log, and the words that begin each of its runs there"""
BEAT_SECONDS, SILENCE_SECONDS = 2.0, 90.0
"""A driver on another node counts as dead after this much silence, which allows for NFS caches."""
OUR_NAMES = (
    *("results.zarr", "fields", "surrogate", "figures", "tables", "optimize", "work", "report.html"),
    *("adaptive.json", ".inputs.json", ".stages", ".report", ".keys", LOCK, HEARTBEAT, CANCEL, batch.MARK, SUBMITTED),
)


class Driver:
    def __init__(
        self, folder: Path, progress: Progress, open_pool: Callable[[], AbstractContextManager["Pool"]]
    ) -> None:
        self.folder, self.progress, self._open_pool = folder, progress, open_pool
        self.workers = ExitStack()
        """Leaving it stops the workers."""
        self.on_reading: Callable[[Path], None] = lambda _: None
        """Is told of each undeclared file that the model turns out to read, and may refuse it"""
        self._pool: Pool | None = None

    def pool(self) -> "Pool":
        """Workers start when they are first needed, so a run with nothing to do starts none."""
        if self._pool is None:
            self._pool = self.workers.enter_context(self._open_pool())
            self._pool.tend = partial(self._unless_cancelled, self._pool.tend)
        return self._pool

    def map(
        self, stage: str, function: Callable[..., Any], *arguments: Iterable[Any], light: bool = False
    ) -> Iterator[Any]:
        """On the workers, with progress. `light` work stays in this process rather than start any."""
        lists = [list(values) for values in arguments]
        self.progress.begin(stage, len(lists[0]))
        for result in (map if light and not self._pool else self.pool().map)(function, *lists):
            self.progress.advance()
            yield result

    def _unless_cancelled(self, tend: Callable[[int], int], tasks: int) -> int:
        if (self.folder / CANCEL).exists():
            raise OsseoError("cancelled. What was finished is stored; the same command resumes.")
        if not (self.folder / LOCK).exists():
            raise OsseoError(f"{self.folder} was moved or removed during the run: run the campaign again where it is")
        return tend(tasks)


@contextmanager
def driving(
    folder: Path, cluster: "ClusterSettings", client: Any = None, quiet: bool = False, layout: "Layout | None" = None
) -> Iterator[Driver]:
    """`layout` is that of a submitted campaign."""
    folder = folder.resolve()
    claim(folder)

    def opened() -> AbstractContextManager["Pool"]:
        from osseo.cluster.connect import open_pool

        return open_pool(cluster, folder, client, progress.note, layout)

    with ExitStack() as stack:
        stack.enter_context(_locked(folder))
        (folder / CANCEL).unlink(missing_ok=True)
        progress = stack.enter_context(Progress(quiet))
        stack.enter_context(_beating(folder, progress, submitted=layout is not None))
        driver = Driver(folder, progress, opened)
        stack.enter_context(driver.workers)
        yield driver


def check_folder(folder: Path) -> None:
    """Refuse a folder where a user's own files are in the way of ours."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    claimed = (folder / LOCK).is_file() and not (folder / LOCK).stat().st_size
    if claimed or (folder / "results.zarr/case_id").exists() or (folder / "surrogate/surrogate.json").exists():
        return
    if in_the_way := [name for name in OUR_NAMES if (folder / name).exists()]:
        raise InputError(
            f"{folder} already has a {in_the_way[0]} that is not Osseo's: choose another folder with --out"
        )


def claim(folder: Path) -> None:
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LOCK).touch()


def heartbeat(folder: Path) -> dict[str, Any] | None:
    """What the running driver last said, if one is running."""
    try:
        beat = json.loads((folder / HEARTBEAT).read_text())
        if beat["host"] != socket.gethostname():
            return beat if time.time() - beat["time"] < SILENCE_SECONDS else None
        process = psutil.Process(beat["pid"])
        return (
            beat if abs(process.create_time() - beat["born"]) < 2 and process.status() != psutil.STATUS_ZOMBIE else None
        )
    except (FileNotFoundError, psutil.NoSuchProcess, ValueError, KeyError, TypeError):
        return None


def busy(folder: Path) -> InputError:
    where = f" (process {beat['pid']} on {beat['host']})" if (beat := heartbeat(folder)) else ""
    return InputError(f"another driver is running in {folder}{where}: wait for it, or stop it with osseo cancel")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system frees it when its holder dies
        except BlockingIOError:
            raise busy(folder) from None
        except OSError:  # some mounts have no locks
            if (beat := heartbeat(folder)) and beat["host"] == socket.gethostname():
                raise busy(folder) from None
        # Others keep their locks per node, so listen for a driver on another.
        if (beat := heartbeat(folder)) and beat["host"] != socket.gethostname():
            time.sleep(3 * BEAT_SECONDS)
            if heartbeat(folder) not in (beat, None):
                raise busy(folder)
        yield


@contextmanager
def _beating(folder: Path, progress: Progress, submitted: bool) -> Iterator[None]:
    stop = threading.Event()
    me = {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "born": psutil.Process().create_time(),
        "submitted": submitted,
    }

    def beat() -> None:
        with suppress(OSError), replacing(folder / HEARTBEAT) as file:  # a full disk is reported by the store
            file.write_text(json.dumps(me | {"time": time.time()} | progress.state()))

    def keep_beating() -> None:
        while not stop.wait(BEAT_SECONDS) and (folder / LOCK).exists():
            beat()

    beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        (folder / HEARTBEAT).unlink(missing_ok=True)
