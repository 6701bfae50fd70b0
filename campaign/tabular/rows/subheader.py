"""The rows that belong to a header and stand below it: units, or the second halves of names."""

from collections.abc import Sequence

from osseo.campaign.tabular.cells import UNIT, is_numeric, matches, without_comment_mark
from osseo.campaign.tabular.units import plain_unit

from .body import HEADER_CONTINUATION, UNITS, Body, is_blank, is_rule

_MAX_SUBHEADER_ROWS = 3
_UNIT_CELL = rf"{UNIT}|[\[(].*[^\d.,].*[\])]"
"""A known unit, or anything but a number in brackets: `mm`, `[per tooth]`"""


def read_subheader(body: Body) -> None:
    """Move a row of units, and the second line of names that Abaqus prints, from the data into the header."""
    first_row = body.header.row + 1
    for row in range(first_row, min(first_row + _MAX_SUBHEADER_ROWS, len(body.grid))):
        cells = body.grid.row(row)
        if is_blank(cells):
            continue
        # A lone `%` in the first cell is a unit, and no comment mark.
        first_unit = without_comment_mark(cells[0]) or cells[0].replace("#", "")
        unit_cells = [first_unit, *cells[1 : body.width]]
        if _are_units(body, unit_cells):
            _set_units(body, unit_cells)
            body.skip(row, UNITS)
        elif row == first_row and _is_above_rule(body, row) and _are_words_above_numbers(body, cells):
            _extend_headings(body, cells)
            body.skip(row, HEADER_CONTINUATION)
        else:
            return
        body.top_rows.append(cells)


def _is_above_rule(body: Body, row: int) -> bool:
    return row + 1 < len(body.grid) and is_rule(body.grid.row(row + 1))


def _are_words_above_numbers(body: Body, cells: Sequence[str]) -> bool:
    return bool(body.numeric_columns) and not any(map(is_numeric, cells))


def _are_units(body: Body, cells: Sequence[str]) -> bool:
    """Return whether a row gives the units of the numeric columns, or says with dashes that they have none."""
    in_numeric_columns = [cell for column, cell in enumerate(cells) if column in body.numeric_columns]
    if all(cell in ("", "-", "–") for cell in cells):
        return bool(in_numeric_columns)
    # COMSOL writes 1 as the unit of a pure number. A row with as many ones as units is more likely data.
    unit_count = sum(matches(_UNIT_CELL, cell) for cell in in_numeric_columns)
    other_cells = [cell for cell in cells if cell != "1"]
    return unit_count > in_numeric_columns.count("1") and _are_words_above_numbers(body, other_cells)


def _set_units(body: Body, cells: Sequence[str]) -> None:
    """Give the numeric columns their units, unless the row is too short to show which unit is whose."""
    if len(cells) == body.width:
        body.units = [plain_unit(cell) if column in body.numeric_columns else "" for column, cell in enumerate(cells)]


def _extend_headings(body: Body, cells: Sequence[str]) -> None:
    """Add the second line of the header to the headings, unless it is too short to show which cell is whose.

    A heading is complete without it if it is expected as it stands, or if the second line is Abaqus's `@Loc 1`. It is
    extended all the same if another column has that heading too.
    """
    if len(cells) < body.width:
        return
    first_line = list(body.headings)
    for column, cell in enumerate(cells[: body.width]):
        heading = first_line[column]
        is_complete = cell.startswith("@") or heading in body.expected
        if first_line.count(heading) > 1 or not is_complete:
            body.headings[column] = f"{heading} {cell}".strip()
