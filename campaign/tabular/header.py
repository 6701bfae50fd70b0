"""What the headings of a table say: each column's name and unit, and which of them the caller expects.

A *heading* is the text above a column, such as `width (mm)`. Its *bare name* is `width`.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from osseo import names
from osseo.errors import InputError

from .cells import UNIT, without_comment_mark
from .units import plain_unit

_NAME_AND_UNIT = (
    r"(?P<name>.+?)\s*\[\s*(?P<unit>[^\[\]]*[^\[\]\d\s][^\[\]]*?)\s*\]",  # width [any text], but not the index in x[2]
    rf"(?P<name>.+?)\s*\(\s*(?:in )?(?P<unit>{UNIT}|-)\s*\)",  # width (mm), width (in mm), ratio (-)
    r"(?P<name>.+?)\s+[(\[](?P<unit>1)[)\]]",  # strain (1), as COMSOL marks a pure number
    rf"(?P<name>.+?)(?: / ?|, | in )(?P<unit>{UNIT})",  # width / mm; width, mm; width in mm
)
"""The ways to give a unit in a heading. The first that matches counts."""
ANSYS_PARAMETER = r"(?P<number>P\d+) - (?P<heading>.+)"
"""A heading with the number that Ansys Workbench gives a parameter: `P1 - width [mm]`"""
_OPENING_BRACKET = r"\s*[(\[]"
"""The start of the bracket in `stress (max)`"""


class ColumnName(NamedTuple):
    """The name under which a table gives out a column, and the column's unit or ""."""

    name: str
    unit: str


def split_unit(heading: str) -> tuple[str, str]:
    """Return the name and the unit of a heading such as `width (mm)`. The unit is "" if there is none."""
    for pattern in _NAME_AND_UNIT:
        if found := re.fullmatch(pattern, heading):
            return found["name"], plain_unit(found["unit"])
    return heading, ""


def heading_unit(heading: str) -> str:
    """Return the unit in a heading, or "" if there is none."""
    _, unit = split_unit(heading)
    return unit


def bare_name(heading: str) -> str:
    """Return a heading without its unit, and without the number that Ansys gives a parameter."""
    if found := re.fullmatch(ANSYS_PARAMETER, heading):
        heading = found["heading"]
    name, _ = split_unit(heading)
    return name


class ExpectedNames:
    """The names of the columns that the caller looks for.

    `heading in expected` disregards units, comment marks, letter case and spacing. The command line cuts its lists at
    every comma, so a name such as `Stress, peak` may be here in pieces, which only a file's headings can show.
    """

    def __init__(self, given: Iterable[str]) -> None:
        self.given = list(given)
        self._loose_names = {names.loosely(bare_name(name)) for name in self.given if name}

    def __contains__(self, heading: str) -> bool:
        loose_heading = names.loosely(heading)
        if not any(name in loose_heading for name in self._loose_names):
            return False  # This is the quick answer for the many cells that are data.
        if "," in heading and {heading, bare_name(heading)} & set(self.rejoined([heading])):
            return True
        spellings = (heading, without_comment_mark(heading))
        return any(names.loosely(bare_name(spelling)) in self._loose_names for spelling in spellings)

    def rejoined(self, headings: Sequence[str]) -> list[str]:
        """Return the expected names, with the pieces of those `headings` that hold a comma put together again."""
        return names.rejoin(self.given, [*headings, *map(bare_name, headings)])

    def count(self, headings: Sequence[str]) -> int:
        """Return how many different headings are expected."""
        return sum(heading in self for heading in set(headings))


def name_columns(
    path: Path, headings: Sequence[str], units: Sequence[str], expected: ExpectedNames
) -> list[ColumnName]:
    """Return each column's name and unit. `units` are those that stand below the headings.

    A column keeps its whole heading as its name, unless it is expected otherwise: `width (mm)` takes the name `width`
    if that is expected and no other column has it.
    """
    description = f"column of {path}"
    expected_names = expected.rejoined(headings)
    columns = [
        ColumnName(heading, heading_unit(heading) or unit) for heading, unit in zip(headings, units, strict=True)
    ]

    paired = names.pair(description, expected_names, headings)
    missing = [name for name in expected_names if name not in paired]
    unclaimed = {
        position: column for position, column in enumerate(columns) if column.name not in ("", *paired.values())
    }
    offered = [bare_name(column.name) for column in unclaimed.values()]
    bare_pairs = names.pair(description, map(bare_name, missing), offered)
    for expected_bare, offered_bare in bare_pairs.items():
        for name in missing:
            if bare_name(name) != expected_bare:
                continue
            position = _find_by_bare_name(path, name, offered_bare, unclaimed)
            if position is not None:
                new_name = name if heading_unit(name) else offered_bare
                columns[position] = columns[position]._replace(name=new_name)
    return columns


def _find_by_bare_name(path: Path, name: str, bare: str, columns: dict[int, ColumnName]) -> int | None:
    """Return the position of the column that has the bare name, and the unit if the expected `name` states one.

    Raise if several columns could be meant.
    """
    unit = heading_unit(name)
    found = [position for position, column in columns.items() if bare_name(column.name) == bare]
    if unit:
        found = [position for position in found if columns[position].unit == unit]
        rivals = found
    else:
        # `stress (max)` is a rival of `stress (min)`, although `min` alone would pass for a unit.
        rivals = [
            position
            for position, column in columns.items()
            if position in found or _before_bracket(column.name) == bare
        ]
    if len(rivals) > 1:
        choices = " or ".join(repr(columns[position].name) for position in rivals)
        raise InputError(f"{path}: the column {name!r} could be {choices}: give the whole name")
    return found[0] if found else None


def _before_bracket(heading: str) -> str:
    return re.split(_OPENING_BRACKET, heading)[0]


def used_columns(path: Path, column_names: Sequence[str], expected_names: Sequence[str]) -> list[int]:
    """Return the positions of the expected columns, or of all named columns if the table has no expected one."""
    used = set(names.pair(f"column of {path}", expected_names, column_names).values())
    if used:
        return [position for position, name in enumerate(column_names) if name in used]
    return [position for position, name in enumerate(column_names) if name]
