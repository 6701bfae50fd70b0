"""Reading a text file, whose cells stand between commas, semicolons, tabs or bars, or else between spaces."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import COMMENT_MARK, DECIMAL_COMMA_NUMBER, ERROR_VALUE, match_mask
from osseo.campaign.tabular.grid import TEXT, Grid, list_rows
from osseo.campaign.tabular.header import ExpectedNames
from osseo.campaign.tabular.header_row import SEARCH_ROWS, Header
from osseo.campaign.tabular.rows.body import Body
from osseo.campaign.tabular.rows.classify import classify_rows
from osseo.campaign.tabular.table import UserTable
from osseo.notes import say
from osseo.text import read_text

from .delimited import add_row_name_heading, split_delimited
from .separator import SPACES, choose_separator
from .spaced import split_spaced

_COMMENT_LINE = rf"\s*{COMMENT_MARK}.*"
"""A line that starts with a comment mark: `# coarse mesh`"""
_STARTS_WITH_ERROR_VALUE = rf"\s*(?:{ERROR_VALUE})(?:[\s,;|].*)?"
"""A line whose first cell only looks like a comment: `#N/A,3,8`"""
_MARK_AFTER_NUMBER = r".*\d\s+(?:#|!|//)\s.*"
"""A line that may end in a comment: `3,8,146  # coarse mesh`"""
_MAX_COUNTED_CELLS = 99
"""Arrow limits how often a part of a pattern can be repeated."""


def read_text_table(path: Path, expected: ExpectedNames) -> UserTable:
    """Read a table from a text file in any usual encoding and with any usual separator."""
    lines = _read_lines(path)
    separator, header = choose_separator(path, lines[:SEARCH_ROWS].to_pylist(), expected)
    commented = _find_commented_lines(lines)
    lines = _cut_trailing_comments(path, lines, separator, header)
    if separator == SPACES:
        rows, header = split_spaced(path, lines, commented, header, expected)
    else:
        rows = split_delimited(path, lines, commented, separator, header)
        header = add_row_name_heading(lines, rows, header)
    body = classify_rows(Grid(path, rows, commented), header, expected)
    cells = body.data_frame()
    return UserTable(
        path,
        cells,
        expected=expected.rejoined(list(cells.columns)),
        units=body.units_by_name(),
        decimal_point=_suggests_decimal_point(separator, body),
    )


def _read_lines(path: Path) -> pa.Array:
    # A byte-order mark stays in the middle of files that were joined, and DOS ends a file with Ctrl-Z.
    text = read_text(path).replace("\ufeff", "").removesuffix("\x1a")
    return pc.split_pattern(pa.array([text], TEXT), "\n").values


def _find_commented_lines(lines: pa.Array) -> np.ndarray:
    """Return a mask of the lines that start with a comment mark."""
    commented = match_mask(_COMMENT_LINE, lines)
    commented[commented] = ~match_mask(_STARTS_WITH_ERROR_VALUE, lines.filter(commented))
    return commented


def _cut_trailing_comments(path: Path, lines: pa.Array, separator: str, header: Header) -> pa.Array:
    """Return the lines without the comments that follow the last number of a row, as in `3,8,146  # coarse mesh`."""
    pattern = _row_with_trailing_comment(separator, len(header.headings))
    has_comment = match_mask(_MARK_AFTER_NUMBER, lines)
    has_comment[: header.row + 1] = False
    if has_comment.any():
        has_comment[has_comment] = match_mask(pattern, lines.filter(has_comment))
    if not has_comment.any():
        return lines
    say(f"{path}: ignored comments at the ends of lines ({list_rows(np.flatnonzero(has_comment) + 1)})")
    shortened = pc.replace_substring_regex(lines.filter(has_comment), f"^{pattern}", r"\1")
    return pc.replace_with_mask(lines, pa.array(has_comment), shortened)


def _row_with_trailing_comment(separator: str, width: int) -> str:
    """Return the pattern of a full row that ends in a number and a comment. Its one group is the row itself."""
    earlier_cells = ""
    if separator != SPACES:
        earlier_cells = f"(?:[^{separator}]*[{separator}]){{{min(width - 1, _MAX_COUNTED_CELLS)}}}"
    last_cell = r'[^#!"]*\d'
    comment = r"\s+(?:#|!|//)\s+[^\d\s].*"  # It cannot start with a digit, for `tooth 3 # 19` is a label.
    return f"({earlier_cells}{last_cell}){comment}"


def _suggests_decimal_point(separator: str, body: Body) -> bool:
    """Return whether the file is likely to have decimal points. Spreadsheets pair semicolons with decimal commas."""
    if separator in (",", ";"):
        return separator == ","
    return not any(match_mask(DECIMAL_COMMA_NUMBER, column).any() for column in body.columns)
