"""Following what a user's Python code does with files and programs, through Python's audit events.

A file is *private* if it lies in this process's scratch folders, and *shared* if other cases can reach it too. A
shared file that the code reads is an input, unless it was written during the case. Then another case may have written
it as well, so this case fails.
"""

import os
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from osseo.errors import OsseoError

from .programs import PRIVATE_FILE_ADVICE, ProgramMonitor, Snapshot
from .scratch import Scratch
from .scripts import script_modules, script_text
from .user_modules import UserModules
from .watch import Watch

T = TypeVar("T")

EVENTS = frozenset(["open", "os.mkdir", "ctypes.dlopen", "sqlite3.connect", "subprocess.Popen", "os.system"])
"""The audit events that a `Tracer` handles."""

CLOCK_TICK = 0.02
"""The seconds by which a file's modification time can lag behind the clock."""

_PATH_TYPES = str | bytes | os.PathLike


@dataclass
class Trace:
    """What one case, or the import of the model, has done so far."""

    isolated: bool = True
    """Whether it runs in the scratch folder, as a case does. The import runs in the model's own folder."""
    exclusive_prefixes: list[str] = field(default_factory=list)
    """Shared paths that start with one of these belong to this case alone, as in a folder that it has made."""
    start_time: float = field(default_factory=time.time)
    read: set[str] = field(default_factory=set)
    """The shared files that it has read."""
    written: set[str] = field(default_factory=set)
    """The shared files that it has opened for writing."""
    before_programs: Snapshot = field(default_factory=dict)
    """The files that its commands named, as they were before the first such command."""
    started_program: bool = False
    wrote_private_file: bool = False
    error: OsseoError | None = None
    """The first fault that was found. It is raised when the work ends."""

    @property
    def may_have_left_files(self) -> bool:
        """Whether there may be new files in the scratch folders."""
        return self.started_program or self.wrote_private_file

    def modified_since_start(self, path: str) -> bool:
        """Return whether anyone has written a file since the start. A time in the future does not count."""
        file = Path(path)
        return file.exists() and self.start_time - CLOCK_TICK < file.stat().st_mtime < time.time() + 1


class Tracer:
    """Tells a `Watch` what the user's code reads, and fails the cases that may have got another case's file."""

    def __init__(self, watch: Watch, scratch: Scratch, modules: Sequence[Path], depends: Sequence[Path]) -> None:
        """`modules` and `depends` are the model's declared inputs."""
        self._home = watch.home
        self._watch = watch
        self._scratch = scratch
        self._programs = ProgramMonitor(watch)
        self._declared = [os.path.normpath(path) for path in (*modules, *depends)]
        self._inputs: set[str] = set()
        """The shared files that the code has been seen to read, in any case."""
        self._outputs: set[str] = set()
        """The files that the code has been seen to write, in any case. They are no inputs, even if it names them."""
        self._trace: Trace | None = None
        self._busy_threads: set[int] = set()
        """The threads that are handling an event. What they open meanwhile is opened by Osseo, not by the user."""
        self.user_modules = UserModules(watch, modules, depends)

    def run(self, trace: Trace, work: Callable[[], T]) -> T:
        """Return the result of `work`. Raise if it may have got another case's file, or if an input has changed."""
        self._trace = trace
        try:
            return work()
        finally:
            self._trace = None
            self._finish(trace)  # even after an error, which a changed or shared file may have caused

    def handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Handle one of `EVENTS`. A fault is kept in the trace, since the user's code could catch it if raised here."""
        trace = self._trace
        if not trace or threading.get_ident() in self._busy_threads:
            return
        if event == "open" and self._is_users_bytecode(str(arguments[0])):
            raise FileNotFoundError  # Python then compiles the source. The bytecode's timestamp can miss an edit.
        self._busy_threads.add(threading.get_ident())
        try:
            self._dispatch(trace, event, arguments)
        except OsseoError as error:
            trace.error = trace.error or error
        finally:
            self._busy_threads.discard(threading.get_ident())

    def _finish(self, trace: Trace) -> None:
        """Note all that the work has read or is presumed to have read, and raise the first fault."""
        self.user_modules.note_new_imports()
        if trace.may_have_left_files:
            self._outputs.update(str(self._home / entry.name) for entry in self._scratch.private_entries())
        for path in self.user_modules.presumed_inputs - self._outputs:
            # A file that is new to the watch and has just been written is probably the output of a compiled library.
            if self._watch.is_known(path) or not trace.modified_since_start(path):
                trace.read.add(path)
        for path in trace.read:
            self._watch.note_file(path)  # this raises if the file has changed since it was opened
        if trace.error:
            raise trace.error
        self._programs.check_after_run(trace.before_programs)

    def _is_users_bytecode(self, path: str) -> bool:
        if not path.endswith(".pyc") or "/__pycache__/" not in path:
            return False
        return self._watch.is_input(path.replace("/__pycache__/", "/"))

    def _dispatch(self, trace: Trace, event: str, arguments: tuple[Any, ...]) -> None:
        """Unpack an event's arguments, which Python's documentation lists in its table of audit events."""
        if event == "subprocess.Popen":
            _, command, folder, *_ = arguments
            words = [command] if isinstance(command, _PATH_TYPES) else command
            self._on_program_start(trace, list(map(os.fsdecode, words)), os.fsdecode(folder or ""))
        elif event == "os.system":
            self._on_program_start(trace, [os.fsdecode(arguments[0])], folder="")
        elif isinstance(arguments[0], _PATH_TYPES):  # and not a file descriptor
            flags = arguments[-1] if event == "open" else os.O_RDONLY
            self._on_file_access(trace, event, os.fsdecode(arguments[0]), flags)

    def _on_file_access(self, trace: Trace, event: str, name: str, flags: int) -> None:
        """Handle an access to a file. `name` is as the code gave it, and `flags` are those of `os.open`."""
        writes = flags & os.O_ACCMODE != os.O_RDONLY
        if writes and trace.isolated:
            self._scratch.prepare_for_writing(name, flags)
        if name.startswith("/") and not self._watch.is_input(name):
            return
        path = self._scratch.shared_path(name)
        if path is None:
            if writes:
                self._on_private_write(trace, name, flags)
            elif event == "open" and self._scratch.is_hidden(name):
                raise _possible_leftover(name)
            return
        if path.startswith(tuple(trace.exclusive_prefixes)) or not self._watch.is_input(path):
            return
        if event == "os.mkdir":
            if not Path(path).exists():
                trace.exclusive_prefixes.append(f"{path}/")
        elif writes:
            self._outputs.add(path)
            trace.written.add(path)
        elif Path(path).is_file():
            self._on_shared_read(trace, path)

    def _on_private_write(self, trace: Trace, name: str, flags: int) -> None:
        trace.wrote_private_file = True
        if flags & os.O_TRUNC and not name.startswith(f"{self._scratch.temporary_folder}/"):
            # The code writes this file from scratch, so one of the same name in the model's folder is a leftover.
            self._outputs.add(str(self._home / Path(name).name))

    def _on_shared_read(self, trace: Trace, path: str) -> None:
        """Note a shared file as an input. Raise if it may instead be the result of another case or of a manual run."""
        is_surely_input = self._watch.is_declared(path) or path in self._inputs or path.endswith(".py")
        if not is_surely_input:
            name = os.path.relpath(path, self._home)
            if path in trace.written or trace.modified_since_start(path):
                self._outputs.add(path)
                if not trace.isolated:
                    return
                raise OsseoError(
                    f"it read {name}, which was written during the case where other cases write too: "
                    f"{PRIVATE_FILE_ADVICE}, and remove any leftover of that name"
                )
            if trace.started_program and trace.isolated:
                raise _possible_leftover(name)
        self._watch.note_file(path)
        trace.read.add(path)
        self._inputs.add(path)

    def _on_program_start(self, trace: Trace, command: list[str], folder: str) -> None:
        """Hide all but the known inputs from a program, and take a snapshot of the files that its command names.

        `folder` is the program's working folder as the code gave it, or empty.
        """
        if _is_importing():
            return  # a library is asking the system something as it loads
        trace.started_program = True
        command_line = " ".join(command)
        if trace.isolated:
            self._refuse_shared_input_files(trace, command_line)
        working_folder = Path.cwd() / folder
        if working_folder == self._scratch.folder:
            working_folder = self._home

        named = self._programs.paths_named(command, working_folder)
        shared = [path for path in map(self._scratch.shared_path, named) if path]
        scripts = list(filter(_is_program_or_script, shared))
        modules = [str(module) for script in scripts for module in script_modules(Path(script))]
        program = os.path.normpath(working_folder / command[0])
        self._scratch.hide_all_but([program, *scripts, *modules, *self._inputs, *self._declared])

        reachable = [path for path in shared if not self._now_leads_to_private_file(path, command_line)]
        trace.before_programs = self._programs.snapshot(reachable) | trace.before_programs

    def _refuse_shared_input_files(self, trace: Trace, command_line: str) -> None:
        """Raise if a command names a shared file that this case has written, since another may overwrite it."""
        for path in trace.written:
            if Path(path).stem in command_line:  # solvers often take a job's name without the suffix
                name = os.path.relpath(path, self._home)
                raise OsseoError(f"it wrote {name} for a program, where other cases write too: {PRIVATE_FILE_ADVICE}")

    def _now_leads_to_private_file(self, path: str, command_line: str) -> bool:
        """Return whether a command names a shared file only by a relative path, whose link is no longer there."""
        name = os.path.relpath(path, self._home)
        return name in command_line and path not in command_line and not self._scratch.shared_path(name)


def _is_importing() -> bool:
    return any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))


def _is_program_or_script(path: str) -> bool:
    return os.access(path, os.X_OK) or (Path(path).is_file() and script_text(path) != "")


def _possible_leftover(name: str) -> OsseoError:
    """Return the error for an old file that is read as if a program had just written it."""
    return OsseoError(
        f"it read {name} after starting a program, but the file is older than the case: "
        "list it in depends if it is an input, and remove it if it is a leftover"
    )
