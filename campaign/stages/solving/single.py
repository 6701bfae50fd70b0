"""Solving one case in a child process of this one, with no store and no workers."""

import os
from functools import partial

import psutil

from osseo.cluster.supervisor import Failure, Limits, call_apart, supervise
from osseo.errors import InputError, OsseoError
from osseo.solver.model import Case, Model, Result
from osseo.solver.settings import MeshSettings, RunSettings, SolverMethod


def solve_case(
    model: Model, case: Case, mesh: MeshSettings, method: SolverMethod = "auto", threads: int | None = None
) -> Result:
    """Solve a case and return its result, or raise if it fails. Later calls reuse the child process."""
    model.check(mesh)
    if model.inspect:
        call_apart(model.inspect, case.values)
    settings = RunSettings(method, threads or _usable_cores(), psutil.virtual_memory().available)
    limits = Limits(memory=settings.memory, threads=settings.threads)
    (result,) = supervise(partial(model.run, mesh=mesh, settings=settings), [[case]], limits)
    if isinstance(result, Failure):
        raise OsseoError(f"the case failed: {result.cause}")
    if result.rejected:
        raise InputError(f"this design cannot be built: {result.error}")
    if result.error:
        raise OsseoError(f"the case failed: {result.error}")
    return result


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
