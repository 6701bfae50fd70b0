"""Finding the header among a file's first rows, which may also hold titles, settings and comments.

Every row that could be the header gets a `Score`, and the best one above the data wins.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from .cells import COMMENT_MARK, RULE, has_comment_mark, is_numeric, matches, without_comment_mark
from .header import ANSYS_PARAMETER, ExpectedNames

HEADER_WITHIN = 100
"""The header must be among this many first rows."""
SEARCH_ROWS = 2 * HEADER_WITHIN
"""The number of first rows that the search needs, as it judges a header by the rows below it"""


class Score(NamedTuple):
    """How well a row serves as the header. Scores compare as tuples, so the fields are in order of weight."""

    convincing: bool
    """Whether it has an expected name and also fits the rows below"""
    expected_count: int
    without_numbers: bool
    fits_rows_below: bool
    """Whether it has about as many names as the rows below have cells"""
    without_comment_mark: bool
    name_count: int
    """The number of its names, but no more than the rows below have filled cells"""
    precedence: int
    """Of otherwise equal rows the first is best, but of comments the last."""

    @property
    def quality(self) -> tuple[bool, int, bool, bool]:
        """The fields that say how good a header it is. The others only break ties."""
        return self.convincing, self.expected_count, self.without_numbers, self.fits_rows_below


@dataclass(frozen=True)
class Header:
    """A row that is, or may be, the header of a table."""

    row: int
    """Counted from 0"""
    headings: list[str]
    score: Score
    usual_width: int
    """The number of cells that most rows below have"""


class _RowShape(NamedTuple):
    width: int
    filled_count: int
    has_number: bool


def find_header(rows: Sequence[Sequence[str]], expected: ExpectedNames, slack: int = 1) -> Header | None:
    """Return the best header among a file's first rows, or None if they are all blank.

    A header still fits the rows below if it has `slack` names fewer than they have cells, or twice `slack` more.
    """
    shapes = [_RowShape(len(cells), sum(map(bool, cells)), any(map(is_numeric, cells))) for cells in rows]
    candidates = _find_candidates(rows, shapes, expected, slack)
    if not candidates:
        return None
    best_quality = max(header.score.quality for header in candidates)
    best = [header for header in candidates if header.score.quality == best_quality]
    # A header that is repeated further down must not win over the first, or the rows between would be lost.
    first = next((header for header in best if header.score.name_count > 1), best[0])
    data_start = _first_data_row(rows, shapes, first)
    return max((header for header in best if header.row < data_start), key=lambda header: header.score)


def _find_candidates(
    rows: Sequence[Sequence[str]], shapes: Sequence[_RowShape], expected: ExpectedNames, slack: int
) -> list[Header]:
    """Return every row that could be the header. One with numbers must come first, or have an expected name."""
    candidates: list[Header] = []
    legend: dict[str, str] = {}
    for row, cells in enumerate(rows[:HEADER_WITHIN]):
        filled = [cell for cell in cells if cell]
        if all(matches(f"{RULE}|{COMMENT_MARK}", cell) for cell in filled):
            continue
        if candidates and shapes[row].has_number:
            words = [cell for cell in filled if not is_numeric(cell)]
            if not expected.count(words):
                continue
        headings = _clean_headings(cells, legend, expected)
        legend |= _read_ansys_legend(filled)
        candidates.append(_score_row(row, headings, has_comment_mark(filled[0]), shapes, expected, slack))
    return candidates


def _score_row(
    row: int, headings: list[str], commented: bool, shapes: Sequence[_RowShape], expected: ExpectedNames, slack: int
) -> Header:
    """Return a row as a header, scored against the rows with numbers below it, or else against all filled ones."""
    width = shapes[row].width
    below = [shape for shape in shapes[row + 1 :] if shape.has_number]
    if not below:
        below = [shape for shape in shapes[row + 1 :] if shape.filled_count]
    usual_width = mode(shape.width for shape in below) if below else width
    usually_filled = mode(shape.filled_count for shape in below) if below else 0

    name_count = sum(map(bool, headings))
    wide_enough = width >= min(usually_filled, 2)  # A title in a single cell is no header for several columns.
    fits = wide_enough and usually_filled - slack <= name_count <= usual_width + 2 * slack
    expected_count = expected.count(headings)
    score = Score(
        convincing=fits and expected_count > 0,
        expected_count=expected_count,
        without_numbers=not shapes[row].has_number,
        fits_rows_below=fits,
        without_comment_mark=not commented,
        name_count=min(name_count, usually_filled),
        precedence=row if commented else -row,
    )
    return Header(row, headings, score, usual_width)


def _first_data_row(rows: Sequence[Sequence[str]], shapes: Sequence[_RowShape], header: Header) -> int:
    """Return the first row below a header that is plainly data, or the number of rows if none is."""
    for row in range(header.row + 1, len(rows)):
        if shapes[row].has_number and shapes[row].width == header.usual_width and not has_comment_mark(rows[row][0]):
            return row
    return len(rows)


def _read_ansys_legend(cells: Sequence[str]) -> dict[str, str]:
    """Return the headings that cells such as `P1 - width [mm]` give to Ansys's parameter numbers."""
    legend = {}
    for cell in cells:
        if found := re.fullmatch(ANSYS_PARAMETER, without_comment_mark(cell)):
            legend[found["number"]] = found["heading"]
    return legend


def _clean_headings(cells: Sequence[str], legend: dict[str, str], expected: ExpectedNames) -> list[str]:
    """Return a row's cells as headings.

    Each is put on one line, the first loses its comment mark, and Ansys's P1, P2, ... take their names from the legend.
    A heading that is expected as it stands keeps its mark or its number.
    """
    headings = [" ".join(cell.split()) if "\n" in cell else cell.removeprefix("'") for cell in cells]
    if headings[0] not in expected.given:
        headings[0] = without_comment_mark(headings[0])
    return [legend[heading] if heading in legend and heading not in expected else heading for heading in headings]
