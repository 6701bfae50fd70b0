"""The entry point for reading a user's table: a text file, a workbook or a Parquet file.

The package's docstring lists the steps that follow from here.
"""

import csv
import zipfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import ParseError

from osseo.errors import InputError, describe

from .formats.parquet import read_parquet
from .formats.text import read_text_table
from .formats.workbook import read_workbook
from .header import ExpectedNames
from .table import UserTable

MAX_FILE_BYTES = 2 * 10**9
_READERS = {".parquet": read_parquet, ".pq": read_parquet, ".xlsx": read_workbook, ".xlsm": read_workbook}
_UNSUPPORTED_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".mat", ".npy", ".npz", ".rds", ".json", ".gz", ".zip")


def read_table(path: Path, expected: Iterable[str] = ()) -> UserTable:
    """Read the table whose header has the `expected` names, or some of them.

    Those columns count as used. A file with an unknown suffix is read as text. Raise `InputError` if the file holds no
    table, or if it could be read in more than one way.
    """
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES / 1e9:g} GB")
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: Osseo does not read {path.suffix} files; save the table as .csv, .xlsx or .parquet")
    reader = _READERS.get(suffix, read_text_table)
    try:
        table = reader(path, ExpectedNames(expected))
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile, ParseError) as error:
        raise InputError(f"cannot read {path} as a table: {describe(error)}") from None
    if table.cells.empty:
        raise InputError(f"{path} has no rows of data")
    table.say_units()
    return table
