"""The columns of a user's table of finished results, without the runs that failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.tabular.cells import FAILURE, NO_VALUE, NOT_RUN
from osseo.campaign.tabular.grid import list_rows
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.notes import say

from .placeholders import find_placeholders
from .status import read_status_columns

MAX_INPUTS = 100

_NO_RESULT = f"{NO_VALUE}|{FAILURE}|{NOT_RUN}"
"""What an output's cell may hold in a run without results: `NaN`, `failed`, `pending`"""
_SURPRISING_LEVEL = r"[-+]?\d*[.,]?\d+|(?i:n/?a|nan|null|\?)"
"""A level that looks like a number or like a missing value: `2`, `n/a`"""
_INSIGNIFICANT_IN_LEVEL = r"(?<!\d)_|_(?!\d)|\.$"
"""In a loosely spelled level such as `co_cr.`: a final full stop, or an underscore that is not between two digits"""
_MAX_LISTED_LEVELS = 5


@dataclass(frozen=True, eq=False)
class ResultsTable:
    """The runs that have results, as equally long columns under the file's names: floats, or text as objects."""

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    group: np.ndarray | None
    """The text of the column that the user named as the group"""
    units: dict[str, str] = field(default_factory=dict)
    """The unit of each input and output, or "" where the table gives none"""
    failed: dict[str, np.ndarray] = field(default_factory=dict)
    """The inputs of the runs that were left out as failed, where they are all known. A level may occur only here."""


def read_results(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None) -> ResultsTable:
    """Read the named columns of a table of results. A name that holds commas may be given in pieces."""
    expected = [*inputs, *outputs]
    if group:
        expected.append(group)
    table = read_table(path, expected)
    if not (inputs and outputs):
        raise InputError(
            f"name the inputs and outputs of {path}, as in --inputs A,B --outputs C,D; "
            f"its columns are: {', '.join(table.names)}"
        )
    inputs = [table.name(name) for name in names.rejoin(inputs, table.names)]
    outputs = [table.name(name) for name in names.rejoin(outputs, table.names)]
    used = [*inputs, *outputs]
    if repeated := [name for name in used if used.count(name) > 1]:
        raise InputError(f"the column {repeated[0]!r} is named twice among the inputs and outputs")
    if len(inputs) > MAX_INPUTS:
        raise InputError(f"there are {len(inputs)} inputs, and the limit is {MAX_INPUTS}")

    kept, failed = _classify_runs(table, outputs, [name for name in table.names if name not in used])
    columns = {}
    for name in inputs:
        if table.holds_numbers(name):
            table.refuse_labels(name, kept)
            table.require_numbers(name, kept)
            columns[name] = table.numbers_or_nan(name)
            failed &= np.isfinite(columns[name])
        else:
            columns[name] = _read_levels(table, name, kept)
            failed &= columns[name] != ""
            _say_surprising_levels(table, name, kept)
    return ResultsTable(
        inputs={name: values[kept] for name, values in columns.items()},
        outputs={name: table.numbers_or_nan(name)[kept] for name in outputs},
        group=_read_levels(table, group, kept)[kept] if group else None,
        units={name: table.unit(name) for name in used},
        failed={name: values[failed] for name, values in columns.items()},
    )


def _classify_runs(table: UserTable, outputs: Sequence[str], unused: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the runs that have results and of those that failed. A run that is yet to end is in neither."""
    kept = np.ones(len(table.cells), bool)
    waiting = np.zeros(len(table.cells), bool)
    left_out = {}  # The mask of the runs that each reason is the first to leave out

    status_columns = read_status_columns(table, unused)
    for status in status_columns:
        left_out[f"by the column {status.name!r}"] = kept & status.unfinished
        waiting |= status.waiting
        kept &= ~status.unfinished

    has_results = np.ones(len(table.cells), bool)
    for name in outputs:
        missing = find_placeholders(table, name, kept)
        if not np.isfinite(table.numbers_or_nan(name)).all():
            missing |= table.match_mask(name, _NO_RESULT)
            waiting |= table.match_mask(name, NOT_RUN)
        table.require_numbers(name, kept & ~missing)
        left_out[f"with no value of {name!r}"] = kept & missing
        has_results &= ~missing
        kept &= ~missing

    # An unclear status matters only in a run that has results, since the others are left out whatever it means.
    for status in status_columns:
        status.require_clear(kept | (has_results & status.unfinished))
    _report_left_out(table, kept, left_out)
    return kept, ~kept & ~waiting


def _report_left_out(table: UserTable, kept: np.ndarray, left_out: dict[str, np.ndarray]) -> None:
    """Tell the user which runs were left out for each reason. Raise if no run is left."""
    causes = "; ".join(
        f"{runs.sum():,} {reason} ({list_rows(table.cells.index[runs])})"
        for reason, runs in left_out.items()
        if runs.any()
    )
    if not kept.any():
        raise InputError(f"{table.path} has no run with results: left out {causes}")
    if causes:
        say(f"{table.path}: left out {(~kept).sum():,} of {len(kept):,} runs as failed or unfinished: {causes}")


def _read_levels(table: UserTable, name: str, kept: np.ndarray) -> np.ndarray:
    """Return a column's text, with booleans in one spelling. Raise if two kept levels differ only in their looks."""
    table.require_text(name, kept)
    cells = table.text_or_blank(name)
    codes, levels = pd.factorize(cells)
    kept_levels = levels[np.unique(codes[kept])].tolist()
    if _are_booleans(kept_levels):
        spellings = {None: "", False: names.BOOLEAN_LEVELS[False], True: names.BOOLEAN_LEVELS[True]}
        return np.array([spellings[names.truth(level)] for level in levels], object)[codes]

    first_spellings: dict[str, str] = {}
    for level in kept_levels:
        essence = re.sub(_INSIGNIFICANT_IN_LEVEL, "", names.loosely(level))
        first = first_spellings.setdefault(essence, level)
        if first != level:
            problem = f"differs from {first!r} only in letter case, spacing or a stop: spell them alike, or apart"
            table.refuse(name, kept & (cells == level), problem)
    return cells


def _are_booleans(levels: Sequence[str]) -> bool:
    """Return whether one level is a boolean beyond doubt, as `TRUE` is, and all can be read as one, as `0` can."""
    has_boolean = any(names.boolean(level) is not None for level in levels)
    return has_boolean and all(names.truth(level) is not None for level in levels)


def _say_surprising_levels(table: UserTable, name: str, kept: np.ndarray) -> None:
    """Tell the user which levels of an input look like numbers, or like cells that have no value."""
    surprising = kept & table.match_mask(name, _SURPRISING_LEVEL)
    if surprising.any():
        levels = pd.unique(table.text_or_blank(name)[surprising])
        examples = ", ".join(map(repr, levels[:_MAX_LISTED_LEVELS]))
        say(f"{table.path}: the input {name!r} is text, and cells such as {examples} are levels of it too")
