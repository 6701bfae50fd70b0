"""`osseo train`: a surrogate from a campaign folder or a table of results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import driving
from osseo.campaign.runtime.status import status
from osseo.campaign.spec.config import site_settings, validate
from osseo.campaign.stages.planning import (
    output_folder,
    refuse_campaign,
    refuse_too_few,
    stored_data,
    table_data,
    with_workers,
)
from osseo.campaign.stages.train import Origin, learn
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.errors import InputError
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study

from .run import Outcome


def train(
    source: str | Path,
    out: str | Path | None = None,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    group: str | None = None,
    workers: int | None = None,
    client: Any = None,
    quiet: bool = False,
    **settings: Any,
) -> Outcome:
    """Train on a campaign folder, or on a table of results, and report. `settings` are keys of `[surrogate]`."""
    source = Path(source)
    if source.is_dir():
        if inputs or group:
            raise InputError("a campaign has its own inputs and groups: --inputs and --group are for tables")
        folder = Path(out or source)
        study, data, origin = _restudied(source, outputs, settings)
        origin = replace(origin, file=None if folder.resolve() == source.resolve() else source)
    else:
        study, folder = validate(Study, {"surrogate": settings}), output_folder(source, out)
        data, origin = table_data(source, inputs, outputs, group, study)
    refuse_too_few(data, source)
    if folder.resolve() != source.resolve():
        refuse_campaign(folder, source)
    with driving(folder, with_workers(site_settings(), workers), client, quiet) as driver:
        metrics = learn(data, study, driver, origin)
        write_report(driver)
    return Outcome(folder, status(source) if source.is_dir() else None, metrics)


@rereading
def _restudied(folder: Path, outputs: Sequence[str], settings: dict[str, Any]) -> tuple[Study, Dataset, Origin]:
    """A campaign's study with other settings, and its data."""
    store = Store(folder)
    stored = store.attrs["study"]
    surrogate = stored["surrogate"] | ({"outputs": list(outputs)} if outputs else {}) | settings
    study = validate(Study, stored | {"surrogate": surrogate})
    study = study.screening_only_if_learned() if outputs else study
    return study, *stored_data(store, study)
