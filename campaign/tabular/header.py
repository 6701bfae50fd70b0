"""Finding the row of names, and taking marks and units off the names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from osseo import names
from osseo.errors import InputError

from .cells import MARK, RULE, UNIT, fits, is_numeric

HEADER_WITHIN = 100
"""The header must be among this many first lines."""

_NAME_AND_UNIT = (
    r"(.+?)\s*\[\s*([^\[\]]*[^\[\]\d\s][^\[\]]*?)\s*\]",
    rf"(.+?)\s*\(\s*(?:in )?({UNIT}|-)\s*\)",
    r"(.+?)\s+[(\[](1)[)\]]",
    rf"(.+?)(?: / ?|, | in )({UNIT})",
)
_SAME_UNITS = {
    **dict.fromkeys(["deg", "degree", "degrees"], "°"),
    **dict.fromkeys(["N/mm2", "Mpa", "MPA", "mpa"], "MPa"),
    **dict.fromkeys(["microstrain", "ustrain", "ue", "um/m"], "uε"),
    **dict.fromkeys(["micron", "microns"], "um"),
    "percent": "%",
    "mJ/mm3": "MPa",
}
_ANSYS_NAME = r"(P\d+) - (.+)"


def split_unit(heading: str) -> tuple[str, str]:
    """Return the name and the unit of a heading such as `width (mm)`. The unit is "" if there is none."""
    for pattern in _NAME_AND_UNIT:
        if found := re.fullmatch(pattern, heading):
            return found[1], plain_unit(found[2])
    return heading, ""


def plain_unit(text: str) -> str:
    """Return a unit without its brackets, and "" for the ways to say that there is none."""
    if fits(r"\[.*\]|\(.*\)", text):
        text = text[1:-1].strip()
    return "" if text in ("-", "–", "1") else text


def same_unit(first: str, second: str) -> bool:
    """Return whether two units differ in spelling at most, as `deg` and `°` or `N/mm^2` and `MPa` do."""
    return _unit_spelling(first) == _unit_spelling(second)


def _unit_spelling(unit: str) -> str:
    unit = re.sub(r"[\s^*·.]", "", unicodedata.normalize("NFKC", plain_unit(unit))).replace("μ", "u")
    return _SAME_UNITS.get(unit, unit)


def bare(heading: str) -> str:
    """Return a heading without its unit, and without the number that Ansys gives a parameter."""
    found = re.fullmatch(_ANSYS_NAME, heading)
    return split_unit(found[2] if found else heading)[0]


def unmarked(cell: str) -> str:
    return re.sub(rf"^\s*{MARK}\s*", "", cell)


class Wanted:
    """The expected names, which may be pieces of a list that was cut at every comma."""

    def __init__(self, expected: Sequence[str]) -> None:
        self.expected = list(expected)
        self._loose = {names.loosely(bare(name)) for name in expected if name}

    def __contains__(self, heading: str) -> bool:
        loose = names.loosely(heading)
        if not any(name in loose for name in self._loose):  # the quick answer, for the many cells that are data
            return False
        if "," in heading and {heading, bare(heading)} & set(self.among([heading])):
            return True
        return any(names.loosely(bare(own)) in self._loose for own in (heading, unmarked(heading)))

    def among(self, headings: Sequence[str]) -> list[str]:
        """Return the expected names, with those that hold a comma put together again."""
        return names.rejoin(self.expected, [*headings, *map(bare, headings)])

    def count(self, headings: Sequence[str]) -> int:
        return sum(heading in self for heading in set(headings))


class Merit(NamedTuple):
    """How well a row serves as the header. The fields are in order of weight."""

    named_and_fitting: bool
    matches: int
    without_numbers: bool
    fitting: bool
    """Whether it has about as many names as the rows below have cells"""
    unmarked: bool
    names: int
    order: int
    """The first of equal rows is best, but of marked ones the last"""

    @property
    def gist(self) -> tuple[bool, int, bool, bool]:
        """The fields that say how good a header it is. The others only break ties."""
        return self.named_and_fitting, self.matches, self.without_numbers, self.fitting


@dataclass(frozen=True)
class Header:
    row: int
    """Counted from 0"""
    headings: list[str]
    merit: Merit
    usual_width: int
    """The number of cells that most rows below have"""


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted, slack: int = 1) -> Header | None:
    """Return the best header among a file's first rows. It may have `slack` names more or fewer than cells below."""
    with_numbers = [any(map(is_numeric, row)) for row in rows]
    legend: dict[str, str] = {}
    candidates: list[Header] = []
    counts = [sum(map(bool, row)) for row in rows]
    for position, row in enumerate(rows[:HEADER_WITHIN]):
        filled = [cell for cell in row if cell]
        if all(fits(f"{RULE}|{MARK}", cell) for cell in filled):
            continue
        if candidates and with_numbers[position] and not wanted.count([own for own in filled if not is_numeric(own)]):
            continue
        headings = _headings(row, legend, wanted)
        legend |= {found[1]: found[2] for cell in filled if (found := re.fullmatch(_ANSYS_NAME, unmarked(cell)))}
        later = range(position + 1, len(rows))
        below = [own for own in later if with_numbers[own]] or [own for own in later if counts[own]]
        usual = mode(len(rows[own]) for own in below) if below else len(row)
        usually_filled = mode(counts[own] for own in below) if below else 0
        count = sum(map(bool, headings))
        fitting = min(usually_filled, 2) <= len(row) and usually_filled - slack <= count <= usual + 2 * slack
        matches, marked = wanted.count(headings), filled[0] != unmarked(filled[0])
        merit = Merit(
            named_and_fitting=fitting and matches > 0,
            matches=matches,
            without_numbers=not with_numbers[position],
            fitting=fitting,
            unmarked=not marked,
            names=min(count, usually_filled),
            order=position if marked else -position,
        )
        candidates.append(Header(position, headings, merit, usual))
    if not candidates:
        return None
    # A header that is repeated further down must not win over the first, or the rows between would be lost.
    best = max(header.merit.gist for header in candidates)
    equal = [header for header in candidates if header.merit.gist == best]
    first = next((header for header in equal if header.merit.names > 1), equal[0])
    data = (
        row
        for row in range(first.row + 1, len(rows))
        if with_numbers[row] and len(rows[row]) == first.usual_width and rows[row][0] == unmarked(rows[row][0])
    )
    start = next(data, len(rows))
    return max((header for header in equal if header.row < start), key=lambda header: header.merit)


def _headings(row: Sequence[str], legend: dict[str, str], wanted: Wanted) -> list[str]:
    """Take the mark off the first name, and give Ansys's P1, P2, ... the names from the legend above them."""
    headings = [" ".join(cell.split()) if "\n" in cell else cell.removeprefix("'") for cell in row]
    if headings[0] not in wanted.expected:
        headings[0] = unmarked(headings[0])
    return [legend[heading] if heading in legend and heading not in wanted else heading for heading in headings]


def name_columns(path: Path, headings: Sequence[str], units: Sequence[str], wanted: Wanted) -> list[tuple[str, str]]:
    """Return each column's name and unit. A column `width (mm)` that is wanted as `width` takes that name."""
    what, expected = f"column of {path}", wanted.among(headings)
    paired = names.pair(what, expected, headings)
    columns = [(heading, split_unit(heading)[1] or unit) for heading, unit in zip(headings, units, strict=True)]
    free = [position for position, heading in enumerate(headings) if heading and heading not in paired.values()]
    missing = [name for name in expected if name not in paired]
    for short, found in names.pair(what, map(bare, missing), [bare(headings[own]) for own in free]).items():
        for name in (name for name in missing if bare(name) == short):
            asked = split_unit(name)[1]
            places = [own for own in free if bare(headings[own]) == found and asked in ("", columns[own][1])]
            rivals = places if asked else [own for own in free if own in places or _stem(headings[own]) == found]
            if len(rivals) > 1:
                choices = " or ".join(repr(headings[own]) for own in rivals)
                raise InputError(f"{path}: the column {name!r} could be {choices}: give the whole name")
            if places:
                columns[places[0]] = (name if asked else found, columns[places[0]][1])
    return columns


def used_columns(path: Path, columns: Sequence[str], expected: Sequence[str]) -> list[int]:
    """Return the positions of the expected columns, or of all named ones if none is there."""
    used = set(names.pair(f"column of {path}", expected, columns).values())
    return [position for position, name in enumerate(columns) if name in used or (name and not used)]


def _stem(heading: str) -> str:
    """Return a heading up to its first bracket. Beside `stress (max)`, the `min` of `stress (min)` is no unit."""
    return re.split(r"\s*[(\[]", heading)[0]
