"""Estimates the time and the disk space that the rest of a campaign needs, for a dry run.

The cost of one case is taken from the cases that are done. If there are none, one trial case is solved here.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from osseo.campaign.spec.plan import Plan, buildable
from osseo.campaign.stages.solving.bundles import mesh_settings
from osseo.campaign.stages.solving.reconcile import read_all, reconcile, to_do
from osseo.campaign.stages.solving.single import solve_case
from osseo.campaign.store.files.folder_owner import open_existing
from osseo.campaign.store.rows import DONE, Rows
from osseo.campaign.store.schema import CASES, MESH_CHECKS
from osseo.campaign.store.zarr_store import rereading
from osseo.errors import OsseoError
from osseo.solver.model import Case

COST_EXPONENT = 2.6
"""The time, the nodes and the files of a case grow as the mesh's size factor to the minus this power."""
STORE_BYTES = 300
"""The size of one case's row in the store."""
MESH_SHARE = 0.35
"""The share of a field file that its mesh takes. Cases with the same mesh store it once."""
VTU_FACTOR = 3
"""The size of a VTU file, over that of a field file that holds its mesh."""
NOTHING_TO_SOLVE = "nothing is left to solve"


@dataclass(frozen=True)
class Estimate:
    """What is left of a campaign, and what it will cost."""

    total_cases: int
    cases_to_do: int = 0
    mesh_checks_to_do: int = 0
    core_hours: float | None = 0
    """None if there is nothing to judge by."""
    disk_bytes: float = 0
    basis: str = NOTHING_TO_SOLVE
    """What the figures come from, in words."""
    largest_case_seconds: float = 0
    """This and `largest_case_nodes` are those of the finest mesh check, if there is one. Both are 0 if unknown."""
    largest_case_nodes: float = 0


@dataclass(frozen=True)
class _CaseCost:
    """The cost of an ordinary case. `seconds` is None if there is nothing to judge by."""

    basis: str
    seconds: float | None = None
    disk_bytes: float = 0.0
    nodes: float = 0.0


def estimate_remaining_work(plan: Plan, folder: Path, retry_failed: bool) -> Estimate:
    """Compare the plan with what the campaign folder holds, and return the cost of the difference."""
    groups = reconcile(plan, _read_stored_groups(folder), retry_failed)
    positions_to_do = to_do(plan, groups, folder)
    cases = groups[CASES]
    case_count = len(positions_to_do[CASES])
    checks = groups[MESH_CHECKS].take(positions_to_do[MESH_CHECKS]) if MESH_CHECKS in groups else Rows()
    if case_count == 0 and len(checks) == 0:
        return Estimate(total_cases=len(cases), core_hours=0.0, disk_bytes=0.0)

    cost = _cost_of_done_cases(plan, cases) or _cost_of_trial_case(plan, cases)
    check_factors = np.zeros(0)  # the cost of each mesh check, over that of an ordinary case
    if len(checks):
        check_factors = (cases["size_factor"][0] / checks["size_factor"]) ** COST_EXPONENT
    core_hours = None
    if cost.seconds is not None:
        core_hours = float((case_count + check_factors.sum()) * cost.seconds / 3600)
    largest_factor = check_factors.max(initial=1)
    return Estimate(
        total_cases=len(cases),
        cases_to_do=case_count,
        mesh_checks_to_do=len(checks),
        core_hours=core_hours,
        disk_bytes=case_count * (cost.disk_bytes + STORE_BYTES),
        basis=cost.basis,
        largest_case_seconds=largest_factor * (cost.seconds or 0),
        largest_case_nodes=largest_factor * cost.nodes,
    )


@rereading
def _read_stored_groups(folder: Path) -> dict[str, Rows]:
    return read_all(open_existing(folder, sweep=False))


def _cost_of_done_cases(plan: Plan, cases: Rows) -> _CaseCost | None:
    """Return the mean cost of the cases that are done, or None if none of them has been timed."""
    done = cases.with_status(DONE)
    if len(done) == 0:
        return None
    was_solved = done["seconds_solve"] > 0
    if not was_solved.any():
        return None

    def measured(column: str) -> np.ndarray:
        """Return a column with 0 for what is missing. A model without fields has none of these columns."""
        return np.nan_to_num(done.columns.get(column, 0))

    seconds = np.sum([done[stage][was_solved] for stage in done.named("timing")], axis=0)
    field_file_bytes = float(np.mean(measured("field_bytes") + measured("field_mesh_bytes")))
    return _CaseCost(
        basis=f"the {len(done):,} cases that are done",
        seconds=seconds.mean(),
        disk_bytes=_disk_bytes_per_case(plan, cases, field_file_bytes),
        nodes=np.max(measured("nodes")),
    )


def _cost_of_trial_case(plan: Plan, cases: Rows) -> _CaseCost:
    """Solve the first buildable case, and return its cost. A mesh finer than the default is extrapolated to."""
    position = next(buildable(plan.model, cases), None) if plan.model.has_fields else None
    if position is None:
        return _CaseCost("a dry run does not call your model; once some cases are done, it estimates from those")
    row = cases.take(np.array([position]))
    mesh = mesh_settings(row)[0]
    with tempfile.TemporaryDirectory() as scratch:
        field_file = Path(scratch, "trial.vtkhdf")
        case = Case(plan.model.defaults | row.parameters()[0], field_file, reuse=False)
        try:
            # A first solve, on the coarsest mesh, loads the solver, so that the second one's time leaves that out.
            solve_case(plan.model, case, replace(mesh, size_factor=plan.model.sweep[0]), threads=1)
            trial = solve_case(plan.model, case, replace(mesh, size_factor=max(mesh.size_factor, 1)), threads=1)
        except OsseoError as error:
            return _CaseCost(f"a trial case does not run on this machine: {error}")
        field_file_bytes = field_file.stat().st_size
    growth = max(1, mesh.size_factor**-COST_EXPONENT)
    return _CaseCost(
        basis="one trial case on this machine",
        seconds=growth * sum(trial.seconds.values()),
        disk_bytes=_disk_bytes_per_case(plan, cases, growth * field_file_bytes),
        nodes=growth * trial.mesh["nodes"],
    )


def _disk_bytes_per_case(plan: Plan, cases: Rows, field_file_bytes: float) -> float:
    """Return the mean size of the files that a case keeps, given that of a field file that holds its mesh."""
    factor = 0.0
    if plan.config.fields.hdf5:
        meshes_per_case = len(set(cases["mesh_id"])) / len(cases)
        factor += 1 - MESH_SHARE + MESH_SHARE * meshes_per_case
    if plan.config.fields.vtu:
        factor += VTU_FACTOR
    return factor * field_file_bytes
