"""The two subfolders of a campaign folder that the driver shares with its workers."""

from pathlib import Path


def keys_folder(campaign_folder: Path) -> Path:
    """Return the private folder that holds the TLS keys and tells workers where the driver is."""
    return campaign_folder / ".keys"


def logs_folder(campaign_folder: Path) -> Path:
    """Return the folder for the workers' logs."""
    return campaign_folder / "logs"
