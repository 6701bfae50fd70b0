"""A dry run: what a campaign would do and cost. It writes nothing and starts no job."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from osseo.campaign.spec.plan import Plan, buildable
from osseo.campaign.stages.planning import TablePlan, check, output_folder
from osseo.campaign.stages.solving.bundles import mesh_settings
from osseo.campaign.stages.solving.reconcile import read_all, reconcile, to_do
from osseo.campaign.stages.solving.simulate import open_existing
from osseo.campaign.store.rows import CASES, DONE, MESH_CHECKS, Rows
from osseo.campaign.store.zarr_store import rereading
from osseo.campaign.submitted.job_preview import described, job_scripts, remarks_on
from osseo.cluster.settings import seconds
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.layout import Layout, fit
from osseo.errors import InputError, OsseoError
from osseo.solver.linear import methods
from osseo.solver.model import Case

from .solve import solve_case
from .submit import checked_layout

GROWTH = 2.6
"""Time and disk go as the size factor to this negative power."""
STORE_BYTES = 300
"""Of one case's row"""
MESH_SHARE, VTU_FACTOR = 0.35, 3
"""The sizes of a mesh and of a VTU file, over that of a field file that holds its mesh"""
_MEASURED = ("field_bytes", "field_mesh_bytes", "nodes")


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
    jobs: dict[str, str]
    """What each role asks SLURM for, in words"""
    remarks: list[str]
    """What will not stop the campaign from starting, but is worth changing or knowing"""


@dataclass(frozen=True)
class Cost:
    """Of one case"""

    seconds: float | None = 0.0
    disk_bytes: float = 0.0
    basis: str = "nothing is left to solve"
    nodes: float = 0.0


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
    _require_writable(folder)
    layout = _layout(plan, folder.resolve(), submitted)
    scripts, jobs = job_scripts(layout, folder.resolve()) if layout else {}, described(layout) if layout else {}
    remarks = remarks_on(layout, folder.resolve()) if layout else []
    if isinstance(plan, TablePlan):
        return Preview(folder, len(plan.data), 0, 0, 0, 0, Cost().basis, scripts, jobs, remarks)
    groups = reconcile(plan, _stored_groups(folder), retry_failed)
    wanted, cases = to_do(plan, groups, folder), groups[CASES]
    pending, checks = wanted[CASES], groups[MESH_CHECKS].take(wanted[MESH_CHECKS]) if MESH_CHECKS in groups else Rows()
    cost = _cost(plan, cases) if len(pending) + len(checks) else Cost()
    finer = (cases["size_factor"][0] / checks["size_factor"]) ** GROWTH if len(checks) else np.zeros(0)
    hours = None if cost.seconds is None else float((len(pending) + finer.sum()) * cost.seconds / 3600)
    disk = len(pending) * (cost.disk_bytes + STORE_BYTES)
    if disk > (free := shutil.disk_usage(_existing(folder)).free):
        remarks.append(f"Only {free / 1e9:.3g} GB are free there. Choose another --out, or set fields.hdf5 = false.")
    if layout:
        remarks += _too_small(layout, plan, cost, finer.max(initial=1))
    return Preview(folder, len(cases), len(pending), len(checks), hours, disk, cost.basis, scripts, jobs, remarks)


def _layout(plan: Plan | TablePlan, folder: Path, submitted: bool) -> Layout | None:
    cluster = plan.config.cluster
    if submitted:
        return checked_layout(plan, folder, ask=batch.available())
    if cluster.kind == "slurm" and not cluster.scheduler:
        return fit(cluster, folder, submitted=False, ask=batch.available())
    return None


def _too_small(layout: Layout, plan: Plan, cost: Cost, growth: float) -> Iterator[str]:
    """Yield advice where the largest case, which takes `growth` times an ordinary one, may not fit in a job."""
    settings, cores = layout.settings, layout.worker.cores
    longest = growth * (cost.seconds or 0)
    for key, limit in {"walltime": 60 * layout.worker.minutes, "case_timeout": seconds(settings.case_timeout)}.items():
        if longest > limit:
            yield f"A case may take {longest / 60:.0f} min. Raise cluster.{key}."
    method = methods.choose(plan.config.solver.method, growth * cost.nodes, True, math.inf)
    needed = methods.memory_needed(method, growth * cost.nodes, plan.config.mesh.element == "tet10")
    if cost.nodes and not settings.case_memory and needed > layout.case_bytes:
        yield (
            f"The largest case needs about {needed / 1e9:.1f} GB, and each gets {layout.case_bytes / 1e9:.1f}. "
            f'Set cluster.memory = "{math.ceil(1.2 * cores * needed / 2**30)}GB", or give the job fewer cores.'
        )


def _require_writable(folder: Path) -> None:
    if not os.access(_existing(folder), os.W_OK | os.X_OK):
        raise InputError(f"you may not write in {_existing(folder)}: choose another folder with --out")


def _existing(folder: Path) -> Path:
    return next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())


@rereading
def _stored_groups(folder: Path) -> dict[str, Rows]:
    return read_all(open_existing(folder, sweep=False))


def _cost(plan: Plan, cases: Rows) -> Cost:
    done = cases.with_status(DONE)
    if len(done) and (solved := done["seconds_solve"] > 0).any():
        mean_seconds = np.sum([done[name][solved] for name in done.named("timing")], axis=0).mean()
        field, mesh, nodes = (np.nan_to_num(done.columns.get(name, 0)) for name in _MEASURED)
        disk = _disk(plan, cases, float(np.mean(field + mesh)))
        return Cost(mean_seconds, disk, f"the {len(done):,} cases that are done", np.max(nodes))
    if not plan.model.has_fields or (row := next(buildable(plan.model, cases), None)) is None:
        return Cost(None, 0, "a dry run does not call your model; once some cases are done, it estimates from those")
    first = cases.take(np.array([row]))
    mesh = mesh_settings(first)[0]
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(plan.model.defaults | first.parameters()[0], file := Path(scratch, "trial.vtkhdf"), reuse=False)
        try:
            for factor in (plan.model.sweep[0], max(mesh.size_factor, 1)):  # the first only loads the solver
                trial = solve_case(plan.model, case, replace(mesh, size_factor=factor), threads=1)
        except OsseoError as error:
            return Cost(None, 0, f"a trial case does not run on this machine: {error}")
        growth = max(1, mesh.size_factor**-GROWTH)
        disk = _disk(plan, cases, growth * file.stat().st_size)
    return Cost(
        growth * sum(trial.seconds.values()), disk, "one trial case on this machine", growth * trial.mesh["nodes"]
    )


def _disk(plan: Plan, cases: Rows, with_mesh: float) -> float:
    """Return the mean bytes of a case's files, from those of a field file that holds its mesh."""
    kept, meshes_per_case = plan.config.fields, len(set(cases["mesh_id"])) / len(cases)
    return with_mesh * (kept.hdf5 * (1 - MESH_SHARE + MESH_SHARE * meshes_per_case) + kept.vtu * VTU_FACTOR)
