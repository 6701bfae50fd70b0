"""Comparing the units that a table states with those that are needed. No unit is ever converted."""

import re
import unicodedata

from .cells import matches

_BRACKETED = r"\[.*\]|\(.*\)"
"""Text in brackets: `[mm]`, `(mm)`"""
_OPERATORS = r"[\s^*·.]"
"""The signs that a unit may be written with or without, as in `N·m` and `mm^2`"""
_DIMENSIONLESS = ("-", "–", "1")
_SYNONYMS = {
    **dict.fromkeys(["deg", "degree", "degrees"], "°"),
    **dict.fromkeys(["N/mm2", "Mpa", "MPA", "mpa"], "MPa"),
    **dict.fromkeys(["microstrain", "ustrain", "ue", "um/m"], "uε"),
    **dict.fromkeys(["micron", "microns"], "um"),
    "percent": "%",
    "mJ/mm3": "MPa",
}


def plain_unit(text: str) -> str:
    """Return a unit without its brackets, and "" for the ways to say that there is none."""
    if matches(_BRACKETED, text):
        text = text[1:-1].strip()
    return "" if text in _DIMENSIONLESS else text


def same_unit(first: str, second: str) -> bool:
    """Return whether two units differ in spelling at most, as `deg` and `°` or `N/mm^2` and `MPa` do."""
    return _canonical_spelling(first) == _canonical_spelling(second)


def _canonical_spelling(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", plain_unit(unit))  # This turns ² into 2, and the micro sign into a Greek mu.
    unit = re.sub(_OPERATORS, "", unit).replace("μ", "u")
    return _SYNONYMS.get(unit, unit)
