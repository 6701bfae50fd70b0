"""The values that cases really have: some parameters are overridden, and some follow from others."""

from collections.abc import Collection, Sequence

import numpy as np

from osseo.errors import InputError
from osseo.solver.model import Model

from .rows import REJECTED, UNUSED, Rows


def add_values_in_effect(model: Model, rows: Rows) -> None:
    """Add the derived values and each case's unused parameters, and drop the defaults that no case uses."""
    if type(model).unused is Model.unused:
        return
    designs = rows.parameters()
    unused = [model.unused(p) for p in designs]
    for name in set(unused[0]).intersection(*unused):
        if name in model.defaults and (rows[name] == model.defaults[name]).all():
            del rows.columns[name], rows.labels[name]
    derived = [model.derived(p) for p in designs]
    for parameter in model.parameters:
        if parameter.name not in rows.columns and any(parameter.name in own for own in derived):
            values = np.array(
                [own.get(parameter.name, np.nan) for own in derived], object if parameter.levels else float
            )
            rows.add(parameter.name, values, "derived", units=parameter.unit)
    parameters = rows.named("parameter")
    listed = np.array([listing([name for name in own if name in parameters]) for own in unused], object)
    if listed.any():
        rows.add(UNUSED, listed, "derived")


def listing(unused: Sequence[str]) -> str:
    """No name of a parameter holds a slash."""
    return "/".join(unused)


def without_unused(rows: Rows) -> Rows:
    """Return the rows with NaN, or empty text, for each value that has no effect in its case."""
    rows = rows.take(slice(None))
    if UNUSED not in rows.columns:
        return rows
    listed = rows.columns.pop(UNUSED)
    del rows.labels[UNUSED]
    for text in set(listed.tolist()) - {""}:
        for name in rows.columns.keys() & text.split("/"):
            rows.columns[name] = np.where(listed == text, "" if rows[name].dtype == object else np.nan, rows[name])
    return rows


def refuse_without_effect(given: Collection[str], cases: Rows) -> None:
    """Raise if a parameter that the user gave has no effect in any case."""
    if "status" in cases.columns:
        cases = cases.take(cases["status"] != REJECTED)  # a case that is not solved lists none, as it might use any
    listings = set(cases[UNUSED].tolist()) if len(cases) and UNUSED in cases.columns else {""}
    never_used = set(given).intersection(*(text.split("/") for text in listings))
    for name in given:
        if name in never_used or name not in cases.named("parameter"):
            raise no_effect(name)


def no_effect(name: str) -> InputError:
    return InputError(
        f"{name} has no effect in any case: another parameter overrides it, its part is absent, or the model never "
        "looks at it. Remove it."
    )
