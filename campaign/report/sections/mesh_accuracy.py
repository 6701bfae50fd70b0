"""These parts of the report are about the error that the mesh causes.

A campaign estimates it by solving a few cases again on a finer mesh. A convergence sweep solves each case on several
meshes, which gives one *sequence* of values for each case and output.
"""

from functools import partial

import pandas as pd

from osseo.campaign.report.blocks import Alert, Blocks, Figure, Table, tables_file
from osseo.campaign.report.figures.convergence import draw_convergence
from osseo.campaign.report.sources import MOST_OUTPUTS, Sources, drawn_rows
from osseo.campaign.store.checks.mesh_error import FACETS, FACETS_EXPLAINED, has_facets, mesh_errors
from osseo.campaign.store.layout import CONVERGENCE_TABLE
from osseo.solver.convergence import ASSUMED_ORDER, rounded_up


def sweep_answer(estimates: pd.DataFrame) -> Blocks:
    """Yield the conclusion of a convergence sweep, for the report's first section."""
    if "settled" in estimates:  # A sweep from an earlier release lacks that column.
        yield from _settling(estimates)
        if (estimates["remark"] == FACETS).any():
            yield Alert(FACETS_EXPLAINED)
            return
    converging = estimates[estimates["verdict"] == "converging"]
    text = f"{len(converging)} of {len(estimates)} sequences converge well enough to extrapolate."
    if len(converging):
        text += f" Their error bands on the finest mesh reach {converging['gci_percent'].max():.2g}%."
    yield text


def _settling(estimates: pd.DataFrame) -> Blocks:
    """Yield how many sequences have settled, and name those that have not."""
    settled = estimates[estimates["settled"]]
    moving = estimates[~estimates["settled"]]
    if len(settled):
        band = rounded_up(settled["within_percent"].max())
        yield f"{len(settled)} of {len(estimates)} sequences have settled within {band} %."
    for row in moving.head(MOST_OUTPUTS).itertuples():
        yield f"In case {row.case}, {row.output} {row.conclusion}."
    if len(moving) > MOST_OUTPUTS:
        yield f"{len(moving) - MOST_OUTPUTS} more sequences have not settled."


def largest_error(sources: Sources) -> Blocks:
    """Yield a campaign's largest mesh error, and the outputs whose error is not known, for the first section."""
    if not sources.store:
        return
    table = mesh_errors(sources.store)
    table = table[table["output"].isin(sources.outputs)]
    if (table["remark"] == FACETS).any():
        yield Alert(FACETS_EXPLAINED)
        return
    known = table["remark"] == ""
    if known.any():
        yield f"The largest estimated mesh error is {table['worst_percent'][known].abs().max():.2g}%."
    for row in table[~known].itertuples():
        yield f"The mesh error of {row.output} is {row.remark}."


def errors(sources: Sources) -> Blocks:
    """Yield the table of a campaign's mesh errors, for the section on checks."""
    if not sources.store:
        return
    table = mesh_errors(sources.store)
    if len(table):
        caption = (
            f"Estimated mesh error, from cases solved again on a finer mesh and an assumed order of {ASSUMED_ORDER:g}. "
            "The change is the largest from the campaign's mesh to the finer one."
        )
        yield Table.new("mesh_error", caption, table)
    if has_facets(sources.cases):
        yield FACETS_EXPLAINED


def convergence(sources: Sources) -> Blocks:
    """Yield the section on a convergence sweep."""
    values = sources.solve_tables.convergence
    estimates = sources.solve_tables.convergence_estimates
    if values is None or estimates is None:
        return
    yield Figure(
        "convergence",
        "Each output against the size of the mesh. A dashed line is still moving.",
        partial(draw_convergence, drawn_rows(values), estimates),
    )
    yield Table.of(
        "Observed order, Richardson's estimate, and the grid convergence index of the finest mesh.",
        estimates.drop(columns=["settled", "within_percent"], errors="ignore"),
        file=tables_file("convergence_estimates"),
    )
    yield Table.of(
        "Changes are from the mesh before, in percent of the production mesh's value.",
        values,
        file=tables_file(CONVERGENCE_TABLE),
    )
