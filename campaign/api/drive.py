"""The driver as a SLURM job: it runs what was submitted, and goes back in the queue before its walltime."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osseo.campaign.runtime.driver import BEAT_SECONDS, DRIVER_LOG, STARTED, Driver, driving, heartbeat
from osseo.campaign.store import edits
from osseo.campaign.store.ownership import SUBMITTED
from osseo.cluster.network import vacancy
from osseo.cluster.network.keys import Handover, remove_keys
from osseo.cluster.settings import KEYS
from osseo.cluster.slurm import batch
from osseo.errors import InputError, OsseoError

if TYPE_CHECKING:
    from osseo.campaign.spec.config import Config
    from osseo.campaign.submitted.snapshot import Snapshot
    from osseo.campaign.submitted.submission import Submission

    from .run import Outcome

MOST_RESTARTS = 200

Metrics = dict[str, Any] | None


class _OutOfTime(Handover):
    """Unlike after any other handover, the job must requeue itself."""


def drive(folder: Path) -> "Outcome | None":
    """Return the outcome, or None if another job will go on. A worker's job may run this too: see `vacancy`."""
    acting = os.environ.get("SLURM_JOB_NAME") == batch.job_name(folder, "worker")
    signal.signal(signal.SIGUSR1, partial(_stop, lambda: _OutOfTime))
    signal.signal(signal.SIGTERM, partial(_stop, (lambda: Handover) if acting else _why_terminated))
    try:
        while not (acting or _place_is_free(folder)):
            time.sleep(BEAT_SECONDS)
        where = f"job {os.environ.get('SLURM_JOB_ID')}" + (", a worker's, while its own waits" if acting else "")
        print(f"{STARTED} at {time.strftime('%F %T')} in {where}.", flush=True)
        return _run(folder, acting)
    except _OutOfTime:
        if _count_restart(folder) > MOST_RESTARTS:
            _dismiss_others(folder)
            raise OsseoError(f"the driver has used {MOST_RESTARTS} walltimes: submit the campaign again") from None
        print("The driver's walltime is nearly over. It goes back in the queue, and its workers stay.", flush=True)
        _requeue(folder)
    except Handover:
        print("SLURM has stopped the driver. It resumes in another job, and its workers stay.", flush=True)
    return None


def _place_is_free(folder: Path) -> bool:
    """Whether no worker's job is driving, or about to."""

    def driven() -> bool:
        return bool((heartbeat(folder) or {}).get("submitted"))

    return not driven() and vacancy.withdraw(folder / KEYS) and not driven()


def _run(folder: Path, acting: bool) -> "Outcome":
    from osseo.campaign.submitted.snapshot import Snapshot
    from osseo.campaign.submitted.submission import Submission

    from .run import Outcome
    from .submit import drive_command

    submission, snapshot = Submission.load(folder), Snapshot.begin(folder)
    layout = submission.layout
    if acting:
        layout = replace(layout, driver=layout.worker, jobs=layout.jobs - 1)
    with driving(folder, layout.settings, layout=layout) as driver:
        driver.on_reading = snapshot.keep
        try:
            with driver.workers:
                metrics = _as_submitted(submission, snapshot, driver)
        except Handover:
            vacancy.leave(folder / KEYS, drive_command(folder), folder / DRIVER_LOG)
            raise
        except BaseException:
            _dismiss_others(folder)
            raise
        _remember_as_submitted(submission, snapshot)
        _dismiss_others(folder)
    outcome = Outcome.of(folder, metrics)
    return replace(outcome, status=outcome.status and replace(outcome.status, jobs=[]))  # they are all but gone


def _as_submitted(submission: "Submission", snapshot: "Snapshot", driver: Driver) -> Metrics:
    """Run from the user's own files, unless one has been edited by the time that ends. Then run from the copies."""
    if not snapshot.edited():
        try:
            metrics = _carry_out(submission, submission.config(), submission.file, driver)
        except OsseoError:
            if not snapshot.edited():
                raise
        else:
            if not snapshot.edited():
                return metrics
    driver.progress.note(f"{snapshot.edited()[0]} has been edited. The campaign runs from the copies of its files.")
    config = submission.config_of_copies(snapshot)
    file = snapshot.copy_of(submission.file.parent) / submission.file.name
    with snapshot.linked():
        return _carry_out(submission, config, file, driver)


def _carry_out(submission: "Submission", config: "Config", file: Path, driver: Driver) -> Metrics:
    from osseo.campaign.stages.planning import plan_campaign

    from .run import carry_out
    from .submit import declared_version

    plan = plan_campaign(config, file, driver.folder)
    if declared_version(plan) != submission.model_version:
        raise InputError("a file of the model has been added or edited, and no copy can stand in: submit it again")
    return carry_out(plan, driver, submission.until, submission.retry_failed)


def _remember_as_submitted(submission: "Submission", snapshot: "Snapshot") -> None:
    """Whoever reads the results is then told of the edits that they do not have."""
    from osseo.campaign.submitted.submission import CAMPAIGN_FILE

    edits.remember(submission.folder, snapshot.inputs(), {submission.file: submission.folder / CAMPAIGN_FILE})


def _dismiss_others(folder: Path) -> None:
    """End the workers that a driver has inherited without needing them, and a driver's job that still waits."""
    from osseo.cluster.slurm.workers import cancel_others

    remove_keys(folder / KEYS)
    cancel_others(folder, batch.ROLES)


def _stop(why: Callable[[], type[KeyboardInterrupt]], *_: object) -> None:
    for number in (signal.SIGUSR1, signal.SIGTERM):  # a second signal must not cut the clean-up short
        signal.signal(number, lambda *_: None)
    raise why()


def _why_terminated() -> type[KeyboardInterrupt]:
    """SLURM sends the same signal to a job that is cancelled, preempted, or at its time limit."""
    with suppress(OsseoError):
        restarts, reason = _own_state()
        if restarts > int(os.environ.get("SLURM_RESTART_COUNT", 0)):
            return Handover
        if reason == "TimeLimit":
            return _OutOfTime
    return KeyboardInterrupt


def _own_state() -> tuple[int, str]:
    job = f"--jobs={os.environ['SLURM_JOB_ID']}"
    lines = batch.call("squeue", job, "--all", "--states=all", "--noheader", "--Format=RestartCnt:|,Reason:")
    restarts, _, reason = lines.strip().rpartition("\n")[2].partition("|")
    return int(restarts) if restarts.isdigit() else 0, reason


def _requeue(folder: Path) -> None:
    """Where a job may not requeue itself, a new one takes its place."""
    from osseo.campaign.submitted.submission import Submission

    from .submit import submit_script

    script = submit_script(Submission.load(folder).layout, folder)
    signal.signal(signal.SIGTERM, lambda *_: None if _why_terminated() is _OutOfTime else os._exit(0))
    try:
        batch.patiently(partial(batch.call, "scontrol", "requeue", os.environ["SLURM_JOB_ID"]))
    except batch.NoAnswer:
        raise
    except OsseoError:
        batch.patiently(partial(batch.submit, folder, script, folder / DRIVER_LOG))


def _count_restart(folder: Path) -> int:
    """SLURM's own count would begin again with a new job."""
    with (folder / SUBMITTED / "restarts").open("a") as tally:
        tally.write("|")
        return tally.tell()
