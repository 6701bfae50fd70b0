"""What a section of the report is made of. A plain string is a paragraph."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from osseo.campaign.wording import cell, with_limits

MOST_ROWS = 100


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    file: str = ""
    """Where the whole of it is, in the campaign folder"""

    @classmethod
    def of(cls, caption: str, frame: pd.DataFrame, columns: Mapping[str, str] | None = None, file: str = "") -> "Table":
        """`columns` are those to show, with their headings. One with `_low` and `_high` beside it shows them too."""
        columns = {
            name: title
            for name, title in (columns or {name: name.replace("_", " ") for name in frame}).items()
            if name in frame
        }
        rows = [
            [
                with_limits(row, name, 4 if name == "r2" else 3) if f"{name}_low" in row else cell(row[name])
                for name in columns
            ]
            for row in frame.head(MOST_ROWS).to_dict("records")
        ]
        more = f" The first {MOST_ROWS} of {len(frame):,} rows." * (len(frame) > MOST_ROWS)
        return cls(caption + more, list(columns.values()), rows, file)


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Alert:
    alert: str


@dataclass(frozen=True)
class Listing:
    listing: str


Blocks = Iterator[str | Table | Figure | Alert | Listing]
