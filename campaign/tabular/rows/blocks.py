"""Blocks of rows under titles of their own, such as `Material: Ti`, which say what no column of the table does."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from osseo.campaign.tabular.cells import fits, is_numeric
from osseo.campaign.tabular.header import unmarked

from .body import COMMENT, REMARK, REPEAT, Body, is_blank

_BOOKKEEPING = (
    r"(?i)\b(?:page|batch) \d+(?: ?(?:of|/) ?\d+)?|\b(?:first|second|third|next|last) batch|\bcont(?:inued|'?d)\b"
    r"|\b\d{4}-\d\d-\d\dT?|\b\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d(?::\d\d)?"
    r"|^(?:date|written|created|generated|exported|printed)\b.*"
)
"""What differs between the pages of one table"""
_ASIDE = r"(?i:notes?|remarks?|comments?|todo|warning|nb)"


def skip_titles(body: Body) -> None:
    """Skip a title above a repeated header that looks like an unfinished run, as `PEEK` or `Load,200` does."""
    settings = {cells[0] for cells in body.top[: body.header.row] if not is_blank(cells)}
    for row in _repeated_headers(body):
        for above in range(row - 1, body.header.row, -1):
            if not body.is_data[above]:
                continue
            cells = body.grid.take([above])[0]
            filled = [cell for cell in cells if cell]
            alone = len(filled) == 1 and not is_numeric(filled[0])
            if len(filled) >= body.width or not (alone or (cells[0] and cells[0] in settings)):
                break
            body.skip(above, REMARK)


def check_titles(body: Body) -> None:
    """Refuse blocks whose titles differ, unless a used column tells them apart as well."""
    rows = np.flatnonzero(body.is_data)
    starts = _new_titles(body, rows)
    blocks = np.split(rows, np.searchsorted(rows, list(starts)))
    for (row, title), before, after in zip(starts.items(), blocks, blocks[1:], strict=False):
        if not any(_tells_apart(body, column, before, after) for column in body.used):
            problem = (
                f"the title {title!r} sets the rows below apart from those above: put what it says in a column "
                "and use that as an input, or save each block by itself, or remove the title if it does not matter"
            )
            raise body.grid.error(row, problem)


def _repeated_headers(body: Body) -> list[int]:
    rows = body.skipped(REPEAT)
    header = _text(body.top[body.header.row])
    return [row for row, cells in zip(rows, body.grid.take(rows), strict=True) if _text(cells) == header]


def _new_titles(body: Body, rows: np.ndarray) -> dict[int, str]:
    """Return, by row, the lines between the data `rows` that start a block under another title.

    A line is a title, and no mere remark, if it comes with a repeat of the header, if it gives another value to the
    subject of an earlier line, or if the first block too has plain words between the header and its rows.
    """
    lines = body.skipped(REPEAT, REMARK, COMMENT)
    if not (lines and len(rows)):
        return {}
    headers = set(_repeated_headers(body))
    gaps: dict[int, dict[int, str]] = {}
    for row, gap, cells in zip(lines, np.searchsorted(rows, lines).tolist(), body.grid.take(lines), strict=True):
        is_run = len(cells) >= body.width and sum(is_numeric(unmarked(cell)) for cell in cells) > 1
        if gap < len(rows) and not is_run:
            gaps.setdefault(gap, {})[row] = _text(cells)
    opening = gaps.pop(0, {})
    titled = any(not body.grid.commented[row] for row in opening)
    current = {_gist(text) for text in [*map(_text, body.top), *opening.values()]}
    starts = {}
    for texts in gaps.values():
        new = {row: gist for row, text in texts.items() if (gist := _gist(text)) and gist not in current}
        subjects = set(map(_subject, current)) - {""}
        for row, gist in new.items():
            if not headers.isdisjoint(texts) or _subject(gist) in subjects or (titled and not body.grid.commented[row]):
                starts[row] = texts[row]
                break
        if new:
            changed = set(map(_subject, new.values()))
            current = {gist for gist in current if _subject(gist) not in changed} | set(map(_gist, texts.values()))
            current |= {_gist(_text(cells)) for cells in body.top[body.header.row :]}
    return starts


def _text(cells: Sequence[str]) -> str:
    return " ".join(" ".join(map(unmarked, cells)).split())


def _gist(text: str) -> str:
    """Return a line without its dates and page numbers."""
    return " ".join(re.sub(_BOOKKEEPING, "", text).split()).strip(" -–,.:()")


def _subject(gist: str) -> str:
    """Return what a line such as `Material: Ti` or `Load 200 N` gives a value to, or "" for any other line."""
    if fits(r"\w[\w-]*", gist):  # a bare name, such as PEEK
        return "name"
    found = re.fullmatch(r"([^:=]+?) ?[:=].+", gist) or re.fullmatch(r"([^\W\d]+)(?: \S+){1,2}", gist)
    return found[1] if found and not fits(_ASIDE, found[1]) else ""


def _tells_apart(body: Body, column: int, before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether a column has one value in the rows `before`, and another in the rows `after`."""
    first, second = (pc.unique(body.columns[column].take(rows)).to_pylist() for rows in (before, after))
    return len(first) == len(second) == 1 and first != second
