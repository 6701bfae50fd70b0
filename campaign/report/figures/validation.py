"""How well the surrogates do: over folds, on the hold-out, and with fewer cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .style import COLOURS, legend, panels, plain_log

SHORT_NAMES = {"random-forest": "RF", "xgboost": "XGB", "svr": "SVR", "gaussian-process": "GP", "decision-tree": "tree"}
MOST_POINTS = 3000
_STARS = {0.001: "***", 0.01: "**", 0.05: "*", np.inf: "ns"}


def cross_validation(summary: pd.DataFrame, tests: pd.DataFrame | None) -> Figure:
    """Mean loss and its deviation over folds. With up to three models every pair is bracketed, else the best's."""
    groups = summary.groupby("output", sort=False)
    figure, axes = panels(list(groups.groups))
    for panel, (output, own) in zip(axes, groups, strict=True):
        loss = "mape" if np.allclose(own["loss"], own["mape"]) else "rmse"
        models, top = list(own["model"]), (own[loss] + own[f"{loss}_sd"]).max()
        colours = np.where(own["selected"], COLOURS[0], "#b8c2cc")
        panel.bar(
            [SHORT_NAMES.get(name, name) for name in models],
            own[loss],
            yerr=own[f"{loss}_sd"],
            color=colours,
            capsize=3,
        )
        pairs = () if tests is None else tests[tests["output"] == output].head(3).itertuples()
        for level, pair in enumerate(pairs):
            ends, height = (models.index(pair.better), models.index(pair.worse)), top * (1.08 + 0.13 * level)
            panel.plot(np.repeat(ends, 2), height - top * np.array([0.03, 0, 0, 0.03]), color="#444", linewidth=0.8)
            stars = next(text for limit, text in _STARS.items() if pair.p_holm < limit)
            panel.text(
                np.mean(ends), height + top * (0.02 if stars == "ns" else -0.015), stars, ha="center", fontsize=8
            )
        panel.set(ylabel="MAPE, %" if loss == "mape" else "RMSE", ylim=0)
    return figure


def plotted(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return as many random rows of each output as a parity plot can show."""
    groups = predictions.groupby("output", sort=False)
    return pd.concat(own.sample(min(len(own), MOST_POINTS), random_state=0) for _, own in groups)


def parity(
    predictions: pd.DataFrame, units: Mapping[str, str], columns: tuple[str, str] = ("solved", "predicted")
) -> Figure:
    groups = predictions.groupby("output", sort=False)
    figure, axes = panels(list(groups.groups), size=(2.9, 2.8))
    for panel, (output, own) in zip(axes, groups, strict=True):
        values = own[list(columns)].to_numpy()
        low, high, unit = values.min(), values.max(), f", {units[output]}" * bool(units[output])
        many = len(values) > 200
        panel.plot(*values.T, ".", markersize=2.5 if many else 7, alpha=0.5 if many else 1, rasterized=many)
        panel.plot([low, high], [low, high], "--", color="#444", linewidth=0.8)
        panel.set(xlabel=columns[0] + unit, ylabel=columns[1] + unit)
        if 0 < 50 * low < high:
            panel.set(xscale="log", yscale="log")
            plain_log(panel.xaxis)
            plain_log(panel.yaxis)
    return figure


def group_errors(errors: pd.DataFrame) -> Figure:
    groups = errors.dropna(subset="mape").groupby("output", sort=False)
    figure, (panel,) = panels([""], size=(7, 0.6 + 0.32 * len(groups)))
    for row, (_, own) in enumerate(groups):
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
        panel.plot(own["mape"], row + jitter, ".", color=COLOURS[0], alpha=0.6, rasterized=len(own) > 200)
        panel.plot([own["mape"].median()] * 2, [row - 0.35, row + 0.35], color="black")
    panel.set(yticks=range(len(groups)), yticklabels=list(groups.groups), xlabel="MAPE of a held-out group, %", xlim=0)
    panel.invert_yaxis()
    return figure


def learning_curve(curve: pd.DataFrame) -> Figure:
    figure, axes = panels(["median R²", "RMSE, as a share of its first value", "MAPE, %"], size=(3.5, 2.9))
    for output, own in curve.groupby("output", sort=False):
        (line,) = axes[0].plot(own["groups"], own["r2_median"].clip(lower=0), "o-", markersize=4, label=output)
        below = own[own["r2_median"] < 0]
        axes[0].plot(below["groups"], np.zeros(len(below)), "v", markersize=9, color=line.get_color())
        axes[1].plot(own["groups"], own["rmse"] / own["rmse"].iloc[0], "o-", markersize=4, color=line.get_color())
        axes[2].plot(own["groups"], own["mape"], "o-", markersize=4, color=line.get_color())
    for panel in axes:
        panel.set(xlabel="development groups")
    axes[1].set_ylim(0)
    if (curve["mape"] > 0).all():
        axes[2].set_yscale("log")
        plain_log(axes[2].yaxis)
    legend(figure)
    return figure
