"""From a design's values to the parameters of a function or template, and from a case's values to its arguments."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.solver.model import Parameter, Value

SIZE_FACTOR = "size_factor"
"""A function or template that takes this has a mesh, which sweeps and mesh checks refine."""

Examples = Mapping[str, Sequence[Any]]
"""Values that the design gives each parameter, which tell levels from numbers"""


class Answer(str):
    """A text such as `no` or `True`. It is false in a condition if it says so, and equals all that says the same."""

    def __bool__(self) -> bool:
        return bool(names.truth(str(self)))

    def __eq__(self, other: object) -> bool:
        return names.truth(other) is bool(self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def guess_parameter(name: str, default: Any, examples: Sequence[Any], annotation: str = "") -> Parameter:
    """Describe a parameter by its annotated type if it has one, and else by its default and the design's values."""
    values = list(examples) or [default]
    own = [default] if isinstance(default, str) else []
    texts = [value for value in values if isinstance(value, str | bool)]
    expects_boolean = isinstance(default, bool) and all(names.truth(value) is not None for value in values)
    if annotation == "str":
        levels = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
        return Parameter(name, default, levels=tuple(dict.fromkeys([*levels, *own])))
    if annotation == "bool" or expects_boolean or all(names.boolean(value) is not None for value in values):
        return Parameter(name, None if default is None else bool(names.truth(default)), levels=names.BOOLEAN_LEVELS)
    if annotation or not texts:
        return Parameter(name, None if isinstance(default, str | bool) else default, whole=annotation == "int")
    if len(texts) < len(values):
        raise InputError(f"{name} mixes numbers and text: write them all in quotes, or none")
    return Parameter(
        name, None if default is None else str(default), levels=tuple(dict.fromkeys([*map(str, values), *own]))
    )


def as_argument(parameter: Parameter, value: Value, as_text: bool = False) -> Any:
    """Return a stored value as a user's code should see it: a boolean as a boolean, unless it is wanted as text."""
    if not isinstance(value, str):
        return value
    if value in names.BOOLEAN_LEVELS and not as_text:
        return value == "True"
    meanings = [names.truth(level) for level in parameter.levels]
    return Answer(value) if None not in meanings and len(set(meanings)) == len(meanings) else value


def as_numbers(outputs: Any) -> dict[str, float]:
    if not (isinstance(outputs, dict) and outputs):
        raise OsseoError(f"the model must return a dict of numbers, not {outputs!r:.60}")
    for name, value in outputs.items():
        if not isinstance(value, float | numbers.Real) and not _is_real_scalar(value):
            raise OsseoError(f"output {name} must be a number, not {value!r:.60}")
    values = {str(name): float(value) for name, value in outputs.items()}
    if len(values) < len(outputs):
        raise OsseoError("two outputs have the same name, one as text and one not")
    return values


def _is_real_scalar(value: Any) -> bool:
    """An array or tensor without dimensions."""
    return getattr(value, "shape", None) == () and "complex" not in str(getattr(value, "dtype", ""))
