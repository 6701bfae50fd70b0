"""Reading the values of a model's parameters from a user's table of designs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError, unknown
from osseo.notes import say
from osseo.solver.model import Model, Parameter

from .config import DesignSection

REMARKS = ("remark", "note", "comment")
"""Columns of a design table under these names, or their plurals, are left out."""


def read_design_table(section: DesignSection, home: Path, expected: Sequence[str]) -> UserTable | None:
    """Return the design's table, if it has one. Its path starts from `home`, and `expected` helps find its header."""
    if (section.method == "table") != (section.table is not None):
        raise InputError('design.method = "table" and design.table = "FILE" go together')
    if section.table is None:
        return None
    if isinstance(section.table, str):
        return read_table(home / Path(section.table).expanduser(), expected)
    rows = [{name: str(value) for name, value in row.items()} for row in section.table]
    return UserTable(Path("design.table"), pd.DataFrame(rows, index=range(1, len(rows) + 1)).fillna(""))


def is_remark(column: str) -> bool:
    """Return whether a column's name marks it as the user's own notes."""
    return names.loosely(column).removesuffix("s") in REMARKS


def read_parameters(model: Model, table: UserTable) -> dict[str, np.ndarray]:
    """Return the values of each parameter that the table has. Raise if any other column is not one of remarks."""
    known = [parameter.name for parameter in model.parameters]
    column_of = names.pair("column", known, table.names)
    for column in table.names:
        if column in column_of.values():
            continue
        if not is_remark(column):
            problem = unknown(f"parameter of {model.name}", column, known)
            raise InputError(f"{table.path}: {problem} (to leave a column out, remove it or name it 'remarks')")
        say(f"{table.path}: the column {column!r} is left out.")
    return {name: read_parameter(table, column, model.parameter(name)) for name, column in column_of.items()}


def read_parameter(table: UserTable, column: str, parameter: Parameter) -> np.ndarray:
    """Return (rows,) a parameter's canonical values from one column. A bad value is refused with its rows."""
    table.require_unit(column, parameter.unit)
    cells = table.text(column) if parameter.levels else table.numbers(column)
    canonical = {}
    for cell in dict.fromkeys(cells.tolist()):
        try:
            canonical[cell] = parameter.canonical(cell)
        except InputError as error:
            table.refuse(column, cells == cell, f"will not do: {error}")
    return np.array([canonical[cell] for cell in cells.tolist()], cells.dtype)
