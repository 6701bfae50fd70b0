"""The command `osseo optimize`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import osseo

from .arguments import Assignment, parse_assignments, parse_list
from .printing.surrogates import optimum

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
        print(optimum(found))
    return 0 if found.ok else 1
