"""The record of what a user's model has read in one process, with a hash of each input.

An input is stored under a *key*. That is a file's path from the model's `home`, or `PATH:` and the name of a program,
or `$` and the name of an environment variable.
"""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from osseo.errors import ModelChanged
from osseo.hashing import HASH_DIGITS, content_hash, files_in, short_hash

ON_PATH = "PATH:"
"""The key of a program that is found on the PATH starts with this."""
VARIABLE = "$"
"""The key of an environment variable starts with this."""
MISSING = "missing"
"""The hash of a file that does not exist or cannot be read. A result may depend on that, too."""

_OSSEO_FOLDER = Path(__file__).parents[3]
_SYSTEM_PREFIXES = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/var/cache/", "/var/lib/", "/run/user/"),  # Linux
    *("/System/", "/Library/", "/opt/homebrew/"),  # macOS
    *(f"{top}/{name}/" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib64", "share")),
    *(f"{prefix}/{name}/" for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "share", "etc")),
    f"{sysconfig.get_path('stdlib')}/",
    f"{_OSSEO_FOLDER}/",
    os.path.expanduser("~/."),  # noqa: PTH111  (a Path would drop the dot, which stands for all hidden files)
)
_LIBRARY_CACHE_OR_LOG = re.compile(r"/(site-packages|dist-packages|__pycache__)/|\.(nbi|nbc|lock|log)$")
_MACHINE_VARIABLE = re.compile(
    r"SLURM|PBS|JOB|RANK|THREADS|CORES|CPUS|CUDA|LICEN|HOST|USER|TMP|SCRATCH|PATH$|^HOME$|^PWD$|DISPLAY|^XDG"
)
"""Matches the environment variables that describe the machine or the job. They differ between workers."""


def hash_now(home: Path, key: str) -> str | None:
    """Return the present hash of the input with this key, or None for a program that is not on this PATH."""
    if key.startswith(VARIABLE):
        return short_hash(os.environ.get(key.removeprefix(VARIABLE)))
    if key.startswith(ON_PATH):
        program = shutil.which(key.removeprefix(ON_PATH))
        return None if program is None else _file_hash(program)
    return _file_hash(os.path.normpath(home / key))


def changed_error(name: str) -> ModelChanged:
    """Return the error for an input that changed during the run. `name` is its key, or a description of it."""
    return ModelChanged(f"{name.removeprefix(ON_PATH)} changed during the run: run the campaign again")


class Watch:
    """The inputs that one process has seen a model read, each with its hash at the first reading."""

    def __init__(self, home: Path, declared: Iterable[Path]) -> None:
        """`declared` are the files and folders that the model's version covers already."""
        self.home = home
        self.files_read: dict[str, str] = {}
        """The hash of each input that is not declared, by its key. The driver stores these."""
        self._first_hashes = {str(file): _file_hash(file) for path in declared for file in files_in(path)}
        """The hash of each file, declared or not, by its absolute path."""
        self._declared_real_paths = set(map(os.path.realpath, self._first_hashes))
        nearby = [*home.glob("*"), *home.parent.glob("*")]
        self._link_targets = {Path(os.path.relpath(path, home)): path.resolve() for path in nearby if path.is_symlink()}
        """Where each link in `home` or its parent leads, by the link's path from `home`."""

    def is_input(self, path: str) -> bool:
        """Return whether a file could be the user's input: not a log, a cache, or part of the system or a library."""
        if _LIBRARY_CACHE_OR_LOG.search(path):
            return False
        return path.startswith(f"{self.home}/") or not path.startswith(_SYSTEM_PREFIXES)

    def is_declared(self, path: str) -> bool:
        """Return whether the model's version covers this file."""
        return os.path.realpath(path) in self._declared_real_paths

    def is_known(self, path: str) -> bool:
        """Return whether a file is declared, or has been noted as read."""
        return path in self._first_hashes or self.is_declared(path)

    def note_file(self, path: str) -> None:
        """Note that the model reads a file. Raise `ModelChanged` if it has changed since it was first noted."""
        present_hash = _file_hash(path)
        if not self.is_known(path):
            self.files_read |= dict.fromkeys(self._keys_of(Path(path)), present_hash)
        first_hash = self._first_hashes.setdefault(path, present_hash)
        if present_hash != first_hash:
            raise changed_error(os.path.relpath(path, self.home))

    def note_program(self, name: str) -> None:
        """Note that the model starts the program of this name from the PATH."""
        self._note_key(ON_PATH + name)

    def note_variable(self, name: str) -> None:
        """Note that the model looks up an environment variable, unless that describes the machine or the job."""
        if not _MACHINE_VARIABLE.search(name):
            self._note_key(VARIABLE + name)

    def accept_if_unchanged(self, files_read: Mapping[str, str]) -> bool:
        """Return whether the inputs of an earlier result still have these hashes. If so, they count as read now."""
        for key, earlier_hash in files_read.items():
            if hash_now(self.home, key) not in (earlier_hash, None):
                return False
        self.files_read |= files_read
        return True

    def _note_key(self, key: str) -> None:
        self.files_read.setdefault(key, str(hash_now(self.home, key)))

    def _keys_of(self, file: Path) -> list[str]:
        """Return a file's key, and its keys by way of nearby links.

        The model may have reached the file by resolving a link. Pointing that link elsewhere must then be a change.
        """
        keys = [os.path.relpath(file, self.home)]
        for link, target in self._link_targets.items():
            if file.is_relative_to(target):
                keys.append(str(link / file.relative_to(target)))
        return keys


def _file_hash(path: str | Path) -> str:
    try:
        return content_hash(path).hex()[:HASH_DIGITS]
    except OSError:
        return MISSING
