"""These figures show how the inputs are distributed, and how inputs and outputs correlate."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import COLOURS, heat_map, panels

MOST_BARS = 8
MOST_STEMS = 100
MOST_LABEL_CHARACTERS = 32
"""The names of levels are turned upright if together they are longer than this."""


def draw_distributions(counts: Mapping[str, pd.Series]) -> Figure:
    """Draw a panel for each title, from the number of cases at each value."""
    figure, axes = panels(list(counts), size=(2.9, 2.0))
    for panel, cases in zip(axes, counts.values(), strict=True):
        _draw_distribution(panel, cases)
        panel.set(ylabel="cases", ylim=0)
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def _draw_distribution(panel: Axes, cases: pd.Series) -> None:
    """Draw bars for levels or a few numbers, stems for more numbers that are all repeated, and else a histogram."""
    values = cases.index
    colour = COLOURS[0]
    if not pd.api.types.is_numeric_dtype(values):
        panel.bar(range(len(values)), cases, color=colour, tick_label=values)
        panel.tick_params(axis="x", rotation=90 if sum(map(len, values)) > MOST_LABEL_CHARACTERS else 0)
    elif len(values) <= MOST_BARS:
        panel.bar(range(len(values)), cases, color=colour, tick_label=[f"{value:.3g}" for value in values])
    elif len(values) <= MOST_STEMS and cases.min() > 1:
        panel.vlines(values, 0, cases, color=colour)
    else:
        panel.hist(values, bins=10, weights=cases, color=colour, edgecolor="white")


def draw_correlation_matrix(matrix: pd.DataFrame, input_count: int) -> Figure:
    """Draw the matrix, with black lines between the inputs, which come first, and the outputs."""
    names = list(matrix)
    side = 2.4 + 0.4 * len(names)
    figure, (panel,) = panels([""], size=(side + 0.9, side - 0.6))
    image = heat_map(panel, matrix.to_numpy(), names, number_format=".2f", colour_map="RdBu_r", limits=(-1, 1))
    panel.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    panel.axhline(input_count - 0.5, color="black")
    panel.axvline(input_count - 0.5, color="black")
    figure.colorbar(image, shrink=0.7, label="Spearman's ρ").ax.tick_params(labelsize=8)
    return figure
