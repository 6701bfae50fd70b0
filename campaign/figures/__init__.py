"""Figures for print and for the report. They are drawn without pyplot, so they need no display."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ...files import replacing

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#666666", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""


def panels(titles: Sequence[str], columns: int = 4, size: tuple[float, float] = (2.9, 2.5)) -> tuple[Figure, list[Any]]:
    """A grid with one titled panel each."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.3), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(plain(title), fontsize=9.5)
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
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=min(len(entries), 6), frameon=False, fontsize=8.5
    )


def plain(text: object) -> str:
    """A user's text, kept from being read as a formula."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, stem: Path) -> None:
    """As PNG, and as PDF for print."""
    for kind in ("png", "pdf"):
        with replacing(stem.with_name(f"{stem.name}.{kind}")) as temporary:
            figure.savefig(temporary, format=kind, dpi=130 if kind == "png" else 300)
        figure.set_layout_engine("none")  # once is enough
