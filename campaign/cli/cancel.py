"""The command `osseo cancel`."""

from pathlib import Path

import osseo


def cancel(folder: Path, /) -> None:
    """Stop a running campaign and all its jobs. What is finished stays.

    Args:
        folder: The campaign folder.
    """
    print("Cancelled." if osseo.cancel(folder) else "Nothing is running.")
