"""Turning a column of text into numbers, with a point or a comma as the decimal mark."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import DIGITS, QUANTITY, fitting

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_WITH_POINT = rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}"
_WITH_COMMA = rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d+)(?:,\d*)?|,\d+){_EXPONENT}"
_RESPELLINGS = (
    ("^'", ""),
    ("[−–]", "-"),
    ("[ '’\u00a0\u202f\u2009](\\d{3})", r"\1"),
    (r"([.,]\d*)[dD]|[dD]([+-])", r"\1e\2"),  # Fortran's double precision; a label such as 2D4 is left alone
    (r"(\.\d{4,})([+-]\d{3})$", r"\1e\2"),  # Fortran drops the letter before an exponent of three digits
)


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's numbers under each decimal mark, with NaN where a cell is no number under that mark."""

    point: np.ndarray
    comma: np.ndarray
    units: np.ndarray | None = None
    """The unit that follows each number, if any has one"""

    @property
    def numeric(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def doubtful(self) -> np.ndarray:
        """The cells that are two different numbers, as `1,200` is."""
        return ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)

    @property
    def marks(self) -> set[str]:
        """The marks that some cell shows to be decimal."""
        shown = {".": np.isnan(self.comma), ",": np.isnan(self.point)}
        return {mark for mark, cells in shown.items() if (cells & self.numeric).any()}

    def under(self, mark: str) -> np.ndarray:
        """Return the numbers, taking `mark` as decimal in the doubtful cells."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def plain_numbers(texts: pa.Array) -> np.ndarray | None:
    """Return the numbers if every cell is empty or written as programs write them, which is quick to find out."""
    try:
        filled = pc.if_else(pc.equal(texts, ""), None, texts)
        pc.cast(filled[:100], pa.float64())  # a cast that fails is slow on a long column
        return np.array(pc.cast(filled, pa.float64()))
    except pa.ArrowInvalid:
        return None


def read_numbers(texts: pa.Array) -> Readings:
    """Read every cell under both decimal marks."""
    units = None
    if (with_unit := fitting(QUANTITY, texts)).any():
        after = pc.utf8_trim(pc.replace_substring_regex(texts, f"^{DIGITS}", ""), " \u00a0[]")
        units = np.where(with_unit, np.array(after), "")
        texts = pc.if_else(with_unit, pc.replace_substring_regex(texts, f"^({DIGITS}).*", r"\1"), texts)
    if (unusual := ~fitting(rf"[+-]?[\d.,]*{_EXPONENT}", texts) & fitting(DIGITS, texts)).any():
        respelt = texts.filter(unusual)
        for pattern, replacement in _RESPELLINGS:
            respelt = pc.replace_substring_regex(respelt, pattern, replacement)
        texts = pc.replace_with_mask(texts, pa.array(unusual), respelt)
    return Readings(_read(texts, _WITH_POINT, ","), _read(texts, _WITH_COMMA, "."), units)


def _read(texts: pa.Array, pattern: str, thousands: str) -> np.ndarray:
    valid, numbers = fitting(pattern, texts), np.full(len(texts), np.nan)
    plain = pc.replace_substring(pc.replace_substring(texts.filter(valid), thousands, ""), ",", ".")
    numbers[valid] = pc.cast(plain, pa.float64())
    return numbers
