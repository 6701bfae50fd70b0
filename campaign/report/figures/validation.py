"""These figures show how well the models do: over the folds, on the held-out cases, and with fewer cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .style import COLOURS, GREY, legend, output_panels, panels, plain_log_ticks, with_unit

SHORT_NAMES = {"random-forest": "RF", "xgboost": "XGB", "svr": "SVR", "gaussian-process": "GP", "decision-tree": "tree"}
MOST_BRACKETS = 3
"""These are all the pairs of three models or, of more models, the best against the next three."""
MOST_POINTS = 3000
"""A parity plot shows at most this many points."""
MANY_POINTS = 200
"""More points than this are drawn as pixels, which keeps a PDF small."""
_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
_NOT_SIGNIFICANT = "ns"


def draw_cross_validation(summary: pd.DataFrame, tests: pd.DataFrame | None) -> Figure:
    """Draw a panel for each output, with each model's mean loss, its deviation over the folds, and pairwise tests."""
    figure, outputs = output_panels(summary)
    for panel, output, rows in outputs:
        loss = "mape" if np.allclose(rows["loss"], rows["mape"]) else "rmse"
        models = list(rows["model"])
        deviations = rows[f"{loss}_sd"]
        labels = [SHORT_NAMES.get(model, model) for model in models]
        colours = np.where(rows["selected"], COLOURS[0], "#b8c2cc")
        panel.bar(labels, rows[loss], yerr=deviations, color=colours, capsize=3)
        if tests is not None:
            _draw_brackets(panel, tests[tests["output"] == output], models, top=(rows[loss] + deviations).max())
        panel.set(ylabel="MAPE, %" if loss == "mape" else "RMSE", ylim=0)
    return figure


def _draw_brackets(panel: Axes, pairs: pd.DataFrame, models: list[str], top: float) -> None:
    """Join the first pairs of models by brackets above the `top` of their bars, each marked with its significance."""
    for number, pair in enumerate(pairs.head(MOST_BRACKETS).itertuples()):
        ends = (models.index(pair.better), models.index(pair.worse))
        height = top * (1.08 + 0.13 * number)
        panel.plot(np.repeat(ends, 2), height - top * np.array([0.03, 0, 0, 0.03]), color=GREY, linewidth=0.8)
        mark = next((stars for limit, stars in _STARS.items() if pair.p_holm < limit), _NOT_SIGNIFICANT)
        lift = 0.02 if mark == _NOT_SIGNIFICANT else -0.015  # Asterisks sit higher on their line than letters do.
        panel.text(sum(ends) / 2, height + top * lift, mark, ha="center", fontsize=8)


def parity_sample(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return as many random rows of each output as a parity plot shows."""
    by_output = predictions.groupby("output", sort=False)
    return pd.concat(rows.sample(min(len(rows), MOST_POINTS), random_state=0) for _, rows in by_output)


def draw_parity(
    predictions: pd.DataFrame, units: Mapping[str, str], columns: tuple[str, str] = ("solved", "predicted")
) -> Figure:
    """Draw a panel for each output, with the second of the columns against the first, and the line of equality."""
    x, y = columns
    figure, outputs = output_panels(predictions, size=(2.9, 2.8))
    for panel, output, rows in outputs:
        values = rows[[x, y]].to_numpy()
        if len(values) > MANY_POINTS:
            panel.plot(*values.T, ".", markersize=2.5, alpha=0.5, rasterized=True)
        else:
            panel.plot(*values.T, ".", markersize=7)
        low = values.min()
        high = values.max()
        panel.plot([low, high], [low, high], "--", color=GREY, linewidth=0.8)
        unit = units.get(output, "")
        panel.set(xlabel=with_unit(x, unit), ylabel=with_unit(y, unit))
        if 0 < 50 * low < high:
            panel.set(xscale="log", yscale="log")
            plain_log_ticks(panel.xaxis)
            plain_log_ticks(panel.yaxis)
    return figure


def draw_group_errors(errors: pd.DataFrame) -> Figure:
    """Draw a strip for each output, with a dot for each held-out group's MAPE and a line at their median."""
    by_output = errors.dropna(subset="mape").groupby("output", sort=False)["mape"]
    figure, (panel,) = panels([""], size=(7, 0.6 + 0.32 * len(by_output)))
    for strip, (_, mape) in enumerate(by_output):
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(mape))
        panel.plot(mape, strip + jitter, ".", color=COLOURS[0], alpha=0.6, rasterized=len(mape) > MANY_POINTS)
        panel.plot([mape.median(), mape.median()], [strip - 0.35, strip + 0.35], color="black")
    outputs = list(by_output.groups)
    panel.set(yticks=range(len(outputs)), yticklabels=outputs, xlabel="MAPE of a held-out group, %", xlim=0)
    panel.invert_yaxis()
    return figure


def draw_learning_curve(curve: pd.DataFrame) -> Figure:
    """Draw R², RMSE and MAPE against the number of groups, with a line for each output."""
    figure, axes = panels(["median R²", "RMSE, as a share of its first value", "MAPE, %"], size=(3.5, 2.9))
    r2_panel, rmse_panel, mape_panel = axes
    for output, rows in curve.groupby("output", sort=False):
        groups = rows["groups"]
        (line,) = r2_panel.plot(groups, rows["r2_median"].clip(lower=0), "o-", markersize=4, label=output)
        colour = line.get_color()
        below_zero = groups[rows["r2_median"] < 0]
        r2_panel.plot(below_zero, np.zeros(len(below_zero)), "v", markersize=9, color=colour)
        rmse_panel.plot(groups, rows["rmse"] / rows["rmse"].iloc[0], "o-", markersize=4, color=colour)
        mape_panel.plot(groups, rows["mape"], "o-", markersize=4, color=colour)
    for panel in axes:
        panel.set(xlabel="development groups")
    rmse_panel.set_ylim(0)
    if (curve["mape"] > 0).all():
        mape_panel.set_yscale("log")
        plain_log_ticks(mape_panel.yaxis)
    legend(figure)
    return figure
