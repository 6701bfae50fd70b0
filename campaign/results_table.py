"""The columns of a user's table of finished results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from .tables import read_table

MOST_INPUTS = 100


@dataclass(frozen=True, eq=False)
class ResultsTable:
    """Equally long columns under the file's own names: floats, or text as objects."""

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    group: np.ndarray | None
    """The text of the column that the user named as the group"""


def read_results(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None) -> ResultsTable:
    table = read_table(path, [*inputs, *outputs, *filter(None, [group])])
    if not (inputs and outputs):
        raise InputError(
            f"name the inputs and outputs of {path}, as in --inputs A,B --outputs C,D; "
            f"its columns are: {', '.join(table.names)}"
        )
    names = [table.name(name) for name in (*inputs, *outputs)]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"the column {name!r} is named twice among the inputs and outputs")
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"there are {len(inputs)} inputs, and the limit is {MOST_INPUTS}")
    input_names, output_names = names[: len(inputs)], names[len(inputs) :]
    return ResultsTable(
        {name: _one_spelling(table.values(name)) for name in input_names},
        {name: table.numbers(name) for name in output_names},
        _one_spelling(table.text(group)) if group else None,
    )


def _one_spelling(values: np.ndarray) -> np.ndarray:
    """Text that differs only in letter case takes its first spelling."""
    first: dict[str, str] = {}
    return (
        np.array([first.setdefault(text.casefold(), text) for text in values], object)
        if values.dtype == object
        else values
    )
