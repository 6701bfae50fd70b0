"""Telling whoever reads a campaign's results that its model has been edited since they were made."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from osseo.campaign.store.files.ownership import original
from osseo.campaign.store.layout import INPUT_STAMPS
from osseo.files import replacing
from osseo.hashing import content_hash, files_in
from osseo.notes import say


def remember(folder: Path, paths: Iterable[Path], copies: Mapping[Path, Path] | None = None) -> None:
    """Record the time and hash of each file that the results come from.

    `paths` are files or folders. `copies` maps further files of the user's to the copies that were read for them.
    """
    files_read = {original(file): file for path in paths for file in files_in(path)}
    files_read.update(copies or {})
    stamps = {
        os.path.relpath(users_file, folder): [file.stat().st_mtime_ns, content_hash(file).hex()]
        for users_file, file in files_read.items()
    }
    text = json.dumps(stamps)
    record = folder / INPUT_STAMPS
    if record.exists() and record.read_bytes() == text.encode():
        return
    with replacing(record) as temporary:
        temporary.write_text(text)


def say_if_edited(folder: Path) -> None:
    """Tell the user if a recorded file has changed. One that is gone does not count, as the folder may have moved."""
    with suppress(OSError, ValueError):
        stamps = json.loads((folder / INPUT_STAMPS).read_text())
        for name, (recorded_time, recorded_hash) in stamps.items():
            file = Path(os.path.normpath(folder.resolve() / name))
            touched = file.is_file() and file.stat().st_mtime_ns != recorded_time
            if touched and content_hash(file).hex() != recorded_hash:
                say(f"{file.name} has changed since this campaign ran. Its results are of the earlier version.")
                return
