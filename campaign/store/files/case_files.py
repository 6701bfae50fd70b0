"""Where the files of each case lie in the campaign folder.

They are spread over subfolders that are named by the first four characters of an id: a letter and three hexadecimal
digits. That gives at most 4,096 subfolders, and a million cases put about 250 in each.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from osseo.campaign.store.layout import FIELDS, MESHES, WORK
from osseo.files import PARTIAL

_CASE_ID = "c[0-9a-f]{16}"


def field_files(folder: Path, case_id: str, vtu: bool = False) -> list[Path]:
    """Return the path of a case's VTKHDF file, followed by that of its VTU file if `vtu` is set."""
    paths = []
    for suffix in (".vtkhdf", ".vtu") if vtu else (".vtkhdf",):
        old_path = folder / FIELDS / f"{case_id}{suffix}"  # Release 0.1.0 had no subfolders.
        paths.append(old_path if old_path.exists() else _in_subfolder(folder / FIELDS, old_path.name))
    return paths


def mesh_file(folder: Path, name: str) -> Path:
    """Return the path of a shared mesh, whose name starts with its `mesh_id`."""
    return _in_subfolder(folder / MESHES, name)


def work_folder(folder: Path, case_id: str) -> str:
    """Return a case's working folder. It is text, which is quicker than a `Path` to make for many short cases."""
    return f"{folder}/{WORK}/{_subfolder(case_id)}/{case_id}"


def move_into_subfolders(folder: Path) -> None:
    """Move into subfolders what release 0.1.0 kept directly in `fields` and `work`.

    Each move is one rename, so after a crash every file is in one of the two places.
    """
    patterns = {folder / FIELDS: rf"{_CASE_ID}\.(vtkhdf|vtu)", folder / WORK: _CASE_ID}
    for parent, pattern in patterns.items():
        entries = [entry for entry in parent.glob("c*") if re.fullmatch(pattern, entry.name)]
        for entry in entries:
            target = _in_subfolder(parent, entry.name)
            target.parent.mkdir(exist_ok=True)
            if target.is_dir():
                shutil.rmtree(target)
            entry.replace(target)


def remove_partial_fields(folder: Path) -> None:
    """Remove the files that workers were writing when they were killed."""
    for pattern in (FIELDS, f"{FIELDS}/c???", f"{MESHES}/m???"):
        for leftover in folder.glob(f"{pattern}/.*{PARTIAL}"):
            leftover.unlink(missing_ok=True)


def remove_empty_work(folder: Path) -> None:
    """Remove the subfolders of `work` that hold no case. A worker cannot, since another may be about to use one."""
    for subfolder in folder.glob(f"{WORK}/c[0-9a-f][0-9a-f][0-9a-f]"):
        with suppress(OSError):
            subfolder.rmdir()


def _in_subfolder(parent: Path, name: str) -> Path:
    return parent / _subfolder(name) / name


def _subfolder(name: str) -> str:
    return name[:4]
