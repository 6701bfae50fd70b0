"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from typing import Any

from rich import progress as bars
from rich.console import Console

LINE_SECONDS = 15.0


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=self.console,
            disable=not self.console.is_terminal,
            redirect_stdout=False,
            speed_estimate_period=300,
        )
        self.name, self.total, self.done, self.failed = "starting", 0, 0, 0
        self._first, self._logged, self._task = (0.0, 0), 0.0, bars.TaskID(0)

    def __enter__(self) -> "Progress":
        if not self.bar.disable:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def note(self, text: str) -> None:
        self.console.print(text)

    def begin(self, name: str, total: int) -> None:
        """A stage that begins again goes on with the same bar."""
        if name == self.name and self.done == self.total:
            self.total += total
            self.bar.update(self._task, total=self.total)
            return
        self.name, self.total, self.done, self.failed = name, total, 0, 0
        self._task, self._logged = self.bar.add_task(name, total=total), time.monotonic()

    def advance(self, done: int = 1, failed: int = 0) -> None:
        """`done` includes `failed`."""
        now = time.monotonic()
        if done and not self.done:
            self._first = now, done  # the rate leaves out the wait for workers
        self.done, self.failed = self.done + done, self.failed + failed
        label = self.name + (f" ({self.failed} failed)" if self.failed else "")
        self.bar.update(self._task, completed=self.done, description=label)
        if self.bar.disable and done and (self.done == self.total or now - self._logged > LINE_SECONDS):
            self._logged = now
            self.note(f"{label}: {self.done}/{self.total}")

    def state(self) -> dict[str, Any]:
        since, before = self._first
        rate = (self.done - before) / (time.monotonic() - since) if self.done > before else None
        return {"stage": self.name, "rate": rate, "seconds_left": (self.total - self.done) / rate if rate else None}
