"""What the report says of the error that the mesh causes."""

from functools import partial

import pandas as pd

from osseo.campaign.report.blocks import Alert, Blocks, Figure, Table
from osseo.campaign.report.figures.convergence import convergence_figure
from osseo.campaign.report.sources import MOST_OUTPUTS, Material
from osseo.campaign.store.mesh_error import FACETS, FACETS_EXPLAINED, has_facets, mesh_errors
from osseo.campaign.store.report_files import TABLES
from osseo.solver.convergence import rounded_up


def sweep_answer(estimates: pd.DataFrame) -> Blocks:
    if "settled" in estimates:  # a stored sweep may lack it
        settled, moving = estimates[estimates["settled"]], estimates[~estimates["settled"]]
        if len(settled):
            band = rounded_up(settled["within_percent"].max())
            yield f"{len(settled)} of {len(estimates)} sequences have settled within {band} %."
        for row in moving.head(MOST_OUTPUTS).itertuples():
            yield f"In case {row.case}, {row.output} {row.conclusion}."
        if len(moving) > MOST_OUTPUTS:
            yield f"{len(moving) - MOST_OUTPUTS} more sequences have not settled."
        if (estimates["remark"] == FACETS).any():
            yield Alert(FACETS_EXPLAINED)
            return
    good = estimates[estimates["verdict"] == "converging"]
    text = f"{len(good)} of {len(estimates)} sequences converge well enough to extrapolate."
    if len(good):
        text += f" Their error bands on the finest mesh reach {good['gci_percent'].max():.2g}%."
    yield text


def largest_error(material: Material) -> Blocks:
    if not material.store:
        return
    table = mesh_errors(material.store)
    table = table[table["output"].isin(material.outputs)]
    if (table["remark"] == FACETS).any():
        yield Alert(FACETS_EXPLAINED)
        return
    if (known := table["remark"] == "").any():
        yield f"The largest estimated mesh error is {table['worst_percent'][known].abs().max():.2g}%."
    for row in table[~known].itertuples():
        yield f"The mesh error of {row.output} is {row.remark}."


def errors(material: Material) -> Blocks:
    if not material.store:
        return
    if len(table := mesh_errors(material.store)):
        caption = (
            "Estimated mesh error, from cases solved again on a finer mesh and an assumed order of 1.5. "
            "The change is the largest from the campaign's mesh to the finer one."
        )
        yield material.new("mesh_error", table, caption)
    if has_facets(material.cases):
        yield FACETS_EXPLAINED


def convergence(material: Material) -> Blocks:
    if (values := material.tables.get("convergence")) is not None:
        estimates = material.tables["convergence_estimates"]
        yield Figure(
            "convergence",
            "Each output against the size of the mesh. A dashed line is still moving.",
            partial(convergence_figure, material.drawn("convergence"), estimates),
        )
        yield Table.of(
            "Observed order, Richardson's estimate, and the grid convergence index of the finest mesh.",
            estimates.drop(columns=["settled", "within_percent"], errors="ignore"),
            file=f"{TABLES}/convergence_estimates.csv",
        )
        yield Table.of(
            "Changes are from the mesh before, in percent of the production mesh's value.",
            values,
            file=f"{TABLES}/convergence.csv",
        )
