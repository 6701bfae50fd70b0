"""The design, and matrices of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import COLOURS, panels


def distributions(counts: Mapping[str, pd.Series]) -> Figure:
    """One panel per title, from the number of cases at each value."""
    figure, axes = panels(list(counts), size=(2.9, 2.0))
    for panel, one in zip(axes, counts.values(), strict=True):
        if not pd.api.types.is_numeric_dtype(one.index):
            panel.bar(range(len(one)), one, color=COLOURS[0], tick_label=one.index)
            panel.tick_params(axis="x", rotation=90 * (sum(map(len, one.index)) > 32))
        elif len(one) <= 8:
            panel.bar(range(len(one)), one, color=COLOURS[0], tick_label=[f"{value:.3g}" for value in one.index])
        elif len(one) <= 100 and one.min() > 1:
            panel.vlines(one.index, 0, one, color=COLOURS[0])
        else:
            panel.hist(one.index, 10, weights=one, color=COLOURS[0], edgecolor="white")
        panel.set(ylabel="cases", ylim=0)
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def correlation_matrix(matrix: pd.DataFrame, inputs: int) -> Figure:
    """Black lines part the first `inputs` names from the outputs."""
    side = 2.4 + 0.4 * len(matrix)
    figure, (panel,) = panels([""], size=(side + 0.9, side - 0.6))
    image = annotated(panel, matrix.to_numpy(), list(matrix), list(matrix), "{:.2f}", cmap="RdBu_r", vmin=-1, vmax=1)
    panel.set_xticks(range(len(matrix)), list(matrix), rotation=40, ha="right", rotation_mode="anchor")
    panel.axhline(inputs - 0.5, color="black")
    panel.axvline(inputs - 0.5, color="black")
    figure.colorbar(image, shrink=0.7, label="Spearman's ρ").ax.tick_params(labelsize=8)
    return figure


def annotated(
    panel: Any, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], form: str, **colours: Any
) -> Any:
    image = panel.imshow(values, **colours)
    panel.set(xticks=range(len(columns)), xticklabels=columns, yticks=range(len(rows)), yticklabels=rows)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if abs(value) > 0.6 * np.abs(values).max() else "black"
        panel.text(
            column, row, form.format(value), ha="center", va="center", fontsize=7.5, color=colour, in_layout=False
        )
    return image
