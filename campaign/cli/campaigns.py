"""Commands that run a campaign and look after it."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path

import osseo

from .arguments import as_json
from .printing import campaigns as printing


def init(template: str, file: Path | None = None, /) -> None:
    """Write a commented campaign file.

    Args:
        template: Such as quickstart. An unknown name lists them all.
        file: By default TEMPLATE.toml.
    """
    written = osseo.init(template, file)
    print(f"Wrote {' and '.join(map(str, written))}")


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
        out: The campaign folder, by default runs/NAME.
        workers: Local workers, or SLURM worker jobs.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job script and cost.
    """
    if dry_run:
        print(printing.preview(osseo.dry_run(file, out, workers=workers, retry_failed=retry_failed)))
        return 0
    outcome = osseo.run(file, out, workers=workers, until=until, retry_failed=retry_failed)
    print(printing.outcome(outcome))
    return int(not outcome.ok)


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
        out: The campaign folder, by default runs/NAME.
        until: Stop after this stage: simulate, train or report.
        retry_failed: Try failed cases again.
        dry_run: Only check the campaign, and show its job scripts and cost.
    """
    if dry_run:
        print(printing.preview(osseo.dry_run(file, out, retry_failed=retry_failed, submitted=True)))
        return
    job, folder = osseo.submit(file, out, until=until, retry_failed=retry_failed)
    print(f"Submitted job {job}. Its log is {folder / 'logs' / 'driver.log'}")
    print(f"Follow it with: osseo status {shlex.quote(str(folder))}")


def drive(folder: Path, /) -> int:
    """What the job of a submitted campaign runs."""
    from osseo.campaign.api.drive import drive

    if outcome := drive(folder):
        print(printing.outcome(outcome))
    return int(bool(outcome and not outcome.ok))


def status(folder: Path, /, *, json: bool = False) -> int:
    """Show how far a campaign has come, and what failed.

    Args:
        folder: The campaign folder.
        json: Print JSON.
    """
    from osseo.campaign.store.edits import say_if_edited

    state = osseo.status(folder)
    say_if_edited(folder)
    print(as_json(asdict(state)) if json else printing.status(state))
    return int(not state.ok)


def cancel(folder: Path, /) -> None:
    """Stop a running campaign and all its jobs. What is finished stays.

    Args:
        folder: The campaign folder.
    """
    print("Cancelled." if osseo.cancel(folder) else "Nothing is running.")


def report(folder: Path, /) -> None:
    """Write report.html and its figures again, from what the folder holds.

    Args:
        folder: The campaign folder.
    """
    print(f"Wrote {osseo.report(folder)}")


def export(folder: Path, file: Path, /, *, case: str | None = None, overwrite: bool = False) -> None:
    """Write the results as .csv, .parquet or .xlsx, or one case as .vtkhdf, .hdf, .vtu or .inp.

    Args:
        folder: The campaign folder.
        file: Its extension decides the format.
        case: A case's id, or its number from 1.
        overwrite: Replace the file even if Osseo did not write it.
    """
    rows = osseo.export(folder, file, case, overwrite=overwrite)
    print(f"Wrote {file}" if case else f"Wrote {rows:,} rows to {file}")
    if not case and (state := osseo.status(folder)).done < state.total:
        print(
            f"Left out: {state.failed:,} failed, {state.rejected:,} rejected and {state.pending:,} pending cases.",
            file=sys.stderr,
        )
