"""The command `osseo solve`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import osseo
from osseo.campaign.wording import table

from .arguments import Assignment, parse_assignments
from .summaries import format_json

if TYPE_CHECKING:
    from osseo.solver.model import Output, Result

_JSON_KEYS = ("outputs", "checks", "mesh", "seconds", "solver")


def solve(
    model: str,
    /,
    *values: Assignment,
    element: str | None = None,
    sizing: str | None = None,
    density: str | None = None,
    solver: str | None = None,
    fields: Path | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Solve one case.

    Args:
        model: A built-in model (all-on-4, full-arch or hip-stem), or a campaign file.
        values: The parameters that differ from the defaults.
        element: The type of element: tet10 (the default) or tet4.
        sizing: The rule for element sizes: graded (the default) or paper.
        density: The mesh density: coarse, production (the default), fine, or a size factor.
        solver: The linear solver: auto (the default), direct, cg-jacobi, cg-amg or cg-multigrid.
        fields: Write the full fields to this .vtkhdf or .vtu file.
        threads: The most threads to use. By default, a large case uses all cores.
        overwrite: Replace the fields' file even if Osseo did not write it.
        json: Print JSON.
    """
    from osseo.campaign.api.solve import read_setup

    result = osseo.solve(
        model,
        parse_assignments(values),
        element=element,
        sizing=sizing,
        density=density,
        solver=solver,
        fields=fields,
        threads=threads,
        overwrite=overwrite,
    )
    if json:
        print(format_json({key: getattr(result, key) for key in _JSON_KEYS}))
    else:
        print(format_result(result, read_setup(model).model.outputs))


def format_result(result: "Result", declared: Sequence["Output"]) -> str:
    """Return a table of the single outputs, one of the lists, and the statistics of the solve."""
    units = {output.name: output.unit for output in declared}
    numbers, lists = [], []
    for name, value in result.outputs.items():
        if not isinstance(value, list):
            numbers.append([name, value, units.get(name, "")])
        elif len(value) == 1:
            continue  # A list over one load case or one implant repeats a single output.
        elif isinstance(value[0], list):
            lists += [[f"{name} {number}", units[name], entries] for number, entries in enumerate(value, start=1)]
        else:
            lists.append([name, units[name], value])
    paragraphs = [table(["output", "value", "unit"], numbers)]
    if lists:
        paragraphs.append(table(["output", "unit", "values"], lists))
    paragraphs.append(_format_statistics(result))
    return "\n\n".join(paragraphs)


def _format_statistics(result: "Result") -> str:
    lines = []
    if result.checks:  # Only Osseo's own solver gives these.
        mesh, solver, checks = result.mesh, result.solver, result.checks
        lines = [
            f"mesh     {mesh['nodes']:,} nodes, {mesh['elements']:,} elements, least quality {mesh['min_quality']:.2g}",
            f"solver   {solver['method']}, {solver['iterations']} iterations",
            f"checks   residual {checks['residual']:.1e}, "
            f"reactions within {checks['imbalance_percent']:.1e} % of the load",
        ]
    lines.append("seconds  " + ", ".join(f"{step} {seconds:.2f}" for step, seconds in result.seconds.items()))
    return "\n".join(lines)
