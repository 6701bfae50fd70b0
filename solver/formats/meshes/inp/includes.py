"""Putting the files that an Abaqus input file includes, by *INCLUDE or by the option INPUT=, into its text."""

import re
from pathlib import Path

from osseo.errors import InputError
from osseo.solver.formats.meshes.limits import LARGEST_FILE, MOST_INCLUDES
from osseo.text import read_text

from .blocks import KEYWORD_LINE, Block

_COMMENT_LINE = re.compile(r"\n[^\S\n]*\*\*.*")
_KEYWORDS_WITH_INPUT = ("NODE", "ELEMENT", "NSET", "ELSET")
"""The keywords whose data lines may be in another file."""


def expanded_text(path: Path) -> str:
    """Return a file's text with its includes in place and without comments. It starts with a newline."""
    return _Expander().expand([path])


def included_files(path: Path) -> list[Path]:
    """Return the files that a file includes, directly or through others, in the order in which they are read."""
    expander = _Expander()
    expander.expand([path])
    return expander.included


class _Expander:
    """Expands the includes of one main file, and keeps count of what it has read.

    A `chain` is a list of files that starts with the main one, and in which each file includes the next.
    """

    def __init__(self) -> None:
        self.included: list[Path] = []
        self._bytes_read = 0

    def expand(self, chain: list[Path]) -> str:
        """Return the expanded text of the chain's last file."""
        file = chain[-1]
        self._bytes_read += file.stat().st_size
        if self._bytes_read > LARGEST_FILE or len(self.included) >= MOST_INCLUDES:
            raise InputError(
                f"{chain[0]} and its includes exceed the limit of {LARGEST_FILE / 1e9:g} GB or {MOST_INCLUDES:,} files"
            )
        text = _COMMENT_LINE.sub("", "\n" + read_text(file))
        return KEYWORD_LINE.sub(lambda match: self._expand_keyword_line(match, chain), text)

    def _expand_keyword_line(self, match: re.Match[str], chain: list[Path]) -> str:
        block = Block.parse(chain[-1], match[1])
        # An *INCLUDE with another option, such as a password, stays in the text so that it is refused later.
        if block.keyword == "INCLUDE" and block.options.keys() <= {"INPUT"}:
            return self._included_text(block, chain)
        if block.keyword in _KEYWORDS_WITH_INPUT and "INPUT" in block.options:
            return match[0] + self._included_text(block, chain)
        return match[0]

    def _included_text(self, block: Block, chain: list[Path]) -> str:
        file = _locate(block.required_option("INPUT"), chain)
        self.included.append(file)
        return self.expand([*chain, file])


def _locate(name: str, chain: list[Path]) -> Path:
    """Return the file that the chain's last file includes under this name.

    Solvers look in the folder of the main file, and pre-processors in that of the including file. Both are tried.
    """
    name = name.replace("\\", "/")
    including = chain[-1]
    candidates = list(dict.fromkeys((file.parent / name).resolve() for file in (chain[0], including)))
    found = [candidate for candidate in candidates if candidate.is_file()]
    if not found:
        raise InputError(f"{including} includes {candidates[0]}, which is missing")
    if len(found) > 1 and found[0].read_bytes() != found[1].read_bytes():
        raise InputError(f"{including} includes {name}, which could be {found[0]} or {found[1]}: remove one")
    if found[0] in chain:
        raise InputError(f"{including} includes {found[0]}, which includes itself")
    return found[0]
