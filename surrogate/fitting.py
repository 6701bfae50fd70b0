"""Fitting one learner to one output, and trying it on rows that it has not seen."""

from dataclasses import dataclass

import numpy as np

from .data import Dataset, Target
from .pipeline import Feature, Method, Pipeline, Transform, encode, numeric


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that a fit needs besides its rows."""

    target: Target
    learner: str
    method: Method
    transform: Transform
    seed: int

    def rows(self, data: Dataset) -> Dataset:
        """The rows as they are learned: load levels are left out where the transform accounts for them."""
        return data if self.transform.scale else data.expanded()

    def features(self, rows: Dataset) -> tuple[Feature, ...]:
        used = [one for one in rows.inputs if one.name != self.transform.scale]
        if self.method == "physical":
            used = [one for one in used if (rows.columns[one.name] != rows.columns[one.name][0]).any()] or used[:1]
        numbers = numeric(used, rows.columns)
        return tuple(Feature.fit(one, numbers[one.name], self.method) for one in used)

    def fit(self, data: Dataset) -> Pipeline:
        from .learners import LEARNERS  # seconds of imports, which only the fitting process needs

        rows = self.rows(data)
        features, numbers = self.features(rows), numeric(rows.inputs, rows.columns)
        learned = self.transform.forward(rows.columns[self.target.name], numbers)
        predictor = LEARNERS[self.learner](encode(features, numbers), learned, self.seed)
        return Pipeline(self.learner, features, self.transform, predictor)

    def predict(self, pipeline: Pipeline, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Observed and predicted values at every load level."""
        rows, power = self.rows(data), self.target.load_power
        predicted = pipeline(numeric(rows.inputs, rows.columns))
        return rows.expand(rows.columns[self.target.name], power), rows.expand(predicted, power)
