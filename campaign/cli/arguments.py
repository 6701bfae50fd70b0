"""The forms of argument that several commands take: `name=value` pairs, and lists with commas."""

import csv
from typing import Annotated

from cyclopts import Parameter

from osseo.errors import InputError

Assignment = Annotated[str, Parameter(name="name=value")]


def parse_assignments(texts: tuple[str, ...]) -> dict[str, str]:
    """Return the value of each `name=value` by its name. Raise if one has another form, or a name comes twice."""
    values = {}
    for text in texts:
        name, equals, value = text.rpartition("=")
        if not (name and equals):
            raise InputError(f"expected name=value, not {text!r}")
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = value
    return values


def parse_list(text: str) -> list[str]:
    """Return the entries of a comma-separated list. An entry that has a comma goes in double quotes."""
    entries = next(csv.reader([text], skipinitialspace=True), [])
    return [entry.strip() for entry in entries if entry.strip()]
