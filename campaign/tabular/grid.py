"""The cells of a file as text, before anything is known about their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.errors import InputError

TEXT = pa.large_string()


@dataclass(frozen=True, eq=False)
class Grid:
    path: Path
    rows: pa.ListArray
    """One list of cells for each line of the file. The lists may differ in length."""
    commented: np.ndarray
    """The rows that start with a comment mark outside quotes"""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.asarray(pc.list_value_length(self.rows))

    def take(self, positions: Sequence[int] | np.ndarray) -> list[list[str]]:
        """Return some rows, with their cells stripped."""
        rows = self.rows.take(np.asarray(positions, int)).to_pylist()
        return [[cell.strip() for cell in row] for row in rows]

    def column(self, position: int) -> pa.Array:
        """Return a column's stripped cells, with "" where a row is too short."""
        places = pa.array(np.asarray(self.rows.offsets)[:-1] + position, mask=self.lengths <= position)
        return pc.utf8_trim_whitespace(self.rows.values.take(places).fill_null(""))

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row + 1}: {problem}")


def list_rows(numbers: Sequence[int] | np.ndarray, most: int = 8) -> str:
    """Return row numbers as in `rows 3, 7 and 9`. Only the `most` first are named."""
    shown = [str(number) for number in numbers[:most]]
    if len(numbers) > most:
        shown.append(f"{len(numbers) - most:,} more")
    if len(shown) == 1:
        return f"row {shown[0]}"
    return f"rows {', '.join(shown[:-1])} and {shown[-1]}"
