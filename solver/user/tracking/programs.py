"""What another program may read and write. Nothing reports that, so it is judged by the names in its command."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os.path import isdir, isfile
from pathlib import Path

from osseo.errors import InputError, OsseoError

from .source import literal_texts, with_imports
from .watch import Watch

LARGEST_SCRIPT = 10**6
TAIL_BYTES = 256
OWN_FILES = "give it a plain name without a folder, or use a temporary file"

_WORD = re.compile(r"""[^\s,;&|<>()\[\]{}"'`=]+""")
_APPENDS = re.compile(r"""["']a[bt+]?["']|tee +-a|logging""")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|env|python[\d.]*")


@dataclass(frozen=True)
class Mark:
    """A file as it was before a program ran."""

    changed_at: int
    size: int
    tail: bytes

    @classmethod
    def of(cls, path: str) -> "Mark | None":
        """Return None if there is no such file."""
        if not isfile(path):  # noqa: PTH113
            return None
        status = Path(path).stat()
        return cls(status.st_mtime_ns, status.st_size, _tail(path, status.st_size))


class Programs:
    """The programs that one process starts for a model."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._named_by_script: dict[str, list[str]] = {}
        self._never_logs: set[str] = set()
        """Paths that are the same for every case, in scripts that append to nothing"""

    def named(self, command: Iterable[str], folder: Path) -> list[str]:
        """Return the paths that a command or its scripts name, and the programs that they take from the PATH."""
        command = list(command)
        words = list(dict.fromkeys(part for word in command for part in (word, *_WORD.findall(word))))
        files = [os.path.normpath(folder / word) for word in words if isfile(folder / word)]  # noqa: PTH113
        programs = self._on_path(words[:1], system=True) + self._on_path(words[1:])
        for path in {*files, *programs} - self._named_by_script.keys():
            text = script_text(path)
            self._named_by_script[path] = [
                *self._on_path(sorted(set(_WORD.findall(text)))),
                *filter(self._watch.is_input, [*absolute_paths(text), *map(str, script_modules(Path(path)))]),
            ]
            if not _APPENDS.search(text):
                self._never_logs.update(absolute_paths(text))
        further = [named for path in files + programs for named in self._named_by_script[path]]
        return [*filter(self._watch.is_input, files + absolute_paths(" ".join(command))), *programs, *further]

    def mark(self, paths: Iterable[str]) -> dict[str, Mark | None]:
        marks = {path: Mark.of(path) for path in paths}
        return {path: mark for path, mark in marks.items() if mark or path in self._never_logs}

    def judge(self, marks: Mapping[str, Mark | None]) -> None:
        """Count as read the files that are as they were marked. Raises if a program has written one, but for a log."""
        for path, before in marks.items():
            now = Mark.of(path)
            if not (before or now):
                continue
            if now == before or self._watch.knows(path):
                self._watch.read(path)
            elif not (before and now and now.size > before.size and _tail(path, before.size) == before.tail):
                raise OsseoError(f"{path} was written during the case, where other cases write too: {OWN_FILES}")

    def _on_path(self, words: Iterable[str], system: bool = False) -> list[str]:
        """Interpreters are left out, and unless `system` is set the system's tools: their updates are routine."""
        programs = []
        for word in words:
            path = shutil.which(word) if re.fullmatch(r"\w[\w.+-]{0,99}", word) else None
            if path and not _INTERPRETER.fullmatch(word) and (system or self._watch.is_input(path)):
                self._watch.read_program(word)
                programs.append(str(Path(path).absolute()))
        return programs


def absolute_paths(text: str) -> list[str]:
    """Return the paths that a text names outside its own folder: absolute ones, and names in a folder that it enters.

    They need not exist yet. Those that it appends to with `>>` are left out.
    """
    if not re.search("[/$~]", text):
        return []
    text = re.sub(r"(?<![\w/])~(?=/)|\$HOME\b|\$\{HOME\}", lambda _: os.environ.get("HOME", "~"), text)
    text = re.sub(rf""">>\s*["']?{_WORD.pattern}""", "", text)
    words = list(dict.fromkeys(_WORD.findall(text)))
    entered = filter(isdir, re.findall(rf"""\b(?:cd|pushd|chdir)[\s("']+(/{_WORD.pattern})""", text))
    paths = [word for word in words if re.match(r"/\w", word)]
    paths += [f"{folder}/{word}" for folder in entered for word in words if "." in word]
    return list(map(os.path.normpath, paths))


def script_text(path: str) -> str:
    """Return the text of a file if it is a script, and else nothing."""
    file = Path(path)
    if not os.access(file, os.R_OK) or file.stat().st_size > LARGEST_SCRIPT:
        return ""
    content = file.read_bytes()
    return os.fsdecode(content) if content.startswith(b"#!") or file.suffix in (".sh", ".py") else ""


def script_modules(script: Path) -> list[Path]:
    """Return a Python script with what it imports from beside it, the PYTHONPATH, or a folder that it names."""
    if script.suffix == ".py":
        with suppress(InputError):  # it may be for another Python
            texts = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *literal_texts(script)]
            return with_imports(script, [Path(text) for text in texts if re.match(r"/\w", text) and isdir(text)])  # noqa: PTH112
    return []


def _tail(path: str, end: int) -> bytes:
    with suppress(PermissionError), Path(path).open("rb") as file:
        file.seek(max(0, end - TAIL_BYTES))
        return file.read(min(end, TAIL_BYTES))
    return b""
