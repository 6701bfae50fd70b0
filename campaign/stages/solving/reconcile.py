"""Bringing a store in line with a plan. Keeping what still holds gives resume, extension and reuse."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store import deformations
from osseo.campaign.store.case_files import field_files, mesh_file
from osseo.campaign.store.rows import (
    CASES,
    DONE,
    FAILED,
    LOADS,
    MESH_CHECKS,
    PENDING,
    REJECTED,
    SUPERSEDED,
    Groups,
    Rows,
)
from osseo.campaign.store.zarr_store import Store
from osseo.solver.formats.mesh_digest import matches_name

MESH_BYTES_READ = 250e6
"""A run reads this much of the shared meshes to check them. It judges the rest by their sizes, as it does fields."""


def read_all(store: Store | None) -> dict[str, Rows]:
    """Return every group. Rows that are damaged get a `post_version` that no model has, and are thus solved again."""
    return {group: store.salvage(group) for group in store.attrs["groups"]} if store else {}


def reconcile(plan: Plan, old: Groups, retry_failed: bool) -> dict[str, Rows]:
    """Return the planned groups with every stored result that still holds, and the others as superseded."""
    sources = [deformations.pardoned(rows) for group, rows in old.items() if group != LOADS]
    new = {group: rows.take(np.arange(len(rows))) for group, rows in plan.groups.items()}
    planned = [rows for group, rows in new.items() if group != LOADS]
    for rows in planned:
        _fill(rows, sources, plan, retry_failed)
    deformations.refuse_runaways(
        new[CASES], deformations.highest_factors(new, plan.model.scale), np.arange(len(new[CASES]))
    )
    ids, leftovers = pd.Index(np.concatenate([rows["case_id"] for rows in planned])), []
    for rows in sources[::-1]:
        in_use = pd.Index(rows["case_id"]).isin(ids) & (rows["post_version"] == plan.model.post_version)
        if (left := (rows["status"] == DONE) & ~in_use).any():
            leftovers.append(rows.take(left))
    return new | {f"{SUPERSEDED}{number}": rows for number, rows in enumerate(leftovers, start=1)}


def to_do(plan: Plan, groups: Groups, folder: Path) -> dict[str, np.ndarray]:
    """Return the rows of each group that need a worker. One that lacks only its fields keeps its numbers meanwhile."""
    wanted = {group: groups[group]["status"] == PENDING for group in (CASES, MESH_CHECKS) if group in groups}
    if plan.model.has_fields and plan.config.fields.hdf5:
        done = np.flatnonzero(groups[CASES]["status"] == DONE)
        wanted[CASES][done] = ~_fields_are_whole(groups[CASES].take(done), folder, plan.config.fields.vtu)
    return {group: np.flatnonzero(mask) for group, mask in wanted.items()}


def outdates_analysis(old: Groups, new: Groups) -> bool:
    """Whether the cases that a surrogate or report was made from may no longer all be the campaign's."""
    if CASES not in old:
        return True
    before = old[CASES].with_status(DONE)
    return not pd.Index(before["case_id"]).isin(new[CASES].with_status(DONE)["case_id"]).all()


def _fill(rows: Rows, sources: list[Rows], plan: Plan, retry_failed: bool) -> None:
    """Add the result columns."""
    model = plan.model
    rows.add("status", np.full(len(rows), PENDING, object), "record")
    rows.add("post_version", np.full(len(rows), model.post_version, object), "record")
    rows.add_blank("error_cause", "", kind="record")
    loads = rows[model.scale] if model.scale else np.ones(len(rows))
    solved_at = loads.copy()
    for source in sources:
        source = source.take(source["post_version"] == model.post_version)
        found = pd.Index(source["case_id"]).get_indexer(rows["case_id"])
        here = np.flatnonzero((found >= 0) & (rows["status"] == PENDING))
        if not len(here):
            continue
        old = source.take(found[here])
        old_loads = old[model.scale] if model.scale else loads[here]
        same_load = old_loads == loads[here]
        holds = (old["status"] == DONE) & (same_load | (old.columns.get("scaling_fault", "") == ""))
        if not retry_failed:
            holds |= np.isin(old["status"], [FAILED, REJECTED]) & same_load
        for name in old.results() if holds.any() else ():
            if name not in rows.columns:
                rows.add_blank(name, old[name][0], **old.labels[name])
            rows[name][here[holds]] = old[name][holds]
        solved_at[here[holds]] = old_loads[holds]
    if model.scale:
        rows.columns[model.scale] = solved_at
        rows.rescale(model.scale, loads)
    if "field_bytes" in rows.columns:  # the fields are rewritten for the new load, with no solve
        rows["field_bytes"][solved_at != loads] = np.nan


def _fields_are_whole(rows: Rows, folder: Path, vtu: bool) -> np.ndarray:
    columns = ("field_bytes", "vtu_bytes")[: 1 + vtu]
    if not (len(rows) and rows.columns.keys() >= set(columns)):
        return np.zeros(len(rows), bool)
    sizes = [[_size(path) for path in field_files(folder, case_id, vtu)] for case_id in rows["case_id"]]
    whole = (np.array(sizes) == np.stack([rows[name] for name in columns], axis=1)).all(axis=1)
    return whole & _meshes_are_whole(rows, folder)


def _meshes_are_whole(rows: Rows, folder: Path) -> np.ndarray:
    """Return False for each case whose shared mesh is lost or damaged. Those that serve most cases are read first."""
    if not rows.columns.keys() >= {"field_mesh", "field_mesh_bytes"}:
        return np.ones(len(rows), bool)
    meshes = list(zip(rows["field_mesh"], rows["field_mesh_bytes"].tolist(), strict=True))
    broken, total = set(), 0.0
    for (name, size), _ in Counter(mesh for mesh in meshes if mesh[0]).most_common():
        path, total = mesh_file(folder, name), total + size
        if _size(path) != size or (total <= MESH_BYTES_READ and not matches_name(path)):
            broken.add(name)
    return np.array([name not in broken for name, _ in meshes])


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return -1
