"""A user's Python function as a model: keyword arguments in, a dict of numbers out.

The driver only reads the file. Workers' child processes import it, since that may crash or hang.
"""

import ast
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from osseo import names
from osseo.errors import InputError, ModelChanged
from osseo.notes import say
from osseo.processes import retire
from osseo.solver.model import Case, Model, Result, Value
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import SIZE_FACTOR, Examples, as_argument, as_numbers, guess_parameter
from osseo.solver.user.tracking.source import Source

from .user_code import load


class FunctionModel(Model):
    def __init__(self, source: Source, definition: ast.FunctionDef, examples: Examples) -> None:
        self.source, self.name, self.version, self.home = source, str(source), source.version, source.file.parent
        arguments = definition.args
        declared = [*arguments.args, *arguments.kwonlyargs]
        defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
        known = {one.arg: _literal(default) for one, default in zip(declared, defaults, strict=True)}
        self.takes_size = SIZE_FACTOR in known
        self.meshed = self.takes_size and _may_use(definition, SIZE_FACTOR)  # or mesh checks would find no error
        known.pop(SIZE_FACTOR, None)
        spellings = names.pair("parameter", known, examples)
        if arguments.kwarg:
            others = sorted(examples.keys() - spellings.values())
            _refuse_unasked(definition, others)
            known |= dict.fromkeys(others)
            spellings |= {name: name for name in others}
        self.types = {one.arg: _plain_type(one.annotation) for one in declared}
        optional = {one.arg for one, default in zip(declared, defaults, strict=True) if default}
        # A default that is no plain value is left to the function itself.
        self.parameters = [
            guess_parameter(name, default, examples.get(spellings.get(name, ""), ()), self.types.get(name, ""))
            for name, default in known.items()
            if name in spellings or default is not None or name not in optional
        ]
        self.by_name = {parameter.name: parameter for parameter in self.parameters}
        self.floats = {name for name, default in known.items() if isinstance(default, float)}
        self.floats |= {name for name, kind in self.types.items() if kind == "float"}
        self.texts = {name for name, kind in self.types.items() if kind == "str"} | _compared_with_text(definition)
        for name in spellings:
            if name in self.types and not _may_use(definition, name):
                say(f"{self.name} never uses its argument {name}.")

    def prepare(self) -> None:
        load(self.source)

    def own_files(self) -> list[Path]:
        return self.source.files()

    def files_read(self) -> Mapping[str, str]:
        return load(self.source).watch.files_read

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        code, size = load(self.source), {SIZE_FACTOR: mesh.size_factor} if self.takes_size else {}
        for case in cases:
            result, start = Result(), time.perf_counter()
            code.as_imported.restore()
            try:
                arguments = {name: self._argument(name, value) for name, value in case.values.items()}
                result.accept(as_numbers(code.call(case, partial(code.object, **arguments, **size))))
            except ModelChanged:
                raise
            except Exception as error:
                result.error = code.explain(error)
            result.seconds["solve"] = time.perf_counter() - start
            if result.error and "gmsh" in sys.modules:
                retire()
            yield result

    def _argument(self, name: str, value: Value) -> Any:
        """4 and 4.0 are one case, so the signature decides which the function gets."""
        if isinstance(value, str):
            return as_argument(self.by_name[name], value, name in self.texts)
        return int(value) if value.is_integer() and name not in self.floats else value


def _literal(node: ast.expr | None) -> Any:
    try:
        value = ast.literal_eval(node) if node else None
    except ValueError:
        return None
    return value if isinstance(value, str | int | float) else None


def _may_use(definition: ast.FunctionDef, argument: str) -> bool:
    used = {node.id for node in ast.walk(definition) if isinstance(node, ast.Name)}
    return bool(used & {argument, "locals", "vars"} or definition.decorator_list)


def _compared_with_text(definition: ast.FunctionDef) -> set[str]:
    """Return the names in comparisons such as `locked == "true"`, which a boolean would never meet."""
    compared = set()
    for node in ast.walk(definition):
        parts = list(ast.walk(node)) if isinstance(node, ast.Compare) else []
        if any(isinstance(part, ast.Constant) and isinstance(part.value, str) for part in parts):
            compared |= {part.id for part in parts if isinstance(part, ast.Name)}
    return compared


def _plain_type(annotation: ast.expr | None) -> str:
    """Return `float`, `int`, `bool` or `str` if the annotation is that, perhaps with None, and else nothing."""
    words = set(re.findall(r"\w+", ast.unparse(annotation))) - {"None", "Optional", "typing"} if annotation else set()
    return words.pop() if len(words) == 1 and words <= {"float", "int", "bool", "str"} else ""


def _refuse_unasked(definition: ast.FunctionDef, given: Sequence[str]) -> None:
    """`**options` would swallow a misspelt name. That shows if the function only ever looks up keys by name."""
    assert definition.args.kwarg
    options, keys, uses = definition.args.kwarg.arg, [], 0
    for node in ast.walk(definition):
        match node:
            case ast.Name(id=name) if name == options:
                uses += 1
            case ast.Subscript(ast.Name(id=name), ast.Constant(key)) | ast.Call(
                ast.Attribute(ast.Name(id=name), "get" | "pop"), [ast.Constant(key), *_]
            ) if name == options:
                keys.append(key)
    unasked = [name for name in given if name not in keys]
    if unasked and uses == len(keys):
        asked = ", ".join(map(str, dict.fromkeys(keys))) or "nothing"
        raise InputError(f"{unasked[0]} has no effect: {definition.name} asks **{options} only for {asked}")
