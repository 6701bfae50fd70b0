"""Fitting one learner to one output, and trying it on rows that it has not seen."""

from dataclasses import dataclass

import numpy as np

from osseo.surrogate.data import Dataset, Target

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

    def matrices(self, data: Dataset) -> tuple[tuple[Feature, ...], np.ndarray, np.ndarray]:
        """The features fitted to the data, and the data as a learner sees it: (rows, columns) and (rows,)."""
        rows = self.rows(data)
        numbers = numeric(rows.inputs, rows.columns)
        used = [one for one in rows.inputs if one.name != self.transform.scale]
        if self.method == "physical":
            used = [one for one in used if np.ptp(numbers[one.name])] or used[:1]
        features = tuple(Feature.fit(one, numbers[one.name], self.method) for one in used)
        return features, encode(features, numbers), self.transform.forward(rows.columns[self.target.name], numbers)

    def fit(self, data: Dataset) -> Pipeline:
        from .catalogue import BY_METHOD  # it needs SciPy, which only the fitting process should wait for

        features, x, y = self.matrices(data)
        return Pipeline(self.learner, features, self.transform, BY_METHOD[self.method][self.learner](x, y, self.seed))

    def errors(self, pipeline: Pipeline, data: Dataset) -> np.ndarray:
        """Return the absolute errors on the learned scale, of the rows as they are learned."""
        rows = self.rows(data)
        numbers = numeric(rows.inputs, rows.columns)
        return np.abs(pipeline.learned(numbers) - self.transform.forward(rows.columns[self.target.name], numbers))

    def predict(self, pipeline: Pipeline, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Observed and predicted values at every load level."""
        rows, power = self.rows(data), self.target.load_power
        predicted = pipeline(numeric(rows.inputs, rows.columns))
        return rows.expand(rows.columns[self.target.name], power), rows.expand(predicted, power)
