"""Asking a saved surrogate. One design needs NumPy alone, so the command answers at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..files import current
from ..surrogate.surrogate import DESCRIPTION, Prediction, Surrogate

if TYPE_CHECKING:
    import pandas as pd


def load(folder: str | Path) -> Surrogate:
    """From a campaign folder, or from its `surrogate` folder wherever that has been copied."""
    folder = Path(folder)
    for place in (current(folder / "surrogate"), folder):
        if (place / DESCRIPTION).is_file():
            return Surrogate.load(place)
    raise InputError(
        f"{folder} holds no surrogate: make one with osseo train" if folder.is_dir() else f"no such folder: {folder}"
    )


def predict(surrogate: str | Path | Surrogate, design: Mapping[str, object] | None = None) -> dict[str, Any]:
    """One design's `inputs`, `outputs`, `intervals` and `flag`, and the inputs that are `outside` the trained space."""
    surrogate = surrogate if isinstance(surrogate, Surrogate) else load(surrogate)
    result = surrogate.predict(design or {})
    return {
        "inputs": {name: values.item() for name, values in result.inputs.items()},
        "outputs": {name: values.item() for name, values in result.outputs.items()},
        "intervals": {name: [low.item(), high.item()] for name, (low, high) in result.intervals.items()},
        "confidence": surrogate.confidence,
        **({name: values.item() for name, values in result.screening.items()} or {"flag": None}),
        "outside": list(result.outside),
    }


def predict_table(
    surrogate: str | Path | Surrogate, table: str | Path, fixed: Mapping[str, object] | None = None
) -> "pd.DataFrame":
    """The table's own columns, then each output with its interval. `fixed` gives inputs that it lacks.

    A column that has an output's name stays as `NAME_given`.
    """
    import pandas as pd

    from .tables import read_table, spelling

    surrogate = surrogate if isinstance(surrogate, Surrogate) else load(surrogate)
    designs: dict[str, Any] = {surrogate.input(name).name: value for name, value in (fixed or {}).items()}
    source = read_table(Path(table), [one.name for one in surrogate.inputs])
    for one in surrogate.inputs:
        if source.has(one.name) and one.name in designs:
            raise InputError(f"{one.name} is both a column of {table} and given as a value")
        if source.has(one.name) and one.levels:
            designs[one.name] = cells = source.text(one.name)
            known = {level.casefold() for level in one.levels}
            wrong = [cell for cell in set(cells) if cell.casefold() not in known]
            source.refuse(one.name, pd.Series(cells).isin(wrong).to_numpy(), f"is not one of {', '.join(one.levels)}")
        elif source.has(one.name):
            designs[one.name] = source.numbers(one.name)
        elif one.name not in designs and one.varies:  # a misspelt column must not turn into a default
            raise InputError(
                f"{table} has no column {one.name!r}: add it, or give {one.name}=VALUE; "
                f"its columns are: {', '.join(source.names)}"
            )
    answers = tabulate(surrogate.predict(designs), len(source.cells))
    inputs = {spelling(one.name) for one in surrogate.inputs}
    others = source.cells.loc[:, [spelling(name) not in inputs for name in source.names]].reset_index(drop=True)
    return pd.concat(
        [others.rename(columns=lambda name: f"{name}_given" if name in answers else name), answers], axis=1
    )


def tabulate(result: Prediction, count: int) -> "pd.DataFrame":
    """The inputs, each output with its interval, the flag, and the inputs that are `outside` the trained space."""
    import pandas as pd

    columns: dict[str, Any] = dict(result.inputs)
    for name, values in result.outputs.items():
        columns |= {name: values, f"{name}_low": result.intervals[name][0], f"{name}_high": result.intervals[name][1]}
    outside = np.full(count, "", object)
    for name, mask in result.outside.items():
        rows = np.broadcast_to(mask, count)
        outside[rows] += np.where(outside[rows] == "", name, f", {name}").astype(object)
    columns |= result.screening | {"outside": outside}
    return pd.DataFrame({name: np.broadcast_to(values, count) for name, values in columns.items()}, copy=False)
