"""A dry run: what a campaign would do and cost. It writes nothing and starts no job."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..cluster import batch
from ..cluster.settings import KEYS
from ..errors import OsseoError
from ..solver.model import Case
from .plan import Plan, buildable
from .reconcile import read_all, reconcile, to_do
from .rows import CASES, DONE, MESH_CHECKS, Rows
from .simulate import mesh_settings, open_existing
from .single import solve_case
from .stages import TablePlan, check, output_folder
from .store import rereading
from .submitting import submit_script

GROWTH = 2.6
"""Time and disk go as the size factor to this negative power."""
STORE_BYTES = 300
"""Of one case's row"""


@dataclass(frozen=True)
class Preview:
    folder: Path
    total: int
    to_do: int
    mesh_checks_to_do: int
    core_hours: float | None
    """For solving, or None if there is nothing to judge by"""
    disk_bytes: float
    basis: str
    """What the estimates come from"""
    scripts: dict[str, str]
    """Job scripts by role"""


def dry_run(
    file: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    retry_failed: bool = False,
    submitted: bool = False,
) -> Preview:
    """Validate a campaign, and estimate what is left of it. `submitted` adds the driver's job script."""
    folder = output_folder(file, out)
    plan = check(Path(file), folder, workers=workers)
    if isinstance(plan, TablePlan):
        return Preview(
            folder,
            len(plan.data),
            0,
            0,
            0,
            0,
            "nothing is left to solve",
            _scripts(plan, Path(file), folder.resolve(), submitted),
        )
    groups = reconcile(plan, _stored_groups(folder), retry_failed)
    wanted, cases = to_do(plan, groups, folder), groups[CASES]
    pending, checks = wanted[CASES], groups[MESH_CHECKS].take(wanted[MESH_CHECKS]) if MESH_CHECKS in groups else Rows()
    seconds, size, basis = _cost(plan, cases) if len(pending) + len(checks) else (0.0, 0.0, "nothing is left to solve")
    work = len(pending) + (np.sum((cases["size_factor"][0] / checks["size_factor"]) ** GROWTH) if len(checks) else 0)
    hours = None if seconds is None else float(work * seconds / 3600)
    scripts = _scripts(plan, Path(file), folder.resolve(), submitted)
    return Preview(
        folder, len(cases), len(pending), len(checks), hours, len(pending) * (size + STORE_BYTES), basis, scripts
    )


@rereading
def _stored_groups(folder: Path) -> dict[str, Rows]:
    return read_all(open_existing(folder, sweep=False))


def _cost(plan: Plan, cases: Rows) -> tuple[float | None, float, str]:
    """Seconds and bytes of fields per case, and where they come from."""
    keep = plan.config.fields.hdf5 * (1 + 4 / 3 * plan.config.fields.vtu)  # VTU is base64
    done = cases.with_status(DONE)
    if len(done) and (solved := done["seconds_solve"] > 0).any():
        seconds = np.sum([done[name][solved] for name in done.named("timing")], axis=0).mean()
        return (
            seconds,
            keep and np.nan_to_num(done.columns.get("field_bytes", 0)).mean() * keep,
            f"the {len(done):,} cases that are done",
        )
    if not plan.model.has_fields or (row := next(buildable(plan.model, cases), None)) is None:
        return None, 0, "a dry run does not call your model; once some cases are done, it estimates from those"
    first = cases.take(np.array([row]))
    mesh = mesh_settings(first)[0]
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(plan.model.defaults | first.parameters()[0], file := Path(scratch, "trial.vtkhdf"), reuse=False)
        try:
            for factor in (plan.model.sweep[0], max(mesh.size_factor, 1)):  # the first only loads the solver
                trial = solve_case(plan.model, case, replace(mesh, size_factor=factor), threads=1)
        except OsseoError as error:
            return None, 0, f"a trial case does not run on this machine: {error}"
        growth = max(1, mesh.size_factor**-GROWTH)
        return (
            growth * sum(trial.seconds.values()),
            growth * keep * file.stat().st_size,
            "one trial case on this machine",
        )


def _scripts(plan: Plan | TablePlan, file: Path, folder: Path, submitted: bool) -> dict[str, str]:
    cluster, scripts = plan.config.cluster, {}
    if submitted or cluster.single_allocation:
        scripts["driver"] = submit_script(cluster, file, folder)
    if cluster.kind == "slurm" and not cluster.single_allocation and not cluster.scheduler:
        from ..cluster.scripts import worker_job

        scripts["worker"] = worker_job(cluster, folder, "tls://DRIVER:PORT", "worker-NAME", folder / KEYS).job_script()
    for script in scripts.values() if batch.available() else ():
        batch.call("sbatch", "--test-only", script=script)
    return scripts
