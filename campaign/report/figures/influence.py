"""What drives each output."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from osseo.surrogate.data import FEWEST_NODES

from .style import legend, panels, plain_log

MOST_INPUTS = 10
_DASHES = ((1, 0), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (2.5, 2.5))
_MARKERS = "os^Dv<>"


def shares(table: pd.DataFrame, columns: dict[str, str], label: str) -> Figure:
    """One panel per output, with a bar per input for each of the columns, given with their names."""
    groups = table.groupby("output", sort=False).head(MOST_INPUTS).groupby("output", sort=False)
    figure, axes = panels(list(groups.groups), 3, (3.8, 0.9 + 0.2 * groups.size().max()))
    for panel, (_, own) in zip(axes, groups, strict=True):
        height = 0.8 / len(columns)
        for number, (column, name) in enumerate(columns.items()):
            panel.barh(
                np.arange(len(own)) + height * (number + 0.5) - 0.4, own[column].clip(lower=0), height, label=name
            )
        panel.set(yticks=range(len(own)), yticklabels=own["input"], xlabel=label)
        panel.invert_yaxis()
    if len(columns) > 1:
        legend(figure)
    return figure


def response_curves(curves: pd.DataFrame) -> Figure:
    """One panel per input, with each output's change and its interval.

    Outputs share a panel as ratios or, if some are not positive, each in units of its own largest change.
    """
    changes, relative = curves[["change", "change_low", "change_high"]], curves["relative"].all()
    if not relative:
        changes = changes.sub(curves["relative"].astype(float), axis=0)
        largest = changes["change"].abs().groupby(curves["output"]).transform("max")
        changes = changes.div(largest.where(largest > 1e-12, 1), axis=0)
    effects = changes["change"].groupby([curves["input"], curves["output"]]).std().fillna(0)
    order = effects.groupby("input").max().nlargest(12).index
    outputs = curves["output"].unique()
    # Each output has its own dashes and hollow marker, so that outputs with the same curve all show.
    styles = dict(zip(outputs, zip(cycle(_DASHES), cycle(_MARKERS)), strict=False))
    figure, axes = panels(list(order))
    for panel, name in zip(axes, order, strict=True):
        for output, own in curves[curves["input"] == name].groupby("output", sort=False):
            dashes, marker = styles[output]
            named, (change, low, high) = (own["level"] != "").any(), changes.loc[own.index].to_numpy().T
            along, dotted = own["level" if named else "value"], named or len(own) < FEWEST_NODES
            style = {"linestyle": ":", "marker": marker} if dotted else {"dashes": dashes}
            (line,) = panel.plot(along, change, linewidth=1.4, fillstyle="none", label=output, **style)
            if dotted:
                panel.vlines(along, low, high, color=line.get_color(), alpha=0.3, linewidth=4)
            else:
                panel.fill_between(along, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        if len(own) <= 6 and not named:
            panel.set_xticks(own["value"])
        panel.set(ylabel="ratio to the middle value" if relative else "share of the largest change")
        if relative and (changes["change_low"] > 0).all():
            panel.set_yscale("log")
            plain_log(panel.yaxis)
    legend(figure)
    return figure
