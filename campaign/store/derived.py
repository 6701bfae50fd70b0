"""Removing what was made from results that no longer hold."""

import shutil
from pathlib import Path

from osseo.campaign.tabular.write import remove_table

from . import surrogate_folder
from . import zarr_store as store
from .report_files import TABLES, remove_report

_SEARCH_RESULTS = ("optimize/best.csv", "optimize/front.csv")
_TABLES = ("reference", "convergence", "convergence_estimates")


def remove_derived(folder: Path, keep_surrogate: bool = False) -> None:
    """Remove the report, the best designs and the surrogate. A surrogate that is about to be replaced can stay."""
    if not keep_surrogate:
        surrogate_folder.remove(folder)
    remove_report(folder)
    for name in _SEARCH_RESULTS:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "optimize" / store.NAME, ignore_errors=True)
    for name in _TABLES:
        remove_table(name, folder / TABLES)
