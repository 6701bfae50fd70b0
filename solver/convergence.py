"""The discretisation error of a value on a sequence of meshes.

The methods are Richardson extrapolation and Roache's grid convergence index (GCI).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np
from scipy.optimize import brentq

SAFETY_FACTOR = 1.25
"""Roache's factor for an order that is observed."""
UNSURE_SAFETY_FACTOR = 3.0
"""Roache's factor for an order that is assumed, and not observed."""
SETTLED_PERCENT = 3.0
"""A value has settled if its error band is no wider than this."""
NOISE_PERCENT = 0.1
"""Changes below this come from remeshing, and show no trend."""
ORDER_LIMITS = {"tet4": (0.5, 3.0), "tet10": (0.5, 5.0)}
"""An observed order outside these is no sign of convergence. Theory allows at most 2 and 4."""
ORDER_SPREAD = 1.5
"""With four meshes or more, the last two observed orders must agree within this factor."""
TRUSTED_ORDER = 2.0
"""A higher order that three meshes show seldom lasts, so an error band does not rely on it."""
LEAST_GROWTH = 1.1
"""A mesh is finer than another only if it has this many times the nodes."""
ASSUMED_ORDER = 1.5
"""The order to use where none is observed. Bonded corners hold both elements between orders 1 and 2."""

CONVERGING = "converging"
MESH_INDEPENDENT = "independent of the mesh"


@dataclass(frozen=True)
class Estimate:
    """What a sequence of meshes shows about one value. A number that it does not show is NaN."""

    verdict: str
    """`converging`, or why nothing is extrapolated."""
    order: float = nan
    """The observed order of convergence in the element size."""
    extrapolated: float = nan
    """Richardson's estimate of the value on an infinitely fine mesh."""
    gci_percent: float = nan
    """The grid convergence index of the finest mesh's value, if the sequence converges."""
    settled: bool = False
    """Whether `within_percent` is at most `SETTLED_PERCENT`."""
    within_percent: float = nan
    """The error band by the best rule that applies. There is none while the changes do not shrink."""
    conclusion: str = ""
    """`has settled within x %` or `is still moving`, with what more can be said."""


def estimate(sizes: Sequence[float], values: Sequence[float], element: str, singular: bool = False) -> Estimate:
    """Judge values on meshes of falling size. The three finest give the numbers.

    A `singular` output, such as a peak stress, has settled only if it is seen to converge.
    """
    found = _richardson(sizes, values, element)
    last = np.array(values[-3:], float)
    if len(last) < 2:
        return replace(found, conclusion="cannot be judged from one mesh")
    if not last.any():
        return replace(found, settled=True, within_percent=0.0, conclusion="has settled at zero")
    if last[-1] == 0 or last[-2] * last[-1] < 0:
        return replace(found, conclusion=f"is still moving around zero, by {np.ptp(last):.2g}")
    band = _band_percent(found, sizes, last, element)
    change = f"{100 * abs((last[-1] - last[-2]) / last[-1]):.2g} % in the last step"
    if singular and found.verdict not in (CONVERGING, MESH_INDEPENDENT):
        return replace(found, conclusion=f"is still moving: {change}, and a peak may grow without limit")
    if isnan(band):
        return replace(found, conclusion=f"is still moving: {change}, with no limit in sight")
    if band > SETTLED_PERCENT:
        conclusion = f"is still moving: {change}, and perhaps {rounded_up(band)} % more"
        return replace(found, within_percent=band, conclusion=conclusion)
    conclusion = f"has settled within {rounded_up(band)} %"
    if len(last) == 2:
        conclusion += ", as far as two meshes tell"
    return replace(found, settled=True, within_percent=band, conclusion=conclusion)


def _band_percent(found: Estimate, sizes: Sequence[float], last: np.ndarray, element: str) -> float:
    """Return how far the finest value may be from the limit, or NaN if there is no sign of a limit."""
    ratio = sizes[-2] / sizes[-1]
    if found.verdict == CONVERGING:
        return found.gci_percent * (ratio**found.order - 1) / (ratio ** min(found.order, TRUSTED_ORDER) - 1)

    steps = 100 * np.diff(last) / abs(last[-1])
    spread = 100 * np.ptp(last) / abs(last[-1])
    lowest_order, highest_order = ORDER_LIMITS[element]
    monotone = len(steps) == 2 and steps[0] * steps[1] > 0
    observed = _observed_order(sizes[-3:], last.tolist()) if monotone else nan
    order = min(observed, ASSUMED_ORDER) if observed >= lowest_order else ASSUMED_ORDER
    band = UNSURE_SAFETY_FACTOR * abs(steps[-1]) / (ratio**order - 1)
    slowing = observed >= lowest_order or abs(steps[-1]) < 1e-3 * abs(steps[0])
    if monotone and slowing:
        # The last step may be small by chance. This is what the step before leaves at the best possible order.
        earlier_ratio = sizes[-3] / sizes[-2]
        least_band = SAFETY_FACTOR * abs(steps[0]) / (earlier_ratio**highest_order - 1) / ratio**highest_order
        return float(max(band, least_band))
    if monotone and spread > NOISE_PERCENT:
        return nan
    return float(max(band, SAFETY_FACTOR * spread))


def rounded_up(percent: float) -> str:
    """Return an error band rounded up to two digits, and as no less than 0.01."""
    leading_place = np.floor(np.log10(max(percent, 0.01)))
    unit = 10.0 ** max(leading_place - 1, -2)
    return f"{max(np.ceil(percent / unit), 1) * unit:g}"


def _richardson(sizes: Sequence[float], values: Sequence[float], element: str) -> Estimate:
    """Return the extrapolation from the three finest meshes, or the reason for none. A fourth checks the order."""
    if len(values) < 3:
        return Estimate("too few meshes")
    steps = np.diff(values)[-3:]
    if np.abs(steps).max() <= 1e-7 * abs(values[-1]):
        return Estimate(MESH_INDEPENDENT)
    if not ((steps > 0).all() or (steps < 0).all()):
        return Estimate("not monotone")
    order = _observed_order(sizes[-3:], values[-3:])
    earlier_order = _observed_order(sizes[-4:-1], values[-4:-1]) if len(values) > 3 else order
    lowest_order, highest_order = ORDER_LIMITS[element]
    if not (lowest_order <= order <= highest_order and 1 / ORDER_SPREAD <= earlier_order / order <= ORDER_SPREAD):
        return Estimate("not asymptotic", order)
    remaining = steps[-1] / ((sizes[-2] / sizes[-1]) ** order - 1)
    gci_percent = 100 * SAFETY_FACTOR * abs(remaining / values[-1]) if values[-1] else nan
    return Estimate(CONVERGING, order, values[-1] + remaining, gci_percent)


def error_percent(value: np.ndarray, finer: np.ndarray, size_ratio: np.ndarray) -> np.ndarray:
    """Return the signed error of a value, by Richardson extrapolation with the assumed order.

    `finer` is the value on a mesh whose elements are `size_ratio` times as large. The error is NaN if the limit is 0.
    """
    limit = value + (finer - value) / (1 - size_ratio**ASSUMED_ORDER)
    magnitude = np.where(limit == 0, nan, np.abs(limit))
    return np.where(value == finer, 0.0, 100 * (value - limit) / magnitude)


def _observed_order(sizes: Sequence[float], values: Sequence[float]) -> float:
    """Return the order p for which three values lie on a + b hᵖ, or NaN if no positive one does."""
    coarse, _, fine = np.divide(sizes, sizes[1])
    step_ratio = (values[0] - values[1]) / (values[1] - values[2])

    def misfit(order: float) -> float:
        return (coarse**order - 1) / (1 - fine**order) - step_ratio

    return brentq(misfit, 1e-3, 50) if misfit(1e-3) < 0 < misfit(50) else nan
