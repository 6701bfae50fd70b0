"""A user's table, which gives out its columns as text or as numbers and names the cell that is neither."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from osseo import names
from osseo.errors import InputError, unknown
from osseo.notes import say

from .cells import ERROR, NO_VALUE, NUMERIC, fitting
from .header import same_unit, split_unit, used_columns
from .numbers import Readings, plain_numbers, read_numbers


@dataclass(frozen=True, eq=False)
class UserTable:
    path: Path
    cells: pd.DataFrame
    """Indexed by row number in the file. Text columns are stripped, with "" for an empty cell."""
    expected: Sequence[str] = ()
    """The names that the caller looks for. Only their columns can settle the decimal mark."""
    units: Mapping[str, str] = field(default_factory=dict)
    decimal_point: bool = True
    """Whether the kind of file makes the point in `1.200` a decimal mark"""
    typed: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For a workbook's columns that mix numbers with text: the cells that are typed as numbers, and NaN for the rest"""
    _numbers: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _plain_numbers: dict[str, np.ndarray | None] = field(default_factory=dict, init=False, repr=False)
    _readings: dict[str, Readings] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def name(self, name: str) -> str:
        """Return the file's own spelling of a column's name."""
        if (found := self._find(name)) is None:
            raise unknown(f"column of {self.path}", name, self.names)
        if (count := self.names.count(found)) > 1:
            raise InputError(f"{self.path} has {count} columns named {name!r}")
        return found

    def unit(self, name: str) -> str:
        """Return the unit that stands in a column's name, below it or in its cells, or "" if there is none."""
        name = self.name(name)
        return self._unit_in_cells(name) or self._unit_in_header(name)

    def say_units(self) -> None:
        """Say the units of the used columns, where their names no longer show them."""
        hidden = [name for name in self._used if self.units.get(name, "") not in ("", split_unit(name)[1])]
        if stated := [f"{name} in {self.units[name]}" for name in hidden]:
            say(f"{self.path} gives {', '.join(stated)}; no unit is converted")

    def require_unit(self, name: str, wanted: str) -> None:
        """Raise if a column states a unit that is not the wanted one, where there is one."""
        if (unit := self.unit(name)) and wanted and not same_unit(unit, wanted):
            raise InputError(f"{self.path} has {name} in {unit}, but it must be in {wanted}: no unit is converted")

    def text(self, name: str) -> np.ndarray:
        """Return a column as strings. An empty cell or a spreadsheet's error value is an error."""
        self.require(name, np.ones(len(self.cells), bool), numbers=False)
        return self.text_or_blank(name)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as floats. Any cell that is not a finite number is an error."""
        self.require(name, np.ones(len(self.cells), bool), numbers=True)
        return self.numbers_or_nan(name).copy()

    def values(self, name: str) -> np.ndarray:
        """Return `numbers` if the column `holds_numbers`, else `text`."""
        if not self.holds_numbers(name):
            return self.text(name)
        self.refuse_labels(name, np.ones(len(self.cells), bool))
        return self.numbers(name)

    def holds_numbers(self, name: str) -> bool:
        """Return whether at least half of the cells that have a value are numbers, and none is a boolean."""
        name = self.name(name)
        if self._is_typed(name) or self._plain(name) is not None:
            return True
        texts, numeric = self._texts(name), self.fitting(name, NUMERIC)
        if numeric.any():
            numeric = self._read(name).numeric
        others = texts.filter(~numeric & ~fitting(NO_VALUE, texts))
        if not numeric.any() or any(names.boolean(cell) is not None for cell in others.unique().to_pylist()):
            return False
        return bool(numeric.sum() >= len(others))

    def text_or_blank(self, name: str) -> np.ndarray:
        """Return a column as strings, without the apostrophe that keeps a formula from running."""
        positions, texts = self.distinct(name)
        return np.array(texts, object)[positions]

    def distinct(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Return each row's position in a list of the column's different texts, and that list."""
        encoded = self._texts(name).dictionary_encode()
        distinct = pc.replace_substring_regex(encoded.dictionary, "^'([=+@-])", r"\1")
        composed = [unicodedata.normalize("NFC", text) for text in distinct.to_pylist()]
        return np.asarray(encoded.indices), composed

    def numbers_or_nan(self, name: str) -> np.ndarray:
        """Return a column as floats, with NaN where a cell is not a number."""
        name = self.name(name)
        if name not in self._numbers:
            self._numbers[name] = self._parse(name)
        return self._numbers[name]

    def fitting(self, name: str, pattern: str) -> np.ndarray:
        """Return which cells of a column match the pattern as a whole."""
        return fitting(pattern, self._texts(name))

    def require(self, name: str, rows: np.ndarray, *, numbers: bool) -> None:
        """Refuse the first cell among the `rows`, a mask, that has no value of the kind."""
        lacking = ~np.isfinite(self.numbers_or_nan(name)) if numbers else self.fitting(name, f"|{ERROR}")
        if (bad := rows & lacking).any():
            self.refuse(name, bad & self.fitting(name, ""), "is empty")
            self.refuse(name, bad, "is not a number" if numbers else "is an error value")

    def refuse_labels(self, name: str, rows: np.ndarray) -> None:
        """Refuse text among the `rows` of a column that `holds_numbers`, and say how to make it a column of labels."""
        if (text := rows & np.isnan(self.numbers_or_nan(name))).any():
            problem = (
                "is not a number, as most of the column is: correct it, or, if the cells are labels, "
                "start every one with a letter, as in G1, G2 and G2a"
            )
            self.refuse(name, text & ~self.fitting(name, NO_VALUE), problem)

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Name the first cell of the mask, if there is one."""
        if not bad.any():
            return
        first, count = int(bad.argmax()), int(bad.sum())
        text = self._texts(name)[first].as_py()
        cell = repr(text) if text else "the cell"
        more = f" (and {count - 1} more in this column)" if count > 1 else ""
        place = f"{self.path}, row {self.cells.index[first]}, column {self.name(name)!r}"
        raise InputError(f"{place}: {cell} {problem}{more}")

    def _find(self, name: str) -> str | None:
        """A column that is exactly another expected name does not serve for this one: `d` is not `D`."""
        if name in self.names:
            return name
        rivals = self.expected if name in self.expected else [name]
        return names.pair(f"column of {self.path}", rivals, self.names).get(name)

    def _is_typed(self, name: str) -> bool:
        column = self.cells[self.name(name)]
        return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)

    def _texts(self, name: str) -> pa.Array:
        column = self.cells[self.name(name)]
        texts = pa.array(column.astype("string[pyarrow]").fillna(""))
        if isinstance(texts, pa.ChunkedArray):
            texts = texts.combine_chunks()
        if self._is_typed(name):  # the level 2 is stored as 2.0 as soon as its column has a gap or a fraction
            return pc.replace_substring_regex(texts, r"\.0$", "")
        return texts

    def _read(self, name: str) -> Readings:
        if name not in self._readings:
            readings = read_numbers(self._texts(name))
            if name in self.typed:
                typed = ~np.isnan(self.typed[name])
                readings.point[typed] = readings.comma[typed] = self.typed[name][typed]
            self._readings[name] = readings
        return self._readings[name]

    def _parse(self, name: str) -> np.ndarray:
        if self._is_typed(name):
            return self.cells[name].to_numpy(float, na_value=np.nan)
        if (numbers := self._plain(name)) is not None and self._points_are_decimal:
            return numbers
        if unit := self._unit_in_cells(name):
            say(f"{self.path}: the numbers of the column {name!r} are taken as they stand, in {unit}")
        readings = self._read(name)
        return readings.under(self._decimal_mark(name) if readings.doubtful.any() else ".")

    @cached_property
    def _used(self) -> list[str]:
        return [self.names[position] for position in used_columns(self.path, self.names, self.expected)]

    @cached_property
    def _used_texts(self) -> list[str]:
        return [name for name in self._used if self.names.count(name) == 1 and not self._is_typed(name)]

    @cached_property
    def _points_are_decimal(self) -> bool:
        worded = (name for name in self._used_texts if self._plain(name) is None)
        return self.decimal_point and not any(self.fitting(name, r"[^,]*\d,\d.*").any() for name in worded)

    def _plain(self, name: str) -> np.ndarray | None:
        if name not in self._plain_numbers:
            self._plain_numbers[name] = plain_numbers(self._texts(name))
        return self._plain_numbers[name]

    def _decimal_mark(self, name: str) -> str:
        """Settle what `1,200` or `1.200` means: by the column's other cells, or else by the other used columns."""
        readings = self._read(name)
        if len(readings.marks) == 1:
            return readings.marks.pop()
        written = {mark for mark in ".," if (readings.doubtful & self.fitting(name, f".*[{mark}].*")).any()}
        shown = {mark for other in self._used_texts for mark in self._read(other).marks}
        usual = self.decimal_point and written == {"."}
        if not readings.marks and len(written) == 1:
            if shown == written or (usual and shown != {","}):
                return written.pop()
            if len(shown) == 1 and not usual:
                say(f"{self.path}: {written.pop()!r} separates thousands in the column {name!r}, going by the others")
                return shown.pop()
        problem = (
            "may have a decimal mark or a thousands separator: "
            "save the numbers without thousands separators, or with another number of decimals"
        )
        self.refuse(name, readings.doubtful, problem)
        return "."

    def _unit_in_header(self, name: str) -> str:
        return self.units.get(name) or split_unit(name)[1]

    def _unit_in_cells(self, name: str) -> str:
        """The unit of cells such as `3 mm`. All numbers of the column must have the same."""
        if self._is_typed(name) or self._plain(name) is not None or not self.holds_numbers(name):
            return ""
        readings = self._read(name)
        if readings.units is None:
            return ""
        stated = self._unit_in_header(name)
        unit = stated or str(readings.units[readings.units != ""][0])
        agreeing = np.isin(readings.units, [unit, ""] if stated else [unit])
        self.refuse(name, self.fitting(name, NUMERIC) & ~agreeing, f"is not in {unit}, as the rest of the column is")
        return unit
