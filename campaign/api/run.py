"""`osseo.run`: a whole campaign, from its file to its surrogate and report."""

from pathlib import Path
from typing import TYPE_CHECKING

from osseo.campaign.runtime.driver import driving
from osseo.campaign.stages.planning import check, output_folder
from osseo.campaign.workflow import Outcome, carry_out

if TYPE_CHECKING:
    from distributed import Client


def run(
    file: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    client: "Client | None" = None,
    quiet: bool = False,
) -> Outcome:
    """Run a campaign: solve its cases, train and test a surrogate, and write the report.

    Only what is still missing is done. The same call thus resumes an interrupted campaign, and extends one whose file
    now asks for more cases.

    Args:
        file: The campaign file.
        out: The campaign folder. The default is `runs/NAME`, after the file's name.
        workers: The number of local workers, or on SLURM of worker jobs, in place of the file's setting.
        until: The stage to stop after: "simulate", "train" or "report".
        retry_failed: Whether to try again the cases that failed in an earlier run.
        client: A Dask client whose workers are used in place of those that `[cluster]` describes.
        quiet: Whether to show no progress.

    Returns:
        An `Outcome`. A case that fails raises nothing: it is listed in the outcome's `status`, and `ok` is false.

    Raises:
        InputError: If the file is invalid, or the folder holds other work or has a driver already.
        OsseoError: If the workers cannot work, the run is cancelled, or a file of the model changes during it.

    Example:
        >>> outcome = osseo.run("quickstart.toml", workers=2)
        >>> outcome.ok, outcome.status.done
    """
    folder = output_folder(file, out)
    plan = check(Path(file), folder, until, workers)
    with driving(folder, plan.config.cluster, client, quiet) as driver:
        metrics = carry_out(plan, driver, until, retry_failed)
    return Outcome.of(folder, metrics)
