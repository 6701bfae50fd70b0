"""Prediction intervals that widen away from the cases. It needs NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from osseo.surrogate.data import Columns, Input
from osseo.surrogate.learners.predictors import blocks, matern, squared_distances

Array = np.ndarray

TEMPERING = 2 / 3
"""Intervals follow this power of the spread. With few cases the spread itself varies more than the errors do."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The standard deviation of a Gaussian process that has seen the centres."""

    centres: Array
    """(centres, features)"""
    stretch: Array
    variances: Array
    """Of the radial part, of the plane's slopes, and of the noise"""
    whitening: Array
    """The inverse Cholesky factor of the centres' covariance, transposed"""

    def __call__(self, x: Array) -> Array:
        return np.concatenate([self._deviation(block) for block in blocks(x, len(self.centres))])

    def _deviation(self, x: Array) -> Array:
        radial, slopes, noise = self.variances
        covariance = radial * matern(squared_distances(x * self.stretch, self.centres * self.stretch))
        explained = (covariance + slopes * (x @ self.centres.T) + 1) @ self.whitening
        variance = radial + slopes * np.einsum("ij,ij->i", x, x) + 1 - np.einsum("ij,ij->i", explained, explained)
        return np.sqrt(np.maximum(variance, 0) + noise)


@dataclass(frozen=True, eq=False)
class Place:
    """Where designs lie among a factor's nodes."""

    nearest: Array
    remoteness: Array
    """The geometric mean of the distances to the two nearest nodes, in shares of the ranges. It is zero at a node."""


@dataclass(frozen=True, eq=False)
class Factor:
    """One numeric input, or several that change together, of which the cases have only certain values: the nodes."""

    names: tuple[str, ...]
    nodes: Array
    """(nodes, names)"""

    def locate(self, inputs: Mapping[str, Input], numbers: Columns) -> Place:
        nodes = np.column_stack([inputs[name].shares(own) for name, own in zip(self.names, self.nodes.T, strict=True)])
        designs = np.column_stack([inputs[name].shares(numbers[name]) for name in self.names])
        nearest, remoteness = [], []
        for block in blocks(designs, nodes.size):
            squared = np.square(block[:, None] - nodes).sum(axis=2)
            nearest.append(squared.argmin(axis=1))
            remoteness.append(np.partition(squared, 1)[:, :2].prod(axis=1) ** 0.25)
        return Place(np.concatenate(nearest), np.concatenate(remoteness))


def at_nodes(factors: Sequence[Factor], inputs: Sequence[Input], numbers: Columns) -> tuple[Columns, list[Place]]:
    """Return the designs moved to their nearest nodes, and their place in each factor."""
    moved, by_name = dict(numbers), {one.name: one for one in inputs}
    places = [factor.locate(by_name, numbers) for factor in factors]
    for factor, place in zip(factors, places, strict=True):
        moved |= dict(zip(factor.names, factor.nodes[place.nearest].T, strict=True))
    return moved, places


@dataclass(frozen=True, eq=False)
class Between:
    """What interpolating between a factor's nodes adds to an interval."""

    sizes: Array
    """(nodes,) beside each node, at a remoteness of one"""
    order: float
    """The power of the remoteness that it grows with"""


@dataclass(frozen=True, eq=False)
class Interval:
    """Half the width of one output's interval, on its learned scale."""

    multiple: float
    """Of the tempered spread. Without a spread, it is the half-width itself."""
    spread: Spread | None = None
    between: tuple[Between, ...] = ()
    """One for each factor"""

    def __call__(self, x: Array, places: Sequence[Place]) -> Array:
        """`x` holds the features of the designs at their nearest nodes."""
        width = self.multiple * (self.spread(x) ** TEMPERING if self.spread else np.ones(len(x)))
        for between, place in zip(self.between, places, strict=True):
            width = np.hypot(width, between.sizes[place.nearest] * place.remoteness**between.order)
        return width
