"""The regressors of the random splits: on validation rows, along a trend, and against the clock."""

import pandas as pd
from matplotlib.figure import Figure

from .style import COLOURS, legend, panels, plain_log


def validation(table: pd.DataFrame) -> Figure:
    groups = table.groupby("output", sort=False)
    figure, axes = panels(list(groups.groups))
    for panel, (_, own) in zip(axes, groups, strict=True):
        for number, (model, rows) in enumerate(own.groupby("model", sort=False)):
            order = range(1, len(rows) + 1)
            if not number:
                panel.bar(order, rows["solved"], color="#d9dee3", label="solved")
            panel.plot(order, rows["predicted"], "os^"[number], color=COLOURS[number], markersize=4.5, label=model)
        panel.set(xlabel="unseen row")
        panel.locator_params("x", integer=True)
    legend(figure)
    return figure


def trends(table: pd.DataFrame) -> Figure:
    groups = table.groupby("output", sort=False)
    figure, axes = panels(list(groups.groups), size=(2.9, 2.9))
    for panel, (_, own) in zip(axes, groups, strict=True):
        for colour, (model, rows) in zip(COLOURS, own.groupby("model", sort=False), strict=False):
            for style, (line, points) in zip(("-", "--", ":"), rows.groupby("line", sort=False), strict=False):
                label = f"{model}, {line:.40}" if line else model
                panel.plot(points["value"], points["extrapolated"], style, color=colour, marker=".", label=label)
        panel.set(xlabel=own["input"].iloc[0])
    legend(figure)
    return figure


def timing(scores: pd.DataFrame) -> Figure:
    times = 1000 * scores.groupby("model", sort=False).median().filter(like="_seconds")
    figure, (panel,) = panels([""], size=(6.5, 2.8))
    for number, (stage, values) in enumerate(times.assign(total=times.sum(axis=1)).items()):
        panel.plot(values, times.index, "os^D"[number], label=stage.removesuffix("_seconds"))
    panel.set(xscale="log", xlabel="milliseconds, the median over the splits")
    plain_log(panel.xaxis)
    panel.invert_yaxis()
    legend(figure)
    return figure
