"""Looking after the fleets in a thread of its own, so that a slow controller never keeps work from the workers."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from distributed import Scheduler

from .fleet import Fleet, Refused
from .network.keys import Handover
from .slurm.batch import NoAnswer

TICK_SECONDS = 0.1
SHORTEST_POLL, LONGEST_POLL = 3.0, 60.0
"""SLURM is asked less often the longer a run lasts, and sooner when a worker is lost or more are needed."""
STAND_IN_SECONDS = 20
"""After this long without any worker job, the driver's own job starts to solve."""
WAITING_NOTE_SECONDS = 600


class Tender:
    """`own` are the driver's subprocesses, and `queued` its SLURM jobs.

    With `standing_in`, the former run only while none of the latter does.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        own: Fleet | None,
        queued: Fleet | None,
        standing_in: bool,
        note: Callable[[str], None],
    ) -> None:
        self.scheduler, self.own, self.queued, self.standing_in, self.note = scheduler, own, queued, standing_in, note
        self.tasks = 0
        self.error: Exception | None = None
        self.joined: set[str] = set()
        self.began = self.served_at = time.monotonic()
        self.polled_at = self.began - LONGEST_POLL
        self.told_at = self.began - WAITING_NOTE_SECONDS + 10
        self.connected, self.tasks_at_poll, self.away = 0, 0, False

    @property
    def capacity(self) -> int:
        fleets = [self.queued] if self.standing_in else [self.own, self.queued]
        return sum(fleet.size * fleet.slots for fleet in fleets if fleet)

    def __call__(self, tasks: int) -> int:
        """Take the number of tasks that are left, and return the number of slots that there are."""
        if self.error:
            raise self.error
        self.tasks = tasks
        return max(1, self.scheduler.total_nthreads)

    @contextmanager
    def at_work(self) -> Iterator[None]:
        tended = {
            fleet: tend for fleet, tend in ((self.own, self._tend_own), (self.queued, self._tend_queued)) if fleet
        }
        threads = [threading.Thread(target=self._repeat, args=pair, daemon=True) for pair in tended.items()]
        for thread in threads:
            thread.start()
        driver_returns = False
        try:
            yield
        except Handover:
            driver_returns = True
            raise
        finally:
            for fleet in tended:
                fleet.closing.set()
            for thread in threads:
                thread.join(5 if driver_returns else None)  # a handover has no time to wait for the controller
            for fleet in tended:
                fleet.close(driver_returns)

    def _repeat(self, fleet: Fleet, tend: Callable[[Fleet, dict[str, bool]], None]) -> None:
        try:
            while not fleet.closing.wait(TICK_SECONDS):
                workers = list(self.scheduler.workers.values())
                busy = {str(worker.name).partition("/")[0]: bool(worker.processing) for worker in workers}
                self.joined.update(busy)
                tend(fleet, busy)
        except Exception as error:
            self.error = error

    def _tend_own(self, fleet: Fleet, busy: dict[str, bool]) -> None:
        if self.standing_in and (busy.keys() - fleet.jobs.keys() or not (self.tasks or fleet.jobs)):
            self.served_at = time.monotonic()
            fleet.release(list(fleet.jobs))
        elif not self.standing_in or time.monotonic() - self.served_at > STAND_IN_SECONDS:
            if self.standing_in and not fleet.jobs:
                self.note("No worker job is running, so the driver's own job solves until one does.")
            fleet.maintain(self.tasks, busy, self.joined)

    def _tend_queued(self, fleet: Fleet, busy: dict[str, bool]) -> None:
        now = time.monotonic()
        needed = len(busy) < self.connected or (self.tasks > self.tasks_at_poll and len(fleet.jobs) < fleet.size)
        self.connected = max(self.connected, len(busy))
        pause = (
            SHORTEST_POLL if needed and not self.away else min(LONGEST_POLL, SHORTEST_POLL + (now - self.began) / 10)
        )
        if now - self.polled_at < pause or not (self.tasks or self.tasks_at_poll or fleet.jobs):
            return
        self.connected, self.tasks_at_poll = len(busy), self.tasks
        try:
            fleet.maintain(self.tasks, busy, self.joined)
            self.away = False
        except NoAnswer as error:
            if not self.away:
                self.note(f"SLURM does not answer, and the workers go on without it. ({error})")
            self.away = True
        except Refused as error:
            if not self.own:
                raise
            self._now_and_then(f"{error}. Only the driver's own job solves; cluster.single_allocation would add more.")
        self.polled_at = time.monotonic()
        if set(fleet.jobs.values()) == {"waiting"}:
            self._now_and_then(f"Waiting for SLURM to start any of {len(fleet.jobs)} worker jobs.")

    def _now_and_then(self, text: str) -> None:
        if time.monotonic() - self.told_at > WAITING_NOTE_SECONDS:
            self.told_at = time.monotonic()
            self.note(text)
