"""This figure shows the outputs of a convergence sweep against the size of the mesh."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from matplotlib.typing import ColorType

from osseo.solver.convergence import rounded_up

from .style import GREY, legend, output_panels

MOST_NAMED_CASES = 4
"""With more cases than this, there is no room to name each."""


def draw_convergence(values: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    """Draw a panel for each output. Each case is relative to its finest mesh, since cases can differ sixty-fold."""
    has_nodes = values["nodes"].all()
    values = values.assign(x=values["nodes"] if has_nodes else 1 / values["size_factor"])
    named = values["case"].nunique() <= MOST_NAMED_CASES
    estimate_of = estimates.set_index(["case", "output"])
    figure, outputs = output_panels(values, size=(2.9, 2.8))
    for panel, output, rows in outputs:
        panel.set_title(f"{output}\n{_summary(estimates[estimates['output'] == output])}".strip(), fontsize=9.5)
        by_case = rows.groupby("case")["value"]
        falling = (by_case.first().abs() >= by_case.last().abs()).all()
        for case, sequence in rows.groupby("case", sort=False):
            colour = _draw_sequence(panel, sequence, estimate_of.loc[case, output], f"case {case}" if named else None)
            if named:
                _note_finest(panel, sequence, colour, at_top=falling)  # Falling lines end at the bottom.
        xlabel = "nodes" if has_nodes else "1 / size factor"
        panel.set(xscale="log", xlabel=xlabel, ylabel="% of the finest mesh's value")
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=EngFormatter(sep=""),
            minor_formatter=NullFormatter(),
        )
    legend(figure)
    return figure


def _draw_sequence(panel: Axes, sequence: pd.DataFrame, estimate: pd.Series, name: str | None) -> ColorType:
    """Draw one case's values, with its production mesh and its extrapolated value marked. Return its colour."""
    reference = sequence["value"].iloc[-1] or sequence["value"].abs().max() or 1.0
    percent = 100 * sequence["value"] / reference
    (line,) = panel.plot(sequence["x"], percent, "o-" if estimate.get("settled", True) else "o--", markersize=4)
    colour = line.get_color()
    if name:  # The legend shows a solid line, whether or not this output has settled.
        panel.plot([], [], "o-", markersize=4, color=colour, label=name)
    production = sequence["size_factor"] == 1
    panel.scatter(
        sequence["x"][production],
        percent[production],
        s=90,
        c="none",
        marker="s",
        edgecolors=GREY,
        label="production mesh",
    )
    if np.isfinite(estimate["extrapolated"]):
        label = f"{name}, extrapolated" if name else None
        panel.axhline(100 * estimate["extrapolated"] / reference, color=colour, linestyle=":", label=label)
    return colour


def _note_finest(panel: Axes, sequence: pd.DataFrame, colour: ColorType, at_top: bool) -> None:
    """Write a case's value on its finest mesh into a right-hand corner, next to those that are there already."""
    offset = 0.09 * len(panel.texts)
    height = 0.92 - offset if at_top else 0.04 + offset
    text = f"{sequence['value'].iloc[-1]:.4g} {sequence['unit'].iloc[0]}"
    panel.annotate(text, (0.97, height), xycoords="axes fraction", ha="right", fontsize=8, color=colour)


def _summary(estimates: pd.DataFrame) -> str:
    """Return what the cases of one output have in common, in a few words."""
    if "settled" not in estimates:  # A sweep from an earlier release lacks that column.
        return ""
    if estimates["settled"].all():
        text = f"has settled within {rounded_up(estimates['within_percent'].max())} %"
    elif estimates["settled"].any():
        text = f"is still moving in {(~estimates['settled']).sum()} of {len(estimates)} cases"
    else:
        text = "is still moving"
    remark = estimates["remark"].iloc[0]
    return f"{text}\nerror {remark}" if remark else text
