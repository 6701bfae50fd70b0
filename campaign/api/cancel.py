"""Stopping a campaign, wherever it runs."""

import time
from functools import partial
from pathlib import Path

from osseo.campaign.runtime.driver import CANCEL, HEARTBEAT, LOCK, heartbeat
from osseo.campaign.store import zarr_store
from osseo.cluster.network.keys import remove_keys
from osseo.cluster.settings import KEYS
from osseo.cluster.slurm import batch
from osseo.errors import InputError, OsseoError

PATIENCE_SECONDS = 120
GRACE_SECONDS = 10
"""For a submitted driver to store its last results, before SLURM ends it"""


def cancel(folder: str | Path) -> bool:
    """Stop the driver and every job, and wait until they are gone. Returns whether there were any."""
    folder = Path(folder)
    if not ((folder / LOCK).exists() or zarr_store.exists(folder)):
        raise InputError(f"{folder} holds no campaign")
    running = heartbeat(folder)
    submitted = bool(running and running.get("submitted"))
    stopped = _stop_driver(folder, GRACE_SECONDS if submitted else PATIENCE_SECONDS)
    had_jobs = _cancel_jobs(folder)
    if not (stopped or submitted):
        raise OsseoError(f"after {PATIENCE_SECONDS} s, the driver has not stopped")
    (folder / CANCEL).unlink(missing_ok=True)
    if not stopped:  # it was killed with its job
        (folder / HEARTBEAT).unlink(missing_ok=True)
    remove_keys(folder / KEYS)
    return bool(running) or had_jobs


def _stop_driver(folder: Path, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while heartbeat(folder):
        if time.monotonic() > deadline:
            return False
        (folder / CANCEL).touch()  # a file reaches a driver on any node
        time.sleep(0.2)
    return True


def _cancel_jobs(folder: Path) -> bool:
    """Return whether there were any. SLURM is asked less and less often whether they have ended."""
    cancelled: set[str] = set()
    waited, pause = 0.0, 1.0
    while jobs := batch.patiently(partial(batch.jobs, folder)):
        if waited > PATIENCE_SECONDS:
            raise OsseoError(f"after {PATIENCE_SECONDS} s, some SLURM jobs have not ended")
        batch.patiently(partial(batch.cancel, [job for job in jobs if job.state != "COMPLETING"]))
        cancelled.update(job.id for job in jobs)
        time.sleep(pause)
        waited, pause = waited + pause, min(2 * pause, 15)
    return bool(cancelled)
