"""`osseo report`: write a campaign's report again."""

from pathlib import Path

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import driving
from osseo.campaign.store import zarr_store
from osseo.campaign.store.report_files import PAGE
from osseo.campaign.store.surrogate_folder import read_metrics
from osseo.cluster.settings import ClusterSettings
from osseo.errors import InputError


def report(folder: str | Path, *, quiet: bool = False) -> Path:
    """Write the report again, from what the folder holds. Returns the page's path."""
    folder = Path(folder)
    if not (zarr_store.exists(folder) or read_metrics(folder)):
        raise InputError(
            f"{folder} holds no campaign and no surrogate" if folder.is_dir() else f"no such folder: {folder}"
        )
    with driving(folder, ClusterSettings(), quiet=quiet) as driver:
        write_report(driver, again=True)
    return folder / PAGE
