"""Rows with fewer or more cells than there are names, whose cells may have slid into a neighbouring column."""

import numpy as np
import pyarrow as pa

from osseo.campaign.tabular.cells import EMPTY, FAILURE, NO_VALUE, NUMERIC, match_mask, matches
from osseo.campaign.tabular.grid import list_rows
from osseo.notes import say

from .body import Body

_REMARKS_HEADING = r"(?i:(?:note|remark|comment)s?)"
"""The heading of a column that no row needs to reach: `Notes`, `comment`"""
_NUMBER_OR_NO_VALUE = f"{NUMERIC}|{NO_VALUE}"
"""What belongs in a numeric column: `3.5`, `NaN`, or nothing"""
_MAX_EXTRA_COLUMNS = 20
"""The number of columns to the right of the last name that are looked at"""


def check_short_rows(body: Body) -> None:
    """Raise if a row lacks a cell and it is unclear which.

    A row may lack closing cells of text, or end early with an empty cell or a word such as `failed`. One that stops
    short of a used column passes too, because that column's empty cell is dealt with when the column is read.
    """
    lengths = body.grid.lengths
    if body.is_data.any():
        never_reached = body.headings[lengths[body.is_data].max() : body.width]
        if not all(matches(_REMARKS_HEADING, heading) for heading in never_reached):
            raise body.grid.error(body.header.row, f"the header has {body.width} names, but no row as many cells")
    short_rows = np.flatnonzero(body.is_data & (lengths < body.width) & (lengths > max(body.used_columns)))
    for row, cells in zip(short_rows.tolist(), body.grid.take(short_rows), strict=True):
        last_cell = cells[-1]
        if last_cell == "" or matches(FAILURE, last_cell):
            continue
        text_slid_left = len(cells) - 1 in body.numeric_columns and not matches(_NUMBER_OR_NO_VALUE, last_cell)
        lacks_number = max(body.numeric_columns, default=0) >= len(cells)
        if text_slid_left or lacks_number:
            raise body.grid.error(row, "fewer cells than the header has names, so it is unclear which is missing")


def check_long_rows(body: Body) -> None:
    """Raise if a row has a cell too many, unless that is a remark beside the table, which is ignored with a note."""
    lengths = body.grid.lengths
    is_long = body.is_data & (lengths > body.width)
    if not is_long.any():
        return
    end = min(lengths[is_long].max(), body.width + _MAX_EXTRA_COLUMNS)
    extra_columns = [body.grid.column(column) for column in range(body.width, end)]
    has_extra_cell = is_long & np.any([_is_filled(cells) for cells in extra_columns], axis=0)

    ends_in_number = match_mask(NUMERIC, body.columns[-1])
    if ends_in_number[body.is_data].mean() > 0.5:
        # After a last column of numbers, text is a remark, but a number has slid there.
        extra_numbers = [_is_filled(cells) & match_mask(_NUMBER_OR_NO_VALUE, cells) for cells in extra_columns]
        slid_right = np.any(extra_numbers, axis=0)
    else:
        # After a last column of text, any cell may have slid there, as may a number into that column.
        slid_right = has_extra_cell | (ends_in_number & (lengths != body.header.usual_width))
    bad = is_long & slid_right & (lengths > len(body.headings))
    if bad.any():
        raise body.grid.error(int(bad.argmax()), "more cells than the header has names")
    if has_extra_cell.any():
        rows = list_rows(np.flatnonzero(has_extra_cell) + 1)
        say(f"{body.grid.path}: ignored cells to the right of the last name ({rows})")


def say_unnamed_columns(body: Body) -> None:
    """Tell the user of columns that have cells but no name, save those before the first name, which number the rows."""
    unnamed = [column for column in range(body.named_columns[0], body.width) if not body.headings[column]]
    filled = [column for column in unnamed if (body.is_data & _is_filled(body.columns[column])).any()]
    if filled:
        numbers = ", ".join(str(column + 1) for column in filled)
        say(f"{body.grid.path}: ignored columns that have no name (number {numbers})")


def _is_filled(cells: pa.Array) -> np.ndarray:
    return ~match_mask(EMPTY, cells)
