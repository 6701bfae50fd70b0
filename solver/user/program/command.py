"""A user's own program as a model: fill in its input files, run it in a folder of its own, and read what it wrote."""

import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from pydantic import Field, field_validator

from osseo import names
from osseo.errors import ModelChanged, OsseoError, describe
from osseo.hashing import digest, files_in, short_hash
from osseo.processes import die_with_parent
from osseo.solver.model import Case, Model, Output, Result
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import SIZE_FACTOR, Examples, as_argument, infer_parameter
from osseo.solver.user.tracking.programs import ProgramMonitor
from osseo.solver.user.tracking.scripts import absolute_paths
from osseo.solver.user.tracking.watch import Watch, changed_error
from osseo.strict import StrictModel

from .inputs import InputFiles
from .output import LOG, OUTPUTS_JSON, USUAL_FAILURES, Pattern, Reading, last_line_of_log, read_outputs
from .templates import fill, find_variables


class CommandSettings(StrictModel):
    """The `[model]` table of a campaign that runs a program.

    Its `repr` goes into the model's version. Renaming this class, or adding, renaming or reordering its fields, would
    therefore make all stored results stale.
    """

    command: list[str] = Field(min_length=1)
    templates: list[str] = Field(default=[])
    depends: list[str] = Field(default=[])
    outputs: dict[str, Reading] = Field(default={})
    failure: list[Pattern] = USUAL_FAILURES
    success: Pattern | None = None

    @field_validator("failure", mode="before")
    @classmethod
    def _accept_single_pattern(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


class CommandModel(Model):
    """A model that runs a program. Its parameters are the variables in the command and in the templates."""

    home: Path

    def __init__(self, settings: CommandSettings, home: Path, examples: Examples) -> None:
        """`home` is the folder from which the paths in the settings start."""
        self.settings = settings
        self.home = home.resolve()
        self.name = Path(settings.command[0]).name

        output_files = {Path(LOG), Path(OUTPUTS_JSON), *(Path(reading.file) for reading in settings.outputs.values())}
        self._inputs = InputFiles(self.home, settings.command, settings.templates, settings.depends, output_files)
        self._inputs_hash = digest(self._inputs.declared)
        self.version = short_hash([settings, self._inputs.templates, self._inputs_hash])

        command_texts = {f"the command's {word!r}": word for word in settings.command}
        self._variables = find_variables(command_texts | self._inputs.templates)
        design_names = names.pair("parameter", self._variables.names, examples)
        self.parameters = [
            infer_parameter(name, None, examples[design_names[name]] if name in design_names else ())
            for name in sorted(self._variables.names - {SIZE_FACTOR})
        ]
        self.outputs = [Output(name, reading.unit) for name, reading in settings.outputs.items()]
        self.meshed = SIZE_FACTOR in self._variables.names
        self._monitor: ProgramMonitor | None = None
        """Made by each worker when it runs its first case."""

    def prepare(self) -> None:
        """Raise if this machine cannot run the program."""
        program = self.settings.command[0]
        if "{" in program:
            return  # its name depends on the case
        if not shutil.which(self.home / program if "/" in program else program):
            raise OsseoError(f"a worker cannot run {program}: it is not on the PATH there, or not executable")

    def user_files(self) -> list[Path]:
        """Return the files that the command names, what `depends` lists, and the templates."""
        return [*self._inputs.declared, *self._inputs.template_files]

    def files_read(self) -> Mapping[str, str]:
        """Return the hashes of the undeclared inputs that the program has used in this process."""
        return self._monitor.watch.files_read if self._monitor else {}

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Run the program once for each case. A case's folder is removed, unless the case fails or is killed."""
        for case in cases:
            yield self._run_case(case, mesh)

    def _run_case(self, case: Case, mesh: MeshSettings) -> Result:
        result = Result()
        start = time.perf_counter()
        folder = Path(case.work_folder or tempfile.mkdtemp(prefix="osseo-"))
        values = self._template_values(case, mesh)
        settings = self.settings
        try:
            self._execute(values, folder)
            result.accept(read_outputs(folder, settings.outputs, settings.failure, settings.success, self.name))
        except ModelChanged:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        except (OsseoError, ValueError) as error:
            result.error = describe(error)
        if result.error:
            # In a campaign the message leaves out the case's id, so that like failures are counted together.
            place = "work/*/CASE_ID" if case.work_folder else folder
            result.error += f"; see {place}/{LOG}"
        else:
            shutil.rmtree(folder, ignore_errors=True)
        result.seconds["solve"] = time.perf_counter() - start
        return result

    def _template_values(self, case: Case, mesh: MeshSettings) -> dict[str, object]:
        values: dict[str, object] = {SIZE_FACTOR: mesh.size_factor}
        for parameter in self.parameters:
            as_text = parameter.name in self._variables.compared_with_text
            values[parameter.name] = as_argument(parameter, case.values[parameter.name], as_text)
        return values

    def _execute(self, values: Mapping[str, object], folder: Path) -> None:
        """Run the program in a new folder. Raise if it fails, or if it writes a file that cases share."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with (folder / LOG).open("wb") as log:  # made first, since every error message points to it
            texts = {name: fill(text, values, name) for name, text in self._inputs.templates.items()}
            command = [self._inputs.absolute_words.get(word) or fill(word, values) for word in self.settings.command]
            monitor = self._get_monitor()
            snapshot = monitor.snapshot(self._shared_files(monitor, command, texts))
            self._inputs.put_in(folder, texts)
            exit_code = _call(command, folder, log)
        monitor.check_after_run(snapshot)
        self._inputs.refuse_leftovers(folder, self.name)
        if exit_code != 0:
            ending = f"exited with code {exit_code}" if exit_code > 0 else f"crashed ({signal.strsignal(-exit_code)})"
            raise OsseoError(f"{self.name} {ending}: {last_line_of_log(folder):.200}".removesuffix(": "))

    def _get_monitor(self) -> ProgramMonitor:
        """Return this process's monitor. Making it raises if the inputs are no longer those that the driver saw."""
        if self._monitor is None:
            # The watch hashes the files first, so that no edit can slip in between this check and its own.
            watch = Watch(self.home, self._inputs.declared)
            if digest(self._inputs.declared) != self._inputs_hash:
                raise changed_error(f"a file that {self.name} uses")
            self._monitor = ProgramMonitor(watch)
        return self._monitor

    def _shared_files(self, monitor: ProgramMonitor, command: Sequence[str], texts: Mapping[str, str]) -> set[str]:
        """Return the files outside its own folder that a case may read or write. `texts` are its filled templates."""
        files = {str(file) for path in self._inputs.declared for file in files_in(path)}
        for text in texts.values():
            files.update(filter(monitor.watch.is_input, absolute_paths(text)))
        # The name of an output or a template means the file in the case's folder, unless it is an absolute path.
        named_absolutely = {path for word in command for path in absolute_paths(word)}
        unreachable = self._inputs.replaced_in_home() - named_absolutely
        return files | (set(monitor.paths_named(command, self.home)) - unreachable)


def _call(command: Sequence[str], folder: Path, log: BinaryIO) -> int:
    """Run a command without a shell, and return its exit code, or minus the signal that ended it."""
    try:
        return subprocess.call(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=die_with_parent
        )
    except (FileNotFoundError, PermissionError) as error:
        raise OsseoError(f"{command[0]} cannot be run: {error.strerror}") from None
