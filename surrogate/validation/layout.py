"""What the cases' inputs alone say about a table: its grid, its territory, and what a new design in it is."""

from dataclasses import dataclass, replace

import numpy as np

from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.domain.crowding import crowd_weights
from osseo.surrogate.domain.structure import find_structure
from osseo.surrogate.domain.survey import survey
from osseo.surrogate.domain.territory import Territory, inside
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.thinning import thinned

from .interpolation import Axis, find_axes

DESIGNS, FEWEST_DESIGNS = 1024, 20


@dataclass(frozen=True, eq=False)
class Layout:
    axes: list[Axis]
    """Of the development cases"""
    territory: Territory
    designs: Columns
    """New designs in the territory, with levels as their positions"""
    even: bool
    """Whether the cases are evenly spread over continuous ranges, so that a held-out one lies in a hole"""
    weights: np.ndarray | None
    """If the development cases are crowded, how much of the territory each stands for"""

    @classmethod
    def of(cls, whole: Dataset, used: np.ndarray, seed: int) -> "Layout":
        """Return the layout of the cases in the mask. A grid is sought in all, as a sample of one looks like none.

        New designs for a sample are another sample. Otherwise they are cases, moved anywhere along a grid's axes.
        """
        inputs, random, data = whole.case_inputs, np.random.default_rng([seed, 8]), thinned(whole, used, seed)
        structure = find_structure(inputs, numeric(inputs, whole.columns))
        axes, territory = find_axes(whole, structure, used & ~whole.held_out), survey(data, structure.among(used), seed)
        names = {name for axis in axes if axis.crossed for name in axis.factor.names}
        if not data.sampled:
            names.update(structure.axes)
        gridded = [one for one in inputs if one.name in names and not (one.levels or one.discrete)]

        development = data.development()
        rows = random.integers(len(development), size=DESIGNS)
        columns = {name: values[rows] for name, values in development.columns.items()}
        if data.sampled:
            columns |= {one.name: one.at(random.random(DESIGNS)) for one in inputs}
            even = any(one.varies and not (one.levels or one.choices or one.whole) for one in inputs)
        else:
            even = not structure.blocks and any(not one.whole for one in gridded)
        designs = numeric(data.inputs, columns | {one.name: one.anywhere(random.random(DESIGNS)) for one in gridded})
        kept = inside(territory.outside(inputs, designs), DESIGNS)
        if kept.sum() >= FEWEST_DESIGNS:
            designs = {name: values[kept] for name, values in designs.items()}
        scattered = not (data.sampled or gridded or data.loads)
        return cls(axes, territory, designs, even, crowd_weights(development, territory, seed) if scattered else None)

    def among(self, mask: np.ndarray) -> "Layout":
        """Return the layout of some of the development cases."""
        axes = [replace(axis, node=axis.node[mask]) for axis in self.axes]
        weights = None if self.weights is None else self.weights[mask] / self.weights[mask].mean()
        return replace(self, axes=axes, weights=weights)

    @property
    def crossed(self) -> list[str]:
        """The inputs in which no held-out case has a new value."""
        return [name for axis in self.axes if axis.crossed for name in axis.factor.names]
