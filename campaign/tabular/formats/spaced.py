"""Splitting lines whose cells stand between spaces: by position where the columns line up, and otherwise by order.

The *typical* lines, which are surely rows of data, decide where the columns are and are split all at once. The others,
such as titles and totals, are then fitted to those columns one by one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import COMMENT_MARK, FAILURE, NUMBER, RULE, is_numeric, match_mask, matches
from osseo.campaign.tabular.grid import CELL_BREAK, TEXT, replace_rows, row_error
from osseo.campaign.tabular.header import ExpectedNames
from osseo.campaign.tabular.header_row import Header, find_header
from osseo.campaign.tabular.summary_labels import LOCATION_LABEL, SUMMARY_LABEL

from .aligned import find_spans, split_by_position
from .words import PHRASE, WORD, WORD_WITH_UNIT, split_line, split_unusual_line, unquote

_HAS_NUMBER = rf"(?:.*\s)?{NUMBER}(?:\s.*)?"
"""A line with a number among its words: `Ti 3.5 rough`"""
_STARTS_WITH_NUMBER = rf"\s*{NUMBER}(?:[\s-].*)?"
"""A line such as `3.5 12 Ti`"""
_SUMMARY_LINE = rf"\s*(?:{SUMMARY_LABEL}|{LOCATION_LABEL})\s.*|.*@Loc \d.*"
"""A line such as `Total 15 42` or `At Element 4`, or the second line of an Abaqus header: `Pt  @Loc 1`"""
_SENTENCE = r"\s*(?:[^\s\d]+ ){2}[^\s\d]+\s\S.*|\s*\S+[:=] .*"
"""A line that starts with three words or with a key: `checked by hand on 3 May`, `Load: 200`"""
_BLANK_OR_COMMENT = rf"\s*|{RULE}|\s*{COMMENT_MARK}\s.*"
"""A blank line, a rule, or a comment such as `# coarse mesh`"""
_ENDS_IN_FAILURE = rf".*\s{FAILURE}\s*"
"""A line such as `3.5 12 failed`"""
_HAS_QUOTE = r""".*(?:"|(?:^|\s)').*"""
"""A line such as `3.5 "Co Cr"`. The apostrophe in `1'200` is no quote."""
_TOUCHING_NUMBERS = r"(\d)(-\d\.\d+[ED][+-]\d)"
"""The joint in `0.9E+01-0.1E+03`: Fortran's fixed formats leave no space before a minus sign"""
_R_ROW_NAME = r'"\d+"'
"""A row number as R writes it, in double quotes"""
_NUMBER_SIGN_HEADING = r"\s*#\s\s.*"
"""A header whose `#` may be the name of the first column: `#  width  length`"""

_SAMPLE_LINES = 100
"""The number of lines that show what the first column holds"""
_WIDTH_SAMPLE_LINES = 20_000
"""The number of lines that show how many cells a row has"""


def find_spaced_header(lines: Sequence[str], expected: ExpectedNames) -> Header | None:
    """Return the best header among a file's first lines, whether single spaces separate its names or belong to them."""
    headers = []
    for name_pattern in (PHRASE, WORD_WITH_UNIT):
        rows = [split_line(WORD if _looks_like_data(line, expected) else name_pattern, line) for line in lines]
        if header := find_header(rows, expected, slack=2):
            headers.append(header)

    def rank(header: Header) -> tuple[int, ...]:
        return *header.score.quality, len(header.headings) == header.usual_width

    return max(headers, key=rank, default=None)


def _looks_like_data(line: str, expected: ExpectedNames) -> bool:
    """Return whether a line has a number, and none of the expected names."""
    return any(map(is_numeric, re.findall(WORD, line))) and not expected.count(split_line(PHRASE, line))


def split_spaced(
    path: Path, lines: pa.Array, commented: np.ndarray, header: Header, expected: ExpectedNames
) -> tuple[pa.ListArray, Header]:
    """Return the cells of every line, and the header with one heading for each column."""
    header_line = _blank_out_comment_mark(lines[header.row].as_py())
    typical = _find_typical_lines(lines, commented, header.row)
    if spans := find_spans(header_line, lines.filter(typical)):
        headings = [unquote(header_line[span.start : span.end].strip()) for span in spans]
        if expected.count(headings) >= header.score.expected_count:
            rows = split_by_position(lines, typical, spans)
            if rows is not None:
                return rows, replace(header, headings=headings, usual_width=len(headings))
    return _split_by_order(path, lines, typical, header, header_line, expected)


def _blank_out_comment_mark(line: str) -> str:
    """Return a line with spaces in place of its comment mark, so that its words keep their positions."""
    return re.sub(rf"^\s*{COMMENT_MARK}", lambda mark: " " * len(mark[0]), line)


def _find_typical_lines(lines: pa.Array, commented: np.ndarray, header_row: int) -> np.ndarray:
    """Return a mask of the lines that are surely rows of data. In a table with no numbers, all lines with text are."""
    below_header = np.arange(len(lines)) > header_row
    typical = below_header & ~commented & match_mask(_HAS_NUMBER, lines) & ~match_mask(_SUMMARY_LINE, lines)
    first_words = _first_words(lines.filter(typical))
    if 2 * sum(map(is_numeric, first_words)) > len(first_words):
        return typical & match_mask(_STARTS_WITH_NUMBER, lines)
    typical &= ~match_mask(_SENTENCE, lines)
    if typical.any():
        return typical
    return below_header & ~match_mask(_BLANK_OR_COMMENT, lines)


def _first_words(lines: pa.Array) -> list[str]:
    """Return the first word of each of the first lines."""
    return [line.split()[0] for line in lines[:_SAMPLE_LINES].to_pylist()]


def _split_by_order(
    path: Path, lines: pa.Array, typical: np.ndarray, header: Header, header_line: str, expected: ExpectedNames
) -> tuple[pa.ListArray, Header]:
    """Give the first word to the first name, and so on. Every row must then have as many words as there are names."""
    lines = pc.replace_substring_regex(lines, _TOUCHING_NUMBERS, r"\1 \2")
    rows = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
    has_quote = typical & match_mask(_HAS_QUOTE, lines)
    quoted_rows = [split_line(WORD, line) for line in lines.filter(has_quote).to_pylist()]
    lengths = np.array(pc.list_value_length(rows))
    lengths[has_quote] = [len(cells) for cells in quoted_rows]
    width = mode(lengths[typical][:_WIDTH_SAMPLE_LINES].tolist()) if typical.any() else len(header.headings)

    headings = _split_header(header_line, width, expected)
    if headings is None and _has_row_numbers(lines[header.row].as_py(), lines.filter(typical)):
        headings = _split_header(header_line, width - 1, expected)
        if headings:
            headings = ["", *headings]
    if headings is None:
        problem = (
            f"the names do not line up with the {width} cells of the rows below; "
            "name every column, and put two spaces between names"
        )
        raise row_error(path, header.row, problem)
    _refuse_short_lines(path, lines, typical & (lengths < width))

    unusual_rows = [split_unusual_line(line, width) for line in lines.filter(~typical).to_pylist()]
    joined = pc.binary_join(rows, pa.scalar(CELL_BREAK, TEXT))
    joined = replace_rows(joined, has_quote, quoted_rows)
    joined = replace_rows(joined, ~typical, unusual_rows)
    return pc.split_pattern(joined, CELL_BREAK), replace(header, headings=headings, usual_width=width)


def _refuse_short_lines(path: Path, lines: pa.Array, short: np.ndarray) -> None:
    """Raise if a line in the mask `short` does not end in a word such as `failed`, which explains its missing cells."""
    unexplained = np.flatnonzero(short)[~match_mask(_ENDS_IN_FAILURE, lines.filter(short))]
    if len(unexplained):
        problem = (
            "fewer cells than the header has names, and the columns do not line up to show which is missing; "
            "write NaN in its place"
        )
        raise row_error(path, int(unexplained[0]), problem)


def _split_header(header_line: str, width: int, expected: ExpectedNames) -> list[str] | None:
    """Return the headings, if some way to split the header gives `width` of them and loses no expected name."""
    longest_first = sorted(expected.given, key=len, reverse=True)
    expected_patterns = [rf"(?i:{re.escape(name)})(?!\S)" for name in longest_first]
    expected_name_or_word = "|".join([*expected_patterns, WORD_WITH_UNIT])
    splits = [split_line(pattern, header_line) for pattern in (PHRASE, WORD_WITH_UNIT, expected_name_or_word)]
    most_expected = max(map(expected.count, splits))
    for headings in splits:
        if len(headings) == width and expected.count(headings) == most_expected:
            return headings
    return None


def _has_row_numbers(header_line: str, data_lines: pa.Array) -> bool:
    """Return whether the rows start with R's quoted row names, or with running numbers under the heading `#`."""
    first_words = _first_words(data_lines)
    if all(matches(_R_ROW_NAME, word) for word in first_words):
        return len(set(first_words)) == len(first_words)
    running = [str(number) for number in range(len(first_words) + 1)]
    counts_from_0_or_1 = first_words in (running[:-1], running[1:])
    return counts_from_0_or_1 and matches(_NUMBER_SIGN_HEADING, header_line)
