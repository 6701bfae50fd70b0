"""The command `osseo submit`."""

import shlex
from pathlib import Path

import osseo
from osseo.campaign.store.layout import DRIVER_LOG

from .summaries import format_preview


def submit(
    file: Path,
    /,
    *,
    out: Path | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> None:
    """Run a campaign as a SLURM job, so that you can log out.

    Args:
        file: The campaign file.
        out: The campaign folder. The default is runs/NAME.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job scripts and cost.
    """
    if dry_run:
        print(format_preview(osseo.dry_run(file, out, retry_failed=retry_failed, submitted=True)))
        return
    job, folder = osseo.submit(file, out, until=until, retry_failed=retry_failed)
    print(f"Submitted job {job}. Its log is {folder / DRIVER_LOG}")
    print(f"Follow it with: osseo status {shlex.quote(str(folder))}")
