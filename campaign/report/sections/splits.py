"""The section on the hip-stem paper's protocol."""

from functools import partial

import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure, Table
from osseo.campaign.report.figures import splits as figures
from osseo.campaign.report.sources import Material
from osseo.surrogate.data import unused
from osseo.surrogate.validation.random_splits import OURS

SHOWN_SEED = 4


def regressors(material: Material) -> Blocks:
    if (scores := material.tables.get("split_scores")) is None:
        return
    yield (
        f"Six regressors with scikit-learn's defaults, and Osseo's {OURS}, on seeded 70/30 splits. Errors "
        "are of values "
        "scaled to run from 0.1 to 1. That scaling sees the validation rows, so the saved surrogate owes nothing to it."
    )
    models = list(scores["model"].unique())

    def by_seed(column: str, *summaries: str) -> pd.DataFrame:
        table = scores.pivot(index="seed", columns="model", values=column)[models]
        table = pd.concat([table, table.agg(list(summaries))])
        return table.map(("{:.2f}" if "mean" in summaries else "{:.0f}").format).rename_axis("seed").reset_index()

    for column, caption in {"mape": "MAPE, %.", "rmse": "RMSE."}.items():
        yield Table.of(caption, by_seed(column, "mean", "std", "max", "min"), file="surrogate/split_scores.csv")
    theirs = scores[scores["model"] != OURS].groupby("model", sort=False).mean()
    shown, seed = [theirs["mape"].idxmin()], min(SHOWN_SEED, scores["seed"].max())
    if "monotone" in scores:
        yield Table.of(
            "Trend scores: 1 where every output is strictly monotone on every line of new designs.",
            by_seed("monotone", "sum"),
        )
        yield Table.of(
            "1 where a prediction for a new design is negative, in the output's own unit.", by_seed("negative", "sum")
        )
        shown.append(theirs.sort_values(["monotone", "negative", "mape"], ascending=[False, True, True]).index[0])
        yield (
            f"Of the six, {shown[0]} has the least error, and {shown[1]} the best trend with the fewest "
            "negative values."
        )

    def chosen(name: str) -> pd.DataFrame:
        table = material.drawn(name)
        return table[table["model"].isin([*shown, OURS]) & (table["seed"] == seed)]

    yield Figure(
        "split_validation",
        f"The validation rows of seed {seed}.",
        partial(figures.validation, chosen("split_validation")),
    )
    if "monotone" in scores:
        yield Figure(
            "split_trends",
            f"Predictions for the new designs, seed {seed}.",
            partial(figures.trends, chosen("split_trends")),
        )
    yield Figure(
        "split_timing", "Time to fit, to validate, and to predict the new designs.", partial(figures.timing, scores)
    )


def extrapolation(material: Material) -> Blocks:
    if (table := material.tables.get("extrapolation")) is None or not material.metrics:
        return
    errors = table.assign(error=100 * (table["predicted"] / table["solved"] - 1).abs())
    summary = errors.pivot_table("error", "model", "output", sort=False).rename_axis(columns=None)
    outputs = list(summary)
    model, mean, negative = (unused(name, outputs) for name in ("model", "mean", "negative values"))
    summary[mean] = summary.mean(axis=1)
    summary[negative] = (errors["predicted"] < 0).groupby(errors["model"]).sum()
    beyond = material.metrics["settings"]["analysis"]["extrapolate"]
    yield (
        "Each regressor is trained on the other cases, and predicts the "
        f"{len(table) // summary.shape[0] // table['output'].nunique()} with {beyond}."
    )
    yield material.new(
        "extrapolation_summary", summary.reset_index(names=model), "MAPE in percent, in the outputs' own units."
    )
    shown = material.drawn("extrapolation")
    shown = shown[shown["model"].isin([*summary[mean].drop(OURS).nsmallest(2).index, OURS])]
    yield Figure(
        "extrapolation",
        "The two best regressors, and Osseo's (surrogate/extrapolation.csv).",
        partial(figures.validation, shown),
    )
