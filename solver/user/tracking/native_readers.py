"""Making Gmsh and h5py, which open files in compiled code, raise the audit event that Python's own `open` raises."""

import os
import sys
from collections.abc import Callable
from functools import cache, wraps

_FLAGS_OF_HDF5_MODE = {"r": os.O_RDONLY, "w": os.O_WRONLY | os.O_TRUNC}
"""Every other mode of `h5py.File` both reads and writes."""


@cache  # so that no function is wrapped twice
def report_reads(package: str) -> None:
    """Patch a package to report the files that it opens, if it is `gmsh` or `h5py`."""
    if package == "gmsh":
        from osseo.solver.mesh.gmsh_library import gmsh

        gmsh.open = _reporting_gmsh_read(gmsh.open)
        gmsh.merge = _reporting_gmsh_read(gmsh.merge)
        gmsh.model.occ.importShapes = _reporting_gmsh_read(gmsh.model.occ.importShapes)
        gmsh.model.occ.import_shapes = gmsh.model.occ.importShapes
    elif package == "h5py":
        import h5py

        h5py.File.__init__ = _reporting_hdf5_open(h5py.File.__init__)


def _reporting_gmsh_read(function: Callable[..., object]) -> Callable[..., object]:
    @wraps(function)
    def wrapper(fileName: str, *arguments: object, **options: object) -> object:  # Gmsh's name for the argument
        sys.audit("open", fileName, "r", os.O_RDONLY)
        return function(fileName, *arguments, **options)

    return wrapper


def _reporting_hdf5_open(function: Callable[..., object]) -> Callable[..., object]:
    @wraps(function)
    def wrapper(file: object, name: object, mode: str = "r", *arguments: object, **options: object) -> object:
        sys.audit("open", name, mode, _FLAGS_OF_HDF5_MODE.get(mode, os.O_RDWR))
        return function(file, name, mode, *arguments, **options)

    return wrapper
