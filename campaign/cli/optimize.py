"""The command `osseo optimize`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import osseo
from osseo.campaign.wording import table
from osseo.surrogate import CAVEAT

from .arguments import Assignment, parse_assignments, parse_list
from .summaries import format_assignments

if TYPE_CHECKING:
    from osseo.campaign.api.optimize import Optimum

Repeated = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]
"""An option that takes one value, and may be given several times."""


def optimize(
    folder: Path,
    /,
    *values: Assignment,
    minimize: str = "",
    maximize: str = "",
    where: Repeated = (),
    top: int = 5,
    no_solve: bool = False,
    workers: int | None = None,
    json: bool = False,
) -> int:
    """Find the best designs, or a Pareto front, and check them by solving.

    Args:
        folder: A campaign folder.
        values: The inputs to fix, or to narrow as name=A,B or name=LOW:HIGH. The others are free.
        minimize: The outputs or inputs to make small, as A,B.
        maximize: The outputs or inputs to make large, or largest_load.
        where: A constraint such as "max_displacement<=0.2" or "flag<=1". Repeat the option for more.
        top: How many designs to show and solve.
        no_solve: Only predict, and do not solve the designs.
        workers: The number of local workers, or of SLURM worker jobs.
        json: Print JSON.
    """
    found = osseo.optimize(
        folder,
        parse_assignments(values),
        minimize=parse_list(minimize),
        maximize=parse_list(maximize),
        where=where,
        top=top,
        solve=not no_solve,
        workers=workers,
    )
    if json:
        print(found.best.to_json(orient="records", double_precision=15, indent=1))
        for remark in found.remarks:
            print(remark, file=sys.stderr)
    else:
        print(_format_optimum(found))
    return 0 if found.ok else 1


def _format_optimum(found: "Optimum") -> str:
    """Return the text for the result of a search: the fixed inputs, a table of the winners, and remarks."""
    best = found.best
    surrogate = found.surrogate
    paragraphs = []
    fixed = [parameter.name for parameter in surrogate.inputs if parameter.name not in found.free]
    if fixed:
        paragraphs.append("Fixed: " + format_assignments({name: best[name].iloc[0] for name in fixed}))
    headings = _winner_headings(found)
    header = [heading for _, heading in headings]
    columns = [best[name].tolist() for name, _ in headings]
    paragraphs.append(table(header, zip(*columns, strict=True)))
    if len(found.front) > len(best):
        paragraphs.append(f"These are spread along a Pareto front of {len(found.front):,} designs.")
    paragraphs += found.remarks
    if surrogate.remark:
        paragraphs.append(surrogate.remark)
    if surrogate.own_name("flag") in header:
        paragraphs.append(CAVEAT)
    return "\n\n".join([*paragraphs, f"Results are in {found.folder}"])


def _winner_headings(found: "Optimum") -> list[tuple[str, str]]:
    """Return the name and the heading of each column of the winners that is shown."""
    headings = []
    for name in dict.fromkeys([*found.free, *found.concerned]):
        headings.append((name, name))
        solved = found.surrogate.own_name(f"{name}_solved")
        if name in found.concerned and solved in found.best:
            headings.append((solved, "solved"))
    for name in map(found.surrogate.own_name, ("holds_when_solved", "solve_error", "outside")):
        if name in found.best and (found.best[name] != "").any():
            headings.append((name, name))
    return headings
