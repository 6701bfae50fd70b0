"""Ties and voids describe combinations of inputs that no case has, though each value is within its own range.

`ties.py` and `voids.py` find them during training. This module only applies them, and needs NumPy alone. The fields of
`Tie` and `Void` are saved under their names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from osseo.surrogate.data import Columns, Input

Array = np.ndarray

ONE = -1
"""In a term of a formula, this column number stands for the constant 1."""


def products(columns: Array, terms: Array) -> Array:
    """Return the (rows, terms) products of the two columns that each of the (terms, 2) column numbers names."""
    with_ones = np.column_stack([columns, np.ones(len(columns))])
    return with_ones[:, terms].prod(axis=2)


@dataclass(frozen=True, eq=False)
class Tie:
    """An input that follows from others in all the cases, as a length does that was scaled with the diameter."""

    name: str
    sources: tuple[str, ...]
    """The inputs that it follows from."""
    log: bool
    """Whether the formula is in the logarithms of the input and its sources."""
    terms: Array
    """(terms, 2) the two sources that each term of the formula multiplies, as `products` takes them."""
    weights: Array
    """(terms,) the formula is the sum of the terms with these weights."""
    scatter: tuple[float, float]
    """The least and the greatest residual of any case."""
    margin: float
    """How far beyond those a design's residual may lie."""

    def on_scale(self, values: Array) -> Array:
        """Return values as the formula takes them, which may be as logarithms."""
        return np.log(np.maximum(values, 1e-300)) if self.log else values

    def formula(self, numbers: Columns) -> Array:
        """Return what the formula gives for each design, on its own scale."""
        sources = np.column_stack([numbers[name] for name in self.sources])
        return products(self.on_scale(sources), self.terms) @ self.weights

    def residuals(self, numbers: Columns) -> Array:
        """Return by how much each design's value of the input exceeds the formula, on the formula's scale."""
        return self.on_scale(numbers[self.name]) - self.formula(numbers)

    def broken(self, numbers: Columns) -> Array:
        """Return a mask of the designs that miss the formula by more than is allowed."""
        least, greatest = self.scatter
        residuals = self.residuals(numbers)
        return (residuals < least - self.margin) | (residuals > greatest + self.margin)

    def nearest(self, numbers: Columns) -> Array:
        """Return the input's values, moved as little as it takes to obey the tie as the cases do."""
        values = self.formula(numbers) + self.residuals(numbers).clip(*self.scatter)
        return np.exp(values) if self.log else values

    def __str__(self) -> str:
        return f"{self.name} follows from {' and '.join(self.sources)} in all the cases"


class Follower(NamedTuple):
    """A tied input that can take any value in its range, and so can be made to follow its tie."""

    parameter: Input
    tie: Tie


def followers(ties: Sequence[Tie], inputs: Sequence[Input]) -> list[Follower]:
    """Return the followers among the inputs. One that is the source of another comes before it."""
    continuous = {parameter.name: parameter for parameter in inputs if not (parameter.choices or parameter.whole)}
    return [Follower(continuous[tie.name], tie) for tie in reversed(ties) if tie.name in continuous]


def tied(designs: Columns, following: Sequence[Follower]) -> dict[str, Array]:
    """Return the designs with each follower moved onto its tie, as far as its limits allow."""
    moved = dict(designs)
    for parameter, tie in following:
        moved[parameter.name] = tie.nearest(moved).clip(*parameter.limits)
    return moved


@dataclass(frozen=True, eq=False)
class Void:
    """The part of two inputs' plane that has no case, though it would have several if they were independent."""

    names: tuple[str, str]
    edges: tuple[Array, Array]
    """For each input, the values that cut it into bins."""
    empty: Array
    """(bins of the first input, bins of the second) a mask of the void's cells."""
    example: str
    """The part of it that is least likely to be empty by chance, in words."""

    def contains(self, numbers: Columns) -> Array:
        """Return a mask of the designs that lie in the void."""
        bins = [np.searchsorted(edges, numbers[name]) for name, edges in zip(self.names, self.edges, strict=True)]
        return self.empty[tuple(bins)]

    def __str__(self) -> str:
        return f"no case has {self.example}"
