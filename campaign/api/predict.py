"""Asking a saved surrogate. One design needs NumPy alone, so the command answers at once."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo import names
from osseo.campaign.store.edits import say_if_edited
from osseo.errors import InputError
from osseo.files import current
from osseo.surrogate.data import Input, by_full_name, unused
from osseo.surrogate.trained.saving import DESCRIPTION
from osseo.surrogate.trained.surrogate import Prediction, Surrogate

if TYPE_CHECKING:
    import pandas as pd

    from osseo.campaign.tabular.read import UserTable


def load(folder: str | Path) -> Surrogate:
    """From a campaign folder, or from its `surrogate` folder wherever that has been copied.

    In a campaign folder, a model that cannot build some of the designs in its space is asked about each.
    """
    folder = Path(folder)
    if ((place := current(folder / "surrogate")) / DESCRIPTION).is_file():
        surrogate = Surrogate.load(place)
        say_if_edited(folder)
        if not surrogate.can_reject:
            return surrogate
        from osseo.campaign.spec.rejecting import rejections_in

        return replace(surrogate, rejections=rejections_in(folder))
    if (folder / DESCRIPTION).is_file():
        return Surrogate.load(folder)
    raise InputError(
        f"{folder} holds no surrogate: make one with osseo train" if folder.is_dir() else f"no such folder: {folder}"
    )


def predict(surrogate: str | Path | Surrogate, design: Mapping[str, object] | None = None) -> dict[str, Any]:
    """One design's `inputs`, `outputs`, `intervals` and `flag`, and the inputs that are `outside` the trained space.

    `remarks` says why they are, and whether the cases were too few for the intervals' level.
    """
    surrogate = surrogate if isinstance(surrogate, Surrogate) else load(surrogate)
    result = surrogate.predict(design or {})
    remarks = [f"{finding}." for finding in result.findings]
    return {
        "inputs": {name: values.item() for name, values in result.inputs.items()},
        "outputs": {name: values.item() for name, values in result.outputs.items()},
        "intervals": {name: [low.item(), high.item()] for name, (low, high) in result.intervals.items()},
        "confidence": surrogate.confidence,
        **({name: values.item() for name, values in result.screening.items()} or {"flag": None}),
        "outside": list(result.outside),
        "remarks": [*remarks, surrogate.remark] if surrogate.remark else remarks,
    }


def predict_table(
    surrogate: str | Path | Surrogate, table: str | Path, fixed: Mapping[str, object] | None = None
) -> "pd.DataFrame":
    """The table's own columns, then each output with its interval. `fixed` gives inputs that it lacks.

    A column that has the name of one of the answer's stays as `NAME_given`.
    """
    import pandas as pd

    from osseo.campaign.tabular.read import read_table

    surrogate = surrogate if isinstance(surrogate, Surrogate) else load(surrogate)
    known = surrogate.input_names
    designs = by_full_name("input", fixed or {}, known)
    source = read_table(Path(table), known)
    paired = names.pair(f"column of {table}", known, (name for name in source.names if name not in surrogate.pipelines))
    columns = by_full_name("input", paired, known)
    for one in surrogate.inputs:
        if one.name in columns and one.name in designs:
            raise InputError(f"{one.name} is both a column of {table} and given as a value")
        if one.name in columns:
            designs[one.name] = _column(source, columns[one.name], one)
        elif one.name not in designs and one.varies:  # a misspelt column must not turn into a default
            raise InputError(
                f"{table} has no column {one.name!r}: add it, or give {one.name}=VALUE; "
                f"its columns are: {', '.join(source.names)}"
            )
    answers = tabulate(surrogate, surrogate.predict(designs), len(source.cells))
    others = source.cells.loc[:, [name not in columns.values() for name in source.names]].reset_index(drop=True)
    taken = {*answers, *others}
    renamed = {name: unused(f"{name}_given", taken) for name in others if name in answers}
    return pd.concat([others.rename(columns=renamed), answers], axis=1)


def _column(source: "UserTable", column: str, one: Input) -> np.ndarray:
    """Return an input's values in a table. An unknown level is refused with its row."""
    if not one.levels:
        source.require_unit(column, one.unit)
        return source.numbers(column)
    cells = source.text(column)
    for cell in dict.fromkeys(cells):
        try:
            one.checked(cell)
        except InputError:
            source.refuse(column, cells == cell, f"is not one of {', '.join(one.levels)}")
    return cells


def tabulate(surrogate: Surrogate, result: Prediction, count: int) -> "pd.DataFrame":
    """The inputs, each output with its interval, the flag, and the inputs that are `outside` the trained space."""
    import pandas as pd

    columns: dict[str, Any] = dict(result.inputs)
    for name, values in result.outputs.items():
        low, high = result.intervals[name]
        columns |= {name: values, surrogate.own_name(f"{name}_low"): low, surrogate.own_name(f"{name}_high"): high}
    outside = np.full(count, "", object)
    for name, mask in result.outside.items():
        rows = np.broadcast_to(mask, count)
        outside[rows] += np.where(outside[rows] == "", name, f", {name}").astype(object)
    columns |= {surrogate.own_name(name): values for name, values in (result.screening | {"outside": outside}).items()}
    return pd.DataFrame({name: np.broadcast_to(values, count) for name, values in columns.items()}, copy=False)
