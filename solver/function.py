"""A user's Python function as a model: keyword arguments in, a dict of numbers out.

The driver only reads the file. Workers' child processes import it, since that may crash or hang.
"""

import ast
import hashlib
import importlib.util
import numbers
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import InputError, OsseoError, describe, unknown
from .model import Case, Model, Parameter, Result, Value
from .settings import MeshSettings, RunSettings

_BOOLEANS = {"True": True, "False": False}


class FunctionModel(Model):
    def __init__(
        self, file: Path, function: str, depends: Sequence[Path], examples: Mapping[str, Sequence[Any]]
    ) -> None:
        """`examples` has values that the design gives each parameter, which tell levels from numbers."""
        self.file, self.function, self.depends = file.resolve(), function, [path.resolve() for path in depends]
        self.name, self.version = f"{file.name}:{function}", digest(self.file, self.depends)
        arguments = _signature(self.file, function)
        declared = [*arguments.args, *arguments.kwonlyargs]
        defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
        known = {one.arg: _literal(default) for one, default in zip(declared, defaults, strict=True)}
        given = {
            next((own for own in known if name not in known and own.casefold() == name.casefold()), name): values
            for name, values in examples.items()
        }
        if arguments.kwarg:
            known |= dict.fromkeys(sorted(given.keys() - known.keys()))
        optional = {one.arg for one, default in zip(declared, defaults, strict=True) if default}
        # A default that is no plain value is left to the function itself.
        self.parameters = [
            _parameter(name, default, given.get(name, ()))
            for name, default in known.items()
            if name in given or default is not None or name not in optional
        ]
        self.floats = {one.arg for one in declared if one.annotation and ast.unparse(one.annotation) == "float"}
        self.floats |= {name for name, default in known.items() if isinstance(default, float)}

    def prepare(self) -> None:
        _load(self.file, self.function, tuple(self.depends), self.version)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        function = _load(self.file, self.function, tuple(self.depends), self.version)
        for case in cases:
            result, start = Result(), time.perf_counter()
            try:
                result.accept(
                    _numbers(function(**{name: self._argument(name, value) for name, value in case.values.items()}))
                )
            except Exception as error:
                result.error = describe(error) + _place(error, self.file.parent)
            result.seconds["solve"] = time.perf_counter() - start
            yield result

    def _argument(self, name: str, value: Value) -> Any:
        """4 and 4.0 are one case, so the signature decides which the function gets."""
        if isinstance(value, str):
            return _BOOLEANS.get(value, value)
        return int(value) if value.is_integer() and name not in self.floats else value


def digest(file: Path, depends: Sequence[Path]) -> str:
    """A hash of the file, of the modules beside it that it imports, and of what it depends on."""
    files = _with_imports(file)
    for path in depends:
        if not path.exists():
            raise InputError(f"no such file: {path}")
        files += (
            sorted(one for one in path.rglob("*") if one.is_file() and one.suffix != ".pyc")
            if path.is_dir()
            else [path]
        )
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as content:
            total.update(hashlib.file_digest(content, "sha256").digest())
    return total.hexdigest()[:16]


def _with_imports(file: Path) -> list[Path]:
    files = [file]
    for path in files:  # grows as it goes
        for node in ast.walk(_parse(path)):
            modules = [one.name for one in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in {module.partition(".")[0] for module in modules} - {"osseo"}:
                found = [*file.parent.glob(f"{top}.py"), *sorted((file.parent / top).rglob("*.py"))]
                files += [one for one in found if one not in files]
    return [file, *sorted(files[1:])]


def _parse(path: Path) -> ast.Module:
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def _signature(file: Path, function: str) -> ast.arguments:
    functions = {node.name: node.args for node in _parse(file).body if isinstance(node, ast.FunctionDef)}
    if function not in functions:
        raise unknown(f"function in {file.name}", function, functions)
    return functions[function]


def _literal(node: ast.expr | None) -> Any:
    try:
        value = ast.literal_eval(node) if node else None
    except ValueError:
        return None
    return value if isinstance(value, str | int | float) else None


def _parameter(name: str, default: Any, examples: Sequence[Any]) -> Parameter:
    values = list(examples) or [default]
    if not any(isinstance(value, str | bool) for value in values):
        return Parameter(name, default if not isinstance(default, str | bool) else None)
    if not all(isinstance(value, str | bool) for value in values):
        raise InputError(f"{name} mixes numbers and text: write them all in quotes, or none")
    return Parameter(name, None if default is None else str(default), levels=tuple(dict.fromkeys(map(str, values))))


@lru_cache(1)
def _load(file: Path, function: str, depends: tuple[Path, ...], version: str) -> Callable[..., Any]:
    if digest(file, depends) != version:
        raise OsseoError(f"{file.name}, or a file that it uses, changed during the run: run the campaign again")
    for name, module in list(sys.modules.items()):  # a worker may outlive an earlier version
        if getattr(module, "__file__", None) in _imported_files:
            del sys.modules[name]
    _imported_files.update(map(str, _with_imports(file)))
    sys.dont_write_bytecode = True  # its timestamps miss an edit within the same second
    sys.path.insert(0, str(file.parent))
    os.chdir(file.parent)
    spec = importlib.util.spec_from_file_location(f"osseo_model_{file.stem}", file)
    if not (spec and spec.loader):
        raise InputError(f"{file} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise OsseoError(f"cannot import {file.name}: {describe(error)}{_place(error, file.parent)}") from None
    return getattr(module, function)


_imported_files: set[str] = set()


def _numbers(outputs: Any) -> dict[str, float]:
    if not (isinstance(outputs, dict) and outputs):
        raise OsseoError(f"the model must return a dict of numbers, not {outputs!r:.60}")
    for name, value in outputs.items():
        if not isinstance(value, float | numbers.Real) and getattr(value, "shape", None) != ():
            raise OsseoError(f"output {name} must be a number, not {value!r:.60}")
    return {str(name): float(value) for name, value in outputs.items()}


def _place(error: Exception, folder: Path) -> str:
    """The last line of the user's own code that the error passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in _imported_files]
    return f" ({os.path.relpath(frames[-1].filename, folder)}, line {frames[-1].lineno})" if frames else ""
