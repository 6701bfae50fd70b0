"""Trend validity: whether predictions rise or fall steadily along one input, and keep their sign."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from osseo.errors import InputError
from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.settings import TrendSettings

POINTS, ANCHORS = 8, 5
MOST_DESIGNS = 100_000


@dataclass(frozen=True, eq=False)
class Trend:
    """Designs on lines along one input, line after line."""

    along: str
    designs: Columns
    points: int

    @classmethod
    def of(cls, development: Dataset, settings: TrendSettings) -> "Trend":
        """Inputs that the settings do not list come from the first few cases, and `along` from its range."""
        along = development.input(settings.along)
        if along.levels or not along.varies:
            raise InputError(f"a trend runs along a number that varies, and {along.name} is not one")
        given = {
            (one := development.input(name)).name: one.checked(values) for name, values in settings.designs.items()
        }
        line = np.unique(given.pop(along.name, np.linspace(*along.limits, POINTS)))
        if len(line) < 2:
            raise InputError(f"a trend needs at least two values of {along.name}")
        if np.prod([len(values) for values in (line, *given.values())], dtype=float) > MOST_DESIGNS:
            raise InputError(f"surrogate.trend.designs gives more than {MOST_DESIGNS:,} designs")
        rest = {
            one.name: development.columns[one.name]
            for one in development.inputs
            if one.name not in (*given, along.name)
        }
        table = pd.DataFrame(rest).drop_duplicates().head(ANCHORS) if rest else pd.DataFrame(index=[0])
        for name, values in (given | {along.name: line}).items():
            table = table.merge(pd.DataFrame({name: values}), "cross")
        designs = {one.name: table[one.name].to_numpy(object if one.levels else float) for one in development.inputs}
        return cls(along.name, designs, len(line))

    def monotone(self, predicted: np.ndarray) -> bool:
        """Strictly, on every line."""
        steps = np.diff(predicted.reshape(-1, self.points))
        return bool(((steps > 0).all(axis=1) | (steps < 0).all(axis=1)).all())


def wrongly_negative(predicted: np.ndarray, seen: np.ndarray) -> bool:
    return bool(predicted.min() < 0 <= seen.min())
