"""The command `osseo predict`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import osseo
from osseo.campaign import wording
from osseo.campaign.wording import cell
from osseo.errors import InputError
from osseo.surrogate import CAVEAT, FLAGS

from .arguments import Assignment, parse_assignments
from .summaries import format_assignments, format_json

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
        print(format_json(answer) if json else _format_prediction(answer, surrogate))


def _write_answers(answers: "pd.DataFrame", out: Path | None, overwrite: bool, json: bool) -> None:
    from osseo.campaign.store.files.ownership import guarding_overwrite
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


def _format_prediction(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    """Return the text for one design, given the dict that `osseo.predict` returns."""
    rows = []
    for output in surrogate.targets:
        low, high = answer["intervals"][output.name]
        rows.append([output.name, answer["outputs"][output.name], f"{cell(low)} to {cell(high)}", output.unit])
    paragraphs = [
        format_assignments(answer["inputs"]),
        wording.table(["output", "value", f"{100 * answer['confidence']:g}% interval", "unit"], rows),
    ]
    if answer["flag"] is not None:
        paragraphs.append(_format_flag(answer, surrogate))
    if answer["outside"]:
        outside = ", ".join(answer["outside"])
        paragraphs.append(f"OUTSIDE the trained space in {outside}: neither values nor intervals can be trusted.")
    if answer["remarks"]:
        paragraphs.append("\n".join(answer["remarks"]))
    return "\n\n".join(paragraphs)


def _format_flag(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    """Return the lines on a design's flag and its largest load."""
    flag = answer["flag"]
    lines = [f"Flag {flag}, {FLAGS[flag]}: {answer['flag_reason']}."]
    if answer["flag_uncertain"]:
        lines.append("UNCERTAIN: the interval crosses a boundary.")
    if "largest_load" in answer:
        largest = cell(answer["largest_load"])
        cautious = cell(answer["largest_load_cautious"])
        unit = surrogate.input(str(surrogate.scale)).unit
        lines.append(f"No overload flag up to {largest} {unit}, or {cautious} {unit} at the top of the interval.")
    return "\n".join([*lines, CAVEAT])
