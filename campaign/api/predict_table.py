"""`osseo.predict_table`: asking a surrogate about every design in a user's table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.tabular.predictions import tabulate
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.surrogate.data import Input, by_full_name, unused
from osseo.surrogate.trained.surrogate import Surrogate

from .load import load


def predict_table(
    surrogate: str | Path | Surrogate, table: str | Path, fixed: Mapping[str, object] | None = None
) -> pd.DataFrame:
    """Predict the outputs of every design in a table, each with its interval.

    Args:
        surrogate: A campaign folder, a copy of its `surrogate` folder, or what `osseo.load` has returned.
        table: A CSV, TSV, xlsx or Parquet file with a row for each design.
        fixed: The values of inputs that the table has no column for. Every input that varied in training must be in
            the table or here.

    Returns:
        A data frame with a row for each design. It starts with the table's columns that are no inputs. Then come the
        inputs, each output with `NAME_low` and `NAME_high`, the flag if there is one, and `outside`, which lists the
        inputs that lie outside the trained space. A column of the table whose name the answer needs becomes
        `NAME_given`.

    Raises:
        InputError: If there is no surrogate, the table cannot be read, or an input is missing, invalid or given twice.

    Example:
        >>> answers = osseo.predict_table("runs/quickstart", "designs.csv", {"load": 200})
        >>> answers[answers["outside"] == ""]
    """
    if isinstance(table, pd.DataFrame):
        raise InputError("predict_table takes a file: for a data frame, use osseo.load(folder).predict(dict(table))")
    if not isinstance(surrogate, Surrogate):
        surrogate = load(surrogate)
    spellings = surrogate.input_names
    designs = by_full_name("input", fixed or {}, spellings)
    source = read_table(Path(table), spellings)
    not_outputs = [name for name in source.names if name not in surrogate.pipelines]
    column_of = by_full_name("input", names.pair(f"column of {table}", spellings, not_outputs), spellings)
    for space in surrogate.inputs:
        if space.name in column_of:
            if space.name in designs:
                raise InputError(f"{space.name} is both a column of {table} and given as a value")
            designs[space.name] = _read_input(source, column_of[space.name], space)
        elif space.name not in designs and space.varies:  # A misspelt column must not turn into a default.
            raise InputError(
                f"{table} has no column {space.name!r}: add it, or give {space.name}=VALUE; "
                f"its columns are: {', '.join(source.names)}"
            )
    answers = tabulate(surrogate, surrogate.predict(designs), len(source.cells))

    is_passed_on = [name not in column_of.values() for name in source.names]
    passed_on = source.cells.loc[:, is_passed_on].reset_index(drop=True)
    taken = {*answers, *passed_on}
    renamed = {name: unused(f"{name}_given", taken) for name in passed_on if name in answers}
    return pd.concat([passed_on.rename(columns=renamed), answers], axis=1)


def _read_input(table: UserTable, column: str, space: Input) -> np.ndarray:
    """Return an input's values from one column of a table. An unknown level is refused with its rows."""
    if not space.levels:
        table.require_unit(column, space.unit)
        return table.numbers(column)
    cells = table.text(column)
    for cell in dict.fromkeys(cells):
        try:
            space.checked(cell)
        except InputError:
            table.refuse(column, cells == cell, f"is not one of {', '.join(space.levels)}")
    return cells
