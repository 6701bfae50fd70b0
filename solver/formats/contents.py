"""What a mesh file holds, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from osseo.errors import InputError

Array = np.ndarray

Kind = Literal["volume", "surface", "curve", "nodes"]


@dataclass(frozen=True, eq=False)
class Group:
    """A named part of a mesh. Groups of different kinds may have the same name."""

    name: str
    kind: Kind
    members: Array
    """The elements of a volume, the corners of a surface's triangles (triangles, 3), or else nodes"""
    sided: bool = False
    """Whether the file names a side of a surface. Each triangle's normal then points away from that side's element."""
    flaw: str = ""
    """Why it cannot be used, if so. A file may have such groups, as long as nothing refers to them."""


@dataclass(frozen=True, eq=False)
class Contents:
    points: Array
    """(nodes, 3), in the file's unit. Some may be unused."""
    cells: Array
    """(elements, 4 or 10) rows of `points`, in VTK's order"""
    groups: Sequence[Group]
    ignored: Sequence[str] = ()
    """Whatever else is in the file, in words"""


class Numbering:
    """The numbers that a file gives to its nodes or elements. They need be neither sorted nor consecutive."""

    def __init__(self, path: Path, what: str, numbers: Array) -> None:
        self.path, self.what, self.numbers = path, what, numbers
        self._index = pd.Index(numbers)
        if self._index.has_duplicates:
            raise InputError(f"{path} defines {what} {numbers[self._index.duplicated()][0]} twice")

    def find(self, numbers: Array) -> Array:
        """Return the position of each number, or -1 where the file does not define it."""
        return self._index.get_indexer(numbers.ravel()).reshape(numbers.shape).astype(np.int32)

    def rows(self, numbers: Array) -> Array:
        """Return the position of each number. All must be defined."""
        found = self.find(numbers)
        if (found < 0).any():
            raise InputError(f"{self.path} uses {self.what} {numbers[found < 0][0]}, but does not define it")
        return found
