"""A user's own program as a model: fill in its input files, run it in a folder of its own, read what it wrote."""

import json
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2.meta
import jinja2.sandbox
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...errors import InputError, OsseoError, describe
from ...processes import die_with_parent
from ...text import read_text
from ..model import Case, Model, Output, Result, Values
from ..settings import MeshSettings, RunSettings
from .function import SIZE_FACTOR, Examples, as_numbers, guess_parameter
from .source import digest, short_hash, with_imports

LOG, RESULTS = "log.txt", "outputs.json"

_TEMPLATES = jinja2.sandbox.SandboxedEnvironment(
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
    finalize=lambda value: (
        f"{value:.12g}" if isinstance(value, float) else value
    ),  # short enough for fixed-width readers
)


class Reading(BaseModel):
    """Where an output is found: the group of the pattern's last match."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    pattern: str
    file: str = LOG
    unit: str = ""

    @field_validator("pattern")
    @classmethod
    def _one_group(cls, pattern: str) -> str:
        try:
            if re.compile(pattern).groups == 1:
                return pattern
        except re.error as error:
            raise ValueError(f"is no regular expression ({error})") from None
        raise ValueError("needs exactly one group in brackets, around the number")


class CommandSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    command: list[str] = Field(min_length=1)
    templates: list[str] = []
    depends: list[str] = []
    outputs: dict[str, Reading] = {}


class CommandModel(Model):
    def __init__(self, settings: CommandSettings, home: Path, examples: Examples) -> None:
        """Paths start from `home`. Files that the command names, or depends on, are copied to each case's folder."""
        self.settings, self.home, self.name = settings, home.resolve(), Path(settings.command[0]).name
        for path in (home / name for name in settings.templates if not (home / name).is_file()):
            raise InputError(f"no such file: {path}")
        self.texts = {Path(name).name: read_text(home / name) for name in settings.templates}
        named = {word: self.home / word for word in settings.command if word not in self.texts and len(word) < 250}
        named = {word: path for word, path in named.items() if path.is_file()}
        self.elsewhere = {word: str(path) for word, path in named.items() if not self._is_beside(path)}
        files = [one for path in named.values() for one in (with_imports(path) if path.suffix == ".py" else [path])]
        self.copied = list(
            dict.fromkeys([*filter(self._is_beside, files), *(self.home / one for one in settings.depends)])
        )
        self.content = digest(self.copied)
        self.version = short_hash([settings, self.texts, self.content, digest(files)])
        names = _variables({f"the command's {word!r}": word for word in settings.command} | self.texts)
        given = {name.casefold(): values for name, values in examples.items()}
        self.parameters = [
            guess_parameter(name, None, given.get(name.casefold(), ())) for name in sorted(names - {SIZE_FACTOR})
        ]
        self.outputs = [Output(name, reading.unit) for name, reading in settings.outputs.items()]
        self.meshed = SIZE_FACTOR in names

    def prepare(self) -> None:
        program = self.settings.command[0]
        if not shutil.which(self.home / program if "/" in program else program):
            raise OsseoError(f"a worker cannot run {program}: it is not on the PATH there, or not executable")

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """A case's folder is removed if it succeeds, and stays if it fails or is killed."""
        if digest(self.copied) != self.content:
            raise OsseoError(f"a file that {self.name} uses changed during the run: run the campaign again")
        for case in cases:
            result, start = Result(), time.perf_counter()
            folder = Path(case.work_folder or tempfile.mkdtemp(prefix="osseo-"))
            try:
                self._execute({**case.values, SIZE_FACTOR: mesh.size_factor}, folder)
                result.accept(self._read(folder))
            except (OsseoError, jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
                result.error = describe(error)
            if result.error:
                result.error += f"; see {f'{folder.parent.name}/CASE_ID' if case.work_folder else folder}/{LOG}"
            else:
                shutil.rmtree(folder, ignore_errors=True)
            result.seconds["solve"] = time.perf_counter() - start
            yield result

    def _is_beside(self, path: Path) -> bool:
        return path.is_relative_to(self.home) and ".." not in path.parts

    def _execute(self, values: Values, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for path in self.copied:
            copy = folder / (path.relative_to(self.home) if self._is_beside(path) else path.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
        with (folder / LOG).open("wb") as log:
            for name, text in self.texts.items():
                (folder / name).write_text(_template(text).render(values), encoding="utf-8")
            words = [self.elsewhere.get(word) or _template(word).render(values) for word in self.settings.command]
            code = subprocess.call(
                words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=die_with_parent
            )
        if code:
            last = (folder / LOG).read_bytes()[-2000:].decode(errors="replace").strip().rpartition("\n")[2]
            ending = f"exited with code {code}" if code > 0 else f"crashed ({signal.strsignal(-code)})"
            raise OsseoError(f"{self.name} {ending}" + f": {last:.200}" * bool(last))

    def _read(self, folder: Path) -> dict[str, float]:
        @lru_cache
        def text(name: str) -> str:
            if not (folder / name).is_file():
                raise OsseoError(f"{self.name} wrote no {name}")
            return read_text(folder / name)

        if not self.settings.outputs:
            return as_numbers(json.loads(text(RESULTS)))
        values = {}
        for name, reading in self.settings.outputs.items():
            if not (found := re.findall(reading.pattern, text(reading.file), re.MULTILINE)):
                raise OsseoError(f"the pattern of {name} matches nothing in {reading.file}")
            values[name] = float(re.sub(r"(?<=\d)[dD]", "e", found[-1]))
        return values


_template = lru_cache(_TEMPLATES.from_string)


def _variables(texts: Mapping[str, str]) -> set[str]:
    names: set[Any] = set()
    for where, text in texts.items():
        try:
            names |= jinja2.meta.find_undeclared_variables(_TEMPLATES.parse(text))
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{where}, line {error.lineno}: {error.message}") from None
    return names
