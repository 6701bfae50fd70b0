"""The second stage: train, validate, analyse and save the surrogate."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from osseo import __version__
from osseo.campaign.runtime.driver import Driver
from osseo.campaign.store import surrogate_folder, zarr_store
from osseo.campaign.store.derived import remove_derived
from osseo.campaign.store.mesh_error import mesh_errors
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.write import save_tables
from osseo.files import replacing
from osseo.hashing import short_hash
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study

from .solving.simulate import provenance

STAGES = ".stages"


@dataclass(frozen=True)
class Origin:
    """Where a dataset comes from."""

    name: str
    grouping: str
    mesh_errors: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = field(default=None, repr=False)
    """The table or campaign folder, unless that is the folder that the surrogate goes to"""

    @classmethod
    def of_store(cls, store: Store) -> "Origin":
        return cls(store.attrs["model"], store.attrs["grouping"], _by_output(mesh_errors(store)))


def learn(data: Dataset, settings: Study, driver: Driver, origin: Origin) -> dict[str, Any]:
    """Returns the metrics. Nothing is redone for the same data and settings, nor any stage that had finished."""
    stages = Stages(driver, driver.folder / STAGES, data.fingerprint())
    fingerprint = digest([stages.key, settings.model_dump_json(), origin])
    if (metrics := surrogate_folder.metrics_if_whole(driver.folder)) and metrics["fingerprint"] == fingerprint:
        return metrics
    if origin.file:  # what was derived from the table's earlier content
        remove_derived(driver.folder, keep_surrogate=True)
    from osseo.surrogate.analysis import study  # SciPy's statistics take a second to import

    with threadpool_limits(1):  # the driver's products are small, and more threads only wait for each other
        training = study(data, settings, stages, stages.table)
    tables, summary, tested = training.tables, training.tables["cv_summary"], training.trial.rows
    scores = _by_output(summary[summary["selected"]].drop(columns=["model", "selected", "loss"]))
    metrics = {
        "fingerprint": fingerprint,
        "source": origin.name,
        "source_file": origin.file and os.path.relpath(origin.file.resolve(), driver.folder),
        "settings": settings.model_dump(mode="json"),
        "run": provenance(),
        "grouping": data.grouping or origin.grouping,
        **training.summary,
        "cases": len(data),
        "development_groups": len(set(training.fitted.groups)),
        "held_out_groups": len(set(tested.groups[tested.held_out])),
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
    if not zarr_store.exists(driver.folder):
        tables["data"] = pd.DataFrame(data.columns)
    with surrogate_folder.writing(driver.folder, metrics) as folder:
        training.surrogate.save(folder)
        save_tables(tables, folder)
    stages.tidy()
    return metrics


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
        with suppress(OSError, ValueError):
            return pd.read_parquet(path, page_checksum_verification=True)
        self.name = name
        table, self.name = compute(), "fitting"
        with replacing(path) as temporary:
            table.to_parquet(temporary, index=False, write_page_checksum=True)
        return pd.read_parquet(path)

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **_: Any) -> Iterator[Any]:  # type: ignore[override]
        return self.driver.map(self.name, function, *arguments)

    def tidy(self) -> None:
        """Remove the tables of other data."""
        for path in self.folder.glob("*.parquet"):
            if not path.name.startswith(self.key):
                path.unlink()
