"""Finding out how far a campaign has come. This only reads, so it works from another shell during a run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from osseo.campaign.store import zarr_store
from osseo.campaign.store.layout import DRIVER_LOG, LOCK
from osseo.campaign.store.rows import DONE, FAILED, PENDING, REJECTED
from osseo.campaign.store.schema import CASES, MESH_CHECKS
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.commands import NoAnswer

from .driver import STARTED
from .heartbeat import heartbeat


class Cause(TypedDict):
    """One reason why cases failed or were rejected, with the ids of those cases."""

    cause: str
    cases: list[str]


@dataclass(frozen=True)
class Status:
    """How far a campaign has come. `osseo status --json` prints the same fields.

    Attributes:
        total: The number of cases. Load levels that are derived, and mesh checks, do not count.
        done: The cases that have results.
        failed: The cases whose solve failed.
        pending: The cases that are still to be solved.
        rejected: The designs that cannot be built. They are no failures.
        mesh_checks: The same five counts, by name, for the extra solves on a finer mesh. Empty if there are none.
        failures: A dict for each `cause` of failure, with the ids of its `cases`. The most frequent comes first.
        rejections: The same for the designs that cannot be built.
        running: Whether a driver is at work in the folder.
        stage: What that driver is doing, such as "solving".
        rate: The pace of that stage in cases or fits per second, once it is known.
        seconds_left: The time that the stage still needs, once it is known.
        jobs: A dict for each SLURM job of the campaign, with its `id`, `role`, `state` and `reason`.
        slurm_error: Why the jobs cannot be listed, if SLURM does not answer.
        driver_error: Why a submitted driver stopped before the end, unless it was told to.
    """

    total: int = 0
    done: int = 0
    failed: int = 0
    pending: int = 0
    rejected: int = 0
    mesh_checks: dict[str, int] = field(default_factory=dict)
    failures: list[Cause] = field(default_factory=list)
    rejections: list[Cause] = field(default_factory=list)
    running: bool = False
    stage: str | None = None
    rate: float | None = None
    seconds_left: float | None = None
    jobs: list[dict[str, str]] = field(default_factory=list)
    slurm_error: str | None = None
    driver_error: str | None = None

    @property
    def ok(self) -> bool:
        """Whether nothing has failed: no case, no mesh check and no submitted driver."""
        return not (self.failures or self.driver_error)


@rereading
def status(folder: str | Path) -> Status:
    """Return how far a campaign has come, what has failed and why, and what is running.

    It only reads, so it can be called while the campaign runs.

    Args:
        folder: The campaign folder.

    Returns:
        A `Status`. Its counts are zero for a submitted campaign whose job has not started yet.

    Raises:
        InputError: If the folder holds no campaign, or its store is damaged.

    Example:
        >>> state = osseo.status("runs/quickstart")
        >>> print(f"{state.done} of {state.total} cases are done")
    """
    folder = Path(folder)
    activity = _activity(folder)
    if activity != Status() and not zarr_store.exists(folder):
        return activity
    store = Store(folder)
    counts = {group: _count_statuses(store, group) for group in (CASES, MESH_CHECKS) if group in store.groups}
    return replace(
        activity,
        total=counts[CASES]["total"],
        done=counts[CASES][DONE],
        failed=counts[CASES][FAILED],
        pending=counts[CASES][PENDING],
        rejected=counts[CASES][REJECTED],
        mesh_checks=counts.get(MESH_CHECKS, {}),
        failures=_causes(store, FAILED, [group for group in counts if counts[group][FAILED]]),
        rejections=_causes(store, REJECTED, [group for group in counts if counts[group][REJECTED]]),
    )


def _activity(folder: Path) -> Status:
    """Return a status without counts, which tells only of the driver and the SLURM jobs."""
    activity = Status()
    if folder.is_dir() and (beat := heartbeat(folder)):
        activity = Status(running=True, stage=beat["stage"], rate=beat["rate"], seconds_left=beat["seconds_left"])
    try:
        jobs = batch.jobs(folder)
    except NoAnswer as error:
        return replace(activity, slurm_error=str(error))
    if not jobs:
        return replace(activity, driver_error=_driver_error(folder))
    listed = [{"id": job.id, "role": job.role, "state": job.state, "reason": job.reason} for job in jobs]
    return replace(activity, jobs=listed)


def _driver_error(folder: Path) -> str | None:
    """Return the error that ended the last submitted driver, unless another driver has started since."""
    log = folder / DRIVER_LOG
    if not log.is_file() or heartbeat(folder) or log.stat().st_mtime < (folder / LOCK).stat().st_mtime:
        return None
    _, _, last_run = log.read_text(errors="replace").rpartition(STARTED)
    _, _, message = last_run.partition("\nosseo: ")
    message = message.strip()
    if not message or message.startswith(("cancelled", "interrupted")):
        return None
    return message


def _count_statuses(store: Store, group: str) -> dict[str, int]:
    counter = Counter(store.read(group, ["status"])["status"].tolist())
    return {"total": counter.total()} | {state: counter[state] for state in (DONE, FAILED, PENDING, REJECTED)}


def _causes(store: Store, state: str, groups: list[str]) -> list[Cause]:
    """Return why the cases of these groups have this status, the most frequent cause first."""
    cases_by_cause = defaultdict(list)
    for group in groups:
        prefix = "mesh check: " if group == MESH_CHECKS else ""
        rows = store.read(group, ["status", "case_id", "error_cause"]).with_status(state)
        for case_id, cause in zip(rows["case_id"], rows["error_cause"], strict=True):
            cases_by_cause[prefix + cause].append(case_id)
    causes = [Cause(cause=cause, cases=cases) for cause, cases in cases_by_cause.items()]
    return sorted(causes, key=lambda cause: -len(cause["cases"]))
