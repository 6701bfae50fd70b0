"""Workers as SLURM jobs.

dask-jobqueue writes and submits each job. Its `scale` does not replace a lost job and its `adapt`
can submit and cancel without end, so `Fleet` decides when.
"""

import shlex
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from distributed import Client

from ..errors import OsseoError
from . import batch
from .fleet import Fleet
from .scripts import worker_job
from .settings import ClusterSettings, seconds

_STATES = {"RUNNING": "running", "COMPLETING": None}
"""Any other state in the queue is a kind of waiting."""


class SlurmFleet(Fleet):
    def __init__(self, settings: ClusterSettings, client: Client, folder: Path, keys: Path) -> None:
        super().__init__(settings.jobs, settings.cores, folder / "logs", seconds(settings.connect_timeout))
        self.settings, self.client, self.folder, self.keys = settings, client, folder, keys
        self.idle_seconds, self.began = seconds(settings.idle_timeout), time.monotonic()
        self.ids: dict[str, str] = {}
        self._cancel_all()  # those of a driver that was killed

    def start(self, name: str) -> None:
        job = worker_job(self.settings, self.folder, self.client.scheduler.address, name, self.keys)
        job.submit_command = shlex.join(["sbatch", *batch.log_options(self.log(name))])
        try:
            self.client.sync(job.start)
        except RuntimeError as error:
            raise OsseoError(
                f"sbatch refused a worker job: {' '.join(str(error).rpartition('stderr:')[2].split())}"
            ) from None
        self.ids[name] = job.job_id

    def stop(self, names: Collection[str]) -> None:
        with suppress(OsseoError):  # `close` tries again
            batch.cancel([self.ids[name] for name in names])

    def states(self) -> dict[str, str]:
        self.check_seconds = min(30, 1 + (time.monotonic() - self.began) / 30)  # spare the controller
        try:
            queue = {job.id: _STATES.get(job.state, "waiting") for job in batch.jobs(self.folder)}
        except OsseoError:  # a busy controller has lost no job
            return dict(self.jobs)
        return {name: state for name in self.jobs if (state := queue.get(self.ids[name]))}

    def close(self) -> None:
        self._cancel_all()

    def _cancel_all(self) -> None:
        batch.cancel([job.id for job in batch.jobs(self.folder) if job.role == "worker"])
