"""A user's Python function as a model: keyword arguments in, a dict of numbers out.

The driver only reads the file. Workers' child processes import it, since that may crash or hang.
"""

import ast
import numbers
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...errors import InputError, OsseoError
from ..model import Case, Model, Parameter, Result, Value
from ..settings import MeshSettings, RunSettings
from .source import Source, load

SIZE_FACTOR = "size_factor"
"""A function or template that takes this has a mesh, which sweeps and mesh checks refine."""
_BOOLEANS = {"True": True, "False": False}

Examples = Mapping[str, Sequence[Any]]
"""Values that the design gives each parameter, which tell levels from numbers"""


class FunctionModel(Model):
    def __init__(self, source: Source, arguments: ast.arguments, examples: Examples) -> None:
        self.source, self.name, self.version = source, str(source), source.version
        declared = [*arguments.args, *arguments.kwonlyargs]
        defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
        known = {one.arg: _literal(default) for one, default in zip(declared, defaults, strict=True)}
        self.meshed = SIZE_FACTOR in known
        known.pop(SIZE_FACTOR, None)
        given = {
            next((own for own in known if name not in known and own.casefold() == name.casefold()), name): values
            for name, values in examples.items()
        }
        if arguments.kwarg:
            known |= dict.fromkeys(sorted(given.keys() - known.keys()))
        optional = {one.arg for one, default in zip(declared, defaults, strict=True) if default}
        # A default that is no plain value is left to the function itself.
        self.parameters = [
            guess_parameter(name, default, given.get(name, ()))
            for name, default in known.items()
            if name in given or default is not None or name not in optional
        ]
        self.floats = {one.arg for one in declared if one.annotation and ast.unparse(one.annotation) == "float"}
        self.floats |= {name for name, default in known.items() if isinstance(default, float)}

    def prepare(self) -> None:
        load(self.source)

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        function, size = load(self.source), {SIZE_FACTOR: mesh.size_factor} if self.meshed else {}
        for case in cases:
            result, start = Result(), time.perf_counter()
            try:
                arguments = {name: self._argument(name, value) for name, value in case.values.items()}
                result.accept(as_numbers(function(**arguments, **size)))
            except Exception as error:
                result.error = self.source.explain(error)
            result.seconds["solve"] = time.perf_counter() - start
            yield result

    def _argument(self, name: str, value: Value) -> Any:
        """4 and 4.0 are one case, so the signature decides which the function gets."""
        if isinstance(value, str):
            return _BOOLEANS.get(value, value)
        return int(value) if value.is_integer() and name not in self.floats else value


def _literal(node: ast.expr | None) -> Any:
    try:
        value = ast.literal_eval(node) if node else None
    except ValueError:
        return None
    return value if isinstance(value, str | int | float) else None


def guess_parameter(name: str, default: Any, examples: Sequence[Any]) -> Parameter:
    values = list(examples) or [default]
    if not any(isinstance(value, str | bool) for value in values):
        return Parameter(name, default if not isinstance(default, str | bool) else None)
    if not all(isinstance(value, str | bool) for value in values):
        raise InputError(f"{name} mixes numbers and text: write them all in quotes, or none")
    return Parameter(name, None if default is None else str(default), levels=tuple(dict.fromkeys(map(str, values))))


def as_numbers(outputs: Any) -> dict[str, float]:
    if not (isinstance(outputs, dict) and outputs):
        raise OsseoError(f"the model must return a dict of numbers, not {outputs!r:.60}")
    for name, value in outputs.items():
        if not isinstance(value, float | numbers.Real) and getattr(value, "shape", None) != ():
            raise OsseoError(f"output {name} must be a number, not {value!r:.60}")
    return {str(name): float(value) for name, value in outputs.items()}
