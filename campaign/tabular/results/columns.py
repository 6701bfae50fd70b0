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
from osseo.campaign.tabular.read import UserTable, read_table
from osseo.errors import InputError
from osseo.notes import say

from .placeholders import find_placeholders
from .status import read_status

MOST_INPUTS = 100


@dataclass(frozen=True, eq=False)
class ResultsTable:
    """Equally long columns under the file's own names: floats, or text as objects."""

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    group: np.ndarray | None
    """The text of the column that the user named as the group"""
    units: dict[str, str] = field(default_factory=dict)
    """The unit of each input and output, or "" where the table gives none"""
    failed: dict[str, np.ndarray] = field(default_factory=dict)
    """The inputs of the runs that were left out as failed, where they are all known. A level may occur only here."""


def read_results(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None) -> ResultsTable:
    """Read the named columns. A name that holds commas may come in pieces."""
    table = read_table(path, [*inputs, *outputs, *filter(None, [group])])
    if not (inputs and outputs):
        raise InputError(
            f"name the inputs and outputs of {path}, as in --inputs A,B --outputs C,D; "
            f"its columns are: {', '.join(table.names)}"
        )
    inputs = [table.name(name) for name in names.rejoin(inputs, table.names)]
    outputs = [table.name(name) for name in names.rejoin(outputs, table.names)]
    used = [*inputs, *outputs]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"the column {twice[0]!r} is named twice among the inputs and outputs")
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"there are {len(inputs)} inputs, and the limit is {MOST_INPUTS}")

    kept, failed = _sort_runs(table, outputs, [name for name in table.names if name not in used])
    columns = {}
    for name in inputs:
        if table.holds_numbers(name):
            table.refuse_labels(name, kept)
            table.require(name, kept, numbers=True)
            columns[name] = table.numbers_or_nan(name)
            failed &= np.isfinite(columns[name])
        else:
            columns[name] = _levels(table, name, kept)
            failed &= columns[name] != ""
            _say_odd_levels(table, name, kept)
    return ResultsTable(
        inputs={name: values[kept] for name, values in columns.items()},
        outputs={name: table.numbers_or_nan(name)[kept] for name in outputs},
        group=_levels(table, group, kept)[kept] if group else None,
        units={name: table.unit(name) for name in used},
        failed={name: values[failed] for name, values in columns.items()},
    )


def _sort_runs(table: UserTable, outputs: Sequence[str], others: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the runs that have results and of those that failed. A run that is yet to come is in neither."""
    kept, waiting = np.ones(len(table.cells), bool), np.zeros(len(table.cells), bool)
    reasons = {}
    statuses = [status for name in others if (status := read_status(table, name))]
    for status in statuses:
        reasons[f"by the column {status.name!r}"] = kept & status.unfinished
        waiting |= status.waiting
        kept = kept & ~status.unfinished
    with_results = np.ones(len(kept), bool)
    for name in outputs:
        lacking = find_placeholders(table, name, kept)
        if not np.isfinite(table.numbers_or_nan(name)).all():
            lacking |= table.fitting(name, f"{NO_VALUE}|{FAILURE}|{NOT_RUN}")
            waiting |= table.fitting(name, NOT_RUN)
        table.require(name, kept & ~lacking, numbers=True)
        reasons[f"with no value of {name!r}"] = kept & lacking
        with_results &= ~lacking
        kept = kept & ~lacking
    for status in statuses:
        status.require_clear(kept | (with_results & status.unfinished))
    causes = "; ".join(
        f"{rows.sum():,} {reason} ({list_rows(table.cells.index[rows])})"
        for reason, rows in reasons.items()
        if rows.any()
    )
    if not kept.any():
        raise InputError(f"{table.path} has no run with results: left out {causes}")
    if causes:
        say(f"{table.path}: left out {(~kept).sum():,} of {len(kept):,} runs as failed or unfinished: {causes}")
    return kept, ~kept & ~waiting


def _levels(table: UserTable, name: str, kept: np.ndarray) -> np.ndarray:
    """Return a column's text, with booleans in one spelling. Levels that only look different are an error."""
    table.require(name, kept, numbers=False)
    cells = table.text_or_blank(name)
    positions, levels = pd.factorize(cells)
    given = levels[np.unique(positions[kept])].tolist()
    if any(names.boolean(level) is not None for level in given) and None not in map(names.truth, given):
        spellings = {None: "", False: names.BOOLEAN_LEVELS[0], True: names.BOOLEAN_LEVELS[1]}
        return np.array([spellings[names.truth(level)] for level in levels], object)[positions]
    first: dict[str, str] = {}
    for level in given:
        if (other := first.setdefault(_outline(level), level)) != level:
            problem = f"differs from {other!r} only in letter case, spacing or a stop: spell them alike, or apart"
            table.refuse(name, kept & (cells == level), problem)
    return cells


def _outline(level: str) -> str:
    """Return a level without its letter case, a full stop at its end, and spaces other than those between digits."""
    return re.sub(r"(?<!\d)_|_(?!\d)|\.$", "", names.loosely(level))


def _say_odd_levels(table: UserTable, name: str, kept: np.ndarray) -> None:
    """Say which levels of an input look like numbers, or like cells that have no value."""
    if (odd := kept & table.fitting(name, r"[-+]?\d*[.,]?\d+|(?i:n/?a|nan|null|\?)")).any():
        levels = ", ".join(map(repr, list(dict.fromkeys(table.text_or_blank(name)[odd]))[:5]))
        say(f"{table.path}: the input {name!r} is text, and cells such as {levels} are levels of it too")
