"""`osseo cancel`: stops a campaign, wherever it runs."""

import time
from pathlib import Path

from osseo.campaign.runtime.heartbeat import heartbeat
from osseo.campaign.store import zarr_store
from osseo.campaign.store.layout import CANCEL, HEARTBEAT, LOCK
from osseo.cluster.network.keys import remove_keys
from osseo.cluster.paths import keys_folder
from osseo.cluster.slurm import batch
from osseo.errors import InputError, OsseoError

WAIT_SECONDS = 120
"""How long to wait for the driver to stop, and then again for the jobs to end."""
SUBMITTED_DRIVER_SECONDS = 10
"""How long a submitted driver gets to store its last results, before SLURM ends its job."""


def cancel(folder: str | Path) -> bool:
    """Stop a campaign's driver and all its SLURM jobs, and wait until they are gone.

    It works from any machine that sees the campaign folder, whether the campaign was started with `osseo.run` or with
    `osseo.submit`. Cancelling jobs needs SLURM's programs, as on a login node. The results that are finished stay, and
    running or submitting the campaign again resumes it.

    Args:
        folder: The campaign folder.

    Returns:
        True if a driver was running or a job was in the queue, and False if there was nothing to stop.

    Raises:
        InputError: If the folder holds no campaign.
        OsseoError: If the driver or a job has not ended after two minutes, or SLURM does not answer for half an hour.

    Example:
        >>> osseo.cancel("runs/slurm")
    """
    folder = Path(folder)
    if not (folder / LOCK).exists() and not zarr_store.exists(folder):
        raise InputError(f"{folder} holds no campaign")
    beat = heartbeat(folder)
    was_submitted = bool(beat and beat.get("submitted"))
    driver_stopped = _stop_driver(folder, SUBMITTED_DRIVER_SECONDS if was_submitted else WAIT_SECONDS)
    had_jobs = batch.cancel_all_and_wait(folder, WAIT_SECONDS)
    if not driver_stopped and not was_submitted:
        raise OsseoError(f"after {WAIT_SECONDS} s, the driver has not stopped")
    (folder / CANCEL).unlink(missing_ok=True)
    if not driver_stopped:  # it was killed with its job, and so could not clean up
        (folder / HEARTBEAT).unlink(missing_ok=True)
    remove_keys(keys_folder(folder))
    return bool(beat) or had_jobs


def _stop_driver(folder: Path, seconds: float) -> bool:
    """Ask the driver to stop, and return whether it has done so within `seconds`."""
    deadline = time.monotonic() + seconds
    while heartbeat(folder):
        if time.monotonic() > deadline:
            return False
        (folder / CANCEL).touch()  # unlike a signal, a file reaches a driver on any node
        time.sleep(0.2)
    return True
