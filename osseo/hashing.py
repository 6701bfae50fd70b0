"""Hashes of users' files, from which the versions of their models are made."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from .errors import InputError

_NO_INPUT = ("__pycache__", ".git", ".ipynb_checkpoints")
_CAMPAIGN_MARKS = {"results.zarr", ".driver.json"}


def short_hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def digest(paths: Sequence[Path]) -> str:
    """Return one hash of the content of files, and of the names and content in folders."""
    total = hashlib.sha256()
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file: {path}")
        for file in files_in(path):
            if file != path:
                total.update(os.fsencode(file.relative_to(path)))
            total.update(content_hash(file))
    return total.hexdigest()[:16]


def files_in(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield a file itself, or all files under a folder and its links, but for caches and campaigns' results."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:
        entries = sorted(path.iterdir())
        if above and (path.name in _NO_INPUT or _CAMPAIGN_MARKS & {entry.name for entry in entries}):
            return
        for entry in entries:
            yield from files_in(entry, (*above, path.resolve()))


def content_hash(file: str | Path) -> bytes:
    """Return a file's SHA-256. It is read again only if it has been touched, so asking often is cheap."""
    status = os.stat(file)  # noqa: PTH116
    return _content_hash(os.fspath(file), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(100_000)
def _content_hash(file: str, *stamp: int) -> bytes:
    with Path(file).open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
