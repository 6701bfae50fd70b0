"""A whole campaign, from its file to its surrogate."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..cluster.settings import ClusterSettings
from ..errors import InputError, unknown
from ..notes import say
from ..solver.deformation import TOO_LARGE
from ..surrogate.data import Dataset
from ..surrogate.settings import Study
from ..surrogate.training import shortfall
from . import adaptive, datasets, reference, surrogate_folder
from . import store as stores
from .audit import audit
from .config import Config, read_config, site_settings, validate
from .deformations import beyond_linear_cases
from .driver import Driver, check_folder, driving
from .findings import LevelsMustBeSolved
from .in_effect import refuse_without_effect
from .learning import Origin, learn
from .ownership import is_another_file, original, taken
from .plan import Plan, make_plan
from .report.writing import write_report
from .rows import CASES, UNUSED
from .simulate import inspect, open_existing, refuse_other_campaign, simulate
from .status import Status, status
from .store import Store, rereading

STAGES = ("simulate", "train", "report")


@dataclass(frozen=True, eq=False)
class TablePlan:
    """A campaign whose cases are solved already."""

    config: Config
    study: Study
    data: Dataset
    origin: Origin


@dataclass(frozen=True)
class Outcome:
    folder: Path
    status: Status | None = None
    """None for a table of results"""
    metrics: dict[str, Any] | None = None
    """The content of `surrogate/metrics.json`, if a surrogate was trained"""

    @classmethod
    def of(cls, folder: Path, metrics: dict[str, Any] | None) -> "Outcome":
        return cls(folder, status(folder) if stores.exists(folder) else None, metrics)

    @property
    def ok(self) -> bool:
        return self.status is None or self.status.ok


def run(
    file: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    client: Any = None,
    quiet: bool = False,
) -> Outcome:
    """Do whatever of the campaign is still missing. `client` is a Dask client to use instead of `[cluster]`."""
    folder = output_folder(file, out)
    plan = check(Path(file), folder, until, workers)
    with driving(folder, plan.config.cluster, client, quiet) as driver:
        metrics = carry_out(plan, driver, until, retry_failed)
    return Outcome.of(folder, metrics)


def carry_out(plan: Plan | TablePlan, driver: Driver, until: str | None, retry_failed: bool) -> dict[str, Any] | None:
    """Do the stages, and return the surrogate's metrics if one is trained."""
    metrics = None
    if isinstance(plan, Plan):
        try:
            store = _solve(plan, driver, retry_failed)
        except LevelsMustBeSolved:
            plan = _plan(plan.config, plan.home / plan.file_name, driver.folder)
            store = _solve(plan, driver, retry_failed)
        if plan.model.has_fields and len(large := beyond_linear_cases(store)):
            say(f"At their highest load, {len(large):,} cases are {TOO_LARGE}. The report lists them.")
        audit(plan, store, driver)
        reference.compare(plan, store, driver.folder)
    if until != "simulate":
        data, origin = (plan.data, plan.origin) if isinstance(plan, TablePlan) else _stored(store, plan.study)
        if reason := shortfall(data):
            driver.progress.note(f"No surrogate is trained: {reason}.")
        else:
            metrics = learn(data, plan.study, driver, origin)
    if until in (None, "report"):
        write_report(driver)
    return metrics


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
        data, origin = _table(source, inputs, outputs, group, study)
    _refuse_too_few(data, source)
    if folder.resolve() != source.resolve():
        _refuse_campaign(folder, source)
    with driving(folder, with_workers(site_settings(), workers), client, quiet) as driver:
        metrics = learn(data, study, driver, origin)
        write_report(driver)
    return Outcome(folder, status(source) if source.is_dir() else None, metrics)


def check(file: Path, folder: Path, until: str | None = None, workers: int | None = None) -> Plan | TablePlan:
    """Everything that can be found wrong before any work starts."""
    if until not in (None, *STAGES):
        raise unknown("stage", until, STAGES)
    config = read_config(file)
    return plan_campaign(config.model_copy(update={"cluster": with_workers(config.cluster, workers)}), file, folder)


def plan_campaign(config: Config, file: Path, folder: Path) -> Plan | TablePlan:
    """The config's paths start from the folder of `file`."""
    check_folder(folder)
    if (model := config.model).results is None:
        return _plan(config, file, folder)
    results = file.parent / Path(str(model.results)).expanduser()
    _refuse_campaign(folder, results)
    study = config.study({})
    data, origin = _table(results, model.inputs, model.outputs or (), model.group, study)
    _refuse_too_few(data, model.results)
    return TablePlan(config, study, data, replace(origin, file=original(results)))


def _plan(config: Config, file: Path, folder: Path) -> Plan:
    plan = replace(make_plan(config, file.parent, folder=folder), file_name=file.name)
    refuse_without_effect(plan.given, plan.groups[CASES])
    plan = _fitted_to(folder, plan, file)
    reference.read(plan)
    return plan


@rereading
def _fitted_to(folder: Path, plan: Plan, file: Path) -> Plan:
    """The plan with what the folder adds to it. Raises if the folder is another campaign's."""
    plan, store = adaptive.with_batches(plan, folder), open_existing(folder, sweep=False)
    refuse_other_campaign(plan, store, file)
    inspect(plan, store)
    return plan


def _solve(plan: Plan, driver: Driver, retry_failed: bool) -> Store:
    store = simulate(plan, driver, retry_failed)
    if plan.model.has_fields and UNUSED in store.headings().labels:  # only solving shows what a class looks at
        refuse_without_effect(plan.given, store.read())
    return adaptive.extend(plan, store, driver)


@rereading
def _restudied(folder: Path, outputs: Sequence[str], settings: dict[str, Any]) -> tuple[Study, Dataset, Origin]:
    """A campaign's study with other settings, and its data."""
    store = Store(folder)
    stored = store.attrs["study"]
    surrogate = stored["surrogate"] | ({"outputs": list(outputs)} if outputs else {}) | settings
    study = validate(Study, stored | {"surrogate": surrogate})
    study = study.screening_only_if_learned() if outputs else study
    return study, *_stored(store, study)


def _stored(store: Store, study: Study) -> tuple[Dataset, Origin]:
    return datasets.from_store(store, study), Origin.of_store(store)


def _table(
    path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, study: Study
) -> tuple[Dataset, Origin]:
    data = datasets.from_table(path, inputs, study.surrogate.outputs or outputs, group, study.surrogate.seed)
    return data, Origin(path.name, "distinct designs" + (f", joined by {group}" if group else ""), file=path)


def _refuse_too_few(data: Dataset, source: str | Path) -> None:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate on {source}: {reason}")


def _refuse_campaign(folder: Path, source: Path) -> None:
    """A surrogate of `source` must not take the place of another's."""
    if (table := surrogate_folder.source_file(folder)) and is_another_file(table, source):
        raise taken(folder, os.path.relpath(table))
    if stores.exists(folder):
        raise InputError(f"{folder} holds another campaign: choose another folder with --out")


def output_folder(file: str | Path, out: str | Path | None, suffix: str = "") -> Path:
    return Path(out) if out else Path("runs", Path(file).stem + suffix)


def with_workers(cluster: ClusterSettings, workers: int | None) -> ClusterSettings:
    """On SLURM, `workers` is the number of worker jobs."""
    if workers is None:
        return cluster
    key = "jobs" if cluster.kind == "slurm" else "workers"
    return validate(ClusterSettings, cluster.model_dump(exclude_unset=True) | {key: workers})
