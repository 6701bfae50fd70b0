"""These sections of the report follow the hip-stem paper: regressors on random splits, and how they extrapolate."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure, Table, surrogate_file
from osseo.campaign.report.figures.splits import draw_timing, draw_trends, draw_validation
from osseo.campaign.report.sources import Sources, drawn_rows
from osseo.surrogate.data import unused
from osseo.surrogate.validation.random_splits import OSSEO_REGRESSOR, SCALED_RANGE

SHOWN_SEED = 4
"""The figures show the split with this seed, or the last if there are fewer."""


def regressors(sources: Sources) -> Blocks:
    """Yield the scores of each regressor on each split, and figures of the best ones."""
    tables = sources.study_tables
    scores = tables.split_scores
    if scores is None:
        return
    low, high = SCALED_RANGE
    yield (
        f"Six regressors with scikit-learn's defaults, and Osseo's {OSSEO_REGRESSOR}, on seeded 70/30 splits. "
        f"Errors are of values scaled to run from {low:g} to {high:g}. "
        "That scaling sees the validation rows, so the saved surrogate owes nothing to it."
    )
    for column, caption in {"mape": "MAPE, %.", "rmse": "RMSE."}.items():
        by_seed = _by_seed(scores, column, ["mean", "std", "max", "min"], decimals=2)
        yield Table.of(caption, by_seed, file=surrogate_file("split_scores"))

    means = scores[scores["model"] != OSSEO_REGRESSOR].groupby("model", sort=False).mean()
    most_accurate = means["mape"].idxmin()
    shown = [most_accurate, OSSEO_REGRESSOR]
    if "monotone" in scores:
        caption = "Trend scores: 1 where every output is strictly monotone on every line of new designs."
        yield Table.of(caption, _by_seed(scores, "monotone", ["sum"], decimals=0))
        caption = "1 where a prediction for a new design is negative, in the output's own unit."
        yield Table.of(caption, _by_seed(scores, "negative", ["sum"], decimals=0))
        steadiest = means.sort_values(["monotone", "negative", "mape"], ascending=[False, True, True]).index[0]
        shown.append(steadiest)
        yield (
            f"Of the six, {most_accurate} has the least error, and {steadiest} the best trend with the fewest "
            "negative values."
        )

    seed = min(SHOWN_SEED, scores["seed"].max())
    if tables.split_validation is not None:
        draw = partial(draw_validation, _shown_rows(tables.split_validation, shown, seed))
        yield Figure("split_validation", f"The validation rows of seed {seed}.", draw)
    if tables.split_trends is not None:
        draw = partial(draw_trends, _shown_rows(tables.split_trends, shown, seed))
        yield Figure("split_trends", f"Predictions for the new designs, seed {seed}.", draw)
    caption = "Time to fit, to validate, and to predict the new designs."
    yield Figure("split_timing", caption, partial(draw_timing, scores))


def _by_seed(scores: pd.DataFrame, column: str, statistics: list[str], decimals: int) -> pd.DataFrame:
    """Return one score as text, with a column for each model, and a row for each seed and then for each statistic."""
    table = scores.pivot(index="seed", columns="model", values=column)[list(scores["model"].unique())]
    table = pd.concat([table, table.agg(statistics)])
    return table.map(lambda value: f"{value:.{decimals}f}").rename_axis("seed").reset_index()


def _shown_rows(table: pd.DataFrame, models: Sequence[str], seed: int) -> pd.DataFrame:
    rows = drawn_rows(table)
    return rows[rows["model"].isin(models) & (rows["seed"] == seed)]


def extrapolation(sources: Sources) -> Blocks:
    """Yield each regressor's errors on the cases that meet `analysis.extrapolate`, and a figure of the best."""
    table = sources.study_tables.extrapolation
    if table is None or not sources.metrics:
        return
    errors = table.assign(error=100 * (table["predicted"] / table["solved"] - 1).abs())
    summary = errors.pivot_table("error", "model", "output", sort=False).rename_axis(columns=None)
    outputs = list(summary)
    mean_column = unused("mean", outputs)
    summary[mean_column] = summary.mean(axis=1)
    summary[unused("negative values", outputs)] = (table["predicted"] < 0).groupby(table["model"]).sum()

    cases = len(table) // len(summary) // table["output"].nunique()
    condition = sources.metrics.study.analysis.extrapolate
    yield f"Each regressor is trained on the other cases, and predicts the {cases} with {condition}."
    caption = "MAPE in percent, in the outputs' own units."
    yield Table.new("extrapolation_summary", caption, summary.reset_index(names=unused("model", outputs)))

    best_two = summary[mean_column].drop(OSSEO_REGRESSOR).nsmallest(2).index
    rows = drawn_rows(table)
    draw = partial(draw_validation, rows[rows["model"].isin([*best_two, OSSEO_REGRESSOR])])
    yield Figure("extrapolation", f"The two best regressors, and Osseo's ({surrogate_file('extrapolation')}).", draw)
