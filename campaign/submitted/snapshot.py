"""Keeps a campaign's files as they were when it was submitted, and finds out which have been edited since.

Each file is copied into `SNAPSHOT_FILES` under its whole path, so that relative paths between the copies still hold.
Symbolic links are not copied. Instead, the snapshot notes where each link on the way to a file led.

`SNAPSHOT_TAKEN` and `JOB_BEGUN` are empty files, so that their times are by the same clock as those of a user's files.

Not every change is an edit, since a model may write files of its own while it runs. For a file that is not known to be
an input, a change counts only if it cannot be the model's: the file is gone, or changed before the job began.
"""

import os
import shutil
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from pydantic import BaseModel, PrivateAttr

from osseo.campaign.store.files.ownership import original
from osseo.campaign.store.layout import JOB_BEGUN, SNAPSHOT, SNAPSHOT_FILES, SNAPSHOT_TAKEN
from osseo.errors import InputError
from osseo.files import replacing
from osseo.hashing import content_hash, files_in

from .files_used import FilesUsed

MOST_BYTES = 4 * 2**30
"""Files beyond this total are not copied, and the job refuses to run if one of them is edited."""
MOST_LATE_COPY_BYTES = MOST_BYTES / 100
"""A file that the model turns out to read during the job is copied if it is smaller than this."""
MOST_NEARBY_PATHS = 50_000


class Snapshot(BaseModel):
    """The record of which files were copied, and how. All paths but `folder` are those of the user's originals."""

    folder: Path
    """The campaign folder."""
    links: dict[Path, Path] = {}
    """Where each symbolic link on the way to a copied file led."""
    folders: dict[Path, bool] = {}
    """The folders that were copied whole, and whether each is known to be an input."""
    guesses: set[Path] = set()
    """The files that were copied only because the code names them, and that may be the model's outputs."""
    absolute: list[Path] = []
    """The files that the model names by an absolute path, so that it would never open their copies."""
    too_large: list[Path] = []
    """The files that there was no room to copy."""
    nearby: set[Path] = set()
    """All that there was in the campaign file's folder and in its direct subfolders."""
    _read_by_model: set[Path] = PrivateAttr(default_factory=set)

    @classmethod
    def take(cls, folder: Path, home: Path, used: FilesUsed) -> None:
        """Copy the files into the campaign folder, and save the record. `home` holds the campaign file."""
        nearby = set(islice(chain(home.glob("*"), home.glob("*/*")), MOST_NEARBY_PATHS))
        snapshot = cls(folder=folder, absolute=used.absolute, nearby=nearby)
        free_bytes = MOST_BYTES
        for path in used.known:
            free_bytes -= snapshot._add(path, free_bytes, is_known_input=True)
        for path in used.named:
            free_bytes -= snapshot._add(path, free_bytes, is_known_input=False)
        # A module or an included file that is a link is known only by its target, so look for the links to those.
        for path in nearby:
            if path.is_symlink() and snapshot.copy_of(Path(os.path.realpath(path))).is_file():
                snapshot._resolve_noting_links(path)
        snapshot.copy_of(home).mkdir(parents=True, exist_ok=True)
        snapshot._save()
        (folder / SNAPSHOT_TAKEN).touch()

    @classmethod
    def load_for_job(cls, folder: Path) -> "Snapshot":
        """Return the campaign folder's snapshot. The first call also notes the time at which the job began."""
        if not (folder / JOB_BEGUN).exists():
            (folder / JOB_BEGUN).touch()
        return cls.model_validate_json((folder / SNAPSHOT).read_bytes())

    def copy_of(self, path: Path) -> Path:
        """Return the place for the copy of what an absolute path led to when the snapshot was taken."""
        resolved = Path("/")
        for part in path.parts[1:]:
            if part == "..":
                resolved = resolved.parent
            else:
                resolved /= part
                resolved = self.links.get(resolved, resolved)
        return self.folder / SNAPSHOT_FILES / resolved.relative_to("/")

    def copies_of_inputs(self) -> list[Path]:
        """Return the copies of the files that are declared, or that the model is known to have read."""
        unconfirmed = self.guesses - self._read_by_model
        return [copy for copy in self._copies() if original(copy) not in unconfirmed]

    def edited_paths(self) -> list[Path]:
        """Return the links and files that the user has changed, removed or added since the snapshot was taken.

        Raises `InputError` if no copy can stand in for one of them.
        """
        for file in (*self.too_large, *self.absolute):
            if not file.exists() or (file in self.too_large and self._is_edited_without_copy(file)):
                raise _no_stand_in(file)
        copies = {original(copy): copy for copy in self._copies()}
        relinked = [link for link, target in self.links.items() if link.resolve() != target]
        changed = [file for file, copy in copies.items() if not _has_same_content(file, copy)]
        edited = [file for file in changed if self._is_known_input(file) or self.is_changed_by_user(file)]
        return [*relinked, *edited, *self._added_files(set(copies))]

    def note_reading(self, path: Path) -> None:
        """Check a file that the model turns out to read, and copy it if it has no copy yet.

        Raises `InputError` if the file is not as it was when the campaign was submitted.
        """
        file = path.resolve()
        is_a_copy = original(file) != file
        if not file.is_file() or is_a_copy:
            return
        users_path = original(Path(os.path.normpath(path)))  # the model may have come by a link among the copies
        copy = self.copy_of(users_path)
        if copy.is_file() and _passes_no_link(copy):
            self._read_by_model.add(original(copy))
            if not _has_same_content(file, copy):
                raise _no_stand_in(users_path)
        elif self._is_edited_without_copy(users_path):
            raise _no_stand_in(users_path)
        elif file.stat().st_size < MOST_LATE_COPY_BYTES and _passes_no_link(self.copy_of(file)):
            self._copy(file)
            if users_path != file:
                self._resolve_noting_links(users_path)
                self._save()

    def is_changed_by_user(self, file: Path) -> bool:
        """Return whether a change cannot be the model's own: the file is gone, or changed before the job began."""
        return not file.exists() or self._changed_at(file) < (self.folder / JOB_BEGUN).stat().st_mtime_ns

    def _add(self, path: Path, free_bytes: int, is_known_input: bool) -> int:
        """Copy a file, or the files in a folder, as far as they fit in `free_bytes`. Return the bytes copied."""
        if path.is_dir():
            self.folders.setdefault(self._resolve_noting_links(path), is_known_input)
        copied_bytes = 0
        for entry in files_in(path):
            file = self._resolve_noting_links(entry)
            if self.copy_of(file).exists():
                continue
            size = file.stat().st_size
            if copied_bytes + size > free_bytes:
                self.too_large.append(file)
                continue
            self._copy(file)
            copied_bytes += size
            if not is_known_input:
                self.guesses.add(file)
        return copied_bytes

    def _resolve_noting_links(self, path: Path) -> Path:
        """Return what a path leads to, after noting the links on the way."""
        for step in (path.absolute(), *path.absolute().parents):
            if step.is_symlink():
                self.links[step.parent.resolve() / step.name] = step.resolve()
        return path.resolve()

    def _copy(self, file: Path) -> None:
        copy = self.copy_of(file)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)

    def _save(self) -> None:
        with replacing(self.folder / SNAPSHOT) as temporary:
            temporary.write_text(self.model_dump_json())

    def _copies(self) -> Iterator[Path]:
        """Yield all copies, without the links that `linking` puts among them."""
        for parent, _, file_names in os.walk(self.folder / SNAPSHOT_FILES):
            paths = (Path(parent, name) for name in file_names)
            yield from (path for path in paths if not path.is_symlink())

    def _is_known_input(self, file: Path) -> bool:
        return file not in self.guesses or file in self._read_by_model

    def _added_files(self, copied: set[Path]) -> Iterator[Path]:
        """Yield the files that the user has added to the folders that were copied whole."""
        for folder, is_known_input in self.folders.items():
            for file in files_in(folder):
                is_new = file.resolve() not in copied and file.resolve() not in self.too_large
                if is_new and (is_known_input or self.is_changed_by_user(file)):
                    yield file

    def _is_edited_without_copy(self, file: Path) -> bool:
        """Return whether the times of a file show an edit. One that appeared during the job may be the model's own."""
        if self._changed_at(file) <= (self.folder / SNAPSHOT_TAKEN).stat().st_mtime_ns:
            return False
        was_there = file in self.nearby or file in self.too_large
        return was_there or self.is_changed_by_user(file)

    def _changed_at(self, file: Path) -> int:
        """Return when a file was last written or moved, or a link or folder on the way to it was, in nanoseconds."""
        times = [file.stat().st_ctime_ns]
        for step in {file, *file.parents, *file.resolve().parents} - set(self.folder.parents):
            status = step.lstat()
            # A new entry in a folder changes both of the folder's times, while renaming it changes only its ctime.
            if step.is_symlink() or status.st_ctime_ns != status.st_mtime_ns:
                times.append(status.st_ctime_ns)
        return max(times)


def _has_same_content(file: Path, copy: Path) -> bool:
    return file.is_file() and content_hash(file) == content_hash(copy)


def _passes_no_link(path: Path) -> bool:
    """Return whether a path among the copies stays there, rather than leading to an original through a link."""
    return path.resolve() == path


def _no_stand_in(file: Path) -> InputError:
    return InputError(
        f"{file} was edited after the campaign was submitted, and no copy can stand in for it: "
        "submit the campaign again"
    )
