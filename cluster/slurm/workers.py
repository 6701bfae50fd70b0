"""Workers as SLURM jobs.

dask-jobqueue writes each job's script. Its `scale` does not replace a lost job and its `adapt`
can submit and cancel without end, so `Fleet` decides when.
"""

import os
from collections.abc import Collection
from pathlib import Path

from osseo.cluster.fleet import Fleet, Refused
from osseo.cluster.settings import seconds
from osseo.errors import OsseoError
from osseo.files import replacing
from osseo.notes import say

from . import batch
from .layout import Layout
from .scripts import worker_script

CLOSING_SECONDS = 60
"""How long the driver tries to cancel its workers. Those that are left end by themselves, as they find no driver."""

_STATES = {"RUNNING": "running", "COMPLETING": None}
"""Any other state in the queue is a kind of waiting."""


class SlurmFleet(Fleet):
    def __init__(self, layout: Layout, folder: Path) -> None:
        settings = layout.settings
        super().__init__(layout.jobs, layout.worker.cores, folder / "logs", seconds(settings.connect_timeout))
        self.folder, self.script = folder, worker_script(settings, layout.worker, folder)
        self.idle_seconds = seconds(settings.idle_timeout)
        self.queued: dict[str, batch.Job] = {}
        """As SLURM last listed them"""

    def start(self) -> str:
        try:
            return f"worker-{batch.submit(self.folder, self.script, self.logs / 'worker.log', numbered=True)}"
        except batch.NoAnswer:
            raise  # if the job was queued after all, the next list of jobs has it
        except OsseoError as error:
            raise Refused(f"sbatch refused a worker job: {str(error).removeprefix('sbatch failed: ')}") from None

    def stop(self, names: Collection[str]) -> None:
        batch.cancel([self.queued[name] for name in names])

    def states(self) -> dict[str, str]:
        """The workers of an earlier driver count as ours if they have the same script, and are cancelled if not."""
        workers, last_script = _others(self.folder, ["worker"]), self.logs / "worker.sh"
        if not (last_script.exists() and last_script.read_bytes() == os.fsencode(self.script)):
            batch.cancel(workers)
            with replacing(last_script) as temporary:
                temporary.write_bytes(os.fsencode(self.script))
            workers = []
        self.queued = {f"worker-{job.id}": job for job in workers}
        if workers and all(job.held_for_ever for job in workers):
            raise Refused(f"SLURM will never start the worker jobs {workers[0].reason}: ask for less in [cluster]")
        return {name: state for name, job in self.queued.items() if (state := _STATES.get(job.state, "waiting"))}

    def log(self, name: str) -> Path:
        return batch.numbered_log(self.logs / "worker.log", name.removeprefix("worker-"))

    def close(self, driver_returns: bool) -> None:
        if not driver_returns:
            cancel_others(self.folder, ["worker"])


def cancel_others(folder: Path, roles: Collection[str]) -> None:
    try:
        batch.patiently(lambda: batch.cancel(_others(folder, roles)), CLOSING_SECONDS)
    except batch.NoAnswer as error:
        say(f"Any jobs that are left will end soon after they start ({error}). osseo cancel removes them.")


def _others(folder: Path, roles: Collection[str]) -> list[batch.Job]:
    """Return the jobs but the one that we are in, which may be a worker's."""
    return [job for job in batch.jobs(folder) if job.role in roles and job.id != os.environ.get("SLURM_JOB_ID")]
