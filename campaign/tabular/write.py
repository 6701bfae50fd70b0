"""Writing tables as CSV, xlsx or Parquet, so that text stays text when a spreadsheet opens them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import pandas as pd

from osseo.errors import InputError, unknown
from osseo.files import replacing

SUFFIXES = (".csv", ".parquet", ".xlsx")
XLSX_ROWS = 1_048_575
_FORMULA = r"^(?=[=+@\t\r-])"


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise unknown("table format", path.suffix, SUFFIXES)


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_suffix(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".csv":
                write_csv(table, file)
            case ".parquet":
                table.to_parquet(file, index=False)
            case ".xlsx":
                _write_xlsx(table, file)


def save_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """As CSV for people, and in a subfolder as Parquet, which keeps the columns' types. An empty one is removed."""
    for name, table in tables.items():
        if len(table):
            text, typed = _table_files(name, folder)
            if text.exists() and not typed.exists():
                raise InputError(f"{text} is not Osseo's, and a table of Osseo's needs that name: move it")
            write_table(table, typed)
            write_table(table, text)
        else:
            remove_table(name, folder)


def remove_table(name: str, folder: Path) -> None:
    """A CSV file without its Parquet twin is the user's own, and stays."""
    text, typed = _table_files(name, folder)
    if typed.exists():
        text.unlink(missing_ok=True)
        typed.unlink()


def _table_files(name: str, folder: Path) -> tuple[Path, Path]:
    return folder / f"{name}.csv", folder / "parquet" / f"{name}.parquet"


def load_tables(folder: Path) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_parquet(path) for path in folder.glob("parquet/*.parquet")}


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    """Text that would be read as a formula gets a leading apostrophe."""
    import pyarrow
    import pyarrow.csv

    texts = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    safe = table.assign(
        **{name: column.str.replace(r"^([=+@\t\r-])", r"'\1", regex=True) for name, column in texts.items()}
    )
    safe = safe.rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(safe, preserve_index=False), file)


class _Exact(float):
    """A number that xlsxwriter writes with all its digits, and not with 16."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def _write_xlsx(table: pd.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(table) > XLSX_ROWS:
        raise InputError(
            f"{len(table):,} rows do not fit in a worksheet, which holds {XLSX_ROWS:,}: use .csv or .parquet"
        )
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # or {=...} becomes a formula
        sheet.add_write_handler(float, lambda sheet, row, at, number, *_: sheet.write_number(row, at, _Exact(number)))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns)
        for number, row in enumerate(table.astype(object).where(table.notna(), None).itertuples(index=False), start=1):
            sheet.write_row(number, 0, row)
