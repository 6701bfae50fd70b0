"""Writing tables as CSV, xlsx or Parquet, so that numbers keep all their digits and text never becomes a formula."""

import itertools
import math
import re
from pathlib import Path
from typing import IO, TYPE_CHECKING

import pandas as pd

from osseo.errors import InputError, unknown
from osseo.files import replacing

if TYPE_CHECKING:
    from openpyxl.cell import Cell

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")
MAX_XLSX_ROWS = 1_048_575
"""The rows that a worksheet holds below its header"""

_FORMULA_START = r"^([=+@\t\r-])"
"""The first character of text that a spreadsheet would run as a formula: `=1+1`, `@SUM(A1)`"""
_NEEDS_XLSX_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
"""A character that XML cannot hold and xlsx writes as in `_x001B_`, or the start of text that looks like that escape"""


def check_suffix(path: Path) -> None:
    """Raise unless the file's suffix is that of a format in which tables can be written."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise unknown("table format", path.suffix, TABLE_SUFFIXES)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table, without its index, in the format that the suffix names. The file is replaced in one step."""
    check_suffix(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".csv":
                write_csv(table, file)
            case ".parquet":
                table.to_parquet(file, index=False)
            case ".xlsx":
                _write_xlsx(table, file)


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    """Write a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import pyarrow
    import pyarrow.csv

    texts = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    escaped = {name: column.str.replace(_FORMULA_START, r"'\1", regex=True) for name, column in texts.items()}
    safe = table.assign(**escaped).rename(columns=lambda name: re.sub(_FORMULA_START, r"'\1", str(name)))
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(safe, preserve_index=False), file)


def _write_xlsx(table: pd.DataFrame, file: IO[bytes]) -> None:
    """Write a table as a workbook of one sheet, row by row, with the header frozen at its top."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if len(table) > MAX_XLSX_ROWS:
        raise InputError(
            f"{len(table):,} rows do not fit in a worksheet, which holds {MAX_XLSX_ROWS:,}: use .csv or .parquet"
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
    for row in itertools.chain([table.columns], rows):
        sheet.append([_fill_cell(WriteOnlyCell(sheet), value) for value in row])
    book.save(file)


def _fill_cell(cell: "Cell", value: object) -> "Cell":
    """Put a value into a cell, with its type stated, and return the cell.

    Left to itself, openpyxl takes `=1+1` for a formula and `#N/A` for an error, and rounds numbers to 16 digits.
    """
    if isinstance(value, str):
        cell.value = _NEEDS_XLSX_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        cell.data_type = "s"
    elif isinstance(value, float):
        cell.value = repr(float(value))
        cell.data_type = "n" if math.isfinite(value) else "s"  # A worksheet has no number for infinity.
    else:
        cell.value = value
    return cell
