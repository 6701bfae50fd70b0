"""Keeping the wanted number of worker jobs alive, whatever starts them."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path

from osseo.errors import OsseoError

FALSE_STARTS = 3
"""This many jobs in a row that end without connecting stop the run."""
KEPT_LOGS, EARLIER_LOGS = 1000, "earlier-workers.log"
"""The logs of ended workers beyond this many are joined in one file."""


class Refused(OsseoError):
    """No job can be started."""


class Fleet(ABC):
    """Up to `size` jobs, each one Dask worker with `slots` tasks at a time."""

    idle_seconds = float("inf")
    """How long a job may be surplus before it is released."""

    def __init__(self, size: int, slots: int, logs: Path, patience: float) -> None:
        self.size, self.slots, self.logs, self.patience = size, slots, logs, patience
        self.jobs: dict[str, str] = {}
        """The state of each live job, by name"""
        self.closing = threading.Event()
        self._running_since: dict[str, float] = {}
        self._false_starts = 0
        self._needed_at = time.monotonic()
        logs.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def start(self) -> str:
        """Start a job, and return its name."""

    @abstractmethod
    def stop(self, names: Collection[str]) -> None: ...

    @abstractmethod
    def states(self) -> dict[str, str]:
        """`running` or `waiting` for each job that has not ended."""

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def maintain(self, tasks: int, busy: Mapping[str, bool], joined: Collection[str]) -> None:
        """Replace lost jobs and release surplus ones.

        `busy` has the workers connected now, and `joined` all that ever connected.
        """
        before, self.jobs, now = self.jobs, self.states(), time.monotonic()
        unheard = [name for name, state in self.jobs.items() if state == "running" and name not in busy]
        self._running_since = {name: self._running_since.get(name, now) for name in unheard}
        silent = [name for name, since in self._running_since.items() if now - since > self.patience]
        self.release(silent)
        for name in (ended := before.keys() - self.jobs.keys()):
            self._false_starts = 0 if name in joined else self._false_starts + 1
            if self._false_starts >= FALSE_STARTS and not busy.keys() & self.jobs.keys():
                raise OsseoError(self._why_no_worker(name, name in silent))
        if ended:
            self._join_old_logs()

        wanted = min(self.size, -(-tasks // self.slots))
        if len(self.jobs) <= wanted:
            self._needed_at = now
        elif now - self._needed_at > self.idle_seconds:
            idle = sorted((name for name in self.jobs if not busy.get(name)), key=lambda name: name in busy)
            self.release(idle[: len(self.jobs) - wanted])
        self._start_more(wanted - len(self.jobs))

    def release(self, names: Collection[str]) -> None:
        if names:
            self.stop(names)
            self.jobs = {name: state for name, state in self.jobs.items() if name not in names}

    def close(self, driver_returns: bool) -> None:
        self.release(list(self.jobs))

    def _start_more(self, count: int) -> None:
        for _ in range(count):
            if self.closing.is_set():
                return
            try:
                self.jobs[self.start()] = "waiting"
            except Refused:
                # A site may cap the jobs of a user: make do, and try later.
                self._false_starts += not self.jobs
                if self._false_starts >= FALSE_STARTS and not self.jobs:
                    raise
                return

    def _join_old_logs(self) -> None:
        ended = sorted(set(self.logs.glob("worker-*.log")) - set(map(self.log, self.jobs)), key=_changed_at)
        for log in ended[:-KEPT_LOGS]:
            with (self.logs / EARLIER_LOGS).open("ab") as earlier:
                earlier.write(f"--- {log.stem}\n".encode() + log.read_bytes())
            log.unlink()

    def _why_no_worker(self, name: str, silent: bool) -> str:
        what = f"ran for {self.patience:g} s without connecting" if silent else "ended before it connected"
        log = self.log(name)
        lines = log.read_text(errors="replace").strip().splitlines()[-12:] if log.exists() else []
        return "\n  ".join([f"no worker connects: {name} {what}. The end of {log}:", *(lines or ["(it is empty)"])])


def _changed_at(path: Path) -> float:
    return path.stat().st_mtime
