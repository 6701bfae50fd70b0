"""Commands that make a surrogate and ask it."""

import sys
from pathlib import Path
from typing import Any

import osseo
from osseo.errors import InputError
from osseo.surrogate import CAVEAT

from .arguments import Assignment, Repeated, as_json, assignments, listed
from .printing import campaigns, surrogates


def train(
    source: Path,
    /,
    *,
    inputs: str = "",
    outputs: str = "",
    group: str | None = None,
    out: Path | None = None,
    method: str | None = None,
    models: str = "",
    trend: str | None = None,
    workers: int | None = None,
) -> int:
    """Train and validate surrogates on a campaign, or on a table of results.

    Args:
        source: A campaign folder, or a CSV, TSV, xlsx or Parquet file.
        inputs: A table's input columns, as A,B.
        outputs: The outputs to learn, as C,D.
        group: A table's column of groups that must not be split.
        out: By default the campaign folder, or runs/NAME for a table.
        method: physical or paper.
        models: The candidates, as random-forest,xgboost,svr,gaussian-process.
        trend: Prefer models that rise or fall steadily along this input.
        workers: Local workers, or SLURM worker jobs.
    """
    settings: dict[str, Any] = {
        key: value
        for key, value in {"method": method, "models": listed(models), "trend": trend and {"along": trend}}.items()
        if value
    }
    outcome = osseo.train(
        source, out, inputs=listed(inputs), outputs=listed(outputs), group=group, workers=workers, **settings
    )
    print(campaigns.outcome(outcome))
    return int(not outcome.ok)


def predict(
    folder: Path,
    /,
    *values: Assignment,
    table: Path | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Predict one design, or a table of designs, with intervals.

    Args:
        folder: A campaign folder, or a copy of its surrogate folder.
        values: The design; with a table, inputs that it lacks.
        table: A CSV, TSV, xlsx or Parquet file of designs.
        out: For a table, write to this .csv, .xlsx or .parquet file.
        overwrite: Replace that file even if Osseo did not write it.
        json: Print JSON.
    """
    surrogate = osseo.load(folder)
    if not table:
        if out:
            raise InputError("--out goes with --table")
        answer = osseo.predict(surrogate, assignments(values))
        print(as_json(answer) if json else surrogates.prediction(answer, surrogate))
        return
    from osseo.campaign.store.ownership import own_file
    from osseo.campaign.tabular import write as spreadsheets

    answers = osseo.predict_table(surrogate, table, assignments(values))
    if out:
        with own_file(out, overwrite):
            spreadsheets.write_table(answers, out)
    elif json:
        print(answers.to_json(orient="records", double_precision=15))
    else:
        spreadsheets.write_csv(answers, sys.stdout.buffer)
    column = surrogate.own_name("outside")
    if outside := (answers[column] != "").sum():
        print(
            f"{outside:,} of {len(answers):,} designs are outside the trained space: see the column {column!r}.",
            file=sys.stderr,
        )
    if surrogate.remark:
        print(surrogate.remark, file=sys.stderr)
    if surrogate.rule:
        print(CAVEAT, file=sys.stderr)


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
        values: Inputs to fix, or to narrow as name=A,B or name=LOW:HIGH. The others are free.
        minimize: Outputs or inputs, as A,B.
        maximize: Likewise, or largest_load.
        where: A constraint such as "max_displacement<=0.2" or "flag<=1". Repeat for more.
        top: How many designs to show and solve.
        no_solve: Only predict.
        workers: Local workers, or SLURM worker jobs.
        json: Print JSON.
    """
    found = osseo.optimize(
        folder,
        assignments(values),
        minimize=listed(minimize),
        maximize=listed(maximize),
        where=where,
        top=top,
        solve=not no_solve,
        workers=workers,
    )
    print(found.best.to_json(orient="records", double_precision=15, indent=1) if json else surrogates.optimum(found))
    if json and found.remarks:
        print("\n".join(found.remarks), file=sys.stderr)
    return int(not found.ok)
