"""Statistics of values at weighted points."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Samples:
    """The values of one quantity, such as the von Mises stress, at weighted points. Statistics have its unit.

    Example:
        >>> samples = Samples(values=np.array([10.0, 20.0, 30.0]), weights=np.array([6.0, 2.0, 2.0]))
        >>> samples.mean(), samples.percentile(50), samples.max()
        (16.0, 15.0, 30.0)
    """

    values: np.ndarray
    """The value at each point, (points,)."""
    weights: np.ndarray
    """The weight of each point, (points,). From `Solution.within` and `Solution.near`, it is a volume in mm³."""

    def __add__(self, other: "Samples") -> "Samples":
        """Return the points of both together, as for the statistics of two regions. The values are not summed."""
        return Samples(np.concatenate([self.values, other.values]), np.concatenate([self.weights, other.weights]))

    def mean(self) -> float:
        """Return the weighted mean."""
        return float(self.values @ self.weights / self.weights.sum())

    def max(self) -> float:
        """Return the largest value. Where stress is singular, it grows without limit as the mesh is refined."""
        return float(self.values.max())

    def percentile(self, percent: float) -> float:
        """Return the weighted percentile: the value that `percent`, from 0 to 100, of the total weight stays below.

        Each sorted value stands at its cumulative weight less half its own, with linear interpolation between them.
        """
        if not 0 <= percent <= 100:
            raise ValueError(f"a percentile must be from 0 to 100, not {percent:g}")
        order = np.argsort(self.values)
        weights = self.weights[order]
        cumulative = np.cumsum(weights)
        return float(np.interp(percent / 100 * cumulative[-1], cumulative - weights / 2, self.values[order]))

    def plain_percentile(self, percent: float) -> float:
        """Return NumPy's default percentile, for `percent` from 0 to 100, which disregards the weights."""
        return float(np.percentile(self.values, percent))

    def exceeded_in(self, volume: float) -> float:
        """Return the value that only `volume` mm³ exceed. It is a peak that a singular edge cannot drive up."""
        return self.percentile(max(0, 100 - 100 * volume / self.weights.sum()))
