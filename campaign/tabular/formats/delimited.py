"""Reading a text file, whose cells stand between commas, semicolons, tabs or bars, or else between spaces."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import ERROR, MARK, NUMERIC, fitting, is_numeric
from osseo.campaign.tabular.grid import TEXT, Grid, list_rows
from osseo.campaign.tabular.header import HEADER_WITHIN, Header, Wanted, find_header
from osseo.campaign.tabular.rows.sorting import sort_rows
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.notes import say
from osseo.text import read_text

from . import aligned

_SEPARATORS = ("\t", ";", ",", "|")
_RAREST = "|"
"""Serves as the separator of a table that has a single column"""
_BREAK = "\0"
"""Stands between the cells of a line once its quotes are understood. No text file holds it."""


def read_delimited(path: Path, expected: Sequence[str]) -> UserTable:
    # A byte-order mark stays in the middle of files that were joined, and DOS ends a file with Ctrl-Z.
    text = read_text(path).replace("\ufeff", "").removesuffix("\x1a")
    lines = pc.split_pattern(pa.array([text], TEXT), "\n").values
    wanted = Wanted(expected)
    separator, header = _choose_separator(path, lines[: 2 * HEADER_WITHIN].to_pylist(), wanted)
    commented = fitting(rf"\s*{MARK}.*", lines)
    commented[commented] = ~fitting(rf"\s*(?:{ERROR})(?:[\s,;|].*)?", lines.filter(commented))
    lines = _without_end_remarks(path, lines, separator, header)
    if separator == " ":
        rows, header = aligned.split(path, lines, commented, header, wanted)
    else:
        rows = _split(path, lines, commented, separator, header)
        header = _mend_header(lines, rows, header)
    body = sort_rows(Grid(path, rows, commented), header, wanted)
    cells, units = body.cells()
    if separator in ",;":
        decimal_point = separator == ","
    else:
        decimal_point = not any(fitting(r"[-+]?\d+,\d+", column).any() for column in body.columns)
    return UserTable(path, cells, wanted.among(list(cells.columns)), units, decimal_point)


def _choose_separator(path: Path, lines: Sequence[str], wanted: Wanted) -> tuple[str, Header]:
    """Return the separator under which a row of names stands best above rows of as many cells."""
    found = {}
    for separator in (own for own in _SEPARATORS if own == _RAREST or any(own in line for line in lines)):
        rows = [_header_cells(line, separator) for line in lines]
        if header := find_header(rows, wanted):
            found[separator] = header
    separating = {own: header for own, header in found.items() if min(len(header.headings), header.usual_width) > 1}
    best = max(separating, key=lambda own: (*separating[own].merit.gist, separating[own].merit.names), default=None)
    uneven_tabs = best == "\t" and _has_uneven_tabs(lines, found[best])
    if best and found[best].merit.named_and_fitting and not uneven_tabs:
        return best, found[best]
    spaced = aligned.find_spaced_header(lines, wanted)
    if not (_RAREST in found and spaced):
        raise InputError(f"{path} has no rows of data")
    if best:
        header = found[best]
        lined_up_by_tabs = uneven_tabs and sum(map(bool, header.headings)) == spaced.usual_width
        if not lined_up_by_tabs and (header.merit.named_and_fitting or header.merit.gist >= spaced.merit.gist):
            return best, header
    if spaced.usual_width > 1 and len(spaced.headings) > 1 and spaced.merit.matches >= found[_RAREST].merit.matches:
        return " ", spaced
    # What is left is a single column, or a faulty table whose fault the later checks name.
    separator = max(found, key=lambda own: (found[own].merit.matches, own == _RAREST))
    return separator, found[separator]


def _has_uneven_tabs(lines: Sequence[str], header: Header) -> bool:
    """Return whether tabs were doubled to line the columns up, so that they do not count the cells."""
    doubled = any("\t\t" in line.strip() for line in lines[header.row : header.row + 2])
    return doubled and header.usual_width != len(header.headings)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _header_cells(line: str, separator: str) -> list[str]:
    """Split a line that may be the header, where a mark may precede a quote and brackets may hold a separator."""
    cells: list[str] = []
    for piece in _cells(re.sub(rf'^\s*({MARK})\s*"', r'"\1', line), separator):
        if cells and cells[-1].count("(") > cells[-1].count(")") and line.count("(") == line.count(")"):
            cells[-1] += f"{separator} {piece}" if f"{separator} {piece}" in line else f"{separator}{piece}"
        else:
            cells.append(piece)
    return [cell.strip() for cell in cells]


def _without_end_remarks(path: Path, lines: pa.Array, separator: str, header: Header) -> pa.Array:
    """Cut off a comment that follows the last number of a row, as in `3,8,146  # coarse mesh`."""
    earlier_cells = (
        "" if separator == " " else f"(?:[^{separator}]*[{separator}]){{{min(len(header.headings) - 1, 99)}}}"
    )
    pattern = rf'({earlier_cells}[^#!"]*\d)\s+(?:#|!|//)\s+[^\d\s].*'
    remarked = fitting(r".*\d\s+(?:#|!|//)\s.*", lines)
    remarked[: header.row + 1] = False
    if remarked.any():
        remarked[remarked] = fitting(pattern, lines.filter(remarked))
    if not remarked.any():
        return lines
    say(f"{path}: ignored comments at the ends of lines ({list_rows(np.flatnonzero(remarked) + 1)})")
    cut = pc.replace_substring_regex(lines.filter(remarked), f"^{pattern}", r"\1")
    return pc.replace_with_mask(lines, pa.array(remarked), cut)


def _split(path: Path, lines: pa.Array, commented: np.ndarray, separator: str, header: Header) -> pa.ListArray:
    """Split all lines at once. Only those with a separator, quote or line break inside quotes go through `csv`."""
    if not pc.any(pc.match_substring(lines, '"')).as_py():
        return pc.split_pattern(lines, separator)
    plain_cell = f'(?: *"[^"{separator}]*" *|[^"{separator}]*)'
    intricate = ~fitting(f"{plain_cell}(?:[{separator}]{plain_cell})*", lines)
    records = lines.filter(intricate).to_pylist()
    positions = np.flatnonzero(intricate)
    whole_cell = f'(?: *"(?:[^"]|"")*"(?:[^"{separator}][^{separator}]*)?| *(?:[^ "{separator}][^{separator}]*)?)'
    unfinished = ~fitting(f"{whole_cell}(?:[{separator}]{whole_cell})*", lines.filter(intricate))
    continued = np.zeros(len(lines), bool)
    for index in np.flatnonzero(unfinished):
        row = int(positions[index])
        if continued[row] or commented[row] or row < header.row:
            records[index] = records[index].replace('"', "")
        else:
            parts = _record(path, lines, row, separator, len(header.headings))
            records[index] = "\n".join(parts)
            continued[row + 1 : row + len(parts)] = True
    understood = [_BREAK.join(cells) for cells in csv.reader(records, delimiter=separator, skipinitialspace=True)]
    lines = pc.replace_substring(pc.replace_substring(lines, '"', ""), separator, _BREAK)
    lines = pc.replace_with_mask(lines, pa.array(intricate), pa.array(understood, TEXT))
    return pc.split_pattern(pc.if_else(continued, "", lines), _BREAK)


def _record(path: Path, lines: pa.Array, row: int, separator: str, width: int) -> list[str]:
    """Return the lines of a row with a line break inside quotes. A stray quote must not swallow rows of data."""
    reader = csv.reader((f"{line.as_py()}\n" for line in lines[row:]), delimiter=separator, skipinitialspace=True)
    cells = next(reader)
    inner = [line.split(separator) for cell in cells for line in cell.split("\n")[1:]]
    swallowed = any(len(own) >= max(width, 2) and any(is_numeric(cell.strip()) for cell in own) for own in inner)
    parts = lines[row : row + reader.line_num].to_pylist()
    if swallowed or '"' not in parts[-1] or len(parts) == 1:
        raise InputError(f"{path}, row {row + 1}: a quote opens here and does not close before the next row")
    return parts


def _mend_header(lines: pa.Array, rows: pa.ListArray, header: Header) -> Header:
    """Add the name that R leaves out above its quoted row names."""
    first = lines[header.row + 1 : header.row + 2]
    if header.usual_width != len(header.headings) + 1 or not fitting('".*', first).any():
        return header
    below = rows[header.row + 1 : header.row + HEADER_WITHIN].to_pylist()
    below = [cells for cells in below if len(cells) == header.usual_width]
    row_names = pa.array([cells[0] for cells in below], TEXT)
    last_filled = any(cells[-1].strip() for cells in below)
    if last_filled and len(row_names.unique()) == len(below) and fitting(NUMERIC, row_names).all():
        return replace(header, headings=["", *header.headings])
    return header
