"""Judging how far each case deforms at the highest load that it is wanted at.

The load is no part of a case's id, so this is judged anew from the stored numbers whenever the loads change.
"""

import numpy as np
import pandas as pd

from osseo.solver.deformation import LINEAR_LIMITS, MOTION, RUNAWAY, runs_away

from .rows import CASES, DONE, FAILED, LOADS, Groups, Rows
from .zarr_store import Store


def highest_factors(groups: Groups, scale: str | None) -> np.ndarray:
    """Return each case's highest load level over its own load."""
    cases = groups[CASES]
    if not (scale and len(groups.get(LOADS, ()))):
        return np.ones(len(cases))
    highest = np.zeros(len(cases))
    np.maximum.at(highest, groups[LOADS]["case"], groups[LOADS][scale])
    return highest / cases[scale]


def refuse_runaways(cases: Rows, factors: np.ndarray, rows: np.ndarray) -> None:
    """Mark as failed those of the rows that move by more than their own size."""
    if MOTION in cases.columns:
        refused = rows[(cases["status"][rows] == DONE) & runs_away(cases[MOTION][rows] * factors[rows])]
        cases["status"][refused], cases["error_cause"][refused] = FAILED, RUNAWAY


def pardoned(rows: Rows) -> Rows:
    """Return stored rows with the runaways as done."""
    refused = rows["error_cause"] == RUNAWAY
    rows = rows.take(slice(None))
    rows.columns["status"] = np.where(refused, DONE, rows["status"])
    rows.columns["error_cause"] = np.where(refused, "", rows["error_cause"])
    return rows


def beyond_linear_cases(store: Store) -> pd.DataFrame:
    """Return the solved cases that are too large for linear theory at their highest load, the worst first."""
    if MOTION not in store.headings().labels:
        return pd.DataFrame()
    scale = store.attrs["scale"]
    cases = store.read(names=["case_id", "status", *LINEAR_LIMITS, *([scale] if scale else [])])
    factors = highest_factors({CASES: cases, LOADS: store.read(LOADS)}, scale)
    table = pd.DataFrame({"case_id": cases["case_id"]} | {name: factors * cases[name] for name in LINEAR_LIMITS})
    excess = np.max([table[name] / limit for name, limit in LINEAR_LIMITS.items()], axis=0)
    if scale:
        table[f"linear up to {scale}"] = factors * cases[scale] / excess
    order = np.argsort(-excess)
    return table.iloc[order[((cases["status"] == DONE) & (excess > 1))[order]]]
