"""Published or measured values, set beside ours for the same designs."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.report_files import TABLES
from osseo.campaign.store.rows import CASES, DONE, Rows
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.grid import list_rows
from osseo.campaign.tabular.read import UserTable, read_table
from osseo.campaign.tabular.write import remove_table, save_tables
from osseo.errors import InputError
from osseo.notes import say
from osseo.solver.model import Parameter

NAME = "reference"
ROW_NUMBER = "case"
"""A name that no parameter or output can have"""


def read(plan: Plan) -> Rows:
    """Return the `[reference]` table's parameters and outputs under our names, and each row's number in the file."""
    rows, model = Rows(), plan.model
    if not (section := plan.config.reference):
        return rows
    parameters = plan.groups[CASES].named("parameter")
    units = {output.name: output.unit for output in model.outputs if not output.dimensions}
    if not units:  # a function's outputs are known only once it has run
        given = names.pair("name in reference.columns", parameters, section.columns).values()
        units = {name: "" for name in section.columns if name not in given}
    renamed = names.lookup_keys("name in reference.columns", section.columns, [*parameters, *units])
    columns = {name: renamed.get(name, name) for name in (*parameters, *units)}
    table = read_table(plan.home / Path(section.table).expanduser(), columns.values())
    found = {name: table.name(column) for name, column in columns.items() if name in renamed or table.has(column)}
    found = {name: column for name, column in found.items() if name in renamed or column not in renamed.values()}
    for name, column in found.items():
        if name in parameters:
            table.require_unit(column, model.parameter(name).unit)
            rows.add(name, _parameter_values(table, column, model.parameter(name)), "parameter")
        else:
            table.require_unit(column, units[name])
            rows.add(name, table.numbers(column), "output")
    varied = [name for name in plan.groups[CASES].varied() if name not in rows.columns]
    if varied or not (rows.named("output") and rows.named("parameter")):
        raise InputError(
            f"{section.table} has no column for {varied[0] if varied else 'any parameter or any output'}: "
            "name it in reference.columns"
        )
    rows.add(ROW_NUMBER, table.cells.index.to_numpy(), "identity")
    return rows


def _parameter_values(table: UserTable, column: str, parameter: Parameter) -> np.ndarray:
    cells = table.text(column) if parameter.levels else table.numbers(column)
    canonical = {}
    for cell in dict.fromkeys(cells.tolist()):
        try:
            level = names.lookup_level(parameter.name, cell, parameter.levels) if parameter.levels else cell
            canonical[cell] = parameter.canonical(level)
        except InputError as error:
            table.refuse(column, cells == cell, f"will not do: {error}")
    return np.array([canonical[cell] for cell in cells.tolist()], cells.dtype)


def _pair_designs(ours: Rows, theirs: Rows, keys: Sequence[str]) -> list[tuple[int, int]]:
    """Return the positions of our row and theirs, wherever both have the same values of the `keys`."""
    positions = defaultdict(list)
    for position, design in enumerate(_designs(theirs, keys)):
        positions[design].append(position)
    return [(own, other) for own, design in enumerate(_designs(ours, keys)) for other in positions.get(design, ())]


def _designs(rows: Rows, keys: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each row's values as text, with numbers to eight significant digits."""
    columns = []
    for name in keys:
        values = rows[name]
        if values.dtype != object:
            is_zero = np.abs(values) <= 1e-14 * np.abs(values).max()  # what steps of 0.1 leave of a zero
            values = np.char.mod("%.7e", np.where(is_zero, 0.0, values))
        columns.append(values.tolist())
    return [tuple(column[row] for column in columns) for row in range(len(rows))]


def compare(plan: Plan, store: Store, folder: Path) -> None:
    """Save the pairs of values, for the report."""
    remove_table(NAME, folder / TABLES)
    if not (len(theirs := read(plan)) and len(ours := store.read().with_status(DONE))):
        return
    keys = [name for name in theirs.named("parameter") if name != plan.model.scale]
    pairs = np.array(_pair_designs(ours, theirs, keys), int).reshape(-1, 2)
    if len(unmatched := np.delete(theirs[ROW_NUMBER], pairs[:, 1])):
        say(
            f"{len(unmatched):,} of the {len(theirs):,} rows of the reference table match no solved design, "
            f"and are not compared ({list_rows(unmatched)})"
        )
    ours, theirs = ours.take(pairs[:, 0]), theirs.take(pairs[:, 1])
    if plan.model.scale in theirs.columns:
        ours.rescale(str(plan.model.scale), theirs[str(plan.model.scale)])
    if len(pairs) < 2:
        raise InputError("the reference table needs values for at least two of the solved designs")
    outputs = names.lookup_keys(
        "output in reference.columns", {name: theirs[name] for name in theirs.named("output")}, ours.named("output")
    )
    parts = [
        pd.DataFrame({"output": name, "case_id": ours["case_id"], "reference": values, "solved": ours[name]})
        for name, values in outputs.items()
    ]
    save_tables({NAME: pd.concat(parts)}, folder / TABLES)
