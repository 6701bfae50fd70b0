"""The command `osseo export`."""

import sys
from pathlib import Path

import osseo


def export(folder: Path, file: Path, /, *, case: str | None = None, overwrite: bool = False) -> None:
    """Write the results as .csv, .parquet or .xlsx, or one case as .vtkhdf, .hdf, .vtu or .inp.

    Args:
        folder: The campaign folder.
        file: The file to write. Its extension decides the format.
        case: Write only this case, given by its id or by its number from 1.
        overwrite: Replace the file even if Osseo did not write it.
    """
    rows = osseo.export(folder, file, case, overwrite=overwrite)
    if case:
        print(f"Wrote {file}")
        return
    print(f"Wrote {rows:,} rows to {file}")
    status = osseo.status(folder)
    if status.done < status.total:
        print(
            f"Left out: {status.failed:,} failed, {status.rejected:,} rejected and {status.pending:,} pending cases.",
            file=sys.stderr,
        )
