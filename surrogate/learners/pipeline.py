"""A pipeline is one output's whole route from the inputs to a prediction.

The inputs are encoded as features, a predictor maps those to the *learned scale*, and a transform takes that back to
the output's unit. Every step is fitted on training rows alone. The fields of these classes are saved under their names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from osseo.surrogate.data import Columns, Dataset, Input, Target

from .predictors import Predictor

Array = np.ndarray

Method = Literal["physical", "paper"]
"""How outputs are learned.

`physical` learns them per unit load from one row per case, positive ones as logarithms, and levels by their magnitudes.
`paper` learns them as they are from every load level, with levels one-hot.
"""


def numeric(inputs: Sequence[Input], columns: Columns) -> dict[str, Array]:
    """Return the inputs' columns as numbers, in which each level is replaced by its position."""
    numbers = {}
    for parameter in inputs:
        values = columns[parameter.name]
        numbers[parameter.name] = parameter.positions(values) if parameter.levels else values
    return numbers


@dataclass(frozen=True, eq=False)
class Feature:
    """The encoding of one input as one standardised column, or as several one-hot columns."""

    name: str
    table: Array | None = None
    """For an input with levels, the (levels, columns) encoding of each level."""
    log: bool = False
    """Whether a number is replaced by the logarithm of its distance from `origin` before it is standardised."""
    mean: float = 0.0
    deviation: float = 1.0
    origin: float = 0.0

    @property
    def width(self) -> int:
        """The number of its columns."""
        return 1 if self.table is None else self.table.shape[1]

    def __call__(self, numbers: Array) -> Array:
        """Return the (rows, width) columns for the input's (rows,) numbers."""
        if self.table is not None:
            return self.table[numbers]
        if self.log:
            numbers = _log_distance(numbers, self.origin)
        return ((numbers - self.mean) / self.deviation)[:, None]

    @classmethod
    def fit(cls, parameter: Input, numbers: Array, method: Method) -> "Feature":
        """Return the encoding of an input, given its numbers in the training rows."""
        physical = method == "physical"
        if not parameter.levels:
            log = parameter.log and physical
            mean, deviation = _mean_and_deviation(_log_distance(numbers, parameter.origin) if log else numbers)
            return cls(parameter.name, None, log, mean, deviation, parameter.origin)
        if parameter.magnitudes and physical:
            logarithms = np.log(parameter.magnitudes)
            mean, deviation = _mean_and_deviation(logarithms[numbers])
            return cls(parameter.name, ((logarithms - mean) / deviation)[:, None])
        # As in scikit-learn's one-hot encoding, the levels that occur get a column each, in alphabetical order.
        alphabetical = sorted(np.unique(numbers), key=lambda position: parameter.levels[position])
        return cls(parameter.name, np.eye(len(parameter.levels))[:, alphabetical])


def _log_distance(numbers: Array, origin: float) -> Array:
    return np.log(np.abs(numbers - origin))


def _mean_and_deviation(values: Array) -> tuple[float, float]:
    """Return the mean and the standard deviation, with a deviation of one for values that are all equal."""
    deviation = float(values.std()) if np.ptp(values) else 1.0
    return float(values.mean()), deviation


def encode(features: Sequence[Feature], numbers: Columns) -> Array:
    """Return the (rows, columns) matrix that a predictor takes. `numbers` comes from `numeric`."""
    return np.concatenate([feature(numbers[feature.name]) for feature in features], axis=1)


@dataclass(frozen=True)
class Transform:
    """The map between an output and its learned scale: a division by a power of the load, and then a logarithm."""

    scale: str | None = None
    """The input that multiplies the load, if the output is learned per unit load."""
    load_power: int = 0
    log: bool = False

    @classmethod
    def choose(cls, data: Dataset, output: Target, method: Method) -> "Transform":
        """Return the transform that the method gives to this output of the data."""
        if method == "paper":
            return cls()
        positive = bool((data.columns[output.name] > 0).all())
        if data.scale and output.load_power is not None:
            return cls(data.scale, output.load_power, positive)
        return cls(log=positive)

    def forward(self, values: Array, columns: Columns) -> Array:
        """Return the output's values on the learned scale. `columns` supplies the load."""
        per_load = values / columns[self.scale] ** self.load_power if self.scale else values
        return np.log(per_load) if self.log else per_load

    def back(self, learned: Array, columns: Columns) -> Array:
        """Return values on the learned scale in the output's unit again."""
        per_load = np.exp(learned) if self.log else learned
        return per_load * columns[self.scale] ** self.load_power if self.scale else per_load


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The fitted model of one output."""

    learner: str
    """The name of the regressor that the predictor comes from."""
    features: tuple[Feature, ...]
    transform: Transform
    predictor: Predictor

    def learned(self, numbers: Columns) -> Array:
        """Return the (rows,) predictions on the learned scale. `numbers` comes from `numeric`."""
        return self.predictor(encode(self.features, numbers))

    def __call__(self, numbers: Columns) -> Array:
        """Return the (rows,) predictions in the output's unit."""
        return self.transform.back(self.learned(numbers), numbers)
