"""`osseo.solve`: solving one case, outside any campaign."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from osseo.campaign.stages.solving.single import solve_case
from osseo.campaign.store.checks.in_effect import no_effect
from osseo.campaign.store.files.ownership import guarding_overwrite
from osseo.campaign.wording import cell
from osseo.errors import InputError, OsseoError, unknown
from osseo.notes import say
from osseo.solver import models
from osseo.solver.deformation import RELATIVE_DISPLACEMENT, RUNAWAY, TOO_LARGE, beyond_linear, runs_away
from osseo.solver.model import FIELD_SUFFIXES, Case, Model, Result
from osseo.solver.settings import Element, MeshSettings, Sizing, SolverMethod, one_of, size_factor


@dataclass(frozen=True)
class Setup:
    """A model, with what its campaign file says that applies to a single case."""

    model: Model
    fixed: Mapping[str, object] = field(default_factory=dict)
    """The values that the design fixes."""
    varied: Sequence[str] = ()
    """The parameters that the design gives several values."""
    mesh: MeshSettings = field(default_factory=MeshSettings)
    method: SolverMethod = "auto"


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
    """Solve one case, in a child process. Nothing is stored, unless `fields` names a file.

    Args:
        model: The name of a built-in model, or a campaign file. A file gives its model, its mesh and solver settings,
            and the values that its design fixes.
        parameters: The values that differ from those, and from the model's defaults.
        element: "tet10", which is the default, or "tet4".
        sizing: "graded", which is the default, or "paper".
        density: "coarse", "production", "fine", or a factor on every element size. The default is "production".
        solver: "auto", which is the default, "direct", "cg-jacobi", "cg-amg" or "cg-multigrid".
        fields: A .vtkhdf or .vtu file to write the full fields to.
        threads: The most threads to use. By default, a large case uses all cores.
        overwrite: Whether to replace the file `fields` even if Osseo did not write it.

    Returns:
        A result with five dicts: the model's `outputs`, the `checks` of the solution, the statistics of the `mesh` and
        of the `solver`, and the `seconds` that each step took.

    Raises:
        InputError: If a name or value is invalid, a parameter has no effect, or the design cannot be built.
        OsseoError: If the case fails.

    Example:
        >>> result = osseo.solve("all-on-4", {"bone_quality": "D4", "load": 200}, density="coarse")
        >>> result.outputs["bone_strain"]
    """
    setup = read_setup(model)
    field_file = Path(fields).resolve() if fields else None
    if field_file and field_file.suffix.lower() not in FIELD_SUFFIXES:
        raise unknown("field format", field_file.suffix, FIELD_SUFFIXES)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")

    passed = setup.model.by_parameter(parameters or {})
    given = {**setup.fixed, **passed}
    values = setup.model.complete(given)
    must_have_effect = passed if setup.varied else given  # What a campaign fixes may matter only in its other cases.
    _refuse_unused(must_have_effect, setup.model.unused(values))
    if left_open := [name for name in setup.varied if name not in given]:
        defaults = ", ".join(f"{name}={cell(values.get(name, 'its own'))}" for name in left_open)
        say(f"Where the campaign has several values, the model's default is used: {defaults}.")

    mesh = MeshSettings(
        one_of("element", element or setup.mesh.element, Element),
        one_of("sizing", sizing or setup.mesh.sizing, Sizing),
        size_factor(setup.mesh.size_factor if density is None else density),
    )
    method = one_of("solver", solver or setup.method, SolverMethod)
    with guarding_overwrite(field_file, overwrite) if field_file else nullcontext():
        result = solve_case(setup.model, Case(values, field_file, reuse=False), mesh, method, threads)
    _refuse_unused(must_have_effect, result.unused)
    _judge_deformation(result)
    return result


def read_setup(source: str | Path) -> Setup:
    """Return the setup of a built-in model, or of a campaign file."""
    file = Path(source)
    if not file.suffix:
        return Setup(models.get(str(source)))
    # These load pydantic, pandas and Zarr, which a built-in model does without.
    from osseo.campaign.spec.config import read_config
    from osseo.campaign.spec.declarations import check_declarations
    from osseo.campaign.spec.design import Range, given_axes
    from osseo.campaign.spec.model_table import ResultsTable
    from osseo.campaign.spec.models import load_model

    config = read_config(file)
    if isinstance(config.model, ResultsTable):
        raise InputError(f"{source} has a table of results, and no model to solve")
    model, table = load_model(config, file.parent)
    check_declarations(model, config)
    axes = given_axes(model, config.design, table)
    fixed = {name: axis.item() for name, axis in axes.items() if not isinstance(axis, Range) and len(axis) == 1}
    in_design = dict.fromkeys([*axes, *model.by_parameter(config.design.scale)])
    varied = [name for name in in_design if name not in fixed]
    return Setup(model, fixed, varied, config.mesh.settings, config.solver.method)


def _refuse_unused(given: Collection[str], unused: Collection[str]) -> None:
    for name in given:
        if name in unused:
            raise no_effect(name)


def _judge_deformation(result: Result) -> None:
    """Raise if the body moves by more than its own size, and warn if it deforms too much for linear theory."""
    if RELATIVE_DISPLACEMENT not in result.checks:
        return
    if runs_away(result.checks[RELATIVE_DISPLACEMENT]):
        raise OsseoError(f"the case failed: {RUNAWAY}")
    if beyond_linear(result.checks):
        say(f"This result is {TOO_LARGE}.")
