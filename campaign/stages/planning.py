"""From a campaign file to a plan that has passed every check that needs no solve."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from osseo.campaign.runtime.driver import check_folder
from osseo.campaign.spec.config import Config, read_config, validate
from osseo.campaign.spec.plan import Plan, make_plan
from osseo.campaign.stages import adaptive, datasets, reference
from osseo.campaign.stages.solving.simulate import inspect, open_existing, refuse_other_campaign
from osseo.campaign.stages.train import Origin
from osseo.campaign.store import surrogate_folder, zarr_store
from osseo.campaign.store.in_effect import refuse_without_effect
from osseo.campaign.store.ownership import is_another_file, original, taken
from osseo.campaign.store.rows import CASES
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.cluster.settings import ClusterSettings
from osseo.errors import InputError, unknown
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study
from osseo.surrogate.training import shortfall

STAGES = ("simulate", "train", "report")


@dataclass(frozen=True, eq=False)
class TablePlan:
    """A campaign whose cases are solved already."""

    config: Config
    study: Study
    data: Dataset
    origin: Origin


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
        return plan_cases(config, file, folder)
    results = file.parent / Path(str(model.results)).expanduser()
    refuse_campaign(folder, results)
    study = config.study({})
    data, origin = table_data(results, model.inputs, model.outputs or (), model.group, study)
    refuse_too_few(data, model.results)
    return TablePlan(config, study, data, replace(origin, file=original(results)))


def plan_cases(config: Config, file: Path, folder: Path) -> Plan:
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


def stored_data(store: Store, study: Study) -> tuple[Dataset, Origin]:
    return datasets.from_store(store, study), Origin.of_store(store)


def table_data(
    path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, study: Study
) -> tuple[Dataset, Origin]:
    data = datasets.from_table(path, inputs, study.surrogate.outputs or outputs, group, study.surrogate.seed)
    return data, Origin(path.name, "distinct designs" + (f", joined by {group}" if group else ""), file=path)


def refuse_too_few(data: Dataset, source: str | Path) -> None:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate on {source}: {reason}")


def refuse_campaign(folder: Path, source: Path) -> None:
    """A surrogate of `source` must not take the place of another's."""
    if (table := surrogate_folder.source_file(folder)) and is_another_file(table, source):
        raise taken(folder, os.path.relpath(table))
    if zarr_store.exists(folder):
        raise InputError(f"{folder} holds another campaign: choose another folder with --out")


def output_folder(file: str | Path, out: str | Path | None, suffix: str = "") -> Path:
    return Path(out) if out else Path("runs", Path(file).stem + suffix)


def with_workers(cluster: ClusterSettings, workers: int | None) -> ClusterSettings:
    """On SLURM, `workers` is the number of worker jobs."""
    if workers is None:
        return cluster
    key = "jobs" if cluster.kind == "slurm" else "workers"
    return validate(ClusterSettings, cluster.model_dump(exclude_unset=True) | {key: workers})
