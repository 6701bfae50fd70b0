"""The fleet whose workers are SLURM jobs.

dask-jobqueue writes each job's script, but does not decide when to submit one: its `scale` does not replace a lost
job, and its `adapt` can submit and cancel without end.
"""

import os
from collections.abc import Collection
from pathlib import Path

from osseo.cluster.fleet import Fleet, JobRefused, JobState
from osseo.cluster.paths import logs_folder
from osseo.cluster.settings import duration_in_seconds
from osseo.errors import OsseoError
from osseo.files import replacing

from . import batch
from .commands import NoAnswer, sbatch_reason
from .layout import Layout
from .scripts import worker_script

_NAME_PREFIX = "worker-"
"""A worker's name is this and the id of its job."""


class SlurmFleet(Fleet):
    """The worker jobs of a layout. Any method that asks SLURM may raise `NoAnswer`."""

    def __init__(self, layout: Layout, folder: Path) -> None:
        settings = layout.settings
        super().__init__(layout.jobs, layout.worker.cores, logs_folder(folder), settings.connect_seconds)
        self.idle_seconds = duration_in_seconds(settings.idle_timeout)
        self._folder = folder
        self._script = worker_script(settings, layout.worker, folder)
        self._script_file = self.logs / "worker.sh"
        self._unnumbered_log = self.logs / "worker.log"
        self._listed_jobs: dict[str, batch.Job] = {}

    def start(self) -> str:
        """Submit a worker job, and return its name."""
        try:
            return _NAME_PREFIX + batch.submit(self._folder, self._script, self._unnumbered_log, numbered=True)
        except NoAnswer:
            raise  # if the job was queued after all, the next list of jobs has it
        except OsseoError as error:
            raise JobRefused(f"sbatch refused a worker job: {sbatch_reason(error)}") from None

    def stop(self, names: Collection[str]) -> None:
        """Cancel these jobs."""
        batch.cancel([self._listed_jobs[name] for name in names])

    def states(self) -> dict[str, JobState]:
        """Ask SLURM for the worker jobs. Raise `JobRefused` if it will never start any of them.

        The jobs of an earlier driver count as ours if they have the same script, and are cancelled if not.
        """
        jobs = batch.other_jobs(self._folder, ["worker"])
        script = os.fsencode(self._script)
        if not self._script_file.exists() or self._script_file.read_bytes() != script:
            batch.cancel(jobs)
            jobs = []
            with replacing(self._script_file) as temporary:
                temporary.write_bytes(script)
        self._listed_jobs = {_NAME_PREFIX + job.id: job for job in jobs}
        if jobs and all(job.held_for_ever for job in jobs):
            raise JobRefused(f"SLURM will never start the worker jobs {jobs[0].reason}: ask for less in [cluster]")
        return {
            name: "running" if job.state == "RUNNING" else "waiting"
            for name, job in self._listed_jobs.items()
            if job.state != "COMPLETING"
        }

    def log_file(self, name: str) -> Path:
        """Return the file that SLURM writes a job's output to."""
        return batch.numbered_log(self._unnumbered_log, name.removeprefix(_NAME_PREFIX))

    def close(self, driver_returns: bool) -> None:
        """Cancel the worker jobs, unless they are to wait for the next driver."""
        if not driver_returns:
            batch.cancel_other_jobs(self._folder, ["worker"])
