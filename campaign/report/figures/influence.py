"""These figures show what drives each output."""

from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osseo.surrogate.data import FEWEST_NODES

from .style import legend, output_panels, panels, plain_log_ticks

MOST_BARS = 10
"""A panel has bars for this many inputs."""
MOST_CURVE_PANELS = 12
MOST_TICKED_VALUES = 6
"""A curve with at most this many values has a tick at each."""
_DASHES = ((1, 0), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (2.5, 2.5))
_MARKERS = "os^Dv<>"
_CHANGES = ["change", "change_low", "change_high"]


class _LineStyle(NamedTuple):
    """Each output has its own dashes and hollow marker, so that outputs with the same curve all show."""

    dashes: tuple[float, ...]
    marker: str


def draw_shares(table: pd.DataFrame, columns: Mapping[str, str], label: str) -> Figure:
    """Draw a panel for each output, in which each input has a bar for each of the columns, given with their legends."""
    shown = table.groupby("output", sort=False).head(MOST_BARS)
    most_inputs = shown["output"].value_counts().max()
    figure, outputs = output_panels(shown, columns=3, size=(3.8, 0.9 + 0.2 * most_inputs))
    height = 0.8 / len(columns)
    for panel, _, rows in outputs:
        for number, (column, name) in enumerate(columns.items()):
            positions = np.arange(len(rows)) + height * (number + 0.5) - 0.4
            panel.barh(positions, rows[column].clip(lower=0), height, label=name)
        panel.set(yticks=range(len(rows)), yticklabels=rows["input"], xlabel=label)
        panel.invert_yaxis()
    if len(columns) > 1:
        legend(figure)
    return figure


def draw_response_curves(curves: pd.DataFrame) -> Figure:
    """Draw a panel for each of the most influential inputs, with each output's change and its interval.

    Outputs share a panel as ratios or, if some are not positive, each in units of its own largest change.
    """
    as_ratios = curves["relative"].all()
    if not as_ratios:
        curves = _in_units_of_largest_change(curves)
    effects = curves.groupby(["input", "output"])["change"].std().fillna(0)
    inputs = list(effects.groupby("input").max().nlargest(MOST_CURVE_PANELS).index)
    styles = dict(zip(curves["output"].unique(), map(_LineStyle, cycle(_DASHES), cycle(_MARKERS)), strict=False))
    figure, axes = panels(inputs)
    for panel, name in zip(axes, inputs, strict=True):
        rows = curves[curves["input"] == name]
        has_levels = (rows["level"] != "").any()
        for output, curve in rows.groupby("output", sort=False):
            _draw_curve(panel, curve, has_levels, output, styles[output])
        values = rows["value"].unique()
        if len(values) <= MOST_TICKED_VALUES and not has_levels:
            panel.set_xticks(values)
        panel.set(ylabel="ratio to the middle value" if as_ratios else "share of the largest change")
        if as_ratios and (curves["change_low"] > 0).all():
            panel.set_yscale("log")
            plain_log_ticks(panel.yaxis)
    legend(figure)
    return figure


def _in_units_of_largest_change(curves: pd.DataFrame) -> pd.DataFrame:
    """Return the curves with every change as a difference, divided by the largest of its output."""
    no_change = curves["relative"].astype(float)  # That is 1 for a ratio, and 0 for a difference.
    differences = curves[_CHANGES].sub(no_change, axis=0)
    largest = differences["change"].abs().groupby(curves["output"]).transform("max")
    return curves.assign(**differences.div(largest.where(largest > 1e-12, 1), axis=0))


def _draw_curve(panel: Axes, curve: pd.DataFrame, has_levels: bool, output: str, style: _LineStyle) -> None:
    """Draw a line with a band or, where nothing is predicted between the values, markers with bars."""
    x = curve["level"] if has_levels else curve["value"]
    change, low, high = curve[_CHANGES].to_numpy().T
    (line,) = panel.plot(x, change, linewidth=1.4, fillstyle="none", label=output)
    if has_levels or len(curve) < FEWEST_NODES:
        line.set(linestyle=":", marker=style.marker)
        panel.vlines(x, low, high, color=line.get_color(), alpha=0.3, linewidth=4)
    else:
        line.set_dashes(style.dashes)
        panel.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
