"""The last stage: one self-contained page, with its figures and tables as files beside it."""

from pathlib import Path

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"
MANIFEST = ".report"
"""Lists the files of the latest report, so that a user's own files beside them are never removed"""


def is_our_page(page: Path) -> bool:
    return page.is_file() and b"osseo-fingerprint" in page.read_bytes()[:500]


def remove_report(folder: Path) -> None:
    if is_our_page(folder / PAGE):
        (folder / PAGE).unlink()
    listed = (folder / MANIFEST).read_text().split() if (folder / MANIFEST).exists() else []
    for path in (*folder.glob(f"{FIGURES}/*"), *folder.glob(f"{TABLES}/*")):
        if f"{path.parent.name}/{path.name}" in listed:
            path.unlink()
