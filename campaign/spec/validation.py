"""Validating settings with pydantic, and reporting the first fault in one plain line."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from osseo.errors import InputError, unknown
from osseo.strict import alternatives

Settings = TypeVar("Settings", bound=BaseModel)
Location = Sequence[str | int]
"""The keys and list positions that lead to a value."""

_PROBLEMS = {
    "value_error": "{error}",
    "greater_than": "should be greater than {gt:.10g}",
    "greater_than_equal": "should be greater than or equal to {ge:.10g}",
    "less_than": "should be less than {lt:.10g}",
    "less_than_equal": "should be less than or equal to {le:.10g}",
    "finite_number": "should be a finite number",
    "float_type": "should be a number",
    "float_parsing": "should be a number",
    "int_type": "should be a whole number",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "bool_type": "should be true or false",
    "bool_parsing": "should be true or false",
    "string_type": "should be text in quotes",
    "string_too_short": "should not be empty",
    "string_pattern_mismatch": "should match the pattern '{pattern}'",
    "list_type": "should be a list",
    "too_short": "should have {min_length} or more entries",
    "too_long": "should have at most {max_length} entries",
}
"""What to say after a key's name, by the type of pydantic's error. The fields come from the error's context."""


def validate(kind: type[Settings], content: object, where: str = "", table: str = "") -> Settings:
    """Return the content as settings of the given class, or raise an `InputError` about its first fault.

    `where` goes before the message, and might name the file. `table` is the name of the table that the content comes
    from, if it is only a part of the file.
    """
    try:
        return kind.model_validate(content)
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    except ValidationError as report:
        faults = report.errors()
    # An unknown key goes first, since a misspelt key also makes the right one missing.
    unknown_keys = [fault for fault in faults if fault["type"] == "extra_forbidden"]
    raise InputError(where + _describe((unknown_keys or faults)[0], kind, table))


def _describe(fault: Mapping[str, Any], kind: type[BaseModel], table: str) -> str:
    location, given = fault["loc"], fault["input"]
    keys = _keys_in([table, *location] if table else location)
    key = ".".join(keys)
    match fault["type"]:
        case "extra_forbidden":
            parent = ".".join(_keys_in([table, *location[:-1]] if table else location[:-1]))
            what = f"key in [{parent}]" if parent else "key"
            return str(unknown(what, location[-1], _choices_at(kind, location[:-1])))
        case "literal_error":
            return str(unknown(key, given, _choices_at(kind, location)))
        case "missing":
            return f"{key} is missing"
        case "model_type" | "dict_type":
            return f"{key} should be a table, [{key}], not {given!r}"
    if fault["type"] in _PROBLEMS:
        problem = _PROBLEMS[fault["type"]].format_map(fault.get("ctx", {}))
    else:
        problem = f"is not valid ({fault['msg']})"
    message = f"{key} {problem}".strip()
    return message if isinstance(given, dict) else f"{message}, not {given!r}"


def _keys_in(location: Location) -> list[str]:
    """Return a location without list positions, and without the labels that pydantic gives the members of a union."""
    return [
        part for part in location if isinstance(part, str) and part not in ("int", "str", "float") and "[" not in part
    ]


def _choices_at(kind: type[BaseModel], location: Location) -> list[str]:
    """Return what may be written at a location: the keys of a table, or the values of a `Literal`."""
    annotation: object = kind
    for part in location:
        annotation = _annotation_of_part(annotation, part)
    choices: list[str] = []
    for allowed in alternatives(annotation):
        if get_origin(allowed) is Literal:
            choices += get_args(allowed)
        choices += getattr(allowed, "model_fields", ())
    return choices


def _annotation_of_part(annotation: object, part: str | int) -> object:
    """Return the annotation of one key of a table, or of one entry of a list."""
    for allowed in alternatives(annotation):
        if get_origin(allowed) in (list, dict):
            return get_args(allowed)[-1]
        if field := getattr(allowed, "model_fields", {}).get(part):
            return field.annotation
    return annotation
