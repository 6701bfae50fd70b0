"""What running a user's model has shown of it: the files that it reads, and whether its load levels are multiples."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from osseo.errors import InputError, OsseoError
from osseo.files import current, replacing
from osseo.hashing import short_hash
from osseo.solver.model import Model
from osseo.solver.user.tracking.watch import MISSING, ON_PATH, VARIABLE, changed, hash_now

from .ownership import original
from .zarr_store import FINDINGS, NAME


class LevelsMustBeSolved(OsseoError):
    """A case has shown that the plan must be made again, with each load level as a case of its own."""


class Findings:
    """A campaign folder's findings on one version of a model. Without a folder, there are none and none are kept."""

    def __init__(self, folder: Path | None, model: Model) -> None:
        self._store, self._home = folder and folder.absolute() / NAME, model.home or Path()
        self._key = f"{model.name} {model.version}"
        self.declared_version = model.version
        own = self._read().get(self._key, {})
        self.scaling_fault: str = own.get("scaling_fault", "")
        self._first_hashes: dict[str, str] = own.get("files", {})
        self._hashes = {key: hash_now(self._home, key) for key in self._first_hashes}
        edited = {key: now for key, now in self._hashes.items() if now not in (self._first_hashes[key], None)}
        self.version = short_hash([model.version, sorted(edited.items())]) if edited else model.version
        """The model's version with the files that it has been seen to read, as they are now"""

    def files(self) -> list[Path]:
        return [self._home / key for key in self._first_hashes]

    def note_files(self, files_read: Mapping[str, str]) -> None:
        """Keep the files that a worker has read. Raises if one is not as it was when the run began."""
        count = len(self._first_hashes)
        for name, found in files_read.items():
            key = self._key_of(name)
            if key not in self._hashes:
                now = hash_now(self._home, key)
                # A file or program that only the workers have cannot be checked before the next run.
                self._hashes[key] = found if now == MISSING or key.startswith((ON_PATH, VARIABLE)) else now
                if now == found:
                    self._first_hashes[key] = found
            if self._hashes[key] is None and found != self._first_hashes[key]:
                raise OsseoError(
                    f"the workers' {key.removeprefix(ON_PATH)} is not the one that the stored results come from: "
                    "put it on the PATH of this shell too, and run the campaign again"
                )
            if self._hashes[key] != found and key.startswith(VARIABLE):
                raise OsseoError(f"the workers and this shell have different values of {key}: set it alike in both")
            if self._hashes[key] not in (found, None):
                raise changed(key)
        if len(self._first_hashes) > count:
            self._save()

    def _key_of(self, name: str) -> str:
        """A model that runs from a submitted copy must leave the findings that its original would."""
        home = original(self._home)
        if home == self._home or name.startswith((ON_PATH, VARIABLE)):
            return name
        return os.path.relpath(original(Path(os.path.normpath(self._home / name))), home)

    def check_files(self) -> None:
        """Raise if a file has changed since the run began."""
        for key in self._first_hashes:
            if hash_now(self._home, key) != self._hashes[key]:
                raise changed(key)

    def note_scaling_fault(self, reason: str) -> LevelsMustBeSolved:
        self.scaling_fault = reason
        self._save()
        return LevelsMustBeSolved(f"{reason}, so each load level must be solved: run the campaign again")

    @property
    def _path(self) -> Path | None:
        """Inside the store, so that no result is kept without it."""
        return self._store and current(self._store) / FINDINGS

    def _read(self) -> dict[str, Any]:
        if not (self._path and self._path.is_file()):
            return {}
        try:
            return json.loads(self._path.read_text())
        except ValueError:
            raise InputError(
                f"{self._path} is damaged, so stale results cannot be told from others: restore it, "
                "or move the whole store away"
            ) from None

    def _save(self) -> None:
        if self._path:
            content = self._read() | {self._key: {"files": self._first_hashes, "scaling_fault": self.scaling_fault}}
            with replacing(self._path) as temporary:
                temporary.write_text(json.dumps(content, indent=1))
