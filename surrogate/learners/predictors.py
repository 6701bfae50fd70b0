"""A predictor is a fitted regressor held as plain arrays. It predicts with NumPy alone, and loads without running code.

Each is called with (rows, features) and returns (rows,). The names of the classes and of their fields are part of the
format of a saved surrogate.
"""

from dataclasses import dataclass

import numpy as np

from .kernels import gaussian, matern, squared_distances

Array = np.ndarray

BLOCK_VALUES = 2**16
"""Rows are predicted in blocks whose work arrays have about this many values, and so stay in the cache."""


def blocks(x: Array, width: int) -> list[Array]:
    """Split the rows into blocks, for a computation that needs `width` values of work space for each row."""
    rows = max(8, BLOCK_VALUES // max(width, 1))
    return [x[start : start + rows] for start in range(0, len(x), rows)]


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of regression trees, with the nodes of all the trees in one list."""

    roots: Array
    """(trees,) the first node of each tree."""
    feature: Array
    """(nodes,) the feature that each node splits."""
    threshold: Array
    """(nodes,) float32. A row goes to the first child if its feature, as a float32, is no larger."""
    children: Array
    """(nodes, 2). Both children of a leaf are the leaf itself."""
    value: Array
    """(nodes,) what a leaf adds to the prediction."""
    cover: Array
    """(nodes,) how much of the training data reached each node."""

    def __call__(self, x: Array) -> Array:
        return np.concatenate([self._descend(block) for block in blocks(x.astype(np.float32), len(self.roots))])

    def _descend(self, x: Array) -> Array:
        """Move all the rows down all the trees, one level at a time, and sum the values of the leaves."""
        nodes = np.tile(self.roots, (len(x), 1))
        row_starts = np.arange(0, x.size, x.shape[1])[:, None]  # `take` indexes the flattened arrays.
        while True:
            goes_right = x.take(row_starts + self.feature.take(nodes)) > self.threshold.take(nodes)
            children = self.children.take(2 * nodes + goes_right)
            if np.array_equal(children, nodes):
                return self.value.take(nodes).sum(axis=1)
            nodes = children


@dataclass(frozen=True, eq=False)
class Kernel:
    """A linear function plus a weighted sum of radial kernels, as an SVR or a Gaussian process gives."""

    centres: Array
    """(centres, features), already multiplied by `stretch`."""
    stretch: Array
    """(features,) the factor on each feature before distances are taken."""
    weights: Array
    """(centres,)"""
    slopes: Array
    """(features,)"""
    offset: Array
    shape: Array
    """The name of the kernel, `gaussian` or `matern`, as an array without dimensions."""

    def __call__(self, x: Array) -> Array:
        kernel = gaussian if self.shape == "gaussian" else matern
        radial = [
            kernel(squared_distances(block, self.centres)) @ self.weights
            for block in blocks(x * self.stretch, len(self.centres))
        ]
        return np.concatenate(radial) + x @ self.slopes + self.offset

    def unstandardised(self, mean: Array, deviation: Array) -> "Kernel":
        """Return the same function of `x`, where this one takes `(x - mean) / deviation`."""
        stretch = self.stretch / deviation
        slopes = self.slopes / deviation
        offset = np.asarray(self.offset - mean @ slopes)
        return Kernel(self.centres + mean * stretch, stretch, self.weights, slopes, offset, self.shape)


@dataclass(frozen=True, eq=False)
class Network:
    """A linear function plus one hidden layer of rectified linear units. A linear model has no units."""

    hidden: Array
    """(features, units) the weights into the hidden layer."""
    biases: Array
    """(units,)"""
    weights: Array
    """(units,) the weights out of the hidden layer."""
    slopes: Array
    """(features,)"""
    offset: Array

    def __call__(self, x: Array) -> Array:
        nonlinear = [
            np.maximum(block @ self.hidden + self.biases, 0) @ self.weights for block in blocks(x, len(self.biases))
        ]
        return np.concatenate(nonlinear) + x @ self.slopes + self.offset


Predictor = Trees | Kernel | Network
KINDS = {kind.__name__: kind for kind in (Trees, Kernel, Network)}
"""Each class of predictor, under the name that a saved surrogate gives it."""
