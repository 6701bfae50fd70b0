"""A recipe fits one learner to one output, and tries the result on rows that it has not seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from osseo.surrogate.data import Dataset, Target

from .pipeline import Feature, Method, Pipeline, Transform, encode, numeric


class Matrices(NamedTuple):
    """A dataset as a learner sees it."""

    features: tuple[Feature, ...]
    x: np.ndarray
    """(rows, columns) the encoded inputs."""
    y: np.ndarray
    """(rows,) the output on the learned scale."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything that a fit needs other than its rows."""

    output: Target
    learner: str
    method: Method
    transform: Transform
    seed: int

    @classmethod
    def of(cls, data: Dataset, output: Target, learner: str, method: Method, seed: int) -> "Recipe":
        """Return the recipe with the transform that the method chooses for this output of the data."""
        return cls(output, learner, method, Transform.choose(data, output, method), seed)

    def rows(self, data: Dataset) -> Dataset:
        """Return the rows that are learned: one per case if the transform accounts for the load, else one per load."""
        return data if self.transform.scale else data.expanded()

    def per_row(self, data: Dataset, values: np.ndarray) -> np.ndarray:
        """Return one value for each of the learned `rows`, from one value for each case."""
        return values if self.transform.scale else data.expand(values)

    def matrices(self, data: Dataset) -> Matrices:
        """Fit the features to the data, and return them with the encoded rows."""
        rows = self.rows(data)
        numbers = numeric(rows.inputs, rows.columns)
        used = [parameter for parameter in rows.inputs if parameter.name != self.transform.scale]
        if self.method == "physical":
            varied = [parameter for parameter in used if np.ptp(numbers[parameter.name])]
            used = varied or used[:1]  # A learner needs at least one column.
        features = tuple(Feature.fit(parameter, numbers[parameter.name], self.method) for parameter in used)
        y = self.transform.forward(rows.columns[self.output.name], numbers)
        return Matrices(features, encode(features, numbers), y)

    def fit(self, data: Dataset) -> Pipeline:
        """Return the pipeline fitted to the data."""
        from .catalogue import BY_METHOD  # It needs SciPy, which only the fitting process should wait for.

        features, x, y = self.matrices(data)
        learn = BY_METHOD[self.method][self.learner]
        return Pipeline(self.learner, features, self.transform, learn(x, y, self.seed))

    def errors(self, pipeline: Pipeline, data: Dataset) -> np.ndarray:
        """Return the pipeline's absolute error on the learned scale, for each of the learned `rows`."""
        rows = self.rows(data)
        numbers = numeric(rows.inputs, rows.columns)
        return np.abs(pipeline.learned(numbers) - self.transform.forward(rows.columns[self.output.name], numbers))

    def predict(self, pipeline: Pipeline, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Return the solved and the predicted values of the output, at every load level of the data."""
        rows = self.rows(data)
        power = self.output.load_power
        predicted = pipeline(numeric(rows.inputs, rows.columns))
        return rows.expand(rows.columns[self.output.name], power), rows.expand(predicted, power)
