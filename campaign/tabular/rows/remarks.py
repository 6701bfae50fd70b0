"""Telling comments, remarks and repeated headers from rows of data."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from osseo import names
from osseo.campaign.tabular.cells import FAILURE, NO_VALUE, NUMERIC, fits, fitting, is_numeric
from osseo.campaign.tabular.header import bare, unmarked
from osseo.campaign.tabular.labels import SUMMARY

from .body import COMMENT, REMARK, REPEAT, Body, is_blank

FirstCells = Literal["words", "integers", "fractions", "marked"]


def skip_text(body: Body, unusual: dict[int, list[str]]) -> None:
    """Skip blank lines, rules, repeated headers, comments and remarks."""
    top = {_filled(cells) for cells in body.top}
    ordinary = body.is_data.copy()
    ordinary[[row for row, cells in unusual.items() if not any(map(is_numeric, cells))]] = False
    last_with_numbers = np.flatnonzero(ordinary).max(initial=body.header.row)
    first_cells = _first_cells(body) if body.grid.commented[body.is_data].any() else "words"
    in_footer = False
    for row, cells in unusual.items():
        if is_blank(cells):
            body.skip(row, None)
            in_footer = row > last_with_numbers and bool(body.numeric)
        elif _filled(cells) in top:
            body.skip(row, REPEAT)
        elif all(fits(r"|\.{2,}|[…⋮]", cell) for cell in cells):
            raise body.grid.error(row, "the dots stand for rows that were not printed; save the whole table")
        elif _is_other_header(body, cells):
            raise body.grid.error(row, "a second table starts here, under another header; save each by itself")
        elif body.grid.commented[row]:
            if _is_comment(body, row, cells, first_cells):
                body.skip(row, COMMENT)
        elif not ordinary[row] and _is_remark(body, cells, last=row > last_with_numbers, in_footer=in_footer):
            body.skip(row, REMARK)


def _is_other_header(body: Body, cells: Sequence[str]) -> bool:
    own = [names.loosely(bare(unmarked(cell))) for cell in cells if unmarked(cell)]
    shared = sum(name in body.bare_names for name in own)
    return shared >= 2 and 2 * shared > len(own) and not any(map(is_numeric, cells))


def _is_remark(body: Body, cells: Sequence[str], *, last: bool, in_footer: bool) -> bool:
    """Tell a remark from a row whose numbers are missing or mistyped, which must stay and be dealt with.

    `last` says that no numbers follow, and `in_footer` that an empty line stands between the numbers and this row.
    """
    filled = [position for position, cell in enumerate(cells) if cell]
    first = cells[filled[0]]
    words, has_colon = len(first.split()), ": " in f"{first} "
    if body.width == 1 or len(filled) > 1:
        if in_footer and not set(filled) & set(body.used):
            return True
        sentence = has_colon or (words >= 3 and (in_footer or len(filled) < body.width or body.width == 1))
        return sentence and last and bool(body.numeric)
    if filled[0] in body.used and filled[0] not in body.numeric:  # it may be a level, such as Co Cr Mo
        fills_row = len(cells) >= body.width
        return in_footer or has_colon or words > 3 or (words == 3 and not fills_row)
    return in_footer or words >= 3 or not fits(rf"{NO_VALUE}|[-+.]?\d.*", first)


def _is_comment(body: Body, row: int, cells: Sequence[str], first_cells: FirstCells) -> bool:
    """Tell a comment, or a run that was commented out, from a run with a label such as `#19`."""
    others = [own for own in body.numeric if 0 < own < len(cells)]
    has_numbers = any(fits(f"{NUMERIC}|{NO_VALUE}|{FAILURE}", cells[own]) and cells[own] for own in others)
    like_data = has_numbers or (not any(body.numeric) and len(cells) == body.width)
    if not like_data or not fits(r"#\s*[^\s#].*", cells[0]):
        return True
    numbered = fits(r"#\s*\d+[A-Za-z]?(?:[-/]\d+)?", cells[0])
    if first_cells == "marked":
        return not numbered and fits(r"#\s.*", cells[0])
    if fits(r"#\s.*", cells[0]) or first_cells == "fractions":
        return True
    if numbered and first_cells == "words":
        return False
    if is_numeric(cells[0][1:]) and not numbered:
        return True
    raise body.grid.error(
        row,
        f"{cells[0]!r} may be a label or start a comment: put a label in quotes, or a space after a comment's #",
    )


def _first_cells(body: Body) -> FirstCells:
    """Return what the first column holds in the runs that have no mark, or `marked` if they all have one."""
    rows = body.is_data & ~body.grid.commented
    if others := [own for own in body.numeric if own]:
        rows &= fitting(NUMERIC, body.columns[others[0]])
    cells = body.columns[0].filter(rows & ~fitting(f"|{SUMMARY}", body.columns[0]))
    if not len(cells):
        return "marked"
    if not (numbers := fitting(NUMERIC, cells)).any():
        return "words"
    return "integers" if fitting(r"\d+", cells.filter(numbers)).all() else "fractions"


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(unmarked, cells)))
