"""Numbers such as -9999, which scripts write for a run that has no result. Any of them may also be a true result."""

from typing import Literal

import numpy as np
import pandas as pd

from osseo.campaign.tabular.table import UserTable

Meaning = Literal["result", "placeholder", "unclear"]

_NINES = {
    sign * float(f"{'9' * digits}.{'9' * decimals}")
    for sign in (1, -1)
    for digits in range(3, 13)
    for decimals in range(4)
}
_CODES = {-1.0, -9.0, -99.0}
_PENALTIES = {sign * float(f"1e{power}") for sign in (1, -1) for power in range(6, 30)}
_HUGE = 1e30
_FEWEST_RESULTS = 5
"""Fewer different results than these do not show what is far from them."""


def find_placeholders(table: UserTable, name: str, runs: np.ndarray) -> np.ndarray:
    """Return which of the `runs`, a mask, have a placeholder for an output. One that may be a result is an error."""
    numbers = table.numbers_or_nan(name)
    found = runs & (np.abs(numbers) >= _HUGE)
    suspect = runs & ((numbers <= -1) | (numbers >= 999))
    suspect[suspect] = pd.Series(numbers[suspect]).isin(_NINES | _CODES | _PENALTIES)
    if not (found | suspect).any():
        return found
    results, repeats = np.unique(numbers[runs & ~found & ~suspect & np.isfinite(numbers)], return_counts=True)
    if not len(results):
        return np.zeros(len(numbers), bool)
    found &= np.abs(results).max() < np.sqrt(_HUGE)
    for number in np.unique(numbers[suspect]).tolist():
        rows = suspect & (numbers == number)
        meaning = _meaning(number, results, piled=bool(rows.sum() > 2 * repeats.max()))
        if meaning == "unclear":
            problem = (
                "may be a result or stand for a failed run: empty the cell if the run failed, "
                f"or else write it with more digits, as {number * (1 + 1e-9):.12g}"
            )
            table.refuse(name, rows, problem)
        if meaning == "placeholder":
            found |= rows
    return found


def _meaning(number: float, results: np.ndarray, *, piled: bool) -> Meaning:
    """Judge a number by the other results, sorted and distinct. `piled` says that it is far more common than any."""
    if number in _NINES and number < 0 <= results[0]:
        return "placeholder"
    if len(results) < _FEWEST_RESULTS:
        return "result"
    if number in _PENALTIES:  # a fatigue life is often cut off at such a number, close to the others
        return "unclear" if abs(number) > 1000 * np.abs(results).max() else "result"
    if number in _CODES:
        return _meaning_of_code(number, results, piled=piled)
    gap, span = max(results[0] - number, number - results[-1]), results[-1] - results[0]
    long = abs(number) >= 9999
    if gap > span:
        return "placeholder" if long or piled else "unclear"
    return "unclear" if piled or (long and gap > span / 10) else "result"


def _meaning_of_code(number: float, results: np.ndarray, *, piled: bool) -> Meaning:
    """Judge a number such as -1 by its distance from the nearest results, since it is never far on their full scale."""
    gap = max(results[0] - number, number - results[-1])
    if gap <= 0 or (gap <= 10 and (results % 1 == 0).all()):
        return "result"
    nearest = results[:_FEWEST_RESULTS] if number < results[0] else results[-_FEWEST_RESULTS:]
    steps = gap / np.diff(nearest).mean()
    if results[0] < 0:
        return "unclear" if piled and steps > 2 else "result"
    if steps > 5 or (piled and steps > 2):
        return "placeholder"
    return "unclear" if piled or steps > 2 else "result"
