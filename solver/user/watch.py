"""Keeping track of the files that a user's model reads, so that no result outlives a change in them."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...errors import ModelChanged
from .hashing import content_hash, files_in

ON_PATH = "PATH:"
"""Marks a program that is found by its name, among keys that are otherwise paths"""
MISSING = "missing"
LARGEST_SCRIPT = 10**6

_WORD = re.compile(r"""[^\s,;&|<>()\[\]{}"'`=]+""")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|env|python[\d.]*")
_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/var/cache/", "/var/lib/", "/run/user/"),
    *(f"{top}/{name}/" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib64", "share")),
    *(f"{prefix}/{name}/" for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "share", "etc")),
    f"{sysconfig.get_path('stdlib')}/",
    f"{Path(__file__).parents[2]}/",
    os.path.expanduser("~/."),  # noqa: PTH111
)
_CACHED = re.compile(r"/(site-packages|dist-packages|__pycache__)/|\.(nbi|nbc|lock|log)$")


def hash_now(home: Path, key: str) -> str | None:
    """Return the present hash of what a `Watch` key stands for, or None for a program that is not on this PATH."""
    path = shutil.which(key.removeprefix(ON_PATH)) if key.startswith(ON_PATH) else os.path.normpath(home / key)
    return None if path is None else _hash(path)


class Watch:
    """The files that one process has seen a model read, each with its hash at that time."""

    def __init__(self, home: Path, declared: Iterable[Path]) -> None:
        """`declared` are the files and folders that the model's version covers already."""
        self.home = home
        self.files_read: dict[str, str] = {}
        """The hashes of all others, by their paths from `home`"""
        self._hashes = {str(file): _hash(file) for path in declared for file in files_in(path)}
        self._used_by_script: dict[str, list[str]] = {}
        self._declared = set(map(os.path.realpath, self._hashes))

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
        if self._hashes.setdefault(path, found) != found:
            raise changed(os.path.relpath(path, self.home))

    def vouch_for(self, files_read: Mapping[str, str]) -> bool:
        """Return whether files that were read earlier are unchanged. If so, they count as read now."""
        if any(hash_now(self.home, key) not in (known, None) for key, known in files_read.items()):
            return False
        self.files_read |= files_read
        return True

    def used_by(self, command: Iterable[str], folder: Path) -> list[str]:
        """Return the files that a command may use: those that it or its scripts name, and programs on the PATH."""
        words = list(dict.fromkeys(part for word in command for part in (word, *_WORD.findall(word))))
        named = [os.path.normpath(folder / word) for word in words if _is_file(folder / word)]
        programs = self._programs(words[:1], system=True) + self._programs(words[1:])
        for path in {*named, *programs} - self._used_by_script.keys():
            text = _script(path)
            self._used_by_script[path] = [
                *self._programs(sorted(set(_WORD.findall(text)))),
                *filter(self.is_input, absolute_paths(text)),
            ]
        further = [used for path in named + programs for used in self._used_by_script[path]]
        return [*filter(self.is_input, named), *programs, *further]

    def _programs(self, words: Iterable[str], system: bool = False) -> list[str]:
        """Interpreters are left out, and unless `system` is set the system's tools: their updates are routine."""
        programs = []
        for word in words:
            path = shutil.which(word) if re.fullmatch(r"\w[\w.+-]{0,99}", word) else None
            if path and not _INTERPRETER.fullmatch(word) and (system or self.is_input(path)):
                self.files_read.setdefault(ON_PATH + word, _hash(path))
                programs.append(str(Path(path).absolute()))
        return programs


def absolute_paths(text: str) -> list[str]:
    """Return the existing files that a text names by an absolute path, unless it appends to them."""
    found = re.findall(r"""(>>\s*["']?)?(?<![\w.$}])(/[^\s,;&|<>()\[\]{}"'`=]+)""", text) if "/" in text else ()
    return [os.path.normpath(path) for appended, path in dict.fromkeys(found) if not appended and _is_file(path)]


def changed(name: str) -> ModelChanged:
    return ModelChanged(f"{name.removeprefix(ON_PATH)} changed during the run: run the campaign again")


def _hash(path: str | Path) -> str:
    try:
        return content_hash(path).hex()[:16]
    except OSError:
        return MISSING


def _is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (unlike Path's, it takes any text, however long)


def _script(path: str) -> str:
    file = Path(path)
    if not os.access(file, os.R_OK) or file.stat().st_size > LARGEST_SCRIPT:
        return ""
    content = file.read_bytes()
    return os.fsdecode(content) if content.startswith(b"#!") or file.suffix in (".sh", ".py") else ""
