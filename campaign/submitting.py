"""Handing a whole campaign to SLURM, and stopping one wherever it runs."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from ..cluster import batch
from ..cluster.settings import KEYS, ClusterSettings, remove_keys
from ..errors import InputError, OsseoError
from . import store as stores
from .driver import CANCEL, LOCK, SLURM_MARK, busy, claim, heartbeat
from .status import slurm_jobs

PATIENCE_SECONDS = 120


def submit(
    file: str | Path, out: str | Path | None = None, *, until: str | None = None, retry_failed: bool = False
) -> tuple[str, Path]:
    """Check the campaign, and queue a job that runs it. Returns the job's id and the campaign folder."""
    from .stages import check, output_folder

    folder = output_folder(file, out).resolve()
    script = submit_script(check(Path(file), folder, until).config.cluster, Path(file), folder, until, retry_failed)
    batch.call("sbatch", "--test-only", script=script)
    claim(folder)
    if heartbeat(folder):
        raise busy(folder)
    for job in slurm_jobs(folder):
        if job.role == "driver":
            raise InputError(f"SLURM job {job.id} already drives {folder}: wait for it, or stop it with osseo cancel")
    (folder / SLURM_MARK).touch()
    (folder / "logs").mkdir(exist_ok=True)
    answer = batch.call("sbatch", "--parsable", *batch.log_options(folder / "logs" / "driver.log"), script=script)
    return answer.strip().partition(";")[0], folder


def submit_script(
    cluster: ClusterSettings, file: Path, folder: Path, until: str | None = None, retry_failed: bool = False
) -> str:
    from ..cluster.scripts import driver_script

    command = [sys.executable, "-P", "-m", "osseo", "run", str(file.resolve()), f"--out={folder.resolve()}"]
    command += [f"--until={until}"] * bool(until) + ["--retry-failed"] * retry_failed
    command += [f"--workers={cluster.cores}"] * (cluster.kind == "local")
    return driver_script(cluster, folder, command)


def cancel(folder: str | Path) -> bool:
    """Stop the driver and every job, and wait until they are gone. Returns whether there were any."""
    folder = Path(folder)
    if not ((folder / LOCK).exists() or stores.exists(folder)):
        raise InputError(f"{folder} holds no campaign")
    found = bool(heartbeat(folder) or slurm_jobs(folder))

    def driver_gone() -> bool:
        if running := heartbeat(folder):
            (folder / CANCEL).touch()  # a file reaches a driver on any node
        # A driver that was killed with its job leaves a heartbeat, which takes a while to go stale.
        return not running or bool(
            running["job"]
            and (folder / SLURM_MARK).exists()
            and not any(job.role == "driver" for job in slurm_jobs(folder))
        )

    def jobs_gone() -> bool:
        jobs = slurm_jobs(folder)
        batch.cancel([job.id for job in jobs])
        return not jobs

    try:
        _wait(driver_gone, "the driver has not stopped")
    finally:
        _wait(jobs_gone, "some SLURM jobs have not ended")
    (folder / CANCEL).unlink(missing_ok=True)
    remove_keys(folder / KEYS)
    return found


def _wait(condition: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise OsseoError(f"after {PATIENCE_SECONDS} s, {otherwise}")
        time.sleep(0.5)
