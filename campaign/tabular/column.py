"""One column of a user's table, seen as text and as numbers. Each view is worked out once, when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from osseo import names

from .cells import NO_VALUE, NUMERIC, match_mask
from .numbers import Readings, read_numbers, read_plain_numbers

_ZERO_FRACTION = r"\.0$"
"""The end of `2.0`"""


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column, with what can be said of them without a look at the other columns."""

    cells: pd.Series
    typed_numbers: np.ndarray | None = None
    """In a workbook's column that mixes numbers with text: the cells typed as numbers, and NaN for the rest"""

    @property
    def has_number_type(self) -> bool:
        """Whether the file stores the whole column as numbers, as a workbook or a Parquet file can."""
        return pd.api.types.is_numeric_dtype(self.cells) and not pd.api.types.is_bool_dtype(self.cells)

    @cached_property
    def texts(self) -> pa.Array:
        """The cells as text, with "" for an empty one."""
        texts = pa.array(self.cells.astype("string[pyarrow]").fillna(""))
        if isinstance(texts, pa.ChunkedArray):
            texts = texts.combine_chunks()
        if self.has_number_type:
            # The level 2 is stored as 2.0 as soon as its column has a gap or a fraction.
            return pc.replace_substring_regex(texts, _ZERO_FRACTION, "")
        return texts

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """The numbers if all cells are empty or written as programs write numbers, and otherwise None."""
        return read_plain_numbers(self.texts)

    @property
    def is_plainly_numeric(self) -> bool:
        """Whether the column holds only numbers, with no unit, word or comma among them."""
        return self.has_number_type or self.plain_numbers is not None

    @cached_property
    def readings(self) -> Readings:
        """The numbers under each decimal mark. A cell that is typed as a number is the same under both."""
        readings = read_numbers(self.texts)
        if self.typed_numbers is not None:
            is_typed = ~np.isnan(self.typed_numbers)
            readings.with_point[is_typed] = self.typed_numbers[is_typed]
            readings.with_comma[is_typed] = self.typed_numbers[is_typed]
        return readings

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether at least half of the cells that have a value are numbers, and none is a boolean."""
        if self.is_plainly_numeric:
            return True
        if not match_mask(NUMERIC, self.texts).any():  # This spares a column of labels the full reading.
            return False
        numeric = self.readings.numeric
        words = self.texts.filter(~numeric & ~match_mask(NO_VALUE, self.texts))
        if not numeric.any() or any(names.boolean(word) is not None for word in words.unique().to_pylist()):
            return False
        return bool(numeric.sum() >= len(words))
