"""The one reader of users' tables: CSV, TSV, xlsx and Parquet, as people and programs save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, describe, unknown
from ..text import read_text

LARGEST_FILE = 2 * 10**9
HEADER_WITHIN = 100
"""The header must be among this many first lines."""
_SEPARATORS = (",", ";", "\t", "|", " ")

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_NUMBER = {
    ".": re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d*)(?:\.\d*)?{_EXPONENT}"),
    ",": re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d*)(?:,\d*)?{_EXPONENT}"),
}
_TYPOGRAPHY = str.maketrans({"−": "-", "D": "e", "d": "e"})
_DIGIT_GROUPS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")


def spelling(name: object) -> str:
    """What is left of a name without its letter case and its kind of spaces."""
    return re.sub(r"[\s_]+", "_", str(name).strip().lstrip("#'").strip().casefold())


@dataclass(frozen=True, eq=False)
class UserTable:
    path: Path
    cells: pd.DataFrame
    """Indexed by row number in the file. Text columns are stripped, with "" for an empty cell."""

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def has(self, name: str) -> bool:
        return spelling(name) in map(spelling, self.names)

    def name(self, name: str) -> str:
        """The file's own spelling of a column's name."""
        found = [own for own in self.names if own == name] or [
            own for own in self.names if spelling(own) == spelling(name)
        ]
        if not found:
            raise unknown(f"column of {self.path}", name, self.names)
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}")
        return found[0]

    def text(self, name: str) -> np.ndarray:
        """A column as strings. The apostrophe that keeps a formula from running is no part of them."""
        return self._filled(name).astype(str).str.replace(r"^'(?=[=+@-])", "", regex=True).to_numpy(object)

    def numbers(self, name: str) -> np.ndarray:
        column = self._filled(name)
        values = self._parse(column)
        self.refuse(name, ~np.isfinite(values), "is not a number")
        return values

    def values(self, name: str) -> np.ndarray:
        """Numbers if at least half of the column is, else text."""
        return self.numbers(name) if np.isfinite(self._parse(self._filled(name))).mean() >= 0.5 else self.text(name)

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Name the first cell of the mask, if there is one."""
        if bad.any():
            column = self.cells[self.name(name)][bad]
            cell = "the cell" if pd.isna(column.iloc[0]) or column.iloc[0] == "" else repr(str(column.iloc[0]))
            more = f" (and {len(column) - 1} more in this column)" if len(column) > 1 else ""
            raise InputError(f"{self.path}, row {column.index[0]}, column {column.name!r}: {cell} {problem}{more}")

    def _filled(self, name: str) -> pd.Series:
        column = self.cells[self.name(name)]
        self.refuse(name, (column.isna() | (column == "")).to_numpy(), "is empty")
        return column

    def _parse(self, column: pd.Series) -> np.ndarray:
        """NaN where a cell is not a number."""
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(float)
        if "," not in self._decimal_marks:
            try:
                return column.astype("float64[pyarrow]").to_numpy(float)
            except ValueError:
                pass
        position, texts = pd.factorize(column)
        readings = [_readings(text) for text in texts]
        settled = next(iter(self._decimal_marks)) if len(self._decimal_marks) == 1 else None
        doubtful = np.array([len(set(reading.values())) > 1 and not settled for reading in readings])
        self.refuse(
            str(column.name),
            doubtful[position],
            "may have a decimal mark or a thousands separator: "
            "save the numbers without thousands separators, or with another number of decimals",
        )
        return np.array([reading.get(settled or ".", next(iter(reading.values()), np.nan)) for reading in readings])[
            position
        ]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell shows to be decimal. In a table without commas, a point is."""
        texts = [column for _, column in self.cells.items() if not pd.api.types.is_numeric_dtype(column)]
        if not any(
            _readings(cell) for column in texts for cell in column[column.str.contains(",", regex=False)].head(1000)
        ):
            return {"."}
        readings = (_readings(cell) for column in texts for cell in column.unique()[:10_000])
        return {mark for reading in readings if len(reading) == 1 for mark in reading}


def _readings(text: str) -> dict[str, float]:
    """The number that a text is, under each decimal mark that fits it."""
    text = _DIGIT_GROUPS.sub("", text.lstrip("'")).translate(_TYPOGRAPHY)
    if not re.match(r"[+-]?[.,]?\d", text):
        return {}
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def read_table(path: Path, expected: Iterable[str] = ()) -> UserTable:
    """The header is the first row with the most `expected` names, or else the first full row."""
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE / 1e9:g} GB")
    names = set(map(spelling, expected))
    try:
        cells = {".parquet": _parquet, ".xlsx": _workbook, ".xlsm": _workbook}.get(path.suffix.lower(), _delimited)(
            path, names
        )
    except (ValueError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path} as a table: {describe(error)}") from None
    if cells.empty:
        raise InputError(f"{path} has no rows of data")
    return UserTable(path, cells)


def _parquet(path: Path, names: set[str]) -> pd.DataFrame:
    cells = pd.read_parquet(path)
    cells = cells.reset_index(drop=not any(cells.index.names))
    texts = cells.select_dtypes(exclude="number").columns
    cells[texts] = cells[texts].astype("string").fillna("")
    return cells.set_axis(cells.index + 1).rename(columns=str)


def _workbook(path: Path, names: set[str]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    headers = {title: _header(sheet.head(HEADER_WITHIN).to_numpy().tolist(), names) for title, sheet in sheets.items()}
    best = [
        title
        for title, (fit, _) in headers.items()
        if fit[0] == max(headers.values())[0][0] and not sheets[title].empty
    ]
    if len(best) > 1 and names and headers[best[0]][0][0]:
        raise InputError(f"{path}: the sheets {best[0]!r} and {best[1]!r} both have these columns; save one by itself")
    return _below_header(path, sheets[best[0]], headers[best[0]][1]) if best else pd.DataFrame()


def _delimited(path: Path, names: set[str]) -> pd.DataFrame:
    *top, rest = (read_text(path) + "\n").split("\n", HEADER_WITHIN)
    tops = {
        mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in top] for mark in _SEPARATORS
    }
    mark = max(tops, key=lambda mark: _header(tops[mark], names)[0])
    header = _header(tops[mark], names)[1]
    if not any(line.strip() for line in top):
        return pd.DataFrame()
    # Comment lines become empty ones. A spreadsheet's error value, such as #N/A, is no comment.
    body = re.sub(r"(?m)^#(?!N/A|[A-Z/0]+[!?]).*", "", "\n".join([*top[header + 1 :], rest]))
    width = max(map(len, tops[mark][header:])) + 1
    try:
        rows = pd.read_csv(
            io.StringIO(body),
            sep=mark,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            index_col=False,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(line|row) (\d+)", lambda at: f"row {int(at[2]) + header + 1}", str(error).split(":")[-1].strip()
        )
        raise InputError(f"{path}: {cause}") from None
    head = pd.DataFrame([tops[mark][header]], index=[header], dtype=str)
    return _below_header(path, pd.concat([head, rows.set_axis(rows.index + header + 1)]).fillna(""), header)


def _header(rows: Sequence[Sequence[str]], names: set[str]) -> tuple[tuple[int, int], int]:
    """How well the best row serves as the header, and its position."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(filter(None, widths), key=lambda width: (widths.count(width), width), default=0)
    fits = [
        (len(names & set(map(spelling, row))), widths.count(usual) * (width >= usual > 1))
        for row, width in zip(rows, widths, strict=True)
    ]
    return max(
        zip(fits, range(len(fits)), strict=True), key=lambda pair: (pair[0], widths[pair[1]] > 0), default=((0, 0), 0)
    )


def _below_header(path: Path, grid: pd.DataFrame, header: int) -> pd.DataFrame:
    grid = grid.apply(lambda column: column.str.strip())
    names = grid.loc[header].str.lstrip("#'").str.strip()
    cells = grid.loc[header + 1 :]
    cells = cells[(cells != "").any(axis=1) & ~(cells == names).all(axis=1)]  # tables joined end to end repeat it
    cells = cells.set_axis(cells.index + 1)
    beyond = cells.loc[:, names.index > names[names != ""].index.max()]
    if len(long := beyond[(beyond != "").any(axis=1)]):
        raise InputError(f"{path}, row {long.index[0]}: more cells than the header has names")
    return cells.loc[:, names != ""].set_axis(names[names != ""], axis=1)
