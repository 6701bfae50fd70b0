"""Figures for print and for the report. They are drawn without pyplot, so they need no display."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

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
"""Okabe and Ito's and then Tol's, which colour-blind readers can tell apart."""


def panels(titles: Sequence[str], columns: int = 4, size: tuple[float, float] = (2.9, 2.5)) -> tuple[Figure, list[Any]]:
    """A grid with one titled panel each."""
    rows = -(-len(titles) // columns)
    columns = -(-len(titles) // rows)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.3), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=9.5)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8, which="both")
        for axis in (panel.xaxis, panel.yaxis):
            axis.label.set_fontsize(9)
    return figure, axes


def legend(figure: Figure) -> None:
    """One legend under all the panels."""
    entries = {
        label: handle for panel in figure.axes for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    across = max(1, int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, entries), default=0))))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=across, frameon=False, fontsize=8.5)


def rendered(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """The content of a PNG file, and of a PDF for print."""
    # A name in a script that the font lacks is no reason for a warning.
    with warnings.catch_warnings(action="ignore"), rc_context({"text.parse_math": False, "pdf.fonttype": 42}):
        figure, files = draw(), {}
        FigureCanvasAgg(figure)
        ConstrainedLayoutEngine().execute(figure)  # once for both files, and without a trial drawing
        figure.set_layout_engine(None)
        for kind, dpi in {"png": 130, "pdf": 300}.items():
            figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi)
            files[kind] = file.getvalue()
    return files


def plain_log(axis: Any) -> None:
    """Ordinary numbers on a logarithmic axis."""
    low, high = axis.get_view_interval()
    steps = (
        (1,)
        if high > 300 * low
        else (1, 3)
        if high > 20 * low
        else (1, 2, 5)
        if high > 4 * low
        else (1, 1.5, 2, 3, 5, 7)
    )
    ticks = LogLocator(subs=steps) if high > 1.8 * low else MaxNLocator(4)
    axis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter=NullFormatter())
