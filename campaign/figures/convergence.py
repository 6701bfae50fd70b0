"""Outputs against mesh size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from . import legend, panels


def convergence_figure(values: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    """Each case relative to its own finest mesh, since cases can differ sixty-fold."""
    counted = values["nodes"].all()
    values = values.assign(x=values["nodes"] if counted else 1 / values["size_factor"])
    outputs = list(values["output"].unique())
    figure, axes = panels(outputs)
    few = values["case"].nunique() <= 4  # enough room to name each
    limits = estimates.set_index(["case", "output"])["extrapolated"]
    for panel, output in zip(axes, outputs, strict=True):
        for case, rows in values[values["output"] == output].groupby("case", sort=False):
            finest = rows["value"].iloc[-1]
            shares = 100 * rows["value"] / finest
            (line,) = panel.plot(rows["x"], shares, "o-", markersize=4, label=f"case {case}" if few else None)
            if few:
                panel.annotate(
                    f"{finest:.4g} {rows['unit'].iloc[0]}",
                    (0.97, 0.04 + 0.09 * len(panel.texts)),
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
            if np.isfinite(limit := limits[case, output]):
                panel.axhline(
                    100 * limit / finest,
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
