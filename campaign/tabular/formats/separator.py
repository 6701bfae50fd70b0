"""Choosing what separates the cells of a text file: the separator under which its first lines have the best header."""

import re
from collections.abc import Sequence
from pathlib import Path

from osseo.campaign.tabular.cells import COMMENT_MARK
from osseo.campaign.tabular.header import ExpectedNames
from osseo.campaign.tabular.header_row import Header, find_header
from osseo.errors import InputError

from .delimited import csv_reader
from .spaced import find_spaced_header

SPACES = " "
"""Stands for any run of white space"""
_SEPARATORS = ("\t", ";", ",", "|")
_SINGLE_COLUMN = "|"
"""The rarest separator, which also serves for a table that has a single column"""

_MARK_BEFORE_QUOTE = rf'^\s*({COMMENT_MARK})\s*"'
"""The start of a header such as `# "width","length"`"""


def choose_separator(path: Path, lines: Sequence[str], expected: ExpectedNames) -> tuple[str, Header]:
    """Return the separator of a file with these first lines, which may be `SPACES`, and the header under it."""
    headers = _find_headers(lines, expected)
    best = _best_separator(headers)
    uneven_tabs = best == "\t" and _has_uneven_tabs(lines, headers["\t"])
    if best and headers[best].score.convincing and not uneven_tabs:
        return best, headers[best]

    spaced = find_spaced_header(lines, expected)
    if spaced is None or _SINGLE_COLUMN not in headers:
        raise InputError(f"{path} has no rows of data")
    if best and _beats_spaces(headers[best], spaced, uneven_tabs):
        return best, headers[best]
    if _has_several_columns(spaced) and spaced.score.expected_count >= headers[_SINGLE_COLUMN].score.expected_count:
        return SPACES, spaced

    # What is left is a single column, or a faulty table whose fault the later checks name.
    fallback = max(
        headers, key=lambda separator: (headers[separator].score.expected_count, separator == _SINGLE_COLUMN)
    )
    return fallback, headers[fallback]


def _find_headers(lines: Sequence[str], expected: ExpectedNames) -> dict[str, Header]:
    """Return the best header under each separator that the lines may have."""
    headers = {}
    for separator in _SEPARATORS:
        if separator == _SINGLE_COLUMN or any(separator in line for line in lines):
            rows = [_split_possible_header(line, separator) for line in lines]
            if header := find_header(rows, expected):
                headers[separator] = header
    return headers


def _best_separator(headers: dict[str, Header]) -> str | None:
    """Return the separator with the best header of several columns, or None if no separator gives one."""

    def rank(separator: str) -> tuple[int, ...]:
        score = headers[separator].score
        return *score.quality, score.name_count

    separators = [separator for separator, header in headers.items() if _has_several_columns(header)]
    return max(separators, key=rank, default=None)


def _has_several_columns(header: Header) -> bool:
    return len(header.headings) > 1 and header.usual_width > 1


def _has_uneven_tabs(lines: Sequence[str], header: Header) -> bool:
    """Return whether tabs were doubled to line the columns up, so that they do not count the cells."""
    doubled = any("\t\t" in line.strip() for line in lines[header.row : header.row + 2])
    return doubled and header.usual_width != len(header.headings)


def _beats_spaces(delimited: Header, spaced: Header, uneven_tabs: bool) -> bool:
    """Return whether the header under a separator is to be preferred to the one under white space."""
    if uneven_tabs and sum(map(bool, delimited.headings)) == spaced.usual_width:
        return False
    return delimited.score.convincing or delimited.score.quality >= spaced.score.quality


def _split_possible_header(line: str, separator: str) -> list[str]:
    """Split a line that may be the header.

    There a comment mark may precede a quote, and brackets may hold the separator, as in COMSOL's `f(x, y)`.
    """
    pieces = next(csv_reader([re.sub(_MARK_BEFORE_QUOTE, r'"\1', line)], separator))
    balanced = line.count("(") == line.count(")")
    cells: list[str] = []
    for piece in pieces:
        in_brackets = balanced and cells and cells[-1].count("(") > cells[-1].count(")")
        if not in_brackets:
            cells.append(piece)
        elif f"{separator} {piece}" in line:  # The CSV reader dropped this space.
            cells[-1] += f"{separator} {piece}"
        else:
            cells[-1] += f"{separator}{piece}"
    return [cell.strip() for cell in cells]
