"""This module narrows an input to the value, the list or the range that a user gives for a search."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from osseo import names
from osseo.errors import InputError
from osseo.surrogate.data import Input


def narrow(parameter: Input, given: object) -> Input:
    """Return the input restricted to what is given or, if that is None, to the levels that were trained on.

    A list may be given as the text `A,B`, and a range as the text `LOW:HIGH` or as a dict with `min` and `max`.
    """
    if given is None:
        return replace(parameter, levels=tuple(level for level in parameter.levels if level not in parameter.untrained))
    # The name of a level may itself have a comma or a colon in it.
    if isinstance(given, str) and names.find(parameter.name, given, parameter.levels) is None:
        given = _parse(parameter, given)
    if isinstance(given, Mapping) and not parameter.levels:
        return _to_range(parameter, given)
    values = tuple(sorted(set(parameter.checked(given).tolist())))
    if parameter.levels:
        return replace(parameter, levels=values)
    return replace(parameter, limits=(values[0], values[-1]), choices=values)


def _parse(parameter: Input, text: str) -> object:
    """Return `LOW:HIGH` as a dict of the ends that are given, and any other text as a list."""
    _refuse_thousands(parameter, text)
    if ":" in text and not parameter.levels:
        low, high = text.split(":", 1)
        return {side: end for side, end in {"min": low, "max": high}.items() if end}
    return names.rejoin(text.split(","), parameter.levels)


def _to_range(parameter: Input, ends: Mapping[str, object]) -> Input:
    """Return a numeric input between `min` and `max`. An end that is not given stays where it was."""
    trained_low, trained_high = parameter.limits
    low, high = parameter.numbers([ends.get("min", trained_low), ends.get("max", trained_high)])
    choices = tuple(value for value in parameter.choices if low <= value <= high)
    first, last = (np.ceil(low), np.floor(high)) if parameter.whole else (low, high)
    if first > last or (len(parameter.choices) > 1 and not choices):
        raise InputError(f"{parameter.name} has no value from {low:g} to {high:g}")
    limits = (choices[0], choices[-1]) if choices else (first, last)
    return replace(parameter, limits=limits, choices=choices, log_spaced=parameter.log_spaced and low > 0)


def _refuse_thousands(parameter: Input, text: str) -> None:
    """Refuse a list such as 1,500 that comes at least as near to the input's range if it is read as one number."""
    if parameter.levels or not re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text.strip()):
        return
    as_number = text.replace(",", "")
    readings = np.array([as_number, *text.split(",")], float)
    # The inverse hyperbolic sine compares sizes as a logarithm does, but takes zero and negative numbers too.
    number_miss, *list_misses = np.abs(np.arcsinh(readings) - np.arcsinh(readings.clip(*parameter.limits)))
    if number_miss <= max(list_misses):
        raise InputError(
            f"{parameter.name}={text} could be one number or a list: "
            f"write {as_number} for the number, or {text.replace(',', '.0,', 1)} for the list"
        )
