"""Reading a Parquet file, whose columns have names and types already."""

from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.tabular.header import ExpectedNames, name_columns
from osseo.campaign.tabular.table import UserTable


def read_parquet(path: Path, expected: ExpectedNames) -> UserTable:
    """Read a Parquet file. An index that has a name becomes a column, and the rows are numbered from 1."""
    cells = pd.read_parquet(path)
    has_named_index = any(cells.index.names)
    cells = cells.reset_index(drop=not has_named_index).rename(columns=str)
    for name in cells.select_dtypes("category"):
        cells[name] = np.asarray(cells[name])
    for name in cells.select_dtypes(["object", "string"]):
        if pd.api.types.infer_dtype(cells[name]) == "string":
            cells[name] = cells[name].astype("string[pyarrow]").fillna("").str.strip()
    columns = name_columns(path, list(cells.columns), [""] * len(cells.columns), expected)
    column_names = [column.name for column in columns]
    cells = cells.set_axis(cells.index + 1).set_axis(column_names, axis="columns")
    return UserTable(path, cells, expected.rejoined(column_names), units=dict(columns))
