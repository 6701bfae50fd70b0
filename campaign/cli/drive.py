"""The hidden command `osseo drive`, which the job of a submitted campaign runs."""

from pathlib import Path

from .summaries import format_outcome


def drive(folder: Path, /) -> int:
    """Be the driver of a submitted campaign. Only its SLURM job calls this.

    Args:
        folder: The campaign folder.
    """
    import osseo.campaign.api.drive

    outcome = osseo.campaign.api.drive.drive(folder)
    if outcome is None:  # Another job will go on.
        return 0
    print(format_outcome(outcome))
    return 0 if outcome.ok else 1
