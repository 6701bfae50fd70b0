"""These figures show the regressors of the random splits: on unseen rows, along a trend, and against the clock."""

import pandas as pd
from matplotlib.figure import Figure

from .style import COLOURS, legend, output_panels, panels, plain_log_ticks

_MARKERS = "os^D"
_LINE_STYLES = ("-", "--", ":")


def draw_validation(table: pd.DataFrame) -> Figure:
    """Draw a panel for each output, with a bar for each solved value and a marker for each model's prediction."""
    figure, outputs = output_panels(table)
    for panel, _, output_rows in outputs:
        for number, (model, rows) in enumerate(output_rows.groupby("model", sort=False)):
            x = range(1, len(rows) + 1)
            if number == 0:  # The solved values are the same for every model.
                panel.bar(x, rows["solved"], color="#d9dee3", label="solved")
            panel.plot(x, rows["predicted"], _MARKERS[number], color=COLOURS[number], markersize=4.5, label=model)
        panel.set(xlabel="unseen row")
        panel.locator_params("x", integer=True)
    legend(figure)
    return figure


def draw_trends(table: pd.DataFrame) -> Figure:
    """Draw a panel for each output, with each model's predictions along the first few lines of the trend."""
    figure, outputs = output_panels(table, size=(2.9, 2.9))
    for panel, _, output_rows in outputs:
        for colour, (model, rows) in zip(COLOURS, output_rows.groupby("model", sort=False), strict=False):
            for style, (line, points) in zip(_LINE_STYLES, rows.groupby("line", sort=False), strict=False):
                label = f"{model}, {line[:40]}" if line else model
                panel.plot(points["value"], points["extrapolated"], style, color=colour, marker=".", label=label)
        panel.set(xlabel=output_rows["input"].iloc[0])
    legend(figure)
    return figure


def draw_timing(scores: pd.DataFrame) -> Figure:
    """Draw each model's median time for each step, and their total."""
    milliseconds = 1000 * scores.groupby("model", sort=False).median().filter(like="_seconds")
    milliseconds["total"] = milliseconds.sum(axis=1)
    figure, (panel,) = panels([""], size=(6.5, 2.8))
    for marker, (step, values) in zip(_MARKERS, milliseconds.items(), strict=False):
        panel.plot(values, milliseconds.index, marker, label=step.removesuffix("_seconds"))
    panel.set(xscale="log", xlabel="milliseconds, the median over the splits")
    plain_log_ticks(panel.xaxis)
    panel.invert_yaxis()
    legend(figure)
    return figure
