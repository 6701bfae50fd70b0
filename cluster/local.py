"""Workers that the driver starts as its own subprocesses."""

import os
import secrets
import subprocess
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from .fleet import Fleet

WORKER_MODULE = f"{__package__}.worker"


class LocalFleet(Fleet):
    def __init__(
        self,
        arguments: Sequence[str],
        size: int,
        logs: Path,
        patience: float,
        slots: int = 1,
        launcher: Sequence[str] = (),
    ) -> None:
        """`arguments` are the worker's; `launcher` is a command, such as srun, to run it through."""
        super().__init__(size, slots, logs, patience)
        self.command = [*launcher, sys.executable, "-P", "-m", WORKER_MODULE, *arguments, f"--nthreads={slots}"]
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> str:
        name = f"worker-{secrets.token_hex(3)}"
        with self.log(name).open("wb") as log:
            # In a session of its own, Ctrl-C reaches the driver alone, which then stops it in good order.
            self.processes[name] = subprocess.Popen(
                [*self.command, f"--name={name}"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        return name

    def stop(self, names: Collection[str]) -> None:
        for name in names:
            self.processes[name].terminate()
        for name in names:
            self.processes.pop(name).wait()
            if not self.log(name).stat().st_size:
                self.log(name).unlink()

    def states(self) -> dict[str, str]:
        return {name: "running" for name, process in self.processes.items() if process.poll() is None}
