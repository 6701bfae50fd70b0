"""The syntax of Abaqus input files. A file is a sequence of blocks, each a keyword line followed by data lines:

*ELEMENT, TYPE=C3D4, ELSET=Bone
1, 11, 12, 13, 14
"""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osseo.errors import InputError

_OPTION_START = r"[A-Za-z][^,\n]*=|(?i:generate|internal|unsorted)\b"
_CONTINUED_LINE = rf".*,[ \t]*\n(?=[ \t]*(?:{_OPTION_START}))"

KEYWORD_LINE = re.compile(rf"\n[ \t]*\*((?:{_CONTINUED_LINE})*.*)")
"""Matches a keyword line, and captures it without its star. A line that ends in a comma goes on if an option follows.
The pattern starts with a newline, which is found many times faster than the start of a line."""

_FIELD = re.compile(r'(?:"[^"]*"|[^,])+')
"""Matches the text between two commas. A comma in quotes does not count."""


@dataclass(frozen=True, eq=False)
class Block:
    """A keyword line with its data lines. As text it says where it is, to begin an error message."""

    path: Path
    line: str
    """The keyword line as it is written, without its star."""
    keyword: str
    """The keyword in capitals and without spaces, such as `SOLIDSECTION`."""
    options: dict[str, str]
    """The options' values by their names, which are also in capitals and without spaces."""
    data: str

    @classmethod
    def parse(cls, path: Path, line: str, data: str = "") -> "Block":
        """Return the block with this keyword line, which is given without its star."""
        keyword, *fields = _FIELD.findall(line) or [""]
        options = {}
        for field in fields:
            if field.strip():
                name, _, value = field.partition("=")
                options[canonical(name)] = _unquoted(value)
        return cls(path, " ".join(line.split()), canonical(keyword), options, data)

    def __str__(self) -> str:
        return f"{self.path}, under *{self.line}"

    @property
    def title(self) -> str:
        """The keyword as a message gives it, such as `*SOLID SECTION`."""
        return "*" + self.line.partition(",")[0].strip().upper()

    def required_option(self, name: str) -> str:
        """Return the value of an option. Raise if it is missing or empty."""
        if not self.options.get(name):
            raise InputError(f"{self}: {name}= is missing")
        return self.options[name]

    def rows(self) -> list[list[str]]:
        """Return the fields of each data line that has any. A field that is left blank is an empty string."""
        rows = []
        for raw_line in self.data.splitlines():
            line = raw_line.strip().rstrip(", \t")
            if line:
                fields = _FIELD.findall(line) if '"' in line else line.split(",")
                rows.append(list(map(_unquoted, fields)))
        return rows

    def integers(self) -> np.ndarray | None:
        """Return all the data as one vector, however it is spread over lines, or None if it is not all integers."""
        if re.search(r"[^0-9, \t\n]", self.data):
            return None
        return np.fromstring(self.data.replace(",", " ").strip(), np.int64, sep=" ")

    def integer_table(self, width: int) -> np.ndarray:
        """Return the data as integers, (entries, width). An entry may go on over several lines."""
        numbers = self.integers()
        if numbers is None:
            words = re.split(r"[, \t\n]+", self.data)
            bad_word = next(word for word in words if re.search("[^0-9]", word))
            raise InputError(f"{self}: {bad_word!r} is not a whole number")
        if len(numbers) % width:
            raise InputError(f"{self}: an entry is cut short, or does not have {width} numbers")
        return numbers.reshape(-1, width)

    def float_table(self, width: int) -> np.ndarray:
        """Return the data as floats, (lines, width). As in Abaqus, a field that is blank or left off is zero."""
        if not self.data.strip():
            return np.empty((0, width))
        table = self._regular_table()
        if table is None or table.shape[1] != width:
            table = np.array([self._padded_floats(row, width) for row in self.rows()]).reshape(-1, width)
        if not np.isfinite(table).all():
            raise InputError(f"{self}: {table[~np.isfinite(table)][0]} is not a finite number")
        return table

    def _regular_table(self) -> np.ndarray | None:
        """Return the data by NumPy's fast parser, or None unless all lines have equally many plain numbers."""
        try:
            return np.loadtxt(io.StringIO(self.data), delimiter=",", comments=None, ndmin=2)
        except ValueError:
            return None

    def _padded_floats(self, row: list[str], width: int) -> list[float]:
        """Return the numbers of one line, filled up with zeros. Fortran's exponents, as in 1.5D+02, are understood."""
        words = row[0].split() if len(row) == 1 else row  # a line without commas may be separated by spaces
        if len(words) > width:
            raise InputError(f"{self}: the line {', '.join(row)!r} has more than {width} numbers")
        try:
            numbers = [float(word.upper().replace("D", "E")) if word else 0.0 for word in words]
        except ValueError:
            raise InputError(f"{self}: the line {', '.join(row)!r} holds something that is no number") from None
        return numbers + [0.0] * (width - len(numbers))


def split_into_blocks(path: Path, text: str) -> list[Block]:
    """Return the blocks of a text that starts with a newline and has no comments.

    Any text before the first keyword becomes a block whose keyword is empty.
    """
    preamble, *pieces = KEYWORD_LINE.split(text)
    if not pieces:
        raise InputError(
            f"{path} is not an Abaqus or CalculiX file: it has no keyword such as *NODE. Amira and Avizo also call "
            "their AVS UCD files .inp; export those for Abaqus"
        )
    blocks = []
    if preamble.strip(", \t\n"):
        blocks.append(Block(path, line="text before the first keyword", keyword="", options={}, data=preamble))
    for line, data in zip(pieces[::2], pieces[1::2], strict=True):
        blocks.append(Block.parse(path, line, data))
    return blocks


def canonical(word: str) -> str:
    """Return a keyword or an option as Abaqus compares it: in capitals and without spaces."""
    return "".join(word.upper().split())


def _unquoted(field: str) -> str:
    return field.strip().strip('"')
