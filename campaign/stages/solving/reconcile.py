"""Matching stored results to a plan, in memory. Keeping all that still holds lets a campaign resume and grow."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.checks import deformations
from osseo.campaign.store.files.case_files import field_files, mesh_file
from osseo.campaign.store.rows import DONE, FAILED, PENDING, REJECTED, Groups, Rows
from osseo.campaign.store.schema import CASES, LOADS, MESH_CHECKS, SUPERSEDED, Column
from osseo.campaign.store.zarr_store import Store
from osseo.solver.formats.mesh_digest import matches_name
from osseo.solver.model import Model

MESH_BYTES_READ = 250e6
"""A run reads this much of the shared meshes to check them. It judges the rest by their sizes, as it does fields."""


def read_all(store: Store | None) -> dict[str, Rows]:
    """Return every group. Rows that are damaged get a `post_version` that no model has, and are thus solved again."""
    if store is None:
        return {}
    return {group: store.salvage(group) for group in store.groups}


def reconcile(plan: Plan, stored: Groups, retry_failed: bool) -> dict[str, Rows]:
    """Return the planned groups with every stored result that still holds, and the other results as superseded."""
    sources = [deformations.with_runaways_done(rows) for group, rows in stored.items() if group != LOADS]
    groups = {group: rows.take(np.arange(len(rows))) for group, rows in plan.groups.items()}  # This copies them.
    planned = [rows for group, rows in groups.items() if group != LOADS]
    for rows in planned:
        _add_stored_results(rows, sources, plan.model, retry_failed)
    load_factors = deformations.highest_load_factors(groups, plan.model.scale_parameter)
    deformations.fail_runaways(groups[CASES], load_factors, np.arange(len(groups[CASES])))

    planned_ids = pd.Index(np.concatenate([rows["case_id"] for rows in planned]))
    superseded = []
    for rows in reversed(sources):
        in_use = pd.Index(rows["case_id"]).isin(planned_ids) & (rows["post_version"] == plan.model.post_version)
        left_over = (rows["status"] == DONE) & ~in_use
        if left_over.any():
            superseded.append(rows.take(left_over))
    return groups | {f"{SUPERSEDED}{number}": rows for number, rows in enumerate(superseded, start=1)}


def to_do(plan: Plan, groups: Groups, folder: Path) -> dict[str, np.ndarray]:
    """Return the positions of the rows in each group that need a worker.

    Those are the pending cases, and the ones whose field files are lost. The latter keep their numbers meanwhile.
    """
    masks = {group: groups[group]["status"] == PENDING for group in (CASES, MESH_CHECKS) if group in groups}
    if plan.keeps_fields:
        done = np.flatnonzero(groups[CASES]["status"] == DONE)
        masks[CASES][done] = ~_fields_are_whole(groups[CASES].take(done), folder, plan.config.fields.vtu)
    return {group: np.flatnonzero(mask) for group, mask in masks.items()}


def outdates_analysis(stored: Groups, groups: Groups) -> bool:
    """Return whether a surrogate or report may have been made from cases that are no longer the campaign's."""
    if CASES not in stored:
        return True
    done_before = stored[CASES].with_status(DONE)["case_id"]
    done_now = groups[CASES].with_status(DONE)["case_id"]
    return not pd.Index(done_before).isin(done_now).all()


def _add_stored_results(rows: Rows, sources: list[Rows], model: Model, retry_failed: bool) -> None:
    """Give planned rows their result columns, filled from the first of the sources that has a result which holds."""
    rows.add_column("status", np.full(len(rows), PENDING, object), Column("record"))
    rows.add_column("post_version", np.full(len(rows), model.post_version, object), Column("record"))
    rows.add_blank_column("error_cause", "", Column("record"))
    wanted_loads = _loads_of(rows, model)
    stored_loads = wanted_loads.copy()
    for source in sources:
        source = source.take(source["post_version"] == model.post_version)
        source_positions = pd.Index(source["case_id"]).get_indexer(rows["case_id"])
        positions = np.flatnonzero((source_positions >= 0) & (rows["status"] == PENDING))
        if not len(positions):
            continue
        candidates = source.take(source_positions[positions])
        candidate_loads = _loads_of(candidates, model)
        holds = _still_holds(candidates, candidate_loads == wanted_loads[positions], retry_failed)
        if not holds.any():
            continue
        for name in candidates.results():
            if name not in rows.columns:
                rows.add_blank_column(name, candidates[name][0], candidates.schema[name])
            rows[name][positions[holds]] = candidates[name][holds]
        stored_loads[positions[holds]] = candidate_loads[holds]
    if model.scale_parameter:
        rows.columns[model.scale_parameter] = stored_loads
        rows.rescale(model.scale_parameter, wanted_loads)
    if "field_bytes" in rows.columns:
        # The field files then count as lost. A worker rewrites them for the new load, with no solve.
        rows["field_bytes"][stored_loads != wanted_loads] = np.nan


def _loads_of(rows: Rows, model: Model) -> np.ndarray:
    return rows[model.scale_parameter] if model.scale_parameter else np.ones(len(rows))


def _still_holds(stored: Rows, same_load: np.ndarray, retry_failed: bool) -> np.ndarray:
    """Return a mask of the stored results that can be kept. A failure holds only for the load that it happened at."""
    can_be_scaled = stored.columns.get("scaling_fault", "") == ""
    holds = (stored["status"] == DONE) & (same_load | can_be_scaled)
    if not retry_failed:
        holds |= np.isin(stored["status"], [FAILED, REJECTED]) & same_load
    return holds


def _fields_are_whole(rows: Rows, folder: Path, vtu: bool) -> np.ndarray:
    """Return a mask of the cases whose field files have the recorded sizes, and whose shared mesh is whole."""
    size_columns = ["field_bytes", "vtu_bytes"] if vtu else ["field_bytes"]
    if not len(rows) or any(name not in rows.columns for name in size_columns):
        return np.zeros(len(rows), bool)
    recorded = np.column_stack([rows[name] for name in size_columns])
    found = np.array([[_size(path) for path in field_files(folder, case_id, vtu)] for case_id in rows["case_id"]])
    return (found == recorded).all(axis=1) & _meshes_are_whole(rows, folder)


def _meshes_are_whole(rows: Rows, folder: Path) -> np.ndarray:
    """Return False for each case whose shared mesh is lost or damaged. Those that serve most cases are read first."""
    if "field_mesh" not in rows.columns or "field_mesh_bytes" not in rows.columns:
        return np.ones(len(rows), bool)
    meshes = zip(rows["field_mesh"], rows["field_mesh_bytes"].tolist(), strict=True)
    uses = Counter((name, size) for name, size in meshes if name)
    broken = set()
    total_bytes = 0.0
    for (name, size), _ in uses.most_common():
        path = mesh_file(folder, name)
        total_bytes += size
        if _size(path) != size or (total_bytes <= MESH_BYTES_READ and not matches_name(path)):
            broken.add(name)
    return np.array([name not in broken for name in rows["field_mesh"]])


def _size(path: Path) -> int:
    """Return the size of a file in bytes, or -1 if it is missing."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1
