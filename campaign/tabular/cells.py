"""What the text of one cell can be. Every pattern is valid both for `re` and for Arrow."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SYMBOL = (
    r"(?:[nuµμmcdkKMG]?(?:m|g|s|N|Pa|J|W|Hz|V|A|l|L|mol|rad|Nm|Nmm|ε|strain|bar)|[MGk]pa|[mgk]pa|MPA|GPA|K|°[CF]?|%|‰"
    r"|deg|degC|C|degrees?|radians?|percent|microns?|microstrain|ue|in|inch|ft|lbf?|kgf|psi|ksi|t|tonne|sec|min|h|rpm"
    r"|HU|cycles|days?|years?)(?:\^?-?\d|[²³])?"
)
UNIT = rf"(?:1/)?{_SYMBOL}(?:(?: ?[*/·.] ?|[ -]){_SYMBOL})*"

DIGITS = "'?[-+−–]?[.,]?\\d(?:[\\d.,]|[ '’\u00a0\u202f\u2009]\\d{3})*(?:[eEdD][-+−]?\\d+|[-+]\\d{3})?"
"""Anything shaped like a number. `numbers.py` decides whether it is one."""
_ATTACHED = r"[nuµμmc]?m|[kMG]?Pa|k?N|%|°|deg|kg|ms|k?Hz"
"""The units that need no space after their number. With others, `1A` and `2C` would be no labels."""
QUANTITY = f"{DIGITS}(?:{_ATTACHED}|[ \u00a0]{UNIT}| ?\\[{UNIT}\\])"
NUMERIC = f"{DIGITS}|{QUANTITY}"

ERROR = r"#(?:N/[AVD]|NV|[A-ZÀ-Ý/0_¡¿]+[!?])|Err:\d+|#{3,}|\*{3,}"
"""A spreadsheet's error value, or a number that did not fit its field"""
NO_VALUE = (
    rf"{ERROR}|(?i:|[-–—?.]+|'-|[-+]?(?:nan(?:\(\w*\))?|inf|infinity|1\.#\w+)|n\.?/?[ad]\.?|<na>|null|none|missing|nat)"
)
FAILURE = (
    r"(?i:(?:[a-z]+[ _-])*(?:fail(?:ed|ure)?|err(?:or)?|crash(?:ed)?|abort(?:ed)?|diverged|divergence|killed|dnf"
    r"|time[ _-]?out|timed out|cancell?ed|rejected|invalid|singular|terminated|abandoned|pruned|unconverged"
    r"|(?:no|not|non)[ _-]?converge[a-z]*|no (?:result|solution)s?)(?:[ _:(!.-].*)?)"
)
NOT_RUN = r"(?i:pending|running|queued|waiting|skipped|idle|tbd|todo|not (?:run|started|solved))"

MARK = r"(?:#+|%+|!|//)"
"""What starts a comment, and often a header"""
RULE = r"[\s|+:,;]*(?:[-=_*─━═]{2}[-=_*─━═\s|+:,;]*|```\w*)"
"""A line across the table, or the fence of a table that was copied from Markdown"""


def fits(pattern: str, text: str) -> bool:
    """Return whether the whole text matches."""
    return re.fullmatch(pattern, text) is not None


def fitting(pattern: str, texts: pa.Array) -> np.ndarray:
    """Return which of the texts match as a whole."""
    return np.array(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def is_numeric(text: str) -> bool:
    """Return whether a cell is shaped like a number, with or without a unit."""
    return fits(NUMERIC, text)
