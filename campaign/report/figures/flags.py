"""Solved flags against predicted ones."""

import pandas as pd
from matplotlib.figure import Figure

from osseo.surrogate.trained.flags import ZONES

from .inputs import annotated
from .style import legend, panels, plain_log

_ZONE_COLOURS = ("#cfe3f3", "#d5ecd9", "#fbeec1", "#f5cfc6")


def examples(table: pd.DataFrame, output: str) -> Figure:
    figure, (zones, flags) = panels([output, "flag"], size=(4.6, 3.0))
    cases = range(1, len(table) + 1)
    values = table[[f"{output} solved", f"{output} predicted"]].to_numpy()
    limits = table[["disuse_limit", "mild_limit", "overload_limit"]].to_numpy()
    positive = min(values.min(), limits.min()) > 0
    floor = min(values.min(), limits.min()) / 2 if positive else min(0, 1.1 * values.min())
    edges = [floor, *limits.T, 1.6 * max(values.max(), limits.max())]
    for name, colour, low, high in zip(ZONES, _ZONE_COLOURS, edges, edges[1:], strict=False):
        zones.bar(cases, high - low, 0.9, low, color=colour, label=name)
    for panel, (solved, predicted) in {zones: values.T, flags: (table["solved_flag"], table["predicted_flag"])}.items():
        panel.vlines(cases, solved, predicted, color="#444", linewidth=0.8)
        panel.plot(cases, solved, "o", color="black", markersize=5, label="solved")
        panel.plot(cases, predicted, "D", color="#d55e00", fillstyle="none", markersize=8, label="predicted")
        panel.set(xticks=cases, xlabel="example")
    flags.set(yticks=range(4), ylim=(-0.4, 3.4))
    if positive:
        zones.set(yscale="log", ylim=(floor, edges[-1]))
        plain_log(zones.yaxis)
    legend(figure)
    return figure


def confusion(table: pd.DataFrame) -> Figure:
    figure, (panel,) = panels([""], size=(3.6, 3.0))
    annotated(panel, table.drop(columns="solved").to_numpy(), list("0123"), list("0123"), "{:,}", cmap="Blues")
    panel.set(xlabel="predicted flag", ylabel="solved flag")
    return figure
