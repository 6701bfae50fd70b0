"""These figures compare solved flags with predicted ones."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osseo.surrogate import FLAGS
from osseo.surrogate.trained.flags import ZONES

from .style import GREY, heat_map, legend, panels, plain_log_ticks

_ZONE_COLOURS = ("#cfe3f3", "#d5ecd9", "#fbeec1", "#f5cfc6")


def draw_examples(table: pd.DataFrame, output: str) -> Figure:
    """Draw each example's solved and predicted value among its zones, and its two flags."""
    figure, (zone_panel, flag_panel) = panels([output, "flag"], size=(4.6, 3.0))
    numbers = range(1, len(table) + 1)
    values = table[[f"{output} solved", f"{output} predicted"]].to_numpy()
    limits = table[["disuse_limit", "mild_limit", "overload_limit"]].to_numpy()
    least = min(values.min(), limits.min())
    logarithmic = least > 0
    bottom = least / 2 if logarithmic else min(0, 1.1 * values.min())
    top = 1.6 * max(values.max(), limits.max())
    for zone, colour, (low, high) in zip(ZONES, _ZONE_COLOURS, pairwise([bottom, *limits.T, top]), strict=True):
        zone_panel.bar(numbers, high - low, width=0.9, bottom=low, color=colour, label=zone)
    _draw_pairs(zone_panel, numbers, *values.T)
    _draw_pairs(flag_panel, numbers, table["solved_flag"], table["predicted_flag"])
    flag_panel.set(yticks=range(len(FLAGS)), ylim=(-0.4, 3.4))
    if logarithmic:
        zone_panel.set(yscale="log", ylim=(bottom, top))
        plain_log_ticks(zone_panel.yaxis)
    legend(figure)
    return figure


def _draw_pairs(panel: Axes, numbers: range, solved: np.ndarray, predicted: np.ndarray) -> None:
    panel.vlines(numbers, solved, predicted, color=GREY, linewidth=0.8)
    panel.plot(numbers, solved, "o", color="black", markersize=5, label="solved")
    panel.plot(numbers, predicted, "D", color="#d55e00", fillstyle="none", markersize=8, label="predicted")
    panel.set(xticks=numbers, xlabel="example")


def draw_confusion(table: pd.DataFrame) -> Figure:
    """Draw the confusion matrix of the flags."""
    figure, (panel,) = panels([""], size=(3.6, 3.0))
    labels = [str(flag) for flag in range(len(FLAGS))]
    heat_map(panel, table.drop(columns="solved").to_numpy(), labels, number_format=",", colour_map="Blues")
    panel.set(xlabel="predicted flag", ylabel="solved flag")
    return figure
