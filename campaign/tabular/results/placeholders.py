"""Finding numbers such as -9999, which scripts write for a run that has no result.

Any of them may also be a true result, so each is judged by how far it lies from the column's other results and by how
often it occurs. Where that does not settle it, the table is refused.
"""

from enum import Enum, auto

import numpy as np
import pandas as pd

from osseo.campaign.tabular.table import UserTable

_NINES = {
    sign * float(f"{'9' * digits}.{'9' * decimals}")
    for sign in (1, -1)
    for digits in range(3, 13)
    for decimals in range(4)
}
"""Numbers such as 999, -9999 and -999.9"""
_ERROR_CODES = {-1.0, -9.0, -99.0}
_PENALTIES = {sign * float(f"1e{power}") for sign in (1, -1) for power in range(6, 30)}
"""The powers of ten with which an optimiser marks a design that failed"""
_HUGE = 1e30
"""Any number from here on is a placeholder, unless the other results are enormous too."""
_MIN_RESULTS = 5
"""Fewer different results than these do not show what is far from them."""


class _Meaning(Enum):
    RESULT = auto()
    PLACEHOLDER = auto()
    UNCLEAR = auto()


def find_placeholders(table: UserTable, name: str, runs: np.ndarray) -> np.ndarray:
    """Return a mask of the `runs`, a mask too, that have a placeholder for an output. Raise if one may be a result."""
    numbers = table.numbers_or_nan(name)
    huge = runs & (np.abs(numbers) >= _HUGE)
    suspect = runs & ((numbers <= -1) | (numbers >= 999))  # This spares most numbers the slower look-up.
    suspect[suspect] = pd.Series(numbers[suspect]).isin(_NINES | _ERROR_CODES | _PENALTIES)
    placeholders = np.zeros(len(numbers), bool)
    if not (huge | suspect).any():
        return placeholders
    results, counts = np.unique(numbers[runs & ~huge & ~suspect & np.isfinite(numbers)], return_counts=True)
    if len(results) == 0:
        return placeholders

    if np.abs(results).max() < np.sqrt(_HUGE):
        placeholders |= huge
    for number in np.unique(numbers[suspect]).tolist():
        rows = suspect & (numbers == number)
        meaning = _judge(number, results, frequent=bool(rows.sum() > 2 * counts.max()))
        if meaning is _Meaning.UNCLEAR:
            problem = (
                "may be a result or stand for a failed run: empty the cell if the run failed, "
                f"or else write it with more digits, as {number * (1 + 1e-9):.12g}"
            )
            table.refuse(name, rows, problem)
        if meaning is _Meaning.PLACEHOLDER:
            placeholders |= rows
    return placeholders


def _judge(number: float, results: np.ndarray, *, frequent: bool) -> _Meaning:
    """Return what a suspect number means among the other results, which are sorted and distinct.

    `frequent` says that it occurs more than twice as often as any of them.
    """
    if number in _NINES and number < 0 <= results[0]:
        return _Meaning.PLACEHOLDER
    if len(results) < _MIN_RESULTS:
        return _Meaning.RESULT
    if number in _PENALTIES:
        # A fatigue life is often cut off at such a number, which is then close to the others.
        return _Meaning.UNCLEAR if abs(number) > 1000 * np.abs(results).max() else _Meaning.RESULT
    if number in _ERROR_CODES:
        return _judge_error_code(number, results, frequent=frequent)
    return _judge_nines(number, results, frequent=frequent)


def _judge_nines(number: float, results: np.ndarray, *, frequent: bool) -> _Meaning:
    """Judge a number such as 9999 by its distance from the results, measured against their range."""
    distance = _distance_outside(number, results)
    result_range = results[-1] - results[0]
    many_nines = abs(number) >= 9999
    if distance > result_range:
        return _Meaning.PLACEHOLDER if many_nines or frequent else _Meaning.UNCLEAR
    if frequent or (many_nines and distance > result_range / 10):
        return _Meaning.UNCLEAR
    return _Meaning.RESULT


def _judge_error_code(number: float, results: np.ndarray, *, frequent: bool) -> _Meaning:
    """Judge a number such as -1 by the spacing of the nearest results, since it is never far on their full scale."""
    distance = _distance_outside(number, results)
    are_integers = (results % 1 == 0).all()
    if distance <= 0 or (distance <= 10 and are_integers):
        return _Meaning.RESULT
    nearest = results[:_MIN_RESULTS] if number < results[0] else results[-_MIN_RESULTS:]
    spacings_away = distance / np.diff(nearest).mean()
    if results[0] < 0:  # The output can be negative, so the sign proves nothing.
        return _Meaning.UNCLEAR if frequent and spacings_away > 2 else _Meaning.RESULT
    if spacings_away > 5 or (frequent and spacings_away > 2):
        return _Meaning.PLACEHOLDER
    return _Meaning.UNCLEAR if frequent or spacings_away > 2 else _Meaning.RESULT


def _distance_outside(number: float, results: np.ndarray) -> float:
    """Return how far a number lies outside the range of the sorted results. Inside it, this is not positive."""
    return max(results[0] - number, number - results[-1])
