"""Runs a submitted campaign inside its job: from the user's own files, or from their copies if any has been edited."""

from dataclasses import replace
from pathlib import Path

from osseo.campaign.metrics import Metrics
from osseo.campaign.runtime.driver import Driver, driving
from osseo.campaign.spec.config import Config
from osseo.campaign.stages.planning import plan_campaign
from osseo.campaign.store.layout import DRIVER_LOG, SUBMITTED_CAMPAIGN_FILE
from osseo.campaign.store.model_inputs import edits
from osseo.campaign.workflow import carry_out
from osseo.cluster.network import vacancy
from osseo.cluster.network.keys import Handover
from osseo.cluster.paths import keys_folder
from osseo.errors import InputError, OsseoError

from .driver_job import end_other_jobs
from .linking import linked_copies
from .queueing import drive_command
from .snapshot import Snapshot
from .submission import Submission, declared_version


def run_submission(folder: Path, in_worker_job: bool) -> Metrics | None:
    """Drive the campaign that was submitted into a folder, and return its surrogate's metrics if one is trained.

    After a `Handover`, the driver's place is offered to the workers. After any other end, no job is left.
    """
    submission = Submission.load(folder)
    snapshot = Snapshot.load_for_job(folder)
    layout = submission.layout
    if in_worker_job:
        layout = replace(layout, driver=layout.worker, jobs=layout.jobs - 1)
    with driving(folder, layout.settings, layout=layout) as driver:
        driver.on_reading = snapshot.note_reading
        try:
            with driver.workers:
                metrics = _run_as_submitted(submission, snapshot, driver)
        except Handover:
            vacancy.offer(keys_folder(folder), drive_command(folder), folder / DRIVER_LOG)
            raise
        except BaseException:
            end_other_jobs(folder)
            raise
        # Record the files as they were submitted, so that whoever reads the results is told of any edit since.
        campaign_file = {submission.file: submission.folder / SUBMITTED_CAMPAIGN_FILE}
        edits.remember(submission.folder, snapshot.copies_of_inputs(), campaign_file)
        end_other_jobs(folder)
    return metrics


def _run_as_submitted(submission: Submission, snapshot: Snapshot, driver: Driver) -> Metrics | None:
    """Run from the user's own files. If one is edited before that run has ended, run again from the copies."""

    def run_from(config: Config, campaign_file: Path) -> Metrics | None:
        plan = plan_campaign(config, campaign_file, driver.folder)
        if declared_version(plan) != submission.model_version:
            raise InputError("a file of the model has been added or edited, and no copy can stand in: submit it again")
        return carry_out(plan, driver, submission.until, submission.retry_failed)

    if not snapshot.edited_paths():
        try:
            metrics = run_from(submission.config(), submission.file)
        except OsseoError:
            if not snapshot.edited_paths():  # otherwise the edit may be the cause
                raise
        else:
            if not snapshot.edited_paths():
                return metrics

    first_edited = snapshot.edited_paths()[0]
    driver.progress.note(f"{first_edited} has been edited. The campaign runs from the copies of its files.")
    config = submission.config_for_copies(snapshot)
    file_among_copies = snapshot.copy_of(submission.file.parent) / submission.file.name
    with linked_copies(snapshot):
        return run_from(config, file_among_copies)
