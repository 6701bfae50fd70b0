"""Rows with fewer or more cells than there are names, whose cells may have slid into a neighbour's column."""

import numpy as np

from osseo.campaign.tabular.cells import FAILURE, NO_VALUE, NUMERIC, fits, fitting
from osseo.campaign.tabular.grid import list_rows
from osseo.notes import say

from .body import Body

_REMARKS_COLUMN = r"(?i:(?:note|remark|comment)s?)"


def check_short_rows(body: Body) -> None:
    """Refuse a row that lacks a cell, unless only remarks are missing or a used column shows the gap."""
    lengths = body.grid.lengths
    never_reached = body.headings[lengths[body.is_data].max(initial=0) : body.width]
    if body.is_data.any() and not all(fits(_REMARKS_COLUMN, heading) for heading in never_reached):
        raise body.grid.error(body.header.row, f"the header has {body.width} names, but no row as many cells")
    short = np.flatnonzero(body.is_data & (lengths < body.width) & (lengths > max(body.used)))
    for row, cells in zip(short.tolist(), body.grid.take(short), strict=True):
        slid = len(cells) - 1 in body.numeric and not fits(f"{NUMERIC}|{NO_VALUE}", cells[-1])
        if (slid or max(body.numeric, default=0) >= len(cells)) and not fits(f"{FAILURE}|", cells[-1]):
            raise body.grid.error(row, "fewer cells than the header has names, so it is unclear which is missing")


def check_long_rows(body: Body) -> None:
    """Refuse a row with a cell too many, unless that is a remark beside the table."""
    lengths, last = body.grid.lengths, body.width - 1
    long = body.is_data & (lengths > body.width)
    if not long.any():
        return
    beyond = [body.grid.column(own) for own in range(body.width, min(lengths[long].max(), body.width + 20))]
    filled = long & np.any([~fitting("", column) for column in beyond], axis=0)
    ends_in_number = fitting(NUMERIC, body.columns[last])
    if ends_in_number[body.is_data].mean() > 0.5:
        slid_rows = np.any([fitting(f"{NUMERIC}|{NO_VALUE}", own) & ~fitting("", own) for own in beyond], axis=0)
    else:
        slid_rows = filled | (ends_in_number & (lengths != body.header.usual_width))
    if (bad := long & slid_rows & (lengths > len(body.headings))).any():
        raise body.grid.error(int(bad.argmax()), "more cells than the header has names")
    if filled.any():
        rows = list_rows(np.flatnonzero(filled) + 1)
        say(f"{body.grid.path}: ignored cells to the right of the last name ({rows})")


def say_unnamed_columns(body: Body) -> None:
    """Say which columns have cells but no name. The first is left unmentioned, since pandas and R number rows there."""
    unnamed = [own for own in range(body.named[0], body.width) if not body.headings[own]]
    if filled := [str(own + 1) for own in unnamed if (body.is_data & ~fitting("", body.columns[own])).any()]:
        say(f"{body.grid.path}: ignored columns that have no name (number {', '.join(filled)})")
