"""Estimating a campaign's mesh error from the cases that it solved again on a finer mesh."""

from dataclasses import asdict, dataclass, fields, replace

import numpy as np
import pandas as pd

from osseo.campaign.store.rows import DONE, Rows
from osseo.campaign.store.schema import MESH_CHECKS
from osseo.campaign.store.zarr_store import Store
from osseo.solver.convergence import LEAST_GROWTH, error_percent
from osseo.solver.mesh.data import FACET_ANGLE

# The remarks that stand in place of an error that cannot be known.
NOT_REFINED = "unknown (mesh not refined)"
FACETS = "unknown (flat facets)"
FACETS_NOT_CHECKED = "unknown (not checked for facets)"
SINGULAR = "unknown (singular)"
NEAR_ZERO = "unknown (near zero)"

FACETS_EXPLAINED = (
    "The mesh error cannot be known. The file gives curved surfaces as flat facets, and finer meshes made from it keep "
    "those facets, so they show only a part of the error. Export second-order elements with their mid-side nodes on "
    "the curved surfaces, or compare with a finer export."
)


@dataclass(frozen=True)
class MeshError:
    """The estimated mesh error of one output. Percentages have their sign, and cover every entry of a list."""

    output: str
    cases: int
    """How many cases were checked."""
    mean_percent: float = np.nan
    worst_percent: float = np.nan
    worst_at: str = ""
    """For a list, the entry with the worst error, such as "load case 2"."""
    change_percent: float = np.nan
    """The largest change from the campaign's mesh to the finer one."""
    remark: str = ""
    """Why the error cannot be known, if it cannot."""


def mesh_errors(store: Store) -> pd.DataFrame:
    """Return a table with a row for each output that was checked, and the fields of `MeshError` as its columns."""
    columns = [field.name for field in fields(MeshError)]
    if MESH_CHECKS not in store.groups:
        return pd.DataFrame(columns=columns)
    finer = store.read(MESH_CHECKS)
    cases = store.read(names=["case_id", "status", "size_factor", *store.headings().named("output", "mesh")])
    original = cases.take(pd.Index(cases["case_id"]).get_indexer(finer["variant_of"]))
    both_done = (finer["status"] == DONE) & (original["status"] == DONE)
    finer, original = finer.take(both_done), original.take(both_done)
    errors = [_estimate(name, original, finer) for name in finer.named("output") if name in original.columns]
    table = pd.DataFrame([asdict(error) for error in errors if error.cases], columns=columns)
    if store.metadata.model_has("mesh") and FACET_ANGLE not in cases.columns:
        return table.assign(mean_percent=np.nan, worst_percent=np.nan, remark=FACETS_NOT_CHECKED)
    return table


def has_facets(rows: Rows) -> bool:
    """Return whether the mesh of any of the cases has flat facets in place of curved surfaces."""
    return FACET_ANGLE in rows.named("mesh") and bool((rows[FACET_ANGLE] > 0).any())


def is_singular(output: str) -> bool:
    """Return whether an output's name marks it as a peak that may grow without limit as the mesh is refined."""
    return "singular" in output.split("_")


def _estimate(name: str, original: Rows, finer: Rows) -> MeshError:
    """Return the mesh error of one output, from the same cases on the campaign's mesh and on the finer one."""
    present = np.isfinite(original[name]) & np.isfinite(finer[name])  # A list may be shorter than its dimension.
    if not present.any():
        return MeshError(name, cases=0)
    indices = np.argwhere(present)
    case_of_value, entry_of_value = indices[:, 0], indices[:, 1:]
    values, finer_values = original[name][present], finer[name][present]

    sizes = np.abs(np.where(values == 0, finer_values, values))
    changes = 100 * (finer_values - values) / np.maximum(sizes, np.finfo(float).tiny)
    checked = MeshError(name, len(set(case_of_value)), change_percent=changes[np.abs(changes).argmax()])

    size_ratios = finer["size_factor"] / original["size_factor"]
    if "nodes" in original.named("mesh"):
        growth = finer["nodes"] / original["nodes"]
        if (growth < LEAST_GROWTH).any():
            return replace(checked, remark=NOT_REFINED)
        # A geometry can fix some element sizes, and then the size factor overstates the refinement.
        size_ratios = np.maximum(size_ratios, growth**-0.5)
    if has_facets(original):
        return replace(checked, remark=FACETS)
    if is_singular(name):
        return replace(checked, remark=SINGULAR)
    errors = error_percent(values, finer_values, size_ratios[case_of_value])
    if np.isnan(errors).any() or (values * finer_values < 0).any():
        return replace(checked, remark=NEAR_ZERO)

    worst = np.abs(errors).argmax()
    entry = zip(finer.schema[name].dimensions, entry_of_value[worst], strict=True)
    worst_at = ", ".join(f"{dimension.replace('_', ' ')} {index + 1}" for dimension, index in entry)
    return replace(checked, mean_percent=errors.mean(), worst_percent=errors[worst], worst_at=worst_at)
