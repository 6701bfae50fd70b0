"""The labels of summary rows, such as `Total` or `Mean`, and the statistics that they stand for."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .cells import matches

Statistic = Callable[[np.ndarray], float | np.floating]


def _standard_error(numbers: np.ndarray) -> float:
    return np.std(numbers, ddof=1) / np.sqrt(len(numbers))


def _coefficient_of_variation(numbers: np.ndarray, ddof: int, scale: float) -> float:
    mean = np.mean(numbers)
    return scale * np.std(numbers, ddof=ddof) / mean if mean else np.nan


_STATISTICS_BY_LABEL: dict[str, Sequence[Statistic]] = {
    r"(?:.+ )?(?:sub)?totals?|sum|summe|gesamt(?:ergebnis)?|somme|suma|totale|totaal|all|Σ": [np.sum],
    r"(?:.+ )?average|mean|avg|mittel(?:wert)?|durchschnitt|moyenne|promedio|gemiddelde": [np.mean],
    r"median": [np.median],
    r"min|minimum": [np.min],
    r"max|maximum": [np.max],
    r"s\.?d|std|st(?:d|andard)?[ ._]*dev(?:iation)?|stabw": [np.std, partial(np.std, ddof=1)],
    r"s\.?e\.?m|st(?:d|andard)?[ ._]*err(?:or)?": [_standard_error],
    r"(?:cv|rsd|coefficient of variation)(?: ?%)?": [
        partial(_coefficient_of_variation, ddof=ddof, scale=scale) for ddof in (0, 1) for scale in (1, 100)
    ],
    r"var|variance": [np.var, partial(np.var, ddof=1)],
    r"range": [np.ptp],
    r"count|anzahl": [len],
}
"""What a label may stand for. `SD`, for one, may be the standard deviation of a population or of a sample."""

_LABEL_SUFFIX = r"(?: (?:absolute )?values?)?(?: ?\(.*\)| ?± ?\w+)?[.:]?"
"""What may follow a label, as in `Maximum absolute values`, `Mean (n=5)`, `Mean ± SD` and `Total:`"""
SUMMARY_LABEL = rf"(?i:(?:{'|'.join(_STATISTICS_BY_LABEL)}){_LABEL_SUFFIX})"
"""The label of any known statistic: `Grand Total`, `Mittelwert`, `Std. Dev.`"""
TOTAL_LABEL = rf"(?i:(?:.+ )?(?:sub)?totals?|sum){_LABEL_SUFFIX}"
"""The label of a sum: `Total`, `Ti subtotal`"""
LOCATION_LABEL = r"(?i:at(?: node| element)?|int(?: pt)?|node|elem|value)"
"""What Abaqus and Ansys print under an extreme, to say where it lies: `At Element`, `Int Pt`, `NODE`"""

_DECIMALS_AND_EXPONENT = r"[.,](?P<decimals>\d*)(?:[eE](?P<exponent>[+-]?\d+))?"
"""The end of a number from its decimal mark on: `.25e-3`"""


def equals_statistic(label: str, cell: str, number: float, above: np.ndarray) -> bool:
    """Return whether a cell is the statistic that the label names, taken of the numbers `above` it.

    `cell` is the text and `number` its value. They need to agree with the statistic only in the printed digits.
    """
    above = above[np.isfinite(above)]
    fewest_numbers = 1 if matches(TOTAL_LABEL, label) else 2
    if len(above) < fewest_numbers:
        return False
    # A short number such as 0.0 may well be exact, so rounding may explain no more than 5 % of a number.
    rounding = min(0.51 * _last_digit_value(cell), 0.05 * abs(number))
    tolerance = max(rounding, 1e-9 * float(np.abs(above).max()), 1e-9 * abs(number))
    return any(abs(float(statistic(above)) - number) <= tolerance for statistic in _statistics_named(label))


def _last_digit_value(cell: str) -> float:
    """Return the place value of a number's last printed digit, such as 0.01 for `3.75`."""
    found = re.search(_DECIMALS_AND_EXPONENT, cell)
    if not found:
        return 1.0
    power = int(found["exponent"] or 0) - len(found["decimals"])
    return 10.0 ** min(power, 300)  # A higher power would overflow.


def _statistics_named(label: str) -> list[Statistic]:
    named: list[Statistic] = []
    for pattern, statistics in _STATISTICS_BY_LABEL.items():
        if matches(f"(?i:(?:{pattern}){_LABEL_SUFFIX})", label):
            named.extend(statistics)
    return named
