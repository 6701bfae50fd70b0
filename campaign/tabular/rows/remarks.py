"""Telling comments, remarks and repeated headers from rows of data.

A *comment* starts with a mark such as `#`, and a *remark* is text without one. Neither may be confused with a run whose
numbers are missing or mistyped: that row must stay, so that it is later counted as failed or refused.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from osseo import names
from osseo.campaign.tabular.cells import (
    EMPTY,
    FAILURE,
    NO_VALUE,
    NUMERIC,
    is_numeric,
    match_mask,
    matches,
    without_comment_mark,
)
from osseo.campaign.tabular.header import bare_name
from osseo.campaign.tabular.summary_labels import SUMMARY_LABEL

from .body import COMMENT, REMARK, REPEATED_HEADER, Body, is_blank

_ELLIPSIS = r"\.{2,}|[…⋮]"
"""What pandas and others print in place of the rows that they leave out: `...`"""
_FAULTY_NUMBER = rf"{NO_VALUE}|[-+.]?\d.*"
"""A missing or mistyped number: `n/a`, `2O`"""
_RESULT_CELL = f"{NUMERIC}|{NO_VALUE}|{FAILURE}"
"""What a run may have in a numeric column: `3.5`, `NaN`, `failed`"""
_HASH_AND_TEXT = r"#\s*[^\s#].*"
"""A cell with a single `#` before some text, which alone among comments could be a label: `#19`, `# redo`"""
_HASH_AND_SPACE = r"#\s.*"
"""A cell such as `# redo`"""
_NUMBERED_LABEL = r"#\s*\d+[A-Za-z]?(?:[-/]\d+)?"
"""A label such as the number of a tooth or a specimen: `#19`, `#3a`, `#14-15`"""
_INTEGER = r"\d+"
"""A cell such as `19`"""


class _FirstColumn(Enum):
    """What the first column holds in the runs that have no comment mark."""

    WORDS = auto()
    INTEGERS = auto()
    FRACTIONS = auto()
    ALL_MARKED = auto()
    """There are no such runs."""


def skip_text_rows(body: Body, unusual_rows: dict[int, list[str]]) -> None:
    """Skip the blank rows, rules, repeated headers, comments and remarks among the unusual rows."""
    top_rows = {_filled_cells(cells) for cells in body.top_rows}
    has_number = body.is_data.copy()
    has_number[[row for row, cells in unusual_rows.items() if not any(map(is_numeric, cells))]] = False
    last_number_row = np.flatnonzero(has_number).max(initial=body.header.row)
    first_column = _FirstColumn.WORDS
    if body.grid.commented[body.is_data].any():  # Only comments need this look at the whole column.
        first_column = _describe_first_column(body)

    in_footer = False
    for row, cells in unusual_rows.items():
        after_numbers = row > last_number_row
        if is_blank(cells):
            body.skip(row, None)
            in_footer = after_numbers and bool(body.numeric_columns)
        elif _filled_cells(cells) in top_rows:
            body.skip(row, REPEATED_HEADER)
        elif all(matches(_ELLIPSIS, cell) for cell in cells if cell):
            raise body.grid.error(row, "the dots stand for rows that were not printed; save the whole table")
        elif _is_other_header(body, cells):
            raise body.grid.error(row, "a second table starts here, under another header; save each by itself")
        elif body.grid.commented[row]:
            if _is_comment(body, row, cells, first_column):
                body.skip(row, COMMENT)
        elif not has_number[row] and _is_remark(body, cells, after_numbers=after_numbers, in_footer=in_footer):
            body.skip(row, REMARK)


def _filled_cells(cells: Sequence[str]) -> tuple[str, ...]:
    """Return the cells that hold more than a comment mark, without that mark."""
    return tuple(filter(None, map(without_comment_mark, cells)))


def _is_other_header(body: Body, cells: Sequence[str]) -> bool:
    """Return whether a row consists mostly of the header's names, as it does with another order or other units."""
    row_names = [names.loosely(bare_name(cell)) for cell in _filled_cells(cells)]
    shared = sum(name in body.loose_names for name in row_names)
    return shared >= 2 and 2 * shared > len(row_names) and not any(map(is_numeric, cells))


def _is_remark(body: Body, cells: Sequence[str], *, after_numbers: bool, in_footer: bool) -> bool:
    """Return whether a row without numbers is a remark, and not a run whose numbers are missing or mistyped.

    `after_numbers` says that no numbers follow, and `in_footer` that a blank row also stands between them and this row.
    """
    filled_columns = [column for column, cell in enumerate(cells) if cell]
    first_column = filled_columns[0]
    text = cells[first_column]
    word_count = len(text.split())
    has_colon = ": " in text or text.endswith(":")

    if body.width == 1 or len(filled_columns) > 1:
        # The row is shaped like a run, so it passes for a remark only at the end of the table.
        if in_footer and set(filled_columns).isdisjoint(body.used_columns):
            return True
        fills_every_column = body.width > 1 and len(filled_columns) >= body.width
        is_sentence = has_colon or (word_count >= 3 and (in_footer or not fills_every_column))
        return is_sentence and after_numbers and bool(body.numeric_columns)

    if first_column in body.used_columns and first_column not in body.numeric_columns:
        # The text may be a level. One of three words, such as `Co Cr Mo`, needs the empty cells of a run after it.
        max_level_words = 3 if len(cells) >= body.width else 2
        return in_footer or has_colon or word_count > max_level_words
    return in_footer or word_count >= 3 or not matches(_FAULTY_NUMBER, text)


def _is_comment(body: Body, row: int, cells: Sequence[str], first_column: _FirstColumn) -> bool:
    """Return whether a marked row is a comment or a run that was commented out, and not a run labelled as in `#19`.

    Raise if it could be either.
    """
    first_cell = cells[0]
    if not _is_shaped_like_run(body, cells) or not matches(_HASH_AND_TEXT, first_cell):
        return True
    is_numbered = matches(_NUMBERED_LABEL, first_cell)
    has_space = matches(_HASH_AND_SPACE, first_cell)
    if first_column is _FirstColumn.ALL_MARKED:
        return has_space and not is_numbered
    if has_space or first_column is _FirstColumn.FRACTIONS:
        return True
    if is_numbered and first_column is _FirstColumn.WORDS:
        return False
    if not is_numbered and is_numeric(first_cell.removeprefix("#")):
        return True
    raise body.grid.error(
        row,
        f"{first_cell!r} may be a label or start a comment: put a label in quotes, or a space after a comment's #",
    )


def _is_shaped_like_run(body: Body, cells: Sequence[str]) -> bool:
    """Return whether a row has a result in a numeric column after the first, or all its cells if there is no such."""
    later_columns = [column for column in body.numeric_columns if column > 0]
    if not later_columns:
        return len(cells) == body.width
    later_cells = [cells[column] for column in later_columns if column < len(cells)]
    return any(matches(_RESULT_CELL, cell) for cell in later_cells if cell)


def _describe_first_column(body: Body) -> _FirstColumn:
    runs = body.is_data & ~body.grid.commented
    later_columns = [column for column in body.numeric_columns if column > 0]
    if later_columns:
        runs &= match_mask(NUMERIC, body.columns[later_columns[0]])
    cells = body.columns[0].filter(runs & ~match_mask(f"{EMPTY}|{SUMMARY_LABEL}", body.columns[0]))
    if len(cells) == 0:
        return _FirstColumn.ALL_MARKED
    numbers = cells.filter(match_mask(NUMERIC, cells))
    if len(numbers) == 0:
        return _FirstColumn.WORDS
    return _FirstColumn.INTEGERS if match_mask(_INTEGER, numbers).all() else _FirstColumn.FRACTIONS
