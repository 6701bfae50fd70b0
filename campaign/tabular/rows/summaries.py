"""Telling rows labelled as totals, means or extremes from runs.

In a numeric column such a label can only mark a summary. In a column of words it may be a level, as in `min`, `nominal`
and `max`, so there the row's numbers must bear it out.
"""

from collections import Counter

import numpy as np

from osseo.campaign.tabular.cells import is_numeric, match_mask, matches
from osseo.campaign.tabular.grid import list_rows
from osseo.campaign.tabular.summary_labels import LOCATION_LABEL, SUMMARY_LABEL, TOTAL_LABEL, equals_statistic
from osseo.notes import say

from .body import SUMMARY, Body

MIN_SUMMARISED_RUNS = 3
"""Fewer runs than these are not expected to have a summary."""

_STARTS_WITH_LABEL = f"(?:{SUMMARY_LABEL}|{LOCATION_LABEL})(?: .*)?"
"""A cell such as `Total`, `Mean of all runs` or `At Element`"""
_PANDAS_QUARTILES = ["min", "25%", "50%", "75%", "max"]
"""The last labels that pandas's `describe` prints"""


def skip_labelled_summaries(body: Body, unusual_rows: dict[int, list[str]]) -> None:
    """Skip the rows that have a label such as `Total` and are summaries. Raise if one may or may not be."""
    _skip_quartiles(body)
    for row, cells in unusual_rows.items():
        first_filled = next(column for column, cell in enumerate(cells) if cell)
        if first_filled in body.numeric_columns and matches(_STARTS_WITH_LABEL, cells[first_filled]):
            body.skip(row, SUMMARY)
    for column, cells in enumerate(body.columns):
        if column in body.numeric_columns:
            continue
        rows = np.flatnonzero(body.is_data & match_mask(SUMMARY_LABEL, cells))
        if len(rows):
            labels = dict(zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True))
            _skip_summaries_among_levels(body, column, labels)


def _skip_quartiles(body: Body) -> None:
    """Skip the rows `25%` to `75%` that pandas prints between `min` and `max`, whose labels pass for numbers."""
    labels = body.columns[0]
    for row in np.flatnonzero(body.is_data & match_mask("25%", labels)).tolist():
        if labels[row - 1 : row + 4].to_pylist() == _PANDAS_QUARTILES:
            for quartile_row in range(row, row + 3):
                body.skip(quartile_row, SUMMARY)


def _skip_summaries_among_levels(body: Body, column: int, labels: dict[int, str]) -> None:
    """Skip those of the rows that are summaries. `labels` has, by row, a column's cells that read like a summary's."""
    counts = Counter(labels.values())
    confirmed, levels = _check_labels(body, column, labels)
    for row, label in confirmed.items():
        # Once some labels are known to be levels, a label that recurs is one too, even if its numbers agree.
        if label not in levels and (not levels or counts[label] == 1):
            body.skip(row, SUMMARY)

    suspect_labels = {label for label in counts if matches(TOTAL_LABEL, label)} | set(confirmed.values())
    kept_rows = [row for row, label in labels.items() if label in suspect_labels and body.is_data[row]]
    if kept_rows:
        where = list_rows([row + 1 for row in kept_rows])
        say(f"{body.grid.path}: {labels[kept_rows[0]]!r} is taken for a level and not for a summary ({where})")


def _check_labels(body: Body, column: int, labels: dict[int, str]) -> tuple[dict[int, str], set[str]]:
    """Return the labels that their rows' numbers confirm as summaries, by row, and the labels that are levels.

    Raise if a row stands where a summary would, and yet its numbers do not agree.
    """
    runs = body.is_data.copy()
    runs[list(labels)] = False
    last_run = np.flatnonzero(runs).max(initial=-1)
    counts = Counter(labels.values())
    is_used = column in body.used_columns
    confirmed: dict[int, str] = {}
    levels: set[str] = set()
    for row, label in labels.items():
        if label in levels:
            runs[row] = True
            continue
        is_unique = counts[label] == 1
        closes_table = is_unique and row > last_run
        if is_summary(body, label, row, runs, strict=is_used and not closes_table):
            confirmed[row] = label
            continue
        is_total = matches(TOTAL_LABEL, label)
        suspect_by_place = closes_table and (is_total or not levels)
        suspect_by_label = not is_used and ((is_total and is_unique) or label in confirmed.values())
        if (suspect_by_place or suspect_by_label) and body.numeric_columns and runs[:row].sum() >= MIN_SUMMARISED_RUNS:
            problem = "looks like a summary, but its numbers do not follow from the rows above"
            raise body.grid.error(row, f"{label!r} {problem}: remove the row, or give it another label")
        levels.add(label)
        runs[row] = True
    return confirmed, levels


def is_summary(body: Body, label: str, row: int, runs: np.ndarray, *, strict: bool) -> bool:
    """Return whether a row's numbers are the statistic that the label names, of the `runs`, a mask, above the row.

    A subtotal of the last unbroken block of them counts too. Most of the numbers must agree, or all if `strict`.
    """
    columns = [column for column in body.named_numeric_columns if is_numeric(body.cell(row, column))]
    if not columns:
        return False
    runs_above = np.flatnonzero(runs[:row])
    block_starts = np.flatnonzero(np.diff(runs_above) > 1) + 1
    last_block = runs_above[block_starts.max(initial=0) :]
    for rows in (runs_above, last_block):
        agreeing = (cell_is_statistic(body, label, row, column, body.numbers(column)[rows]) for column in columns)
        confirmed = all(agreeing) if strict else 2 * sum(agreeing) > len(columns)
        if confirmed:
            return True
    return False


def cell_is_statistic(body: Body, label: str, row: int, column: int, numbers: np.ndarray) -> bool:
    """Return whether a cell is, to its printed digits, the statistic of the `numbers` that the label names."""
    return equals_statistic(label, body.cell(row, column), body.numbers(column)[row], numbers)
