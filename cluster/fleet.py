"""Keeping the wanted number of worker jobs alive, whatever starts them."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path

from ..errors import OsseoError

FALSE_STARTS = 3
"""This many jobs in a row that end without connecting stop the run."""


class Fleet(ABC):
    """Up to `size` jobs, each one Dask worker with `slots` tasks at a time."""

    check_seconds = 0.5
    idle_seconds = float("inf")
    """How long a job may be surplus before it is released."""

    def __init__(self, size: int, slots: int, logs: Path, patience: float) -> None:
        self.size, self.slots, self.logs, self.patience = size, slots, logs, patience
        self.jobs: dict[str, str] = {}
        """The state of each live job, by name"""
        self._running_since: dict[str, float] = {}
        self._false_starts = 0
        self._needed_at = time.monotonic()
        logs.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def start(self, name: str) -> None: ...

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
        silent = [
            name
            for name, state in self.jobs.items()
            if state == "running"
            and name not in busy
            and now - self._running_since.setdefault(name, now) > self.patience
        ]
        self._running_since = {name: since for name, since in self._running_since.items() if name not in busy}
        self._release(silent)
        for name in before.keys() - self.jobs.keys():
            self._false_starts = 0 if name in joined else self._false_starts + 1
            if self._false_starts >= FALSE_STARTS and not busy:
                raise OsseoError(self._why_no_worker(name, name in silent))

        wanted = min(self.size, -(-tasks // self.slots))
        if len(self.jobs) <= wanted:
            self._needed_at = now
        elif now - self._needed_at > self.idle_seconds:
            idle = sorted((name for name in self.jobs if not busy.get(name)), key=lambda name: name in busy)
            self._release(idle[: len(self.jobs) - wanted])
        for _ in range(wanted - len(self.jobs)):
            try:
                self.start(name := f"worker-{secrets.token_hex(3)}")
            except OsseoError:
                # A site may cap the jobs of a user, or its controller may be busy: make do, and try later.
                self._false_starts += not self.jobs
                if self._false_starts >= FALSE_STARTS:
                    raise
                break
            self.jobs[name] = "waiting"

    def close(self) -> None:
        self._release(list(self.jobs))

    def _release(self, names: Collection[str]) -> None:
        if names:
            self.stop(names)
            self.jobs = {name: state for name, state in self.jobs.items() if name not in names}

    def _why_no_worker(self, name: str, silent: bool) -> str:
        what = f"ran for {self.patience:g} s without connecting" if silent else "ended before it connected"
        log = self.log(name)
        lines = log.read_text(errors="replace").strip().splitlines()[-12:] if log.exists() else []
        return "\n  ".join([f"no worker connects: {name} {what}. The end of {log}:", *(lines or ["(it is empty)"])])
