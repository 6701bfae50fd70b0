"""A user's own program as a model: fill in its input files, run it in a folder of its own, read what it wrote."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from osseo import names
from osseo.errors import InputError, ModelChanged, OsseoError, describe
from osseo.hashing import digest, files_in, short_hash
from osseo.processes import die_with_parent
from osseo.solver.model import Case, Model, Output, Result
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import SIZE_FACTOR, Examples, as_argument, guess_parameter
from osseo.solver.user.tracking.programs import Mark, Programs, absolute_paths, script_modules
from osseo.solver.user.tracking.watch import Watch, changed
from osseo.text import read_text

from .output import LOG, RESULTS, USUAL_FAILURES, Pattern, Reading, read_outputs
from .templates import filled, variables


class CommandSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    command: list[str] = Field(min_length=1)
    templates: list[str] = []
    depends: list[str] = []
    outputs: dict[str, Reading] = {}
    failure: list[Pattern] = USUAL_FAILURES
    success: Pattern | None = None

    @field_validator("failure", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


class CommandModel(Model):
    home: Path

    def __init__(self, settings: CommandSettings, home: Path, examples: Examples) -> None:
        """Paths start from `home`. Files that the command names, or depends on, are copied to each case's folder."""
        self.settings, self.home, self.name = settings, home.resolve(), Path(settings.command[0]).name
        self.texts = self._read_templates()
        self.written = {Path(LOG), *(Path(one.file) for one in settings.outputs.values()), Path(RESULTS)}
        """The files that outputs are read from. One of that name beside the campaign is a leftover, and not copied."""
        named = {
            word: self.home / word
            for word in settings.command
            if word not in self.texts and Path(word) not in self.written and os.path.isfile(self.home / word)  # noqa: PTH113
        }
        self.elsewhere = {word: str(path) for word, path in named.items() if not self._is_beside(path)}
        modules = [module for path in named.values() for module in script_modules(path)]
        used = [*named.values(), *modules]
        depends = [self.home / Path(one).expanduser() for one in settings.depends]
        self.copied = list(dict.fromkeys([*filter(self._is_beside, used), *depends]))
        self.arguments = [
            path
            for path in named.values()
            if self._is_beside(path) and path not in depends and str(path.relative_to(self.home)) not in self.texts
        ]
        """The files that are copied only because the command names them"""
        self.declared = list(dict.fromkeys([*used, *depends]))
        self.content = digest(self.declared)
        self.version = short_hash([settings, self.texts, self.content])
        used_names, self.as_text = variables(
            {f"the command's {word!r}": word for word in settings.command} | self.texts
        )
        spellings = names.pair("parameter", used_names, examples)
        self.parameters = [
            guess_parameter(name, None, examples.get(spellings.get(name, ""), ()))
            for name in sorted(used_names - {SIZE_FACTOR})
        ]
        self.outputs = [Output(name, reading.unit) for name, reading in settings.outputs.items()]
        self.meshed = SIZE_FACTOR in used_names
        self._watch: Watch | None = None
        self._programs: Programs | None = None

    def prepare(self) -> None:
        program = self.settings.command[0]
        if "{" not in program and not shutil.which(self.home / program if "/" in program else program):
            raise OsseoError(f"a worker cannot run {program}: it is not on the PATH there, or not executable")

    def own_files(self) -> list[Path]:
        return [*self.declared, *(self.home / Path(name).expanduser() for name in self.settings.templates)]

    def files_read(self) -> Mapping[str, str]:
        return self._watch.files_read if self._watch else {}

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """A case's folder is removed if it succeeds, and stays if it fails or is killed."""
        own = self.settings
        for case in cases:
            result, start = Result(), time.perf_counter()
            folder = Path(case.work_folder or tempfile.mkdtemp(prefix="osseo-"))
            values = {
                one.name: as_argument(one, case.values[one.name], one.name in self.as_text) for one in self.parameters
            }
            try:
                self._execute(values | {SIZE_FACTOR: mesh.size_factor}, folder)
                result.accept(read_outputs(folder, own.outputs, own.failure, own.success, self.name))
            except ModelChanged:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            except (OsseoError, ValueError) as error:
                result.error = describe(error)
            if result.error:
                result.error += f"; see {'work/*/CASE_ID' if case.work_folder else folder}/{LOG}"
            else:
                shutil.rmtree(folder, ignore_errors=True)
            result.seconds["solve"] = time.perf_counter() - start
            yield result

    def _read_templates(self) -> dict[str, str]:
        """By the paths that they get in a case's folder: the plain name, and also the path that the command uses."""
        texts: dict[str, str] = {}
        for name in dict.fromkeys(self.settings.templates):
            path = self.home / Path(name).expanduser()
            if not path.is_file():
                raise InputError(f"no such file: {path}")
            if path.name in texts or path.name == LOG:
                raise InputError(f"a case's folder can hold only one {path.name}: rename the template {name}")
            texts[path.name] = read_text(path)
            if self._is_beside(path):
                texts[str(path.relative_to(self.home))] = texts[path.name]
            elif name in self.settings.command:
                raise InputError(f"the template {name} is filled in as {path.name}: use that name in the command")
        return texts

    def _is_beside(self, path: Path) -> bool:
        return path.is_relative_to(self.home) and ".." not in path.parts

    def _execute(self, values: Mapping[str, Any], folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with (folder / LOG).open("wb") as log:
            texts = {name: filled(name, text, values) for name, text in self.texts.items()}
            words = [self.elsewhere.get(word) or filled("", word, values) for word in self.settings.command]
            marks = self._marks(words, texts)
            self._copy_inputs(folder)
            for name, text in texts.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            try:
                code = subprocess.call(
                    words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=die_with_parent
                )
            except (FileNotFoundError, PermissionError) as error:
                raise OsseoError(f"{words[0]} cannot be run: {error.strerror}") from None
        assert self._programs
        self._programs.judge(marks)
        self._refuse_leftovers(folder)
        if code:
            last = (folder / LOG).read_bytes()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]
            ending = f"exited with code {code}" if code > 0 else f"crashed ({signal.strsignal(-code)})"
            raise OsseoError(f"{self.name} {ending}: {last:.200}".removesuffix(": "))

    def _copy_inputs(self, folder: Path) -> None:
        for path in self.copied:
            top = path.relative_to(self.home) if self._is_beside(path) else Path(path.name)
            if path.is_dir():
                (folder / top).mkdir(parents=True, exist_ok=True)
            for file in files_in(path):
                copy = top / file.relative_to(path)
                if copy not in self.written:
                    (folder / copy).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, folder / copy)

    def _marks(self, words: Sequence[str], texts: Mapping[str, str]) -> dict[str, Mark | None]:
        """Return the present state of each file outside its own folder that the case may read or write."""
        if not self._programs:
            self._watch = Watch(self.home, self.declared)
            if digest(self.declared) != self.content:
                raise changed(f"a file that {self.name} uses")
            self._programs = Programs(self._watch)
        assert self._watch
        declared = [str(file) for path in self.declared for file in files_in(path)]
        included = [path for text in texts.values() for path in absolute_paths(text) if self._watch.is_input(path)]
        outside = {path for word in words for path in absolute_paths(word)}
        not_copied = {str(self.home / name) for name in [*map(str, self.written), *texts]} - outside
        named = [path for path in self._programs.named(words, self.home) if path not in not_copied]
        return self._programs.mark({*declared, *included, *named})

    def _refuse_leftovers(self, folder: Path) -> None:
        """A file that the program writes must not be copied in: a case in which it fails to would use the copy."""
        for path in self.arguments:
            copy = folder / path.relative_to(self.home)
            if copy.is_file() and copy.stat().st_mtime_ns != path.stat().st_mtime_ns:
                raise OsseoError(
                    f"{self.name} writes {path.name}, which was copied from beside the campaign: remove that leftover, "
                    "or list it in depends if it is an input"
                )
