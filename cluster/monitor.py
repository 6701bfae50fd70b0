"""Keeps the fleets in step with the demand.

Each fleet is maintained in a thread of its own, so that a slow SLURM controller never keeps work from the workers.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from distributed import Scheduler

from .fleet import Fleet, JobRefused
from .network.keys import Handover
from .slurm.commands import NoAnswer

TICK_SECONDS = 0.1
"""The interval at which each thread looks at the scheduler's workers."""
SHORTEST_POLL_SECONDS = 3.0
LONGEST_POLL_SECONDS = 60.0
STAND_IN_SECONDS = 20
"""After this long without a connected worker job, the driver's own job begins to solve."""
FIRST_REMINDER_SECONDS = 10
REMINDER_SECONDS = 600
"""The user is told at this interval that worker jobs are waiting or refused."""
HANDOVER_SECONDS = 5
"""How long a driver that hands over waits for a thread, which may itself be waiting for the controller."""

ConnectedWorkers = dict[str, bool]
"""Whether each connected worker is busy, by the name of its job."""
Update = Callable[[Fleet, ConnectedWorkers], None]


class FleetMonitor:
    """Maintains the driver's fleets, of which there are one or two.

    Args:
        scheduler: The driver's Dask scheduler, which knows the workers that are connected.
        local: The workers that are the driver's subprocesses, if any.
        queued: The workers that are SLURM jobs of their own, if any.
        local_stands_in: Whether the local workers run only while none of the queued ones does.
        note: Takes a message for the user.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        local: Fleet | None,
        queued: Fleet | None,
        local_stands_in: bool,
        note: Callable[[str], None],
    ) -> None:
        self._scheduler = scheduler
        self._local = local
        self._queued = queued
        self._local_stands_in = local_stands_in
        self._note = note
        self._started_at = time.monotonic()

        # Shared between the threads.
        self._tasks = 0
        self._error: Exception | None = None
        self._ever_connected: set[str] = set()

        # Of the local fleet's thread.
        self._no_stand_in_needed_at = self._started_at

        # Of the queued fleet's thread.
        self._polled_at = self._started_at - LONGEST_POLL_SECONDS
        self._tasks_at_poll = 0
        self._most_workers_since_poll = 0
        self._controller_is_away = False
        self._next_reminder_at = self._started_at + FIRST_REMINDER_SECONDS

    @property
    def capacity(self) -> int:
        """The number of slots that there are when all workers are connected."""
        fleets = [self._queued] if self._local_stands_in else [self._local, self._queued]
        return sum(fleet.size * fleet.slots for fleet in fleets if fleet)

    def report_demand(self, tasks: int) -> int:
        """Take the number of tasks that are left, and return the number of connected slots, but at least one.

        An error that has stopped one of the threads is raised here, in the driver's main thread.
        """
        if self._error:
            raise self._error
        self._tasks = tasks
        return max(1, self._scheduler.total_nthreads)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Maintain the fleets while the block runs, and close them afterwards."""
        updates: dict[Fleet, Update] = {}
        if self._local:
            updates[self._local] = self._update_local
        if self._queued:
            updates[self._queued] = self._update_queued
        threads = [
            threading.Thread(target=self._keep_updating, args=(fleet, update), daemon=True)
            for fleet, update in updates.items()
        ]
        for thread in threads:
            thread.start()
        driver_returns = False
        try:
            yield
        except Handover:
            driver_returns = True
            raise
        finally:
            for fleet in updates:
                fleet.closing.set()
            for thread in threads:
                thread.join(HANDOVER_SECONDS if driver_returns else None)
            for fleet in updates:
                fleet.close(driver_returns)

    def _keep_updating(self, fleet: Fleet, update: Update) -> None:
        """Update a fleet at every tick until it closes. This is the body of its thread."""
        try:
            while not fleet.closing.wait(TICK_SECONDS):
                connected = self._connected_workers()
                self._ever_connected.update(connected)
                update(fleet, connected)
        except Exception as error:
            self._error = error

    def _connected_workers(self) -> ConnectedWorkers:
        workers = list(self._scheduler.workers.values())  # a copy, since the scheduler's own thread changes them
        # A worker calls itself JOB/SUFFIX, with a new suffix each time that it connects.
        return {str(worker.name).partition("/")[0]: bool(worker.processing) for worker in workers}

    def _update_local(self, fleet: Fleet, connected: ConnectedWorkers) -> None:
        """Maintain the local fleet. If it only stands in, do so only after a while without any other worker."""
        if self._local_stands_in:
            others_are_connected = bool(connected.keys() - fleet.jobs.keys())
            nothing_to_do = not self._tasks and not fleet.jobs
            if others_are_connected or nothing_to_do:
                self._no_stand_in_needed_at = time.monotonic()
                fleet.release(list(fleet.jobs))
                return
            if time.monotonic() - self._no_stand_in_needed_at <= STAND_IN_SECONDS:
                return
            if not fleet.jobs:
                self._note("No worker job is running, so the driver's own job solves until one does.")
        fleet.maintain(self._tasks, connected, self._ever_connected)

    def _update_queued(self, fleet: Fleet, connected: ConnectedWorkers) -> None:
        """Maintain the fleet of SLURM jobs, if it is time to ask the controller again."""
        self._most_workers_since_poll = max(self._most_workers_since_poll, len(connected))
        if not self._poll_is_due(fleet, len(connected)):
            return
        self._most_workers_since_poll = len(connected)
        self._tasks_at_poll = self._tasks
        try:
            fleet.maintain(self._tasks, connected, self._ever_connected)
            self._controller_is_away = False
        except NoAnswer as error:
            if not self._controller_is_away:
                self._note(f"SLURM does not answer, and the workers go on without it. ({error})")
            self._controller_is_away = True
        except JobRefused as error:
            if not self._local:
                raise
            self._remind(f"{error}. Only the driver's own job solves; cluster.single_allocation would add more.")
        self._polled_at = time.monotonic()
        if set(fleet.jobs.values()) == {"waiting"}:
            self._remind(f"Waiting for SLURM to start any of {len(fleet.jobs)} worker jobs.")

    def _poll_is_due(self, fleet: Fleet, worker_count: int) -> bool:
        """Return whether to ask SLURM now.

        It is asked less often the longer a run lasts, but soon when a worker has been lost or more are needed.
        """
        if not (self._tasks or self._tasks_at_poll or fleet.jobs):
            return False
        now = time.monotonic()
        lost_a_worker = worker_count < self._most_workers_since_poll
        needs_more_jobs = self._tasks > self._tasks_at_poll and len(fleet.jobs) < fleet.size
        if (lost_a_worker or needs_more_jobs) and not self._controller_is_away:
            interval = SHORTEST_POLL_SECONDS
        else:
            interval = min(LONGEST_POLL_SECONDS, SHORTEST_POLL_SECONDS + (now - self._started_at) / 10)
        return now - self._polled_at >= interval

    def _remind(self, text: str) -> None:
        """Tell the user, unless the last reminder was recent."""
        now = time.monotonic()
        if now > self._next_reminder_at:
            self._next_reminder_at = now + REMINDER_SECONDS
            self._note(text)
