"""Running a user's Python code in a child process. It is imported once, and each case is isolated and traced."""

import importlib.util
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from osseo.errors import InputError, ModelChanged, OsseoError, describe
from osseo.notes import say
from osseo.solver.model import Case
from osseo.solver.user.tracking.scratch import Scratch
from osseo.solver.user.tracking.source import Source
from osseo.solver.user.tracking.syntax import with_local_imports
from osseo.solver.user.tracking.tracing import EVENTS, Trace, Tracer
from osseo.solver.user.tracking.watch import Watch, changed_error

from .variables import Variables

T = TypeVar("T")


class UserCode:
    """A user's function or class, imported into this process. Get it from `load`."""

    def __init__(self, source: Source) -> None:
        """Import the code. Raise `ModelChanged` if its files are no longer those that the driver saw."""
        self.source = source
        self._home = source.file.parent
        modules = with_local_imports(source.file)
        # The watch hashes the files first, so that no edit can slip in between this check and its own.
        self.watch = Watch(self._home, [*modules, *source.depends])
        if Source.of(source.file, source.name, source.depends).version != source.version:
            raise changed_error(f"{source.file.name}, or a file that it uses,")
        self._scratch = Scratch(self._home)
        self._tracer = Tracer(self.watch, self._scratch, modules, source.depends)
        self.definition: Any = getattr(self._import(), source.name)
        """The function or class."""
        self.as_imported = self.variables()
        """The variables of the user's modules right after the import."""
        self._temporary_files_of_import = self._scratch.temporary_files()

    def variables(self, *objects: object) -> Variables:
        """Return a snapshot of the variables of the user's modules, and of these objects."""
        modules = self._tracer.user_modules.imported()
        return Variables([*modules.values(), *objects], modules.keys())

    def call(self, case: Case, work: Callable[[], T]) -> T:
        """Return the result of a case's work, done in the scratch folder. Raise if it may have got another's file."""
        trace = Trace(exclusive_prefixes=_paths_osseo_writes(case))
        for value in case.values.values():
            if isinstance(value, str):
                self._tracer.user_modules.presume_read(value)
        os.chdir(self._scratch.folder)
        try:
            return self._tracer.run(trace, work)
        finally:
            self._clean_up(case, trace)

    def explain(self, error: Exception) -> str:
        """Return an error's message, with the last line of the user's own code that it passed through."""
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self._is_users_file(frame.filename)]
        if not frames:
            return describe(error)
        last = frames[-1]
        message = f"{describe(error)} ({os.path.relpath(last.filename, self._home)}, line {last.lineno})"
        if isinstance(error, subprocess.CalledProcessError):
            message += ". Of the files beside the model, a program sees only its scripts and those listed in depends."
        return message

    def _is_users_file(self, path: str) -> bool:
        return path in self._tracer.user_modules.files or os.path.relpath(path, self._home) in self.watch.files_read

    def _import(self) -> ModuleType:
        """Import the user's file, after forgetting the modules of any code that this process imported before."""
        file = self.source.file
        _process.code = None
        if _process.tracer:
            for name in _process.tracer.user_modules.imported():
                del sys.modules[name]
        importlib.invalidate_caches()
        sys.dont_write_bytecode = True  # the timestamps of bytecode miss an edit within the same second
        sys.path[:] = [str(self._home), *_process.original_path]
        os.chdir(self._home)
        spec = importlib.util.spec_from_file_location(f"osseo_model_{file.stem}", file)
        if spec is None or spec.loader is None:
            raise InputError(f"{file} is not a Python file")
        module = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = module
        _process.tracer = self._tracer
        try:
            self._tracer.run(Trace(isolated=False), partial(spec.loader.exec_module, module))
        except ModelChanged:
            raise
        except Exception as error:
            raise OsseoError(f"cannot import {file.name}: {self.explain(error)}") from None
        return module

    def _clean_up(self, case: Case, trace: Trace) -> None:
        """Clear away a case's files, so that the next case cannot take them for its own."""
        if trace.may_have_left_files:
            for path in self._scratch.temporary_files() - self._temporary_files_of_import:
                path.unlink()
        kept_in = self._scratch.reset(keep_in=case.work_folder)
        if kept_in and not case.work_folder:
            say(f"The files that {self.source} wrote are in {kept_in}")


@dataclass
class _ProcessState:
    """What belongs to the whole process. There is one `sys.modules`, so it holds one user's code at a time."""

    code: UserCode | None = None
    """The code that was imported last, if that import succeeded."""
    tracer: Tracer | None = None
    """The tracer of the last import, successful or not, which gets the audit events."""
    original_path: tuple[str, ...] = ()
    """`sys.path` before any user's code changed it. It is empty until the first import."""


_process = _ProcessState()


def load(source: Source) -> UserCode:
    """Return the user's code, and first import it unless this process has done so in this run."""
    if _process.code and _process.code.source == source:
        return _process.code
    if not _process.original_path:
        _process.original_path = tuple(sys.path)
        sys.addaudithook(_audit_hook)  # a hook cannot be removed, so one serves all the code that this process loads
    _process.code = UserCode(source)
    return _process.code


def _audit_hook(event: str, arguments: tuple[object, ...]) -> None:
    if event in EVENTS and _process.tracer:
        _process.tracer.handle_event(event, arguments)


def _paths_osseo_writes(case: Case) -> list[str]:
    """Return how the paths of a case's field files start. Osseo's solver writes them while the case is traced."""
    prefixes = []
    if case.field_file:
        temporary_prefix = f"{case.field_file.parent}/.{case.field_file.stem}"  # as `osseo.files.replacing` names it
        prefixes += [str(case.field_file), temporary_prefix]
    if case.shared_mesh:
        prefixes.append(f"{case.shared_mesh.parent}/")
    return prefixes
