"""A private working folder for the cases of one process, so that cases that run at the same time share no file.

The folder starts with a symbolic link to each entry of the model's `home`, so relative paths lead where the user
expects. A link is replaced by a private file before the case writes to it (copy on write). After each case, what it
has left is moved away and the links are restored.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

REFRESH_SECONDS = 0.5
"""How often links are made to the entries that have appeared in `home`."""


class Scratch:
    """A folder of links to all that is in `home`. Its parents mirror those of `home`, so `../data.csv` is found too.

    Making one also points this process, and the programs that it starts, to a private folder for temporary files.
    """

    def __init__(self, home: Path) -> None:
        self.home = home
        self._mirror_root = tempfile.mkdtemp(dir=_private_root())
        """The folder that stands for `/`."""
        self.folder = self._mirror_of(home)
        self.folder.mkdir(parents=True, exist_ok=True)
        for parent in home.parents:
            _make_links(parent, self._mirror_of(parent), _entry_names(parent))

        self.temporary_folder = Path(tempfile.mkdtemp(dir=_private_root()))
        tempfile.tempdir = str(self.temporary_folder)
        os.environ["TMPDIR"] = str(self.temporary_folder)

        self._linked: set[str] = set()
        """The names in `home` that have a link at the start of each case."""
        self._hidden: set[str] = set()
        """The names whose links have been removed for the rest of this case."""
        self._lock = threading.Lock()
        self.link_new_entries()
        self._mark_untouched()
        threading.Thread(target=_keep_linking, args=[weakref.ref(self)], daemon=True).start()

    def shared_path(self, path: str) -> str | None:
        """Return the absolute path by which other cases reach the same file, or None if the file is private."""
        if os.path.realpath(path).startswith(f"{_private_root()}/"):
            return None
        return _absolute(path).removeprefix(self._mirror_root)

    def prepare_for_writing(self, path: str, flags: int) -> None:
        """Make a file in the folder private before it is opened for writing with these flags of `os.open`.

        A file that is appended to is taken for a log, and stays shared.
        """
        file = Path(_absolute(path))
        if file.parent != self.folder:
            return
        if flags & os.O_APPEND:
            if file.name not in self._linked or file.name in self._hidden:
                _make_links(self.home, self.folder, {file.name})  # so that a new log appears in `home`, too
        elif file.is_symlink():
            file.unlink()
            original = self.home / file.name
            if not flags & os.O_TRUNC and original.is_file():
                shutil.copy(original, file)

    def hide_all_but(self, paths: Iterable[str]) -> None:
        """Remove the links that lead to none of these paths, before another program starts.

        Such a program opens files unseen. It would write through the links, or read a leftover from a manual run.
        """
        kept = {Path(path).relative_to(self.home).parts[0] for path in paths if path.startswith(f"{self.home}/")}
        _make_links(self.home, self.folder, self._hidden & kept)
        self._hidden -= kept
        for entry in self.folder.iterdir():
            if entry.name not in kept and entry.is_symlink() and self._links_to_home(entry):
                entry.unlink()
                self._hidden.add(entry.name)

    def is_hidden(self, path: str) -> bool:
        """Return whether a path leads nowhere only because `hide_all_but` has removed its link."""
        file = Path(_absolute(path))
        if not file.is_relative_to(self.folder) or file.exists():
            return False
        relative = file.relative_to(self.folder)
        return relative.parts[0] in self._hidden and (self.home / relative).exists()

    def private_entries(self) -> list[Path]:
        """Return the files and folders that the present case has made in the folder."""
        return [entry for entry in self.folder.iterdir() if not entry.is_symlink()]

    def temporary_files(self) -> set[Path]:
        """Return all files under the private folder for temporary files."""
        return {path for path in self.temporary_folder.rglob("*") if path.is_file()}

    def reset(self, keep_in: str) -> Path | None:
        """Restore the folder for the next case. Return where this case's files have gone, or None if it left none.

        They are moved to the folder `keep_in`, or to a new temporary one if that is empty.
        """
        if self._is_untouched():
            return None
        with self._lock:
            leftovers = self.private_entries()
            for entry in self.folder.iterdir():
                if entry.is_symlink() and not self._links_to_home(entry):
                    entry.unlink()
            kept_in = _move_away(leftovers, keep_in) if leftovers else None
            self._hidden.clear()
            _make_links(self.home, self.folder, self._linked - _entry_names(self.folder))
            self._mark_untouched()
        return kept_in

    def link_new_entries(self) -> None:
        """Make links to the entries of `home` that have none yet."""
        with self._lock:
            new_names = _entry_names(self.home) - self._linked
            _make_links(self.home, self.folder, new_names)
            self._linked |= new_names

    def _mirror_of(self, folder: Path) -> Path:
        return Path(f"{self._mirror_root}{folder}")

    def _links_to_home(self, link: Path) -> bool:
        """Return whether a link is one of those to `home`, and not one that the case has made."""
        return link.readlink() == self.home / link.name

    def _mark_untouched(self) -> None:
        """Set the folder's time to zero. Adding or removing any entry changes it, so one `stat` shows if a case has."""
        os.utime(self.folder, (0, 0))

    def _is_untouched(self) -> bool:
        return self.folder.stat().st_mtime == 0


def _keep_linking(reference: "weakref.ref[Scratch]") -> None:
    """Link new entries for as long as the scratch folder is in use. A case may be waiting for a file to appear."""
    while scratch := reference():
        scratch.link_new_entries()
        del scratch  # or this thread would keep it alive
        time.sleep(REFRESH_SECONDS)


def _absolute(path: str) -> str:
    """Return a path as an absolute one, without following links."""
    return os.path.normpath(Path.cwd() / path)


def _entry_names(folder: Path) -> set[str]:
    """Return the names in a folder, or none if it cannot be listed."""
    try:
        return {entry.name for entry in folder.iterdir()}
    except OSError:
        return set()


def _make_links(original: Path, mirror: Path, names: set[str]) -> None:
    """Link these names in `mirror` to the same names in `original`, unless they are taken."""
    for name in names:
        with suppress(FileExistsError):
            os.symlink(f"{original}/{name}", f"{mirror}/{name}")  # noqa: PTH211  (there can be thousands)


def _move_away(entries: list[Path], keep_in: str) -> Path:
    """Move the entries to the folder `keep_in`, in place of its content, or else to a new one. Return the folder."""
    folder = Path(keep_in or tempfile.mkdtemp(prefix="osseo-", dir=_private_root().parent))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for entry in entries:
        shutil.move(entry, folder)
    return folder


@cache
def _private_root() -> Path:
    """Return this process's temporary folder, which is removed when the process ends, even if it is killed.

    A detached shell waits on a pipe whose writing end this process never closes. When the process ends the kernel
    closes it, and the shell goes on to remove the folder.
    """
    root = Path(tempfile.mkdtemp(prefix="osseo-")).resolve()
    reading_end, _writing_end = os.pipe()
    subprocess.call(
        ["/bin/sh", "-c", 'exec 3<&0; (read _ <&3; /bin/rm -rf "$0") &', root],
        stdin=reading_end,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    os.close(reading_end)
    return root
