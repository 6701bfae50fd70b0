"""A user's table, which gives out its columns as text or as numbers and names any cell that is neither."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from osseo import names
from osseo.errors import InputError, unknown
from osseo.notes import say

from .cells import EMPTY, ERROR_VALUE, NO_VALUE, NUMERIC, match_mask
from .column import Column
from .header import heading_unit, used_columns
from .units import same_unit

_ESCAPED_FORMULA = "^'([=+@-])"
"""The start of text with an apostrophe that keeps a spreadsheet from running it: `'=1+1`"""
_COMMA_BETWEEN_DIGITS = r"[^,]*\d,\d.*"
"""A cell whose first comma stands between digits: `3,5 mm`"""


@dataclass(frozen=True, eq=False)
class UserTable:
    """The rows of data in a user's table, by named column.

    Methods take a column's name in any letter case and spacing. Their masks have one entry for each row of `cells`.
    """

    path: Path
    cells: pd.DataFrame
    """Indexed by row number in the file, from 1. Text columns are stripped, with "" for an empty cell."""
    expected: Sequence[str] = ()
    """The names that the caller looks for. Only their columns can settle the decimal mark."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit that the header gives each column, or "" if it gives none"""
    decimal_point: bool = True
    """Whether the kind of file suggests that the point in `1.200` is a decimal mark"""
    typed_numbers: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For a workbook's columns that mix numbers with text: the cells typed as numbers, and NaN for the rest"""
    _column_cache: dict[str, Column] = field(default_factory=dict, init=False, repr=False)
    _number_cache: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    # Names

    @cached_property
    def names(self) -> list[str]:
        """The names of all columns, in the file's order."""
        return list(self.cells.columns)

    def has(self, name: str) -> bool:
        """Return whether the table has a column of that name."""
        return self._find(name) is not None

    def name(self, name: str) -> str:
        """Return the file's spelling of a column's name. Raise unless exactly one column has it."""
        found = self._find(name)
        if found is None:
            raise unknown(f"column of {self.path}", name, self.names)
        count = self.names.count(found)
        if count > 1:
            raise InputError(f"{self.path} has {count} columns named {name!r}")
        return found

    def _find(self, name: str) -> str | None:
        """Return the file's spelling of a name, or None. If both `d` and `D` are expected, `d` never serves for `D`."""
        if name in self.names:
            return name
        rivals = self.expected if name in self.expected else [name]
        return names.pair(f"column of {self.path}", rivals, self.names).get(name)

    def _column(self, name: str) -> Column:
        name = self.name(name)
        if name not in self._column_cache:
            self._column_cache[name] = Column(self.cells[name], self.typed_numbers.get(name))
        return self._column_cache[name]

    @cached_property
    def _used_names(self) -> list[str]:
        return [self.names[position] for position in used_columns(self.path, self.names, self.expected)]

    # Values

    def text(self, name: str) -> np.ndarray:
        """Return a column as strings. Raise if a cell is empty or a spreadsheet's error value."""
        self.require_text(name, self._all_rows())
        return self.text_or_blank(name)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as floats. Raise if a cell is not a finite number."""
        self.require_numbers(name, self._all_rows())
        return self.numbers_or_nan(name).copy()

    def values(self, name: str) -> np.ndarray:
        """Return a column's `numbers` if it `holds_numbers`, and otherwise its `text`."""
        if not self.holds_numbers(name):
            return self.text(name)
        self.refuse_labels(name, self._all_rows())
        return self.numbers(name)

    def holds_numbers(self, name: str) -> bool:
        """Return whether at least half of the cells that have a value are numbers, and none is a boolean."""
        return self._column(name).holds_numbers

    def text_or_blank(self, name: str) -> np.ndarray:
        """Return a column as strings, with "" for an empty cell."""
        codes, texts = self.factorize(name)
        return np.array(texts, object)[codes]

    def factorize(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Return each row's position in a list of the column's different texts, and that list.

        The texts have their accents composed, and lose the apostrophe that keeps a formula from running.
        """
        encoded = self._column(name).texts.dictionary_encode()
        unescaped = pc.replace_substring_regex(encoded.dictionary, _ESCAPED_FORMULA, r"\1")
        texts = [unicodedata.normalize("NFC", text) for text in unescaped.to_pylist()]
        return np.asarray(encoded.indices), texts

    def numbers_or_nan(self, name: str) -> np.ndarray:
        """Return a column as floats, with NaN where a cell is not a number. The caller must not change the array."""
        name = self.name(name)
        if name not in self._number_cache:
            self._number_cache[name] = self._parse_numbers(name)
        return self._number_cache[name]

    def match_mask(self, name: str, pattern: str) -> np.ndarray:
        """Return a mask of the cells in a column that match the pattern as a whole."""
        return match_mask(pattern, self._column(name).texts)

    def _all_rows(self) -> np.ndarray:
        return np.ones(len(self.cells), bool)

    # Refusing cells

    def require_numbers(self, name: str, rows: np.ndarray) -> None:
        """Raise if a cell in the mask `rows` is not a finite number."""
        self._refuse_missing(name, rows & ~np.isfinite(self.numbers_or_nan(name)), "is not a number")

    def require_text(self, name: str, rows: np.ndarray) -> None:
        """Raise if a cell in the mask `rows` is empty or a spreadsheet's error value."""
        self._refuse_missing(name, rows & self.match_mask(name, f"{EMPTY}|{ERROR_VALUE}"), "is an error value")

    def refuse_labels(self, name: str, rows: np.ndarray) -> None:
        """Raise if a column that `holds_numbers` has a word in the mask `rows`, with advice in case it has labels."""
        not_numbers = rows & np.isnan(self.numbers_or_nan(name))
        if not_numbers.any():
            problem = (
                "is not a number, as most of the column is: correct it, or, if the cells are labels, "
                "start every one with a letter, as in G1, G2 and G2a"
            )
            self.refuse(name, not_numbers & ~self.match_mask(name, NO_VALUE), problem)

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Raise an error that names the first cell in the mask `bad` and its problem, unless the mask is empty."""
        if bad.any():
            raise self._cell_error(name, bad, problem)

    def _refuse_missing(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Refuse the cells in the mask `bad`: first the empty ones as such, and then the others for their problem."""
        if bad.any():
            self.refuse(name, bad & self.match_mask(name, EMPTY), "is empty")
            self.refuse(name, bad, problem)

    def _cell_error(self, name: str, bad: np.ndarray, problem: str) -> InputError:
        first = int(bad.argmax())
        text = self._column(name).texts[first].as_py()
        cell = repr(text) if text else "the cell"
        message = f"{self.path}, row {self.cells.index[first]}, column {self.name(name)!r}: {cell} {problem}"
        if bad.sum() > 1:
            message += f" (and {bad.sum() - 1} more in this column)"
        return InputError(message)

    # Units

    def unit(self, name: str) -> str:
        """Return the unit that stands in a column's heading, below it or in its cells, or "" if there is none."""
        name = self.name(name)
        return self._unit_in_cells(name) or self._unit_in_header(name)

    def require_unit(self, name: str, wanted: str) -> None:
        """Raise if a column states another unit than the wanted one. If none is wanted, any will do."""
        unit = self.unit(name)
        if unit and wanted and not same_unit(unit, wanted):
            raise InputError(f"{self.path} has {name} in {unit}, but it must be in {wanted}: no unit is converted")

    def say_units(self) -> None:
        """Tell the user the units of the used columns whose names do not show them."""
        hidden = [name for name in self._used_names if self.units.get(name, "") not in ("", heading_unit(name))]
        if hidden:
            stated = ", ".join(f"{name} in {self.units[name]}" for name in hidden)
            say(f"{self.path} gives {stated}; no unit is converted")

    def _unit_in_header(self, name: str) -> str:
        return self.units.get(name) or heading_unit(name)

    def _unit_in_cells(self, name: str) -> str:
        """Return the unit of cells such as `3 mm`, or "". Raise unless all numbers of the column have the same."""
        column = self._column(name)
        if column.is_plainly_numeric or not column.holds_numbers or column.readings.units is None:
            return ""
        cell_units = column.readings.units
        unit = self._unit_in_header(name)
        if unit:
            agreeing = np.isin(cell_units, [unit, ""])
        else:
            unit = str(cell_units[cell_units != ""][0])
            agreeing = cell_units == unit
        self.refuse(name, self.match_mask(name, NUMERIC) & ~agreeing, f"is not in {unit}, as the rest of the column is")
        return unit

    # Decimal marks

    def _parse_numbers(self, name: str) -> np.ndarray:
        column = self._column(name)
        if column.has_number_type:
            return column.cells.to_numpy(float, na_value=np.nan)
        if column.plain_numbers is not None and self._points_are_decimal:
            return column.plain_numbers
        if unit := self._unit_in_cells(name):
            say(f"{self.path}: the numbers of the column {name!r} are taken as they stand, in {unit}")
        return column.readings.resolve(self._decimal_mark(name))

    @cached_property
    def _used_text_columns(self) -> list[Column]:
        """The used columns that the file stores as text. Only they can show its decimal mark."""
        columns = [self._column(name) for name in self._used_names if self.names.count(name) == 1]
        return [column for column in columns if not column.has_number_type]

    @cached_property
    def _points_are_decimal(self) -> bool:
        """Whether the kind of file suggests a decimal point, and no used column casts doubt on that."""
        return self.decimal_point and not any(
            column.plain_numbers is None and match_mask(_COMMA_BETWEEN_DIGITS, column.texts).any()
            for column in self._used_text_columns
        )

    def _decimal_mark(self, name: str) -> str:
        """Return the mark under which to read a column's cells such as `1,200` or `1.200`, or raise if it is unclear.

        The column's other cells decide, or else the other used columns.
        """
        readings = self._column(name).readings
        if not readings.ambiguous.any():
            return "."  # Either mark gives the same numbers.
        proven = readings.proven_marks
        if len(proven) == 1:
            return proven.pop()
        written = [mark for mark in ".," if (readings.ambiguous & self.match_mask(name, f".*[{mark}].*")).any()]
        if not proven and len(written) == 1:
            mark = self._decimal_mark_of_other_columns(name, written[0])
            if mark is not None:
                return mark
        problem = (
            "may have a decimal mark or a thousands separator: "
            "save the numbers without thousands separators, or with another number of decimals"
        )
        raise self._cell_error(name, readings.ambiguous, problem)

    def _decimal_mark_of_other_columns(self, name: str, written: str) -> str | None:
        """Return the decimal mark for a column whose ambiguous cells all hold the mark `written`, or else None."""
        proven: set[str] = set()
        for column in self._used_text_columns:
            proven |= column.readings.proven_marks
        if proven == {written}:
            return written
        if self.decimal_point and written == ".":
            return None if proven == {","} else "."
        if len(proven) == 1:
            say(f"{self.path}: {written!r} separates thousands in the column {name!r}, going by the others")
            return proven.pop()
        return None
