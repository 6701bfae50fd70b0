"""`osseo submit`: hands a whole campaign to SLURM."""

from pathlib import Path

from osseo.campaign.runtime.lock import claim
from osseo.campaign.stages.planning import check, output_folder
from osseo.campaign.submitted.files_used import files_used
from osseo.campaign.submitted.queueing import layout_to_submit, queue_driver
from osseo.campaign.submitted.snapshot import Snapshot
from osseo.campaign.submitted.submission import Submission, declared_version


def submit(
    file: str | Path, out: str | Path | None = None, *, until: str | None = None, retry_failed: bool = False
) -> tuple[str, Path]:
    """Check a campaign, and queue a SLURM job that runs it. Return as soon as the job is in the queue.

    The job does what `osseo.run` does, so you can log out. It submits worker jobs of its own, of a size that the site
    allows, and goes back in the queue if it reaches its walltime. It runs the campaign as it is now: copies of the
    campaign file and of the model's files are kept in the campaign folder, and are used if you edit the originals.

    Follow the campaign with `osseo.status`, and stop it with `osseo.cancel`. To see the jobs without submitting
    them, call `osseo.dry_run` with `submitted=True`.

    Args:
        file: The campaign file. Its `[cluster]` table describes the jobs.
        out: The campaign folder, which all nodes must be able to see. By default it is `runs/NAME`, where NAME is the
            campaign file's name without its extension. If it holds results already, only what is missing is done.
        until: The last stage to run: `"simulate"`, `"train"` or `"report"`. By default, all of them run.
        retry_failed: Whether to try the cases again that failed in an earlier run.

    Returns:
        The id of the driver's SLURM job, and the absolute path of the campaign folder.

    Raises:
        InputError: If the campaign file cannot be used, the folder is in use or belongs to another campaign, this
            machine has no SLURM, or the site does not allow the jobs that `[cluster]` asks for.
        OsseoError: If SLURM refuses the job for another reason, or does not answer for half an hour.

    Example:
        >>> job, folder = osseo.submit("slurm.toml")
        >>> osseo.status(folder).done
    """
    file = Path(file)
    folder = output_folder(file, out).resolve()
    home = file.parent.resolve()
    plan = check(file, folder, until)
    layout = layout_to_submit(plan.config.cluster, folder)
    claim(folder)
    Submission(
        folder=folder,
        file=home / file.name,
        until=until,
        retry_failed=retry_failed,
        layout=layout,
        model_version=declared_version(plan),
    ).save()
    Snapshot.take(folder, home, files_used(plan, home, folder))
    return queue_driver(layout, folder), folder
