"""What drives each output."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from . import legend, panels, plain_log

MOST_INPUTS = 10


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
    """One panel per input. Outputs share it as ratios to their own middle, or if not positive, in their own spread."""
    medians = curves.groupby("output")["median"]
    positive, middle = (curves["median"] > 0).all(), medians.transform("median")
    shown = curves["median"] / middle if positive else (curves["median"] - middle) / medians.transform("std")
    order = shown.groupby([curves["input"], curves["output"]]).std().groupby("input").max().nlargest(12).index
    figure, axes = panels(list(order))
    for panel, name in zip(axes, order, strict=True):
        for output in curves["output"].unique():
            own = curves[(curves["input"] == name) & (curves["output"] == output)]
            named = (own["level"] != "").any()
            panel.plot(
                own["level" if named else "value"], shown[own.index], "o:" if named else "-", markersize=4, label=output
            )
        if len(own) <= 6 and not named:
            panel.set_xticks(own["value"])
        panel.set(ylabel="ratio to the usual value" if positive else "standard deviations")
        if positive:
            panel.set_yscale("log")
            plain_log(panel.yaxis)
    legend(figure)
    return figure
