"""The forms that arguments take."""

import csv
import json
from typing import Annotated

from cyclopts import Parameter

from osseo.errors import InputError

Assignment = Annotated[str, Parameter(name="name=value")]
Repeated = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]


def assignments(values: tuple[str, ...]) -> dict[str, str]:
    result = {}
    for text in values:
        name, equals, value = text.rpartition("=")
        if not (name and equals):
            raise InputError(f"expected name=value, not {text!r}")
        if name in result:
            raise InputError(f"{name} is given twice")
        result[name] = value
    return result


def listed(text: str) -> list[str]:
    """Comma-separated; a name with a comma goes in double quotes."""
    return [part.strip() for part in next(csv.reader([text], skipinitialspace=True), []) if part.strip()]


def as_json(content: object) -> str:
    return json.dumps(content, indent=1)
