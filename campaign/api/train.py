"""`osseo.train`: training a surrogate on a campaign folder or on a table of results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import driving
from osseo.campaign.runtime.status import status
from osseo.campaign.spec.config import site_settings, with_workers
from osseo.campaign.spec.validation import validate
from osseo.campaign.stages.planning import output_folder, refuse_too_few, stored_data, table_data
from osseo.campaign.stages.train import Origin, learn
from osseo.campaign.store.files.folder_owner import check_for_surrogate
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.campaign.workflow import Outcome
from osseo.errors import InputError
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study

if TYPE_CHECKING:
    from distributed import Client


def train(
    source: str | Path,
    out: str | Path | None = None,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    group: str | None = None,
    workers: int | None = None,
    client: "Client | None" = None,
    quiet: bool = False,
    **settings: object,
) -> Outcome:
    """Train and test a surrogate on a campaign or on a table of results, and write the report.

    Args:
        source: A campaign folder, or a CSV, TSV, xlsx or Parquet file of results.
        out: The folder for the surrogate. The default is the campaign folder itself, or `runs/NAME` for a table.
        inputs: For a table, the columns that are inputs.
        outputs: The outputs to learn. For a campaign, the default is the outputs that its file asks for.
        group: For a table, a column whose equal cells mark the rows that no split may separate.
        workers: The number of local workers, or on SLURM of worker jobs.
        client: A Dask client whose workers are used in place of those of the site's settings.
        quiet: Whether to show no progress.
        **settings: Keys of the `[surrogate]` table, such as `models` or `seed`. They override a campaign's own.

    Returns:
        An `Outcome`, whose `metrics` has the surrogate's scores.

    Raises:
        InputError: If the source cannot be read or has too few cases, a setting is invalid, or the folder holds other
            work.

    Example:
        >>> outcome = osseo.train("results.csv", inputs=["length", "load"], outputs=["stress"], models=["svr"])
        >>> outcome.metrics["outputs"]["stress"]["holdout"]["mape"]
    """
    source = Path(source)
    is_campaign = source.is_dir()
    folder = Path(out or source) if is_campaign else output_folder(source, out)
    in_place = folder.resolve() == source.resolve()
    if is_campaign:
        if inputs or group:
            raise InputError("a campaign has its own inputs and groups: --inputs and --group are for tables")
        study, data, origin = _read_campaign(source, outputs, settings)
        origin = replace(origin, file=None if in_place else source)
    else:
        study = validate(Study, {"surrogate": settings})
        data, origin = table_data(source, inputs, outputs, group, study)
    refuse_too_few(data, source)
    if not in_place:
        check_for_surrogate(folder, source)
    with driving(folder, with_workers(site_settings(), workers), client, quiet) as driver:
        metrics = learn(data, study, driver, origin)
        write_report(driver)
    return Outcome(folder, status(source) if is_campaign else None, metrics)


@rereading
def _read_campaign(
    folder: Path, outputs: Sequence[str], settings: Mapping[str, object]
) -> tuple[Study, Dataset, Origin]:
    """Return a campaign's study with the outputs and settings laid over it, and the data for that study."""
    store = Store(folder)
    surrogate_settings = dict(store.metadata.study["surrogate"])
    if outputs:
        surrogate_settings["outputs"] = list(outputs)
    surrogate_settings.update(settings)
    study = validate(Study, store.metadata.study | {"surrogate": surrogate_settings})
    if outputs:
        study = study.screening_only_if_learned()
    data, origin = stored_data(store, study)
    return study, data, origin
