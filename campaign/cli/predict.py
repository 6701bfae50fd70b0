"""The command `osseo predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import osseo
from osseo.errors import InputError
from osseo.surrogate import CAVEAT

from .arguments import Assignment, parse_assignments
from .printing.surrogates import prediction
from .summaries import format_json

if TYPE_CHECKING:
    import pandas as pd

    from osseo.surrogate.trained.surrogate import Surrogate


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
        values: The design. With a table, these are the inputs that it lacks.
        table: A CSV, TSV, xlsx or Parquet file of designs.
        out: For a table, write the answers to this .csv, .xlsx or .parquet file.
        overwrite: Replace that file even if Osseo did not write it.
        json: Print JSON.
    """
    surrogate = osseo.load(folder)
    if table:
        answers = osseo.predict_table(surrogate, table, parse_assignments(values))
        _write_answers(answers, out, overwrite, json)
        _print_warnings(answers, surrogate)
    elif out:
        raise InputError("--out goes with --table")
    else:
        answer = osseo.predict(surrogate, parse_assignments(values))
        print(format_json(answer) if json else prediction(answer, surrogate))


def _write_answers(answers: "pd.DataFrame", out: Path | None, overwrite: bool, json: bool) -> None:
    from osseo.campaign.store.ownership import guarding_overwrite
    from osseo.campaign.tabular.write import write_csv, write_table

    if out:
        with guarding_overwrite(out, overwrite):
            write_table(answers, out)
    elif json:
        print(answers.to_json(orient="records", double_precision=15))
    else:
        write_csv(answers, sys.stdout.buffer)


def _print_warnings(answers: "pd.DataFrame", surrogate: "Surrogate") -> None:
    """Print what limits the answers on standard error, so that it stays out of a table that is piped elsewhere."""
    column = surrogate.own_name("outside")
    outside = (answers[column] != "").sum()
    if outside:
        print(
            f"{outside:,} of {len(answers):,} designs are outside the trained space: see the column {column!r}.",
            file=sys.stderr,
        )
    if surrogate.remark:
        print(surrogate.remark, file=sys.stderr)
    if surrogate.rule:
        print(CAVEAT, file=sys.stderr)
