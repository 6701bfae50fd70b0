"""What running a user's model has shown of it: the files that it reads, and whether its load levels are multiples.

A model may read files that it never declares. Workers report them, and from then on their content is part of the
model's version, so that editing one makes the stored results stale. Programs on the PATH and environment variables
are tracked as files are, under keys with the prefixes `ON_PATH` and `VARIABLE`.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from osseo.campaign.store.files.ownership import original
from osseo.campaign.store.layout import FINDINGS, STORE
from osseo.errors import InputError, OsseoError
from osseo.files import readable_folder, replacing
from osseo.hashing import short_hash
from osseo.solver.model import Model
from osseo.solver.user.tracking.watch import MISSING, ON_PATH, VARIABLE, changed_error, hash_now


class LevelsMustBeSolved(OsseoError):
    """A case has shown that the plan must be made again, with each load level as a case of its own."""


class _Entry(TypedDict, total=False):
    """What the findings' file holds for one version of one model."""

    files: dict[str, str]
    scaling_fault: str


class Findings:
    """A campaign folder's findings on one version of a model. Without a folder, there are none and none are kept."""

    def __init__(self, folder: Path | None, model: Model) -> None:
        self._store = folder.absolute() / STORE if folder else None
        self._home = model.home or Path()
        self._entry_name = f"{model.name} {model.version}"
        entry = self._read().get(self._entry_name, {})
        self._first_hashes = entry.get("files", {})
        """Each file's hash when the model was first seen to read it."""
        self._run_hashes = {key: hash_now(self._home, key) for key in self._first_hashes}
        """Each file's hash when this run began, or None for a program that this shell cannot find."""
        self.scaling_fault = entry.get("scaling_fault", "")
        """Why the outputs cannot be carried to other loads, or an empty text if no case has shown that."""
        self.declared_version = model.version
        """The model's version, as its declared files alone give it."""
        edited = {key: now for key, now in self._run_hashes.items() if now not in (self._first_hashes[key], None)}
        self.version = short_hash([model.version, sorted(edited.items())]) if edited else model.version
        """The model's version, with the files that it has been seen to read as they are now."""

    def files(self) -> list[Path]:
        """Return the undeclared files that the model has been seen to read."""
        return [self._home / key for key in self._first_hashes]

    def note_files(self, files_read: Mapping[str, str]) -> None:
        """Record the files that a worker has read, with their hashes. Raise if one has changed during the run."""
        known_before = len(self._first_hashes)
        for name, workers_hash in files_read.items():
            key = self._key_of(name)
            if key not in self._run_hashes:
                self._add_file(key, workers_hash)
            self._check_workers_hash(key, workers_hash)
        if len(self._first_hashes) > known_before:
            self._save()

    def check_files(self) -> None:
        """Raise if a file has changed since the run began."""
        for key in self._first_hashes:
            if hash_now(self._home, key) != self._run_hashes[key]:
                raise changed_error(key)

    def note_scaling_fault(self, reason: str) -> LevelsMustBeSolved:
        """Record why the load levels are not multiples of each other, and return the error to raise."""
        self.scaling_fault = reason
        self._save()
        return LevelsMustBeSolved(f"{reason}, so each load level must be solved: run the campaign again")

    def _add_file(self, key: str, workers_hash: str) -> None:
        drivers_hash = hash_now(self._home, key)
        # A file or program that only the workers have cannot be checked before the next run.
        trust_worker = drivers_hash == MISSING or key.startswith((ON_PATH, VARIABLE))
        self._run_hashes[key] = workers_hash if trust_worker else drivers_hash
        if drivers_hash == workers_hash:
            self._first_hashes[key] = workers_hash

    def _check_workers_hash(self, key: str, workers_hash: str) -> None:
        """Raise if a worker has read something other than what the run began with."""
        expected = self._run_hashes[key]
        if expected is None and workers_hash != self._first_hashes[key]:
            raise OsseoError(
                f"the workers' {key.removeprefix(ON_PATH)} is not the one that the stored results come from: "
                "put it on the PATH of this shell too, and run the campaign again"
            )
        if expected != workers_hash and key.startswith(VARIABLE):
            raise OsseoError(f"the workers and this shell have different values of {key}: set it alike in both")
        if expected not in (workers_hash, None):
            raise changed_error(key)

    def _key_of(self, name: str) -> str:
        """Return the key of a file. A model that runs from a submitted copy gets the keys that its original would."""
        home = original(self._home)
        if home == self._home or name.startswith((ON_PATH, VARIABLE)):
            return name
        return os.path.relpath(original(Path(os.path.normpath(self._home / name))), home)

    @property
    def _path(self) -> Path | None:
        """The findings' file. It lies inside the store, so that no result is ever kept without it."""
        return readable_folder(self._store) / FINDINGS if self._store else None

    def _read(self) -> dict[str, _Entry]:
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
        if not self._path:
            return
        entries = self._read()
        entries[self._entry_name] = _Entry(files=self._first_hashes, scaling_fault=self.scaling_fault)
        with replacing(self._path) as temporary:
            temporary.write_text(json.dumps(entries, indent=1))
