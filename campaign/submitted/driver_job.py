"""The life of the driver as a SLURM job: its start, the signals that stop it, and its return to the queue.

Each signal is turned into an exception in the main thread, so that the driver stores its results as it unwinds.

    SIGUSR1, shortly before the walltime     `_OutOfTime`: the job requeues itself, and the workers stay
    SIGTERM at the walltime                  the same
    SIGTERM because SLURM requeues the job   `Handover`: the workers stay
    SIGTERM because the job is cancelled     `KeyboardInterrupt`: the campaign stops, with all its jobs

The driver may also run in a worker's job, while its own waits in the queue (see `osseo.cluster.network.vacancy`).
There every SIGTERM is a `Handover`, since the driver's own job is still to come.

This module imports nothing slow at its top, so that the signal handlers are in place soon after the job starts.
"""

import os
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from osseo.campaign.runtime.driver import STARTED
from osseo.campaign.runtime.heartbeat import BEAT_SECONDS, heartbeat
from osseo.campaign.store.layout import DRIVER_LOG, RESTARTS
from osseo.cluster.network import vacancy
from osseo.cluster.network.keys import Handover, remove_keys
from osseo.cluster.paths import keys_folder
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.commands import NoAnswer, run_command, with_retries
from osseo.errors import OsseoError

if TYPE_CHECKING:
    from osseo.campaign.workflow import Outcome

MOST_RESTARTS = 200


class _OutOfTime(Handover):
    """The job is at its walltime. Unlike after any other handover, it must put itself back in the queue."""


def run_driver_job(folder: Path, run_campaign: Callable[[bool], "Outcome"]) -> "Outcome | None":
    """Call `run_campaign` as the campaign's one driver, and return its outcome, or None if another job will go on.

    `run_campaign` is told whether it runs in a worker's job.
    """
    in_worker_job = os.environ.get("SLURM_JOB_NAME") == batch.job_name(folder, "worker")
    _handle_signals(in_worker_job)
    try:
        job = f"job {os.environ.get('SLURM_JOB_ID')}"
        if in_worker_job:
            job += ", a worker's, while its own waits"
        else:
            _wait_until_no_worker_drives(folder)
        print(f"{STARTED} at {time.strftime('%F %T')} in {job}.", flush=True)
        return run_campaign(in_worker_job)
    except _OutOfTime:
        if _count_restart(folder) > MOST_RESTARTS:
            end_other_jobs(folder)
            raise OsseoError(f"the driver has used {MOST_RESTARTS} walltimes: submit the campaign again") from None
        print("The driver's walltime is nearly over. It goes back in the queue, and its workers stay.", flush=True)
        _requeue(folder)
    except Handover:
        print("SLURM has stopped the driver. It resumes in another job, and its workers stay.", flush=True)
    return None


def end_other_jobs(folder: Path) -> None:
    """End the workers that this driver has inherited without needing them, and a driver's job that still waits."""
    remove_keys(keys_folder(folder))
    batch.cancel_other_jobs(folder, batch.ROLES)


def _wait_until_no_worker_drives(folder: Path) -> None:
    """Withdraw the offer of the driver's place, and wait for as long as a worker that has taken it is driving."""
    while True:
        # The second look catches a worker that has begun to drive since the first.
        if not _is_driven(folder) and vacancy.withdraw(keys_folder(folder)) and not _is_driven(folder):
            return
        time.sleep(BEAT_SECONDS)


def _is_driven(folder: Path) -> bool:
    """Return whether a submitted driver is running in the folder."""
    beat = heartbeat(folder)
    return bool(beat and beat.get("submitted"))


def _handle_signals(in_worker_job: bool) -> None:
    """Have SIGUSR1 and SIGTERM raise the exceptions that the module's docstring lists."""

    def interrupt(number: int, _: object) -> NoReturn:
        # A second signal must not cut the clean-up short.
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: None)
        if number == signal.SIGUSR1:
            raise _OutOfTime
        if in_worker_job:
            raise Handover
        raise _meaning_of_sigterm()

    signal.signal(signal.SIGUSR1, interrupt)
    signal.signal(signal.SIGTERM, interrupt)


def _meaning_of_sigterm() -> KeyboardInterrupt:
    """Ask SLURM why it is ending this job, and return the exception that stands for that.

    It sends the same signal to a job that is cancelled, preempted, or at its time limit.
    """
    options = ["--all", "--states=all", "--noheader", "--Format=RestartCnt:|,Reason:"]
    try:
        answer = run_command("squeue", f"--jobs={os.environ['SLURM_JOB_ID']}", *options)
    except OsseoError:
        return KeyboardInterrupt()
    last_line = answer.strip().rpartition("\n")[2]  # a site's banner comes first
    restarts, _, reason = last_line.partition("|")
    if restarts.isdigit() and int(restarts) > int(os.environ.get("SLURM_RESTART_COUNT", 0)):
        return Handover()
    if reason == "TimeLimit":
        return _OutOfTime()
    return KeyboardInterrupt()


def _requeue(folder: Path) -> None:
    """Put this job back in the queue. Where a job may not requeue itself, submit a new one in its place."""
    from .queueing import driver_job_script
    from .submission import Submission

    script = driver_job_script(Submission.load(folder).layout, folder)
    signal.signal(signal.SIGTERM, _exit_unless_out_of_time)
    try:
        with_retries(partial(run_command, "scontrol", "requeue", os.environ["SLURM_JOB_ID"]))
    except NoAnswer:
        raise
    except OsseoError:
        with_retries(partial(batch.submit, folder, script, folder / DRIVER_LOG))


def _exit_unless_out_of_time(*_: object) -> None:
    """Handle SIGTERM while requeueing: go on trying at the walltime, but exit once requeued or cancelled."""
    if not isinstance(_meaning_of_sigterm(), _OutOfTime):
        os._exit(0)


def _count_restart(folder: Path) -> int:
    """Add one to the number of restarts, and return it.

    The file grows by one byte each time. SLURM's own count would begin again whenever a new job is submitted.
    """
    with (folder / RESTARTS).open("a") as tally:
        tally.write("|")
        return tally.tell()
