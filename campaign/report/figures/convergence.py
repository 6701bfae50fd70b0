"""Outputs against mesh size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from osseo.solver.convergence import rounded_up

from .style import legend, panels


def convergence_figure(values: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    """Each case relative to its own finest mesh, since cases can differ sixty-fold."""
    counted = values["nodes"].all()
    values = values.assign(x=values["nodes"] if counted else 1 / values["size_factor"])
    outputs = list(values["output"].unique())
    figure, axes = panels(outputs, size=(2.9, 2.8))
    few = values["case"].nunique() <= 4  # enough room to name each
    judged = estimates.set_index(["case", "output"])
    for panel, output in zip(axes, outputs, strict=True):
        own = values[values["output"] == output]
        panel.set_title(f"{output}\n{_summary(estimates[estimates['output'] == output])}".strip(), fontsize=9.5)
        by_case = own.groupby("case")["value"]
        falling = (by_case.first().abs() >= by_case.last().abs()).all()  # the lines then end at the bottom
        for case, rows in own.groupby("case", sort=False):
            finest, found = rows["value"].iloc[-1], judged.loc[case, output]
            reference = finest or rows["value"].abs().max() or 1.0
            shares = 100 * rows["value"] / reference
            style = "o-" if found.get("settled", True) else "o--"
            (line,) = panel.plot(rows["x"], shares, style, markersize=4)
            if few:
                panel.plot([], [], "o-", markersize=4, color=line.get_color(), label=f"case {case}")
                panel.annotate(
                    f"{finest:.4g} {rows['unit'].iloc[0]}",
                    (0.97, 0.92 - 0.09 * len(panel.texts) if falling else 0.04 + 0.09 * len(panel.texts)),
                    xycoords="axes fraction",
                    ha="right",
                    fontsize=8,
                    color=line.get_color(),
                )
            production = rows["size_factor"] == 1
            panel.scatter(
                rows["x"][production],
                shares[production],
                90,
                "none",
                "s",
                edgecolors="#444",
                label="production mesh",
            )
            if np.isfinite(limit := found["extrapolated"]):
                panel.axhline(
                    100 * limit / reference,
                    color=line.get_color(),
                    linestyle=":",
                    label=f"case {case}, extrapolated" if few else None,
                )
        panel.set(xscale="log", xlabel="nodes" if counted else "1 / size factor", ylabel="% of the finest mesh's value")
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=EngFormatter(sep=""),
            minor_formatter=NullFormatter(),
        )
    legend(figure)
    return figure


def _summary(estimates: pd.DataFrame) -> str:
    """Return what the cases of one output have in common, in a few words."""
    if "settled" not in estimates:  # a stored sweep may lack it
        return ""
    if estimates["settled"].all():
        text = f"has settled within {rounded_up(estimates['within_percent'].max())} %"
    elif estimates["settled"].any():
        text = f"is still moving in {(~estimates['settled']).sum()} of {len(estimates)} cases"
    else:
        text = "is still moving"
    remark = estimates["remark"].iloc[0]
    return f"{text}\nerror {remark}" if remark else text
