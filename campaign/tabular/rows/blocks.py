"""Blocks of rows under titles such as `Material: Ti` and `Material: PEEK`.

Such a title may hold an input that no column does. Reading the blocks as one table would then mix different designs, so
the file is refused. The pages of one long listing differ only in dates and page numbers, and are read as one table.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import is_numeric, matches, without_comment_mark

from .body import COMMENT, REMARK, REPEATED_HEADER, Body, is_blank

_PAGE_DETAILS = (
    r"(?i)\b(?:page|batch) \d+(?: ?(?:of|/) ?\d+)?"  # page 2 of 5
    r"|\b(?:first|second|third|next|last) batch"
    r"|\bcont(?:inued|'?d)\b"
    r"|\b\d{4}-\d\d-\d\dT?|\b\d\d?[./]\d\d?[./]\d{4}"  # 2024-03-01, 1.3.2024
    r"|\d\d?:\d\d(?::\d\d)?"  # 15:18:38
    r"|^(?:date|written|created|generated|exported|printed)\b.*"  # Date: 1 May
)
"""What differs between the pages of one table"""
_SINGLE_WORD = r"\w[\w-]*"
"""A title such as `PEEK` or `Ti-6Al-4V`"""
_KEY_AND_VALUE = r"(?P<subject>[^:=]+?) ?[:=].+"
"""A title such as `Material: Ti` or `load = 200`"""
_WORD_AND_VALUE = r"(?P<subject>[^\W\d]+)(?: \S+){1,2}"
"""A title such as `Load 200 N`"""
_NOTE_WORD = r"(?i:notes?|remarks?|comments?|todo|warning|nb)"
"""The first word of a line such as `Note: coarse`, which is no title"""


def skip_block_titles(body: Body) -> None:
    """Skip the titles above repeated headers that have passed for unfinished runs, as `PEEK` or `Load,200` does."""
    setting_names = {cells[0] for cells in body.top_rows[: body.header.row] if not is_blank(cells)} - {""}
    for header_row in _repeated_headers(body):
        for row in range(header_row - 1, body.header.row, -1):
            if not body.is_data[row]:
                continue
            if not _looks_like_title(body.grid.row(row), body.width, setting_names):
                break
            body.skip(row, REMARK)


def _looks_like_title(cells: Sequence[str], width: int, setting_names: set[str]) -> bool:
    """Return whether a row is a lone cell of text, or starts like one of the rows above the first header."""
    filled = [cell for cell in cells if cell]
    if len(filled) >= width:
        return False
    is_lone_text = len(filled) == 1 and not is_numeric(filled[0])
    return is_lone_text or cells[0] in setting_names


def check_block_titles(body: Body) -> None:
    """Raise if two blocks have different titles, unless a used column tells them apart as well."""
    data_rows = np.flatnonzero(body.is_data)
    titles = _find_new_titles(body, data_rows)
    blocks = np.split(data_rows, np.searchsorted(data_rows, list(titles)))
    for (row, title), (before, after) in zip(titles.items(), pairwise(blocks), strict=True):
        if not any(_tells_apart(body, column, before, after) for column in body.used_columns):
            problem = (
                f"the title {title!r} sets the rows below apart from those above: put what it says in a column "
                "and use that as an input, or save each block by itself, or remove the title if it does not matter"
            )
            raise body.grid.error(row, problem)


def _repeated_headers(body: Body) -> list[int]:
    """Return the rows that repeat the header itself, and not one of the rows around it."""
    rows = body.skipped(REPEATED_HEADER)
    header_text = _row_text(body.top_rows[body.header.row])
    return [row for row, cells in zip(rows, body.grid.take(rows), strict=True) if _row_text(cells) == header_text]


def _find_new_titles(body: Body, data_rows: np.ndarray) -> dict[int, str]:
    """Return, by row, the lines between the rows of data that start a block under another title.

    A new line is a title, and no mere remark, if it comes with a repeat of the header, if it gives another value to the
    subject of an earlier line, or if it has no comment mark and the first block too has such a line below the header.
    """
    gaps = _text_in_gaps(body, data_rows)
    if not gaps:
        return {}
    header_rows = set(_repeated_headers(body))
    opening_lines = gaps.pop(0, {})
    first_block_has_title = any(not body.grid.commented[row] for row in opening_lines)
    header_lines = {_without_page_details(_row_text(cells)) for cells in body.top_rows[body.header.row :]}
    # These are the lines that describe the block at hand.
    in_force = {_without_page_details(text) for text in [*map(_row_text, body.top_rows), *opening_lines.values()]}

    titles = {}
    for texts in gaps.values():
        lines = {row: _without_page_details(text) for row, text in texts.items()}
        new_lines = {row: line for row, line in lines.items() if line and line not in in_force}
        if not new_lines:
            continue
        repeats_header = not header_rows.isdisjoint(lines)
        known_subjects = set(map(_subject, in_force)) - {""}
        for row, line in new_lines.items():
            is_like_first_title = first_block_has_title and not body.grid.commented[row]
            if repeats_header or _subject(line) in known_subjects or is_like_first_title:
                titles[row] = texts[row]
                break
        changed_subjects = set(map(_subject, new_lines.values()))
        unchanged = {line for line in in_force if _subject(line) not in changed_subjects}
        in_force = unchanged | set(lines.values()) | header_lines
    return titles


def _text_in_gaps(body: Body, data_rows: np.ndarray) -> dict[int, dict[int, str]]:
    """Return the text of the skipped lines in each gap of the data, by row.

    A gap's key is the number of rows of data above it. Lines after the last row of data are left out, as are runs that
    were commented out.
    """
    rows = body.skipped(REPEATED_HEADER, REMARK, COMMENT)
    gaps: dict[int, dict[int, str]] = {}
    for row, gap, cells in zip(rows, np.searchsorted(data_rows, rows).tolist(), body.grid.take(rows), strict=True):
        is_run = len(cells) >= body.width and sum(is_numeric(without_comment_mark(cell)) for cell in cells) > 1
        if gap < len(data_rows) and not is_run:
            gaps.setdefault(gap, {})[row] = _row_text(cells)
    return gaps


def _row_text(cells: Sequence[str]) -> str:
    """Return a row as one line, without comment marks and with single spaces."""
    return " ".join(" ".join(map(without_comment_mark, cells)).split())


def _without_page_details(text: str) -> str:
    """Return a line without its dates and page numbers, and without the punctuation that they leave at its ends."""
    return " ".join(re.sub(_PAGE_DETAILS, "", text).split()).strip(" -–,.:()")


def _subject(line: str) -> str:
    """Return what a line such as `Material: Ti` or `Load 200 N` gives a value to, or "" for any other line."""
    if matches(_SINGLE_WORD, line):
        return "name"  # All titles of a single word share one subject, so that `PEEK` takes the place of `Ti`.
    found = re.fullmatch(_KEY_AND_VALUE, line) or re.fullmatch(_WORD_AND_VALUE, line)
    if not found or matches(_NOTE_WORD, found["subject"]):
        return ""
    return found["subject"]


def _tells_apart(body: Body, column: int, before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether a column has one value in the rows `before`, and another in the rows `after`."""
    values_before = pc.unique(body.columns[column].take(before)).to_pylist()
    values_after = pc.unique(body.columns[column].take(after)).to_pylist()
    return len(values_before) == len(values_after) == 1 and values_before != values_after
