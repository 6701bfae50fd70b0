"""A table of cases in memory. It corresponds to one group of the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from osseo.errors import InputError
from osseo.solver.model import Value

from .schema import PLANNED, Column

# The values of the column `role`.
DEVELOPMENT = "development"
HELD_OUT = "held-out"

# The values of the column `status`.
PENDING = "pending"
DONE = "done"
FAILED = "failed"
REJECTED = "rejected"
"""The design cannot be built. That is no failure."""


@dataclass(eq=False)
class Rows:
    """A table with a row for each case, held as one array for each column."""

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Floats, or texts as objects. Each array is (rows,), or (rows, ...) for an output that has dimensions."""
    schema: dict[str, Column] = field(default_factory=dict)
    """The description of each column."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def add_column(self, name: str, values: np.ndarray, column: Column) -> None:
        """Add a column with its description."""
        self.columns[name] = values
        self.schema[name] = column

    def add_blank_column(self, name: str, example: object, column: Column) -> None:
        """Add a column for values of the example's type and shape, with NaN or empty text in every row."""
        if isinstance(example, str):
            values = np.full(len(self), "", object)
        else:
            values = np.full((len(self), *np.asarray(example).shape), np.nan)
        self.add_column(name, values, column)

    def remove_column(self, name: str) -> np.ndarray:
        """Remove a column, and return its values."""
        del self.schema[name]
        return self.columns.pop(name)

    def named(self, *kinds: str) -> list[str]:
        """Return the names of the columns of these kinds."""
        return [name for name, column in self.schema.items() if column.kind in kinds]

    def varied(self, *kinds: str) -> list[str]:
        """Return the names of the columns of these kinds, by default the parameters, that have several values."""
        names = self.named(*kinds) if kinds else self.named("parameter")
        return [name for name in names if len(np.unique(self[name])) > 1]

    def results(self) -> list[str]:
        """Return the names of the columns that workers fill."""
        return [name for name, column in self.schema.items() if column.kind not in PLANNED]

    def take(self, index: np.ndarray | slice, names: Iterable[str] | None = None) -> "Rows":
        """Return the rows that positions, a mask or a slice select, with the named columns or with all."""
        names = list(self.columns if names is None else names)
        return Rows({name: self[name][index] for name in names}, {name: self.schema[name] for name in names})

    def shallow_copy(self) -> "Rows":
        """Return a table of the same arrays, in which columns can be added, replaced or removed."""
        return Rows(dict(self.columns), dict(self.schema))

    def with_status(self, status: str) -> "Rows":
        """Return the rows that have this status."""
        return self.take(self["status"] == status)

    def parameters(self, index: np.ndarray | slice = slice(None)) -> list[dict[str, Value]]:
        """Return the parameters of each selected row, as a model takes them."""
        return as_records({name: self[name][index] for name in self.named("parameter")})

    def rescale(self, scale: str, loads: np.ndarray) -> None:
        """Carry the results to other loads, each by its `load_power`. That is exact for a linear model.

        `scale` names the parameter that multiplies the load, and `loads` is (rows,) its new values.
        """
        factors = loads / self[scale]
        self.columns[scale] = loads
        for name, column in self.schema.items():
            if column.load_power:
                self.columns[name] = (self[name].T * factors**column.load_power).T

    def flat(self) -> dict[str, np.ndarray]:
        """Return one-dimensional columns. An output with dimensions becomes `name_1`, `name_2` and so on.

        An entry that no row has is left out.
        """
        flat = {}
        for name, values in self.columns.items():
            if values.ndim == 1:
                flat[name] = values
                continue
            for index in np.ndindex(values.shape[1:]):
                entry = values[:, *index]
                if not np.isnan(entry).all():
                    flat[entry_name(name, index)] = entry
        return flat

    def same_plan(self, other: "Rows") -> bool:
        """Return whether both tables plan the same cases, and have come equally far with each."""
        planned = self.named(*PLANNED)
        if other.named(*PLANNED) != planned:
            return False
        progress = [name for name in ("status", "post_version") if name in self.columns]
        return all(
            self.schema[name] == other.schema[name] and _equal(self[name], other[name])
            for name in (*planned, *progress)
        )

    def find_case(self, wanted: str | int) -> int:
        """Return the position of a case, given its number counted from 1, its id, or the start of its id."""
        text = str(wanted).strip().lower()
        if text.isdecimal() and 1 <= int(text) <= len(self):
            return int(text) - 1
        matches = [position for position, case_id in enumerate(self["case_id"]) if case_id.startswith(text)]
        if len(matches) != 1:
            raise InputError(
                f"{len(matches) or 'no'} cases match {wanted!r}: give an id such as {self['case_id'][0]}, "
                f"or a number from 1 to {len(self)}"
            )
        return matches[0]


Groups = Mapping[str, Rows]
"""A whole store in memory, by the names of its groups."""


def entry_name(output: str, index: Sequence[int]) -> str:
    """Return the name that one entry of a list has in a flat table: `stress_2` for the index (1,) of `stress`."""
    return "_".join([output, *(str(position + 1) for position in index)])


def as_records(columns: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """Return columns of equal length as a dict of plain Python values for each row."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    both_floats = first.dtype == float and second.dtype == float
    return np.array_equal(first, second, equal_nan=both_floats)
