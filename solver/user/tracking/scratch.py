"""A private stand-in for a model's folder, so that cases that run at the same time never share a file."""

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


class Scratch:
    """A folder of links to all that is in `home`. Its parents are alike, so that `../data.csv` is found too."""

    def __init__(self, home: Path) -> None:
        self.home, self._mirror = home, tempfile.mkdtemp(dir=_private_root())
        self.folder = Path(f"{self._mirror}{home}")
        self.folder.mkdir(parents=True, exist_ok=True)
        for parent in home.parents:
            _link(parent, Path(f"{self._mirror}{parent}"), _names(parent))
        self.temporary = Path(tempfile.mkdtemp(dir=_private_root()))
        os.environ["TMPDIR"] = tempfile.tempdir = str(self.temporary)
        self.hidden: set[str] = set()
        """The names whose links are gone for the rest of this case"""
        self._linked: set[str] = set()
        self._lock = threading.Lock()
        self._link_new()
        os.utime(self.folder, (0, 0))
        threading.Thread(target=_keep_fresh, args=[weakref.ref(self)], daemon=True).start()

    def shared(self, path: str) -> str | None:
        """Return where a path really leads if other cases can reach that too, or None if it is private."""
        if os.path.realpath(path).startswith(f"{_private_root()}/"):
            return None
        return os.path.normpath(Path.cwd() / path).removeprefix(self._mirror)

    def before_writing(self, path: str, flags: int) -> None:
        """Make a file in the folder private before it is opened for writing. One that is appended to stays shared."""
        file = Path(os.path.normpath(Path.cwd() / path))
        if file.parent != self.folder:
            return
        original = self.home / file.name
        if flags & os.O_APPEND:
            if file.name not in self._linked or file.name in self.hidden:
                _link(self.home, self.folder, {file.name})
        elif file.is_symlink():
            file.unlink()
            if not flags & os.O_TRUNC and original.is_file():
                shutil.copy(original, file)

    def hide_all_but(self, paths: Iterable[str]) -> None:
        """Remove the links that lead to none of these. A program would write through them, or read a leftover."""
        kept = {Path(path).relative_to(self.home).parts[0] for path in paths if path.startswith(f"{self.home}/")}
        _link(self.home, self.folder, self.hidden & kept)
        self.hidden -= kept
        for entry in self.folder.iterdir():
            if entry.name not in kept and entry.is_symlink() and entry.readlink() == self.home / entry.name:
                entry.unlink()
                self.hidden.add(entry.name)

    def hides(self, path: str) -> bool:
        """Whether a path leads nowhere only because its link is hidden."""
        file = Path(os.path.normpath(Path.cwd() / path))
        if not file.is_relative_to(self.folder) or file.exists():
            return False
        own = file.relative_to(self.folder)
        return own.parts[0] in self.hidden and (self.home / own).exists()

    def own_entries(self) -> list[Path]:
        """Return what the case has made in the folder."""
        return [entry for entry in self.folder.iterdir() if not entry.is_symlink()]

    def temporary_files(self) -> set[Path]:
        return {path for path in self.temporary.rglob("*") if path.is_file()}

    def clear(self, keep_in: str) -> Path | None:
        """Move what a case has left to that folder, or to a temporary one, and return the folder if there was any."""
        if self.folder.stat().st_mtime == 0:  # no entry has come or gone
            return None
        with self._lock:
            left = self.own_entries()
            for entry in self.folder.iterdir():
                if entry.is_symlink() and entry.readlink() != self.home / entry.name:
                    entry.unlink()
            kept = None
            if left:
                kept = Path(keep_in or tempfile.mkdtemp(prefix="osseo-", dir=_private_root().parent))
                shutil.rmtree(kept, ignore_errors=True)
                kept.mkdir(parents=True)
                for entry in left:
                    shutil.move(entry, kept)
            self.hidden.clear()
            _link(self.home, self.folder, self._linked - _names(self.folder))
            os.utime(self.folder, (0, 0))
        return kept

    def _link_new(self) -> None:
        with self._lock:
            new = _names(self.home) - self._linked
            _link(self.home, self.folder, new)
            self._linked |= new


def _keep_fresh(reference: "weakref.ref[Scratch]") -> None:
    """A case may be waiting for a file to appear beside its model."""
    while scratch := reference():
        scratch._link_new()
        del scratch
        time.sleep(REFRESH_SECONDS)


def _names(folder: Path) -> set[str]:
    try:
        return {entry.name for entry in folder.iterdir()}
    except OSError:
        return set()


def _link(source: Path, target: Path, names: set[str]) -> None:
    for name in names:
        with suppress(FileExistsError):
            os.symlink(f"{source}/{name}", f"{target}/{name}")  # noqa: PTH211  (there can be thousands)


@cache
def _private_root() -> Path:
    """A temporary folder that goes when this process ends in any way."""
    root = Path(tempfile.mkdtemp(prefix="osseo-")).resolve()
    waiting, _kept_open = os.pipe()
    subprocess.call(
        ["/bin/sh", "-c", 'exec 3<&0; (read _ <&3; /bin/rm -rf "$0") &', root],
        stdin=waiting,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    os.close(waiting)
    return root
