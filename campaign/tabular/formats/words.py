"""The ways to split one line at its spaces. A single space may separate two cells, or belong to one."""

import re

from osseo.campaign.tabular.cells import COMMENT_MARK, UNIT, is_numeric, matches

WORD = r"""(?:"[^"]*"|'[^' ][^']*'(?!\S)|(?:\([^()]*\)|\[[^\[\]]*\]|\S)+)"""
"""Text up to the next space outside quotes and brackets: `3.5`, `"Co Cr"`, `f(x, y)`"""
WORD_WITH_UNIT = rf"{WORD}(?: (?:\({UNIT}\)|\([-1]\)|\[[^\[\]]*\])(?!\S))?"
"""A word with the unit that follows it, if one does: `width (mm)`"""
PHRASE = r"\S+(?: \S+)*"
"""Text up to the next tab or double space: `Element Label`"""

_LEADING_MARK = rf"^\s*({COMMENT_MARK})\s+"
"""The comment mark and the spaces at the start of `# width length`"""
_QUOTED = r""""[^"]*"|'[^']*'"""
"""Text in single or double quotes: `'Co Cr'`"""
_PROSE = r".*[^\W\d]{2,}\W* +[^\W\d]{2,}.*"
"""A line with two words of letters in a row: `checked on 3 May`"""
_PROTECTED_SPACE = "\x01"
"""Stands in for a space at which a line must not be split"""


def split_line(pattern: str, line: str) -> list[str]:
    """Return the pieces of a line that match the pattern, without their quotes. A comment mark joins the first."""
    line = re.sub(_LEADING_MARK, r"\1", line)
    return [unquote(piece) for piece in re.findall(pattern, line)]


def unquote(text: str) -> str:
    """Return a text without the quotes around it, if it has any."""
    return text[1:-1] if matches(_QUOTED, text) else text


def split_unusual_line(line: str, width: int) -> list[str]:
    """Split a line that may be no row of data, into `width` cells if some way to split it gives as many.

    Otherwise a line of numbers is split into words, and a remark stays whole. The space after a comment mark is kept,
    as it tells the comment `# 19` from the label `#19`.
    """
    protected = re.sub(_LEADING_MARK, rf"\1{_PROTECTED_SPACE}", line)
    return [cell.replace(_PROTECTED_SPACE, " ") for cell in _split_to_width(protected, width)]


def _split_to_width(line: str, width: int) -> list[str]:
    for pattern in (PHRASE, WORD_WITH_UNIT, WORD):
        cells = split_line(pattern, line)
        if len(cells) == width:
            return cells
    words = split_line(WORD, line)
    if matches(_PROSE, line) or not any(map(is_numeric, words)):
        return [line.strip()]
    return words
