"""The driver: the one process that writes in a campaign folder, and that hands out work to the workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from osseo.campaign.store.layout import CANCEL, LOCK
from osseo.errors import OsseoError

from .heartbeat import beating
from .lock import claim, locked
from .progress import Progress

if TYPE_CHECKING:
    from distributed import Client

    from osseo.cluster.pool import Pool
    from osseo.cluster.settings import ClusterSettings
    from osseo.cluster.slurm.layout import Layout

STARTED = "The driver starts"
"""The words that begin each run of a submitted driver in its log."""

Answer = TypeVar("Answer")


class Driver:
    """What the stages of a campaign work with: its folder, its progress display and its workers."""

    def __init__(
        self, folder: Path, progress: Progress, open_pool: Callable[[], AbstractContextManager["Pool"]]
    ) -> None:
        self.folder = folder
        self.progress = progress
        self.workers = ExitStack()
        """A context manager. Leaving it stops the workers."""
        self.on_reading: Callable[[Path], None] = lambda _file: None
        """Is called with each undeclared file that the model turns out to read, and may raise to refuse it."""
        self._open_pool = open_pool
        self._pool: Pool | None = None

    def pool(self) -> "Pool":
        """Return the pool of workers. They start at the first call, so a run with nothing to do starts none."""
        if self._pool is None:
            self._pool = self.workers.enter_context(self._open_pool())
            # The pool calls this regularly while it works, which makes it the place to notice a cancellation.
            self._pool.report_demand = partial(self._unless_cancelled, self._pool.report_demand)
        return self._pool

    def map(
        self, stage: str, function: Callable[..., Answer], *arguments: Iterable[object], light: bool = False
    ) -> Iterator[Answer]:
        """Yield the function's results in order, as `map` does, and show the progress under the name `stage`.

        The workers do the calls. `light` work is done in this process instead if no workers are running yet.
        """
        argument_lists = [list(values) for values in arguments]
        self.progress.begin(stage, len(argument_lists[0]))
        results: Iterable[Answer]
        if light and self._pool is None:
            results = map(function, *argument_lists)
        else:
            results = self.pool().map(function, *argument_lists)
        for result in results:
            self.progress.advance()
            yield result

    def _unless_cancelled(self, callback: Callable[[int], int], tasks: int) -> int:
        if (self.folder / CANCEL).exists():
            raise OsseoError("cancelled. What was finished is stored; the same command resumes.")
        if not (self.folder / LOCK).exists():
            raise OsseoError(f"{self.folder} was moved or removed during the run: run the campaign again where it is")
        return callback(tasks)


@contextmanager
def driving(
    folder: Path,
    cluster: "ClusterSettings",
    client: "Client | None" = None,
    quiet: bool = False,
    layout: "Layout | None" = None,
) -> Iterator[Driver]:
    """Be the driver of a folder while the block runs. Raise if it has a driver already.

    Workers come from the user's own Dask `client` if there is one, and else from the `cluster` settings. `layout`
    gives the jobs of a submitted campaign.
    """
    folder = folder.resolve()
    claim(folder)

    def start_workers() -> AbstractContextManager["Pool"]:
        from osseo.cluster.connect import open_pool  # Dask is slow to import.

        return open_pool(cluster, folder, client, progress.note, layout)

    with locked(folder):
        (folder / CANCEL).unlink(missing_ok=True)
        with Progress(quiet) as progress, beating(folder, progress, submitted=layout is not None):
            driver = Driver(folder, progress, start_workers)
            with driver.workers:
                yield driver
