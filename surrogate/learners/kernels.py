"""These are the radial kernels, and the covariance function of the Gaussian process. They need NumPy alone."""

from dataclasses import dataclass

import numpy as np

Array = np.ndarray


def squared_distances(a: Array, b: Array) -> Array:
    """Return the (rows of a, rows of b) squared Euclidean distances between two sets of points."""
    result = a @ (-2 * b.T)
    result += np.einsum("ij,ij->i", a, a)[:, None]
    result += np.einsum("ij,ij->i", b, b)
    return np.abs(result, out=result)  # Rounding can make a distance of zero slightly negative.


def gaussian(squared: Array) -> Array:
    """Return the Gaussian kernel exp(-d²) of squared distances, which it overwrites to halve the time."""
    return _decay(squared)


def matern(squared: Array) -> Array:
    """Return the Matérn 5/2 kernel (1 + d + d²/3) exp(-d) of squared distances, which it overwrites.

    The textbook's factor √5 is taken to be part of the distance d.
    """
    distance = np.sqrt(squared)
    squared *= 1 / 3
    squared += distance
    squared += 1
    squared *= _decay(distance)
    return squared


def matern_and_decline(squared: Array, variance: float) -> tuple[Array, Array]:
    """Return the variance times `matern`, and its decline, which is -6 times its derivative by the squared distance.

    The decline is the variance times (1 + d) exp(-d). That is also a term of the kernel, so it is computed only once.
    """
    distance = np.sqrt(squared)
    decay = variance * np.exp(-distance)
    decline = (1 + distance) * decay
    return decline + squared * decay / 3, decline


def _decay(values: Array) -> Array:
    """Return exp(-values), computed in place."""
    return np.exp(np.negative(values, out=values), out=values)


@dataclass(frozen=True, eq=False)
class Covariance:
    """The prior covariance of a standardised output: a Matérn kernel, plus a linear kernel, plus a constant of one."""

    stretch: Array
    """(features,) the factor on each feature in the Matérn kernel, which is √5 over its length scale."""
    matern_variance: float
    slope_variance: float
    """The variance of the slopes of the linear trend."""
    noise_variance: float

    def __call__(self, a: Array, b: Array) -> Array:
        """Return the (rows of a, rows of b) covariances between two sets of points, without noise."""
        radial = self.matern_variance * matern(squared_distances(a * self.stretch, b * self.stretch))
        return radial + self.slope_variance * (a @ b.T) + 1

    def with_noise(self, x: Array) -> Array:
        """Return the (rows, rows) covariance matrix of noisy observations at the points."""
        return self(x, x) + self.noise_variance * np.eye(len(x))

    def variances(self, x: Array) -> Array:
        """Return the (rows,) variance at each point, without noise."""
        return self.matern_variance + self.slope_variance * np.einsum("ij,ij->i", x, x) + 1
