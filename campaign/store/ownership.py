"""Whose a file is. Osseo removes and replaces only what it wrote itself, and only for the same campaign."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osseo.errors import InputError
from osseo.files import replacing
from osseo.hashing import content_hash, short_hash

SUBMITTED = ".submitted"
COPIES = f"{SUBMITTED}/files"
"""In a campaign folder, the copies of a submitted campaign's files, each under its whole path"""


def original(path: Path) -> Path:
    """Return the user's own file for a submitted copy, and any other path as it is."""
    _, copied, rest = f"{path}/".rpartition(f"/{COPIES}/")
    return Path("/", rest) if copied else path


@contextmanager
def own_file(path: Path, overwrite: bool = False) -> Iterator[None]:
    """Guard the writing of a file that the user has named. One that is there must be Osseo's, and unchanged since.

    The hashes of such files are kept in the user's state folder, since a CSV file has no place for a mark.
    """
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
    receipt = state / "osseo" / "written" / short_hash(str(path.resolve()))
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file")
    if (
        path.exists()
        and not overwrite
        and not (os.access(receipt, os.R_OK) and receipt.read_bytes() == content_hash(path))
    ):
        raise InputError(f"{path} exists, and is not as Osseo wrote it: choose another name, or add --overwrite")
    yield
    if state.is_absolute():
        with suppress(OSError), replacing(receipt) as temporary:
            temporary.write_bytes(content_hash(path))


def is_another_file(recorded: Path, source: Path) -> bool:
    """Whether a folder's results come from a file that is still there, and is not `source` under an earlier name."""
    recorded, source = original(recorded.resolve()), original(source.resolve())
    return recorded.exists() and source.exists() and not recorded.samefile(source)


def taken(folder: Path, owner: object) -> InputError:
    return InputError(
        f"{folder} holds the results of {owner}, which would be replaced: choose another folder with --out"
    )
