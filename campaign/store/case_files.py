"""Where the files of each case lie in the campaign folder.

They are spread over subfolders that are named by the first four characters of an id: a letter, and three of 16
digits. That gives at most 4,096 subfolders, and a million cases put about 250 in each.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from osseo.files import PARTIAL

FIELDS, MESHES, WORK = "fields", "fields/meshes", "work"
_CASE_ID = "c[0-9a-f]{16}"


def field_files(folder: Path, case_id: str, vtu: bool = False) -> list[Path]:
    """Return a case's VTKHDF file, and its VTU if asked. Those of release 0.1.0 are found before `spread` too."""
    names = [f"{case_id}{suffix}" for suffix in (".vtkhdf", ".vtu")[: 1 + vtu]]
    return [flat if (flat := folder / FIELDS / name).exists() else _place(folder / FIELDS, name) for name in names]


def mesh_file(folder: Path, name: str) -> Path:
    """Return the path of a shared mesh, whose name starts with its `mesh_id`."""
    return _place(folder / MESHES, name)


def work_folder(folder: Path, case_id: str) -> str:
    """Return it as text, which is quicker to make for each of many short cases."""
    return f"{folder}/{WORK}/{_subfolder(case_id)}/{case_id}"


def spread(folder: Path) -> None:
    """Move into subfolders what release 0.1.0 kept directly in `fields` and `work`.

    Each move is one rename, so after a crash every file is in one of the two places.
    """
    for parent, pattern in [(folder / FIELDS, rf"{_CASE_ID}\.(vtkhdf|vtu)"), (folder / WORK, _CASE_ID)]:
        for entry in list(parent.glob("c*")):
            if re.fullmatch(pattern, entry.name):
                target = _place(parent, entry.name)
                target.parent.mkdir(exist_ok=True)
                if target.is_dir():
                    shutil.rmtree(target)
                entry.replace(target)


def remove_partial_fields(folder: Path) -> None:
    """Remove what killed workers were writing."""
    for pattern in (FIELDS, f"{FIELDS}/c???", f"{MESHES}/m???"):
        for leftover in folder.glob(f"{pattern}/.*{PARTIAL}"):
            leftover.unlink(missing_ok=True)


def remove_empty_work(folder: Path) -> None:
    """Remove the subfolders of `work` that hold no case. A worker cannot, since another may be about to use one."""
    for subfolder in folder.glob(f"{WORK}/c{'[0-9a-f]' * 3}"):
        with suppress(OSError):
            subfolder.rmdir()


def _place(parent: Path, name: str) -> Path:
    return parent / _subfolder(name) / name


def _subfolder(name: str) -> str:
    return name[:4]
