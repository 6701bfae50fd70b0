"""The part of a grid below its header, with a record of which rows are still taken for data."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.tabular.cells import COMMENT_MARK, FAILURE, NO_VALUE, NUMERIC, RULE, is_numeric, match_mask, matches
from osseo.campaign.tabular.grid import Grid, list_rows
from osseo.campaign.tabular.header import ColumnName, ExpectedNames, bare_name, name_columns, used_columns
from osseo.campaign.tabular.header_row import Header
from osseo.campaign.tabular.numbers import read_numbers, read_plain_numbers
from osseo.campaign.tabular.summary_labels import LOCATION_LABEL, SUMMARY_LABEL
from osseo.errors import InputError
from osseo.notes import say

# The kinds of skipped rows, in the words that count them for the user, as in "2 of comment (rows 7 and 9)".
ABOVE_HEADER = "above the header"
HEADER_CONTINUATION = "continuing the header"
UNITS = "of units"
REPEATED_HEADER = "repeating the header"
COMMENT = "of comment"
REMARK = "of remarks"
SUMMARY = "of summary"

_SAMPLE_ROWS = 200
"""About this many rows, spread over the table, show which columns hold numbers."""
_ALLOWED_AMONG_NUMBERS = rf"{NO_VALUE}|{FAILURE}|{SUMMARY_LABEL}|{LOCATION_LABEL}|{COMMENT_MARK}(?: .*|\d*\.\d+)"
"""Text that does not make a column one of words: `NaN`, `failed`, `Total`, `At Node`, `# redo`, `#9.5`"""


class Body:
    """The rows below a header, while they are being classified. They all start as data, until a step skips them.

    Rows and columns are positions in the grid, counted from 0, and masks have one entry for each row of the grid.
    """

    def __init__(self, grid: Grid, header: Header, expected: ExpectedNames) -> None:
        if not header.score.expected_count and all(is_numeric(heading) for heading in header.headings if heading):
            raise InputError(f"{grid.path} has no header: add a first row with the names of the columns")
        self.grid = grid
        self.header = header
        self.expected = expected
        self.headings = list(header.headings)
        """The header's headings, which a second line of the header may extend"""
        self.width = max(column for column, heading in enumerate(self.headings) if heading) + 1
        """The number of columns up to the last that has a heading"""
        self.columns = [grid.column(column) for column in range(self.width)]
        self.units = [""] * self.width
        """The units that stand in a row below the header"""
        self.is_data = np.arange(len(grid)) > header.row
        self.top_rows = grid.take(range(header.row + 1))
        """The header and the rows around it, which a long listing repeats on every page"""
        self._number_cache: dict[int, np.ndarray] = {}
        self._skipped: dict[str, list[int]] = defaultdict(list)
        self._skipped[ABOVE_HEADER] = [row for row in range(header.row) if not is_blank(self.top_rows[row])]

    @property
    def named_columns(self) -> list[int]:
        """The columns that have a heading."""
        return [column for column in range(self.width) if self.headings[column]]

    @cached_property
    def used_columns(self) -> list[int]:
        """The columns that the caller expects. Ask for them only once the subheader has been read."""
        column_names = [column.name for column in self._column_names]
        return used_columns(self.grid.path, column_names, self.expected.rejoined(column_names))

    @cached_property
    def _column_names(self) -> list[ColumnName]:
        return name_columns(self.grid.path, self.headings[: self.width], self.units, self.expected)

    @cached_property
    def loose_names(self) -> set[str]:
        """The headings without their units, letter case and spacing."""
        return {names.loosely(bare_name(heading)) for heading in self.headings if heading}

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The columns that have numbers, and at least as many as words. Words count only in rows that have a number."""
        data_rows = np.flatnonzero(self.is_data)
        sample_rows = data_rows[:: max(1, len(data_rows) // _SAMPLE_ROWS)]
        samples = [cells.take(sample_rows) for cells in self.columns]
        # These masks have the shape (columns, sampled rows).
        is_number = np.array([match_mask(NUMERIC, cells) for cells in samples])
        is_allowed = np.array([match_mask(_ALLOWED_AMONG_NUMBERS, cells) for cells in samples])
        is_word = ~is_number & ~is_allowed & is_number.any(axis=0)
        return np.flatnonzero(is_number.sum(axis=1) >= np.maximum(is_word.sum(axis=1), 1)).tolist()

    @property
    def named_numeric_columns(self) -> list[int]:
        """The numeric columns that have a heading, which leaves out the row numbers that pandas and R write."""
        return [column for column in self.numeric_columns if self.headings[column]]

    def cell(self, row: int, column: int) -> str:
        """Return the stripped text of one cell."""
        return self.columns[column][row].as_py()

    def numbers(self, column: int) -> np.ndarray:
        """Return a column's number in each row of the grid, or NaN.

        The decimal mark is guessed, which is good enough to check a total. `UserTable` reads the numbers that are used.
        """
        if column not in self._number_cache:
            texts = self.columns[column].filter(self.is_data)
            values = read_plain_numbers(texts)
            if values is None:
                readings = read_numbers(texts)
                values = readings.resolve("," if readings.proven_marks == {","} else ".")
            numbers = np.full(len(self.grid), np.nan)
            numbers[self.is_data] = values
            self._number_cache[column] = numbers
        return self._number_cache[column]

    def unusual_rows(self) -> dict[int, list[str]]:
        """Return, by row, the cells of the rows that have a comment mark or no number in the first numeric column.

        Only these are looked at one by one, which keeps a long table quick to read.
        """
        unusual = self.is_data
        if self.numeric_columns:
            has_number = match_mask(NUMERIC, self.columns[self.numeric_columns[0]])
            unusual = unusual & (self.grid.commented | ~has_number)
        rows = np.flatnonzero(unusual)
        return dict(zip(rows.tolist(), self.grid.take(rows), strict=True))

    def skip(self, row: int, kind: str | None) -> None:
        """Take a row out of the data. `kind` tells the user what it was; a blank row has none and is not counted."""
        self.is_data[row] = False
        if kind:
            self._skipped[kind].append(row)

    def skipped(self, *kinds: str) -> list[int]:
        """Return the rows that were skipped as one of the kinds, in order."""
        return sorted(row for kind in kinds for row in self._skipped.get(kind, []))

    def say_skipped(self) -> None:
        """Tell the user how many rows of each kind were skipped, and which."""
        counts = [
            f"{len(rows):,} {kind} ({list_rows(np.sort(rows) + 1)})" for kind, rows in self._skipped.items() if rows
        ]
        if counts:
            say(f"{self.grid.path}: skipped lines that are no data: {'; '.join(counts)}")

    def data_frame(self) -> pd.DataFrame:
        """Return the named columns of the rows of data as text, indexed by row number from 1."""
        # The columns are keyed by position at first, because two of them may have the same name.
        texts = {
            column: pd.arrays.ArrowStringArray(self.columns[column].filter(self.is_data))
            for column in self.named_columns
        }
        frame = pd.DataFrame(texts, index=np.flatnonzero(self.is_data) + 1, copy=False)
        frame.columns = pd.Index([self._column_names[column].name for column in self.named_columns])
        return frame

    def units_by_name(self) -> dict[str, str]:
        """Return the unit that the header gives each column, or "" where it gives none."""
        return dict(self._column_names)


def is_rule(cells: Sequence[str]) -> bool:
    """Return whether a row is a line across the table, or holds only comment marks."""
    return any(cells) and all(matches(f"{COMMENT_MARK}|{RULE}", cell) for cell in cells if cell)


def is_blank(cells: Sequence[str]) -> bool:
    """Return whether a row is empty or a rule."""
    return not any(cells) or is_rule(cells)
