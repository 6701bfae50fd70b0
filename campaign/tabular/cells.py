"""Regular expressions for what the text of one cell can be, and the functions that apply them.

Patterns in this package are strings and are not compiled, because many serve both Python's `re`, for single cells, and
Arrow's RE2, for whole columns. Those can use no lookaround and no backreference. A pattern with `|` at its top level
needs a group around it before it is followed by anything.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EMPTY = ""
"""Only the empty cell"""

_UNIT_SYMBOL = (
    r"(?:[nuµμmcdkKMG]?(?:m|g|s|N|Pa|J|W|Hz|V|A|l|L|mol|rad|Nm|Nmm|ε|strain|bar)|[MGk]pa|[mgk]pa|MPA|GPA|K|°[CF]?|%|‰"
    r"|deg|degC|C|degrees?|radians?|percent|microns?|microstrain|ue|in|inch|ft|lbf?|kgf|psi|ksi|t|tonne|sec|min|h|rpm"
    r"|HU|cycles|days?|years?)(?:\^?-?\d|[²³])?"
)
"""One unit with its prefix and power: `kN`, `mm^2`, `deg`"""
UNIT = rf"(?:1/)?{_UNIT_SYMBOL}(?:(?: ?[*/·.] ?|[ -]){_UNIT_SYMBOL})*"
"""A unit, or a product or quotient of units: `MPa`, `N/mm²`, `N m`, `1/s`"""

DIGIT_GROUP_SEPARATOR = "[ '’\u00a0\u202f\u2009]"
"""A space or an apostrophe between thousands, as in `1 200` and `1'200`"""
NUMBER = rf"'?[-+−–]?[.,]?\d(?:[\d.,]|{DIGIT_GROUP_SEPARATOR}\d{{3}})*(?:[eEdD][-+−]?\d+|[-+]\d{{3}})?"
"""Anything shaped like a number: `-1.5`, `1.200,25`, `4.0D-03`, but also `1.2.3`. `numbers.py` decides if it is one."""
_ATTACHED_UNIT = r"[nuµμmc]?m|[kMG]?Pa|k?N|%|°|deg|kg|ms|k?Hz"
"""A unit that needs no space after its number, as in `4.5mm`. The list is short, so that `1A` and `2C` stay labels."""
QUANTITY = f"{NUMBER}(?:{_ATTACHED_UNIT}|[ \u00a0]{UNIT}| ?\\[{UNIT}\\])"
"""A number with its unit: `4.5mm`, `3 N/mm²`, `3 [mm]`"""
NUMERIC = f"{NUMBER}|{QUANTITY}"
"""A number, with or without a unit"""
DECIMAL_COMMA_NUMBER = r"[-+]?\d+,\d+"
"""A number that suggests a decimal comma: `3,5`"""

ERROR_VALUE = r"#(?:N/[AVD]|NV|[A-ZÀ-Ý/0_¡¿]+[!?])|Err:\d+|#{3,}|\*{3,}"
"""A spreadsheet's error value, or a number that did not fit its field: `#N/A`, `#DIV/0!`, `Err:502`, `*****`"""
NO_VALUE = (
    rf"{ERROR_VALUE}|"
    r"(?i:|[-–—?.]+|'-|[-+]?(?:nan(?:\(\w*\))?|inf|infinity|1\.#\w+)|n\.?/?[ad]\.?|<na>|null|none|missing|nat)"
)
"""An empty cell, an error value, or another way to give no finite value: `-`, `NaN`, `inf`, `n/a`, `null`"""
FAILURE = (
    r"(?i:(?:[a-z]+[ _-])*(?:fail(?:ed|ure)?|err(?:or)?|crash(?:ed)?|abort(?:ed)?|diverged|divergence|killed|dnf"
    r"|time[ _-]?out|timed out|cancell?ed|rejected|invalid|singular|terminated|abandoned|pruned|unconverged"
    r"|(?:no|not|non)[ _-]?converge[a-z]*|no (?:result|solution)s?)(?:[ _:(!.-].*)?)"
)
"""Words for a run that failed: `failed`, `mesh error: bad element`, `not converged`"""
NOT_RUN = r"(?i:pending|running|queued|waiting|skipped|idle|tbd|todo|not (?:run|started|solved))"
"""Words for a run that has not ended: `pending`, `not started`"""

COMMENT_MARK = r"(?:#+|%+|!|//)"
"""What starts a comment, and often a header: `#`, `%`, `!`, `//`"""
RULE = r"[\s|+:,;]*(?:[-=_*─━═]{2}[-=_*─━═\s|+:,;]*|```\w*)"
"""A line across the table, such as `-----` or `|---|--:|`, or the fence of a table that was copied from Markdown"""


def matches(pattern: str, text: str) -> bool:
    """Return whether the whole text matches the pattern."""
    return re.fullmatch(pattern, text) is not None


def match_mask(pattern: str, texts: pa.Array) -> np.ndarray:
    """Return a mask of the texts that match the pattern as a whole."""
    return np.array(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def is_numeric(text: str) -> bool:
    """Return whether a cell is shaped like a number, with or without a unit."""
    return matches(NUMERIC, text)


def without_comment_mark(text: str) -> str:
    """Return a cell or a line without the comment mark at its start, if it has one."""
    return re.sub(rf"^\s*{COMMENT_MARK}\s*", "", text)


def has_comment_mark(text: str) -> bool:
    """Return whether a cell or a line starts with a comment mark."""
    return text != without_comment_mark(text)
