"""All that a report draws on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from osseo.campaign.runtime.status import Status, status
from osseo.campaign.stages.datasets import default_outputs
from osseo.campaign.store import zarr_store
from osseo.campaign.store.deformations import beyond_linear_cases
from osseo.campaign.store.in_effect import without_unused
from osseo.campaign.store.report_files import TABLES
from osseo.campaign.store.rows import DONE, UNUSED, Rows
from osseo.campaign.store.surrogate_folder import FOLDER, read_metrics
from osseo.campaign.tabular.write import load_tables
from osseo.files import current
from osseo.surrogate.trained.surrogate import Surrogate

from .blocks import Table

MOST_OUTPUTS = 12
"""Figures show this many outputs, and the tables' files all."""
_SHOWN_KINDS = ("parameter", "derived", "check", "solver", "mesh", "timing")
_SHOWN_COLUMNS = ("case_id", "mesh_id", "status", "field_bytes", UNUSED)


@dataclass(frozen=True, eq=False)
class Material:
    folder: Path
    store: zarr_store.Store | None
    status: Status | None
    cases: Rows
    """Those that are done, with the columns that the report shows"""
    metrics: dict[str, Any] | None
    surrogate: Surrogate | None
    tables: dict[str, pd.DataFrame]
    made: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that the report itself has made, to be saved"""

    @classmethod
    def read(cls, folder: Path) -> "Material":
        store, metrics = zarr_store.Store(folder) if zarr_store.exists(folder) else None, read_metrics(folder)
        return cls(
            folder,
            store,
            status(folder) if store else None,
            _solved_cases(store, metrics) if store else Rows(),
            metrics,
            Surrogate.load(current(folder / FOLDER)) if metrics else None,
            load_tables(folder / TABLES) | load_tables(current(folder / FOLDER)),
        )

    @property
    def title(self) -> str:
        return self.folder.name

    @property
    def outputs(self) -> list[str]:
        return list(self.metrics["outputs"]) if self.metrics else default_outputs(self.cases)

    @cached_property
    def beyond_linear(self) -> pd.DataFrame:
        """The cases that are too large for linear theory."""
        return beyond_linear_cases(self.store) if self.store else pd.DataFrame()

    def drawn(self, name: str) -> pd.DataFrame:
        """A table's rows for the outputs that figures show."""
        table = self.tables[name]
        return table[table["output"].isin(table["output"].unique()[:MOST_OUTPUTS])]

    def saved(self, name: str, caption: str, columns: Mapping[str, str] | None = None) -> Table:
        """One of the surrogate's tables."""
        return Table.of(caption, self.tables[name], columns, f"{FOLDER}/{name}.csv")

    def new(self, name: str, frame: pd.DataFrame, caption: str, columns: Mapping[str, str] | None = None) -> Table:
        self.made[name] = frame
        return Table.of(caption, frame, columns, f"{TABLES}/{name}.csv")


def _solved_cases(store: zarr_store.Store, metrics: Mapping[str, Any] | None) -> Rows:
    stored = store.headings()
    wanted = {
        *stored.named(*_SHOWN_KINDS),
        *_SHOWN_COLUMNS,
        *(metrics["outputs"] if metrics else default_outputs(stored)),
    }
    cases = store.read(names=wanted & stored.labels.keys())
    done = cases["status"] == DONE
    for name in cases.columns:  # one at a time, so that they are never all held twice
        cases.columns[name] = cases[name][done]
    return without_unused(cases)
