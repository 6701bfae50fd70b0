"""The last rows of a table, where summaries stand under labels that we do not know, or under none."""

import numpy as np

from osseo.campaign.tabular.cells import NUMERIC, fitting
from osseo.campaign.tabular.labels import STATISTICS, SUMMARY, agrees

from .body import COMMENT, REPEAT, STATISTIC, Body
from .summaries import FEWEST_RUNS, summarises

MOST_SUMMARIES = 8
MOST_BARE_SUMMARIES = 3
"""Directly below the runs and with no label, a mean is looked for among this many last rows."""


def skip_unlabelled_summaries(body: Body) -> None:
    """Skip last rows whose every number is a statistic, and refuse those that could be either a summary or a run."""
    rows = np.flatnonzero(body.is_data)
    if len(rows) <= FEWEST_RUNS or not body.numeric:
        return
    odd, following, apart = _oddly_labelled(body, rows), _after_summaries(body, rows), _after_only_gap(rows)
    unusual = max(odd, following, apart)
    if not unusual:
        _refuse_bare_mean(body, rows)
    ending = rows[-max(unusual, 1) :].tolist()
    runs = body.is_data.copy()
    runs[ending] = False
    for from_end, row in zip(range(len(ending), 0, -1), ending, strict=True):
        labelled = from_end <= odd and 0 not in body.used
        candidates = STATISTICS if unusual else ["sum"]
        label = next((own for own in candidates if summarises(body, own, row, runs, strictly=True)), None)
        if label and (labelled or _is_independent(body, row, runs)):
            if not labelled and label != "sum":
                raise body.grid.error(row, _either(f"the {label} of the rows above"))
            body.skip(row, f"with the {label} of the others")
        elif from_end <= following:
            raise body.grid.error(row, _either("a summary, as it follows one"))
        elif from_end <= odd:
            raise body.grid.error(row, _either("a summary, as its first cell is unlike the others"))
        elif apart and not _goes_on(body, rows[:-apart], row):
            raise body.grid.error(row, _either("a summary, as it stands apart from the rest"))


def _either(summary: str) -> str:
    return f"this may be a run or {summary}: remove it, or if it is a run, move it up to the first rows"


def _are_few(count: int, rows: np.ndarray) -> bool:
    return count <= min(MOST_SUMMARIES, len(rows) - FEWEST_RUNS)


def _oddly_labelled(body: Body, rows: np.ndarray) -> int:
    """Return the number of last rows whose first cell is unlike all others: empty, or words below numbered runs."""
    labels = body.columns[0].take(rows)
    if 0 in body.numeric:
        kinds = [] if 0 in body.used else [~fitting(NUMERIC, labels)]
    else:
        kinds = [fitting(f"|(?:.* )?{SUMMARY}(?: .*)?", labels)]
        if 0 not in body.used and fitting(r"\D*", labels[-1:]).all():
            kinds.insert(0, kinds[0] | fitting(r"\D*", labels))
    for odd in kinds:
        count = int(odd.sum())
        if count and _are_few(count, rows) and odd[-count:].all():
            given = [label for label in labels[-count:].to_pylist() if label]
            return count if len(set(given)) == len(given) else 0  # a label that recurs is a level
    return 0


def _after_summaries(body: Body, rows: np.ndarray) -> int:
    """Return the number of rows among and below the closing summaries, if they are few.

    A label that recurs further up, as `total` does after `Ti` and `Zr`, closes an earlier block of runs.
    """
    summaries = body.skipped(STATISTIC)[-2 * MOST_SUMMARIES :]
    count, seen = 0, set()
    for row, cells in zip(summaries[::-1], body.grid.take(summaries[::-1]), strict=True):
        label = next(filter(None, cells)).split()[-1]
        below = len(rows) - int(np.searchsorted(rows, row))
        if label in seen or not _are_few(below, rows):
            break
        count = below
        seen.add(label)
    return count


def _after_only_gap(rows: np.ndarray) -> int:
    """Return the number of rows after the table's only gap, if they are few."""
    gaps = np.flatnonzero(np.diff(rows) > 1)
    if len(gaps) != 1:
        return 0
    count = len(rows) - 1 - int(gaps[0])
    return count if _are_few(count, rows) and count <= len(rows) // 4 else 0


def _goes_on(body: Body, runs: np.ndarray, row: int) -> bool:
    """Return whether a row after a gap shows that it is one more of the `runs` above the gap."""
    last = int(runs[-1])
    if any(last < own < row for own in body.skipped(REPEAT, COMMENT)):  # a new page, or a run that was commented out
        return True
    if any("\n" in cell for cell in body.grid.take([last])[0]):  # the gap is the rest of a cell
        return True
    if 0 in body.numeric:
        numbers = body.numbers(0)[np.flatnonzero(body.is_data[: row + 1])]
        return bool((np.diff(numbers) == 1).all())
    label, labels = body.columns[0][row : row + 1], body.columns[0].take(runs)
    numbered = r"\D+\d+"
    if fitting(numbered, label).all() and fitting(numbered, labels).all():
        return True
    return bool(label[0].as_py()) and label[0].as_py() in labels.unique().to_pylist()


def _refuse_bare_mean(body: Body, rows: np.ndarray) -> None:
    """Refuse a last row that is the mean of those above. The centre point of a symmetric design is a run."""
    columns = [own for own in body.numeric if body.headings[own]]
    for count in range(max(FEWEST_RUNS, len(rows) - MOST_BARE_SUMMARIES), len(rows)):
        row, above = int(rows[count]), rows[:count]
        filled = (own for own in columns if np.isfinite(body.numbers(own)[row]))
        if not all(_is_mean(body, own, row, body.numbers(own)[above]) for own in filled):
            continue
        runs = body.is_data & (np.arange(len(body.grid)) < row)
        if _is_independent(body, row, runs) and not all(_is_midway(body, own, row, above) for own in columns):
            raise body.grid.error(row, _either("the mean of the rows above"))


def _is_mean(body: Body, column: int, row: int, numbers: np.ndarray) -> bool:
    return agrees("mean", body.columns[column][row].as_py(), body.numbers(column)[row], numbers)


def _is_midway(body: Body, column: int, row: int, above: np.ndarray) -> bool:
    numbers = body.numbers(column)[above]
    return _is_mean(body, column, row, np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]))


def _is_independent(body: Body, row: int, runs: np.ndarray) -> bool:
    """Return whether a row agrees in two columns that are not proportional. In one alone it may do so by chance."""
    columns = [body.numbers(own) for own in body.numeric if body.headings[own]]
    shares = [numbers[runs] / numbers[row] for numbers in columns if np.isfinite(numbers[row]) and numbers[row]]
    return any(not np.allclose(own, shares[0], equal_nan=True) for own in shares[1:])
