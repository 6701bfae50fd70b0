"""Matching the names and levels that a user types with the known ones.

Every lookup in Osseo follows one rule. The exact spelling wins. Failing that, letter case is ignored and spaces count
as underscores. A name that could then stand for two known ones is an error.

The argument `what` of these functions is the kind of name, such as "parameter", and appears in their errors.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from .errors import InputError, unknown

T = TypeVar("T")

BOOLEAN_LEVELS = ("False", "True")
"""The levels of a boolean parameter. They are stored as text, like all levels."""

_BOOLEAN_WORDS = {
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar", ".false."], False),
    **dict.fromkeys(["true", "wahr", "vrai", "vero", "verdadero", "verdadeiro", "waar", ".true."], True),
}
"""Words that can only be booleans, as spreadsheets in several languages and Fortran write them."""

_YES_NO_WORDS = {
    **_BOOLEAN_WORDS,
    **dict.fromkeys(["no", "n", "off", "f", "0", "0.0"], False),
    **dict.fromkeys(["yes", "y", "on", "t", "1", "1.0"], True),
}
"""Words that are booleans where a boolean is expected."""


def loosely(name: object) -> str:
    """Return the form in which names are compared: in lower case, with each run of spaces and underscores as `_`."""
    lower_case = unicodedata.normalize("NFKC", str(name)).strip().casefold()
    return re.sub(r"[\s_]+", "_", lower_case)


def find(what: str, name: object, known: Iterable[str]) -> str | None:
    """Return the known name that `name` stands for, or None if there is none. Raise if there are several."""
    known = list(known)
    if str(name) in known:
        return str(name)
    loose_name = loosely(name)
    matches = [candidate for candidate in dict.fromkeys(known) if loosely(candidate) == loose_name]
    if len(matches) > 1:
        raise InputError(f"the {what} {name!r} could be {' or '.join(map(repr, matches))}: spell it exactly")
    return matches[0] if matches else None


def lookup(what: str, name: object, known: Iterable[str]) -> str:
    """Return the known name that `name` stands for. Raise if there is none, or if there are several."""
    known = list(known)
    found = find(what, name, known)
    if found is None:
        raise unknown(what, name, known)
    return found


def lookup_level(what: str, value: object, levels: Iterable[str]) -> str:
    """Return the level that a value stands for. If the levels are booleans, `yes`, `off` and the like count too."""
    levels = list(levels)
    if set(levels) <= set(BOOLEAN_LEVELS):
        meaning = truth(value)
        if meaning is not None:
            value = str(meaning)
    return lookup(what, value, levels)


def lookup_keys(what: str, given: Mapping[str, T], known: Iterable[str]) -> dict[str, T]:
    """Return the mapping with each key replaced by its known name. Raise if two keys stand for the same name."""
    known = list(known)
    key_of_name: dict[str, str] = {}
    for key in given:
        name = lookup(what, key, known)
        if name in key_of_name:
            raise InputError(f"{name} is given twice, as {key_of_name[name]!r} and {key!r}")
        key_of_name[name] = key
    return {name: given[key] for name, key in key_of_name.items()}


def pair(what: str, wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """Return the offered spelling of each wanted name that is on offer.

    Exact matches are paired first, and no offered name is used twice. With the parameters `D` and `d`, a table's only
    column `d` thus goes to `d` alone.
    """
    wanted = list(wanted)
    offered = list(offered)
    pairs = {name: name for name in wanted if name in offered}
    unpaired_wanted = [name for name in wanted if name not in pairs]
    unpaired_offered = [name for name in offered if name not in pairs]
    for name in unpaired_wanted:
        spelling = find(what, name, unpaired_offered)
        if spelling is not None:
            # Looking the spelling up in reverse raises if it could stand for two of the wanted names.
            pairs[lookup(what, spelling, unpaired_wanted)] = spelling
    return {name: pairs[name] for name in wanted if name in pairs}


def rejoin(pieces: Sequence[str], known: Iterable[str]) -> list[str]:
    """Return the names in a list that was split at commas, joining the pieces of known names that hold a comma.

    If "Stress, peak" is known, `["width", "Stress", "peak"]` gives `["width", "Stress, peak"]`.
    """
    pieces_of_name = {name: list(map(loosely, name.split(","))) for name in known if "," in name}
    loose_pieces = list(map(loosely, pieces))
    names = []
    start = 0
    while start < len(pieces):
        matches = [name for name, parts in pieces_of_name.items() if parts == loose_pieces[start : start + len(parts)]]
        if matches:
            longest = max(matches, key=len)
            names.append(longest)
            start += len(pieces_of_name[longest])
        else:
            names.append(pieces[start])
            start += 1
    return names


def boolean(value: object) -> bool | None:
    """Return the boolean that a value is beyond doubt, as `true` or a spreadsheet's `FALSE` is, or else None."""
    return _BOOLEAN_WORDS.get(loosely(value))


def truth(value: object) -> bool | None:
    """Return what a value means where a boolean is expected, or else None. `yes`, `off`, 1 and 0 count here."""
    return _YES_NO_WORDS.get(loosely(value))
