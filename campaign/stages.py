"""A whole campaign, from its file to its surrogate."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cluster.settings import ClusterSettings
from ..errors import InputError, unknown
from ..surrogate.settings import SurrogateSettings
from ..surrogate.training import shortfall
from . import datasets
from . import store as stores
from .config import read_config, site_settings, validate
from .driver import check_folder, driving
from .learning import learn
from .mesh_error import mesh_errors
from .plan import Plan, make_plan
from .simulate import open_existing, simulate
from .status import Status, status
from .store import Store

STAGES = ("simulate", "train")


@dataclass(frozen=True)
class Outcome:
    folder: Path
    status: Status | None = None
    """None for a table of results"""
    metrics: dict[str, Any] | None = None
    """The content of `surrogate/metrics.json`, if a surrogate was trained"""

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
    config, metrics = plan.config, None
    with driving(folder, config.cluster, client, quiet) as driver:
        store = simulate(plan, driver, retry_failed)
        if until != "simulate":
            data = datasets.from_store(store, config.surrogate.outputs)
            if reason := shortfall(data):
                driver.progress.note(f"No surrogate is trained: {reason}.")
            else:
                metrics = learn(data, config.surrogate, driver, plan.grouping, mesh_errors(store))
    return Outcome(folder, status(folder), metrics)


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
    """Train on a campaign folder, or on a table of results. `settings` are keys of `[surrogate]`."""
    source = Path(source)
    if source.is_dir():
        if inputs or group:
            raise InputError("a campaign has its own inputs and groups: --inputs and --group are for tables")
        store, folder = Store(source), Path(out or source)
        stored = store.attrs["campaign"]["surrogate"] | ({"outputs": list(outputs)} if outputs else {})
        chosen = validate(SurrogateSettings, stored | settings)
        data, grouping, errors = datasets.from_store(store, chosen.outputs), store.attrs["grouping"], mesh_errors(store)
    else:
        chosen, folder = validate(SurrogateSettings, settings), output_folder(source, out)
        data = datasets.from_table(source, inputs, outputs, group, chosen.seed)
        grouping, errors = "distinct designs" + (f", joined by {group}" if group else ""), None
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate on {source}: {reason}")
    if stores.exists(folder) and folder.resolve() != source.resolve():
        raise InputError(f"{folder} holds another campaign: choose another folder with --out")
    with driving(folder, with_workers(site_settings(), workers), client, quiet) as driver:
        metrics = learn(data, chosen, driver, grouping, errors)
    return Outcome(folder, status(source) if source.is_dir() else None, metrics)


def check(file: Path, folder: Path, until: str | None = None, workers: int | None = None) -> Plan:
    """Everything that can be found wrong before any work starts."""
    if until not in (None, *STAGES):
        raise unknown("stage", until, STAGES)
    config = read_config(file)
    plan = make_plan(config.model_copy(update={"cluster": with_workers(config.cluster, workers)}), file.parent)
    check_folder(folder)
    open_existing(folder, sweep=False)
    return plan


def output_folder(file: str | Path, out: str | Path | None, suffix: str = "") -> Path:
    return Path(out) if out else Path("runs", Path(file).stem + suffix)


def with_workers(cluster: ClusterSettings, workers: int | None) -> ClusterSettings:
    """On SLURM, `workers` is the number of worker jobs."""
    if workers is None:
        return cluster
    return validate(ClusterSettings, cluster.model_dump() | {"jobs" if cluster.kind == "slurm" else "workers": workers})
