"""The part of a grid below its header, and which of its rows are still taken for data."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.tabular.cells import FAILURE, MARK, NO_VALUE, NUMERIC, RULE, fits, fitting, is_numeric
from osseo.campaign.tabular.grid import Grid, list_rows
from osseo.campaign.tabular.header import Header, Wanted, bare, name_columns, used_columns
from osseo.campaign.tabular.labels import LISTING_LABEL, SUMMARY
from osseo.campaign.tabular.numbers import plain_numbers, read_numbers
from osseo.errors import InputError
from osseo.notes import say

SAMPLE = 200
"""The number of rows that show which columns hold numbers"""

# Kinds of skipped lines, in the words with which they are counted
REPEAT = "repeating the header"
COMMENT = "of comment"
REMARK = "of remarks"
STATISTIC = "of summary"


class Body:
    """Rows and columns are positions in the grid, counted from 0."""

    def __init__(self, grid: Grid, header: Header, wanted: Wanted) -> None:
        self.grid, self.header, self.wanted = grid, header, wanted
        self.headings = list(header.headings)
        if not header.merit.matches and all(is_numeric(heading) for heading in self.headings if heading):
            raise InputError(f"{grid.path} has no header: add a first row with the names of the columns")
        self.width = max(position for position, heading in enumerate(self.headings) if heading) + 1
        self.columns = [grid.column(position) for position in range(self.width)]
        self.units = [""] * self.width
        self.is_data = np.arange(len(grid)) > header.row
        self._numbers: dict[int, np.ndarray] = {}
        self._skipped: dict[str, list[int]] = defaultdict(list)
        self.top = grid.take(range(header.row + 1))
        """The header and the lines around it, which a long listing repeats on every page"""
        self._skipped["above the header"] = [row for row, cells in enumerate(self.top[:-1]) if not is_blank(cells)]

    @property
    def named(self) -> list[int]:
        return [position for position in range(self.width) if self.headings[position]]

    @cached_property
    def used(self) -> list[int]:
        columns = [name for name, _ in self._names_and_units]
        return used_columns(self.grid.path, columns, self.wanted.among(columns))

    @cached_property
    def _names_and_units(self) -> list[tuple[str, str]]:
        return name_columns(self.grid.path, self.headings[: self.width], self.units, self.wanted)

    @cached_property
    def bare_names(self) -> set[str]:
        return {names.loosely(bare(heading)) for heading in self.headings if heading}

    @cached_property
    def numeric(self) -> list[int]:
        """The columns in which numbers are at least as common as words."""
        below = np.flatnonzero(self.is_data)
        sample = below[:: max(1, len(below) // SAMPLE)]
        columns = [column.take(sample) for column in self.columns]
        numbers = np.array([fitting(NUMERIC, column) for column in columns])
        neutral = f"{NO_VALUE}|{FAILURE}|{SUMMARY}|{LISTING_LABEL}|{MARK}(?: .*|\\d*\\.\\d+)"
        words = ~numbers & ~np.array([fitting(neutral, column) for column in columns]) & numbers.any(axis=0)
        return np.flatnonzero(numbers.sum(axis=1) >= np.maximum(words.sum(axis=1), 1)).tolist()

    def numbers(self, position: int) -> np.ndarray:
        """Return a column's numbers, well enough to check a total against them."""
        if position not in self._numbers:
            below = self.is_data
            texts, numbers = self.columns[position].filter(below), np.full(len(self.grid), np.nan)
            if (values := plain_numbers(texts)) is None:
                readings = read_numbers(texts)
                values = readings.under("," if readings.marks == {","} else ".")
            numbers[below] = values
            self._numbers[position] = numbers
        return self._numbers[position]

    def unusual_rows(self) -> dict[int, list[str]]:
        """Return the rows that are not plainly data. Finding them first keeps a long table quick to read."""
        unusual = self.grid.commented.copy()
        if self.numeric:
            unusual |= ~fitting(NUMERIC, self.columns[self.numeric[0]])
        else:
            unusual[:] = True
        rows = np.flatnonzero(unusual & self.is_data)
        return dict(zip(rows.tolist(), self.grid.take(rows), strict=True))

    def skip(self, row: int, kind: str | None) -> None:
        """Take a row out of the data. `kind` says in the count what it was; blank lines have none."""
        self.is_data[row] = False
        if kind:
            self._skipped[kind].append(row)

    def skipped(self, *kinds: str) -> list[int]:
        """Return the rows that were skipped as one of the kinds, in order."""
        return sorted(row for kind in kinds for row in self._skipped.get(kind, []))

    def say_skipped(self) -> None:
        parts = [
            f"{len(rows):,} {kind} ({list_rows(np.array(sorted(rows)) + 1)})"
            for kind, rows in self._skipped.items()
            if rows
        ]
        if parts:
            say(f"{self.grid.path}: skipped lines that are no data: {'; '.join(parts)}")

    def cells(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Return the named columns' data, indexed by row number, and the columns' units."""
        named = self._names_and_units
        columns = {own: pd.arrays.ArrowStringArray(self.columns[own].filter(self.is_data)) for own in self.named}
        cells = pd.DataFrame(columns, index=np.flatnonzero(self.is_data) + 1, copy=False)
        cells.columns = pd.Index([named[own][0] for own in self.named])
        return cells, dict(named)


def is_rule(cells: Sequence[str]) -> bool:
    return any(cells) and all(fits(f"|{MARK}|{RULE}", cell) for cell in cells)


def is_blank(cells: Sequence[str]) -> bool:
    return not any(cells) or is_rule(cells)
