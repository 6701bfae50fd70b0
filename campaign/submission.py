"""A campaign as it was submitted, kept in its folder so that no later edit reaches the job.

Each file that the campaign is known to use is copied to `COPIES`, under its whole path. The job uses the originals
while they equal their copies, and the copies once one does not.
"""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..cluster.layout import Layout
from ..errors import InputError
from ..solver.user.hashing import files_in
from .config import Config, read_config, validate
from .ownership import COPIES, SUBMITTED, original

RECORD, BEGUN = Path(SUBMITTED, "submission.json"), Path(SUBMITTED, "begun")
MOST_BYTES = 4 * 2**30
"""Files beyond this much are not copied, and the job refuses to run if one is edited."""
MOST_LINKS, MOST_NEARBY = 2000, 50_000


class Submission(BaseModel):
    folder: Path
    file: Path
    """The campaign file"""
    until: str | None
    retry_failed: bool
    layout: Layout
    model_version: str
    """As the model's declared files give it"""
    folders: list[Path] = []
    """Those that the model depends on as a whole"""
    too_large: list[Path] = []
    nearby: set[Path] = set()
    """What there was in the campaign file's folder and its subfolders"""

    @classmethod
    def begin(cls, folder: Path) -> "Submission":
        """Load it for its job."""
        if not (folder / BEGUN).exists():
            (folder / BEGUN).touch()
        return cls.model_validate_json((folder / RECORD).read_bytes())

    def save(self, paths: Iterable[Path]) -> None:
        """Take the place of any earlier submission. `paths` are the files and folders that the campaign uses."""
        shutil.rmtree(self.folder / SUBMITTED, ignore_errors=True)
        (self.folder / SUBMITTED).mkdir(mode=0o700)  # the originals may lie in a private folder
        paths = [path.resolve() for path in (self.file, *paths)]
        self.folders, self.too_large, room = [path for path in paths if path.is_dir()], [], MOST_BYTES
        for file in dict.fromkeys(file.resolve() for path in paths for file in files_in(path)):
            if file.stat().st_size > room:
                self.too_large.append(file)
            else:
                room -= file.stat().st_size
                self._copy(file)
        self.nearby = set(islice(chain(self.file.parent.glob("*"), self.file.parent.glob("*/*")), MOST_NEARBY))
        self.copy_of(self.file.parent).mkdir(parents=True, exist_ok=True)
        (self.folder / RECORD).write_text(self.model_dump_json(indent=1, exclude_unset=True))

    def keep(self, path: Path) -> None:
        """Copy a file that the model turns out to read. Raises if it has been edited, and no copy can stand in."""
        file = path.resolve()
        if not file.is_file() or original(file) != file:
            return
        copy = self.copy_of(file)
        has_copy = copy.is_file() and copy.resolve() == copy
        if _differs(copy) if has_copy else self._is_newer(file):
            raise InputError(
                f"{file} was edited after the campaign was submitted, and no copy can stand in for it: "
                "submit the campaign again"
            )
        if not has_copy and copy.resolve() == copy and file.stat().st_size < MOST_BYTES / 100:
            self._copy(file)

    def _is_newer(self, file: Path) -> bool:
        """A file that has appeared since the job began does not count, as the model may have made it."""
        submitted, begun = ((self.folder / name).stat().st_mtime for name in (RECORD, BEGUN))
        changed = file.stat().st_mtime
        return changed > submitted and (changed < begun or file in self.nearby or file in self.too_large)

    def copies(self) -> list[Path]:
        paths = (Path(parent, name) for parent, _, names in os.walk(self.folder / COPIES) for name in names)
        return [path for path in paths if not path.is_symlink()]

    def edited(self) -> list[Path]:
        """Return the files that are not as they were submitted. The campaign file is always read from its copy."""
        for file in self.too_large:
            self.keep(file)
        known = {*map(original, self.copies()), *self.too_large}
        added = [file for folder in self.folders for file in files_in(folder) if file.resolve() not in known]
        changed = [original(copy) for copy in self.copies() if _differs(copy)]
        in_folder = any(self.file.resolve().is_relative_to(folder) for folder in self.folders)
        return [file for file in (*changed, *added) if in_folder or file != self.file.resolve()]

    def config(self) -> Config:
        return read_config(self.copy_of(self.file), self.layout.settings)

    @contextmanager
    def from_copies(self) -> Iterator[tuple[Config, Path]]:
        """Yield the config, and a campaign file among the copies. Links beside them lead to all other files."""
        content, edited = self.config().model_dump(exclude_unset=True), self.edited()
        for table in content.keys() & {"model", "design", "reference"}:
            content[table] = self._redirected(content[table], edited)
        self._unlink()  # those of a job that was killed
        try:
            self._link()
            yield validate(Config, content), self.copy_of(self.file.parent) / self.file.name
        finally:
            self._unlink()

    def copy_of(self, path: Path) -> Path:
        return self.folder / COPIES / path.resolve().relative_to("/")

    def _copy(self, file: Path) -> None:
        self.copy_of(file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, self.copy_of(file))

    def _redirected(self, value: Any, edited: list[Path]) -> Any:
        """Return a part of the config with each absolute path of something edited replaced by its copy's."""
        if isinstance(value, dict):
            return {key: one if key == "parameters" else self._redirected(one, edited) for key, one in value.items()}
        if isinstance(value, list):
            return [self._redirected(one, edited) for one in value]
        if isinstance(value, str) and value.startswith(("/", "~/")):
            name, mark, member = value.rpartition(".py:") if ".py:" in value else (value, "", "")
            path = Path(name + mark.rstrip(":")).expanduser().resolve()
            # A model's or a mesh's own file may be unchanged, while one that it imports or includes is not.
            if self.copy_of(path).exists() and any(file.is_relative_to(path.parent) for file in edited):
                return f"{self.copy_of(path)}:{member}" if mark else str(self.copy_of(path))
        return value

    def _link(self) -> None:
        for folder in [Path(parent) for parent, _, _ in os.walk(self.folder / COPIES)]:
            with suppress(OSError):  # a folder that may be entered but not listed
                entries = list(original(folder).iterdir())
                declared = any(original(folder).is_relative_to(one) for one in self.folders)
                for entry in entries if len(entries) <= MOST_LINKS or original(folder) == self.file.parent else ():
                    if os.path.lexists(folder / entry.name):
                        continue
                    if entry.is_symlink() and self.copy_of(entry).exists():
                        (folder / entry.name).symlink_to(self.copy_of(entry))
                    elif not declared or entry in self.too_large:
                        (folder / entry.name).symlink_to(entry)

    def _unlink(self) -> None:
        for parent, folders, files in os.walk(self.folder / COPIES):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if path.is_symlink():
                    path.unlink()


def _differs(copy: Path) -> bool:
    filecmp.clear_cache()
    return not (original(copy).is_file() and filecmp.cmp(copy, original(copy)))
