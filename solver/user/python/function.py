"""A user's Python function as a model. It takes the parameters as keyword arguments, and returns a dict of numbers."""

import ast
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from osseo import names
from osseo.errors import InputError, ModelChanged
from osseo.notes import say
from osseo.processes import retire
from osseo.solver.model import Case, Model, Result, Value
from osseo.solver.settings import MeshSettings, RunSettings
from osseo.solver.user.arguments import SIZE_FACTOR, Examples, as_argument, as_numbers, infer_parameter
from osseo.solver.user.tracking.source import Source

from .signature import Argument, compared_with_text, keys_looked_up, keyword_arguments, may_use
from .user_code import UserCode, load


class FunctionModel(Model):
    """A model whose parameters are inferred from a function's signature and from the values in the design."""

    def __init__(self, source: Source, definition: ast.FunctionDef, examples: Examples) -> None:
        self.source = source
        self.name = str(source)
        self.version = source.version
        self.home = source.file.parent

        self._arguments = keyword_arguments(definition)
        self._takes_size_factor = self._arguments.pop(SIZE_FACTOR, None) is not None
        # If the function ignored the size factor, a mesh check would report an error of zero.
        self.meshed = self._takes_size_factor and may_use(definition, SIZE_FACTOR)

        design_names = names.pair("parameter", self._arguments, examples)
        unused = [name for name in design_names if not may_use(definition, name)]
        if definition.args.kwarg:
            extra_names = sorted(examples.keys() - design_names.values())
            _refuse_swallowed_names(definition, definition.args.kwarg.arg, extra_names)
            self._arguments |= {name: Argument(name) for name in extra_names}
            design_names |= {name: name for name in extra_names}

        self.parameters = []
        for name, argument in self._arguments.items():
            if name in design_names:
                values = examples[design_names[name]]
            elif argument.has_default and argument.default is None:
                continue  # its default is no plain value, and is left to the function itself
            else:
                values = ()
            self.parameters.append(infer_parameter(name, argument.default, values, argument.annotation))
        self._parameter_by_name = {parameter.name: parameter for parameter in self.parameters}
        self._compared_with_text = compared_with_text(definition)
        for name in unused:
            say(f"{self.name} never uses its argument {name}.")

    def prepare(self) -> None:
        """Import the user's file into this process."""
        load(self.source)

    def user_files(self) -> list[Path]:
        """Return the function's file, the modules next to it that it imports, and what `depends` lists."""
        return self.source.files()

    def files_read(self) -> Mapping[str, str]:
        """Return the hashes of the undeclared inputs that the function has read in this process."""
        return load(self.source).watch.files_read

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Call the function once for each case. An error in it fails that case alone."""
        code = load(self.source)
        mesh_arguments = {SIZE_FACTOR: mesh.size_factor} if self._takes_size_factor else {}
        for case in cases:
            result = self._run_case(code, case, mesh_arguments)
            if result.error and "gmsh" in sys.modules:
                retire()  # the error may have left Gmsh in a state that would fail later cases
            yield result

    def _run_case(self, code: UserCode, case: Case, mesh_arguments: Mapping[str, float]) -> Result:
        result = Result()
        start = time.perf_counter()
        code.as_imported.restore()
        try:
            arguments = {name: self._as_argument(name, value) for name, value in case.values.items()}
            outputs = code.call(case, partial(code.definition, **arguments, **mesh_arguments))
            result.accept(as_numbers(outputs))
        except ModelChanged:
            raise
        except Exception as error:
            result.error = code.explain(error)
        result.seconds["solve"] = time.perf_counter() - start
        return result

    def _as_argument(self, name: str, value: Value) -> Value | int | bool:
        """Return a value in the type that the function wants. 4 and 4.0 are one case, so its signature decides."""
        argument = self._arguments[name]
        if isinstance(value, str):
            wants_text = argument.annotation == "str" or name in self._compared_with_text
            return as_argument(self._parameter_by_name[name], value, wants_text)
        wants_float = argument.annotation == "float" or isinstance(argument.default, float)
        if value.is_integer() and not wants_float:
            return int(value)
        return value


def _refuse_swallowed_names(definition: ast.FunctionDef, kwargs_name: str, extra_names: Sequence[str]) -> None:
    """Raise if `**kwargs` would take a name that the function never asks for, such as a misspelt one.

    This can be told only if the function does nothing with its `**kwargs` but look up literal keys.
    """
    keys = keys_looked_up(definition, kwargs_name)
    if keys is None:
        return
    swallowed = [name for name in extra_names if name not in keys]
    if swallowed:
        asked_for = ", ".join(map(str, dict.fromkeys(keys))) or "nothing"
        raise InputError(f"{swallowed[0]} has no effect: {definition.name} asks **{kwargs_name} only for {asked_for}")
