"""Checks that a campaign can be submitted, and puts its driver's job in SLURM's queue."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from osseo.campaign.runtime.heartbeat import heartbeat
from osseo.campaign.runtime.lock import busy
from osseo.campaign.store.layout import DRIVER_LOG
from osseo.cluster.settings import ClusterSettings
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.commands import NoAnswer, with_retries
from osseo.cluster.slurm.layout import Layout, fit_layout
from osseo.cluster.slurm.scripts import driver_script
from osseo.errors import InputError


def layout_to_submit(settings: ClusterSettings, folder: Path, ask_slurm: bool = True) -> Layout:
    """Return the jobs to submit. Raise `InputError` if the campaign folder is in use, or the settings cannot work."""
    if heartbeat(folder):
        raise busy(folder)
    job_id = with_retries(partial(_queued_driver, folder))
    if job_id:
        raise InputError(f"SLURM job {job_id} already drives {folder}: wait for it, or stop it with osseo cancel")
    syntax_check = subprocess.run(["bash", "-n"], input="\n".join(settings.setup), capture_output=True, text=True)
    if syntax_check.stderr:
        raise InputError(f"cluster.setup is not valid shell code: {' '.join(syntax_check.stderr.split())}")
    return fit_layout(settings, folder, submitted=True, ask_slurm=ask_slurm)


def queue_driver(layout: Layout, folder: Path) -> str:
    """Queue the driver's job, and return its id. If SLURM would never start it, cancel it and raise `InputError`."""
    (folder / DRIVER_LOG).parent.mkdir(exist_ok=True)
    job_id = _submit_once(folder, driver_job_script(layout, folder))
    with suppress(NoAnswer):
        _refuse_if_held_for_ever(folder, job_id)
    return job_id


def driver_job_script(layout: Layout, folder: Path) -> str:
    """Return the script of the job that drives a submitted campaign."""
    assert layout.driver, "the layout of a submitted campaign has a job for the driver"
    return driver_script(layout.settings, layout.driver, folder, drive_command(folder))


def drive_command(folder: Path) -> list[str]:
    """Return the command that drives the campaign that has been submitted into a folder."""
    return [sys.executable, "-P", "-m", "osseo", "drive", str(folder)]


def _submit_once(folder: Path, script: str) -> str:
    """Submit the job and return its id, with retries that cannot queue it twice.

    A busy controller may take a job and yet give no answer, so each retry first looks for the job.
    """
    is_retry = False

    def attempt() -> str:
        nonlocal is_retry
        if is_retry and (job_id := _queued_driver(folder)):
            return job_id
        is_retry = True
        return batch.submit(folder, script, folder / DRIVER_LOG)

    return with_retries(attempt)


def _refuse_if_held_for_ever(folder: Path, job_id: str) -> None:
    held = [job for job in batch.jobs(folder) if job.id == job_id and job.held_for_ever]
    if held:
        batch.cancel(held)
        raise InputError(
            f"SLURM would hold the driver's job for ever {held[0].reason}, by a limit that it does not show: "
            "set cluster.driver_walltime, driver_memory, walltime, cores and memory within your site's limits"
        )


def _queued_driver(folder: Path) -> str | None:
    """Return the id of the campaign's driver job, if one is waiting or running."""
    return next((job.id for job in batch.jobs(folder) if job.role == "driver"), None)
