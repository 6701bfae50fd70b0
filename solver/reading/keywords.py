"""The syntax of Abaqus input files: keyword lines, each with its data lines, and includes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...text import read_text

_KEYWORD = re.compile(r"^[ \t]*\*(?!\*)((?:.*,[ \t]*\n(?=[ \t]*[A-Za-z][^,\n]*=))*.*)", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*\*\*.*", re.MULTILINE)
_INCLUDE = re.compile(r"^[ \t]*\*(include|node|element|nset|elset)\b[^\n]*?,[ \t]*input[ \t]*=([^,\n]+).*", re.I | re.M)
_DEEPEST_INCLUDE = 20


@dataclass(frozen=True)
class Block:
    path: Path
    keyword: str
    """In capitals, as are the options' names and values"""
    options: dict[str, str]
    data: str

    def __str__(self) -> str:
        return (
            f"{self.path}, under "
            f"*{', '.join([self.keyword, *('='.join(pair).strip('=') for pair in self.options.items())])}"
        )

    def rows(self) -> list[list[str]]:
        lines = (line.rstrip(", \t").split(",") for line in self.data.upper().splitlines() if line.strip(", \t"))
        return [[word.strip(' \t"') for word in line] for line in lines]

    def numbers(self, kind: type, width: int | None = None) -> np.ndarray:
        """All of the data, however it is spread over lines, in rows of that width."""
        try:
            values: np.ndarray = np.array(self.data.upper().replace(",", " ").replace("D", "E").split(), kind)
        except ValueError as error:
            raise InputError(f"{self}: {error}") from None
        if width and len(values) % width:
            raise InputError(f"{self}: an entry is cut short, or does not have {width} numbers")
        return values.reshape(-1, width) if width else values


def blocks(path: Path) -> Iterator[Block]:
    _, *parts = _KEYWORD.split(_COMMENT.sub("", _expanded(path, [])))
    for line, data in zip(parts[::2], parts[1::2], strict=True):
        keyword, *options = (" ".join(word.split()) for word in line.upper().split(","))
        pairs = (option.partition("=") for option in options if option)
        yield Block(path, keyword, {name.strip(): value.strip(' "') for name, _, value in pairs}, data)


def included(path: Path) -> list[Path]:
    _expanded(path, found := [path])
    return found


def _expanded(path: Path, found: list[Path], depth: int = 0) -> str:
    def insert(line: re.Match[str]) -> str:
        file = path.parent / line[2].strip(' \t"').replace("\\", "/")
        if not file.is_file() or depth > _DEEPEST_INCLUDE:
            raise InputError(f"{path} includes {file}, which {'includes itself' if file.is_file() else 'is missing'}")
        found.append(file)
        return ("" if line[1].lower() == "include" else f"{line[0]}\n") + _expanded(file, found, depth + 1)

    return _INCLUDE.sub(insert, read_text(path))
