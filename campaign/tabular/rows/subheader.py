"""The lines that belong to a header and stand below it: units, or the second halves of names."""

from collections.abc import Sequence

from osseo.campaign.tabular.cells import UNIT, fits, is_numeric
from osseo.campaign.tabular.header import plain_unit, unmarked

from .body import Body, is_blank, is_rule


def read_subheader(body: Body) -> None:
    """Take a row of units, or the second line of names that Abaqus prints above its rule."""
    for row in range(body.header.row + 1, min(body.header.row + 4, len(body.grid))):
        cells, *following = body.grid.take(range(row, min(row + 2, len(body.grid))))
        if is_blank(cells):
            continue
        cells_of_units = [unmarked(cells[0]) or cells[0].replace("#", ""), *cells[1 : body.width]]
        if _are_units(body, cells_of_units):
            if len(cells) >= body.width:
                body.units = [plain_unit(cell) for cell in cells_of_units]
                body.units = [unit if own in body.numeric else "" for own, unit in enumerate(body.units)]
            body.skip(row, "of units")
        elif row == body.header.row + 1 and following and is_rule(following[0]) and _is_text(body, cells):
            _extend_names(body, cells)
            body.skip(row, "continuing the header")
        else:
            return
        body.top.append(cells)


def _is_text(body: Body, cells: Sequence[str]) -> bool:
    return bool(body.numeric) and not any(map(is_numeric, cells))


def _are_units(body: Body, cells: Sequence[str]) -> bool:
    under_numbers = [cell for own, cell in enumerate(cells) if own in body.numeric]
    units = sum(fits(rf"{UNIT}|[\[(].*[^\d.,].*[\])]", cell) for cell in under_numbers)
    ones = sum(cell == "1" for cell in under_numbers)  # COMSOL's unit of a pure number
    if all(cell in ("", "-", "–") for cell in cells):
        return bool(under_numbers)
    return units > ones and _is_text(body, [cell for cell in cells if cell != "1"])


def _extend_names(body: Body, cells: Sequence[str]) -> None:
    if len(cells) < body.width:
        return
    first = list(body.headings)
    for position, cell in enumerate(cells[: body.width]):
        if first.count(first[position]) > 1 or not (cell.startswith("@") or first[position] in body.wanted):
            body.headings[position] = f"{first[position]} {cell}".strip()
