"""Handing a whole campaign to SLURM."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from osseo.campaign.runtime.driver import DRIVER_LOG, busy, claim, heartbeat
from osseo.campaign.spec.plan import Plan
from osseo.campaign.stages.planning import TablePlan, check, output_folder
from osseo.campaign.submitted.files_used import files_used
from osseo.campaign.submitted.snapshot import Snapshot
from osseo.campaign.submitted.submission import Submission
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.layout import Layout, fit
from osseo.cluster.slurm.scripts import driver_script
from osseo.errors import InputError


def submit(
    file: str | Path, out: str | Path | None = None, *, until: str | None = None, retry_failed: bool = False
) -> tuple[str, Path]:
    """Check the campaign, and queue a job that runs it. Returns the job's id and the campaign folder."""
    file, folder = Path(file), output_folder(file, out).resolve()
    home = file.parent.resolve()
    plan = check(file, folder, until)
    layout = checked_layout(plan, folder)
    claim(folder)
    Submission(
        folder=folder,
        file=home / file.name,
        until=until,
        retry_failed=retry_failed,
        layout=layout,
        model_version=declared_version(plan),
    ).save()
    Snapshot.take(folder, home, files_used(plan, home, folder))
    (folder / DRIVER_LOG).parent.mkdir(exist_ok=True)
    number = _queue(folder, submit_script(layout, folder))
    with suppress(batch.NoAnswer):
        if held := [job for job in batch.jobs(folder) if job.id == number and job.held_for_ever]:
            batch.cancel(held)
            raise InputError(
                f"SLURM would hold the driver's job for ever {held[0].reason}, by a limit that it does not show: "
                "set cluster.driver_walltime, driver_memory, walltime, cores and memory within your site's limits"
            )
    return number, folder


def checked_layout(plan: Plan | TablePlan, folder: Path, ask: bool = True) -> Layout:
    """Return the jobs to submit. Raises if the folder is in use, or the settings cannot work."""
    if heartbeat(folder):
        raise busy(folder)
    if drivers := batch.patiently(partial(_drivers, folder)):
        raise InputError(f"SLURM job {drivers[0]} already drives {folder}: wait for it, or stop it with osseo cancel")
    setup = "\n".join(plan.config.cluster.setup)
    if fault := subprocess.run(["bash", "-n"], input=setup, capture_output=True, text=True).stderr:
        raise InputError(f"cluster.setup is not valid shell code: {' '.join(fault.split())}")
    return fit(plan.config.cluster, folder, submitted=True, ask=ask)


def submit_script(layout: Layout, folder: Path) -> str:
    assert layout.driver
    return driver_script(layout.settings, layout.driver, folder, drive_command(folder))


def drive_command(folder: Path) -> list[str]:
    return [sys.executable, "-P", "-m", "osseo", "drive", str(folder)]


def declared_version(plan: Plan | TablePlan) -> str:
    return plan.findings.declared_version if isinstance(plan, Plan) else ""


def _queue(folder: Path, script: str) -> str:
    """A busy controller may take a job and yet give no answer, so look for the job before each further try."""
    tried = False

    def attempt() -> str:
        nonlocal tried
        if tried and (drivers := _drivers(folder)):
            return drivers[0]
        tried = True
        return batch.submit(folder, script, folder / DRIVER_LOG)

    return batch.patiently(attempt)


def _drivers(folder: Path) -> list[str]:
    return [job.id for job in batch.jobs(folder) if job.role == "driver"]
