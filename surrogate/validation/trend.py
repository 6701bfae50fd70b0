"""A trend checks whether a model's predictions rise or fall steadily along one input, and keep their sign."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from osseo.errors import InputError
from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.settings import TrendSettings

POINTS = 8
"""A line has this many designs, unless the settings give its values."""
ANCHORS = 5
"""The inputs that the settings do not list take their values from this many distinct cases."""
MOST_DESIGNS = 100_000


@dataclass(frozen=True, eq=False)
class Trend:
    """Lines of designs along one input, on which a model's predictions are checked."""

    along: str
    designs: Columns
    """The designs, line after line."""
    points: int
    """The number of designs on each line."""

    @classmethod
    def of(cls, development: Dataset, settings: TrendSettings) -> "Trend":
        """Return the lines through every combination of the values that the settings list.

        Inputs that they do not list come from the first few cases, and `along` from its range.
        """
        along = development.input(settings.along)
        if along.levels or not along.varies:
            raise InputError(f"a trend runs along a number that varies, and {along.name} is not one")
        given = {}
        for name, values in settings.designs.items():
            parameter = development.input(name)
            given[parameter.name] = parameter.checked(values)
        line = np.unique(given.pop(along.name, np.linspace(*along.limits, POINTS)))
        if len(line) < 2:
            raise InputError(f"a trend needs at least two values of {along.name}")
        given[along.name] = line  # As the last input, it changes fastest.
        if np.prod([len(values) for values in given.values()], dtype=float) > MOST_DESIGNS:
            raise InputError(f"surrogate.trend.designs gives more than {MOST_DESIGNS:,} designs")

        unlisted = [parameter.name for parameter in development.inputs if parameter.name not in given]
        if unlisted:
            table = pd.DataFrame({name: development.columns[name] for name in unlisted}).drop_duplicates().head(ANCHORS)
        else:
            table = pd.DataFrame(index=[0])
        for name, column in given.items():
            table = table.merge(pd.DataFrame({name: column}), "cross")
        designs = {parameter.name: table[parameter.name].to_numpy(parameter.dtype) for parameter in development.inputs}
        return cls(along.name, designs, len(line))

    def monotone(self, predicted: np.ndarray) -> bool:
        """Return whether the predictions for the designs rise strictly or fall strictly, on every line."""
        steps = np.diff(predicted.reshape(-1, self.points))
        rising = (steps > 0).all(axis=1)
        falling = (steps < 0).all(axis=1)
        return bool((rising | falling).all())


def wrongly_negative(predicted: np.ndarray, seen: np.ndarray) -> bool:
    """Return whether a prediction is negative although no value that was seen is."""
    return bool(predicted.min() < 0 <= seen.min())
