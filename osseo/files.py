"""Atomic replacement of files and folders, so that a crash leaves either the old one or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"
"""The suffix of a file or folder that is still being written."""


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` unless the block raises.

    The temporary name is random, so several processes may write the same path at once.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, and put it in the place of `folder` unless the block raises.

    A folder cannot be renamed over another, so the old one is first moved to a backup name. A crash between the two
    renames leaves only that backup. Readers therefore find the folder through `readable_folder`.
    """
    new = folder.with_name(f".{folder.name}{PARTIAL}")
    backup = _backup_path(folder)
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir(parents=True)
    try:
        yield new
        if folder.exists():
            shutil.rmtree(backup, ignore_errors=True)
            folder.rename(backup)
        new.rename(folder)
        sync(folder.parent)
        shutil.rmtree(backup, ignore_errors=True)
    finally:
        shutil.rmtree(new, ignore_errors=True)


def readable_folder(folder: Path) -> Path:
    """Return the path to read a folder from: its own, or its backup's if `replacing_folder` was interrupted."""
    backup = _backup_path(folder)
    if backup.exists() and not folder.exists():
        return backup
    return folder


def _backup_path(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.previous")
