"""Judging how far each case deforms at the highest load that it is wanted at.

The load is no part of a case's id, so this is judged anew from the stored numbers whenever the loads change. A case
"runs away" if it moves by more than its own size, and it then counts as failed.
"""

import numpy as np
import pandas as pd

from osseo.campaign.store.rows import DONE, FAILED, Groups, Rows
from osseo.campaign.store.schema import CASES, LOADS
from osseo.campaign.store.zarr_store import Store
from osseo.solver.deformation import LINEAR_LIMITS, RELATIVE_DISPLACEMENT, RUNAWAY, runs_away


def highest_load_factors(groups: Groups, scale: str | None) -> np.ndarray:
    """Return (cases,) each case's highest load level, divided by the load that its results are stored at."""
    cases = groups[CASES]
    if not scale or LOADS not in groups:
        return np.ones(len(cases))
    return _highest_loads(cases, groups[LOADS], scale) / cases[scale]


def fail_runaways(cases: Rows, load_factors: np.ndarray, positions: np.ndarray) -> None:
    """Mark as failed those of the cases at `positions` that run away at their highest load."""
    if RELATIVE_DISPLACEMENT not in cases.columns:
        return
    motions = cases[RELATIVE_DISPLACEMENT][positions] * load_factors[positions]
    runaways = positions[(cases["status"][positions] == DONE) & runs_away(motions)]
    cases["status"][runaways] = FAILED
    cases["error_cause"][runaways] = RUNAWAY


def with_runaways_done(stored: Rows) -> Rows:
    """Return the rows with `fail_runaways` undone, so that they can be judged again at other loads."""
    is_runaway = stored["error_cause"] == RUNAWAY
    rows = stored.shallow_copy()
    rows.columns["status"] = np.where(is_runaway, DONE, rows["status"])
    rows.columns["error_cause"] = np.where(is_runaway, "", rows["error_cause"])
    return rows


def beyond_linear_cases(store: Store) -> pd.DataFrame:
    """Return the solved cases that deform too much for linear theory at their highest load, the worst first."""
    if RELATIVE_DISPLACEMENT not in store.headings().schema:
        return pd.DataFrame()
    names = ["case_id", "status", *LINEAR_LIMITS]
    scale = store.metadata.scale
    cases = store.read(names=[*names, scale] if scale else names)
    if scale and LOADS in store.groups:
        cases.rescale(scale, _highest_loads(cases, store.read(LOADS), scale))
    table = pd.DataFrame({name: cases[name] for name in ("case_id", *LINEAR_LIMITS)})
    excess = np.max([table[name] / limit for name, limit in LINEAR_LIMITS.items()], axis=0)
    if scale:
        table[f"linear up to {scale}"] = cases[scale] / excess
    is_beyond = (cases["status"] == DONE) & (excess > 1)
    worst_first = np.argsort(-excess)
    return table.iloc[worst_first[is_beyond[worst_first]]]


def _highest_loads(cases: Rows, loads: Rows, scale: str) -> np.ndarray:
    highest = np.zeros(len(cases))
    np.maximum.at(highest, loads["case"], loads[scale])
    return highest
