"""Predictions as a table, in the form that `predict_table` and `optimize` both return."""

import numpy as np
import pandas as pd

from osseo.surrogate.trained.surrogate import Prediction, Surrogate


def tabulate(surrogate: Surrogate, prediction: Prediction, rows: int) -> pd.DataFrame:
    """Return the inputs, each output with its interval, the screening, and the inputs `outside` the trained space."""
    columns = dict(prediction.inputs)
    for name, values in prediction.outputs.items():
        low, high = prediction.intervals[name]
        columns[name] = values
        columns[surrogate.own_name(f"{name}_low")] = low
        columns[surrogate.own_name(f"{name}_high")] = high
    for name, values in prediction.screening.items():
        columns[surrogate.own_name(name)] = values
    columns[surrogate.own_name("outside")] = _outside_cells(prediction, rows)
    return pd.DataFrame({name: np.broadcast_to(values, rows) for name, values in columns.items()}, copy=False)


def _outside_cells(prediction: Prediction, rows: int) -> np.ndarray:
    """Return (rows,) the names of the inputs that are outside the trained space, separated by commas."""
    cells = np.full(rows, "", object)
    for name, mask in prediction.outside.items():
        is_outside = np.broadcast_to(mask, rows)
        cells[is_outside] += np.where(cells[is_outside] == "", name, f", {name}").astype(object)
    return cells
