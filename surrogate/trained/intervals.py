"""These classes give prediction intervals that widen away from the cases.

Half the width has two parts, which are added in quadrature. The first is a multiple of a power of a Gaussian process's
standard deviation, and `validation/calibration.py` sizes it. The second applies between the values of a grid, and
`validation/interpolation.py` sizes it. The fields of the classes are saved under their names.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osseo.surrogate.data import Columns, Input, by_name
from osseo.surrogate.learners.kernels import Covariance
from osseo.surrogate.learners.predictors import blocks

Array = np.ndarray

TEMPERING = 2 / 3
"""Intervals follow this power of the spread. With few cases the spread itself varies more than the errors do."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The predictive standard deviation of a Gaussian process that has been observed at the centres."""

    centres: Array
    """(centres, features)"""
    stretch: Array
    """(features,) as in `Covariance`."""
    variances: Array
    """The three variances of `Covariance`, in its order."""
    whitening: Array
    """(centres, centres) the transposed inverse of the Cholesky factor of the centres' covariance matrix."""

    def __call__(self, x: Array) -> Array:
        """Return the (rows,) standard deviations at (rows, features) points, with the noise included."""
        covariance = Covariance(self.stretch, *self.variances)
        deviations = []
        for block in blocks(x, len(self.centres)):
            whitened = covariance(block, self.centres) @ self.whitening
            variance = covariance.variances(block) - np.einsum("ij,ij->i", whitened, whitened)
            deviations.append(np.sqrt(np.maximum(variance, 0) + covariance.noise_variance))
        return np.concatenate(deviations)


@dataclass(frozen=True, eq=False)
class Location:
    """Where designs lie among a factor's nodes."""

    nearest: Array
    """(designs,) the position of the nearest node."""
    remoteness: Array
    """The geometric mean of the distances to the two nearest nodes, in shares of the ranges. It is zero at a node."""


@dataclass(frozen=True, eq=False)
class Factor:
    """One numeric input, or several that change together, of which the cases have only certain values: the nodes."""

    names: tuple[str, ...]
    nodes: Array
    """(nodes, names)"""

    def locate(self, inputs: Sequence[Input], numbers: Columns) -> Location:
        """Return where the designs lie among the nodes."""
        known = by_name(inputs)
        nodes = np.column_stack([known[name].shares(values) for name, values in self.columns(self.nodes).items()])
        designs = np.column_stack([known[name].shares(numbers[name]) for name in self.names])
        nearest = []
        remoteness = []
        for block in blocks(designs, nodes.size):
            squared = np.square(block[:, None] - nodes).sum(axis=2)
            two_smallest = np.partition(squared, 1)[:, :2]
            nearest.append(squared.argmin(axis=1))
            remoteness.append(two_smallest.prod(axis=1) ** 0.25)
        return Location(np.concatenate(nearest), np.concatenate(remoteness))

    def columns(self, points: Array) -> dict[str, Array]:
        """Return (rows, names) points as one column for each of the factor's inputs."""
        return dict(zip(self.names, points.T, strict=True))


def at_nodes(factors: Sequence[Factor], inputs: Sequence[Input], numbers: Columns) -> tuple[Columns, list[Location]]:
    """Return the designs moved to their nearest nodes, and their location in each factor."""
    locations = [factor.locate(inputs, numbers) for factor in factors]
    moved = dict(numbers)
    for factor, location in zip(factors, locations, strict=True):
        moved |= factor.columns(factor.nodes[location.nearest])
    return moved, locations


@dataclass(frozen=True, eq=False)
class InterpolationWidth:
    """What interpolating between a factor's nodes adds to half the width of an interval."""

    sizes: Array
    """(nodes,) what it adds near each node, at a remoteness of one."""
    order: float
    """The power of the remoteness that it grows with."""


@dataclass(frozen=True, eq=False)
class Interval:
    """Half the width of one output's prediction interval, on its learned scale."""

    multiple: float
    """The factor on the tempered spread. Without a spread, it is the half-width itself."""
    spread: Spread | None = None
    between: tuple[InterpolationWidth, ...] = ()
    """One for each factor of the surrogate."""

    def __call__(self, x: Array, locations: Sequence[Location]) -> Array:
        """Return the (designs,) half-widths. `x` holds the features of the designs at their nearest nodes."""
        tempered = self.spread(x) ** TEMPERING if self.spread else np.ones(len(x))
        width = self.multiple * tempered
        for between, location in zip(self.between, locations, strict=True):
            width = np.hypot(width, between.sizes[location.nearest] * location.remoteness**between.order)
        return width
