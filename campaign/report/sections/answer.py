"""The report's first section gives the answer: how far the campaign has come, and how good its surrogate is."""

import pandas as pd

from osseo.campaign import wording
from osseo.campaign.metrics import Metrics
from osseo.campaign.report.blocks import Alert, Blocks, Table
from osseo.campaign.report.sources import Sources
from osseo.campaign.runtime.status import Status
from osseo.campaign.store.layout import METRICS, SURROGATE
from osseo.solver.deformation import TOO_LARGE

from . import mesh_accuracy

SHOWN_IDS = 3
"""This many cases are named for each cause of failure."""
SHOWN_DRIVERS = 3
"""This many inputs are named as the drivers of each output."""


def answer(sources: Sources) -> Blocks:
    """Yield the state of the cases, and then the surrogate's accuracy or whatever results there are without one."""
    metrics = sources.metrics
    if sources.store and sources.status:
        yield f"{sources.store.metadata.model}, {wording.counts(sources.status)}."
        yield from _problems(sources.status, len(sources.beyond_linear))
    elif metrics:
        yield f"{metrics.source}, {metrics.cases:,} rows of results."
    if metrics:
        yield from _surrogate(sources, metrics)
    elif sources.solve_tables.convergence_estimates is not None:
        yield from mesh_accuracy.sweep_answer(sources.solve_tables.convergence_estimates)
    else:
        yield from _solved_cases(sources)


def _problems(status: Status, beyond_linear: int) -> Blocks:
    """Yield what a reader must know of cases that are pending, failed, rejected, or too large for linear theory."""
    if status.pending:
        yield Alert(f"The campaign is not finished: {status.pending:,} cases are pending.")
    if status.failures:
        yield Alert("Some solves failed. They are in no result below, which may therefore be biased.")
    for name, causes, caption in (
        ("failed", status.failures, "Cases that failed, by cause."),
        ("rejected", status.rejections, "Cases that were rejected as unbuildable, by cause."),
    ):
        rows = [
            {"cases": len(cause["cases"]), "cause": cause["cause"], "ids": " ".join(cause["cases"][:SHOWN_IDS])}
            for cause in causes
        ]
        if rows:
            yield Table.new(name, caption, pd.DataFrame(rows))
    if beyond_linear:
        yield Alert(
            f"At their highest load, {beyond_linear:,} cases are {TOO_LARGE}. Do not rely on their numbers there. "
            "They are listed with the solver's checks."
        )


def _surrogate(sources: Sources, metrics: Metrics) -> Blocks:
    """Yield the surrogate's accuracy, and the main drivers of each output."""
    if sources.status and metrics.cases != sources.status.done:
        yield Alert(f"The surrogate was made when {metrics.cases:,} cases were done. Run osseo train to use all.")
    header, rows = wording.accuracy(metrics)
    caption = wording.protocol(metrics)
    if wording.MESH_ERROR_HEADING in header:
        caption += " The mesh error is the worst of the checked cases."
    yield Table(caption, header, rows, f"{SURROGATE}/{METRICS}")

    shap = sources.study_tables.shap
    if shap is not None:
        labelled = shap.assign(drivers=shap["input"] + shap["percent"].map(" {:.0f}%".format))
        leading = labelled.groupby("output").head(SHOWN_DRIVERS)
        drivers = leading.groupby("output", sort=False)["drivers"].agg(", ".join).reset_index()
        yield Table.of("What drives each output, by its share of the SHAP values.", drivers)
    if metrics.flag_agreement_percent is not None:
        yield wording.flag_agreement(metrics)
    physical = sources.study_tables.beside
    if physical is not None:
        yield (
            "These are the paper's methods. On the same cases, Osseo's default reaches a test MAPE of "
            f"{physical['mape'].min():.2g} to {physical['mape'].max():.2g}%."
        )


def _solved_cases(sources: Sources) -> Blocks:
    """Yield the table of the solved cases, if there are any, with the inputs that vary and the load."""
    if not (sources.store and len(sources.cases)):
        return
    yield "No surrogate has been trained, so here are the solved cases themselves."
    names = sources.cases.varied("parameter", "derived")
    scale = sources.store.metadata.scale
    if scale and scale not in names:
        names.append(scale)
    yield Table.of("Solved cases.", pd.DataFrame({name: sources.cases[name] for name in (*names, *sources.outputs)}))
    yield from mesh_accuracy.largest_error(sources)
