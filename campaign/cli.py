"""The command line. Each command is a thin call of the Python API, imported only when it runs."""

import csv
import json as jsons
import os
import shlex
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

import osseo

from ..errors import InputError, OsseoError
from . import printing

app = App(
    name="osseo",
    help="Finite-element campaigns and validated surrogates for implant biomechanics. For research only.",
    version=osseo.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

Assignment = Annotated[str, Parameter(name="name=value")]
Repeated = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]


@app.command(sort_key=1)
def init(template: str, file: Path | None = None, /) -> None:
    """Write a commented campaign file.

    Args:
        template: Such as quickstart. An unknown name lists them all.
        file: By default TEMPLATE.toml.
    """
    written = osseo.init(template, file)
    print(f"Wrote {' and '.join(map(str, written))}")


@app.command(sort_key=2)
def run(
    file: Path,
    /,
    *,
    out: Path | None = None,
    workers: int | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> int:
    """Run a campaign, doing only what is still missing.

    Args:
        file: The campaign file.
        out: The campaign folder, by default runs/NAME.
        workers: Local workers, or SLURM worker jobs.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job script and cost.
    """
    if dry_run:
        print(printing.preview(osseo.dry_run(file, out, workers=workers, retry_failed=retry_failed)))
        return 0
    outcome = osseo.run(file, out, workers=workers, until=until, retry_failed=retry_failed)
    print(printing.outcome(outcome))
    return int(not outcome.ok)


@app.command(sort_key=3)
def submit(
    file: Path,
    /,
    *,
    out: Path | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> None:
    """Run a campaign as a SLURM job, so that you can log out.

    Args:
        file: The campaign file.
        out: The campaign folder, by default runs/NAME.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job scripts and cost.
    """
    if dry_run:
        print(printing.preview(osseo.dry_run(file, out, retry_failed=retry_failed, submitted=True)))
        return
    job, folder = osseo.submit(file, out, until=until, retry_failed=retry_failed)
    print(f"Submitted job {job}. Its log is {folder / 'logs' / 'driver.log'}")
    print(f"Follow it with: osseo status {shlex.quote(str(folder))}")


@app.command(sort_key=5)
def cancel(folder: Path, /) -> None:
    """Stop a running campaign and all its jobs. What is finished stays.

    Args:
        folder: The campaign folder.
    """
    print("Cancelled." if osseo.cancel(folder) else "Nothing is running.")


@app.command(sort_key=4)
def status(folder: Path, /, *, json: bool = False) -> int:
    """Show how far a campaign has come, and what failed.

    Args:
        folder: The campaign folder.
        json: Print JSON.
    """
    state = osseo.status(folder)
    print(_json(asdict(state)) if json else printing.status(state))
    return int(not state.ok)


@app.command(sort_key=6)
def solve(
    model: str,
    /,
    *values: Assignment,
    element: str | None = None,
    sizing: str | None = None,
    density: str | None = None,
    solver: str = "auto",
    fields: Path | None = None,
    threads: int | None = None,
    json: bool = False,
) -> None:
    """Solve one case.

    Args:
        model: all-on-4, full-arch, hip-stem, or a campaign file.
        values: Parameters that differ from the defaults.
        element: tet10 (the default) or tet4.
        sizing: graded (the default) or paper.
        density: coarse, production (the default), fine, or a size factor.
        solver: auto, direct, cg-jacobi, cg-amg or cg-multigrid.
        fields: Write the full fields to this .vtkhdf or .vtu file.
        threads: By default all cores, for a large case.
        json: Print JSON.
    """
    from .single import model_and_defaults

    result = osseo.solve(
        model,
        _assignments(values),
        element=element,
        sizing=sizing,
        density=density,
        solver=solver,
        fields=fields,
        threads=threads,
    )
    content = {key: value for key, value in asdict(result).items() if key not in ("error", "rejected")}
    print(_json(content) if json else printing.result(result, model_and_defaults(model)[0].outputs))


@app.command(sort_key=7)
def converge(
    source: str,
    /,
    *values: Assignment,
    densities: str = "",
    cases: str = "",
    element: str | None = None,
    sizing: str | None = None,
    out: Path | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    json: bool = False,
) -> int:
    """Solve cases on a sequence of meshes, and estimate the mesh error.

    Args:
        source: A campaign file, or a model such as all-on-4.
        values: For a model, parameters that differ from the defaults.
        densities: Names or size factors, by default coarse,production,fine.
        cases: For a file, case numbers or ids, by default 1,2,3.
        element: tet10 or tet4.
        sizing: graded or paper.
        out: By default runs/NAME-convergence.
        workers: Local workers, or SLURM worker jobs.
        retry_failed: Try failed cases again.
        json: Print JSON.
    """
    sweep = osseo.converge(
        source,
        _assignments(values),
        out,
        densities=_list(densities),
        cases=_list(cases),
        element=element,
        sizing=sizing,
        workers=workers,
        retry_failed=retry_failed,
    )
    tables = {name: jsons.loads(getattr(sweep, name).to_json(orient="records")) for name in ("values", "estimates")}
    print(_json(tables | {"status": asdict(sweep.status)}) if json else printing.sweep(sweep))
    return int(not sweep.status.ok)


@app.command(sort_key=8)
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
        for key, value in {"method": method, "models": _list(models), "trend": trend and {"along": trend}}.items()
        if value
    }
    outcome = osseo.train(
        source, out, inputs=_list(inputs), outputs=_list(outputs), group=group, workers=workers, **settings
    )
    print(printing.outcome(outcome))
    return int(not outcome.ok)


@app.command(sort_key=9)
def predict(
    folder: Path, /, *values: Assignment, table: Path | None = None, out: Path | None = None, json: bool = False
) -> None:
    """Predict one design, or a table of designs, with intervals.

    Args:
        folder: A campaign folder, or a copy of its surrogate folder.
        values: The design; with a table, inputs that it lacks.
        table: A CSV, TSV, xlsx or Parquet file of designs.
        out: For a table, write to this .csv, .xlsx or .parquet file.
        json: Print JSON.
    """
    surrogate = osseo.load(folder)
    if not table:
        if out:
            raise InputError("--out goes with --table")
        answer = osseo.predict(surrogate, _assignments(values))
        print(_json(answer) if json else printing.prediction(answer, surrogate))
        return
    from . import spreadsheets

    answers = osseo.predict_table(surrogate, table, _assignments(values))
    if out:
        spreadsheets.write_table(answers, out)
    elif json:
        print(answers.to_json(orient="records", double_precision=15))
    else:
        spreadsheets.write_csv(answers, sys.stdout.buffer)
    if outside := (answers["outside"] != "").sum():
        print(
            f"{outside:,} of {len(answers):,} designs are outside the trained space: see the column 'outside'.",
            file=sys.stderr,
        )
    if surrogate.rule:
        print(printing.CAVEAT, file=sys.stderr)


@app.command(sort_key=10)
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
        _assignments(values),
        minimize=_list(minimize),
        maximize=_list(maximize),
        where=where,
        top=top,
        solve=not no_solve,
        workers=workers,
    )
    print(found.best.to_json(orient="records", double_precision=15, indent=1) if json else printing.optimum(found))
    return int(not found.ok)


@app.command(sort_key=11)
def report(folder: Path, /) -> None:
    """Write report.html and its figures again, from what the folder holds.

    Args:
        folder: The campaign folder.
    """
    print(f"Wrote {osseo.report(folder)}")


@app.command(sort_key=12)
def export(folder: Path, file: Path, /, *, case: str | None = None) -> None:
    """Write the results as .csv, .parquet or .xlsx, or one case as .vtu or .inp.

    Args:
        folder: The campaign folder.
        file: Its extension decides the format.
        case: A case's id, or its number from 1.
    """
    rows = osseo.export(folder, file, case)
    print(f"Wrote {file}" if case else f"Wrote {rows:,} rows to {file}")
    if not case and (state := osseo.status(folder)).done < state.total:
        print(f"Left out: {state.failed:,} failed and {state.pending:,} pending cases.", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    """Exit codes: 0 done, 1 a case or a stage failed, 2 bad input, 130 interrupted."""
    signal.signal(signal.SIGTERM, _interrupt_once)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (OsseoError, CycloptsError) as error:
        print(f"osseo: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | CycloptsError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"osseo: {error.strerror or error}{f': {error.filename}' if error.filename else ''}", file=sys.stderr)
        return (
            2
            if isinstance(
                error, PermissionError | FileNotFoundError | NotADirectoryError | IsADirectoryError | FileExistsError
            )
            else 1
        )
    except KeyboardInterrupt:
        print("osseo: interrupted. What was finished is stored; the same command resumes.", file=sys.stderr)
        return 130


def _interrupt_once(*_: object) -> None:
    """SLURM and the job script may both send SIGTERM, and the second must not cut the clean-up short."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def _assignments(values: tuple[str, ...]) -> dict[str, str]:
    result = {}
    for text in values:
        name, equals, value = text.rpartition("=")
        if not (name and equals):
            raise InputError(f"expected name=value, not {text!r}")
        if name in result:
            raise InputError(f"{name} is given twice")
        result[name] = value
    return result


def _list(text: str) -> list[str]:
    """Comma-separated; a name with a comma goes in double quotes."""
    return [part.strip() for part in next(csv.reader([text], skipinitialspace=True), []) if part.strip()]


def _json(content: object) -> str:
    return jsons.dumps(content, indent=1)
