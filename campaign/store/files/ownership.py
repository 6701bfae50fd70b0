"""Telling the user's files from Osseo's. Osseo removes and replaces only what it wrote itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osseo.campaign.store import layout
from osseo.errors import InputError
from osseo.files import replacing
from osseo.hashing import content_hash, short_hash


def original(path: Path) -> Path:
    """Return the user's own file for a submitted copy, and any other path as it is."""
    _, separator, copied_path = f"{path}/".rpartition(f"/{layout.SNAPSHOT_FILES}/")
    return Path("/", copied_path) if separator else path


def refuse_users_files(folder: Path) -> None:
    """Raise if the folder is not yet Osseo's, and something in it has a name that a campaign folder needs."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if _is_campaign_folder(folder):
        return
    in_the_way = [name for name in layout.TOP_LEVEL if (folder / name).exists()]
    if in_the_way:
        raise InputError(
            f"{folder} already has a {in_the_way[0]} that is not Osseo's: choose another folder with --out"
        )


@contextmanager
def guarding_overwrite(path: Path, overwrite: bool = False) -> Iterator[None]:
    """Guard a block that writes a file which the user has named.

    Unless `overwrite` is set, a file that is there already must be one that Osseo wrote, and unchanged since. A CSV
    file has no place for a mark, so the hash of each such file is kept as a receipt in the user's state folder.
    """
    # Unlike Path.expanduser, this does not raise for an account that has no home. The path then stays relative.
    state_folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
    receipt = state_folder / "osseo" / "written" / short_hash(str(path.resolve()))
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file")
    if path.exists() and not overwrite and not _matches_receipt(path, receipt):
        raise InputError(f"{path} exists, and is not as Osseo wrote it: choose another name, or add --overwrite")
    yield
    if state_folder.is_absolute():
        with suppress(OSError), replacing(receipt) as temporary:
            temporary.write_bytes(content_hash(path))


def _is_campaign_folder(folder: Path) -> bool:
    lock = folder / layout.LOCK
    return (
        (lock.is_file() and lock.stat().st_size == 0)
        or (folder / layout.STORE / "case_id").exists()
        or (folder / layout.SURROGATE / layout.SURROGATE_DESCRIPTION).exists()
    )


def _matches_receipt(path: Path, receipt: Path) -> bool:
    return os.access(receipt, os.R_OK) and receipt.read_bytes() == content_hash(path)
