"""Discretisation error from a sequence of meshes: Richardson's estimate and Roache's grid convergence index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np
from scipy.optimize import brentq

SAFETY_FACTOR = 1.25
UNSURE_SAFETY_FACTOR = 3.0
"""Roache's factor for an order that is assumed, and not observed"""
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
"""For where none is observed. Bonded corners hold both elements between orders 1 and 2."""


@dataclass(frozen=True)
class Estimate:
    verdict: str
    """`converging`, or why nothing is extrapolated"""
    order: float = nan
    extrapolated: float = nan
    gci_percent: float = nan
    """The error band of the finest mesh's value, where the sequence converges"""
    settled: bool = False
    within_percent: float = nan
    """The error band by the best rule that applies. There is none while the changes do not shrink."""
    conclusion: str = ""
    """`has settled within x %` or `is still moving`, with what more can be said"""


def estimate(sizes: Sequence[float], values: Sequence[float], element: str, singular: bool = False) -> Estimate:
    """Judge values on meshes of falling size. The three finest give the numbers.

    A `singular` output, such as a peak stress, has settled only if it is seen to converge.
    """
    found, last = _richardson(sizes, values, element), np.array(values[-3:], float)
    if len(last) < 2:
        return replace(found, conclusion="cannot be judged from one mesh")
    if not last.any():
        return replace(found, settled=True, within_percent=0.0, conclusion="has settled at zero")
    if last[-1] == 0 or last[-2] * last[-1] < 0:
        return replace(found, conclusion=f"is still moving around zero, by {np.ptp(last):.2g}")
    band = _band_percent(found, sizes, last, element)
    change = f"{100 * abs((last[-1] - last[-2]) / last[-1]):.2g} % in the last step"
    if singular and found.verdict not in ("converging", "independent of the mesh"):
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
    if found.verdict == "converging":
        ratio = sizes[-2] / sizes[-1]
        return found.gci_percent * (ratio**found.order - 1) / (ratio ** min(found.order, TRUSTED_ORDER) - 1)
    steps, spread = 100 * np.diff(last) / abs(last[-1]), 100 * np.ptp(last) / abs(last[-1])
    (low, high), ratio = ORDER_LIMITS[element], sizes[-2] / sizes[-1]
    one_way = len(steps) == 2 and steps[0] * steps[1] > 0
    order = _observed_order(sizes[-3:], last.tolist()) if one_way else nan
    slowing = order >= low or abs(steps[-1]) < 1e-3 * abs(steps[0])
    if one_way and not slowing and spread > NOISE_PERCENT:
        return nan
    band = (
        UNSURE_SAFETY_FACTOR
        * abs(steps[-1])
        / (ratio ** (min(order, ASSUMED_ORDER) if order >= low else ASSUMED_ORDER) - 1)
    )
    if one_way and slowing:
        # The last step may be small by chance. This is what the step before leaves at the best possible order.
        return float(max(band, SAFETY_FACTOR * abs(steps[0]) / ((sizes[-3] / sizes[-2]) ** high - 1) / ratio**high))
    return float(max(band, SAFETY_FACTOR * spread))


def rounded_up(percent: float) -> str:
    """Return an error band in two digits, and as no less than 0.01."""
    unit = 10.0 ** max(np.floor(np.log10(max(percent, 0.01))) - 1, -2)
    return f"{max(np.ceil(percent / unit), 1) * unit:g}"


def _richardson(sizes: Sequence[float], values: Sequence[float], element: str) -> Estimate:
    if len(values) < 3:
        return Estimate("too few meshes")
    steps = np.diff(values)[-3:]
    if np.abs(steps).max() <= 1e-7 * abs(values[-1]):
        return Estimate("independent of the mesh")
    if not ((steps > 0).all() or (steps < 0).all()):
        return Estimate("not monotone")
    orders = [_observed_order(sizes[at - 3 : at], values[at - 3 : at]) for at in range(3, len(values) + 1)[-2:]]
    order, (low, high) = orders[-1], ORDER_LIMITS[element]
    if not (low <= order <= high and 1 / ORDER_SPREAD <= orders[0] / order <= ORDER_SPREAD):
        return Estimate("not asymptotic", order)
    rest = steps[-1] / ((sizes[-2] / sizes[-1]) ** order - 1)
    band = 100 * SAFETY_FACTOR * abs(rest / values[-1]) if values[-1] else nan
    return Estimate("converging", order, values[-1] + rest, band)


def error_percent(value: np.ndarray, finer: np.ndarray, size_ratio: np.ndarray) -> np.ndarray:
    """The signed error of a value, from one on a mesh `size_ratio` times its size and the assumed order."""
    limit = value + (finer - value) / (1 - size_ratio**ASSUMED_ORDER)
    return np.where(value == finer, 0.0, 100 * (value - limit) / np.where(limit == 0, nan, np.abs(limit)))


def _observed_order(sizes: Sequence[float], values: Sequence[float]) -> float:
    """The p for which the three values lie on a + b hᵖ, or NaN if no positive one does."""
    coarse, middle, fine = np.divide(sizes, sizes[1])
    ratio = (values[0] - values[1]) / (values[1] - values[2])

    def misfit(order: float) -> float:
        return (coarse**order - middle) / (middle - fine**order) - ratio

    return brentq(misfit, 1e-3, 50) if misfit(1e-3) < 0 < misfit(50) else nan
