"""Convergence sweeps: a few cases of a campaign on a sequence of meshes, and the mesh error that they show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.spec.plan import Plan, buildable, variants
from osseo.campaign.store.checks.mesh_error import FACETS, is_singular
from osseo.campaign.store.rows import Rows
from osseo.campaign.store.schema import CASES
from osseo.errors import InputError
from osseo.solver.convergence import LEAST_GROWTH, Estimate, estimate

from .datasets import default_outputs

DEFAULT_CASES = 3
"""How many cases are swept if the user chooses none."""
_VALUE_COLUMNS = ["case", "output", "unit", "size_factor", "nodes", "elements", "value", "change_percent"]


@dataclass(frozen=True, eq=False)
class SweepPlan:
    """The plan of a sweep, which has each chosen case on each mesh."""

    plan: Plan
    case_numbers: dict[str, int]
    """Each chosen case's number in its campaign, counted from 1, by its id."""


def plan_sweep(campaign: Plan) -> SweepPlan:
    """Return the plan of the sweep that a campaign's `[convergence]` table asks for, coarsest mesh first."""
    settings, model, cases = campaign.config.convergence, campaign.model, campaign.cases
    if not model.meshed:
        raise InputError(f"{model.name} has no mesh to refine")
    size_factors = sorted(set(settings.densities or model.sweep), reverse=True)
    if len(size_factors) < 2:
        raise InputError("a sweep needs at least two different densities")
    if settings.cases:
        positions = list(dict.fromkeys(cases.find_case(case) for case in settings.cases))
    else:
        # If no case can be built, the first is swept all the same, so that the user sees why.
        positions = list(islice(buildable(model, cases), DEFAULT_CASES)) or [0]
    meshes = [replace(campaign.config.mesh.settings, size_factor=size_factor) for size_factor in size_factors]
    swept = variants(model, cases.take(np.array(positions)), meshes)
    case_numbers = {cases["case_id"][position]: position + 1 for position in positions}
    return SweepPlan(replace(campaign, groups={CASES: swept}), case_numbers)


def tabulate_values(solved: Rows, case_numbers: Mapping[str, int], outputs: Sequence[str] | None) -> pd.DataFrame:
    """Return a row for each case, output and mesh. Without `outputs`, the model's default ones are taken."""
    records = []
    if len(solved):
        known = solved.named("output")
        outputs = [names.lookup("output", name, known) for name in outputs or default_outputs(solved)]
        for case_id, number in case_numbers.items():
            meshes = solved.take(solved["variant_of"] == case_id)
            if len(meshes):
                records += [(number, *record) for record in _values_of_case(meshes, outputs)]
    return pd.DataFrame(records, columns=_VALUE_COLUMNS)


def tabulate_estimates(values: pd.DataFrame, element: str, faceted: bool) -> pd.DataFrame:
    """Return a row for each case and output of `tabulate_values`, with the fields of the solver's `Estimate`.

    On a mesh of flat facets the limit of the sequence is not that of the curved body, so it is left out.
    """
    records = []
    for (case, output), meshes in values.dropna(subset="value").groupby(["case", "output"], sort=False):
        result = estimate(meshes["size_factor"].tolist(), meshes["value"].tolist(), element, is_singular(output))
        nodes = meshes["nodes"].to_numpy()[-3:]  # The estimate rests on the three finest meshes.
        if (nodes[1:] < LEAST_GROWTH * nodes[:-1]).any():
            result = Estimate("not refined", conclusion="cannot be judged, since the meshes hardly differ")
        if faceted:
            result = replace(result, extrapolated=np.nan, gci_percent=np.nan)
        records.append({"case": case, "output": output, **asdict(result), "remark": FACETS if faceted else ""})
    return pd.DataFrame(records)


def _values_of_case(meshes: Rows, outputs: Sequence[str]) -> Iterator[tuple[object, ...]]:
    """Yield one case's rows of the table, without its number. Each entry of a list is an output of its own.

    Each change from the mesh before is relative to the value on the production mesh, or on the one nearest to it.
    """
    production = np.abs(np.log(meshes["size_factor"])).argmin()
    no_counts = np.zeros(len(meshes))
    nodes = meshes.columns.get("nodes", no_counts).astype(int)
    elements = meshes.columns.get("elements", no_counts).astype(int)
    for output in outputs:
        for name, values in meshes.take(slice(None), [output]).flat().items():
            basis = abs(values[production]) or np.nan
            changes = 100 * np.diff(values, prepend=np.nan) / basis
            for on_mesh in zip(meshes["size_factor"], nodes, elements, values, changes, strict=True):
                yield name, meshes.schema[output].units, *on_mesh
