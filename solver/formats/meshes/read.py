"""Reading a user's mesh file in any supported format. `READERS` is the table of those formats."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from osseo.errors import InputError

from .contents import Contents
from .inp.includes import included_files
from .limits import LARGEST_FILE

_BYTES_SNIFFED = 100_000


@dataclass(frozen=True)
class Reader:
    """How one format is read."""

    description: str
    """The format's name in a message, with its article."""
    read: Callable[[Path], Contents]
    included_files: Callable[[Path], list[Path]] | None = None
    """Returns the further files that a file includes, if the format has includes."""


# The readers are imported on first use. They load SciPy and Numba, which the driver does not need to list the files.
def _read_msh(path: Path) -> Contents:
    from .msh.read import read_msh

    return read_msh(path)


def _read_inp(path: Path) -> Contents:
    from .inp.read import read_inp

    return read_inp(path)


READERS = {
    ".msh": Reader("a Gmsh .msh", _read_msh),
    ".inp": Reader("an Abaqus .inp", _read_inp, included_files),
}
"""The reader for each file suffix, in lower case."""


def read_mesh(path: Path) -> Contents:
    """Return the nodes, tetrahedra and named groups in a mesh file."""
    return _reader_for(path).read(path)


def source_files(path: Path) -> list[Path]:
    """Return a mesh file and all the files that it includes. A model's version is a hash of these."""
    reader = _reader_for(path)
    if reader.included_files:
        return [path, *reader.included_files(path)]
    return [path]


def _reader_for(path: Path) -> Reader:
    """Return the reader for a file. Raise if its suffix is unknown, or if it is missing or too large."""
    if path.suffix.lower() not in READERS:
        formats = " nor ".join(reader.description for reader in READERS.values())
        raise InputError(f"{path} is neither {formats} file")
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE / 1e9:g} GB")
    return READERS[_suffix_by_content(path)]


def _suffix_by_content(path: Path) -> str:
    """Return the file's suffix, corrected where its content is of another format.

    CalculiX GraphiX, for one, gives its Abaqus files the suffix .msh.
    """
    with path.open("rb") as file:
        start = file.read(_BYTES_SNIFFED).replace(b"\0", b"")  # UTF-16 has a zero byte beside each letter
    suffix = path.suffix.lower()
    if b"$MeshFormat" in start:
        return ".msh"
    if suffix == ".msh" and re.search(rb"(?i)\*\s*(node|include|heading)", start):
        return ".inp"
    return suffix
