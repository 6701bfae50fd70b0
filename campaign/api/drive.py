"""`osseo drive`: the command that the job of a submitted campaign runs. Users do not call it themselves."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.campaign.submitted.driver_job import run_driver_job

if TYPE_CHECKING:
    from osseo.campaign.workflow import Outcome


def drive(folder: Path) -> "Outcome | None":
    """Run the campaign that was submitted into a folder. Return its outcome, or None if another job will go on."""
    return run_driver_job(folder, partial(_run_campaign, folder))


def _run_campaign(folder: Path, in_worker_job: bool) -> "Outcome":
    # These take seconds to import, so they wait until the job handles SLURM's signals.
    from osseo.campaign.submitted.execution import run_submission
    from osseo.campaign.workflow import Outcome

    outcome = Outcome.of(folder, run_submission(folder, in_worker_job))
    if outcome.status is None:
        return outcome
    return replace(outcome, status=replace(outcome.status, jobs=[]))  # those that SLURM still lists are ending
