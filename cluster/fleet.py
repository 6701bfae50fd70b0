"""Keeps the wanted number of worker jobs alive. Subclasses of `Fleet` say how a job is started and stopped."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from osseo.errors import OsseoError

MOST_FAILED_STARTS = 3
"""The run stops when this many jobs in a row are refused, or end without their worker having connected."""
KEPT_LOGS = 1000
"""The logs of this many ended workers stay files of their own. Older ones are joined in `EARLIER_LOGS`."""
EARLIER_LOGS = "earlier-workers.log"
QUOTED_LOG_LINES = 12
"""An error about a worker quotes this many lines from the end of its log."""

JobState = Literal["waiting", "running"]


class JobRefused(OsseoError):
    """A job could not be started."""


class Fleet(ABC):
    """Up to `size` jobs, each of which runs one Dask worker that takes `slots` tasks at a time.

    A job and its worker have the same name. A job that has run for `connect_seconds` without its worker being
    connected is stopped. Each job writes a log in the folder `logs`.
    """

    idle_seconds = math.inf
    """How long there may be more jobs than are needed before the surplus is released."""

    def __init__(self, size: int, slots: int, logs: Path, connect_seconds: float) -> None:
        self.size = size
        self.slots = slots
        self.logs = logs
        self.connect_seconds = connect_seconds
        self.jobs: dict[str, JobState] = {}
        """The state of each job that has not ended, by name."""
        self.closing = threading.Event()
        """Once this is set, no further job is started."""
        self._unconnected_since: dict[str, float] = {}
        self._failed_starts = 0
        self._all_needed_at = time.monotonic()
        logs.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def start(self) -> str:
        """Start a job and return its name, or raise `JobRefused`."""

    @abstractmethod
    def stop(self, names: Collection[str]) -> None:
        """Stop the jobs with these names."""

    @abstractmethod
    def states(self) -> dict[str, JobState]:
        """Return the present state of each job that has not ended."""

    def log_file(self, name: str) -> Path:
        """Return the file that holds a job's output."""
        return self.logs / f"{name}.log"

    def maintain(self, tasks: int, connected: Mapping[str, bool], ever_connected: Collection[str]) -> None:
        """Bring the number of jobs to what is needed for this many tasks: replace lost jobs and release surplus ones.

        `connected` tells of each worker that is connected now whether it is busy. `ever_connected` names all workers
        that have connected at some time. Raises `OsseoError` if jobs keep failing to connect.
        """
        previous_jobs = self.jobs
        self.jobs = self.states()
        now = time.monotonic()
        timed_out = self._release_unconnected(connected, now)

        ended = previous_jobs.keys() - self.jobs.keys()
        for name in ended:
            if name in ever_connected:
                self._failed_starts = 0
            else:
                self._failed_starts += 1
            if self._failed_starts >= MOST_FAILED_STARTS and connected.keys().isdisjoint(self.jobs):
                raise self._no_worker_error(name, name in timed_out)
        if ended:
            self._join_old_logs()

        wanted = min(self.size, math.ceil(tasks / self.slots))
        if len(self.jobs) <= wanted:
            self._all_needed_at = now
        elif now - self._all_needed_at > self.idle_seconds:
            self._release_idle(len(self.jobs) - wanted, connected)
        self._start_jobs(wanted - len(self.jobs))

    def release(self, names: Collection[str]) -> None:
        """Stop these jobs, and forget them."""
        if names:
            self.stop(names)
            self.jobs = {name: state for name, state in self.jobs.items() if name not in names}

    def close(self, driver_returns: bool) -> None:
        """Stop all jobs. A fleet whose jobs can outlast the driver leaves them if `driver_returns`."""
        self.release(list(self.jobs))

    def _release_unconnected(self, connected: Collection[str], now: float) -> list[str]:
        """Release the jobs that have run for too long without a connected worker, and return their names."""
        unconnected = [name for name, state in self.jobs.items() if state == "running" and name not in connected]
        self._unconnected_since = {name: self._unconnected_since.get(name, now) for name in unconnected}
        timed_out = [name for name, since in self._unconnected_since.items() if now - since > self.connect_seconds]
        self.release(timed_out)
        return timed_out

    def _release_idle(self, count: int, connected: Mapping[str, bool]) -> None:
        """Release up to `count` jobs that are not busy, beginning with those that have not connected yet."""
        unconnected = [name for name in self.jobs if name not in connected]
        idle = [name for name in self.jobs if name in connected and not connected[name]]
        self.release([*unconnected, *idle][:count])

    def _start_jobs(self, count: int) -> None:
        for _ in range(count):
            if self.closing.is_set():
                return
            try:
                name = self.start()
            except JobRefused:
                # A site may cap the jobs of a user. So a refusal counts only if we have no job to make do with.
                if not self.jobs:
                    self._failed_starts += 1
                    if self._failed_starts >= MOST_FAILED_STARTS:
                        raise
                return
            self.jobs[name] = "waiting"

    def _join_old_logs(self) -> None:
        """Move the oldest logs of ended workers into one file, so that a long campaign does not flood the folder."""
        ended_logs = set(self.logs.glob("worker-*.log")) - {self.log_file(name) for name in self.jobs}
        oldest_first = sorted(ended_logs, key=lambda log: log.stat().st_mtime)
        for log in oldest_first[:-KEPT_LOGS]:
            with (self.logs / EARLIER_LOGS).open("ab") as joined:
                joined.write(f"--- {log.stem}\n".encode() + log.read_bytes())
            log.unlink()

    def _no_worker_error(self, name: str, timed_out: bool) -> OsseoError:
        """Return the error for a job that failed to connect. It quotes the end of the job's log."""
        what = f"ran for {self.connect_seconds:g} s without connecting" if timed_out else "ended before it connected"
        log = self.log_file(name)
        text = log.read_text(errors="replace").strip() if log.exists() else ""
        last_lines = text.splitlines()[-QUOTED_LOG_LINES:] or ["(it is empty)"]
        return OsseoError("\n  ".join([f"no worker connects: {name} {what}. The end of {log}:", *last_lines]))
