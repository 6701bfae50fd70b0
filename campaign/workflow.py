"""The stages of a campaign in their order: simulate, train and report. Each does only what is still missing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osseo.notes import say
from osseo.solver.deformation import TOO_LARGE
from osseo.surrogate.training import shortfall

from .metrics import Metrics
from .report.page import write_report
from .runtime.driver import Driver
from .runtime.status import Status, status
from .spec.plan import Plan
from .stages import adaptive, reference
from .stages.audit import audit
from .stages.planning import TablePlan, plan_cases, stored_data
from .stages.solving.simulate import simulate
from .stages.train import learn
from .store import zarr_store
from .store.checks.deformations import beyond_linear_cases
from .store.checks.in_effect import refuse_without_effect
from .store.model_inputs.findings import LevelsMustBeSolved
from .store.schema import UNUSED
from .store.zarr_store import Store


@dataclass(frozen=True)
class Outcome:
    """What `osseo.run` and `osseo.train` return.

    Attributes:
        folder: The campaign folder, which holds the results.
        status: The counts of cases and the causes of failures. It is None for a table of results.
    """

    folder: Path
    status: Status | None = None
    metrics_record: Metrics | None = None

    @classmethod
    def of(cls, folder: Path, metrics: Metrics | None) -> "Outcome":
        """Return the outcome of a run that has ended, with the status that its folder has now."""
        return cls(folder, status(folder) if zarr_store.exists(folder) else None, metrics)

    @property
    def metrics(self) -> dict[str, Any] | None:
        """The content of `surrogate/metrics.json`, or None if no surrogate was trained.

        Its entry `outputs` has the chosen model and the scores of each output.
        """
        return self.metrics_record.as_dict() if self.metrics_record else None

    @property
    def ok(self) -> bool:
        """Whether no case has failed."""
        return self.status is None or self.status.ok


def carry_out(plan: Plan | TablePlan, driver: Driver, until: str | None, retry_failed: bool) -> Metrics | None:
    """Do the stages up to and including `until`, or all. Return the surrogate's metrics if one is trained."""
    if isinstance(plan, Plan):
        plan, store = _simulate_stage(plan, driver, retry_failed)
    if until == "simulate":
        return None

    if isinstance(plan, Plan):
        data, origin = stored_data(store, plan.study)
    else:
        data, origin = plan.data, plan.origin
    metrics = None
    if reason := shortfall(data):
        driver.progress.note(f"No surrogate is trained: {reason}.")
    else:
        metrics = learn(data, plan.study, driver, origin)

    if until != "train":
        write_report(driver)
    return metrics


def _simulate_stage(plan: Plan, driver: Driver, retry_failed: bool) -> tuple[Plan, Store]:
    """Solve the cases and check them. Return the store, with the plan as it is in the end."""
    try:
        store = _solve_all(plan, driver, retry_failed)
    except LevelsMustBeSolved:
        plan = plan_cases(plan.config, plan.home / plan.file_name, driver.folder)
        store = _solve_all(plan, driver, retry_failed)
    if plan.model.has_fields:
        too_large = len(beyond_linear_cases(store))
        if too_large:
            say(f"At their highest load, {too_large:,} cases are {TOO_LARGE}. The report lists them.")
    audit(plan, store, driver)
    reference.compare(plan, store, driver.folder)
    return plan, store


def _solve_all(plan: Plan, driver: Driver, retry_failed: bool) -> Store:
    """Solve the planned cases, and then any adaptive batches."""
    store = simulate(plan, driver, retry_failed)
    if plan.model.has_fields and UNUSED in store.headings().schema:
        # Only solving shows which parameters a user's class looks at.
        refuse_without_effect(plan.given, store.read())
    return adaptive.extend(plan, store, driver)
