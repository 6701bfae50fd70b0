"""Saving, loading and removing the tables in a campaign folder.

A campaign keeps each of its tables twice: as `NAME.csv` for people, and as `parquet/NAME.parquet`, which keeps the
columns' types. A CSV file that has no such twin is the user's, and is never replaced or removed.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from osseo.campaign.tabular.write import write_table
from osseo.errors import InputError


def save_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Write each of a campaign's tables as CSV and as Parquet. Remove the files of a table that has no rows."""
    for name, table in tables.items():
        if len(table) == 0:
            remove_table(name, folder)
            continue
        csv_path, parquet_path = _table_paths(name, folder)
        if csv_path.exists() and not parquet_path.exists():
            raise InputError(f"{csv_path} is not Osseo's, and a table of Osseo's needs that name: move it")
        write_table(table, parquet_path)
        write_table(table, csv_path)


def remove_table(name: str, folder: Path) -> None:
    """Remove both files of a campaign's table, if Osseo wrote it."""
    csv_path, parquet_path = _table_paths(name, folder)
    if parquet_path.exists():
        csv_path.unlink(missing_ok=True)
        parquet_path.unlink()


def load_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """Return all tables that `save_tables` wrote to a folder, by name."""
    return {path.stem: pd.read_parquet(path) for path in folder.glob("parquet/*.parquet")}


def _table_paths(name: str, folder: Path) -> tuple[Path, Path]:
    return folder / f"{name}.csv", folder / "parquet" / f"{name}.parquet"
