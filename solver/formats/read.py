"""Reading users' mesh files: the nodes, the tetrahedra and the named groups."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.errors import InputError

if TYPE_CHECKING:
    from .contents import Contents

LARGEST_FILE = 2 * 10**9


def files(path: Path) -> list[Path]:
    """Return the file, and those that it includes."""
    if path.suffix.lower() not in (".msh", ".inp"):
        raise InputError(f"{path} is neither a Gmsh .msh nor an Abaqus .inp file")
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE / 1e9:g} GB")
    from .inp.keywords import included

    return [path] if _is_gmsh(path) else included(path)


def read(path: Path) -> "Contents":
    """Read a file in the format that its content has. CalculiX GraphiX, for one, calls its Abaqus files .msh."""
    from . import msh
    from .inp import read as inp

    return msh.read(path) if _is_gmsh(path) else inp.read(path)


def _is_gmsh(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100_000).replace(b"\0", b"")  # UTF-16 has a zero beside each letter
    if b"$MeshFormat" in start:
        return True
    return path.suffix.lower() == ".msh" and not re.search(rb"(?i)\*\s*(node|include|heading)", start)
