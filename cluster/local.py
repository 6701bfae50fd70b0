"""The fleet whose workers the driver starts as its own subprocesses."""

import os
import secrets
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from .fleet import Fleet, JobState

WORKER_MODULE = f"{__package__}.worker"


class LocalFleet(Fleet):
    """Workers that are subprocesses of the driver.

    `worker_arguments` go on each worker's command line. `launcher` is a command to run the worker through, such as
    `srun`, which puts it on another node of the driver's allocation.
    """

    def __init__(
        self,
        worker_arguments: Sequence[str],
        size: int,
        logs: Path,
        connect_seconds: float,
        slots: int = 1,
        launcher: Sequence[str] = (),
    ) -> None:
        super().__init__(size, slots, logs, connect_seconds)
        self.command = [*launcher, sys.executable, "-P", "-m", WORKER_MODULE, *worker_arguments, f"--nthreads={slots}"]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> str:
        """Start a worker process, and return its name."""
        name = f"worker-{secrets.token_hex(3)}"
        with self.log_file(name).open("wb") as log:
            self.processes[name] = subprocess.Popen(
                [*self.command, f"--name={name}"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C then reaches only the driver, which stops its workers in good order
            )
        return name

    def stop(self, names: Collection[str]) -> None:
        """End these workers, wait for them, and remove their logs if they are empty."""
        for name in names:
            self.processes[name].terminate()
        for name in names:
            self.processes.pop(name).wait()
            log = self.log_file(name)
            if log.stat().st_size == 0:
                log.unlink()

    def states(self) -> dict[str, JobState]:
        """Return the workers that are alive. A subprocess never waits."""
        return {name: "running" for name, process in self.processes.items() if process.poll() is None}
