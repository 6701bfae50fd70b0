"""Handing a whole campaign to SLURM."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..cluster import batch
from ..cluster.layout import Layout, fit
from ..cluster.scripts import driver_script
from ..errors import InputError
from ..solver.user.source import literal_texts
from .driver import DRIVER_LOG, busy, claim, heartbeat
from .plan import Plan
from .rows import CASES
from .stages import TablePlan, check, output_folder
from .submission import Submission


def submit(
    file: str | Path, out: str | Path | None = None, *, until: str | None = None, retry_failed: bool = False
) -> tuple[str, Path]:
    """Check the campaign, and queue a job that runs it. Returns the job's id and the campaign folder."""
    file, folder = Path(file), output_folder(file, out).resolve()
    plan = check(file, folder, until)
    layout = checked_layout(plan, folder)
    claim(folder)
    Submission(
        folder=folder,
        file=file.parent.resolve() / file.name,
        until=until,
        retry_failed=retry_failed,
        layout=layout,
        model_version=declared_version(plan),
    ).save(_files_used(plan, file.parent))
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


def _files_used(plan: Plan | TablePlan, home: Path) -> Iterator[Path]:
    """Yield the files and folders that the campaign declares, has been seen to read, or names in its code or design."""
    config = plan.config
    for table in (config.model.results, config.design.table, config.reference and config.reference.table):
        if isinstance(table, str):
            yield home / Path(table).expanduser()
    if isinstance(plan, TablePlan):
        return
    yield from (declared := plan.model.own_files())
    yield from plan.findings.files()
    cases = plan.groups[CASES]
    texts = [text for file in declared if file.suffix == ".py" for text in literal_texts(file)]
    texts += [text for name in cases.named("parameter") if cases[name].dtype == object for text in set(cases[name])]
    for text in texts:
        path = (plan.model.home or home) / text
        if not text.startswith("/") and not text.endswith(".log") and os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113
            yield path
