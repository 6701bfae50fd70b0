"""One output's whole route from inputs to prediction. Every step is fitted on training rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from osseo.surrogate.data import Columns, Dataset, Input, Target

from .predictors import Predictor

Array = np.ndarray

Method = Literal["physical", "paper"]
"""`physical` learns per unit load on one row per case, positive outputs on a log scale, and levels by
their magnitudes. `paper` learns raw outputs from every load level, with levels one-hot."""


def numeric(inputs: Sequence[Input], columns: Columns) -> dict[str, Array]:
    """The inputs' columns, with levels as their positions."""
    return {one.name: one.positions(columns[one.name]) if one.levels else columns[one.name] for one in inputs}


@dataclass(frozen=True, eq=False)
class Feature:
    """How one input becomes one or more standardised columns."""

    name: str
    table: Array | None = None
    """For levels, (levels, columns)"""
    log: bool = False
    mean: float = 0.0
    deviation: float = 1.0
    origin: float = 0.0

    def __call__(self, values: Array) -> Array:
        if self.table is not None:
            return self.table[values]
        return (((np.log(np.abs(values - self.origin)) if self.log else values) - self.mean) / self.deviation)[:, None]

    @classmethod
    def fit(cls, one: Input, values: Array, method: Method) -> "Feature":
        if one.levels and not (one.magnitudes and method == "physical"):
            alphabetical = sorted(np.unique(values), key=lambda position: one.levels[position])
            return cls(one.name, np.eye(len(one.levels))[:, alphabetical])
        log = one.log and method == "physical"
        raw = np.log(one.magnitudes)[values] if one.levels else np.log(np.abs(values - one.origin)) if log else values
        mean, deviation = float(raw.mean()), float(raw.std()) if np.ptp(raw) else 1.0
        if one.levels:
            return cls(one.name, ((np.log(one.magnitudes) - mean) / deviation)[:, None])
        return cls(one.name, None, log, mean, deviation, one.origin)


@dataclass(frozen=True)
class Transform:
    """Between an output and what is learned of it."""

    scale: str | None = None
    load_power: int = 0
    log: bool = False

    @classmethod
    def choose(cls, data: Dataset, target: Target, method: Method) -> "Transform":
        if method == "paper":
            return cls()
        log = bool((data.columns[target.name] > 0).all())
        return cls(data.scale, target.load_power, log) if data.scale and target.load_power is not None else cls(log=log)

    def forward(self, values: Array, columns: Columns) -> Array:
        per_load = values / columns[self.scale] ** self.load_power if self.scale else values
        return np.log(per_load) if self.log else per_load

    def back(self, learned: Array, columns: Columns) -> Array:
        per_load = np.exp(learned) if self.log else learned
        return per_load * columns[self.scale] ** self.load_power if self.scale else per_load


@dataclass(frozen=True, eq=False)
class Pipeline:
    learner: str
    features: tuple[Feature, ...]
    transform: Transform
    predictor: Predictor

    def learned(self, numbers: Mapping[str, Array]) -> Array:
        """The prediction on the scale that was learned. `numbers` comes from `numeric`."""
        return self.predictor(encode(self.features, numbers))

    def __call__(self, numbers: Mapping[str, Array]) -> Array:
        return self.transform.back(self.learned(numbers), numbers)


def encode(features: Sequence[Feature], numbers: Mapping[str, Array]) -> Array:
    """(rows, columns)"""
    return np.concatenate([feature(numbers[feature.name]) for feature in features], axis=1)
