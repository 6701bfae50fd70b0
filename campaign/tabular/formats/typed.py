"""Reading workbooks and Parquet files, whose cells keep their types."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from osseo.campaign.tabular.cells import fitting
from osseo.campaign.tabular.grid import TEXT, Grid
from osseo.campaign.tabular.header import HEADER_WITHIN, Header, Wanted, find_header, name_columns
from osseo.campaign.tabular.rows.sorting import sort_rows
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.notes import say

FRACTION = "fraction"
"""The unit of cells that a spreadsheet shows as percentages: it stores 30 % as 0.3"""


def read_parquet(path: Path, expected: Sequence[str]) -> UserTable:
    cells = pd.read_parquet(path)
    cells = cells.reset_index(drop=not any(cells.index.names)).rename(columns=str)
    for name in cells.select_dtypes("category"):
        cells[name] = np.asarray(cells[name])
    for name in cells.select_dtypes(["object", "string"]):
        if pd.api.types.infer_dtype(cells[name]) == "string":
            cells[name] = cells[name].astype("string[pyarrow]").fillna("").str.strip()
    wanted = Wanted(expected)
    named = name_columns(path, list(cells.columns), [""] * cells.shape[1], wanted)
    cells = cells.set_axis(cells.index + 1).set_axis([name for name, _ in named], axis=1)
    return UserTable(path, cells, wanted.among(list(cells.columns)), dict(named))


@dataclass(frozen=True)
class _Sheet:
    values: list[list[Any]]
    """Rows of equal length"""
    percentages: set[tuple[int, int]]
    """The rows and columns of the numbers that are shown as percentages"""

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]]) -> "_Sheet":
        values, percentages = [], set()
        for row, cells in enumerate(rows):
            own = [cell.value for cell in cells]
            while own and own[-1] is None:
                own.pop()
            values.append(own)
            percentages |= {(row, at) for at, cell in enumerate(cells) if _is_percentage(cell)}
        width = max(map(len, values), default=0)
        return cls([own + [None] * (width - len(own)) for own in values], percentages)

    def texts(self) -> list[list[str]]:
        return [["" if value is None else str(value).strip() for value in row] for row in self.values]


def _is_percentage(cell: Any) -> bool:
    if type(cell.value) not in (int, float) or not cell.has_style:
        return False
    return cell.number_format.endswith("%") and not cell.number_format.endswith("\\%")


def read_workbook(path: Path, expected: Sequence[str]) -> UserTable:
    import openpyxl

    wanted = Wanted(expected)
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles and extensions
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        title, header = _choose_sheet(path, book.worksheets, wanted)
        sheet = _Sheet.of(book[title].rows)
    rows = [row + [""] * (len(header.headings) - len(row)) for row in sheet.texts()]
    header.headings.extend([""] * (len(rows[0]) - len(header.headings)))
    grid = Grid(path, pa.array(rows, pa.list_(TEXT)), np.zeros(len(rows), bool))
    body = sort_rows(grid, header, wanted)
    cells, units = body.cells()
    data_rows = np.flatnonzero(body.is_data).tolist()
    typed, decimal_point = {}, True
    for place, (name, position) in enumerate(zip(cells.columns, body.named, strict=True)):
        values = [sheet.values[row][position] for row in data_rows]
        kinds = {type(value) for value in values if value is not None}
        if kinds and (kinds <= {int, float} or (len(kinds) == 1 and str not in kinds)):
            cells.isetitem(place, pd.Series(values, index=cells.index))
        else:
            typed[name] = np.array([value if type(value) in (int, float) else np.nan for value in values], float)
            decimal_point &= not fitting(r"[-+]?\d+,\d+", body.columns[position]).any()
        if position in body.used and any((row, position) in sheet.percentages for row in data_rows):
            units[name] = FRACTION
            say(f"{path}: the column {name!r} is shown in percent and read as it is stored, so 30 % is 0.3")
    return UserTable(path, cells, wanted.among(list(cells.columns)), units, decimal_point, typed)


def _choose_sheet(path: Path, sheets: Sequence[Any], wanted: Wanted) -> tuple[str, Header]:
    """Return the title and the header of the one sheet that has the most of the wanted names."""
    headers = {}
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
        if header := find_header(_Sheet.of(islice(sheet.rows, 2 * HEADER_WITHIN)).texts(), wanted):
            headers[sheet.title] = header
    if not headers:
        raise InputError(f"{path} has no rows of data")
    most = max(header.merit.matches for header in headers.values())
    best = [title for title, header in headers.items() if header.merit.matches == most]
    if most and len(best) > 1:
        raise InputError(f"{path}: the sheets {best[0]!r} and {best[1]!r} both have these columns; save one by itself")
    title = max(best, key=lambda title: headers[title].merit.names)
    if len(headers) > 1:
        say(f"{path}: read the sheet {title!r}, and skipped {', '.join(repr(own) for own in headers if own != title)}")
    return title, headers[title]
