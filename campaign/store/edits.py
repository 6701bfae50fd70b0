"""Telling whoever reads a campaign's results that its model has been edited since they were made."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from osseo.files import replacing
from osseo.hashing import content_hash, files_in
from osseo.notes import say

from .ownership import original

FILE = ".inputs.json"


def remember(folder: Path, paths: Iterable[Path], copies: Mapping[Path, Path] | None = None) -> None:
    """Keep the time and hash of each file that the results come from. `copies` are further ones, by their originals."""
    files = {original(file): file for path in paths for file in files_in(path)} | dict(copies or {})
    stamps = {name: [file.stat().st_mtime_ns, content_hash(file).hex()] for name, file in files.items()}
    text = json.dumps({os.path.relpath(name, folder): stamp for name, stamp in stamps.items()})
    if not ((folder / FILE).exists() and (folder / FILE).read_bytes() == text.encode()):
        with replacing(folder / FILE) as temporary:
            temporary.write_text(text)


def say_if_edited(folder: Path) -> None:
    """A folder that has been moved away from its model says nothing."""
    with suppress(OSError, ValueError):
        for name, (changed_at, known) in json.loads((folder / FILE).read_text()).items():
            file = Path(os.path.normpath(folder.resolve() / name))
            if file.is_file() and file.stat().st_mtime_ns != changed_at and content_hash(file).hex() != known:
                say(f"{file.name} has changed since this campaign ran. Its results are of the earlier version.")
                return
