"""The second stage: train, validate, analyse and save the surrogate."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from ..files import current, replacing, replacing_folder, sync
from ..solver.user.source import short_hash
from ..surrogate.data import Dataset
from ..surrogate.settings import Study
from . import store as stores
from .driver import Driver
from .mesh_error import mesh_errors
from .simulate import provenance
from .spreadsheets import save_tables
from .store import Store

FOLDER, METRICS, STAGES = "surrogate", "metrics.json", ".stages"


@dataclass(frozen=True)
class Origin:
    """Where a dataset comes from."""

    name: str
    grouping: str
    mesh_errors: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_store(cls, store: Store) -> "Origin":
        return cls(store.attrs["model"], store.attrs["grouping"], _by_output(mesh_errors(store)))


def learn(data: Dataset, settings: Study, driver: Driver, origin: Origin) -> dict[str, Any]:
    """Returns the metrics. Nothing is redone for the same data and settings, nor any stage that had finished."""
    stages = Stages(driver, driver.folder / STAGES, data.fingerprint())
    fingerprint = digest([stages.key, settings.model_dump_json(), origin])
    if (metrics := read_metrics(driver.folder)) and metrics["fingerprint"] == fingerprint:
        return metrics
    from ..surrogate.analysis import study  # SciPy's statistics take a second to import

    training = study(data, settings, stages, stages.table)
    tables, summary = training.tables, training.tables["cv_summary"]
    scores = _by_output(summary[summary["selected"]].drop(columns=["model", "selected", "loss"]))
    metrics = {
        "fingerprint": fingerprint,
        "source": origin.name,
        "settings": settings.model_dump(mode="json"),
        "run": provenance(),
        "grouping": origin.grouping,
        "cases": len(data),
        "development_groups": len(set(data.groups[~data.held_out])),
        "held_out_groups": len(set(data.groups[data.held_out])),
        "flag_agreement_percent": tables["flag_recall"]["recall"].iloc[-1] if settings.screening else None,
        "outputs": {
            name: {
                "model": row.pop("model"),
                "unit": row.pop("unit"),
                "cv": scores[name],
                "holdout": row,
                "mesh_error": origin.mesh_errors.get(name),
            }
            for name, row in _by_output(tables["holdout"]).items()
        },
    }
    if not stores.exists(driver.folder):
        tables["data"] = pd.DataFrame(data.columns)
    with replacing_folder(driver.folder / FOLDER) as folder:
        training.surrogate.save(folder)
        (folder / METRICS).write_text(json.dumps(metrics, indent=1))
        for path in folder.iterdir():
            sync(path)
        save_tables(tables, folder)
    stages.tidy()
    return metrics


def read_metrics(folder: Path) -> dict[str, Any] | None:
    path = current(folder / FOLDER) / METRICS
    return json.loads(path.read_text()) if path.exists() else None


def digest(parts: object) -> str:
    return short_hash([__version__, parts])


def _by_output(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """With null for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).set_index("output").to_dict("index")


class Stages(Executor):
    """Keeps each finished stage's table on disk, and runs the others' tasks on the workers."""

    def __init__(self, driver: Driver, folder: Path, data: str) -> None:
        self.driver, self.folder, self.key, self.name = driver, folder, digest(data), "fitting"

    def table(self, name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
        path = self.folder / f"{self.key}-{digest([name, settings])}.parquet"
        if not path.exists():
            self.name = name
            table, self.name = compute(), "fitting"
            with replacing(path) as temporary:
                table.to_parquet(temporary, index=False)
        return pd.read_parquet(path)

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **_: Any) -> Iterator[Any]:  # type: ignore[override]
        return self.driver.map(self.name, function, *arguments)

    def tidy(self) -> None:
        """Remove the tables of other data."""
        for path in self.folder.iterdir():
            if not path.name.startswith(self.key):
                path.unlink()
