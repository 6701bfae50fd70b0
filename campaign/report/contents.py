"""The report's sections in order, with the first and the last: the answer, and how to repeat it."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import tomli_w

from osseo.campaign.cli.printing.campaigns import counts
from osseo.solver.deformation import TOO_LARGE

from .blocks import Alert, Blocks, Listing, Table
from .sections import influence, mesh_accuracy, screening, solves, splits, surrogate_summary, validation
from .sources import Material


def contents() -> dict[str, Callable[[Material], Blocks]]:
    return {
        "The answer": answer,
        "Mesh and stress": solves.pictures,
        "Mesh convergence": mesh_accuracy.convergence,
        "The design": solves.design,
        "Solver and mesh checks": solves.checks,
        "Against the reference": solves.reference,
        "Choice of model": validation.choice,
        "On held-out designs": validation.holdout,
        "Learning curve": validation.learning,
        "What drives each output": influence.drivers,
        "Screening": screening.flags,
        "Regressors on random splits": splits.regressors,
        "Extrapolation": splits.extrapolation,
        "Methods and versions": methods,
    }


def answer(material: Material) -> Blocks:
    state, metrics = material.status, material.metrics
    if material.store and state:
        yield f"{material.store.attrs['model']}, {counts(state)}."
        if state.pending:
            yield Alert(f"The campaign is not finished: {state.pending:,} cases are pending.")
        for name, causes in {"failed": state.failures, "rejected": state.rejections}.items():
            rows = [
                {"cases": len(one["cases"]), "cause": one["cause"], "ids": " ".join(one["cases"][:3])} for one in causes
            ]
            if rows and name == "failed":
                yield Alert("Some solves failed. They are in no result below, which may therefore be biased.")
            if rows:
                yield material.new(
                    name,
                    pd.DataFrame(rows),
                    f"Cases that {'were rejected as unbuildable' if name == 'rejected' else 'failed'}, by cause.",
                )
        if len(large := material.beyond_linear):
            yield Alert(
                f"At their highest load, {len(large):,} cases are {TOO_LARGE}. Do not rely on their numbers there. "
                "They are listed with the solver's checks."
            )
    elif metrics:
        yield f"{metrics['source']}, {metrics['cases']:,} rows of results."
    if not metrics:
        yield from _without_surrogate(material)
        return
    yield from surrogate_summary.answer(material, metrics)


def _without_surrogate(material: Material) -> Blocks:
    if (estimates := material.tables.get("convergence_estimates")) is not None:
        yield from mesh_accuracy.sweep_answer(estimates)
    elif material.store and len(material.cases):
        yield "No surrogate has been trained, so here are the solved cases themselves."
        names = material.cases.varied("parameter", "derived")
        if (scale := material.store.attrs["scale"]) and scale not in names:
            names.append(scale)
        yield Table.of(
            "Solved cases.", pd.DataFrame({name: material.cases[name] for name in (*names, *material.outputs)})
        )
        yield from mesh_accuracy.largest_error(material)


def methods(material: Material) -> Blocks:
    runs: list[dict[str, Any]] = []
    if store := material.store:
        runs += [run | {"work": "solves"} for run in store.attrs["runs"]]
        if "residual" in material.cases.columns:
            yield "Each case is a linear-elastic finite-element solution, with bonded interfaces, in mm, N and MPa."
        yield "This campaign file repeats the run:"
        yield Listing(tomli_w.dumps(_stated(store.attrs["campaign"])))
    if metrics := material.metrics:
        runs.append(metrics["run"] | {"work": "surrogate"})
        yield from surrogate_summary.method(metrics)
        if not store or metrics["settings"] != store.attrs["study"]:
            yield "The surrogate was trained with these settings:"
            yield Listing(tomli_w.dumps(_stated(metrics["settings"])))
    rows = [
        [run["work"], run["started"], run["platform"], ", ".join(map(" ".join, run["versions"].items()))]
        for run in runs
    ]
    yield Table(
        "Software.",
        ["work", "started", "platform", "versions"],
        list({(row[0], *row[2:]): row for row in rows}.values()),
    )


def _stated(settings: dict[str, Any], empties: bool = False) -> dict[str, Any]:
    """Without what is unset, which TOML cannot say. In `screening` an empty list overrides the model's, so it stays."""
    kept = {
        key: _stated(value, key == "screening") if isinstance(value, dict) else value for key, value in settings.items()
    }
    return {key: value for key, value in kept.items() if value is not None and (empties or value not in ([], {}))}
