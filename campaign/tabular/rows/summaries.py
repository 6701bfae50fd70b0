"""Telling totals, means and extremes from runs."""

from collections import Counter

import numpy as np

from osseo.campaign.tabular.cells import fits, fitting, is_numeric
from osseo.campaign.tabular.grid import list_rows
from osseo.campaign.tabular.labels import LISTING_LABEL, SUMMARY, TOTAL, agrees
from osseo.notes import say

from .body import STATISTIC, Body

FEWEST_RUNS = 3
"""Fewer runs than these are not expected to have a summary."""


def skip_summaries(body: Body, unusual: dict[int, list[str]]) -> None:
    """Skip rows such as `Total`. In a column of words the label may be a level, so the numbers must bear it out."""
    _skip_quartiles(body)
    for row, cells in unusual.items():
        first = next(position for position, cell in enumerate(cells) if cell)
        if first in body.numeric and fits(f"(?:{SUMMARY}|{LISTING_LABEL})(?: .*)?", cells[first]):
            body.skip(row, STATISTIC)
    for position, column in enumerate(body.columns):
        if position not in body.numeric and len(rows := np.flatnonzero(body.is_data & fitting(SUMMARY, column))):
            _judge_labels(body, position, dict(zip(rows.tolist(), column.take(rows).to_pylist(), strict=True)))


def _skip_quartiles(body: Body) -> None:
    """Skip the rows `25%` to `75%`, which pandas prints between `min` and `max`."""
    for row in np.flatnonzero(body.is_data & fitting("25%", body.columns[0])).tolist():
        if body.columns[0][row - 1 : row + 4].to_pylist() == ["min", "25%", "50%", "75%", "max"]:
            for quartile in range(row, row + 3):
                body.skip(quartile, STATISTIC)


def _judge_labels(body: Body, column: int, labels: dict[int, str]) -> None:
    """Skip those of the rows that are summaries. The others' labels are levels, as in `min`, `nominal`, `max`."""
    runs = body.is_data.copy()
    runs[list(labels)] = False
    last_run, counts = np.flatnonzero(runs).max(initial=-1), Counter(labels.values())
    used = column in body.used
    proven: dict[int, str] = {}
    levels: set[str] = set()
    for row, label in labels.items():
        if label in levels:
            runs[row] = True
            continue
        at_end = row > last_run and counts[label] == 1
        if summarises(body, label, row, runs, strictly=used and not at_end):
            proven[row] = label
            continue
        total = fits(TOTAL, label)
        only_total = total and counts[label] == 1
        likely = (at_end and (total or not levels)) or (not used and (only_total or label in proven.values()))
        if likely and body.numeric and runs[:row].sum() >= FEWEST_RUNS:
            problem = "looks like a summary, but its numbers do not follow from the rows above"
            raise body.grid.error(row, f"{label!r} {problem}: remove the row, or give it another label")
        levels.add(label)
        runs[row] = True
    for row, label in proven.items():
        if label not in levels and (not levels or counts[label] == 1):
            body.skip(row, STATISTIC)
    suspect = {label for label in counts if fits(TOTAL, label)} | set(proven.values())
    if taken := [row + 1 for row, label in labels.items() if label in suspect and body.is_data[row]]:
        label = labels[taken[0] - 1]
        say(f"{body.grid.path}: {label!r} is taken for a level and not for a summary ({list_rows(taken)})")


def summarises(body: Body, label: str, row: int, runs: np.ndarray, *, strictly: bool = False) -> bool:
    """Return whether a row's numbers are a statistic of all runs above it, or of the last block of them.

    Most of its numbers must agree, or `strictly` all.
    """
    above = np.flatnonzero(runs[:row])
    cells = {own: body.columns[own][row].as_py() for own in body.numeric if body.headings[own]}
    cells = {own: cell for own, cell in cells.items() if is_numeric(cell)}
    last_block = above[np.flatnonzero(np.diff(above, prepend=-2) > 1).max(initial=0) :]
    for rows in (above, last_block):
        agreeing = (agrees(label, cell, body.numbers(own)[row], body.numbers(own)[rows]) for own, cell in cells.items())
        if cells and (all(agreeing) if strictly else 2 * sum(agreeing) > len(cells)):
            return True
    return False
