"""Solving one case, outside any campaign."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import psutil

from ..cluster.supervisor import Failure, Limits, supervise
from ..errors import InputError, OsseoError, unknown
from ..solver import models
from ..solver.model import Case, Result
from ..solver.settings import Element, MeshSettings, Method, RunSettings, Sizing, one_of, size_factor

FIELD_SUFFIXES = (".vtkhdf", ".hdf", ".hdf5", ".h5", ".vtu")


def solve(
    model: str,
    parameters: Mapping[str, object] | None = None,
    *,
    element: str = "tet10",
    sizing: str = "graded",
    density: str | float = "production",
    solver: str = "auto",
    fields: str | Path | None = None,
    threads: int | None = None,
) -> Result:
    """Mesh, solve and check one case in a child process, which later calls reuse. Raises if it fails."""
    chosen = models.get(model)
    file = Path(fields).resolve() if fields else None
    if file and file.suffix.lower() not in FIELD_SUFFIXES:
        raise unknown("field format", file.suffix, FIELD_SUFFIXES)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    case = Case(chosen.complete(parameters or {}), file, reuse=False)
    mesh = MeshSettings(one_of("element", element, Element), one_of("sizing", sizing, Sizing), size_factor(density))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    settings = RunSettings(one_of("solver", solver, Method), threads or cores, psutil.virtual_memory().available)
    limits = Limits(memory=settings.memory, threads=settings.threads)
    (result,) = supervise(partial(chosen.run, mesh=mesh, settings=settings), [[case]], limits)
    if error := result.cause if isinstance(result, Failure) else result.error:
        raise OsseoError(f"the case failed: {error}")
    return result
