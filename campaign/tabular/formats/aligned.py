"""Splitting lines whose cells stand between spaces: by position where the columns line up, and else by order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import DIGITS, FAILURE, MARK, RULE, UNIT, fits, fitting, is_numeric
from osseo.campaign.tabular.grid import TEXT
from osseo.campaign.tabular.header import HEADER_WITHIN, Header, Wanted, find_header
from osseo.campaign.tabular.labels import LISTING_LABEL, SUMMARY
from osseo.errors import InputError

_BREAK = "\0"
_WORD = r"""(?:"[^"]*"|'[^' ][^']*'(?!\S)|(?:\([^()]*\)|\[[^\[\]]*\]|\S)+)"""
_NAME = rf"{_WORD}(?: (?:\({UNIT}\)|\([-1]\)|\[[^\[\]]*\])(?!\S))?"
"""A word, with the unit that follows it"""
_PHRASE = r"\S+(?: \S+)*"
_CHUNK = 20_000


@dataclass
class _Column:
    """The positions that a column's name and cells cover."""

    start: int
    end: int
    named: bool
    filled: bool


def find_spaced_header(lines: Sequence[str], wanted: Wanted) -> Header | None:
    """Return the best header, whether single spaces part its names or belong to them."""
    found = []
    for pattern in (_PHRASE, _NAME):
        rows = [
            _pieces(_WORD if _has_number(line) and not _is_names(line, wanted) else pattern, line) for line in lines
        ]
        if header := find_header(rows, wanted, slack=2):
            found.append(header)
    return max(found, key=lambda own: (*own.merit.gist, len(own.headings) == own.usual_width), default=None)


def _is_names(line: str, wanted: Wanted) -> bool:
    return wanted.count(_pieces(_PHRASE, line)) > 0


def _has_number(line: str) -> bool:
    return any(map(is_numeric, re.findall(_WORD, line)))


def _pieces(pattern: str, line: str) -> list[str]:
    """Return the words or phrases of a line, without their quotes. A mark joins the first of them."""
    line = re.sub(rf"^\s*({MARK})\s+", r"\1", line)
    return [_unquoted(piece) for piece in re.findall(pattern, line)]


def _unquoted(text: str) -> str:
    return text[1:-1] if fits(r'"[^"]*"' + r"|'[^']*'", text) else text


def split(
    path: Path, lines: pa.Array, commented: np.ndarray, header: Header, wanted: Wanted
) -> tuple[pa.ListArray, Header]:
    """Return every line's cells, and the header with one heading for each column."""
    title = re.sub(rf"^\s*{MARK}", lambda mark: " " * len(mark[0]), lines[header.row].as_py())
    typical = _typical_lines(lines, commented, header.row)
    columns = _find_columns(title, lines.filter(typical))
    if columns:
        headings = [_unquoted(title[own.start : own.end].strip()) for own in columns]
        if wanted.count(headings) >= header.merit.matches and (rows := _by_position(lines, typical, columns)):
            return rows, replace(header, headings=headings, usual_width=len(headings))
    return _by_order(path, lines, typical, header, title, wanted)


def _typical_lines(lines: pa.Array, commented: np.ndarray, header_row: int) -> np.ndarray:
    """Return the lines that are surely rows of data. They alone show where the columns are."""
    below = np.arange(len(lines)) > header_row
    typical = below & ~commented & fitting(rf"(?:.*\s)?{DIGITS}(?:\s.*)?", lines)
    typical &= ~fitting(rf"\s*(?:{SUMMARY}|{LISTING_LABEL})\s.*|.*@Loc \d.*", lines)
    sample = lines.filter(typical)[:HEADER_WITHIN].to_pylist()
    if 2 * sum(is_numeric(line.split()[0]) for line in sample) > len(sample):
        return typical & fitting(rf"\s*{DIGITS}(?:[\s-].*)?", lines)
    typical &= ~fitting(r"\s*(?:[^\s\d]+ ){2}[^\s\d]+\s\S.*|\s*\S+[:=] .*", lines)  # sentences
    return typical if typical.any() else below & ~fitting(rf"\s*|{RULE}|\s*{MARK}\s.*", lines)


def _find_columns(title: str, lines: pa.Array) -> list[_Column] | None:
    """Return the columns between the gaps that run through the header and all lines, if each has one name."""
    if not len(lines) or "\t" in title or pc.any(pc.match_substring_regex(lines, '[\t"]')).as_py():
        return None
    width = max(len(title), pc.max(pc.utf8_length(lines)).as_py())
    filled = np.zeros(width, bool)
    for start in range(0, len(lines), _CHUNK):
        chunk = pc.ascii_rpad(pc.replace_substring_regex(lines[start : start + _CHUNK], r"[^ -~]", "x"), width)
        characters = np.frombuffer(chunk.buffers()[2], np.uint8, len(chunk) * width)
        filled |= (characters.reshape(-1, width) != ord(" ")).any(axis=0)
    named = np.array([character != " " for character in title.ljust(width)])
    edges = np.flatnonzero(np.diff(filled | named, prepend=False, append=False)).reshape(-1, 2)
    columns: list[_Column] = []
    for start, end in edges.tolist():
        block = _Column(start, end, bool(named[start:end].any()), bool(filled[start:end].any()))
        if columns and _continues(columns[-1], block):
            last = columns.pop()
            block = _Column(last.start, end, last.named or block.named, last.filled or block.filled)
        columns.append(block)
    unnamed = [position for position, column in enumerate(columns) if not column.named]
    shifted = unnamed and not all(column.filled for column in columns)
    crowded = any("  " in title[column.start : column.end].strip() for column in columns)
    if shifted or crowded or unnamed not in ([], [0]):
        return None
    # Words of equal length line up by chance when single spaces part them.
    if len(columns) > 1 and all(after.start - before.end == 1 for before, after in pairwise(columns)):
        complete = fitting(rf"\s*\S+(?: \S+){{{min(len(columns), 999) - 1}}}\s*|.*\S  +\S.*|\s.*", lines)
        return columns if complete.all() and not unnamed else None
    return columns


def _continues(last: _Column, block: _Column) -> bool:
    """Return whether a block is a further word of the name or of the cells before it."""
    if block.start - last.end > 1:
        return False
    return not (block.named and block.filled and last.filled)


def _by_position(lines: pa.Array, typical: np.ndarray, columns: Sequence[_Column]) -> pa.ListArray | None:
    """Cut the lines at the columns. Return None if some cell would then hold what looks like two."""
    cells = [pc.utf8_slice_codeunits(lines, column.start, column.end) for column in columns]
    double = rf".*\S  +\S.*|\s*{DIGITS} {DIGITS}(?: .*)?|.*\d[eEdD][-+]\d+-\d.*"
    if any((fitting(double, own) & typical).any() for own in cells):
        return None
    joined = pc.binary_join_element_wise(*cells, pa.scalar(_BREAK, TEXT))
    others = [_BREAK.join(_place(line, columns)) for line in lines.filter(~typical).to_pylist()]
    return pc.split_pattern(pc.replace_with_mask(joined, pa.array(~typical), pa.array(others, TEXT)), _BREAK)


def _place(line: str, columns: Sequence[_Column]) -> list[str]:
    """Put each phrase of an unusual line under the one column that it overlaps, or else split it by order."""
    cells = [""] * len(columns)
    spaced = re.sub(rf"^(\s*)({MARK})( +)", r"\1\3\2", line)
    for phrase in re.finditer(_PHRASE, spaced):
        under = [at for at, own in enumerate(columns) if phrase.start() < own.end and own.start < phrase.end()]
        if len(under) != 1 or cells[under[0]] or fits(rf"[^@].* {DIGITS}", phrase[0]):
            return _unusual_cells(line, len(columns))
        cells[under[0]] = phrase[0]
    if fits(rf"\s*{MARK}\s.*", line):  # it stays a comment, whatever follows the mark
        first = next((at for at, cell in enumerate(cells) if cell), 0)
        cells[first] = re.sub(f"^({MARK})", r"\1 ", cells[first])
    return cells


def _unusual_cells(line: str, width: int) -> list[str]:
    """Split a line if that gives the table's number of cells. A remark stays whole."""
    line = re.sub(rf"^\s*({MARK})\s+", "\\1\x01", line)
    for pattern in (_PHRASE, _NAME, _WORD):
        if len(cells := _pieces(pattern, line)) == width:
            break
    else:
        cells = _pieces(_WORD, line)
        if not cells or fits(r".*[^\W\d]{2,}\W* +[^\W\d]{2,}.*", line) or not any(map(is_numeric, cells)):
            cells = [line.strip()]
    return [cell.replace("\x01", " ") for cell in cells]


def _by_order(
    path: Path, lines: pa.Array, typical: np.ndarray, header: Header, title: str, wanted: Wanted
) -> tuple[pa.ListArray, Header]:
    """Give the first word to the first name, and so on. Every row must then have as many words as there are names."""
    # Fortran's fixed formats leave no space before a minus sign.
    lines = pc.replace_substring_regex(lines, r"(\d)(-\d\.\d+[ED][+-]\d)", r"\1 \2")
    rows = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
    counts = np.array(pc.list_value_length(rows))
    quoted = typical & fitting(r""".*(?:"|(?:^|\s)').*""", lines)
    quoted_rows = [_pieces(_WORD, line) for line in lines.filter(quoted).to_pylist()]
    counts[quoted] = [len(cells) for cells in quoted_rows]
    width = Counter(counts[typical][:_CHUNK].tolist()).most_common(1)[0][0] if typical.any() else len(header.headings)
    headings = _names_by_order(title, width, wanted)
    if headings is None and _has_row_names(lines[header.row].as_py(), lines.filter(typical)):
        headings = _names_by_order(title, width - 1, wanted)
        headings = headings and ["", *headings]
    if headings is None:
        raise InputError(
            f"{path}, row {header.row + 1}: the names do not line up with the {width} cells of the rows below; "
            "name every column, and put two spaces between names"
        )
    uneven = typical & (counts < width)
    uneven[uneven] = ~fitting(rf".*\s{FAILURE}\s*", lines.filter(uneven))
    if uneven.any():
        raise InputError(
            f"{path}, row {uneven.argmax() + 1}: fewer cells than the header has names, and the columns do not line "
            "up to show which is missing; write NaN in its place"
        )
    joined = pc.binary_join(rows, pa.scalar(_BREAK, TEXT))
    others = [_unusual_cells(line, width) for line in lines.filter(~typical).to_pylist()]
    for mask, cells in ((quoted, quoted_rows), (~typical, others)):
        joined = pc.replace_with_mask(joined, pa.array(mask), pa.array(list(map(_BREAK.join, cells)), TEXT))
    return pc.split_pattern(joined, _BREAK), replace(header, headings=headings, usual_width=width)


def _names_by_order(title: str, width: int, wanted: Wanted) -> list[str] | None:
    """Return the names, if some way to split the header gives as many as there are cells and finds the wanted ones."""
    spelt_out = "|".join(rf"(?i:{re.escape(name)})(?!\S)" for name in sorted(wanted.expected, key=len, reverse=True))
    ways = [_pieces(pattern, title) for pattern in (_PHRASE, _NAME, f"{spelt_out}|{_NAME}".lstrip("|"))]
    most = max(map(wanted.count, ways))
    return next((names for names in ways if len(names) == width and wanted.count(names) == most), None)


def _has_row_names(title: str, lines: pa.Array) -> bool:
    """Return whether rows start with R's quoted row names, or with running numbers under the heading `#`."""
    first = [line.split()[0] for line in lines[:HEADER_WITHIN].to_pylist()]
    if all(fits(r'"\d+"', cell) for cell in first):
        return len(set(first)) == len(first)
    counting = any(first == [str(start + step) for step in range(len(first))] for start in (0, 1))
    return counting and fits(r"\s*#\s\s.*", title)
