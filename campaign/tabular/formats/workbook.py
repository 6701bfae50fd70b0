"""Reading an Excel workbook.

The header and the rows of data are found in the text of the cells, as they are in a text file. The cells of those rows
then get their types back, so that a number is never read from its text.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from osseo.campaign.tabular.cells import DECIMAL_COMMA_NUMBER, match_mask
from osseo.campaign.tabular.grid import TEXT, Grid
from osseo.campaign.tabular.header import ExpectedNames
from osseo.campaign.tabular.header_row import SEARCH_ROWS, Header, find_header
from osseo.campaign.tabular.rows.body import Body
from osseo.campaign.tabular.rows.classify import classify_rows
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.notes import say

if TYPE_CHECKING:
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

Value = TypeVar("Value")

FRACTION = "fraction"
"""The unit of cells that a spreadsheet shows as percentages: it stores 30 % as 0.3"""

_NUMBER_TYPES = {int, float}
"""Compared with a value's exact type, since `isinstance` would take a boolean for an integer"""


@dataclass(frozen=True)
class _Sheet:
    """The values of a worksheet."""

    values: list[list[object]]
    """Rows of equal length, with None for an empty cell"""
    percentages: set[tuple[int, int]]
    """The row and the column of each number that is shown as a percentage"""

    def texts(self) -> list[list[str]]:
        """Return the rows as stripped text."""
        return [["" if value is None else str(value).strip() for value in row] for row in self.values]


def read_workbook(path: Path, expected: ExpectedNames) -> UserTable:
    """Read the sheet of a workbook that has the expected names. A formula gives the value that was saved with it."""
    import openpyxl

    # openpyxl warns of styles and extensions that it does not know, none of which matter to the values.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        title, header = _choose_sheet(path, book.worksheets, expected)
        sheet = _load_sheet(book[title].rows)
    rows = [_pad(row, len(header.headings), "") for row in sheet.texts()]
    header = replace(header, headings=_pad(header.headings, len(rows[0]), ""))
    grid = Grid(path, pa.array(rows, pa.list_(TEXT)), commented=np.zeros(len(rows), bool))
    return _typed_table(classify_rows(grid, header, expected), sheet)


def _choose_sheet(path: Path, sheets: Sequence["Worksheet"], expected: ExpectedNames) -> tuple[str, Header]:
    """Return the title and the header of the one sheet that has the most expected names, or else the most names."""
    headers = {}
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs store a wrong size, which would cut the table short.
        first_rows = _load_sheet(islice(sheet.rows, SEARCH_ROWS)).texts()
        if header := find_header(first_rows, expected):
            headers[sheet.title] = header
    if not headers:
        raise InputError(f"{path} has no rows of data")
    most_expected = max(header.score.expected_count for header in headers.values())
    best = [title for title, header in headers.items() if header.score.expected_count == most_expected]
    if most_expected and len(best) > 1:
        raise InputError(f"{path}: the sheets {best[0]!r} and {best[1]!r} both have these columns; save one by itself")
    chosen = max(best, key=lambda title: headers[title].score.name_count)
    if len(headers) > 1:
        skipped = ", ".join(repr(title) for title in headers if title != chosen)
        say(f"{path}: read the sheet {chosen!r}, and skipped {skipped}")
    return chosen, headers[chosen]


def _load_sheet(rows: Iterable[Sequence["Cell"]]) -> _Sheet:
    """Return the values of the rows, up to the last column that has any."""
    all_values = []
    percentages = set()
    for row, cells in enumerate(rows):
        values = [cell.value for cell in cells]
        while values and values[-1] is None:
            values.pop()
        all_values.append(values)
        percentages |= {(row, column) for column, cell in enumerate(cells) if _is_percentage(cell)}
    width = max(map(len, all_values), default=0)
    return _Sheet([_pad(values, width, None) for values in all_values], percentages)


def _pad(cells: list[Value], width: int, filler: Value) -> list[Value]:
    return cells + [filler] * (width - len(cells))


def _is_percentage(cell: "Cell") -> bool:
    """Return whether a cell shows its number times 100. An escaped percent sign in the format is only text."""
    if type(cell.value) not in _NUMBER_TYPES or not cell.has_style:
        return False
    return cell.number_format.endswith("%") and not cell.number_format.endswith("\\%")


def _typed_table(body: Body, sheet: _Sheet) -> UserTable:
    """Return the body's rows of data as a table, with the types that its cells have in the sheet."""
    path = body.grid.path
    cells = body.data_frame()
    units = body.units_by_name()
    data_rows = np.flatnonzero(body.is_data).tolist()
    typed_numbers = {}
    decimal_point = True
    for position, (name, column) in enumerate(zip(cells.columns, body.named_columns, strict=True)):
        values = [sheet.values[row][column] for row in data_rows]
        if _have_one_type(values):
            cells.isetitem(position, pd.Series(values, index=cells.index))
        else:
            numbers = [value if type(value) in _NUMBER_TYPES else np.nan for value in values]
            typed_numbers[name] = np.array(numbers, float)
            if match_mask(DECIMAL_COMMA_NUMBER, body.columns[column]).any():
                decimal_point = False
        if column in body.used_columns and any((row, column) in sheet.percentages for row in data_rows):
            units[name] = FRACTION
            say(f"{path}: the column {name!r} is shown in percent and read as it is stored, so 30 % is 0.3")
    return UserTable(path, cells, body.expected.rejoined(list(cells.columns)), units, decimal_point, typed_numbers)


def _have_one_type(values: Sequence[object]) -> bool:
    """Return whether the filled cells are all numbers, or all of one other type than text, such as dates."""
    types = {type(value) for value in values if value is not None}
    if not types or str in types:
        return False
    return types <= _NUMBER_TYPES or len(types) == 1
