"""The command `osseo report`."""

from pathlib import Path

import osseo


def report(folder: Path, /) -> None:
    """Write report.html and its figures again, from what the folder holds.

    Args:
        folder: The campaign folder.
    """
    print(f"Wrote {osseo.report(folder)}")
