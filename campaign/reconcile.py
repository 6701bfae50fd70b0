"""Bringing a store in line with a plan. Keeping what still holds gives resume, extension and reuse."""

from pathlib import Path

import numpy as np
import pandas as pd

from .plan import Plan
from .rows import CASES, DONE, FAILED, LOADS, PENDING, REJECTED, SUPERSEDED, Groups, Rows
from .store import Store
from .tasks import field_files


def read_all(store: Store | None) -> dict[str, Rows]:
    return {group: store.read(group) for group in store.attrs["groups"]} if store else {}


def reconcile(plan: Plan, old: Groups, folder: Path, retry_failed: bool) -> dict[str, Rows]:
    """The planned groups with every stored result that still holds, and the others as superseded."""
    sources = [rows for group, rows in old.items() if group != LOADS]
    new = {group: rows.take(np.arange(len(rows))) for group, rows in plan.groups.items()}
    planned = []
    for group, rows in new.items():
        if group != LOADS:
            planned.append(rows["case_id"])
            _fill(rows, sources, plan, folder if group == CASES else None, retry_failed)
    ids = pd.Index(np.concatenate(planned))
    leftovers = [rows.take((rows["status"] == DONE) & ~pd.Index(rows["case_id"]).isin(ids)) for rows in sources]
    return new | {f"{SUPERSEDED}{number}": rows for number, rows in enumerate(filter(len, leftovers[::-1]), start=1)}


def outdates_analysis(old: Groups, new: Groups) -> bool:
    """Whether the cases that a surrogate or report was made from are no longer all the campaign's."""
    if CASES not in old:
        return False
    before = old[CASES].with_status(DONE)
    return not pd.Index(before["case_id"]).isin(new[CASES]["case_id"]).all() or (
        len(before) > 0 and set(before["post_version"]) != set(new[CASES]["post_version"])
    )


def _fill(rows: Rows, sources: list[Rows], plan: Plan, folder: Path | None, retry_failed: bool) -> None:
    """Add the result columns. With a folder, a case also needs its fields there, if the plan keeps any."""
    model = plan.model
    rows.add("status", np.full(len(rows), PENDING, object), "record")
    rows.add("post_version", np.full(len(rows), model.post_version, object), "record")
    rows.add_blank("error_cause", "", kind="record")
    solved_at = rows[model.scale].copy() if model.scale else None
    for source in sources:
        found = pd.Index(source["case_id"]).get_indexer(rows["case_id"])
        here = np.flatnonzero((found >= 0) & (rows["status"] == PENDING))
        old = source.take(found[here])
        holds = old["status"] == DONE
        if len(old) and folder and model.has_fields and plan.config.fields.hdf5:
            holds &= _fields_are_whole(old, folder, plan.config.fields.vtu)
            if model.scale:  # the fields are rewritten for the new load, with no solve
                holds &= old[model.scale] == rows[model.scale][here]
        holds |= np.isin(old["status"], [FAILED, REJECTED]) & (not retry_failed)
        holds &= old["post_version"] == model.post_version
        if holds.any():
            for name in old.results():
                if name not in rows.columns:
                    rows.add_blank(name, old[name][0], **old.labels[name])
                rows[name][here[holds]] = old[name][holds]
            if model.scale and solved_at is not None:
                solved_at[here[holds]] = old[model.scale][holds]
    if model.scale and solved_at is not None:
        wanted, rows.columns[model.scale] = rows[model.scale], solved_at
        rows.rescale(model.scale, wanted)


def _fields_are_whole(rows: Rows, folder: Path, vtu: bool) -> np.ndarray:
    columns = ("field_bytes", "vtu_bytes")[: 1 + vtu]
    if not rows.columns.keys() >= set(columns):
        return np.zeros(len(rows), bool)
    sizes = [
        [path.stat().st_size if path.exists() else -1 for path in field_files(folder, case_id, vtu)]
        for case_id in rows["case_id"]
    ]
    return (np.array(sizes) == np.stack([rows[name] for name in columns], axis=1)).all(axis=1)
