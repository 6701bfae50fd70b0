"""This module decides whether a campaign's report is out of date, and if so has it written again."""

from pathlib import Path

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.runtime.status import status
from osseo.campaign.stages.train import digest
from osseo.campaign.store import zarr_store
from osseo.campaign.store.files.surrogate_folder import read_metrics
from osseo.campaign.store.layout import AUDIT_TABLE, CONVERGENCE_TABLE, REFERENCE_TABLE, REPORT, TABLES

_SOLVE_TABLES = (CONVERGENCE_TABLE, AUDIT_TABLE, REFERENCE_TABLE)
"""The tables that earlier stages leave for the report."""
_HEAD_BYTES = 500
"""A page has its fingerprint within this many bytes of its start."""


def write_report(driver: Driver, again: bool = False) -> None:
    """Write the report. Without `again`, keep a page that was made from the same results and settings."""
    page = driver.folder / REPORT
    fingerprint = _fingerprint(driver.folder)
    if not again and page.exists() and fingerprint.encode() in page.read_bytes()[:_HEAD_BYTES]:
        return
    from .rendering import render  # It needs Matplotlib, which a run with nothing to do should not wait for.

    render(driver, fingerprint)


def _fingerprint(folder: Path) -> str:
    """Return a hash of everything in the campaign folder that the report depends on."""
    state = (
        (zarr_store.Store(folder).description_as_written(), status(folder).failures)
        if zarr_store.exists(folder)
        else None
    )
    paths = [folder / TABLES / f"{name}.csv" for name in _SOLVE_TABLES]
    tables = [digest(path.read_bytes()) for path in paths if path.exists()]
    metrics = read_metrics(folder)
    return digest([state, metrics.fingerprint if metrics else None, tables])
