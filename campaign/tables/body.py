"""Telling the rows of data under a header from units, comments, remarks, repeated headers and summaries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ... import names
from ...errors import InputError
from ...notes import say
from . import summaries
from .cells import FAILURE, MARK, NO_VALUE, NUMERIC, RULE, UNIT, fits, fitting, is_numeric
from .grid import Grid, list_rows
from .header import Header, Wanted, bare, name_columns, plain_unit, unmarked
from .numbers import plain_numbers, read_numbers

SAMPLE = 200
"""The number of rows that show which columns hold numbers"""
_REMARKS_COLUMN = r"(?i:(?:note|remark|comment)s?)"


class Body:
    """The part of a grid below its header. Making one sorts its rows, and says which are skipped."""

    def __init__(self, grid: Grid, header: Header, wanted: Wanted) -> None:
        self.grid, self.header, self.wanted = grid, header, wanted
        self.headings = list(header.headings)
        if not header.merit.matches and all(is_numeric(heading) for heading in self.headings if heading):
            raise InputError(f"{grid.path} has no header: add a first row with the names of the columns")
        self.width = max(position for position, heading in enumerate(self.headings) if heading) + 1
        self.columns = [grid.column(position) for position in range(self.width)]
        self.units = [""] * self.width
        self.is_data = np.arange(len(grid)) > header.row
        self._numbers: dict[int, np.ndarray] = {}
        self._skipped: dict[str, list[int]] = defaultdict(list)
        self._top = grid.take(range(header.row + 1))
        self._skipped["above the header"] = [row for row, cells in enumerate(self._top[:-1]) if not _is_blank(cells)]

        self._read_rest_of_header()
        unusual = self._unusual_rows()
        self._skip_text(unusual)
        self._skip_summaries({row: cells for row, cells in unusual.items() if self.is_data[row]})
        self._skip_unlabelled_total()
        self._check_lengths()
        self._say_skipped()

    def cells(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """Return the named columns' data, indexed by row number, and the columns' units."""
        named = name_columns(self.grid.path, self.headings[: self.width], self.units, self.wanted)
        columns = {own: pd.arrays.ArrowStringArray(self.columns[own].filter(self.is_data)) for own in self.named}
        cells = pd.DataFrame(columns, index=np.flatnonzero(self.is_data) + 1, copy=False)
        cells.columns = pd.Index([named[own][0] for own in self.named])
        return cells, dict(named)

    @property
    def named(self) -> list[int]:
        return [position for position in range(self.width) if self.headings[position]]

    @cached_property
    def used(self) -> list[int]:
        return [own for own in self.named if self.wanted.count([self.headings[own]])] or self.named

    @cached_property
    def numeric(self) -> list[int]:
        """The columns in which numbers are at least as common as words."""
        below = np.flatnonzero(self.is_data)
        sample = below[:: max(1, len(below) // SAMPLE)]
        columns = [column.take(sample) for column in self.columns]
        numbers = np.array([fitting(NUMERIC, column) for column in columns])
        neutral = f"{NO_VALUE}|{FAILURE}|{summaries.LABEL}|{summaries.LISTING_LABEL}|{MARK}(?: .*|\\d*\\.\\d+)"
        words = ~numbers & ~np.array([fitting(neutral, column) for column in columns]) & numbers.any(axis=0)
        return np.flatnonzero(numbers.sum(axis=1) >= np.maximum(words.sum(axis=1), 1)).tolist()

    def _skip(self, row: int, kind: str | None) -> None:
        self.is_data[row] = False
        if kind:
            self._skipped[kind].append(row)

    def _say_skipped(self) -> None:
        parts = [
            f"{len(rows):,} {kind} ({list_rows(np.array(sorted(rows)) + 1)})"
            for kind, rows in self._skipped.items()
            if rows
        ]
        if parts:
            say(f"{self.grid.path}: skipped lines that are no data: {'; '.join(parts)}")

    def _read_rest_of_header(self) -> None:
        """Take a row of units, or the second line of names that Abaqus prints above its rule."""
        for row in range(self.header.row + 1, min(self.header.row + 4, len(self.grid))):
            cells, *following = self.grid.take(range(row, min(row + 2, len(self.grid))))
            if _is_blank(cells):
                continue
            cells_of_units = [unmarked(cells[0]) or cells[0].replace("#", ""), *cells[1 : self.width]]
            if self._are_units(cells_of_units):
                if len(cells) >= self.width:
                    self.units = [plain_unit(cell) for cell in cells_of_units]
                    self.units = [unit if own in self.numeric else "" for own, unit in enumerate(self.units)]
                self._skip(row, "of units")
            elif row == self.header.row + 1 and following and _is_rule(following[0]) and self._is_text(cells):
                self._extend_names(cells)
                self._skip(row, None)
            else:
                return
            self._top.append(cells)

    def _is_text(self, cells: Sequence[str]) -> bool:
        return bool(self.numeric) and not any(map(is_numeric, cells))

    def _are_units(self, cells: Sequence[str]) -> bool:
        under_numbers = [cell for own, cell in enumerate(cells) if own in self.numeric]
        units = sum(fits(rf"{UNIT}|\[.*\]|\(.*\)", cell) for cell in under_numbers)
        ones = sum(cell == "1" for cell in under_numbers)  # COMSOL's unit of a pure number
        return units > ones and self._is_text([cell for cell in cells if cell != "1"]) and not _is_lone_label(cells)

    def _extend_names(self, cells: Sequence[str]) -> None:
        if len(cells) < self.width:
            return
        first = list(self.headings)
        for position, cell in enumerate(cells[: self.width]):
            if first.count(first[position]) > 1 or not (cell.startswith("@") or first[position] in self.wanted):
                self.headings[position] = f"{first[position]} {cell}".strip()

    def _unusual_rows(self) -> dict[int, list[str]]:
        """Return the rows that are not plainly data. Finding them first keeps a long table quick to read."""
        unusual = self.grid.commented.copy()
        if self.numeric:
            unusual |= ~fitting(NUMERIC, self.columns[self.numeric[0]])
        else:
            unusual[:] = True
        for position, column in enumerate(self.columns):
            if position not in self.numeric:
                unusual |= fitting(summaries.LABEL, column)
        rows = np.flatnonzero(unusual & self.is_data)
        return dict(zip(rows.tolist(), self.grid.take(rows), strict=True))

    def _skip_text(self, unusual: dict[int, list[str]]) -> None:
        """Skip blank lines, rules, repeated headers, comments and remarks."""
        top = {_filled(cells) for cells in self._top}
        ordinary = self.is_data.copy()
        ordinary[[row for row, cells in unusual.items() if not any(map(is_numeric, cells))]] = False
        last_with_numbers = np.flatnonzero(ordinary).max(initial=self.header.row)
        in_footer = False
        for row, cells in unusual.items():
            if _is_blank(cells):
                self._skip(row, None)
                in_footer = row > last_with_numbers and bool(self.numeric)
            elif _filled(cells) in top:
                self._skip(row, "repeating the header")
            elif self._is_other_header(cells):
                raise self.grid.error(row, "a second table starts here, under another header; save each by itself")
            elif self.grid.commented[row]:
                if self._is_comment(row, cells):
                    self._skip(row, "of comment")
            elif not ordinary[row] and (in_footer or self._is_remark(cells, last=row > last_with_numbers)):
                self._skip(row, "of remarks")

    @cached_property
    def _bare_names(self) -> set[str]:
        return {names.loosely(bare(heading)) for heading in self.headings if heading}

    def _is_other_header(self, cells: Sequence[str]) -> bool:
        own = [names.loosely(bare(unmarked(cell))) for cell in cells if unmarked(cell)]
        shared = sum(name in self._bare_names for name in own)
        return shared >= 2 and 2 * shared > len(own) and not any(map(is_numeric, cells))

    def _is_remark(self, cells: Sequence[str], last: bool) -> bool:
        """Tell a remark from a row whose numbers are missing or mistyped, which must stay and be dealt with."""
        filled = [position for position, cell in enumerate(cells) if cell]
        first = cells[filled[0]]
        sentence = len(first.split()) >= 3 or ": " in f"{first} "
        if self.width == 1:
            return sentence and bool(self.numeric) and last
        if len(filled) > 1:
            return sentence and last and bool(self.numeric) and (len(filled) < self.width or ":" in first)
        is_level = filled[0] in self.used and filled[0] not in self.numeric
        return sentence or not (is_level or fits(rf"{NO_VALUE}|[-+.]?\d.*", first))

    def _is_comment(self, row: int, cells: Sequence[str]) -> bool:
        """Tell a comment, or a run that was commented out, from a run with a label such as `#19`."""
        others = [own for own in self.numeric if 0 < own < len(cells)]
        has_numbers = any(fits(f"{NUMERIC}|{NO_VALUE}|{FAILURE}", cells[own]) and cells[own] for own in others)
        like_data = has_numbers or (not any(self.numeric) and len(cells) == self.width)
        if not like_data or not fits(r"#\s*[^\s#].*", cells[0]):
            return True
        numbered = fits(r"#\s*\d+[A-Za-z]?(?:[-/]\d+)?", cells[0])
        if self._first_cells == "marked":
            return not numbered and fits(r"#\s.*", cells[0])
        if fits(r"#\s.*", cells[0]) or self._first_cells == "fractions":
            return True
        if numbered and self._first_cells == "words":
            return False
        if is_numeric(cells[0][1:]) and not numbered:
            return True
        raise self.grid.error(
            row,
            f"{cells[0]!r} may be a label or start a comment: put a label in quotes, or a space after a comment's #",
        )

    @cached_property
    def _first_cells(self) -> str:
        """What the first column holds in the rows without a mark: `words`, `integers`, `fractions`, or nothing."""
        rows = self.is_data & ~self.grid.commented
        if others := [own for own in self.numeric if own]:
            rows &= fitting(NUMERIC, self.columns[others[0]])
        cells = self.columns[0].filter(rows & ~fitting(f"|{summaries.LABEL}", self.columns[0]))
        if not len(cells):
            return "marked"
        if not (numbers := fitting(NUMERIC, cells)).any():
            return "words"
        return "integers" if fitting(r"\d+", cells.filter(numbers)).all() else "fractions"

    def _skip_summaries(self, unusual: dict[int, list[str]]) -> None:
        """Skip rows such as `Total`. In a column of words the label may be a level, so the numbers must bear it out."""
        doubtful = {}
        for row, cells in unusual.items():
            first = next(position for position, cell in enumerate(cells) if cell)
            if first in self.numeric and fits(f"(?:{summaries.LABEL}|{summaries.LISTING_LABEL})(?: .*)?", cells[first]):
                self._skip(row, "of summary")
            elif labels := [own for own, cell in enumerate(cells[: self.width]) if fits(summaries.LABEL, cell)]:
                doubtful[row] = labels[0]
        for column in set(doubtful.values()):
            self._judge_labels(column, {row: unusual[row][own] for row, own in doubtful.items() if own == column})

    def _judge_labels(self, column: int, labels: dict[int, str]) -> None:
        """Skip those of the rows that are summaries. The others' labels are levels, as in `min`, `nominal`, `max`."""
        runs = self.is_data.copy()
        runs[list(labels)] = False
        last_run, counts = np.flatnonzero(runs).max(initial=-1), Counter(labels.values())
        used = column in self.used
        proven: dict[int, str] = {}
        levels: set[str] = set()
        for row, label in labels.items():
            at_end = row > last_run and counts[label] == 1
            if label not in levels and self._summarises(label, row, runs, strictly=used and not at_end):
                proven[row] = label
                continue
            total = fits(summaries.TOTAL, label)
            likely = (at_end and (total or not levels)) or (not used and (total or label in proven.values()))
            if likely and self.numeric and runs[:row].sum() >= 3:
                problem = "looks like a summary, but its numbers do not follow from the rows above"
                raise self.grid.error(row, f"{label!r} {problem}: remove the row, or give it another label")
            levels.add(label)
            runs[row] = True
        for row, label in proven.items():
            if label not in levels and (not levels or counts[label] == 1):
                self._skip(row, "of summary")

    def _summarises(self, label: str, row: int, runs: np.ndarray, *, strictly: bool = False) -> bool:
        """Return whether a row's numbers are a statistic of all runs above it, or of the last block of them.

        Most of its numbers must agree, or `strictly` all.
        """
        above = np.flatnonzero(runs[:row])
        cells = {own: self.columns[own][row].as_py() for own in self.numeric if self.headings[own]}
        cells = {own: cell for own, cell in cells.items() if is_numeric(cell)}
        last_block = above[np.flatnonzero(np.diff(above, prepend=-2) > 1).max(initial=0) :]
        for rows in (above, last_block):
            agreeing = (
                summaries.agrees(label, cell, self._column_numbers(own)[row], self._column_numbers(own)[rows])
                for own, cell in cells.items()
            )
            if cells and (all(agreeing) if strictly else 2 * sum(agreeing) > len(cells)):
                return True
        return False

    def _column_numbers(self, position: int) -> np.ndarray:
        if position not in self._numbers:
            below = self.is_data
            texts, numbers = self.columns[position].filter(below), np.full(len(self.grid), np.nan)
            if (values := plain_numbers(texts)) is None:
                readings = read_numbers(texts)
                values = readings.under("," if readings.marks == {","} else ".")
            numbers[below] = values
            self._numbers[position] = numbers
        return self._numbers[position]

    def _skip_unlabelled_total(self) -> None:
        """Skip a last row that is the sum of the others in every column, or their mean under an empty first cell."""
        rows = np.flatnonzero(self.is_data)
        if len(rows) < 5:
            return
        cells = [column[rows[-1]].as_py() for column in self.columns]
        if sum(is_numeric(cell) and not fits(r"[-+]?[0.,]+(?:[eE].*)?", cell) for cell in cells[1:] + cells[:1]) < 2:
            return
        unnamed = not cells[0] and not fitting("", self.columns[0].take(rows[:-1])).any()
        for label in ("sum", "mean") if unnamed else ("sum",):
            if self._summarises(label, rows[-1], self.is_data, strictly=True):
                self._skip(rows[-1], f"with the {label} of the others")
                return

    def _check_lengths(self) -> None:
        """Refuse rows whose cells may have slid into a neighbour's column."""
        lengths, last = self.grid.lengths, self.width - 1
        never_reached = self.headings[lengths[self.is_data].max(initial=0) : self.width]
        if self.is_data.any() and not all(fits(_REMARKS_COLUMN, heading) for heading in never_reached):
            raise self.grid.error(self.header.row, f"the header has {self.width} names, but no row as many cells")
        short = np.flatnonzero(self.is_data & (lengths < self.width) & (lengths > max(self.used)))
        for row, cells in zip(short.tolist(), self.grid.take(short), strict=True):
            slid = len(cells) - 1 in self.numeric and not fits(f"{NUMERIC}|{NO_VALUE}", cells[-1])
            if (slid or max(self.numeric, default=0) >= len(cells)) and not fits(f"{FAILURE}|", cells[-1]):
                raise self.grid.error(row, "fewer cells than the header has names, so it is unclear which is missing")

        long = self.is_data & (lengths > self.width)
        if not long.any():
            return
        beyond = [self.grid.column(own) for own in range(self.width, min(lengths[long].max(), self.width + 20))]
        filled = long & np.any([~fitting("", column) for column in beyond], axis=0)
        ends_in_number = fitting(NUMERIC, self.columns[last])
        if ends_in_number[self.is_data].mean() > 0.5:
            slid_rows = np.any([fitting(f"{NUMERIC}|{NO_VALUE}", own) & ~fitting("", own) for own in beyond], axis=0)
        else:
            slid_rows = filled | (ends_in_number & (lengths != self.header.usual_width))
        if (bad := long & slid_rows & (lengths > len(self.headings))).any():
            raise self.grid.error(int(bad.argmax()), "more cells than the header has names")
        if filled.any():
            rows = list_rows(np.flatnonzero(filled) + 1)
            say(f"{self.grid.path}: ignored cells to the right of the last name ({rows})")


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(unmarked, cells)))


def _is_rule(cells: Sequence[str]) -> bool:
    return any(cells) and all(fits(f"|{MARK}|{RULE}", cell) for cell in cells)


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(cells) or _is_rule(cells)


def _is_lone_label(cells: Sequence[str]) -> bool:
    """`min` is a unit too."""
    return [cell for cell in cells if cell] == ["min"]
