"""Reading users' mesh files. Each reader gives a mesh of one region, with the file's names as its sets."""

from functools import lru_cache
from pathlib import Path

from ...errors import InputError
from ..mesh import Mesh

LARGEST_FILE = 2 * 10**9


def files(path: Path) -> list[Path]:
    """The file, and those that it includes."""
    if path.suffix.lower() not in (".msh", ".inp"):
        raise InputError(f"{path} is neither a Gmsh .msh nor an Abaqus .inp file")
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE / 1e9:g} GB")
    from .keywords import included

    return included(path) if path.suffix.lower() == ".inp" else [path]


@lru_cache(1)
def read(path: Path, version: str) -> Mesh:
    """Faces have only their corners, and nodes may be unused. `version` tells a changed file from the one read."""
    from . import inp

    if path.suffix.lower() == ".inp":
        return inp.read(path)
    from . import msh

    return msh.read(path)
