"""The values that cases really have: some parameters are overridden, and some follow from others.

The column `UNUSED` lists, for each case, the parameters that have no effect in it.
"""

from collections.abc import Collection, Iterable

import numpy as np

from osseo.campaign.store.rows import REJECTED, Rows
from osseo.campaign.store.schema import UNUSED, Column
from osseo.errors import InputError
from osseo.solver.model import Model

_SEPARATOR = "/"
"""What stands between the names in a cell of `UNUSED`. No parameter may have it in its name."""


def add_values_in_effect(model: Model, rows: Rows) -> None:
    """Add the derived values and each case's unused parameters, and drop the defaults that no case uses."""
    if type(model).unused is Model.unused:  # The model overrides nothing, so a million cases need not be asked.
        return
    designs = rows.parameters()
    unused_by_case = [model.unused(design) for design in designs]
    for name in set(unused_by_case[0]).intersection(*unused_by_case):
        if name in model.defaults and (rows[name] == model.defaults[name]).all():
            rows.remove_column(name)

    derived_by_case = [model.derived(design) for design in designs]
    for parameter in model.parameters:
        name = parameter.name
        if name not in rows.columns and any(name in derived for derived in derived_by_case):
            values = [derived.get(name, np.nan) for derived in derived_by_case]
            dtype = object if parameter.levels else float
            rows.add_column(name, np.array(values, dtype), Column("derived", units=parameter.unit))

    stored = set(rows.named("parameter"))
    cells = [unused_cell(name for name in unused if name in stored) for unused in unused_by_case]
    if any(cells):
        rows.add_column(UNUSED, np.array(cells, object), Column("derived"))


def unused_cell(names: Iterable[str]) -> str:
    """Return the cell of `UNUSED` that lists these parameters."""
    return _SEPARATOR.join(names)


def without_unused(rows: Rows) -> Rows:
    """Return the rows with NaN, or empty text, for each value that has no effect in its case."""
    rows = rows.shallow_copy()
    if UNUSED not in rows.columns:
        return rows
    cells = rows.remove_column(UNUSED)
    for cell in set(cells.tolist()) - {""}:
        for name in rows.columns.keys() & cell.split(_SEPARATOR):
            blank = "" if rows[name].dtype == object else np.nan
            rows.columns[name] = np.where(cells == cell, blank, rows[name])
    return rows


def refuse_without_effect(given: Collection[str], cases: Rows) -> None:
    """Raise if a parameter that the user gave has no effect in any case."""
    if "status" in cases.columns:
        # A rejected case lists no parameter as unused, which would hide those that all solved cases list.
        cases = cases.take(cases["status"] != REJECTED)
    never_used: set[str] = set()
    if len(cases) and UNUSED in cases.columns:
        cells = set(cases[UNUSED].tolist())
        never_used = set(given).intersection(*(cell.split(_SEPARATOR) for cell in cells))
    for name in given:
        if name in never_used or name not in cases.named("parameter"):
            raise no_effect(name)


def no_effect(name: str) -> InputError:
    """Return the error for a parameter that the user gave, and that changes nothing."""
    return InputError(
        f"{name} has no effect in any case: another parameter overrides it, its part is absent, or the model never "
        "looks at it. Remove it."
    )
