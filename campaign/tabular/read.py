"""The one reader of users' tables: text files, workbooks and Parquet, as people and programs save them.

`delimited` and `aligned` split a text file into a `Grid` of cells, and `typed` does the same for a workbook. `header`
finds the names in it, `sorting` tells rows of data from everything else, and `UserTable` gives out the columns.
`status` and `placeholders` find the failed runs in a table of results.
"""

import csv
import zipfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import ParseError

from osseo.errors import InputError, describe

from .formats.delimited import read_delimited
from .formats.typed import read_parquet, read_workbook
from .header import same_unit
from .table import UserTable

__all__ = ["UserTable", "read_table", "same_unit"]

LARGEST_FILE = 2 * 10**9
_READERS = {".parquet": read_parquet, ".pq": read_parquet, ".xlsx": read_workbook, ".xlsm": read_workbook}
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".mat", ".npy", ".npz", ".rds", ".json", ".gz", ".zip")


def read_table(path: Path, expected: Iterable[str] = ()) -> UserTable:
    """Read the table whose header has the `expected` names, or some of them. Those columns count as used."""
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE / 1e9:g} GB")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path}: Osseo does not read {path.suffix} files; save the table as .csv, .xlsx or .parquet")
    try:
        table = _READERS.get(path.suffix.lower(), read_delimited)(path, list(expected))
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile, ParseError) as error:
        raise InputError(f"cannot read {path} as a table: {describe(error)}") from None
    if table.cells.empty:
        raise InputError(f"{path} has no rows of data")
    table.say_units()
    return table
