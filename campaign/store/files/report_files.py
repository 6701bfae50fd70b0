"""Removing a report's files, and none of the user's own that lie among them."""

from pathlib import Path

from osseo.campaign.store.layout import FIGURES, REPORT, REPORT_MANIFEST, TABLES


def remove_report(folder: Path) -> None:
    """Remove the page if Osseo wrote it, and the figures and tables that its manifest lists."""
    page = folder / REPORT
    if page.is_file() and b"osseo-fingerprint" in page.read_bytes()[:500]:
        page.unlink()
    manifest = folder / REPORT_MANIFEST
    listed = manifest.read_text().split() if manifest.exists() else []
    for path in (*folder.glob(f"{FIGURES}/*"), *folder.glob(f"{TABLES}/*")):
        if f"{path.parent.name}/{path.name}" in listed:
            path.unlink()
