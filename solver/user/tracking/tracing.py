"""Following what a user's Python code does with files and programs.

Python's audit hooks report every file that the code opens and every program that it starts. Most compiled libraries
open files unseen, so a file that the code or a parameter names is taken to be read as well.
"""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from osseo.errors import OsseoError
from osseo.hashing import files_in
from osseo.libraries import LIBRARIES

from .native_readers import report_reads
from .programs import OWN_FILES, Mark, Programs, script_modules, script_text
from .scratch import Scratch
from .source import environment_variables, imported_packages, literal_texts, tested_files
from .watch import Watch

Answer = TypeVar("Answer")

EVENTS = frozenset(["open", "os.mkdir", "ctypes.dlopen", "sqlite3.connect", "subprocess.Popen", "os.system"])
CLOCK_TICK = 0.02
"""Seconds by which a file's time can lag behind the clock"""


class Trace:
    """What one case, or the import, has done with files that other cases can reach too."""

    def __init__(self, isolated: bool = True) -> None:
        self.isolated, self.start = isolated, time.time()
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.marks: dict[str, Mark | None] = {}
        """Of the files that its commands named"""
        self.own: list[str] = []
        """The beginnings of the paths that are its own all the same, such as a folder that it made"""
        self.started_program = self.wrote_own = False
        self.problem: OsseoError | None = None

    def touched(self, path: str) -> bool:
        """Whether a file has been written since the start."""
        return Path(path).exists() and self.start - CLOCK_TICK < Path(path).stat().st_mtime < time.time() + 1


class Tracer:
    """Tells a `Watch` what the code reads, and finds the cases that may have got another case's file."""

    def __init__(self, watch: Watch, scratch: Scratch, modules: Sequence[Path], depends: Sequence[Path]) -> None:
        self.home, self.watch, self.scratch, self.programs = watch.home, watch, scratch, Programs(watch)
        self.modules: set[str] = set()
        """The files of the user's own modules"""
        self._declared = [os.path.normpath(path) for path in (*modules, *depends)]
        self._suspects = {str(file) for path in (*modules, *depends) for file in files_in(path)}
        """Files that any case may have read unseen"""
        self._texts: set[str] = set()
        self._inputs: set[str] = set()
        """Shared files that the code has been seen to read"""
        self._outputs: set[str] = set()
        """Shared files that the code has been seen to write, which are therefore no input"""
        self._trace: Trace | None = None
        self._hearing: set[int] = set()
        """The threads that are taking an event. The files that they open meanwhile are ours."""
        self._packages: set[str] = set()
        self._module_count = 0
        for module in modules:
            self._look_into(module)

    def follow(self, trace: Trace, work: Callable[..., Answer], *arguments: Any) -> Answer:
        """Return `work(*arguments)`. Raises if it may have got another case's file, or if an input has changed."""
        self._trace = trace
        try:
            return work(*arguments)
        finally:
            self._trace = None
            self._note_modules()
            if trace.started_program or trace.wrote_own:
                self._outputs.update(str(self.home / entry.name) for entry in self.scratch.own_entries())
            for path in self._suspects - self._outputs:
                if self.watch.knows(path) or not trace.touched(path):
                    trace.read.add(path)
            for path in trace.read:
                self.watch.read(path)
            if trace.problem:
                raise trace.problem
            self.programs.judge(trace.marks)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Take an audit event. Problems are kept for later, since the user's code could catch them here."""
        trace = self._trace
        if not trace or threading.get_ident() in self._hearing:
            return
        if event == "open" and str(arguments[0]).endswith(".pyc") and self._is_own_bytecode(str(arguments[0])):
            raise FileNotFoundError  # so that Python compiles the source: a timestamp can miss an edit
        self._hearing.add(threading.get_ident())
        try:
            if event == "subprocess.Popen":
                command = [arguments[1]] if isinstance(arguments[1], str | bytes | os.PathLike) else arguments[1]
                self._starts(trace, list(map(os.fsdecode, command)), arguments[2])
            elif event == "os.system":
                self._starts(trace, [os.fsdecode(arguments[0])], None)
            elif isinstance(arguments[0], str | bytes | os.PathLike):
                self._opens(trace, event, os.fsdecode(arguments[0]), arguments[-1] if event == "open" else os.O_RDONLY)
        except OsseoError as error:
            trace.problem = trace.problem or error
        finally:
            self._hearing.discard(threading.get_ident())

    def _is_own_bytecode(self, path: str) -> bool:
        return "/__pycache__/" in path and self.watch.is_input(path.replace("/__pycache__/", "/"))

    def _opens(self, trace: Trace, event: str, name: str, flags: int) -> None:
        writes = event == "open" and flags & os.O_ACCMODE != os.O_RDONLY
        if writes and trace.isolated:
            self.scratch.before_writing(name, flags)
        if name.startswith("/") and not self.watch.is_input(name):
            return
        if not (path := self.scratch.shared(name)):
            trace.wrote_own |= writes
            if event == "open" and not writes and self.scratch.hides(name):
                raise _older_than_case(name)
            if writes and flags & os.O_TRUNC and not name.startswith(f"{self.scratch.temporary}/"):
                self._outputs.add(str(self.home / Path(name).name))
            return
        if path.startswith(tuple(trace.own)) or not self.watch.is_input(path):
            return
        if event == "os.mkdir":
            if not Path(path).exists():
                trace.own.append(f"{path}/")
        elif writes:
            self._outputs.add(path)
            trace.written.add(path)
        elif Path(path).is_file():
            self._reads(trace, path)

    def _reads(self, trace: Trace, path: str) -> None:
        name = os.path.relpath(path, self.home)
        if not (self.watch.is_declared(path) or path in self._inputs or path.endswith(".py")):
            if path in trace.written or trace.touched(path):
                self._outputs.add(path)
                if not trace.isolated:
                    return
                raise OsseoError(
                    f"it read {name}, which was written during the case where other cases write too: "
                    f"{OWN_FILES}, and remove any leftover of that name"
                )
            if trace.started_program and trace.isolated:
                raise _older_than_case(name)
        self.watch.read(path)
        trace.read.add(path)
        self._inputs.add(path)

    def _starts(self, trace: Trace, command: list[str], folder: Any) -> None:
        if any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)):
            return  # a library that asks the system something as it is imported
        trace.started_program = True
        for path in trace.written if trace.isolated else ():
            if Path(path).stem in " ".join(command):
                name = os.path.relpath(path, self.home)
                raise OsseoError(f"it wrote {name} for a program, where other cases write too: {OWN_FILES}")
        folder = Path.cwd() / os.fsdecode(folder or "")
        folder = self.home if folder == self.scratch.folder else folder
        named = [path for path in map(self.scratch.shared, self.programs.named(command, folder)) if path]
        scripts = [path for path in named if os.access(path, os.X_OK) or (Path(path).is_file() and script_text(path))]
        program = os.path.normpath(folder / command[0])
        modules = [str(module) for path in scripts for module in script_modules(Path(path))]
        self.scratch.hide_all_but([program, *scripts, *modules, *self._inputs, *self._declared])
        visible = [path for path in named if not self._is_private(path, " ".join(command))]
        trace.marks = self.programs.mark(visible) | trace.marks

    def _is_private(self, path: str, command: str) -> bool:
        """Whether a command names a file of the model's folder by a relative path, which now leads to a private one."""
        name = os.path.relpath(path, self.home)
        return name in command and path not in command and not self.scratch.shared(name)

    def _note_modules(self) -> None:
        """Count as read the user's modules, wherever they are, and the installed packages that those import."""
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        files = {name: vars(module).get("__file__") for name, module in plain_modules().items()}
        for path in files.values():
            if path and self.watch.is_input(path) and Path(path).is_file():
                self.watch.read(path)
                if path not in self.modules and path.endswith(".py"):
                    self._look_into(Path(path))
        for name, path in files.items():
            if path and name.partition(".")[0] in self._packages:
                self.watch.read(path)

    def _look_into(self, module: Path) -> None:
        self.modules.add(str(module))
        packages = imported_packages(module)
        self._packages |= packages - sys.stdlib_module_names - set(LIBRARIES.values())
        for text in literal_texts(module):
            self.suspect(text)
        for name in tested_files(module):
            self._suspects.add(os.path.normpath(self.home / name))
        for name in environment_variables(module):
            self.watch.read_variable(name)
        for package in packages:
            report_reads(package)

    def suspect(self, text: str) -> None:
        """Take a file to be read if the text is its name."""
        if text not in self._texts:
            self._texts.add(text)
            path = os.path.normpath(self.home / text)
            if os.path.isfile(path) and self.watch.is_input(path):  # noqa: PTH113  (it takes any text)
                self._suspects.add(path)


def _older_than_case(name: str) -> OsseoError:
    return OsseoError(
        f"it read {name} after starting a program, but the file is older than the case: "
        "list it in depends if it is an input, and remove it if it is a leftover"
    )


def plain_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
