"""The syntax of Abaqus input files: keyword lines, each with its data lines, and includes."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osseo.errors import InputError
from osseo.solver.formats.read import LARGEST_FILE
from osseo.text import read_text

# Each pattern starts with a newline, which is found many times faster than the start of a line.
_KEYWORD = re.compile(r"\n[ \t]*\*((?:.*,[ \t]*\n(?=[ \t]*(?:[A-Za-z][^,\n]*=|(?i:generate|internal|unsorted)\b)))*.*)")
_COMMENT = re.compile(r"\n[^\S\n]*\*\*.*")
_FIELD = re.compile(r'(?:"[^"]*"|[^,])+')
_MOST_INCLUDES = 10_000


@dataclass(frozen=True, eq=False)
class Block:
    path: Path
    line: str
    """The keyword line as it is written, without its star"""
    keyword: str
    """In capitals and without spaces, as are the options' names"""
    options: dict[str, str]
    data: str

    @classmethod
    def of(cls, path: Path, line: str, data: str = "") -> "Block":
        keyword, *fields = _FIELD.findall(line) or [""]
        pairs = (field.partition("=") for field in fields if field.strip())
        options = {squeezed(name): value.strip().strip('"') for name, _, value in pairs}
        return cls(path, " ".join(line.split()), squeezed(keyword), options, data)

    def __str__(self) -> str:
        return f"{self.path}, under *{self.line}"

    @property
    def title(self) -> str:
        """The keyword for a message, as in `*SOLID SECTION`."""
        return "*" + self.line.partition(",")[0].strip().upper()

    def option(self, name: str) -> str:
        """Return the value of an option that must be there."""
        if not self.options.get(name):
            raise InputError(f"{self}: {name}= is missing")
        return self.options[name]

    def rows(self) -> list[list[str]]:
        """Return the fields of each data line that has any. A field that is left blank is an empty string."""
        lines = (line.strip().rstrip(", \t") for line in self.data.splitlines())
        split = (_FIELD.findall(line) if '"' in line else line.split(",") for line in lines if line)
        return [[word.strip().strip('"') for word in fields] for fields in split]

    def whole_numbers(self) -> np.ndarray | None:
        """Return all the data, however it is spread over lines, or None if it holds more than whole numbers."""
        if re.search(r"[^0-9, \t\n]", self.data):
            return None
        return np.fromstring(self.data.replace(",", " ").strip(), np.int64, sep=" ")

    def entries(self, width: int) -> np.ndarray:
        """Return whole numbers in rows of that width. An entry may go on over several lines."""
        if (numbers := self.whole_numbers()) is None:
            word = next((word for word in re.split(r"[, \t\n]+", self.data) if re.search("[^0-9]", word)), "")
            raise InputError(f"{self}: {word!r} is not a whole number")
        if len(numbers) % width:
            raise InputError(f"{self}: an entry is cut short, or does not have {width} numbers")
        return numbers.reshape(-1, width)

    def table(self, width: int) -> np.ndarray:
        """Return a row of numbers for each line. As in Abaqus, those that are blank or left off the end are zero."""
        if not self.data.strip():
            return np.empty((0, width))
        try:
            table = np.loadtxt(io.StringIO(self.data), delimiter=",", comments=None, ndmin=2)
        except ValueError:
            table = np.empty((0, 0))
        if table.shape[1] != width:
            table = np.array([self._padded(row, width) for row in self.rows()]).reshape(-1, width)
        if not np.isfinite(table).all():
            raise InputError(f"{self}: {table[~np.isfinite(table)][0]} is not a finite number")
        return table

    def _padded(self, row: list[str], width: int) -> list[float]:
        words = row[0].split() if len(row) == 1 else row
        if len(words) > width:
            raise InputError(f"{self}: the line {', '.join(row)!r} has more than {width} numbers")
        try:
            return [float(word.upper().replace("D", "E") or 0) for word in words] + [0.0] * (width - len(words))
        except ValueError:
            raise InputError(f"{self}: the line {', '.join(row)!r} holds something that is no number") from None


def squeezed(word: str) -> str:
    """Return a keyword, or an option, as Abaqus compares it: in capitals and without spaces."""
    return "".join(word.upper().split())


def blocks(path: Path) -> Iterator[Block]:
    """Yield the file's blocks, with its includes in their places. Text before the first counts as a heading."""
    before, *parts = _KEYWORD.split(_Includes(path).expand([path]))
    if not parts:
        raise InputError(
            f"{path} is not an Abaqus or CalculiX file: it has no keyword such as *NODE. Amira and Avizo also call "
            "their AVS UCD files .inp; export those for Abaqus"
        )
    if before.strip(", \t\n"):
        yield Block(path, "text before the first keyword", "", {}, before)
    for line, data in zip(parts[::2], parts[1::2], strict=True):
        yield Block.of(path, line, data)


def included(path: Path) -> list[Path]:
    """Return the file, and all that it includes."""
    includes = _Includes(path)
    includes.expand([path])
    return includes.found


class _Includes:
    """Puts the text of included files in place, and notes which they are."""

    def __init__(self, main: Path) -> None:
        self.found, self.size = [main], 0

    def expand(self, chain: list[Path]) -> str:
        """Return the text of the last file without comments. Each file of the chain includes the next."""

        def insert(line: re.Match[str]) -> str:
            block = Block.of(chain[-1], line[1])
            if block.keyword == "INCLUDE" and block.options.keys() <= {"INPUT"}:
                return self.expand([*chain, self._locate(block, chain)])
            if block.keyword in ("NODE", "ELEMENT", "NSET", "ELSET") and "INPUT" in block.options:
                return line[0] + self.expand([*chain, self._locate(block, chain)])
            return line[0]

        self.size += chain[-1].stat().st_size
        if self.size > LARGEST_FILE or len(self.found) > _MOST_INCLUDES:
            raise InputError(
                f"{chain[0]} and its includes exceed the limit of {LARGEST_FILE / 1e9:g} GB or {_MOST_INCLUDES:,} files"
            )
        return _KEYWORD.sub(insert, _COMMENT.sub("", "\n" + read_text(chain[-1])))

    def _locate(self, block: Block, chain: list[Path]) -> Path:
        """Solvers look from the job's folder, and pre-processors from that of the including file."""
        name = block.option("INPUT").replace("\\", "/")
        places = list(dict.fromkeys((file.parent / name).resolve() for file in (chain[0], chain[-1])))
        files = [place for place in places if place.is_file()]
        if not files:
            raise InputError(f"{chain[-1]} includes {places[0]}, which is missing")
        if len(files) > 1 and files[0].read_bytes() != files[1].read_bytes():
            raise InputError(f"{chain[-1]} includes {name}, which could be {files[0]} or {files[1]}: remove one")
        if files[0] in chain:
            raise InputError(f"{chain[-1]} includes {files[0]}, which includes itself")
        self.found.append(files[0])
        return files[0]
