"""Combinations of inputs that no case has, though each value is within its own range. It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osseo.surrogate.data import Columns, Input

Array = np.ndarray


def products(columns: Array, terms: Array) -> Array:
    """Return (rows, terms) products of the two columns that each term names. Column -1 stands for 1."""
    return np.column_stack([columns, np.ones(len(columns))])[:, terms].prod(axis=2)


def logarithm(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-300))


@dataclass(frozen=True, eq=False)
class Tie:
    """An input that follows from others in all the cases, as a length does that was scaled with the diameter."""

    name: str
    sources: tuple[str, ...]
    log: bool
    """Whether the formula is in the logarithms of the input and its sources"""
    terms: Array
    """(terms, 2) as `products` takes them"""
    weights: Array
    scatter: tuple[float, float]
    """The least and the most by which a case exceeds the formula"""
    margin: float
    """How much farther a design may stray"""

    def formula(self, numbers: Columns) -> Array:
        columns = np.column_stack([numbers[name] for name in self.sources])
        return products(logarithm(columns) if self.log else columns, self.terms) @ self.weights

    def excess(self, numbers: Columns) -> Array:
        return (logarithm(numbers[self.name]) if self.log else numbers[self.name]) - self.formula(numbers)

    def broken(self, numbers: Columns) -> Array:
        excess = self.excess(numbers)
        return (excess < self.scatter[0] - self.margin) | (excess > self.scatter[1] + self.margin)

    def nearest(self, numbers: Columns) -> Array:
        """Return the input's values, moved as little as it takes to obey the tie as the cases do."""
        values = self.formula(numbers) + self.excess(numbers).clip(*self.scatter)
        return np.exp(values) if self.log else values

    def __str__(self) -> str:
        return f"{self.name} follows from {' and '.join(self.sources)} in all the cases"


def followers(ties: Sequence[Tie], inputs: Sequence[Input]) -> list[tuple[Input, Tie]]:
    """Return those of the inputs that are tied and can take any value, each with its tie. Sources come first."""
    ranges = {one.name: one for one in inputs if not (one.choices or one.whole)}
    return [(ranges[tie.name], tie) for tie in reversed(ties) if tie.name in ranges]


def tied(designs: Columns, following: Sequence[tuple[Input, Tie]]) -> dict[str, Array]:
    """Return the designs with each of the `followers` moved onto its tie, as far as its limits allow."""
    moved = dict(designs)
    for one, tie in following:
        moved[one.name] = tie.nearest(moved).clip(*one.limits)
    return moved


@dataclass(frozen=True, eq=False)
class Void:
    """The part of two inputs' plane that has no case, though it would have several if they were independent."""

    names: tuple[str, str]
    edges: tuple[Array, Array]
    """For each input, the values that cut it into bins"""
    empty: Array
    """(bins of the first, bins of the second) mask"""
    example: str
    """Its plainest part, in words"""

    def holds(self, numbers: Columns) -> Array:
        first, second = (np.searchsorted(own, numbers[name]) for name, own in zip(self.names, self.edges, strict=True))
        return self.empty[first, second]

    def __str__(self) -> str:
        return f"no case has {self.example}"
