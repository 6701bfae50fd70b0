"""Removing what was derived from results that no longer hold."""

import shutil
from pathlib import Path

from osseo.campaign.store import layout

from . import surrogate_folder
from .report_files import remove_report
from .tables import remove_table


def remove_derived(folder: Path, keep_surrogate: bool = False) -> None:
    """Remove the report, the best designs and the surrogate. A surrogate that is about to be replaced can stay."""
    if not keep_surrogate:
        surrogate_folder.remove(folder)
    remove_report(folder)
    for name in (layout.BEST_DESIGNS, layout.PARETO_FRONT):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / layout.OPTIMIZE / layout.STORE, ignore_errors=True)
    for name in (layout.REFERENCE_TABLE, layout.CONVERGENCE_TABLE, layout.ESTIMATES_TABLE):
        remove_table(name, folder / layout.TABLES)
