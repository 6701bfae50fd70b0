"""The `surrogate` folder of a campaign: which files in it are Osseo's, and whether they are whole."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from osseo.errors import InputError, describe
from osseo.files import current, replacing_folder, sync
from osseo.hashing import content_hash
from osseo.surrogate.trained.saving import ARRAYS, DESCRIPTION

FOLDER, METRICS = "surrogate", "metrics.json"


def read_metrics(folder: Path) -> dict[str, Any] | None:
    """Return the metrics of a campaign folder's surrogate, if it has one."""
    path = current(folder / FOLDER) / METRICS
    try:
        return json.loads(path.read_text())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise InputError(f"{path} is damaged ({describe(error)}): train the surrogate again") from None


def metrics_if_whole(folder: Path) -> dict[str, Any] | None:
    """As `read_metrics`, but None if any file of the surrogate is lost or damaged."""
    with suppress(InputError, FileNotFoundError, KeyError):
        metrics, place = read_metrics(folder), current(folder / FOLDER)
        if metrics and all(content_hash(place / name).hex() == known for name, known in metrics["files"].items()):
            return metrics
    return None


@contextmanager
def writing(folder: Path, metrics: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder for a new surrogate. It gets the metrics, and the user's own files of the old one."""
    old = current(folder / FOLDER)
    with replacing_folder(folder / FOLDER) as new:
        yield new
        metrics["files"] = {str(path.relative_to(new)): content_hash(path).hex() for path in sorted(_own_files(new))}
        (new / METRICS).write_text(json.dumps(metrics, indent=1))
        for path in new.iterdir():
            sync(path)
        if old.is_dir():
            _copy_others(old, new, _own_files(old))


def remove(folder: Path) -> None:
    """Remove the surrogate, and leave the user's own files."""
    place = current(folder / FOLDER)
    (place / DESCRIPTION).unlink(missing_ok=True)  # first, so that nothing predicts from half a surrogate
    for path in sorted(_own_files(place), key=lambda path: path.suffix == ".parquet"):
        path.unlink()
    for empty in (place / "parquet", place):
        with suppress(OSError):
            empty.rmdir()


def _own_files(place: Path) -> set[Path]:
    tables = list(place.glob("parquet/*.parquet"))
    names = [DESCRIPTION, ARRAYS, METRICS, *(f"{table.stem}.csv" for table in tables)]
    return {*tables, *(place / name for name in names if (place / name).exists())}


def _copy_others(old: Path, new: Path, ours: set[Path]) -> None:
    def copy(source: str, target: str) -> None:
        if Path(target).exists():
            raise InputError(f"{source} is not Osseo's, and the surrogate needs that name: move it")
        shutil.copy2(source, target)

    def skipped(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) in ours]

    shutil.copytree(old, new, symlinks=True, ignore=skipped, copy_function=copy, dirs_exist_ok=True)


def source_file(folder: Path) -> Path | None:
    """Return the table or other campaign that the surrogate was trained on, or None if it is of this campaign."""
    metrics = {}
    with suppress(InputError):
        metrics = read_metrics(folder) or {}
    # Release 0.1.0 kept only the name, and a copy of the data where there was no store.
    name = metrics.get("source") if (current(folder / FOLDER) / "data.csv").exists() else None
    path = metrics.get("source_file", name)
    return (folder.resolve() / path).resolve() if path else None
