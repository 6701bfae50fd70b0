"""Showing progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from dataclasses import dataclass
from typing import Self

import rich.progress
from rich.console import Console

LINE_SECONDS = 15.0
"""The time between two lines of progress in a log."""


@dataclass(frozen=True)
class Pace:
    """How fast the current stage goes. That is unknown until it has advanced twice."""

    stage: str
    rate: float | None = None
    """Tasks per second."""
    seconds_left: float | None = None


class Progress:
    """The progress of one stage after another. As a context manager, it shows and removes the bars."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._shows_bars = self._console.is_terminal
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TimeRemainingColumn(),
            console=self._console,
            disable=not self._shows_bars,
            redirect_stdout=False,
            speed_estimate_period=300,
        )
        self._bar = rich.progress.TaskID(0)
        self._stage = "starting"
        self._total = self._done = self._failed = 0
        self._logged_at = 0.0
        # The rate is counted from the first results, so that it leaves out the wait for workers.
        self._first_results_at = 0.0
        self._first_results = 0

    def __enter__(self) -> Self:
        if self._shows_bars:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._shows_bars:
            self._bars.stop()

    def note(self, text: str) -> None:
        """Print a line, above the bars if there are any."""
        self._console.print(text)

    def begin(self, stage: str, total: int) -> None:
        """Begin a stage of `total` tasks. A stage that has just ended and begins again goes on with the same bar."""
        if stage == self._stage and self._done == self._total:
            self._total += total
            self._bars.update(self._bar, total=self._total)
            return
        self._done = self._failed = 0
        self._stage = stage
        self._total = total
        self._bar = self._bars.add_task(stage, total=total)
        self._logged_at = time.monotonic()

    def advance(self, done: int = 1, failed: int = 0) -> None:
        """Count `done` more tasks as finished, of which `failed` have failed."""
        now = time.monotonic()
        if done and not self._done:
            self._first_results_at = now
            self._first_results = done
        self._done += done
        self._failed += failed
        label = f"{self._stage} ({self._failed} failed)" if self._failed else self._stage
        self._bars.update(self._bar, completed=self._done, description=label)
        line_is_due = self._done == self._total or now - self._logged_at > LINE_SECONDS
        if done and line_is_due and not self._shows_bars:
            self._logged_at = now
            self.note(f"{label}: {self._done}/{self._total}")

    def pace(self) -> Pace:
        """Return the current stage, with its rate and the time that it still needs."""
        counted = self._done - self._first_results
        if counted <= 0:
            return Pace(self._stage)
        rate = counted / (time.monotonic() - self._first_results_at)
        return Pace(self._stage, rate, (self._total - self._done) / rate)
