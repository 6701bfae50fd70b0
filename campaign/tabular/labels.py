"""The labels of summary rows, and the statistics that they stand for."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .cells import fits


def _standard_error(numbers: np.ndarray) -> Any:
    return np.std(numbers, ddof=1) / np.sqrt(len(numbers))


def _variation(numbers: np.ndarray, ddof: int, scale: float) -> Any:
    mean = np.mean(numbers)
    return scale * np.std(numbers, ddof=ddof) / mean if mean else np.nan


_STATISTICS: dict[str, Sequence[Callable[[np.ndarray], Any]]] = {
    r"(?:.+ )?(?:sub)?totals?|sum|summe|gesamt(?:ergebnis)?|somme|suma|totale|totaal|all|Σ": [np.sum],
    r"(?:.+ )?average|mean|avg|mittel(?:wert)?|durchschnitt|moyenne|promedio|gemiddelde": [np.mean],
    r"median": [np.median],
    r"min|minimum": [np.min],
    r"max|maximum": [np.max],
    r"s\.?d|std|st(?:d|andard)?[ ._]*dev(?:iation)?|stabw": [np.std, partial(np.std, ddof=1)],
    r"s\.?e\.?m|st(?:d|andard)?[ ._]*err(?:or)?": [_standard_error],
    r"(?:cv|rsd|coefficient of variation)(?: ?%)?": [
        partial(_variation, ddof=ddof, scale=scale) for ddof in (0, 1) for scale in (1, 100)
    ],
    r"var|variance": [np.var, partial(np.var, ddof=1)],
    r"range": [np.ptp],
    r"count|anzahl": [len],
}
STATISTICS = ("sum", "mean", "median", "min", "max", "standard deviation", "standard error", "coefficient of variation")
"""Those that a row without a known label is tested for"""
_ENDING = r"(?: (?:absolute )?values?)?(?: ?\(.*\)| ?± ?\w+)?[.:]?"
SUMMARY = rf"(?i:(?:{'|'.join(_STATISTICS)}){_ENDING})"
TOTAL = rf"(?i:(?:.+ )?(?:sub)?totals?|sum){_ENDING}"
LISTING_LABEL = r"(?i:at(?: node| element)?|int(?: pt)?|node|elem|value)"
"""What Abaqus and Ansys print under an extreme, to say where it lies"""


def agrees(label: str, cell: str, number: float, above: np.ndarray) -> bool:
    """Return whether a cell is, to its printed digits, the statistic that the label names of the numbers above."""
    above = above[np.isfinite(above)]
    if len(above) < (1 if fits(TOTAL, label) else 2):
        return False
    decimals = re.search(r"[.,](\d*)(?:[eE]([+-]?\d+))?", cell)
    last_digit = 10.0 ** min(int(decimals[2] or 0) - len(decimals[1]), 300) if decimals else 1.0
    rounding = min(0.51 * last_digit, 0.05 * abs(number))  # a short number such as 0.0 may well be exact
    tolerance = max(rounding, 1e-9 * np.abs(above).max(), 1e-9 * abs(number))
    return any(
        abs(statistic(above) - number) <= tolerance
        for pattern, statistics in _STATISTICS.items()
        if fits(f"(?i:(?:{pattern}){_ENDING})", label)
        for statistic in statistics
    )
