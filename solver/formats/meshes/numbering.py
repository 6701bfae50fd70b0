"""Translating the numbers that a mesh file gives its nodes and elements into positions in arrays."""

from pathlib import Path

import numpy as np
import pandas as pd

from osseo.errors import InputError


class Numbering:
    """The numbers of a file's nodes, or of its elements. They need be neither sorted nor consecutive."""

    def __init__(self, path: Path, what: str, numbers: np.ndarray, first_position: int = 0) -> None:
        """Give `numbers` consecutive positions from `first_position` on. `what` is "node" or "element"."""
        self.what = what
        self._path = path
        self._numbers = numbers
        self._first_position = first_position
        self._index = pd.Index(numbers)
        if self._index.has_duplicates:
            raise InputError(f"{path} defines {what} {numbers[self._index.duplicated()][0]} twice")

    def all_positions(self) -> np.ndarray:
        """Return the positions of all the numbers."""
        return self._first_position + np.arange(len(self._numbers))

    def positions(self, numbers: np.ndarray) -> np.ndarray:
        """Return the position of each number, in an array of the same shape. Raise if one is not defined."""
        rows = self._rows(numbers)
        if (rows < 0).any():
            raise InputError(f"{self._path} uses {self.what} {numbers[rows < 0][0]}, but does not define it")
        return self._first_position + rows

    def positions_of_defined(self, numbers: np.ndarray) -> np.ndarray:
        """Return the positions of those numbers that are defined, and leave out the others."""
        rows = self._rows(numbers)
        return self._first_position + rows[rows >= 0]

    def positions_in_range(self, span: range) -> np.ndarray:
        """Return the positions of the defined numbers in an ascending range, which may be far longer than the mesh."""
        if len(span) <= len(self._numbers):
            return self.positions_of_defined(np.arange(span.start, span.stop, span.step))
        within = (self._numbers >= span.start) & (self._numbers < span.stop)
        on_step = (self._numbers - span.start) % span.step == 0
        return self._first_position + np.flatnonzero(within & on_step)

    def undefined(self, numbers: np.ndarray) -> np.ndarray:
        """Return those of the numbers that are not defined."""
        return numbers[self._rows(numbers) < 0]

    def _rows(self, numbers: np.ndarray) -> np.ndarray:
        """Return where each number stands among the defined ones, or -1."""
        return self._index.get_indexer(numbers.ravel()).reshape(numbers.shape).astype(np.int32)
