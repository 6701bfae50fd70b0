"""Finding out what another program has read and written.

Nothing reports that. So the files that its command and its scripts name are compared before and after it runs. One
that is unchanged counts as an input. One that has only grown is a log. Any other change means that the program writes
to a place that cases share, and the case fails.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from osseo.errors import OsseoError

from .scripts import absolute_paths, may_append, script_modules, script_text, words_in
from .watch import Watch

PRIVATE_FILE_ADVICE = "give it a plain name without a folder, or use a temporary file"
"""The end of every message about a file that a case wrote to a shared place."""

_TAIL_BYTES = 256
_PROGRAM_NAME = re.compile(r"\w[\w.+-]{0,99}")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|env|python[\d.]*")


@dataclass(frozen=True)
class FileState:
    """Enough of a file's state to tell later whether it was left alone, appended to or rewritten."""

    modified_ns: int
    size: int
    tail: bytes
    """Its last bytes, which stay where they are if the file is appended to."""


Snapshot = dict[str, FileState | None]
"""The states of some files by their paths. None stands for a file that does not exist."""


class ProgramMonitor:
    """Tells a `Watch` about the inputs of the programs that one process starts for a model."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._paths_in_script: dict[str, list[str]] = {}
        self._never_logs: set[str] = set()
        """The absolute paths in scripts that append to nothing. They are the same for every case, and are no logs."""

    def paths_named(self, command: Sequence[str], folder: Path) -> list[str]:
        """Return the files that a command or its scripts name, and the programs that they take from the PATH.

        The command runs in `folder`. The programs are noted as inputs at once.
        """
        words = _with_inner_words(command)
        files = [os.path.normpath(folder / word) for word in words if os.path.isfile(folder / word)]  # noqa: PTH113
        programs = self._programs_on_path(words[:1], include_system=True) + self._programs_on_path(words[1:])
        paths = [*filter(self.watch.is_input, files + absolute_paths(" ".join(command))), *programs]
        for script in files + programs:
            if script not in self._paths_in_script:
                self._paths_in_script[script] = self._scan_script(script)
            paths += self._paths_in_script[script]
        return paths

    def snapshot(self, paths: Iterable[str]) -> Snapshot:
        """Return the states of files before a program runs.

        A file that does not exist yet is left out, unless its creation would prove a fault. It might be a new log, or
        have a name that only this case uses.
        """
        states = {path: _state_of(path) for path in paths}
        return {path: state for path, state in states.items() if state or path in self._never_logs}

    def check_after_run(self, snapshot: Mapping[str, FileState | None]) -> None:
        """Note the unchanged files as inputs. Raise if the program has written one of the others, except for a log."""
        for path, before in snapshot.items():
            after = _state_of(path)
            if before is None and after is None:
                continue
            if after == before or self.watch.is_known(path):
                self.watch.note_file(path)  # this raises if a known input has changed
            elif not _was_appended_to(path, before, after):
                raise OsseoError(
                    f"{path} was written during the case, where other cases write too: {PRIVATE_FILE_ADVICE}"
                )

    def _scan_script(self, path: str) -> list[str]:
        """Return the programs, files and modules that a script names. A file that is no script names none."""
        text = script_text(path)
        programs = self._programs_on_path(sorted(words_in(text)))
        files = absolute_paths(text)
        modules = map(str, script_modules(Path(path)))
        if not may_append(text):
            self._never_logs.update(files)
        return [*programs, *filter(self.watch.is_input, [*files, *modules])]

    def _programs_on_path(self, words: Iterable[str], include_system: bool = False) -> list[str]:
        """Note as inputs the words that are programs on the PATH, and return their paths.

        Interpreters are left out, and by default the system's tools, since their updates are routine.
        """
        programs = []
        for word in words:
            if not _PROGRAM_NAME.fullmatch(word) or _INTERPRETER.fullmatch(word):
                continue
            path = shutil.which(word)
            if path and (include_system or self.watch.is_input(path)):
                self.watch.note_program(word)
                programs.append(str(Path(path).absolute()))
        return programs


def _with_inner_words(command: Sequence[str]) -> list[str]:
    """Return a command's arguments, each followed by the words within it, as in `sh -c "tool deck.txt"`."""
    words = []
    for argument in command:
        words += [argument, *words_in(argument)]
    return list(dict.fromkeys(words))


def _state_of(path: str) -> FileState | None:
    if not os.path.isfile(path):  # noqa: PTH113  (unlike a Path, it takes any text, however long)
        return None
    status = Path(path).stat()
    return FileState(status.st_mtime_ns, status.st_size, _bytes_before(path, status.st_size))


def _was_appended_to(path: str, before: FileState | None, after: FileState | None) -> bool:
    if before is None or after is None:
        return False
    return after.size > before.size and _bytes_before(path, before.size) == before.tail


def _bytes_before(path: str, end: int) -> bytes:
    """Return the last few bytes before an offset in a file, or none if the file may not be read."""
    try:
        with Path(path).open("rb") as file:
            file.seek(max(0, end - _TAIL_BYTES))
            return file.read(min(end, _TAIL_BYTES))
    except PermissionError:
        return b""
