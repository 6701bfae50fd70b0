"""Discretisation error from a sequence of meshes: Richardson's estimate and Roache's grid convergence index."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
from scipy.optimize import brentq

SAFETY_FACTOR = 1.25
ORDER_LIMITS = {"tet4": (0.5, 3.0), "tet10": (0.5, 5.0)}
"""An observed order outside these is no sign of convergence. Theory allows at most 2 and 4."""
ORDER_SPREAD = 1.5
"""With four meshes or more, the last two observed orders must agree within this factor."""
ASSUMED_ORDER = 1.5
"""For two meshes only. Bonded corners hold both elements between orders 1 and 2."""


@dataclass(frozen=True)
class Estimate:
    verdict: str
    """`converging`, or why nothing is extrapolated"""
    order: float = nan
    extrapolated: float = nan
    gci_percent: float = nan
    """The error band of the finest mesh's value"""


def estimate(sizes: Sequence[float], values: Sequence[float], element: str) -> Estimate:
    """From values on meshes of falling size. The three finest give the numbers."""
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
    return Estimate("converging", order, values[-1] + rest, 100 * SAFETY_FACTOR * abs(rest / values[-1]))


def error_percent(value: np.ndarray, finer: np.ndarray, size_ratio: np.ndarray) -> np.ndarray:
    """The signed error of a value, from one on a mesh `size_ratio` times its size and the assumed order."""
    limit = value + (finer - value) / (1 - size_ratio**ASSUMED_ORDER)
    return 100 * (value - limit) / np.where(limit == 0, nan, np.abs(limit))


def _observed_order(sizes: Sequence[float], values: Sequence[float]) -> float:
    """The p for which the three values lie on a + b hᵖ, or NaN if no positive one does."""
    coarse, middle, fine = np.divide(sizes, sizes[1])
    ratio = (values[0] - values[1]) / (values[1] - values[2])

    def misfit(order: float) -> float:
        return (coarse**order - middle) / (middle - fine**order) - ratio

    return brentq(misfit, 1e-3, 50) if misfit(1e-3) < 0 < misfit(50) else nan
