"""A user's Python code at work in a child process: imported once, and kept apart and watched through each case."""

import importlib.util
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from osseo.errors import InputError, ModelChanged, OsseoError, describe
from osseo.notes import say
from osseo.solver.model import Case
from osseo.solver.user.tracking.scratch import Scratch
from osseo.solver.user.tracking.source import Source, with_imports
from osseo.solver.user.tracking.tracing import EVENTS, Answer, Trace, Tracer, plain_modules
from osseo.solver.user.tracking.watch import Watch, changed

from .variables import Variables


class UserCode:
    def __init__(self, source: Source) -> None:
        self.source, self.home = source, source.file.parent
        modules = with_imports(source.file)
        self.watch = Watch(self.home, [*modules, *source.depends])
        if Source.of(source.file, source.name, source.depends).version != source.version:
            raise changed(f"{source.file.name}, or a file that it uses,")
        self.scratch = Scratch(self.home)
        self.tracer = Tracer(self.watch, self.scratch, modules, source.depends)
        self.object: Any = getattr(self._import(), source.name)
        """The function or class"""
        self.as_imported = self.variables()
        self._temporary_files = self.scratch.temporary_files()

    def variables(self, *objects: object) -> Variables:
        """Return the present variables of the user's modules, and of these objects."""
        own = {
            name: module
            for name, module in plain_modules().items()
            if vars(module).get("__file__") in self.tracer.modules
        }
        return Variables([*own.values(), *objects], own.keys())

    def _import(self) -> ModuleType:
        """Import the file afresh, with the user's modules that it imports."""
        for name, module in plain_modules().items():
            if _loaded and vars(module).get("__file__") in _loaded[0].tracer.modules:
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
            self.tracer.follow(Trace(isolated=False), spec.loader.exec_module, module)
        except ModelChanged:
            raise
        except Exception as error:
            raise OsseoError(f"cannot import {self.source.file.name}: {self.explain(error)}") from None
        return module

    def call(self, case: Case, work: Callable[[], Answer]) -> Answer:
        """Do a case's work in a folder of its own. Raises if it may have got another case's file."""
        trace = Trace()
        if case.field_file:
            trace.own += [str(case.field_file), f"{case.field_file.parent}/.{case.field_file.stem}"]
        if case.shared_mesh:
            trace.own.append(f"{case.shared_mesh.parent}/")
        for value in case.values.values():
            if isinstance(value, str):
                self.tracer.suspect(value)
        os.chdir(self.scratch.folder)
        try:
            return self.tracer.follow(trace, work)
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
            if frame.filename in self.tracer.modules
            or os.path.relpath(frame.filename, self.home) in self.watch.files_read
        ]
        if not frames:
            return describe(error)
        text = f"{describe(error)} ({os.path.relpath(frames[-1].filename, self.home)}, line {frames[-1].lineno})"
        if isinstance(error, subprocess.CalledProcessError):
            text += ". Of the files beside the model, a program sees only its scripts and those listed in depends."
        return text


def load(source: Source) -> UserCode:
    """Return the imported code. A process holds one user's code at a time."""
    if not (_loaded and _loaded[0].source == source and hasattr(_loaded[0], "object")):
        if not _plain_path:
            _plain_path.extend(sys.path)
            sys.addaudithook(_hear)
        UserCode(source)
    return _loaded[0]


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in EVENTS and _loaded:
        _loaded[0].tracer.hear(event, arguments)


_loaded: list[UserCode] = []
_plain_path: list[str] = []
