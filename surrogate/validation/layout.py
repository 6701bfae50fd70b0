"""A layout is what the inputs alone say about a table of cases: its grid, its territory, and what a new design is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from osseo.surrogate.data import Columns, Dataset, Input
from osseo.surrogate.domain.crowding import crowd_weights
from osseo.surrogate.domain.structure import find_structure
from osseo.surrogate.domain.survey import survey
from osseo.surrogate.domain.territory import Territory, inside
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.thinning import thinned

from .interpolation import Axis, find_axes

DESIGNS = 1024
"""This many new designs are drawn."""
FEWEST_DESIGNS = 20
"""Those outside the territory are dropped, unless that would leave fewer than this."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The arrangement of the cases, which decides how their errors are carried over to new designs."""

    axes: list[Axis]
    """The factors whose nodes the development cases share."""
    territory: Territory
    designs: Columns
    """New designs in the territory, with levels as their positions."""
    even: bool
    """Whether the cases are evenly spread over continuous ranges, so that a held-out one lies in a hole."""
    weights: np.ndarray | None
    """If the development cases are crowded, how much of the territory each stands for."""

    @classmethod
    def of(cls, all_cases: Dataset, used: np.ndarray, seed: int) -> "Layout":
        """Return the layout of the cases in the mask. A grid is sought in all, as a sample of one looks like none."""
        inputs = all_cases.case_inputs
        data = thinned(all_cases, used, seed)
        development = data.development()
        structure = find_structure(inputs, numeric(inputs, all_cases.columns))
        axes = find_axes(all_cases, structure, used & ~all_cases.held_out)
        territory = survey(data, structure.among(used), seed)

        grid_names = set(_crossed_names(axes))
        if not data.sampled:
            grid_names.update(structure.axes)
        gridded = [parameter for parameter in inputs if parameter.name in grid_names and not parameter.categorical]
        if data.sampled:
            even = any(_is_continuous(parameter) for parameter in inputs)
        else:
            even = not structure.blocks and any(not parameter.whole for parameter in gridded)
        may_crowd = not (data.sampled or gridded or data.loads)
        weights = crowd_weights(development, territory, seed) if may_crowd else None
        return cls(axes, territory, _new_designs(development, gridded, territory, seed), even, weights)

    def among(self, mask: np.ndarray) -> "Layout":
        """Return the layout of those development cases that are in the mask."""
        axes = [replace(axis, node=axis.node[mask]) for axis in self.axes]
        weights = None if self.weights is None else self.weights[mask] / self.weights[mask].mean()
        return replace(self, axes=axes, weights=weights)

    @property
    def crossed(self) -> list[str]:
        """The inputs in which no held-out case has a new value."""
        return _crossed_names(self.axes)


def _crossed_names(axes: Sequence[Axis]) -> list[str]:
    return [name for axis in axes if axis.crossed for name in axis.factor.names]


def _is_continuous(parameter: Input) -> bool:
    return parameter.varies and not (parameter.levels or parameter.choices or parameter.whole)


def _new_designs(development: Dataset, gridded: Sequence[Input], territory: Territory, seed: int) -> Columns:
    """Return designs such as a user would ask about, with levels as their positions.

    For a sample they are another sample, and otherwise random cases. Either way, they lie anywhere along a grid's axes.
    """
    random = np.random.default_rng([seed, 8])
    rows = random.integers(len(development), size=DESIGNS)
    columns = {name: values[rows] for name, values in development.columns.items()}
    if development.sampled:
        columns |= {parameter.name: parameter.at(random.random(DESIGNS)) for parameter in development.case_inputs}
    columns |= {parameter.name: parameter.anywhere(random.random(DESIGNS)) for parameter in gridded}
    designs = numeric(development.inputs, columns)
    is_inside = inside(territory.outside(development.case_inputs, designs), DESIGNS)
    if is_inside.sum() < FEWEST_DESIGNS:
        return designs
    return {name: values[is_inside] for name, values in designs.items()}
