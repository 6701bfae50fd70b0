"""The name of a shared mesh's file, which ends in a hash of its bytes. The driver checks it without loading HDF5."""

import hashlib
from pathlib import Path


def named_by_content(stem: Path, content: bytes) -> Path:
    return stem.with_name(stem.name + _ending(content))


def matches_name(path: Path) -> bool:
    """Return whether a file still has the content that it was named by."""
    return path.name.endswith(_ending(path.read_bytes()))


def _ending(content: bytes) -> str:
    return f"-{hashlib.sha256(content).hexdigest()[:16]}.h5"
