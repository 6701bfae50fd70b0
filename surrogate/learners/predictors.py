"""Fitted regressors as plain arrays. They predict with NumPy alone, and load without running code."""

from dataclasses import dataclass

import numpy as np

Array = np.ndarray

BLOCK_VALUES = 2**16
"""Rows are predicted in blocks whose work arrays have about this many values, and stay in the cache."""


def blocks(x: Array, width: int) -> list[Array]:
    rows = max(8, BLOCK_VALUES // max(width, 1))
    return [x[start : start + rows] for start in range(0, len(x), rows)]


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of regression trees, with the nodes of all in one list. A leaf is its own child."""

    roots: Array
    feature: Array
    threshold: Array
    """float32. A row goes to the first child if its feature, as a float32, is no larger."""
    children: Array
    """(nodes, 2)"""
    value: Array
    cover: Array
    """How much of the training data reached each node"""

    def __call__(self, x: Array) -> Array:
        return np.concatenate([self._descend(block) for block in blocks(x.astype(np.float32), len(self.roots))])

    def _descend(self, x: Array) -> Array:
        nodes, starts = np.tile(self.roots, (len(x), 1)), np.arange(0, x.size, x.shape[1])[:, None]
        while True:
            right = x.take(starts + self.feature.take(nodes)) > self.threshold.take(nodes)
            nodes, before = self.children.take(2 * nodes + right), nodes
            if np.array_equal(nodes, before):
                return self.value.take(nodes).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A plane plus a weighted sum of radial functions."""

    centres: Array
    """(centres, features), already multiplied by `stretch`"""
    stretch: Array
    weights: Array
    slopes: Array
    offset: Array
    shape: Array
    """`gaussian` or `matern`"""

    def __call__(self, x: Array) -> Array:
        radial = gaussian if self.shape == "gaussian" else matern
        parts = blocks(x * self.stretch, len(self.centres))
        bumps = np.concatenate([radial(squared_distances(block, self.centres)) @ self.weights for block in parts])
        return bumps + x @ self.slopes + self.offset

    def unstandardised(self, mean: Array, deviation: Array) -> "Kernel":
        """Return the same function of `x`, where this one takes `(x - mean) / deviation`."""
        stretch, slopes = self.stretch / deviation, self.slopes / deviation
        offset = np.asarray(self.offset - mean @ slopes)
        return Kernel(self.centres + mean * stretch, stretch, self.weights, slopes, offset, self.shape)


@dataclass(frozen=True, eq=False)
class Network:
    """A plane plus one layer of rectified units. A linear model has none."""

    hidden: Array
    """(features, units)"""
    biases: Array
    weights: Array
    slopes: Array
    offset: Array

    def __call__(self, x: Array) -> Array:
        bends = [
            np.maximum(block @ self.hidden + self.biases, 0) @ self.weights for block in blocks(x, len(self.biases))
        ]
        return np.concatenate(bends) + x @ self.slopes + self.offset


def squared_distances(a: Array, b: Array) -> Array:
    result = a @ (-2 * b.T)
    result += np.einsum("ij,ij->i", a, a)[:, None]
    result += np.einsum("ij,ij->i", b, b)
    return np.abs(result, out=result)


def gaussian(squared: Array) -> Array:
    """It overwrites its argument, as `matern` does: temporaries would double the time."""
    return np.exp(np.negative(squared, out=squared), out=squared)


def matern(squared: Array) -> Array:
    """The Matérn function of order 5/2, of a distance that includes its factor √5."""
    distance = np.sqrt(squared)
    squared *= 1 / 3
    squared += distance
    squared += 1
    squared *= gaussian(distance)
    return squared


Predictor = Trees | Kernel | Network
KINDS = {kind.__name__: kind for kind in (Trees, Kernel, Network)}
