"""The second stage: train, validate and save the surrogate."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from ..files import current, replacing, replacing_folder, sync
from ..surrogate.data import Dataset
from ..surrogate.settings import SurrogateSettings
from ..surrogate.training import train
from .driver import Driver
from .spreadsheets import write_table

FOLDER, METRICS, STAGES = "surrogate", "metrics.json", ".stages"


def learn(
    data: Dataset, settings: SurrogateSettings, driver: Driver, grouping: str, mesh_errors: pd.DataFrame | None = None
) -> dict[str, Any]:
    """Returns the metrics. Nothing is redone for the same data and settings, nor any stage that had finished."""
    mesh = {} if mesh_errors is None else {row.pop("output"): row for row in _records(mesh_errors)}
    stages = _Stages(driver, __version__, data.fingerprint(), settings.model_dump_json())
    if (metrics := read_metrics(driver.folder)) and metrics["fingerprint"] == stages.run(mesh):
        return metrics
    training = train(data, settings, stages, stages.table)
    summary, holdout = training.tables["cv_summary"], training.tables["holdout"]
    scores = {
        row.pop("output"): row
        for row in _records(summary[summary["selected"]].drop(columns=["model", "selected", "loss"]))
    }
    metrics = {
        "fingerprint": stages.run(mesh),
        "settings": settings.model_dump(mode="json"),
        "grouping": grouping,
        "cases": len(data),
        "development_groups": len(set(data.groups[~data.held_out])),
        "held_out_groups": len(set(data.groups[data.held_out])),
        "outputs": {
            (name := row.pop("output")): {
                "model": row.pop("model"),
                "unit": row.pop("unit"),
                "cv": scores[name],
                "holdout": row,
                "mesh_error": mesh.get(name),
            }
            for row in _records(holdout)
        },
    }
    with replacing_folder(driver.folder / FOLDER) as folder:
        training.surrogate.save(folder)
        (folder / METRICS).write_text(json.dumps(metrics, indent=1))
        for name, table in training.tables.items():
            write_table(table, folder / f"{name}.csv")
        for path in folder.iterdir():
            sync(path)
    stages.tidy()
    return metrics


def read_metrics(folder: Path) -> dict[str, Any] | None:
    path = current(folder / FOLDER) / METRICS
    return json.loads(path.read_text()) if path.exists() else None


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With null for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


class _Stages(Executor):
    """Keeps each finished stage's table on disk, and runs the others' tasks on the workers with a progress bar."""

    def __init__(self, driver: Driver, *decisive: str) -> None:
        self.driver, self.key, self.name = driver, _digest(decisive), "fitting"
        self.folder = driver.folder / STAGES

    def run(self, more: object) -> str:
        return _digest([self.key, more])

    def table(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        path = self.folder / f"{self.key}-{name}.parquet"
        if not path.exists():
            self.name = name
            table, self.name = compute(), "fitting"
            with replacing(path) as temporary:
                table.to_parquet(temporary)
        return pd.read_parquet(path)

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **_: Any) -> Iterator[Any]:  # type: ignore[override]
        lists = [list(values) for values in arguments]
        self.driver.progress.begin(self.name, len(lists[0]))
        for result in self.driver.pool().map(function, *lists):
            self.driver.progress.advance()
            yield result

    def tidy(self) -> None:
        for path in self.folder.iterdir():
            if not path.name.startswith(self.key):
                path.unlink()


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
