"""This module gives all the figures their common look, and turns a figure into the content of its files."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullFormatter

COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#666666",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#aaaaaa",
)
"""These are Okabe and Ito's colours and then Tol's, which colour-blind readers can tell apart."""
GREY = "#444"
"""The colour of lines that only guide the eye."""
RESOLUTIONS = {"png": 130, "pdf": 300}
"""The formats that each figure is saved in, with their dots per inch."""
PANEL_SIZE = (2.9, 2.5)
"""A panel's usual width and height, in inches."""
_LOG_TICKS = {300: (1,), 20: (1, 3), 4: (1, 2, 5), 1.8: (1, 1.5, 2, 3, 5, 7)}
"""The ticks within each decade, for a logarithmic axis whose ends differ by more than each factor."""


def panels(
    titles: Sequence[str], columns: int = 4, size: tuple[float, float] = PANEL_SIZE
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel of this size for each title, in even rows of at most so many columns."""
    rows = math.ceil(len(titles) / columns)
    columns = math.ceil(len(titles) / rows)
    width, height = size
    figure = Figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=9.5)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8, which="both")
        for axis in (panel.xaxis, panel.yaxis):
            axis.label.set_fontsize(9)
    return figure, axes


def output_panels(
    table: pd.DataFrame, columns: int = 4, size: tuple[float, float] = PANEL_SIZE
) -> tuple[Figure, list[tuple[Axes, str, pd.DataFrame]]]:
    """Return a figure with a panel for each `output` in the table, and each panel with its output and its rows."""
    groups = list(table.groupby("output", sort=False))
    figure, axes = panels([output for output, _ in groups], columns, size)
    return figure, [(panel, output, rows) for panel, (output, rows) in zip(axes, groups, strict=True)]


def with_unit(label: str, unit: str) -> str:
    """Return the label of an axis or a panel, with the unit if there is one."""
    return f"{label}, {unit}" if unit else label


def legend(figure: Figure) -> None:
    """Put one legend under all the panels, with each label once."""
    entries: dict[str, Artist] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    entry_inches = 0.7 + 0.07 * max(map(len, entries), default=0)
    columns = max(1, int(figure.get_figwidth() / entry_inches))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=8.5)


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers. The fewer decades it spans, the more ticks each gets."""
    low, high = axis.get_view_interval()
    ticks: Locator = MaxNLocator(4)
    for factor, steps in _LOG_TICKS.items():
        if high > factor * low:
            ticks = LogLocator(subs=steps)
            break
    axis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter=NullFormatter())


def heat_map(
    panel: Axes,
    values: np.ndarray,
    labels: Sequence[str],
    number_format: str,
    colour_map: str,
    limits: tuple[float | None, float | None] = (None, None),
) -> AxesImage:
    """Draw a square matrix as colours, with each value written in its cell. Rows and columns share the labels."""
    image = panel.imshow(values, cmap=colour_map, vmin=limits[0], vmax=limits[1])
    panel.set(xticks=range(len(labels)), xticklabels=labels, yticks=range(len(labels)), yticklabels=labels)
    dark_above = 0.6 * np.abs(values).max()
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if abs(value) > dark_above else "black"
        text = format(value, number_format)
        panel.text(column, row, text, ha="center", va="center", fontsize=7.5, color=colour, in_layout=False)
    return image


def rendered(draw: Callable[[], Figure]) -> Mapping[str, bytes]:
    """Draw a figure, and return the content of its file in each of the formats."""
    contents = {}
    # A name in a script that the font lacks is no reason for a warning, and a dollar sign in a name is no formula.
    with warnings.catch_warnings(action="ignore"), rc_context({"text.parse_math": False, "pdf.fonttype": 42}):
        figure = draw()
        # The layout is computed once for both files, and without the trial drawing that `savefig` would make.
        FigureCanvasAgg(figure)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        for suffix, dpi in RESOLUTIONS.items():
            file = io.BytesIO()
            figure.savefig(file, format=suffix, dpi=dpi)
            contents[suffix] = file.getvalue()
    return contents
