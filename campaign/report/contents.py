"""The report's sections in order, with the first and the last: the answer, and how to repeat it."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import tomli_w

from .. import printing
from ..mesh_error import mesh_errors
from . import influence, screening, solves, splits, validation
from .blocks import Alert, Blocks, Listing, Table
from .material import Material


def contents() -> dict[str, Callable[[Material], Blocks]]:
    return {
        "The answer": answer,
        "Mesh and stress": solves.pictures,
        "Mesh convergence": solves.convergence,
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
        yield f"{material.store.attrs['model']}, {printing.counts(state)}."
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
    elif metrics:
        yield f"{metrics['source']}, {metrics['cases']:,} rows of results."
    if not metrics:
        yield from _without_surrogate(material)
        return
    if state and metrics["cases"] != state.done:
        yield Alert(f"The surrogate was made when {metrics['cases']:,} cases were done. Run osseo train to use all.")
    header, table = printing.accuracy(metrics)
    caption = printing.protocol(metrics)
    caption += " The mesh error is the worst of the checked cases." * ("mesh error %" in header)
    yield Table(caption, header, table, "surrogate/metrics.json")
    if (shap := material.tables.get("shap")) is not None:
        leading = shap.assign(drivers=shap["input"] + shap["percent"].map(" {:.0f}%".format)).groupby("output").head(3)
        drivers = leading.groupby("output", sort=False)["drivers"].agg(", ".join).reset_index()
        yield Table.of("What drives each output, by its share of the SHAP values.", drivers)
    if metrics["flag_agreement_percent"] is not None:
        yield printing.flag_agreement(metrics)
    if (ours := material.tables.get("beside")) is not None:
        yield (
            f"These are the paper's methods. On the same cases, Osseo's default reaches a test MAPE of "
            f"{ours['mape'].min():.2g} to {ours['mape'].max():.2g}%."
        )


def _without_surrogate(material: Material) -> Blocks:
    if (estimates := material.tables.get("convergence_estimates")) is not None:
        good = estimates[estimates["verdict"] == "converging"]
        bands = f" Their error bands on the finest mesh reach {good['gci_percent'].max():.2g}%." * bool(len(good))
        yield f"{len(good)} of {len(estimates)} sequences converge well enough to extrapolate.{bands}"
    elif material.store and len(material.cases):
        yield "No surrogate has been trained, so here are the solved cases themselves."
        names = material.cases.varied()
        yield Table.of(
            "Solved cases.", pd.DataFrame({name: material.cases[name] for name in (*names, *material.outputs)})
        )
        if len(errors := mesh_errors(material.store)):
            yield (
                "The largest estimated mesh error is "
                f"{errors.set_index('output')['worst_percent'][material.outputs].abs().max():.2g}%."
            )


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
        own = metrics["settings"]["surrogate"]
        learned = (
            "Outputs are learned as they are, from every load level, with levels one-hot."
            if own["method"] == "paper"
            else (
                "Positive outputs are learned as logarithms, those linear in the load per unit load, and "
                "materials by their moduli."
            )
        )
        yield (
            f"One in five {metrics['grouping']} was held out by a seeded draw. On the others, {own['repeats']} × "
            f"{own['folds']} grouped cross-validation chose each output's model, with all preprocessing "
            "fitted inside each "
            f"fold. {learned} The chosen model was refitted and scored once on the hold-out, with {own['bootstrap']:,} "
            "bootstrap resamples of whole groups. Prediction intervals are the "
            f"{100 * own['confidence']:g}% quantile of "
            "the cross-validation errors, each group counting equally."
        )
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
