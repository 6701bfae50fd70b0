"""This is the second stage of a campaign. It trains, validates and analyses the surrogate, and saves it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

from osseo.campaign.metrics import Metrics, OutputMetrics
from osseo.campaign.runtime.driver import Driver
from osseo.campaign.store import zarr_store
from osseo.campaign.store.checks.mesh_error import mesh_errors
from osseo.campaign.store.files import surrogate_folder
from osseo.campaign.store.files.derived import remove_derived
from osseo.campaign.store.files.tables import save_tables
from osseo.campaign.store.layout import TRAINING_CHECKPOINTS
from osseo.campaign.store.metadata import provenance
from osseo.campaign.store.zarr_store import Store
from osseo.files import replacing
from osseo.hashing import short_hash
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study
from osseo.version import VERSION

if TYPE_CHECKING:
    from osseo.surrogate.analysis import StudyResult

Result = TypeVar("Result")

DEFAULT_STEP = "fitting"
"""The progress display calls work by this name if it is part of no named step."""


@dataclass(frozen=True)
class Origin:
    """Where a dataset comes from. Its `repr` is part of the surrogate's fingerprint."""

    name: str
    """The name of the model or the table."""
    grouping: str
    """What the groups are, in words."""
    mesh_errors: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """For each output whose mesh was checked, the fields of a `MeshError`."""
    file: Path | None = field(default=None, repr=False)
    """The table or campaign folder, unless that is the folder that the surrogate goes to."""

    @classmethod
    def of_store(cls, store: Store) -> "Origin":
        """Return the origin of the cases in a campaign's store."""
        return cls(store.metadata.model, store.metadata.grouping, _by_output(mesh_errors(store)))


def learn(data: Dataset, settings: Study, driver: Driver, origin: Origin) -> Metrics:
    """Train and save the surrogate, and return its metrics.

    Nothing is done again for the same data and settings, and an interrupted study resumes after its last finished step.
    """
    steps = _Steps(driver, driver.folder / TRAINING_CHECKPOINTS, data.fingerprint())
    fingerprint = digest([steps.data_key, settings.model_dump_json(), origin])
    existing = surrogate_folder.metrics_if_whole(driver.folder)
    if existing and existing.fingerprint == fingerprint:
        return existing
    if origin.file:  # The folder may hold files that were derived from the table's earlier content.
        remove_derived(driver.folder, keep_surrogate=True)
    from osseo.surrogate.analysis import study  # SciPy's statistics take a second to import.

    with threadpool_limits(1):  # The driver's matrices are small, and more threads only wait for each other.
        result = study(data, settings, executor=steps, cache=steps.cached)
    tables = result.tables
    if not zarr_store.exists(driver.folder):
        tables = replace(tables, data=pd.DataFrame(data.columns))

    def write_files(folder: Path) -> None:
        result.surrogate.save(folder)
        save_tables(tables.by_name(), folder)

    metrics = _metrics(result, data, settings, origin, driver.folder, fingerprint)
    metrics = surrogate_folder.write(driver.folder, metrics, write_files)
    steps.remove_stale()
    return metrics


def digest(parts: object) -> str:
    """Return a short hash of the parts and of Osseo's version, so that no release reuses another's results."""
    return short_hash([VERSION, parts])


def _metrics(
    result: "StudyResult", data: Dataset, settings: Study, origin: Origin, folder: Path, fingerprint: str
) -> Metrics:
    """Return the metrics of a study whose surrogate goes to this campaign folder."""
    training = result.training
    cv_summary = training.tables["cv_summary"]
    cv_scores = _by_output(cv_summary[cv_summary["selected"]])
    # Each record of scores takes the columns that it has fields for.
    outputs = {
        name: OutputMetrics(
            model=scores["model"],
            unit=scores["unit"],
            cv=cv_scores[name],
            holdout=scores,
            mesh_error=origin.mesh_errors.get(name),
        )
        for name, scores in _by_output(training.tables["holdout"]).items()
    }
    tested = training.trial.rows
    recall = result.tables.flag_recall
    return Metrics(
        fingerprint=fingerprint,
        source=origin.name,
        source_file=os.path.relpath(origin.file.resolve(), folder) if origin.file else None,
        settings=settings.model_dump(mode="json"),
        run=provenance(),
        grouping=data.grouping or origin.grouping,
        **training.summary,
        cases=len(data),
        development_groups=training.fitted.group_count,
        held_out_groups=len(set(tested.groups[tested.held_out])),
        flag_agreement_percent=None if recall is None else recall["recall"].iloc[-1],
        outputs=outputs,
    )


def _by_output(table: pd.DataFrame) -> dict[str, dict[str, object]]:
    """Return a table's rows by their `output`, with None in place of NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).set_index("output").to_dict("index")


class _Steps(Executor):
    """Runs a study's tasks on the workers under their step's name, and keeps each finished step's table on disk."""

    def __init__(self, driver: Driver, folder: Path, data_fingerprint: str) -> None:
        self.driver = driver
        self.folder = folder
        self.data_key = digest(data_fingerprint)
        self.current_step = DEFAULT_STEP

    def cached(self, name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
        """Return a step's saved table, or else compute and save it. This is the study's `StepCache`."""
        path = self.folder / f"{self.data_key}-{digest([name, settings])}.parquet"
        with suppress(OSError, ValueError):  # It is missing or damaged.
            return pd.read_parquet(path, page_checksum_verification=True)
        self.current_step = name
        table = compute()
        self.current_step = DEFAULT_STEP
        with replacing(path) as temporary:
            table.to_parquet(temporary, index=False, write_page_checksum=True)
        return pd.read_parquet(path)  # Reading it back gives the same types as a resumed study has.

    def map(
        self, fn: Callable[..., Result], *iterables: Iterable[object], timeout: float | None = None, chunksize: int = 1
    ) -> Iterator[Result]:
        """Run the function on the workers, once for each set of arguments. The two options are not used."""
        return self.driver.map(self.current_step, fn, *iterables)

    def remove_stale(self) -> None:
        """Remove the tables that were computed from other data."""
        for path in self.folder.glob("*.parquet"):
            if not path.name.startswith(self.data_key):
                path.unlink()
