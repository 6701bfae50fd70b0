"""How far a campaign has come. It only reads, so it works from another shell during a run."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from osseo.campaign.store import zarr_store
from osseo.campaign.store.rows import CASES, DONE, FAILED, MESH_CHECKS, PENDING, REJECTED
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.cluster.slurm import batch

from .driver import DRIVER_LOG, LOCK, STARTED, heartbeat


@dataclass(frozen=True)
class Status:
    total: int = 0
    done: int = 0
    failed: int = 0
    pending: int = 0
    rejected: int = 0
    """Designs that cannot be built"""
    mesh_checks: dict[str, int] = field(default_factory=dict)
    """The same counts for the extra solves on a finer mesh"""
    failures: list[dict[str, Any]] = field(default_factory=list)
    """Each `cause` with its `cases`, the most frequent first"""
    rejections: list[dict[str, Any]] = field(default_factory=list)
    running: bool = False
    stage: str | None = None
    rate: float | None = None
    """Of the stage, in cases or fits per second"""
    seconds_left: float | None = None
    jobs: list[dict[str, str]] = field(default_factory=list)
    """The `id`, `role`, `state` and `reason` of each SLURM job"""
    slurm_error: str | None = None
    """Why the jobs cannot be listed"""
    driver_error: str | None = None
    """Why the submitted driver stopped before the end, unless it was told to"""

    @property
    def ok(self) -> bool:
        return not (self.failures or self.driver_error)


def _on_slurm(folder: Path) -> dict[str, Any]:
    """Return the fields of `Status` that tell of jobs, or nothing if there is nothing to tell."""
    try:
        jobs = batch.jobs(folder)
    except batch.NoAnswer as error:
        return {"slurm_error": str(error)}
    if jobs:
        return {"jobs": [{key: getattr(job, key) for key in ("id", "role", "state", "reason")} for job in jobs]}
    log = folder / DRIVER_LOG
    if log.is_file() and not heartbeat(folder) and log.stat().st_mtime >= (folder / LOCK).stat().st_mtime:
        last_run = log.read_text(errors="replace").rpartition(STARTED)[2]
        message = last_run.partition("\nosseo: ")[2].strip()
        if message and not message.startswith(("cancelled", "interrupted")):
            return {"driver_error": message}
    return {}


@rereading
def status(folder: str | Path) -> Status:
    """Counts, failures with their causes, and what is running."""
    folder = Path(folder)
    live: dict[str, Any] = {}
    if folder.is_dir() and (beat := heartbeat(folder)):
        live |= {"running": True} | {key: beat[key] for key in ("stage", "rate", "seconds_left")}
    live |= _on_slurm(folder)
    if live and not zarr_store.exists(folder):
        return Status(**live)
    store = Store(folder)
    counts: dict[str, dict[str, int]] = {MESH_CHECKS: {}}
    causes: dict[str, dict[str, list[str]]] = {FAILED: {}, REJECTED: {}}
    for group in sorted({CASES, MESH_CHECKS} & set(store.attrs["groups"])):
        seen = Counter(store.read(group, ["status"])["status"].tolist())
        counts[group] = {"total": seen.total()} | {state: seen[state] for state in (DONE, FAILED, PENDING, REJECTED)}
        for state in filter(seen.get, causes):
            rows = store.read(group, ["status", "case_id", "error_cause"]).with_status(state)
            for case_id, cause in zip(rows["case_id"], rows["error_cause"], strict=True):
                causes[state].setdefault(f"mesh check: {cause}" if group else cause, []).append(case_id)
    failures, rejections = (
        [{"cause": cause, "cases": own[cause]} for cause in sorted(own, key=lambda cause: -len(own[cause]))]
        for own in causes.values()
    )
    return Status(**counts[CASES], mesh_checks=counts[MESH_CHECKS], failures=failures, rejections=rejections, **live)  # type: ignore[arg-type]
