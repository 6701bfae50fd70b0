"""The surrogate's share of the report's first and last sections."""

from collections.abc import Mapping
from typing import Any

from osseo.campaign.cli.printing import surrogates as printing
from osseo.campaign.report.blocks import Alert, Blocks, Table
from osseo.campaign.report.sources import Material


def answer(material: Material, metrics: Mapping[str, Any]) -> Blocks:
    state = material.status
    if state and metrics["cases"] != state.done:
        yield Alert(f"The surrogate was made when {metrics['cases']:,} cases were done. Run osseo train to use all.")
    header, table = printing.accuracy(metrics)
    caption = printing.protocol(metrics)
    if "mesh error %" in header:
        caption += " The mesh error is the worst of the checked cases."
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
    if metrics["held_out_groups"]:
        test = "scored once on the hold-out"
    else:
        test = "scored by leaving out each group in turn, as the draw had held out none"
    if "remarks" in metrics:
        intervals = (
            "A prediction interval is a multiple of a Gaussian process's standard deviation, which grows away from the "
            f"cases. The multiple is the one that held {100 * own['confidence']:g}% of the cross-validation errors, "
            "each group counting equally."
        )
    else:
        intervals = (
            f"Prediction intervals are the {100 * own['confidence']:g}% quantile of the cross-validation errors."
        )
    yield (
        f"The groups were {metrics['grouping']}, and a seeded draw held out each with a chance of one in five. On the "
        f"others, {own['repeats']} × {own['folds']} grouped cross-validation chose each output's model, with all "
        f"preprocessing fitted inside each fold. {learned} The chosen model was refitted and {test}, with "
        f"{own['bootstrap']:,} bootstrap resamples of whole groups. {intervals}"
    )
    if crossed := metrics.get("crossed"):
        yield (
            f"The cases repeat their values of {', '.join(crossed)}. Each value was also left out as a whole, and the "
            "errors there, scaled to the distance at which new designs lie from the solved values, were added to the "
            "scores and the intervals."
        )
