"""A user's Python code at work in a child process: imported once, and watched through each case.

Python's audit hooks report every file that the code opens and every program that it starts. Compiled libraries
open files unseen, so a file that the code or a parameter names is taken to be read as well.
"""

import importlib.util
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ...errors import InputError, ModelChanged, OsseoError, describe
from ...libraries import LIBRARIES
from ...notes import say
from ..model import Case
from .hashing import files_in
from .native_readers import report_reads
from .programs import OWN_FILES, Mark, Programs, script_modules, script_text
from .scratch import Scratch
from .source import Source, environment_variables, imported_packages, literal_texts, tested_files, with_imports
from .variables import Variables
from .watch import Watch, changed

Answer = TypeVar("Answer")

CLOCK_TICK = 0.02
"""Seconds by which a file's time can lag behind the clock"""


class UserCode:
    def __init__(self, source: Source) -> None:
        self.source, self.home = source, source.file.parent
        modules = with_imports(source.file)
        self.watch = Watch(self.home, [*modules, *source.depends])
        if Source.of(source.file, source.name, source.depends).version != source.version:
            raise changed(f"{source.file.name}, or a file that it uses,")
        self.scratch, self.programs = Scratch(self.home), Programs(self.watch)
        self._modules, self._module_count = set(map(str, modules)), 0
        self._suspects = {str(file) for path in (*modules, *source.depends) for file in files_in(path)}
        """Files that any case may have read unseen"""
        self._declared = [os.path.normpath(path) for path in (*modules, *source.depends)]
        self._texts: set[str] = set()
        self._inputs: set[str] = set()
        """Shared files that the code has been seen to read"""
        self._outputs: set[str] = set()
        """Shared files that the code has been seen to write, which are therefore no input"""
        self._trace: _Trace | None = None
        self._hearing: set[int] = set()
        """The threads that are taking an event. The files that they open meanwhile are ours."""
        self._packages: set[str] = set()
        for module in modules:
            self._look_into(module)
        self._module = self._import()
        self.object: Any = getattr(self._module, source.name)
        """The function or class"""
        self.as_imported = self.variables()
        self._temporary_files = self.scratch.temporary_files()

    def variables(self, *objects: object) -> Variables:
        """Return the present variables of the user's modules, and of these objects."""
        own = {
            name: module for name, module in _plain_modules().items() if vars(module).get("__file__") in self._modules
        }
        return Variables([*own.values(), *objects], own.keys())

    def _import(self) -> ModuleType:
        """Import the file afresh, with the user's modules that it imports."""
        for name, module in list(sys.modules.items()):
            if getattr(module, "__file__", None) in _own_modules:
                del sys.modules[name]
        importlib.invalidate_caches()
        sys.dont_write_bytecode = True  # its timestamps miss an edit within the same second
        sys.path[:] = [str(self.home), *_plain_path]
        os.chdir(self.home)
        spec = importlib.util.spec_from_file_location(f"osseo_model_{self.source.file.stem}", self.source.file)
        if not (spec and spec.loader):
            raise InputError(f"{self.source.file} is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        _loaded[:] = [self]
        try:
            self._watching(_Trace(isolated=False), spec.loader.exec_module, module)
        except ModelChanged:
            raise
        except Exception as error:
            raise OsseoError(f"cannot import {self.source.file.name}: {self.explain(error)}") from None
        return module

    def call(self, case: Case, work: Callable[[], Answer]) -> Answer:
        """Do a case's work in a folder of its own. Raises if it may have got another case's file."""
        trace = _Trace()
        if case.field_file:
            trace.own += [str(case.field_file), f"{case.field_file.parent}/.{case.field_file.stem}"]
        for value in case.values.values():
            if isinstance(value, str):
                self._suspect(value)
        os.chdir(self.scratch.folder)
        try:
            return self._watching(trace, work)
        finally:
            if trace.started_program or trace.wrote_own:
                for path in self.scratch.temporary_files() - self._temporary_files:
                    path.unlink()
            kept = self.scratch.clear(case.work_folder)
            if kept and not case.work_folder:
                say(f"The files that {self.source} wrote are in {kept}")

    def explain(self, error: Exception) -> str:
        """Return the error, with the last line of the user's own code that it passed through."""
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename in self._modules or os.path.relpath(frame.filename, self.home) in self.watch.files_read
        ]
        if not frames:
            return describe(error)
        text = f"{describe(error)} ({os.path.relpath(frames[-1].filename, self.home)}, line {frames[-1].lineno})"
        if isinstance(error, subprocess.CalledProcessError):
            text += ". Of the files beside the model, a program sees only its scripts and those listed in depends."
        return text

    def _watching(self, trace: "_Trace", work: Callable[..., Answer], *arguments: Any) -> Answer:
        self._trace = trace
        try:
            return work(*arguments)
        finally:
            self._trace = None
            self._note_modules()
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

    def _opens(self, trace: "_Trace", event: str, name: str, flags: int) -> None:
        writes = event == "open" and flags & os.O_ACCMODE != os.O_RDONLY
        if writes and trace.isolated:
            self.scratch.before_writing(name, flags)
        if name.startswith("/") and not self.watch.is_input(name):
            return
        if not (path := self.scratch.shared(name)):
            trace.wrote_own |= writes
            if event == "open" and not writes and self.scratch.hides(name):
                raise _older_than_case(name)
            if writes and flags & os.O_TRUNC:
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

    def _reads(self, trace: "_Trace", path: str) -> None:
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

    def _starts(self, trace: "_Trace", command: list[str], folder: Any) -> None:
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
        visible = [path for path in named if path in scripts or not self._is_hidden(path)]
        trace.marks = self.programs.mark(visible) | trace.marks

    def _is_hidden(self, path: str) -> bool:
        """Whether a program that is given this file of the model's folder by its plain name gets a private one."""
        return path.startswith(f"{self.home}/") and not self.scratch.shared(os.path.relpath(path, self.home))

    def _note_modules(self) -> None:
        """Count as read the user's modules, wherever they are, and the installed packages that those import."""
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        files = {name: vars(module).get("__file__") for name, module in _plain_modules().items()}
        for path in files.values():
            if path and self.watch.is_input(path) and Path(path).is_file():
                self.watch.read(path)
                _own_modules.add(path)
                if path not in self._modules and path.endswith(".py"):
                    self._look_into(Path(path))
        for name, path in files.items():
            if path and name.partition(".")[0] in self._packages:
                self.watch.read(path)

    def _look_into(self, module: Path) -> None:
        self._modules.add(str(module))
        packages = imported_packages(module)
        self._packages |= packages - sys.stdlib_module_names - set(LIBRARIES.values())
        for text in literal_texts(module):
            self._suspect(text)
        for name in tested_files(module):
            self._suspects.add(os.path.normpath(self.home / name))
        for name in environment_variables(module):
            self.watch.read_variable(name)
        for package in packages:
            report_reads(package)

    def _suspect(self, text: str) -> None:
        if text not in self._texts:
            self._texts.add(text)
            path = os.path.normpath(self.home / text)
            if os.path.isfile(path) and self.watch.is_input(path):  # noqa: PTH113  (it takes any text)
                self._suspects.add(path)


class _Trace:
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


def load(source: Source) -> UserCode:
    """Return the imported code. A process holds one user's code at a time."""
    if not (_loaded and _loaded[0].source == source and hasattr(_loaded[0], "object")):
        if not _plain_path:
            _plain_path.extend(sys.path)
            sys.addaudithook(_hear)
        UserCode(source)
    return _loaded[0]


def _older_than_case(name: str) -> OsseoError:
    return OsseoError(
        f"it read {name} after starting a program, but the file is older than the case: "
        "list it in depends if it is an input, and remove it if it is a leftover"
    )


def _plain_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _loaded:
        _loaded[0].hear(event, arguments)


_EVENTS = frozenset(["open", "os.mkdir", "ctypes.dlopen", "sqlite3.connect", "subprocess.Popen", "os.system"])
_loaded: list[UserCode] = []
_plain_path: list[str] = []
_own_modules: set[str] = set()
