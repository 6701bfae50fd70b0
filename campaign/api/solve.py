"""Solving one case, outside any campaign."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil

from osseo.campaign.store.in_effect import no_effect
from osseo.campaign.store.ownership import own_file
from osseo.campaign.wording import cell
from osseo.cluster.supervisor import Failure, Limits, call_apart, supervise
from osseo.errors import InputError, OsseoError, unknown
from osseo.notes import say
from osseo.solver import models
from osseo.solver.deformation import MOTION, RUNAWAY, TOO_LARGE, beyond_linear, runs_away
from osseo.solver.model import FIELD_SUFFIXES, Case, Model, Result
from osseo.solver.settings import Element, MeshSettings, Method, RunSettings, Sizing, one_of, size_factor


@dataclass(frozen=True)
class Setup:
    """What a campaign file says of a single case."""

    model: Model
    fixed: Mapping[str, object]
    """The values that its design fixes"""
    varied: Sequence[str] = ()
    mesh: MeshSettings = field(default_factory=MeshSettings)
    method: Method = "auto"


def solve(
    model: str | Path,
    parameters: Mapping[str, object] | None = None,
    *,
    element: str | None = None,
    sizing: str | None = None,
    density: str | float | None = None,
    solver: str | None = None,
    fields: str | Path | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> Result:
    """Solve one case of a built-in model, or of a campaign file's, in a child process. Raises if it fails."""
    setup = read_setup(model)
    chosen, mesh, varied = setup.model, setup.mesh, setup.varied
    file = Path(fields).resolve() if fields else None
    if file and file.suffix.lower() not in FIELD_SUFFIXES:
        raise unknown("field format", file.suffix, FIELD_SUFFIXES)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    typed = chosen.by_parameter(parameters or {})
    given = {**setup.fixed, **typed}
    checked = typed if varied else given  # what a campaign fixes may matter only in its other cases
    values = chosen.complete(given)
    _refuse_unused(checked, chosen.unused(values))
    if open_ones := [name for name in varied if name not in given]:
        taken = ", ".join(f"{name}={cell(values.get(name, 'its own'))}" for name in open_ones)
        say(f"Where the campaign has several values, the model's default is used: {taken}.")
    mesh = MeshSettings(
        one_of("element", element or mesh.element, Element),
        one_of("sizing", sizing or mesh.sizing, Sizing),
        size_factor(mesh.size_factor if density is None else density),
    )
    method = one_of("solver", solver or setup.method, Method)
    with own_file(file, overwrite) if file else nullcontext():
        result = solve_case(chosen, Case(values, file, reuse=False), mesh, method, threads)
    _refuse_unused(checked, result.unused)
    if runs_away(result.checks.get(MOTION, 0)):
        raise OsseoError(f"the case failed: {RUNAWAY}")
    if MOTION in result.checks and beyond_linear(result.checks):
        say(f"This result is {TOO_LARGE}.")
    return result


def read_setup(source: str | Path) -> Setup:
    """Return the setup of a built-in model, or of a campaign file."""
    if not Path(source).suffix:
        return Setup(models.get(str(source)), {})
    from osseo.campaign.spec import design
    from osseo.campaign.spec.config import read_config
    from osseo.campaign.spec.declarations import check_declarations
    from osseo.campaign.spec.models import load_model

    if (config := read_config(Path(source))).model.results:
        raise InputError(f"{source} has a table of results, and no model to solve")
    model, table = load_model(config, Path(source).parent)
    check_declarations(model, config)
    axes = design.given_axes(model, config.design, table)
    fixed = {name: one.item() for name, one in axes.items() if not isinstance(one, design.Range) and len(one) == 1}
    varied = [name for name in {**axes, **model.by_parameter(config.design.scale)} if name not in fixed]
    return Setup(model, fixed, varied, config.mesh.settings, config.solver.method)


def _refuse_unused(given: Mapping[str, object], unused: Sequence[str]) -> None:
    if idle := [name for name in given if name in unused]:
        raise no_effect(idle[0])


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
