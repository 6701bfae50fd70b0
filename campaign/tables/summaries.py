"""Telling totals, means and extremes from runs."""

from collections import Counter

import numpy as np

from .body import Body
from .cells import fits, fitting, is_numeric
from .labels import LISTING_LABEL, SUMMARY, TOTAL, agrees


def skip_summaries(body: Body, unusual: dict[int, list[str]]) -> None:
    """Skip rows such as `Total`. In a column of words the label may be a level, so the numbers must bear it out."""
    doubtful = {}
    for row, cells in unusual.items():
        first = next(position for position, cell in enumerate(cells) if cell)
        if first in body.numeric and fits(f"(?:{SUMMARY}|{LISTING_LABEL})(?: .*)?", cells[first]):
            body.skip(row, "of summary")
        elif labels := [own for own, cell in enumerate(cells[: body.width]) if fits(SUMMARY, cell)]:
            doubtful[row] = labels[0]
    for column in set(doubtful.values()):
        _judge_labels(body, column, {row: unusual[row][own] for row, own in doubtful.items() if own == column})


def _judge_labels(body: Body, column: int, labels: dict[int, str]) -> None:
    """Skip those of the rows that are summaries. The others' labels are levels, as in `min`, `nominal`, `max`."""
    runs = body.is_data.copy()
    runs[list(labels)] = False
    last_run, counts = np.flatnonzero(runs).max(initial=-1), Counter(labels.values())
    used = column in body.used
    proven: dict[int, str] = {}
    levels: set[str] = set()
    for row, label in labels.items():
        at_end = row > last_run and counts[label] == 1
        if label not in levels and _summarises(body, label, row, runs, strictly=used and not at_end):
            proven[row] = label
            continue
        total = fits(TOTAL, label)
        likely = (at_end and (total or not levels)) or (not used and (total or label in proven.values()))
        if likely and body.numeric and runs[:row].sum() >= 3:
            problem = "looks like a summary, but its numbers do not follow from the rows above"
            raise body.grid.error(row, f"{label!r} {problem}: remove the row, or give it another label")
        levels.add(label)
        runs[row] = True
    for row, label in proven.items():
        if label not in levels and (not levels or counts[label] == 1):
            body.skip(row, "of summary")


def _summarises(body: Body, label: str, row: int, runs: np.ndarray, *, strictly: bool = False) -> bool:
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


def skip_unlabelled_total(body: Body) -> None:
    """Skip a last row that is the sum of the others in every column, or their mean under an empty first cell."""
    rows = np.flatnonzero(body.is_data)
    if len(rows) < 5:
        return
    cells = [column[rows[-1]].as_py() for column in body.columns]
    if sum(is_numeric(cell) and not fits(r"[-+]?[0.,]+(?:[eE].*)?", cell) for cell in cells) < 2:
        return
    unnamed = not cells[0] and not fitting("", body.columns[0].take(rows[:-1])).any()
    for label in ("sum", "mean") if unnamed else ("sum",):
        if _summarises(body, label, rows[-1], body.is_data, strictly=True):
            body.skip(rows[-1], f"with the {label} of the others")
            return
