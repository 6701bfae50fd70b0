"""A section of the report is a series of blocks. A plain string is a paragraph, and the other kinds are defined here.

`page.html` tells the kinds apart by the names of their fields.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import matplotlib.figure
import pandas as pd

from osseo.campaign.store.layout import SURROGATE, TABLES
from osseo.campaign.wording import R2_DIGITS, cell, with_limits

MOST_ROWS = 100
"""The page shows this many rows of a table, and the table's file has them all."""


def surrogate_file(table: str) -> str:
    """Return the path in the campaign folder of one of the surrogate's tables."""
    return f"{SURROGATE}/{table}.csv"


def tables_file(table: str) -> str:
    """Return the path in the campaign folder of any other table."""
    return f"{TABLES}/{table}.csv"


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose cells are text."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    file: str = ""
    """The path in the campaign folder of the whole table."""
    to_save: pd.DataFrame | None = None
    """The content of that file, if the report itself must write it."""

    @classmethod
    def of(cls, caption: str, frame: pd.DataFrame, columns: Mapping[str, str] | None = None, file: str = "") -> "Table":
        """Return the block for a data frame. `columns` gives the headings of those to show, which are by default all.

        A column that the frame lacks is left out. One that has `_low` and `_high` columns is shown with those limits.
        """
        if not columns:
            columns = {name: name.replace("_", " ") for name in frame}
        shown = [name for name in columns if name in frame]
        rows = [[_cell(row, name) for name in shown] for row in frame.head(MOST_ROWS).to_dict("records")]
        if len(frame) > MOST_ROWS:
            caption += f" The first {MOST_ROWS} of {len(frame):,} rows."
        return cls(caption, [columns[name] for name in shown], rows, file)

    @classmethod
    def new(cls, name: str, caption: str, frame: pd.DataFrame, columns: Mapping[str, str] | None = None) -> "Table":
        """Return the block for a data frame that the report has made, and saves under this name."""
        return replace(cls.of(caption, frame, columns, tables_file(name)), to_save=frame)


def _cell(row: Mapping[str, float], name: str) -> str:
    if f"{name}_low" not in row:
        return cell(row[name])
    return with_limits(row[name], row[f"{name}_low"], row[f"{name}_high"], R2_DIGITS if name == "r2" else 3)


@dataclass(frozen=True)
class Figure:
    """A figure, which is saved under its name as PNG and as PDF."""

    name: str
    caption: str
    draw: Callable[[], matplotlib.figure.Figure]
    """It may be sent to a worker, so it should hold no more data than the figure shows."""


@dataclass(frozen=True)
class Alert:
    """A paragraph that stands out as a warning."""

    alert: str


@dataclass(frozen=True)
class Listing:
    """Text that is shown as it is, such as a campaign file."""

    listing: str


Block = str | Table | Figure | Alert | Listing
Blocks = Iterator[Block]
