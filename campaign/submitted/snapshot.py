"""A campaign's files as they were when it was submitted.

Each is copied to `COPIES` under its whole path, and where each symbolic link on the way to one led is noted.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, PrivateAttr

from osseo.campaign.store.ownership import COPIES, SUBMITTED, original
from osseo.errors import InputError
from osseo.files import replacing
from osseo.hashing import content_hash, files_in

if TYPE_CHECKING:
    from .files_used import FilesUsed

RECORD = f"{SUBMITTED}/snapshot.json"
TAKEN, BEGUN = f"{SUBMITTED}/taken", f"{SUBMITTED}/begun"
"""Empty files, whose times are by the same clock as the user's files"""
MOST_BYTES = 4 * 2**30
"""Files beyond this much are not copied, and the job refuses to run if one is edited."""
MOST_LINKS, MOST_NEARBY = 2000, 50_000


class Snapshot(BaseModel):
    folder: Path
    """The campaign's"""
    links: dict[Path, Path] = {}
    folders: dict[Path, bool] = {}
    """Those that were copied whole, and whether each is known to be an input"""
    guesses: set[Path] = set()
    """The files that were copied only because the code names them, and that may be the model's outputs"""
    absolute: list[Path] = []
    too_large: list[Path] = []
    nearby: set[Path] = set()
    """All that there was in the campaign file's folder and its subfolders"""
    _read: set[Path] = PrivateAttr(default_factory=set)

    @classmethod
    def take(cls, folder: Path, home: Path, used: "FilesUsed") -> None:
        nearby = set(islice(chain(home.glob("*"), home.glob("*/*")), MOST_NEARBY))
        snapshot, room = cls(folder=folder, absolute=used.absolute, nearby=nearby), MOST_BYTES
        for path, known in [*((path, True) for path in used.known), *((path, False) for path in used.named)]:
            if path.is_dir():
                snapshot.folders.setdefault(snapshot._follow(path), known)
            for file in map(snapshot._follow, files_in(path)):
                if snapshot.copy_of(file).exists():
                    continue
                if file.stat().st_size > room:
                    snapshot.too_large.append(file)
                    continue
                room -= snapshot._copy(file)
                if not known:
                    snapshot.guesses.add(file)
        for path in nearby:  # such as a linked module or include, which is known only by its target
            if path.is_symlink() and snapshot.copy_of(Path(os.path.realpath(path))).is_file():
                snapshot._follow(path)
        snapshot.copy_of(home).mkdir(parents=True, exist_ok=True)
        snapshot._save()
        (folder / TAKEN).touch()

    @classmethod
    def begin(cls, folder: Path) -> "Snapshot":
        """Load it for its job."""
        if not (folder / BEGUN).exists():
            (folder / BEGUN).touch()
        return cls.model_validate_json((folder / RECORD).read_bytes())

    def copy_of(self, path: Path) -> Path:
        """Return where the copy is of what an absolute path led to when the snapshot was taken."""
        place = Path("/")
        for part in path.parts[1:]:
            place = place.parent if part == ".." else self.links.get(place / part, place / part)
        return self.folder / COPIES / place.relative_to("/")

    def copies(self) -> list[Path]:
        paths = (Path(parent, name) for parent, _, names in os.walk(self.folder / COPIES) for name in names)
        return [path for path in paths if not path.is_symlink()]

    def inputs(self) -> list[Path]:
        """Return the copies of the files that the model is known to have read."""
        unread = self.guesses - self._read
        return [copy for copy in self.copies() if original(copy) not in unread]

    def edited(self) -> list[Path]:
        """Return the files and links that are not as they were. Raises if no copy can stand in for one."""
        for file in (*self.too_large, *self.absolute):
            if not file.exists() or (file in self.too_large and self._is_newer(file)):
                raise _no_stand_in(file)
        copies = {original(copy): copy for copy in self.copies()}
        changed = [file for file, copy in copies.items() if not _same(file, copy)]
        added = [
            file
            for folder, known in self.folders.items()
            for file in files_in(folder)
            if file.resolve() not in copies and file.resolve() not in self.too_large and (known or self._by_user(file))
        ]
        return [
            *(link for link, target in self.links.items() if link.resolve() != target),
            *(file for file in changed if file not in self.guesses or file in self._read or self._by_user(file)),
            *added,
        ]

    def keep(self, path: Path) -> None:
        """Copy a file that the model turns out to read. Raises if it is not as it was."""
        file = path.resolve()
        if not file.is_file() or original(file) != file:
            return
        named = original(Path(os.path.normpath(path)))
        copy = self.copy_of(named)
        if copy.is_file() and copy.resolve() == copy:
            self._read.add(original(copy))
            if not _same(file, copy):
                raise _no_stand_in(named)
        elif self._is_newer(named):
            raise _no_stand_in(named)
        elif file.stat().st_size < MOST_BYTES / 100 and self.copy_of(file).resolve() == self.copy_of(file):
            self._copy(file)
            if named != file:
                self._follow(named)
                self._save()

    @contextmanager
    def linked(self) -> Iterator[None]:
        """Make the copies stand in for the originals: put back their links, and link to all other files beside them.

        The links go afterwards, since whatever copied the campaign folder might follow them.
        """
        self._unlink()  # those of a job that was killed
        try:
            places = {link: self.copy_of(link.parent) / link.name for link in self.links}
            for place in places.values():
                place.parent.mkdir(parents=True, exist_ok=True)
            folders = [Path(parent) for parent, _, _ in os.walk(self.folder / COPIES)]
            for link, place in places.items():
                place.symlink_to(self.copy_of(link) if self.copy_of(link).exists() else self.links[link])
            for folder in folders:
                self._link_others(folder)
            yield
        finally:
            self._unlink()

    def _link_others(self, folder: Path) -> None:
        whole = [known for one, known in self.folders.items() if original(folder).is_relative_to(one)]
        with suppress(OSError):  # a folder that is gone, or may be entered but not listed
            entries = list(original(folder).iterdir())
            if len(entries) > MOST_LINKS and not self.nearby.intersection(entries):  # such as all users' homes
                return
            for entry in entries:
                added = whole and entry not in self.too_large and (any(whole) or self._by_user(entry))
                if not (added or os.path.lexists(folder / entry.name)):
                    (folder / entry.name).symlink_to(entry)

    def _unlink(self) -> None:
        for parent, folders, files in os.walk(self.folder / COPIES):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if path.is_symlink():
                    path.unlink()

    def _follow(self, path: Path) -> Path:
        """Return what a path leads to, after noting the links on the way."""
        for part in (path.absolute(), *path.absolute().parents):
            if part.is_symlink():
                self.links[part.parent.resolve() / part.name] = part.resolve()
        return path.resolve()

    def _copy(self, file: Path) -> int:
        self.copy_of(file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, self.copy_of(file))
        return file.stat().st_size

    def _save(self) -> None:
        with replacing(self.folder / RECORD) as temporary:
            temporary.write_text(self.model_dump_json())

    def _by_user(self, file: Path) -> bool:
        """Whether a change cannot be the model's own: the file is gone, or changed before the job began."""
        return not file.exists() or self._changed_at(file) < (self.folder / BEGUN).stat().st_mtime_ns

    def _is_newer(self, file: Path) -> bool:
        """Whether a file without a copy has changed. One that has appeared since the job began may be the model's."""
        was_there = file in self.nearby or file in self.too_large
        return self._changed_at(file) > (self.folder / TAKEN).stat().st_mtime_ns and (was_there or self._by_user(file))

    def _changed_at(self, file: Path) -> int:
        """Return when a file was last written or put in its place, or a link or folder on the way to it was."""
        times = [file.stat().st_ctime_ns]
        for part in {file, *file.parents, *file.resolve().parents} - set(self.folder.parents):
            status = part.lstat()
            # A new entry in a folder changes both of its times, and renaming the folder only this one.
            if part.is_symlink() or status.st_ctime_ns != status.st_mtime_ns:
                times.append(status.st_ctime_ns)
        return max(times)


def _same(file: Path, copy: Path) -> bool:
    return file.is_file() and content_hash(file) == content_hash(copy)


def _no_stand_in(file: Path) -> InputError:
    return InputError(
        f"{file} was edited after the campaign was submitted, and no copy can stand in for it: "
        "submit the campaign again"
    )
