"""This module reads from a campaign folder everything that the report draws on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from osseo.campaign.metrics import Metrics
from osseo.campaign.runtime.status import Status, status
from osseo.campaign.stages.datasets import default_outputs
from osseo.campaign.store import zarr_store
from osseo.campaign.store.checks.deformations import beyond_linear_cases
from osseo.campaign.store.checks.in_effect import without_unused
from osseo.campaign.store.files.surrogate_folder import read_metrics
from osseo.campaign.store.files.tables import load_tables
from osseo.campaign.store.layout import SURROGATE, TABLES
from osseo.campaign.store.rows import DONE, Rows
from osseo.campaign.store.schema import UNUSED
from osseo.files import readable_folder
from osseo.surrogate.tables import NamedTables, StudyTables
from osseo.surrogate.trained.surrogate import Surrogate

MOST_OUTPUTS = 12
"""Figures show this many outputs, and the tables' files have them all."""
_SHOWN_KINDS = ("parameter", "derived", "check", "solver", "mesh", "timing")
_SHOWN_COLUMNS = ("case_id", "mesh_id", "status", "field_bytes", UNUSED)


@dataclass(frozen=True, eq=False)
class SolveTables(NamedTables):
    """The tables that the solving of a campaign may leave for the report."""

    convergence: pd.DataFrame | None = None
    """The outputs of a convergence sweep on each mesh."""
    convergence_estimates: pd.DataFrame | None = None
    """The sweep's observed order and extrapolated value, for each case and output."""
    audit_meshes: pd.DataFrame | None = None
    """The statistics of finer meshes that were made but not solved."""
    reference: pd.DataFrame | None = None
    """The solved values next to those of the user's reference table."""


@dataclass(frozen=True, eq=False)
class Sources:
    """The content of a campaign folder. It has a store, a surrogate, or both."""

    folder: Path
    store: zarr_store.Store | None
    status: Status | None
    cases: Rows
    """The cases that are done, with the columns that the report shows."""
    solve_tables: SolveTables
    metrics: Metrics | None
    surrogate: Surrogate | None
    study_tables: StudyTables

    @classmethod
    def read(cls, folder: Path) -> "Sources":
        """Read a campaign folder."""
        store = zarr_store.Store(folder) if zarr_store.exists(folder) else None
        metrics = read_metrics(folder)
        return cls(
            folder=folder,
            store=store,
            status=status(folder) if store else None,
            cases=_solved_cases(store, metrics) if store else Rows(),
            solve_tables=SolveTables.from_names(load_tables(folder / TABLES)),
            metrics=metrics,
            surrogate=Surrogate.load(readable_folder(folder / SURROGATE)) if metrics else None,
            study_tables=StudyTables.from_names(load_tables(readable_folder(folder / SURROGATE))),
        )

    @property
    def outputs(self) -> list[str]:
        """The outputs that the report is about."""
        return _reported_outputs(self.cases, self.metrics)

    @cached_property
    def beyond_linear(self) -> pd.DataFrame:
        """The cases whose deformation is too large for linear theory."""
        return beyond_linear_cases(self.store) if self.store else pd.DataFrame()


def drawn_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table's rows for the first outputs, as many as a figure shows."""
    return table[table["output"].isin(table["output"].unique()[:MOST_OUTPUTS])]


def _reported_outputs(cases: Rows, metrics: Metrics | None) -> list[str]:
    return list(metrics.outputs) if metrics else default_outputs(cases)


def _solved_cases(store: zarr_store.Store, metrics: Metrics | None) -> Rows:
    stored = store.headings()
    wanted = {*stored.named(*_SHOWN_KINDS), *_SHOWN_COLUMNS, *_reported_outputs(stored, metrics)}
    cases = store.read(names=wanted & stored.schema.keys())
    done = cases["status"] == DONE
    for name in cases.columns:  # They are filtered one at a time, so that they are never all held twice.
        cases.columns[name] = cases[name][done]
    return without_unused(cases)
