"""Results as text. Numbers and tables are written here, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def cell(value: Any, digits: int = 4) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "  ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def with_limits(scores: Mapping[str, Any], name: str, digits: int = 3) -> str:
    value, low, high = (cell(scores[key], digits) for key in (name, f"{name}_low", f"{name}_high"))
    return value if low == "-" else f"{value} ({low} to {high})"
