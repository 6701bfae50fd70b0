"""Translating between Osseo's parameters and outputs, and the values that a user's code takes and returns.

A function or a template does not declare its parameters as a class does, so they are inferred here from its
signature and from the values in the design.
"""

import numbers
from collections.abc import Iterable, Mapping, Sequence

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.solver.model import Parameter, Value

SIZE_FACTOR = "size_factor"
"""A function or template that takes this argument has a mesh, which sweeps and mesh checks refine through it."""

Examples = Mapping[str, Sequence[object]]
"""The values that the design gives each parameter. They show whether it has levels or is a number."""


class BooleanText(str):
    """A level such as `no` or `True`, which the user's code may treat as text or as a boolean.

    It is false in a condition if it means no, and it equals every value that has the same meaning.
    """

    def __bool__(self) -> bool:
        return bool(names.truth(str(self)))

    def __eq__(self, other: object) -> bool:
        return names.truth(other) is bool(self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def infer_parameter(name: str, default: Value | None, examples: Sequence[object], annotation: str = "") -> Parameter:
    """Return a parameter of the annotated type, or else of the type that its default and the design's values suggest.

    `annotation` is `float`, `int`, `bool`, `str` or empty. `examples` are the design's values, if it has any.
    """
    values = list(examples) or [default]
    if annotation == "str":
        texts = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
        return Parameter(name, default, levels=_levels(texts, default))
    if annotation == "bool" or _are_booleans(values, default):
        boolean_default = None if default is None else bool(names.truth(default))
        return Parameter(name, boolean_default, levels=names.BOOLEAN_LEVELS)
    is_text = [isinstance(value, str | bool) for value in values]
    if annotation or not any(is_text):
        numeric_default = None if isinstance(default, str | bool) else default
        return Parameter(name, numeric_default, whole=annotation == "int")
    if not all(is_text):
        raise InputError(f"{name} mixes numbers and text: write them all in quotes, or none")
    text_default = None if default is None else str(default)
    return Parameter(name, text_default, levels=_levels(map(str, values), default))


def _are_booleans(values: Sequence[object], default: Value | None) -> bool:
    """Return whether all values are booleans. Words such as `yes` count only if the default is a boolean."""
    meaning = names.truth if isinstance(default, bool) else names.boolean
    return all(meaning(value) is not None for value in values)


def _levels(texts: Iterable[str], default: Value | None) -> tuple[str, ...]:
    """Return each text once, followed by the default if that is another text."""
    levels = list(texts)
    if isinstance(default, str):
        levels.append(default)
    return tuple(dict.fromkeys(levels))


def as_argument(parameter: Parameter, value: Value, as_text: bool = False) -> Value | bool:
    """Return a stored value as the user's code should get it.

    A boolean, which is stored as text, becomes a `bool` unless `as_text` is set. Levels that are all different answers,
    such as `yes` and `no`, become a `BooleanText`, since the plain text `no` would be true in a condition.
    """
    if not isinstance(value, str):
        return value
    if value in names.BOOLEAN_LEVELS and not as_text:
        return value == "True"
    meanings = [names.truth(level) for level in parameter.levels]
    if None not in meanings and len(set(meanings)) == len(meanings):
        return BooleanText(value)
    return value


def as_numbers(outputs: object) -> dict[str, float]:
    """Return what the user's code gave as outputs, as floats by name. Raise unless it is a dict of real numbers."""
    if not isinstance(outputs, dict) or not outputs:
        raise OsseoError(f"the model must return a dict of numbers, not {outputs!r:.60}")
    for name, value in outputs.items():
        if not _is_real_number(value):
            raise OsseoError(f"output {name} must be a number, not {value!r:.60}")
    values = {str(name): float(value) for name, value in outputs.items()}
    if len(values) < len(outputs):
        raise OsseoError("two outputs have the same name, one as text and one not")
    return values


def _is_real_number(value: object) -> bool:
    """Return whether a value is a real number, or a real array or tensor without dimensions."""
    if isinstance(value, float | numbers.Real):  # the test for a float alone is much faster
        return True
    return getattr(value, "shape", None) == () and "complex" not in str(getattr(value, "dtype", ""))
