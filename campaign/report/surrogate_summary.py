"""The surrogate's share of the report's first and last sections."""

from collections.abc import Mapping
from typing import Any

from ..printing import surrogates as printing
from .blocks import Alert, Blocks, Table
from .material import Material


def answer(material: Material, metrics: Mapping[str, Any]) -> Blocks:
    state = material.status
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


def method(metrics: Mapping[str, Any]) -> Blocks:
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
