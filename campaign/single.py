"""Solving one case, outside any campaign."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import psutil

from ..cluster.supervisor import Failure, Limits, call_apart, supervise
from ..errors import InputError, OsseoError, unknown
from ..solver import models
from ..solver.model import Case, Model, Result
from ..solver.settings import Element, MeshSettings, Method, RunSettings, Sizing, one_of, size_factor

FIELD_SUFFIXES = (".vtkhdf", ".hdf", ".hdf5", ".h5", ".vtu")


def solve(
    model: str | Path,
    parameters: Mapping[str, object] | None = None,
    *,
    element: str | None = None,
    sizing: str | None = None,
    density: str | float | None = None,
    solver: str = "auto",
    fields: str | Path | None = None,
    threads: int | None = None,
) -> Result:
    """Solve one case of a built-in model, or of a campaign file's, in a child process. Raises if it fails."""
    chosen, given, mesh = model_and_defaults(model)
    file = Path(fields).resolve() if fields else None
    if file and file.suffix.lower() not in FIELD_SUFFIXES:
        raise unknown("field format", file.suffix, FIELD_SUFFIXES)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    given |= {chosen.parameter(name).name: value for name, value in (parameters or {}).items()}
    mesh = MeshSettings(
        one_of("element", element or mesh.element, Element),
        one_of("sizing", sizing or mesh.sizing, Sizing),
        size_factor(mesh.size_factor if density is None else density),
    )
    return solve_case(
        chosen, Case(chosen.complete(given), file, reuse=False), mesh, one_of("solver", solver, Method), threads
    )


def model_and_defaults(source: str | Path) -> tuple[Model, dict[str, object], MeshSettings]:
    """A campaign file gives its model, the values that its design fixes, and its mesh settings."""
    if not Path(source).suffix:
        return models.get(str(source)), {}, MeshSettings()
    from .catalogue import load_model
    from .config import read_config

    if (config := read_config(Path(source))).model.results:
        raise InputError(f"{source} has a table of results, and no model to solve")
    model, fixed = load_model(config, Path(source).parent)[0], config.design.parameters.items()
    values = {model.parameter(name).name: value for name, value in fixed if not isinstance(value, list | dict)}
    return model, values, config.mesh.settings


def solve_case(
    model: Model, case: Case, mesh: MeshSettings, method: Method = "auto", threads: int | None = None
) -> Result:
    """Later calls reuse the child process."""
    model.check(mesh)
    if model.inspect:
        call_apart(model.inspect, case.values)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    settings = RunSettings(method, threads or cores, psutil.virtual_memory().available)
    limits = Limits(memory=settings.memory, threads=settings.threads)
    (result,) = supervise(partial(model.run, mesh=mesh, settings=settings), [[case]], limits)
    if isinstance(result, Failure) or (result.error and not result.rejected):
        raise OsseoError(f"the case failed: {result.cause if isinstance(result, Failure) else result.error}")
    if result.rejected:
        raise InputError(f"this design cannot be built: {result.error}")
    return result
