"""The last stage: one self-contained page, with its figures and tables as files beside it."""

from pathlib import Path

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"
MANIFEST = ".report"
"""Lists the files of the latest report, so that a user's own files beside them are never removed"""


def remove_report(folder: Path) -> None:
    (folder / PAGE).unlink(missing_ok=True)
    listed = (folder / MANIFEST).read_text().split() if (folder / MANIFEST).exists() else []
    for path in (*folder.glob(f"{FIGURES}/*"), *folder.glob(f"{TABLES}/*")):
        if f"{path.parent.name}/{path.name}" in listed:
            path.unlink()
