"""From a campaign file to a plan that has passed every check that needs no solve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from osseo.campaign.spec.config import Config, read_config, with_workers
from osseo.campaign.spec.model_table import ResultsTable
from osseo.campaign.spec.plan import Plan, make_plan
from osseo.campaign.store.checks.in_effect import refuse_without_effect
from osseo.campaign.store.files.folder_owner import check_for_cases, check_for_surrogate
from osseo.campaign.store.files.ownership import original, refuse_users_files
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.cluster.supervisor import call_apart
from osseo.errors import InputError, unknown
from osseo.surrogate.data import Dataset
from osseo.surrogate.settings import Study
from osseo.surrogate.training import shortfall

from . import adaptive, datasets, reference
from .train import Origin

STAGES = ("simulate", "train", "report")
"""The stages of a campaign in their order, by the names that `--until` takes."""


@dataclass(frozen=True, eq=False)
class TablePlan:
    """The plan of a campaign whose cases are solved already, and come as a table of results."""

    config: Config
    study: Study
    data: Dataset
    origin: Origin


def check(file: Path, folder: Path, until: str | None = None, workers: int | None = None) -> Plan | TablePlan:
    """Read a campaign file and return its plan. Raise at anything that can be found wrong before any work starts."""
    if until is not None and until not in STAGES:
        raise unknown("stage", until, STAGES)
    config = read_config(file)
    config = config.model_copy(update={"cluster": with_workers(config.cluster, workers)})
    return plan_campaign(config, file, folder)


def plan_campaign(config: Config, file: Path, folder: Path) -> Plan | TablePlan:
    """Return the checked plan of a campaign in `folder`. The config's paths start from the folder of `file`."""
    table = config.model
    if not isinstance(table, ResultsTable):
        return plan_cases(config, file, folder)
    results = file.parent / Path(table.results).expanduser()
    refuse_users_files(folder)
    check_for_surrogate(folder, results)
    study = config.study(model_screening={})
    data, origin = table_data(results, table.inputs, table.outputs or (), table.group, study)
    refuse_too_few(data, table.results)
    return TablePlan(config, study, data, replace(origin, file=original(results)))


def plan_cases(config: Config, file: Path, folder: Path) -> Plan:
    """Return the checked plan of a campaign that has cases to solve, with the adaptive batches chosen so far."""
    plan = _resumed(folder, plan_design(config, file, folder))
    reference.read(plan)  # A fault in the reference table should show now, and not after the solves.
    return plan


def plan_design(config: Config, file: Path, folder: Path) -> Plan:
    """Return the plan of the design's own cases. Raise if the user gives a parameter that has no effect in them."""
    refuse_users_files(folder)
    plan = make_plan(config, file.parent, folder=folder, file_name=file.name)
    refuse_without_effect(plan.given, plan.cases)
    return plan


def check_can_run(plan: Plan, folder: Path) -> None:
    """Raise if the folder holds the results of other work, or if the model finds a fault in its own files."""
    store = check_for_cases(folder, plan.home / plan.file_name, plan.cases["case_id"], plan.is_sweep)
    has_run_unchanged = store is not None and store.metadata.model_version == plan.model.version
    if plan.model.inspect and not has_run_unchanged:
        (first_case,) = plan.cases.parameters(slice(1))
        call_apart(plan.model.inspect, plan.model.defaults | first_case)


def stored_data(store: Store, study: Study) -> tuple[Dataset, Origin]:
    """Return the dataset of a campaign's store, and a description of where it comes from."""
    return datasets.from_store(store, study), Origin.of_store(store)


def table_data(
    path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, study: Study
) -> tuple[Dataset, Origin]:
    """Return the dataset of a table of results, and a description of where it comes from."""
    data = datasets.from_table(path, inputs, study.surrogate.outputs or outputs, group, study.surrogate.seed)
    grouping = f"distinct designs, joined by {group}" if group else "distinct designs"
    return data, Origin(path.name, grouping, file=path)


def refuse_too_few(data: Dataset, source: str | Path) -> None:
    """Raise if a dataset is too small to train and test a surrogate on."""
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate on {source}: {reason}")


def output_folder(file: str | Path, out: str | Path | None, suffix: str = "") -> Path:
    """Return the campaign folder: `out` if it is given, and else `runs/NAME` after the file's name and the suffix."""
    return Path(out) if out else Path("runs", Path(file).stem + suffix)


@rereading
def _resumed(folder: Path, plan: Plan) -> Plan:
    """Return the plan with the batches that the folder adds to it, once it is known that it may run there."""
    plan = adaptive.with_batches(plan, folder)
    check_can_run(plan, folder)
    return plan
