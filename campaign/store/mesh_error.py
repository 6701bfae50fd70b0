"""A campaign's own mesh error, from the cases that it solved again on a finer mesh."""

import numpy as np
import pandas as pd

from osseo.solver.convergence import LEAST_GROWTH, error_percent
from osseo.solver.mesh.data import FACET_ANGLE

from .rows import DONE, MESH_CHECKS, Rows
from .zarr_store import Store

NOT_REFINED = "unknown (mesh not refined)"
FACETS, SINGULAR, NEAR_ZERO = "unknown (flat facets)", "unknown (singular)", "unknown (near zero)"
"""The remarks that stand in place of an error that cannot be known"""
FACETS_EXPLAINED = (
    "The mesh error cannot be known. The file gives curved surfaces as flat facets, and finer meshes made from it keep "
    "those facets, so they show only a part of the error. Export second-order elements with their mid-side nodes on "
    "the curved surfaces, or compare with a finer export."
)

_COLUMNS = ["output", "cases", "mean_percent", "worst_percent", "worst_at", "change_percent", "remark"]


def mesh_errors(store: Store) -> pd.DataFrame:
    """Return a row for each output, with its `mean_percent` and `worst_percent` error over the `cases` checked.

    Errors have their sign. For a list they run over its entries too, and `worst_at` names the worst one.
    `change_percent` is the largest change to the finer mesh. Where the error cannot be known, `remark` says so.
    """
    if MESH_CHECKS not in store.attrs["groups"]:
        return pd.DataFrame(columns=_COLUMNS)
    finer = store.read(MESH_CHECKS)
    cases = store.read(names=["case_id", "status", "size_factor", *store.headings().named("output", "mesh")])
    original = cases.take(pd.Index(cases["case_id"]).get_indexer(finer["variant_of"]))
    both = (finer["status"] == DONE) & (original["status"] == DONE)
    finer, original = finer.take(both), original.take(both)
    rows = [_row(name, original, finer) for name in finer.named("output") if name in original.columns]
    table = pd.DataFrame([row for row in rows if row["cases"]], columns=_COLUMNS)
    if store.attrs["campaign"]["model"].get("mesh") and FACET_ANGLE not in cases.columns:
        return table.assign(mean_percent=np.nan, worst_percent=np.nan, remark="unknown (not checked for facets)")
    return table


def has_facets(rows: Rows) -> bool:
    """Whether the mesh of any of the cases has flat facets in place of curved surfaces."""
    return FACET_ANGLE in rows.named("mesh") and bool((rows[FACET_ANGLE] > 0).any())


def is_singular(output: str) -> bool:
    """Whether an output is a peak that may grow without limit as the mesh is refined. Its name says so."""
    return "singular" in output.split("_")


def _row(name: str, original: Rows, finer: Rows) -> dict[str, object]:
    given = np.isfinite(original[name]) & np.isfinite(finer[name])  # a list may be shorter than its dimension
    places, value, better = np.argwhere(given), original[name][given], finer[name][given]
    row: dict[str, object] = {"output": name, "cases": len(set(places[:, 0])), "worst_at": "", "remark": ""}
    if not len(places):
        return row
    changes = 100 * (better - value) / np.maximum(np.abs(np.where(value == 0, better, value)), np.finfo(float).tiny)
    row["change_percent"] = changes[np.abs(changes).argmax()]
    ratios = finer["size_factor"] / original["size_factor"]
    if "nodes" in original.named("mesh"):
        growth = finer["nodes"] / original["nodes"]
        if (growth < LEAST_GROWTH).any():
            return row | {"remark": NOT_REFINED}
        ratios = np.maximum(ratios, growth**-0.5)  # a geometry can fix some sizes, and then the factor overstates it
    errors = error_percent(value, better, ratios[places[:, 0]])
    if has_facets(original):
        return row | {"remark": FACETS}
    if is_singular(name):
        return row | {"remark": SINGULAR}
    if np.isnan(errors).any() or (value * better < 0).any():
        return row | {"remark": NEAR_ZERO}
    worst = np.abs(errors).argmax()
    entry = zip(finer.labels[name].get("dimensions", ()), places[worst, 1:], strict=True)
    worst_at = ", ".join(f"{dimension.replace('_', ' ')} {at + 1}" for dimension, at in entry)
    return row | {"mean_percent": errors.mean(), "worst_percent": errors[worst], "worst_at": worst_at}
