"""The command `osseo converge`."""

from dataclasses import asdict
from json import loads
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

import osseo
from osseo.campaign.wording import cell, table

from .arguments import Assignment, parse_assignments, parse_list
from .summaries import format_json, format_location, format_status

if TYPE_CHECKING:
    import pandas as pd

    from osseo.campaign.api.converge import Sweep


def converge(
    source: str,
    /,
    *values: Assignment,
    densities: str = "",
    cases: str = "",
    element: str | None = None,
    sizing: str | None = None,
    out: Path | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    json: bool = False,
) -> int:
    """Solve cases on a sequence of meshes, and estimate the mesh error.

    Args:
        source: A campaign file, or a built-in model such as all-on-4.
        values: For a model, the parameters that differ from the defaults.
        densities: The meshes, as names or size factors. The default is coarse,production,fine.
        cases: For a campaign file, the cases by their numbers or ids. The default is 1,2,3.
        element: The type of element: tet10 or tet4.
        sizing: The rule for element sizes: graded or paper.
        out: The folder for the results. The default is runs/NAME-convergence.
        workers: The number of local workers, or of SLURM worker jobs.
        retry_failed: Try failed cases again.
        json: Print JSON.
    """
    sweep = osseo.converge(
        source,
        parse_assignments(values),
        out,
        densities=parse_list(densities),
        cases=parse_list(cases),
        element=element,
        sizing=sizing,
        workers=workers,
        retry_failed=retry_failed,
    )
    if json:
        content = {
            "values": loads(sweep.values.to_json(orient="records")),
            "estimates": loads(sweep.estimates.to_json(orient="records")),
            "status": asdict(sweep.status),
        }
        print(format_json(content))
    else:
        print(format_sweep(sweep))
    return 0 if sweep.status.ok else 1


def format_sweep(sweep: "Sweep") -> str:
    """Return the sweep's status, and for each case a table of its outputs with a conclusion on each."""
    from osseo.campaign.store.checks.mesh_error import FACETS, FACETS_EXPLAINED

    paragraphs = [format_status(sweep.status)]
    for case, values in sweep.values.groupby("case", sort=False):
        estimates = sweep.estimates[sweep.estimates["case"] == case]
        paragraphs.append(_format_case(case, values, estimates))
        paragraphs.append("\n".join(f"{row.output} {row.conclusion}." for row in estimates.itertuples()))
    if len(sweep.estimates) and (sweep.estimates["remark"] == FACETS).any():
        paragraphs.append(FACETS_EXPLAINED)
    paragraphs.append(format_location(sweep.folder))
    return "\n\n".join(paragraphs)


def _format_case(number: int, values: "pd.DataFrame", estimates: "pd.DataFrame") -> str:
    meshes = values.drop_duplicates("size_factor")
    title = f"Case {number}"
    if meshes["nodes"].any():
        title += ": " + " / ".join(f"{nodes:,}" for nodes in meshes["nodes"]) + " nodes"
    sizes = [f"×{size:g}" for size in meshes["size_factor"]]
    header = ["output", *sizes, *(f"% to {size}" for size in sizes[1:]), "order", "extrapolated", "GCI %", "verdict"]
    rows = []
    for estimate in estimates.itertuples():
        on_meshes = values[values["output"] == estimate.output]
        changes = ["-" if isnan(change) else f"{change:+.2f}" for change in on_meshes["change_percent"][1:]]
        error_band = estimate.remark or cell(estimate.gci_percent, 2)
        judgement = [cell(estimate.order, 2), estimate.extrapolated, error_band, estimate.verdict]
        rows.append([estimate.output, *on_meshes["value"], *changes, *judgement])
    return f"{title}\n{table(header, rows)}"
