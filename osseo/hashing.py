"""Hashes of users' files, from which the versions of their models are made.

These hashes go into case ids. Any change in how they are computed makes stored results look stale.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from .errors import InputError

HASH_DIGITS = 16
"""The number of hexadecimal digits that are kept of a SHA-256 hash."""

_TOOL_FOLDERS = ("__pycache__", ".git", ".ipynb_checkpoints")
_CAMPAIGN_FOLDER_ENTRIES = {"results.zarr", ".driver.json"}
"""A folder that has one of these entries holds the results of a campaign."""


def short_hash(parts: object) -> str:
    """Return a short hash of an object's `repr`, which must therefore be the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:HASH_DIGITS]


def digest(paths: Sequence[Path]) -> str:
    """Return one short hash of the content of files, and of the names and content of the files in folders.

    The paths themselves do not count, so moving a campaign makes no result stale.
    """
    total = hashlib.sha256()
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file: {path}")
        for file in files_in(path):
            if file != path:
                total.update(os.fsencode(file.relative_to(path)))
            total.update(content_hash(file))
    return total.hexdigest()[:HASH_DIGITS]


def files_in(path: Path) -> Iterator[Path]:
    """Yield a file itself, or all files under a folder in sorted order, following links.

    Subfolders that hold no input are skipped: those of tools such as Git, and those with a campaign's results.
    """
    return _walk(path, ancestors=())


def _walk(path: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files under a path. `ancestors` are the real paths of the folders above, to which a link may loop."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in ancestors:
        entries = sorted(path.iterdir())
        holds_results = any(entry.name in _CAMPAIGN_FOLDER_ENTRIES for entry in entries)
        if ancestors and (holds_results or path.name in _TOOL_FOLDERS):
            return
        for entry in entries:
            yield from _walk(entry, (*ancestors, path.resolve()))


def content_hash(file: str | Path) -> bytes:
    """Return a file's SHA-256 hash. The file is read again only if it has been touched, so asking often is cheap."""
    status = os.stat(file)  # noqa: PTH116  (this runs for every input of every case, and a Path is slow to make)
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _cached_content_hash(os.fspath(file), stamp)


@lru_cache(maxsize=100_000)
def _cached_content_hash(file: str, stamp: tuple[int, ...]) -> bytes:
    """Read and hash a file. `stamp` serves only as a part of the cache's key."""
    with Path(file).open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
