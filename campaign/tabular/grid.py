"""The cells of a file as text, before anything is known about their meaning.

Rows and columns are counted from 0 in the code. Messages count them from 1, as an editor or a spreadsheet does.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.errors import InputError

TEXT = pa.large_string()
"""The Arrow type of all lines and cells"""
CELL_BREAK = "\0"
"""Stands between the cells of a line while a file is being split. No text file holds it."""

_MAX_LISTED_ROWS = 8


@dataclass(frozen=True, eq=False)
class Grid:
    """A file that has been split into rows of text cells."""

    path: Path
    rows: pa.ListArray
    """One list of cells for each line of the file. The lists may differ in length."""
    commented: np.ndarray
    """A mask of the rows that start with a comment mark outside quotes"""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of cells in each row."""
        return np.asarray(pc.list_value_length(self.rows))

    def take(self, rows: Sequence[int] | np.ndarray) -> list[list[str]]:
        """Return the stripped cells of each of the given rows."""
        taken = self.rows.take(np.asarray(rows, int)).to_pylist()
        return [[cell.strip() for cell in cells] for cells in taken]

    def row(self, row: int) -> list[str]:
        """Return the stripped cells of one row."""
        return self.take([row])[0]

    def column(self, column: int) -> pa.Array:
        """Return the stripped cells of one column, with "" where a row is too short to have one."""
        row_starts = np.asarray(self.rows.offsets)[:-1]
        positions = pa.array(row_starts + column, mask=self.lengths <= column)
        return pc.utf8_trim_whitespace(self.rows.values.take(positions).fill_null(""))

    def error(self, row: int, problem: str) -> InputError:
        """Return an error that names the file and the row."""
        return row_error(self.path, row, problem)


def replace_rows(lines: pa.Array, mask: np.ndarray, rows: Iterable[Sequence[str]]) -> pa.Array:
    """Return the lines with those in the mask replaced by the `rows`, each with `CELL_BREAK` between its cells."""
    return pc.replace_with_mask(lines, pa.array(mask), pa.array([CELL_BREAK.join(cells) for cells in rows], TEXT))


def row_error(path: Path, row: int, problem: str) -> InputError:
    """Return an error that names a file and one of its rows, which is given as counted from 0."""
    return InputError(f"{path}, row {row + 1}: {problem}")


def list_rows(numbers: Sequence[int] | np.ndarray) -> str:
    """Return row numbers as a phrase such as `rows 3, 7 and 9`. Of a long list, only the first are named."""
    shown = [str(number) for number in numbers[:_MAX_LISTED_ROWS]]
    if len(numbers) > _MAX_LISTED_ROWS:
        shown.append(f"{len(numbers) - _MAX_LISTED_ROWS:,} more")
    if len(shown) == 1:
        return f"row {shown[0]}"
    return f"rows {', '.join(shown[:-1])} and {shown[-1]}"
