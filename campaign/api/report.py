"""`osseo.report`: writing a campaign's report again."""

from pathlib import Path

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import driving
from osseo.campaign.store import zarr_store
from osseo.campaign.store.files.surrogate_folder import read_metrics
from osseo.campaign.store.layout import REPORT
from osseo.cluster.settings import ClusterSettings
from osseo.errors import InputError


def report(folder: str | Path, *, quiet: bool = False) -> Path:
    """Write the report with its figures and tables again, from what the folder holds. Nothing is solved or trained.

    Args:
        folder: The folder of a campaign, of a convergence sweep, or of a surrogate that was trained on a table.
        quiet: Whether to show no progress.

    Returns:
        The path of `report.html`.

    Raises:
        InputError: If the folder holds no results, or a driver is running in it.

    Example:
        >>> osseo.report("runs/quickstart")
        PosixPath('runs/quickstart/report.html')
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"no such folder: {folder}")
    if not (zarr_store.exists(folder) or read_metrics(folder)):
        raise InputError(f"{folder} holds no campaign and no surrogate")
    with driving(folder, ClusterSettings(), quiet=quiet) as driver:
        write_report(driver, again=True)
    return folder / REPORT
