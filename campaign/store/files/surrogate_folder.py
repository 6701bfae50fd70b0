"""This module manages the `surrogate` folder of a campaign: which files in it are Osseo's, and whether they are whole.

A user may keep further files there, which survive when the surrogate is replaced or removed. The public functions take
the campaign folder.
"""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from osseo.campaign.metrics import Metrics
from osseo.campaign.store.layout import METRICS, SURROGATE
from osseo.errors import InputError, describe
from osseo.files import readable_folder, replacing_folder, sync
from osseo.hashing import content_hash
from osseo.surrogate.trained.saving import ARRAYS, DESCRIPTION


def read_metrics(folder: Path) -> Metrics | None:
    """Return the surrogate's metrics, or None if there is no surrogate. Raise if they are damaged."""
    content = _unchecked_metrics(folder)
    if not content:
        return None
    try:
        return Metrics.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise _damaged(folder, f"{key}: {problem['msg']}") from None


def _unchecked_metrics(folder: Path) -> dict[str, Any] | None:
    """Return the content of the surrogate's `metrics.json` unchecked, or None if there is no surrogate."""
    try:
        return json.loads(_metrics_file(folder).read_text())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise _damaged(folder, describe(error)) from None


def _metrics_file(folder: Path) -> Path:
    return readable_folder(folder / SURROGATE) / METRICS


def _damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"{_metrics_file(folder)} is damaged ({reason}): train the surrogate again")


def metrics_if_whole(folder: Path) -> Metrics | None:
    """Return the surrogate's metrics, or None if any of its files is lost or damaged, or cannot be checked."""
    with suppress(InputError, FileNotFoundError):
        metrics = read_metrics(folder)
        if metrics is None or metrics.files is None:
            return None
        surrogate = readable_folder(folder / SURROGATE)
        if all(content_hash(surrogate / name).hex() == expected for name, expected in metrics.files.items()):
            return metrics
    return None


def write(folder: Path, metrics: Metrics, write_files: Callable[[Path], None]) -> Metrics:
    """Replace the surrogate in one step, and return its metrics with the hashes of its files.

    `write_files` is given an empty folder, and fills it with everything but the metrics.
    """
    old = readable_folder(folder / SURROGATE)
    with replacing_folder(folder / SURROGATE) as new:
        write_files(new)
        hashes = {str(path.relative_to(new)): content_hash(path).hex() for path in sorted(_osseo_files(new))}
        metrics = metrics.model_copy(update={"files": hashes})
        (new / METRICS).write_text(json.dumps(metrics.as_dict(), indent=1))
        for path in new.iterdir():
            sync(path)
        if old.is_dir():
            _copy_user_files(old, new)
    return metrics


def remove(folder: Path) -> None:
    """Remove the surrogate, and leave the user's files."""
    surrogate = readable_folder(folder / SURROGATE)
    # The description goes first, so that nothing predicts from half a surrogate.
    (surrogate / DESCRIPTION).unlink(missing_ok=True)
    # The Parquet files go last, because they are what marks the CSV files as Osseo's.
    for path in sorted(_osseo_files(surrogate), key=lambda path: path.suffix == ".parquet"):
        path.unlink()
    for subfolder in (surrogate / "parquet", surrogate):
        with suppress(OSError):  # It stays if the user has files in it.
            subfolder.rmdir()


def _osseo_files(surrogate: Path) -> set[Path]:
    """Return the files in a surrogate's folder that Osseo wrote. A CSV file is one if it has a Parquet twin."""
    tables = list(surrogate.glob("parquet/*.parquet"))
    names = [DESCRIPTION, ARRAYS, METRICS, *(f"{table.stem}.csv" for table in tables)]
    return {*tables, *(surrogate / name for name in names if (surrogate / name).exists())}


def _copy_user_files(old: Path, new: Path) -> None:
    """Copy what is not Osseo's from the old surrogate's folder to the new one's. Raise if a name is taken."""
    osseo_files = _osseo_files(old)

    def copy(source: str, target: str) -> None:
        if Path(target).exists():
            raise InputError(f"{source} is not Osseo's, and the surrogate needs that name: move it")
        shutil.copy2(source, target)

    def skipped(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) in osseo_files]

    shutil.copytree(old, new, symlinks=True, ignore=skipped, copy_function=copy, dirs_exist_ok=True)


def source_file(folder: Path) -> Path | None:
    """Return the table or other campaign that the surrogate was trained on, or None if it is of this campaign."""
    # The metrics are read unchecked, so that damage elsewhere in them does not hide whose folder this is.
    metrics = {}
    with suppress(InputError):
        metrics = _unchecked_metrics(folder) or {}
    path = metrics.get("source_file")
    if "source_file" not in metrics and (readable_folder(folder / SURROGATE) / "data.csv").exists():
        # Release 0.1.0 kept only the table's name, and a copy of the data where there was no store.
        path = metrics.get("source")
    return (folder.resolve() / path).resolve() if path else None
