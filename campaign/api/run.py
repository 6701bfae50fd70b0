"""A whole campaign, from its file to its surrogate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import Driver, driving
from osseo.campaign.runtime.status import Status, status
from osseo.campaign.spec.plan import Plan
from osseo.campaign.stages import adaptive, reference
from osseo.campaign.stages.audit import audit
from osseo.campaign.stages.planning import TablePlan, check, output_folder, plan_cases, stored_data
from osseo.campaign.stages.solving.simulate import simulate
from osseo.campaign.stages.train import learn
from osseo.campaign.store import zarr_store
from osseo.campaign.store.deformations import beyond_linear_cases
from osseo.campaign.store.findings import LevelsMustBeSolved
from osseo.campaign.store.in_effect import refuse_without_effect
from osseo.campaign.store.rows import UNUSED
from osseo.campaign.store.zarr_store import Store
from osseo.notes import say
from osseo.solver.deformation import TOO_LARGE
from osseo.surrogate.training import shortfall


@dataclass(frozen=True)
class Outcome:
    folder: Path
    status: Status | None = None
    """None for a table of results"""
    metrics: dict[str, Any] | None = None
    """The content of `surrogate/metrics.json`, if a surrogate was trained"""

    @classmethod
    def of(cls, folder: Path, metrics: dict[str, Any] | None) -> "Outcome":
        return cls(folder, status(folder) if zarr_store.exists(folder) else None, metrics)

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
            plan = plan_cases(plan.config, plan.home / plan.file_name, driver.folder)
            store = _solve(plan, driver, retry_failed)
        if plan.model.has_fields and len(large := beyond_linear_cases(store)):
            say(f"At their highest load, {len(large):,} cases are {TOO_LARGE}. The report lists them.")
        audit(plan, store, driver)
        reference.compare(plan, store, driver.folder)
    if until != "simulate":
        data, origin = (plan.data, plan.origin) if isinstance(plan, TablePlan) else stored_data(store, plan.study)
        if reason := shortfall(data):
            driver.progress.note(f"No surrogate is trained: {reason}.")
        else:
            metrics = learn(data, plan.study, driver, origin)
    if until in (None, "report"):
        write_report(driver)
    return metrics


def _solve(plan: Plan, driver: Driver, retry_failed: bool) -> Store:
    store = simulate(plan, driver, retry_failed)
    if plan.model.has_fields and UNUSED in store.headings().labels:  # only solving shows what a class looks at
        refuse_without_effect(plan.given, store.read())
    return adaptive.extend(plan, store, driver)
