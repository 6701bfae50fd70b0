"""Turning a column of text into numbers, with a point or a comma as the decimal mark.

A cell such as `1,200` is a different number under each mark, so every cell is read under both. The caller then chooses
the mark, with the whole table in view.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import DIGIT_GROUP_SEPARATOR, NUMBER, QUANTITY, match_mask

_EXPONENT = r"(?:[eE][+-]?\d+)?"
"""An exponent such as `e-3`, or none"""
_WITH_DECIMAL_POINT = rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}"
"""A valid number with a decimal point, and perhaps commas between the thousands: `1,200.25`, `.5e3`"""
_WITH_DECIMAL_COMMA = rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d+)(?:,\d*)?|,\d+){_EXPONENT}"
"""A valid number with a decimal comma, and perhaps points between the thousands: `1.200,25`, `,5e3`"""
_STANDARD_NOTATION = rf"[+-]?[\d.,]*{_EXPONENT}"
"""A number that needs none of the replacements below: `-1,200.5e3`"""
_NOTATION_REPLACEMENTS = (
    ("^'", ""),  # '12 becomes 12. The apostrophe makes a spreadsheet keep the cell as text.
    ("[−–]", "-"),  # A typographic minus sign or a dash becomes a hyphen.
    (rf"{DIGIT_GROUP_SEPARATOR}(\d{{3}})", r"\1"),  # 1 200 becomes 1200.
    (r"([.,]\d*)[dD]|[dD]([+-])", r"\1e\2"),  # Fortran's 4.0D-03 becomes 4.0e-03. A label such as 2D4 is left alone.
    (r"(\.\d{4,})([+-]\d{3})$", r"\1e\2"),  # Fortran's 0.1234-100, which has no room for the letter, gets it back.
)
_PROBE_CELLS = 100


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's numbers under each decimal mark, with NaN where a cell is no number under that mark."""

    with_point: np.ndarray
    with_comma: np.ndarray
    units: np.ndarray | None = None
    """The unit that follows each number, or "" where none does. None if no cell has a unit."""

    @property
    def numeric(self) -> np.ndarray:
        """A mask of the cells that are a number under at least one mark."""
        return ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    @property
    def ambiguous(self) -> np.ndarray:
        """A mask of the cells that are two different numbers, as `1,200` is."""
        return ~np.isnan(self.with_point) & ~np.isnan(self.with_comma) & (self.with_point != self.with_comma)

    @property
    def proven_marks(self) -> set[str]:
        """The marks that some cell proves to be decimal, by being a number under that mark alone, as `1,5` is."""
        marks = set()
        if (self.numeric & np.isnan(self.with_comma)).any():
            marks.add(".")
        if (self.numeric & np.isnan(self.with_point)).any():
            marks.add(",")
        return marks

    def resolve(self, decimal_mark: str) -> np.ndarray:
        """Return the numbers, with the ambiguous cells read under the given mark."""
        if decimal_mark == ".":
            return np.where(np.isnan(self.with_point), self.with_comma, self.with_point)
        return np.where(np.isnan(self.with_comma), self.with_point, self.with_comma)


def read_plain_numbers(texts: pa.Array) -> np.ndarray | None:
    """Return the numbers if every cell is empty or written as programs write numbers, and otherwise None.

    This is the fast path, which needs no regular expression. An empty cell gives NaN.
    """
    filled = pc.if_else(pc.equal(texts, ""), None, texts)
    try:
        pc.cast(filled[:_PROBE_CELLS], pa.float64())  # A cast that fails is slow on a long column.
        return np.array(pc.cast(filled, pa.float64()))
    except pa.ArrowInvalid:
        return None


def read_numbers(texts: pa.Array) -> Readings:
    """Read every cell under both decimal marks."""
    texts, units = _split_off_units(texts)
    texts = _standardise_notation(texts)
    return Readings(
        with_point=_parse(texts, _WITH_DECIMAL_POINT, thousands_separator=","),
        with_comma=_parse(texts, _WITH_DECIMAL_COMMA, thousands_separator="."),
        units=units,
    )


def _split_off_units(texts: pa.Array) -> tuple[pa.Array, np.ndarray | None]:
    """Return the cells without the units that follow their numbers, and those units if there are any."""
    has_unit = match_mask(QUANTITY, texts)
    if not has_unit.any():
        return texts, None
    after_number = pc.utf8_trim(pc.replace_substring_regex(texts, f"^{NUMBER}", ""), " \u00a0[]")
    number_only = pc.replace_substring_regex(texts, f"^({NUMBER}).*", r"\1")
    return pc.if_else(has_unit, number_only, texts), np.where(has_unit, np.array(after_number), "")


def _standardise_notation(texts: pa.Array) -> pa.Array:
    """Return the cells with typographers' and Fortran's ways to write a number replaced by the usual one."""
    unusual = ~match_mask(_STANDARD_NOTATION, texts) & match_mask(NUMBER, texts)
    if not unusual.any():
        return texts
    replaced = texts.filter(unusual)
    for pattern, replacement in _NOTATION_REPLACEMENTS:
        replaced = pc.replace_substring_regex(replaced, pattern, replacement)
    return pc.replace_with_mask(texts, pa.array(unusual), replaced)


def _parse(texts: pa.Array, pattern: str, thousands_separator: str) -> np.ndarray:
    """Return the number in each cell that matches the pattern, and NaN for the others."""
    valid = match_mask(pattern, texts)
    ungrouped = pc.replace_substring(texts.filter(valid), thousands_separator, "")
    numbers = np.full(len(texts), np.nan)
    numbers[valid] = pc.cast(pc.replace_substring(ungrouped, ",", "."), pa.float64())
    return numbers
