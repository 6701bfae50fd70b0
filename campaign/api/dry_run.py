"""`osseo run --dry-run` and `osseo submit --dry-run`: show what a campaign would do and cost."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from osseo.campaign.stages.planning import TablePlan, check, output_folder
from osseo.campaign.submitted import job_preview
from osseo.campaign.submitted.estimate import Estimate, estimate_remaining_work
from osseo.campaign.submitted.queueing import layout_to_submit
from osseo.cluster.settings import ClusterSettings
from osseo.cluster.slurm.commands import slurm_is_installed
from osseo.cluster.slurm.layout import Layout, fit_layout
from osseo.errors import InputError


@dataclass(frozen=True)
class Preview:
    """What a campaign would do and cost, as `osseo.dry_run` returns it.

    Attributes:
        folder: The campaign folder.
        total: The number of cases in the design, or of rows in a table of results.
        to_do: How many of those cases a run would solve.
        mesh_checks_to_do: How many further solves on a finer mesh it would do.
        core_hours: The estimated time for solving, without training. It is None if there is nothing to judge by.
        disk_bytes: The estimated disk space that the cases to do would add.
        basis: What the estimates come from, in words.
        scripts: The SLURM job scripts, under the keys `driver` and `worker`, as far as there would be such jobs.
        jobs: What those jobs would ask SLURM for, in words, under the keys `driver` and `workers`.
        remarks: What would not stop the campaign from starting, but is good to know or to change.
    """

    folder: Path
    total: int
    to_do: int
    mesh_checks_to_do: int
    core_hours: float | None
    disk_bytes: float
    basis: str
    scripts: dict[str, str]
    jobs: dict[str, str]
    remarks: list[str]


def dry_run(
    file: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    retry_failed: bool = False,
    submitted: bool = False,
) -> Preview:
    """Check a campaign, and estimate what is left of it. Nothing is written to its folder, and no job is started.

    The estimates come from the cases that are done. If there are none and the model is a finite-element model, one
    trial case is solved on this machine. A model that is a plain function is never called. Where the campaign would
    use SLURM and this machine has it, SLURM is asked which jobs it would allow.

    Args:
        file: The campaign file.
        out: The campaign folder, which need not exist. By default it is `runs/NAME`, where NAME is the campaign
            file's name without its extension.
        workers: The number of local workers, or of SLURM worker jobs, in place of that in `[cluster]`.
        retry_failed: Whether to count the cases that failed in an earlier run as still to do.
        submitted: Whether to preview `osseo.submit` rather than `osseo.run`, which adds the driver's job.

    Returns:
        A `Preview` with the number of cases to do, their core-hours and disk space, the job scripts, and remarks.

    Raises:
        InputError: If the campaign file cannot be used, the folder cannot be written or belongs to another campaign,
            or the site does not allow the jobs that `[cluster]` asks for. With `submitted`, also if the folder is in
            use.
        OsseoError: If loading the model crashes or hangs, or SLURM does not answer for half an hour.

    Example:
        >>> preview = osseo.dry_run("slurm.toml", submitted=True)
        >>> preview.to_do, preview.core_hours
        >>> print(preview.scripts["driver"])
    """
    folder = output_folder(file, out)
    plan = check(Path(file), folder, workers=workers)
    existing_folder = _nearest_existing(folder.resolve())
    if not os.access(existing_folder, os.W_OK | os.X_OK):
        raise InputError(f"you may not write in {existing_folder}: choose another folder with --out")
    layout = _choose_layout(plan.config.cluster, folder.resolve(), submitted)
    remarks = job_preview.remarks_on_site(layout, folder.resolve()) if layout else []

    if isinstance(plan, TablePlan):
        estimate = Estimate(total_cases=len(plan.data))
    else:
        estimate = estimate_remaining_work(plan, folder, retry_failed)
        free = shutil.disk_usage(existing_folder).free
        if estimate.disk_bytes > free:
            advice = "Choose another --out, or set fields.hdf5 = false."
            remarks.append(f"Only {free / 1e9:.3g} GB are free there. {advice}")
        if layout:
            remarks += job_preview.remarks_on_job_size(layout, plan, estimate)

    return Preview(
        folder=folder,
        total=estimate.total_cases,
        to_do=estimate.cases_to_do,
        mesh_checks_to_do=estimate.mesh_checks_to_do,
        core_hours=estimate.core_hours,
        disk_bytes=estimate.disk_bytes,
        basis=estimate.basis,
        scripts=job_preview.job_scripts(layout, folder.resolve()) if layout else {},
        jobs=job_preview.describe_jobs(layout) if layout else {},
        remarks=remarks,
    )


def _choose_layout(settings: ClusterSettings, folder: Path, submitted: bool) -> Layout | None:
    """Return the SLURM jobs that the campaign would have, or None if it would have none."""
    if submitted:
        return layout_to_submit(settings, folder, ask_slurm=slurm_is_installed())
    if settings.kind == "slurm" and not settings.scheduler:
        return fit_layout(settings, folder, submitted=False, ask_slurm=slurm_is_installed())
    return None


def _nearest_existing(folder: Path) -> Path:
    """Return the folder if it exists, and otherwise the nearest of its parents that does."""
    return next(path for path in (folder, *folder.parents) if path.exists())
