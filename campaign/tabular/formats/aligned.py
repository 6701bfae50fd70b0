"""Splitting lines by position, where the columns of a table line up as they do in a solver's listing.

Unlike splitting by the order of the words, this keeps an empty cell in its column, and allows spaces inside a cell.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import COMMENT_MARK, NUMBER, match_mask, matches
from osseo.campaign.tabular.grid import CELL_BREAK, TEXT, replace_rows

from .words import PHRASE, split_unusual_line

_TAB_OR_QUOTE = '[\t"]'
"""A sign that a file was not written to line up"""
_NOT_PRINTABLE_ASCII = r"[^ -~]"
"""A character such as `µ`, which may take more than one byte"""
_WIDE_GAP = r".*\S  +\S.*"
"""Text with two spaces in a row inside it: `3  8`"""
_TWO_CELLS = rf"{_WIDE_GAP}|\s*{NUMBER} {NUMBER}(?: .*)?|.*\d[eEdD][-+]\d+-\d.*"
"""Text that must be more than one cell: `3  8`, `3 8`, or Fortran's `0.9E+01-0.1E+03`"""
_ENDS_IN_SEPARATE_NUMBER = rf"[^@].* {NUMBER}"
"""A phrase that may be two cells, such as `Total 15`. Abaqus's `@Loc 1` is one."""
_COMMENT = rf"\s*{COMMENT_MARK}\s.*"
"""A line with a space after its comment mark: `# 3  8  146`"""
_INDENT_MARK_SPACES = rf"^(\s*)({COMMENT_MARK})( +)"
"""The start of a comment, in three groups"""

_CHUNK_LINES = 20_000
"""The number of lines that are held as an array of characters at a time"""
_MAX_COUNTED_WORDS = 999
"""Arrow limits how often a part of a pattern can be repeated."""


@dataclass(frozen=True)
class Span:
    """The character positions, from `start` up to `end`, that a column's heading and cells cover."""

    start: int
    end: int
    has_heading: bool
    has_cells: bool


def find_spans(header_line: str, data_lines: pa.Array) -> list[Span] | None:
    """Return the columns between the gaps that run through the header and all lines of data.

    Return None unless they line up, with one heading each. Only the first, of row numbers, may lack its heading.
    """
    if len(data_lines) == 0 or "\t" in header_line:
        return None
    if pc.any(pc.match_substring_regex(data_lines, _TAB_OR_QUOTE)).as_py():
        return None
    spans = _spans_between_gaps(header_line, data_lines)
    if any("  " in header_line[span.start : span.end].strip() for span in spans):  # Two headings share a span.
        return None
    if not all(span.has_heading for span in spans[1:]):
        return None
    all_have_headings = all(span.has_heading for span in spans)
    if not all_have_headings and not all(span.has_cells for span in spans):  # The headings are shifted.
        return None
    single_spaced = len(spans) > 1 and all(right.start - left.end == 1 for left, right in pairwise(spans))
    if single_spaced and not (all_have_headings and _are_complete(data_lines, len(spans))):
        return None  # Words of equal length line up by chance when single spaces separate them.
    return spans


def _spans_between_gaps(header_line: str, data_lines: pa.Array) -> list[Span]:
    width = max(len(header_line), pc.max(pc.utf8_length(data_lines)).as_py())
    in_cells = _occupied_positions(data_lines, width)
    in_headings = np.array([character != " " for character in header_line.ljust(width)])
    edges = np.flatnonzero(np.diff(in_cells | in_headings, prepend=False, append=False))
    spans: list[Span] = []
    for start, end in edges.reshape(-1, 2).tolist():
        span = Span(start, end, bool(in_headings[start:end].any()), bool(in_cells[start:end].any()))
        if spans and _continues(spans[-1], span):
            left = spans.pop()
            span = Span(left.start, end, left.has_heading or span.has_heading, left.has_cells or span.has_cells)
        spans.append(span)
    return spans


def _occupied_positions(lines: pa.Array, width: int) -> np.ndarray:
    """Return a mask of the `width` character positions at which some line has anything but a space."""
    occupied = np.zeros(width, bool)
    for start in range(0, len(lines), _CHUNK_LINES):
        # With one byte for each character and lines of equal length, Arrow's buffer is a matrix of the characters.
        chunk = pc.replace_substring_regex(lines[start : start + _CHUNK_LINES], _NOT_PRINTABLE_ASCII, "x")
        _validity, _offsets, data = pc.ascii_rpad(chunk, width).buffers()
        characters = np.frombuffer(data, np.uint8, len(chunk) * width).reshape(-1, width)
        occupied |= (characters != ord(" ")).any(axis=0)
    return occupied


def _continues(left: Span, right: Span) -> bool:
    """Return whether a span is a further word of the heading or of the cells on its left."""
    if right.start - left.end > 1:
        return False
    return not (right.has_heading and right.has_cells and left.has_cells)


def _are_complete(lines: pa.Array, width: int) -> bool:
    """Return whether every line has `width` words, or else shows by a gap or an indent that it was lined up."""
    all_words = rf"\s*\S+(?: \S+){{{min(width, _MAX_COUNTED_WORDS) - 1}}}\s*"
    indented = r"\s.*"
    return bool(match_mask(f"{all_words}|{_WIDE_GAP}|{indented}", lines).all())


def split_by_position(lines: pa.Array, typical: np.ndarray, spans: Sequence[Span]) -> pa.ListArray | None:
    """Return the cells of every line, or None if a cell of the `typical` lines, a mask, would then look like two."""
    columns = [pc.utf8_slice_codeunits(lines, span.start, span.end) for span in spans]
    if any((match_mask(_TWO_CELLS, column) & typical).any() for column in columns):
        return None
    joined = pc.binary_join_element_wise(*columns, pa.scalar(CELL_BREAK, TEXT))
    unusual_rows = [_place_phrases(line, spans) for line in lines.filter(~typical).to_pylist()]
    return pc.split_pattern(replace_rows(joined, ~typical, unusual_rows), CELL_BREAK)


def _place_phrases(line: str, spans: Sequence[Span]) -> list[str]:
    """Return the cells of an unusual line: each phrase in the one column that it overlaps, or else split by order."""
    cells = [""] * len(spans)
    # The comment mark moves up to the first word, so that it makes no phrase by itself and all words keep their places.
    shifted = re.sub(_INDENT_MARK_SPACES, r"\1\3\2", line)
    for phrase in re.finditer(PHRASE, shifted):
        overlapped = [
            column for column, span in enumerate(spans) if phrase.start() < span.end and span.start < phrase.end()
        ]
        if len(overlapped) != 1 or cells[overlapped[0]] or matches(_ENDS_IN_SEPARATE_NUMBER, phrase[0]):
            return split_unusual_line(line, len(spans))
        cells[overlapped[0]] = phrase[0]
    if matches(_COMMENT, line):  # The mark gets its space back, which tells a comment from a label such as #19.
        first = next((column for column, cell in enumerate(cells) if cell), 0)
        cells[first] = re.sub(f"^({COMMENT_MARK})", r"\1 ", cells[first])
    return cells
