"""The one lookup of names and levels: the exact spelling first, then a loose one, and an error if that is ambiguous."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from .errors import InputError, unknown

Given = TypeVar("Given")

BOOLEAN_LEVELS = ("False", "True")
"""How a boolean is stored, among other levels that are text"""

_BOOLEANS = {
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar", ".false."], False),
    **dict.fromkeys(["true", "wahr", "vrai", "vero", "verdadero", "verdadeiro", "waar", ".true."], True),
}
_ANSWERS = {
    **dict.fromkeys(["no", "n", "off", "f", "0", "0.0"], False),
    **dict.fromkeys(["yes", "y", "on", "t", "1", "1.0"], True),
}


def loosely(name: object) -> str:
    """Return a name without its letter case, and with every run of spaces and underscores as one underscore."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def find(what: str, name: object, known: Iterable[str]) -> str | None:
    """Return the known name that `name` stands for, or None. `what` says in an error what kind of name it is."""
    known = list(known)
    if str(name) in known:
        return str(name)
    wanted = loosely(name)
    alike = list(dict.fromkeys(own for own in known if loosely(own) == wanted))
    if len(alike) > 1:
        raise InputError(f"the {what} {name!r} could be {' or '.join(map(repr, alike))}: spell it exactly")
    return alike[0] if alike else None


def lookup(what: str, name: object, known: Iterable[str]) -> str:
    """As `find`, but an unknown name is an error."""
    known = list(known)
    if (found := find(what, name, known)) is None:
        raise unknown(what, name, known)
    return found


def lookup_level(what: str, value: object, levels: Iterable[str]) -> str:
    """As `lookup`. Where the levels are booleans, every usual way to write one is understood."""
    levels = list(levels)
    if set(levels) <= set(BOOLEAN_LEVELS) and (meant := truth(value)) is not None:
        value = str(meant)
    return lookup(what, value, levels)


def lookup_keys(what: str, given: Mapping[str, Given], known: Iterable[str]) -> dict[str, Given]:
    """Return the mapping under the known names. Two keys that stand for the same one are an error."""
    known, spellings = list(known), dict[str, str]()
    for key in given:
        name = lookup(what, key, known)
        if name in spellings:
            raise InputError(f"{name} is given twice, as {spellings[name]!r} and {key!r}")
        spellings[name] = key
    return {name: given[key] for name, key in spellings.items()}


def pair(what: str, wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """Return, for each wanted name that is on offer, the offered spelling. No offered name serves two.

    With the parameters `D` and `d`, a table's only column `d` thus goes to `d` alone.
    """
    wanted, offered = list(wanted), list(offered)
    pairs = {name: name for name in wanted if name in offered}
    open_wanted = [name for name in wanted if name not in pairs]
    open_offered = [name for name in offered if name not in pairs]
    for name in open_wanted:
        if (found := find(what, name, open_offered)) is not None:
            pairs[lookup(what, found, open_wanted)] = found
    return {name: pairs[name] for name in wanted if name in pairs}


def rejoin(pieces: Sequence[str], known: Iterable[str]) -> list[str]:
    """Put together again the known names that a comma-separated list has cut at their own commas."""
    known = list(known)
    by_pieces = [(name, [loosely(piece) for piece in name.split(",")]) for name in known if "," in name]
    names, start = [], 0
    while start < len(pieces):
        rest = [loosely(piece) for piece in pieces[start:]]
        whole = [name for name, own in by_pieces if own == rest[: len(own)]]
        name = max(whole, key=len, default=pieces[start])
        names.append(name)
        start += name.count(",") + 1 if whole else 1
    return names


def boolean(value: object) -> bool | None:
    """Return the boolean that a value is beyond doubt, as `true` or a spreadsheet's `FALSE` is, or else None."""
    return _BOOLEANS.get(loosely(value))


def truth(value: object) -> bool | None:
    """As `boolean`, where one is expected: `yes`, `off`, 1 and 0 count too."""
    return (_BOOLEANS | _ANSWERS).get(loosely(value))
