"""Making Gmsh and h5py, which open files in compiled code, raise the audit event that Python's own `open` does."""

import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any


@cache
def report_reads(package: str) -> None:
    """Have the package report the files that it opens, if it is one of those two."""
    if package == "gmsh":
        from osseo.solver.mesh.generate import gmsh

        gmsh.open, gmsh.merge = _gmsh_reader(gmsh.open), _gmsh_reader(gmsh.merge)
        gmsh.model.occ.importShapes = gmsh.model.occ.import_shapes = _gmsh_reader(gmsh.model.occ.importShapes)
    elif package == "h5py":
        import h5py

        h5py.File.__init__ = _hdf5_opener(h5py.File.__init__)


def _gmsh_reader(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def reader(fileName: str, *arguments: Any, **options: Any) -> Any:
        sys.audit("open", fileName, "r", os.O_RDONLY)
        return function(fileName, *arguments, **options)

    return reader


def _hdf5_opener(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def opener(file: object, name: object, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        sys.audit("open", name, mode, {"r": os.O_RDONLY, "w": os.O_WRONLY | os.O_TRUNC}.get(mode, os.O_RDWR))
        return function(file, name, mode, *arguments, **options)

    return opener
