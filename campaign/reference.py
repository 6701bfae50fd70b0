"""Published or measured values, set beside ours for the same designs."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from .plan import Plan
from .report import TABLES
from .rows import CASES, DONE, Rows
from .spreadsheets import remove_table, save_tables
from .store import Store
from .tables import read_table

NAME = "reference"


def read(plan: Plan) -> Rows:
    """The `[reference]` table's parameters and outputs, under our names."""
    rows, model = Rows(), plan.model
    if not (section := plan.config.reference):
        return rows
    parameters = plan.groups[CASES].named("parameter")
    outputs = [output.name for output in model.outputs if not output.dimensions] or list(
        section.columns.keys() - parameters
    )
    for name in section.columns.keys() - {*parameters, *outputs}:
        raise unknown("name in reference.columns", name, [*parameters, *outputs])
    columns = {name: section.columns.get(name, name) for name in (*parameters, *outputs)}
    table = read_table(plan.home / Path(section.table).expanduser(), columns.values())
    for name, column in columns.items():
        if name in parameters and (table.has(column) or name in section.columns):
            rows.add(
                name,
                np.array([model.parameter(name).canonical(one) for one in table.values(column).tolist()]),
                "parameter",
            )
        elif table.has(column) or name in section.columns:
            rows.add(name, table.numbers(column), "output")
    varied = [name for name in plan.groups[CASES].varied() if name not in rows.columns]
    if varied or not (rows.named("output") and rows.named("parameter")):
        raise InputError(
            f"{section.table} has no column for {varied[0] if varied else 'any parameter or any output'}: "
            "name it in reference.columns"
        )
    return rows


def compare(plan: Plan, store: Store, folder: Path) -> None:
    """Save the pairs of values, for the report."""
    remove_table(NAME, folder / TABLES)
    if not (len(theirs := read(plan)) and len(ours := store.read().with_status(DONE))):
        return
    keys = [name for name in theirs.named("parameter") if name != plan.model.scale]
    left, right = (
        pd.DataFrame({name: rows[name] for name in keys}).round(9).assign(**{"/": range(len(rows))})
        for rows in (ours, theirs)
    )
    pairs = left.merge(right, on=keys)
    ours, theirs = ours.take(pairs["/_x"].to_numpy()), theirs.take(pairs["/_y"].to_numpy())
    if plan.model.scale in theirs.columns:
        ours.rescale(str(plan.model.scale), theirs[str(plan.model.scale)])
    if len(pairs) < 2 or not set(theirs.named("output")) <= ours.columns.keys():
        raise InputError(
            "the reference table needs outputs that the model gives, for at least two of the solved designs"
        )
    parts = [
        pd.DataFrame({"output": name, "case_id": ours["case_id"], "reference": theirs[name], "solved": ours[name]})
        for name in theirs.named("output")
    ]
    save_tables({NAME: pd.concat(parts)}, folder / TABLES)
