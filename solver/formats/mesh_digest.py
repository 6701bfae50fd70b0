"""The name of a shared mesh file, which ends in a hash of the file's bytes.

This lies outside the package `fields` so that the driver can check such a file without loading the HDF5 library.
"""

import hashlib
from pathlib import Path

from osseo.hashing import HASH_DIGITS


def named_by_content(stem: Path, content: bytes) -> Path:
    """Return the path for a file with this content: the stem, a hash of the content, and `.h5`."""
    return stem.with_name(stem.name + _name_ending(content))


def matches_name(path: Path) -> bool:
    """Return whether a file still has the content that it was named by."""
    return path.name.endswith(_name_ending(path.read_bytes()))


def _name_ending(content: bytes) -> str:
    return f"-{hashlib.sha256(content).hexdigest()[:HASH_DIGITS]}.h5"
