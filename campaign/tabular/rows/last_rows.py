"""The last rows of a table, where summaries may stand under an unknown label or under none.

A last row is suspect if its first cell is unlike the others, if it follows a known summary, or if it stands apart after
a gap. It is skipped only if its numbers prove it to be a summary, and the file is refused if it could be either.
"""

import numpy as np

from osseo.campaign.tabular.cells import EMPTY, NUMERIC, match_mask
from osseo.campaign.tabular.summary_labels import SUMMARY_LABEL
from osseo.errors import InputError

from .body import COMMENT, REPEATED_HEADER, SUMMARY, Body
from .summaries import MIN_SUMMARISED_RUNS, cell_is_statistic, is_summary

_STATISTICS = (
    "sum",
    "mean",
    "median",
    "min",
    "max",
    "standard deviation",
    "standard error",
    "coefficient of variation",
)
"""What a suspect row is tested for"""
_MAX_SUMMARY_ROWS = 8
_MAX_BARE_SUMMARY_ROWS = 3
"""Where no row is suspect, a mean is still looked for among this many last rows."""

_EMPTY_OR_SUMMARY_PHRASE = f"{EMPTY}|(?:.* )?{SUMMARY_LABEL}(?: .*)?"
"""An empty cell, or one with the name of a statistic among its words: `Mean of all runs`"""
_WITHOUT_DIGITS = r"\D*"
"""A label such as `Skew`"""
_NUMBERED_LABEL = r"\D+\d+"
"""A label such as `R29` or `DP 3`"""


def skip_unlabelled_summaries(body: Body) -> None:
    """Skip the last rows whose every number is a statistic. Raise if a row could be either a summary or a run."""
    data_rows = np.flatnonzero(body.is_data)
    if len(data_rows) <= MIN_SUMMARISED_RUNS or not body.numeric_columns:
        return
    oddly_labelled = _oddly_labelled_rows(body, data_rows)
    after_summary = _rows_after_summaries(body, data_rows)
    after_gap = _rows_after_only_gap(data_rows)
    last_rows = max(oddly_labelled, after_summary, after_gap, key=len)
    statistics: tuple[str, ...] = _STATISTICS
    if not last_rows:
        # A last row that looks like any other may still be a mean, or a sum.
        _refuse_bare_mean(body, data_rows)
        last_rows = _last(data_rows, 1)
        statistics = ("sum",)

    runs = body.is_data.copy()
    runs[last_rows] = False
    for row in last_rows:
        has_label = row in oddly_labelled and 0 not in body.used_columns
        statistic = next((name for name in statistics if is_summary(body, name, row, runs, strict=True)), None)
        if statistic and (has_label or _agrees_independently(body, row, runs)):
            if not has_label and statistic != "sum":  # A run can lie at the mean, but hardly at the sum of all others.
                raise _ambiguous_row(body, row, f"the {statistic} of the rows above")
            body.skip(row, f"with the {statistic} of the others")
        elif row in after_summary:
            raise _ambiguous_row(body, row, "a summary, as it follows one")
        elif row in oddly_labelled:
            raise _ambiguous_row(body, row, "a summary, as its first cell is unlike the others")
        elif after_gap and not _continues_runs(body, data_rows[: -len(after_gap)], row):
            raise _ambiguous_row(body, row, "a summary, as it stands apart from the rest")


def _ambiguous_row(body: Body, row: int, alternative: str) -> InputError:
    problem = f"this may be a run or {alternative}: remove it, or if it is a run, move it up to the first rows"
    return body.grid.error(row, problem)


def _last(data_rows: np.ndarray, count: int) -> list[int]:
    return data_rows[len(data_rows) - count :].tolist()


def _could_be_summaries(count: int, data_rows: np.ndarray) -> bool:
    """Return whether so many last rows are few enough to be summaries, and leave enough runs to summarise."""
    return count <= min(_MAX_SUMMARY_ROWS, len(data_rows) - MIN_SUMMARISED_RUNS)


def _oddly_labelled_rows(body: Body, data_rows: np.ndarray) -> list[int]:
    """Return the few last rows whose first cell is unlike all others: empty, or words below numbered runs."""
    labels = body.columns[0].take(data_rows)
    is_used = 0 in body.used_columns
    odd_masks = []  # The first of these masks that picks out only the last rows counts.
    if 0 not in body.numeric_columns:
        like_summary = match_mask(_EMPTY_OR_SUMMARY_PHRASE, labels)
        if not is_used and match_mask(_WITHOUT_DIGITS, labels[-1:]).all():
            odd_masks.append(like_summary | match_mask(_WITHOUT_DIGITS, labels))
        odd_masks.append(like_summary)
    elif not is_used:
        odd_masks.append(~match_mask(NUMERIC, labels))

    for is_odd in odd_masks:
        count = int(is_odd.sum())
        if count and _could_be_summaries(count, data_rows) and is_odd[-count:].all():
            odd_labels = [label for label in labels[-count:].to_pylist() if label]
            if len(set(odd_labels)) < len(odd_labels):  # A label that recurs is a level.
                return []
            return _last(data_rows, count)
    return []


def _rows_after_summaries(body: Body, data_rows: np.ndarray) -> list[int]:
    """Return the rows of data among and below the table's closing summaries, if they are few.

    A label that recurs further up, as `total` does in `Ti total` and `Zr total`, closes an earlier block of runs.
    """
    summary_rows = body.skipped(SUMMARY)[-2 * _MAX_SUMMARY_ROWS :]
    count = 0
    seen_labels = set()
    for row in reversed(summary_rows):
        first_filled_cell = next(cell for cell in body.grid.row(row) if cell)
        label = first_filled_cell.split()[-1]
        count_below = len(data_rows) - int(np.searchsorted(data_rows, row))
        if label in seen_labels or not _could_be_summaries(count_below, data_rows):
            break
        count = count_below
        seen_labels.add(label)
    return _last(data_rows, count)


def _rows_after_only_gap(data_rows: np.ndarray) -> list[int]:
    """Return the rows after the table's only gap, if they are few and at most a quarter of all rows."""
    gaps = np.flatnonzero(np.diff(data_rows) > 1)
    if len(gaps) != 1:
        return []
    rows = data_rows[gaps[0] + 1 :]
    if _could_be_summaries(len(rows), data_rows) and len(rows) <= len(data_rows) // 4:
        return rows.tolist()
    return []


def _continues_runs(body: Body, rows_above_gap: np.ndarray, row: int) -> bool:
    """Return whether a row after a gap shows that it is one more run."""
    last_above = int(rows_above_gap[-1])
    if any(last_above < skipped < row for skipped in body.skipped(REPEATED_HEADER, COMMENT)):
        return True  # The gap is a new page, or a run that was commented out.
    if any("\n" in cell for cell in body.grid.row(last_above)):
        return True  # The gap is the rest of a cell of several lines.
    if 0 in body.numeric_columns:
        run_numbers = body.numbers(0)[np.flatnonzero(body.is_data[: row + 1])]
        return bool((np.diff(run_numbers) == 1).all())
    if match_mask(_NUMBERED_LABEL, body.columns[0].take(np.append(rows_above_gap, row))).all():
        return True
    label = body.cell(row, 0)
    return label != "" and label in body.columns[0].take(rows_above_gap).unique().to_pylist()


def _refuse_bare_mean(body: Body, data_rows: np.ndarray) -> None:
    """Raise if one of the last rows is the mean of those above, unless it is the centre point of a symmetric design."""
    columns = body.named_numeric_columns
    for position in range(max(MIN_SUMMARISED_RUNS, len(data_rows) - _MAX_BARE_SUMMARY_ROWS), len(data_rows)):
        row = int(data_rows[position])
        above = data_rows[:position]
        filled = (column for column in columns if np.isfinite(body.numbers(column)[row]))
        if not all(cell_is_statistic(body, "mean", row, column, body.numbers(column)[above]) for column in filled):
            continue
        runs = body.is_data & (np.arange(len(body.grid)) < row)
        if not _agrees_independently(body, row, runs):
            continue
        if not all(_is_midrange(body, row, column, above) for column in columns):
            raise _ambiguous_row(body, row, "the mean of the rows above")


def _is_midrange(body: Body, row: int, column: int, above: np.ndarray) -> bool:
    """Return whether a cell lies halfway between the least and the greatest number in the rows `above`."""
    numbers = body.numbers(column)[above]
    extremes = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    return cell_is_statistic(body, "mean", row, column, extremes)


def _agrees_independently(body: Body, row: int, runs: np.ndarray) -> bool:
    """Return whether a row that agrees with a statistic does so in two columns that are not proportional.

    In a single column it may agree by chance, and then it does so in every multiple of that column too.
    """
    scaled_columns = []
    for column in body.named_numeric_columns:
        numbers = body.numbers(column)
        if np.isfinite(numbers[row]) and numbers[row] != 0:
            scaled_columns.append(numbers[runs] / numbers[row])
    return any(not np.allclose(scaled, scaled_columns[0], equal_nan=True) for scaled in scaled_columns[1:])
