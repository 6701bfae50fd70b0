"""What this package keeps in a campaign folder."""

from pathlib import Path

KEYS = ".keys"
LOGS = "logs"
SLURM_MARK = ".slurm"
"""The file with the history of the folder's SLURM jobs. A folder without it has never had a job."""


def keys_folder(campaign_folder: Path) -> Path:
    """Return the private folder that holds the TLS keys and tells workers where the driver is."""
    return campaign_folder / KEYS


def logs_folder(campaign_folder: Path) -> Path:
    """Return the folder for the workers' logs."""
    return campaign_folder / LOGS
