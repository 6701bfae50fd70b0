"""Splitting lines at a separator such as a comma, with the quoting rules of CSV.

Arrow splits all lines at once. Only those with a separator, a quote or a line break inside quotes go through Python's
slower `csv` module. Each line keeps its place, so that messages can give the row numbers that an editor shows.
"""

import csv
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import NUMERIC, is_numeric, match_mask
from osseo.campaign.tabular.grid import CELL_BREAK, TEXT, replace_rows, row_error
from osseo.campaign.tabular.header_row import HEADER_WITHIN, Header

if TYPE_CHECKING:
    from _csv import Reader

_STARTS_WITH_QUOTE = '".*'
"""A line such as `"1",3,8`"""


def csv_reader(lines: Iterable[str], separator: str) -> "Reader":
    """Return a reader of CSV records that allows spaces between a separator and a quote."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_delimited(path: Path, lines: pa.Array, commented: np.ndarray, separator: str, header: Header) -> pa.ListArray:
    """Return the cells of every line. A record of several lines stands in its first, and leaves the others empty."""
    if not pc.any(pc.match_substring(lines, '"')).as_py():
        return pc.split_pattern(lines, separator)

    needs_parser = ~match_mask(_simply_quoted_line(separator), lines)
    complex_lines = lines.filter(needs_parser)
    complex_rows = np.flatnonzero(needs_parser)
    records = complex_lines.to_pylist()
    is_continuation = np.zeros(len(lines), bool)
    for index in np.flatnonzero(~match_mask(_line_with_closed_quotes(separator), complex_lines)):
        row = int(complex_rows[index])
        if is_continuation[row] or commented[row] or row < header.row:
            records[index] = records[index].replace('"', "")  # This quote opens no cell.
        else:
            record_lines = _multiline_record(path, lines, row, separator, len(header.headings))
            records[index] = "\n".join(record_lines)
            is_continuation[row + 1 : row + len(record_lines)] = True

    joined = pc.replace_substring(pc.replace_substring(lines, '"', ""), separator, CELL_BREAK)
    joined = replace_rows(joined, needs_parser, csv_reader(records, separator))
    return pc.split_pattern(pc.if_else(is_continuation, "", joined), CELL_BREAK)


def _simply_quoted_line(separator: str) -> str:
    """Return the pattern of a line whose quotes can simply be dropped: `"Ti",3`, but not `"Ti, rough",3`."""
    cell = f'(?: *"[^"{separator}]*" *|[^"{separator}]*)'
    return f"{cell}(?:[{separator}]{cell})*"


def _line_with_closed_quotes(separator: str) -> str:
    """Return the pattern of a line that leaves no quoted cell open: `"Ti, rough",5" nail`, but not `3,"one`."""
    quoted_cell = f' *"(?:[^"]|"")*"(?:[^"{separator}][^{separator}]*)?'
    unquoted_cell = f' *(?:[^ "{separator}][^{separator}]*)?'
    cell = f"(?:{quoted_cell}|{unquoted_cell})"
    return f"{cell}(?:[{separator}]{cell})*"


def _multiline_record(path: Path, lines: pa.Array, row: int, separator: str, width: int) -> list[str]:
    """Return the lines of a record with a line break inside quotes. Raise if the quote is a stray one."""
    reader = csv_reader((f"{line.as_py()}\n" for line in lines[row:]), separator)
    cells = next(reader)
    record_lines = lines[row : row + reader.line_num].to_pylist()
    closes = len(record_lines) > 1 and '"' in record_lines[-1]
    if not closes or any(_swallows_data(cell, separator, width) for cell in cells):
        raise row_error(path, row, "a quote opens here and does not close before the next row")
    return record_lines


def _swallows_data(cell: str, separator: str, width: int) -> bool:
    """Return whether a further line of a quoted cell looks like a row of the table."""
    for line in cell.split("\n")[1:]:
        pieces = line.split(separator)
        if len(pieces) >= max(width, 2) and any(is_numeric(piece.strip()) for piece in pieces):
            return True
    return False


def add_row_name_heading(lines: pa.Array, rows: pa.ListArray, header: Header) -> Header:
    """Return the header with the empty heading that R leaves out above its quoted row names, if the file has those."""
    first_line = lines[header.row + 1 : header.row + 2]
    if header.usual_width != len(header.headings) + 1 or not match_mask(_STARTS_WITH_QUOTE, first_line).any():
        return header
    below = rows[header.row + 1 : header.row + HEADER_WITHIN].to_pylist()
    full_rows = [cells for cells in below if len(cells) == header.usual_width]
    row_names = pa.array([cells[0] for cells in full_rows], TEXT)
    are_row_numbers = len(row_names.unique()) == len(row_names) and match_mask(NUMERIC, row_names).all()
    # If the last cells are all empty, the extra cell comes from a separator at the end of each line.
    if are_row_numbers and any(cells[-1].strip() for cells in full_rows):
        return replace(header, headings=["", *header.headings])
    return header
