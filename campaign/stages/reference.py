"""Comparing a campaign's results with published or measured values for the same designs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.spec.config import ReferenceSection
from osseo.campaign.spec.design_table import read_parameter
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.files.tables import remove_table, save_tables
from osseo.campaign.store.layout import REFERENCE_TABLE, TABLES
from osseo.campaign.store.rows import DONE, Rows
from osseo.campaign.store.schema import Column
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.grid import list_rows
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.notes import say

ROW_NUMBER = "case"
"""The column of each reference row's number in its file. No parameter or output can have this name."""


def read(plan: Plan) -> Rows:
    """Return the parameters and outputs of the `[reference]` table under the model's names, or no rows without one."""
    rows = Rows()
    section = plan.config.reference
    if section is None:
        return rows
    parameters = plan.cases.named("parameter")
    output_units = _output_units(plan, section)
    known = [*parameters, *output_units]
    renamed = names.lookup_keys("name in reference.columns", section.columns, known)
    table = read_table(plan.home / Path(section.table).expanduser(), [renamed.get(name, name) for name in known])
    for name, column in _find_columns(table, known, renamed).items():
        if name in parameters:
            rows.add_column(name, read_parameter(table, column, plan.model.parameter(name)), Column("parameter"))
        else:
            table.require_unit(column, output_units[name])
            rows.add_column(name, table.numbers(column), Column("output"))

    missing = [name for name in plan.cases.varied() if name not in rows.columns]
    if not (rows.named("output") and rows.named("parameter")):
        missing.append("any parameter or any output")
    if missing:
        raise InputError(f"{section.table} has no column for {missing[0]}: name it in reference.columns")
    rows.add_column(ROW_NUMBER, table.cells.index.to_numpy(), Column("identity"))
    return rows


def compare(plan: Plan, store: Store, folder: Path) -> None:
    """Pair each reference value with the solved one for the same design and load, and save the pairs for the report."""
    remove_table(REFERENCE_TABLE, folder / TABLES)
    reference = read(plan)
    if not len(reference):
        return
    solved = store.read().with_status(DONE)
    if not len(solved):
        return
    scale = plan.model.scale_parameter
    design_parameters = [name for name in reference.named("parameter") if name != scale]
    solved_positions, reference_positions = _match_designs(solved, reference, design_parameters)
    unmatched = np.delete(reference[ROW_NUMBER], reference_positions)
    if len(unmatched):
        say(
            f"{len(unmatched):,} of the {len(reference):,} rows of the reference table match no solved design, "
            f"and are not compared ({list_rows(unmatched)})"
        )
    if len(solved_positions) < 2:
        raise InputError("the reference table needs values for at least two of the solved designs")

    solved, reference = solved.take(solved_positions), reference.take(reference_positions)
    if scale and scale in reference.columns:
        solved.rescale(scale, reference[scale])
    reference_outputs = {name: reference[name] for name in reference.named("output")}
    reference_outputs = names.lookup_keys("output in reference.columns", reference_outputs, solved.named("output"))
    pairs = [
        pd.DataFrame({"output": name, "case_id": solved["case_id"], "reference": values, "solved": solved[name]})
        for name, values in reference_outputs.items()
    ]
    save_tables({REFERENCE_TABLE: pd.concat(pairs)}, folder / TABLES)


def _output_units(plan: Plan, section: ReferenceSection) -> dict[str, str]:
    """Return the unit of each output that can be compared."""
    declared = {output.name: output.unit for output in plan.model.outputs if not output.dimensions}
    if declared:
        return declared
    # A function's outputs are known only once it has run, so every name that is no parameter is taken for one.
    parameters = names.pair("name in reference.columns", plan.cases.named("parameter"), section.columns).values()
    return {name: "" for name in section.columns if name not in parameters}


def _find_columns(table: UserTable, known: Sequence[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """Return the table's column for each of the model's names that has one.

    A column that the user has assigned to one name in `reference.columns` does not also serve under its own name.
    """
    columns = {}
    for name in known:
        if name in renamed:
            columns[name] = table.name(renamed[name])
        elif table.has(name) and table.name(name) not in renamed.values():
            columns[name] = table.name(name)
    return columns


def _match_designs(solved: Rows, reference: Rows, parameters: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions in `solved` and in `reference` of every pair of rows that agree in the parameters."""
    reference_positions = defaultdict(list)
    for position, design in enumerate(_design_keys(reference, parameters)):
        reference_positions[design].append(position)
    in_solved, in_reference = [], []
    for position, design in enumerate(_design_keys(solved, parameters)):
        for match in reference_positions.get(design, ()):
            in_solved.append(position)
            in_reference.append(match)
    return np.array(in_solved, int), np.array(in_reference, int)


def _design_keys(rows: Rows, parameters: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each row's values as texts, with numbers to eight significant digits."""
    columns = []
    for name in parameters:
        values = rows[name]
        if values.dtype != object:
            is_zero = np.abs(values) <= 1e-14 * np.abs(values).max()  # Steps of 0.1 leave such a remainder at zero.
            values = np.char.mod("%.7e", np.where(is_zero, 0.0, values))
        columns.append(values.tolist())
    return [tuple(column[position] for column in columns) for position in range(len(rows))]
