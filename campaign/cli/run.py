"""The command `osseo run`."""

from pathlib import Path

import osseo

from .summaries import format_outcome, format_preview


def run(
    file: Path,
    /,
    *,
    out: Path | None = None,
    workers: int | None = None,
    until: str | None = None,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> int:
    """Run a campaign, doing only what is still missing.

    Args:
        file: The campaign file.
        out: The campaign folder. The default is runs/NAME.
        workers: The number of local workers, or of SLURM worker jobs.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job script and cost.
    """
    if dry_run:
        print(format_preview(osseo.dry_run(file, out, workers=workers, retry_failed=retry_failed)))
        return 0
    outcome = osseo.run(file, out, workers=workers, until=until, retry_failed=retry_failed)
    print(format_outcome(outcome))
    return 0 if outcome.ok else 1
