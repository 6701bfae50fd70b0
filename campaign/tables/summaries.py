"""Telling totals, means and extremes from runs."""

from collections import Counter

import numpy as np

from ...notes import say
from .body import Body
from .cells import NUMERIC, fits, fitting, is_numeric
from .grid import list_rows
from .labels import LISTING_LABEL, STATISTICS, SUMMARY, TOTAL, agrees

FEWEST_RUNS = 3
"""Fewer runs than these are not expected to have a summary."""
MOST_SUMMARIES = 8


def skip_summaries(body: Body, unusual: dict[int, list[str]]) -> None:
    """Skip rows such as `Total`. In a column of words the label may be a level, so the numbers must bear it out."""
    _skip_quartiles(body)
    for row, cells in unusual.items():
        first = next(position for position, cell in enumerate(cells) if cell)
        if first in body.numeric and fits(f"(?:{SUMMARY}|{LISTING_LABEL})(?: .*)?", cells[first]):
            body.skip(row, "of summary")
    for position, column in enumerate(body.columns):
        if position not in body.numeric and len(rows := np.flatnonzero(body.is_data & fitting(SUMMARY, column))):
            _judge_labels(body, position, dict(zip(rows.tolist(), column.take(rows).to_pylist(), strict=True)))


def _skip_quartiles(body: Body) -> None:
    """Skip the rows `25%` to `75%`, which pandas prints between `min` and `max`."""
    for row in np.flatnonzero(body.is_data & fitting("25%", body.columns[0])).tolist():
        if body.columns[0][row - 1 : row + 4].to_pylist() == ["min", "25%", "50%", "75%", "max"]:
            for quartile in range(row, row + 3):
                body.skip(quartile, "of summary")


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
        if _summarises(body, label, row, runs, strictly=used and not at_end):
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
            body.skip(row, "of summary")
    suspect = {label for label in counts if fits(TOTAL, label)} | set(proven.values())
    if taken := [row + 1 for row, label in labels.items() if label in suspect and body.is_data[row]]:
        label = labels[taken[0] - 1]
        say(f"{body.grid.path}: {label!r} is taken for a level and not for a summary ({list_rows(taken)})")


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


def skip_unlabelled_summaries(body: Body) -> None:
    """Skip rows at the end that have no label that we know, if every one of their numbers is a statistic."""
    rows = np.flatnonzero(body.is_data)
    if len(rows) <= FEWEST_RUNS or not body.numeric:
        return
    odd = _oddly_labelled(body, rows)
    apart = _after_only_gap(rows)
    ending = rows[len(rows) - max(odd, apart, 1) :]
    runs = body.is_data.copy()
    runs[ending] = False
    taken = []
    for row in ending.tolist():
        labelled = row in rows[len(rows) - odd :] and 0 not in body.used
        candidates = STATISTICS if odd or apart else ["sum"]
        label = next((own for own in candidates if _summarises(body, own, row, runs, strictly=True)), None)
        if label is None or not (labelled or _is_independent(body, row, runs)):
            taken.append(row + 1)
        elif labelled or label == "sum":
            body.skip(row, f"with the {label} of the others")
        else:
            problem = f"this may be a run or the {label} of the rows above: remove it, or move it further up"
            raise body.grid.error(row, problem)
    if taken and (odd or apart):
        say(f"{body.grid.path}: the end of the table is unlike the rest, and is read as data ({list_rows(taken)})")


def _oddly_labelled(body: Body, rows: np.ndarray) -> int:
    """Return the number of last rows whose first cell is unlike all others: empty, or words below numbers."""
    labels = body.columns[0].take(rows)
    if 0 not in body.numeric:
        odd = fitting(f"|(?:.* )?{SUMMARY}(?: .*)?", labels)
    elif 0 not in body.used:
        odd = ~fitting(NUMERIC, labels)
    else:
        return 0
    count = int(odd.sum())
    return count if count <= min(MOST_SUMMARIES, len(rows) - FEWEST_RUNS) and odd[len(rows) - count :].all() else 0


def _after_only_gap(rows: np.ndarray) -> int:
    """Return the number of rows after the table's only gap, if they are few."""
    gaps = np.flatnonzero(np.diff(rows) > 1)
    if len(gaps) != 1:
        return 0
    count = len(rows) - 1 - int(gaps[0])
    return count if count <= min(MOST_SUMMARIES, len(rows) - FEWEST_RUNS, len(rows) // 4) else 0


def _is_independent(body: Body, row: int, runs: np.ndarray) -> bool:
    """Return whether a row agrees in two columns that are not proportional. In one alone it may do so by chance."""
    columns = [body.numbers(own) for own in body.numeric if body.headings[own]]
    shares = [numbers[runs] / numbers[row] for numbers in columns if np.isfinite(numbers[row]) and numbers[row]]
    return any(not np.allclose(own, shares[0], equal_nan=True) for own in shares[1:])
