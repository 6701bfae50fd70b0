"""Keeping track of the files that a user's model reads, so that no result outlives a change in them."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from osseo.errors import ModelChanged
from osseo.hashing import content_hash, files_in, short_hash

ON_PATH, VARIABLE = "PATH:", "$"
"""These mark a program that is found by its name and an environment variable, among keys that are otherwise paths."""
MISSING = "missing"

_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/var/cache/", "/var/lib/", "/run/user/"),
    *("/System/", "/Library/", "/opt/homebrew/"),
    *(f"{top}/{name}/" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib64", "share")),
    *(f"{prefix}/{name}/" for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "share", "etc")),
    f"{sysconfig.get_path('stdlib')}/",
    f"{Path(__file__).parents[3]}/",
    os.path.expanduser("~/."),  # noqa: PTH111
)
_CACHED = re.compile(r"/(site-packages|dist-packages|__pycache__)/|\.(nbi|nbc|lock|log)$")
_OF_THE_MACHINE = re.compile(
    r"SLURM|PBS|JOB|RANK|THREADS|CORES|CPUS|CUDA|LICEN|HOST|USER|TMP|SCRATCH|PATH$|^HOME$|^PWD$|DISPLAY|^XDG"
)


def hash_now(home: Path, key: str) -> str | None:
    """Return the present hash of what a `Watch` key stands for, or None for a program that is not on this PATH."""
    if key.startswith(VARIABLE):
        return short_hash(os.environ.get(key.removeprefix(VARIABLE)))
    path = shutil.which(key.removeprefix(ON_PATH)) if key.startswith(ON_PATH) else os.path.normpath(home / key)
    return None if path is None else _hash(path)


def changed(name: str) -> ModelChanged:
    return ModelChanged(f"{name.removeprefix(ON_PATH)} changed during the run: run the campaign again")


class Watch:
    """The files that one process has seen a model read, each with its hash at that time."""

    def __init__(self, home: Path, declared: Iterable[Path]) -> None:
        """`declared` are the files and folders that the model's version covers already."""
        self.home = home
        self.files_read: dict[str, str] = {}
        """The hashes of all others, by their paths from `home`"""
        self._hashes = {str(file): _hash(file) for path in declared for file in files_in(path)}
        self._declared = set(map(os.path.realpath, self._hashes))
        nearby = [*home.glob("*"), *home.parent.glob("*")]
        self._links = {Path(os.path.relpath(link, home)): link.resolve() for link in nearby if link.is_symlink()}

    def is_input(self, path: str) -> bool:
        """Whether a file could be the user's own, and is not a log, a cache, or part of the system or a library."""
        return not _CACHED.search(path) and (path.startswith(f"{self.home}/") or not path.startswith(_SYSTEM))

    def is_declared(self, path: str) -> bool:
        return os.path.realpath(path) in self._declared

    def knows(self, path: str) -> bool:
        return path in self._hashes or self.is_declared(path)

    def read(self, path: str) -> None:
        """Note that the model reads a file, given by its absolute path. Raises if that is not as it was before."""
        found = _hash(path)
        if not self.knows(path):
            self.files_read[os.path.relpath(path, self.home)] = found
            for name, target in self._links.items():  # the model may have got there by resolving a link
                if Path(path).is_relative_to(target):
                    self.files_read[str(name / Path(path).relative_to(target))] = found
        if self._hashes.setdefault(path, found) != found:
            raise changed(os.path.relpath(path, self.home))

    def read_program(self, name: str) -> None:
        self.files_read.setdefault(ON_PATH + name, str(hash_now(self.home, ON_PATH + name)))

    def read_variable(self, name: str) -> None:
        """Note an environment variable, unless it describes the machine or the job."""
        if not _OF_THE_MACHINE.search(name):
            self.files_read.setdefault(VARIABLE + name, str(hash_now(self.home, VARIABLE + name)))

    def vouch_for(self, files_read: Mapping[str, str]) -> bool:
        """Return whether files that were read earlier are unchanged. If so, they count as read now."""
        if any(hash_now(self.home, key) not in (known, None) for key, known in files_read.items()):
            return False
        self.files_read |= files_read
        return True


def _hash(path: str | Path) -> str:
    try:
        return content_hash(path).hex()[:16]
    except OSError:
        return MISSING
