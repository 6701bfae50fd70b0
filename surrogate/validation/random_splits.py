"""This module repeats the hip-stem paper's protocol: six regressors with default settings, on seeded 70/30 splits.

Osseo's Gaussian process is tried on the same splits. The protocol's scaling sees the validation rows, and its splits
take in the held-out cases, so nothing about the saved surrogate is chosen by it.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from osseo.errors import InputError
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import numeric

from .trend import Trend, wrongly_negative

PAPER_REGRESSORS = ("decision-tree", "linear", "ridge", "lasso", "elastic-net", "mlp")
OSSEO_REGRESSOR = "gaussian-process"
MODELS = (*PAPER_REGRESSORS, OSSEO_REGRESSOR)
SCALED_RANGE = (0.1, 1)
"""The paper scales every input and output to this range."""
VALIDATION_SHARE = 0.3
FEWEST_ROWS = 5
"""An extrapolation needs this many rows to learn from."""

Predict = Callable[[Columns], np.ndarray]
"""A function from designs to (designs, outputs) values in the outputs' own units."""
Fit = Callable[[np.ndarray], Predict]
"""A function that fits a model to the rows at these positions."""


def compare(data: Dataset, trend: Trend | None, seeds: int, executor: Executor) -> pd.DataFrame:
    """Return a row for each model and seed. Its errors are those of the scaled outputs, averaged over the outputs.

    The columns `solved`, `predicted` and `extrapolated` hold flattened (rows, outputs) arrays. `scores`,
    `validation_rows` and `trend_rows` turn this table into plain ones.
    """
    tasks = list(product(MODELS, range(seeds)))
    return pd.DataFrame(executor.map(partial(_try_split, data.expanded(), trend), *zip(*tasks, strict=True)))


def scores(results: pd.DataFrame) -> pd.DataFrame:
    """Return the table from `compare` without its arrays."""
    return results.drop(columns=["solved", "predicted", "extrapolated"], errors="ignore")


def validation_rows(results: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return the solved and predicted value for each model, seed, validation row and output."""
    return _unpacked(results, ["solved", "predicted"], data.output_names)


def trend_rows(results: pd.DataFrame, data: Dataset, trend: Trend) -> pd.DataFrame:
    """Return the prediction for each model, seed, design of the trend and output. `line` names the other inputs."""
    others = [parameter.name for parameter in data.inputs if parameter.varies and parameter.name != trend.along]
    values = trend.designs[trend.along]
    lines = [", ".join(f"{name} {trend.designs[name][row]}" for name in others) for row in range(len(values))]
    table = _unpacked(results, ["extrapolated"], data.output_names)
    design = np.arange(len(table)) // len(data.targets) % len(values)
    return table.assign(line=np.array(lines)[design], input=trend.along, value=values[design])


def _unpacked(results: pd.DataFrame, columns: list[str], outputs: Sequence[str]) -> pd.DataFrame:
    """Return a row for each entry of the arrays in these columns, with its model, seed and output."""
    table = results[["model", "seed", *columns]].explode(columns, ignore_index=True)
    return table.astype(dict.fromkeys(columns, float)).assign(output=np.resize(outputs, len(table)))


def extrapolate(data: Dataset, condition: str, executor: Executor) -> pd.DataFrame:
    """Return what each model predicts for the rows that meet the condition, when it is fitted to the others."""
    constraint = Constraint.parse(condition)
    parameter = data.input(constraint.name)
    if parameter.levels:
        raise InputError(f"analysis.extrapolate needs a numeric input, and {parameter.name} is not one")
    rows = data.expanded()
    meets = constraint.excess(rows.columns[parameter.name]) == 0
    if not meets.any() or (~meets).sum() < FEWEST_ROWS:
        raise InputError(f"analysis.extrapolate needs cases with {condition}, and at least {FEWEST_ROWS} without")
    unseen = rows[meets]
    solved = _output_matrix(unseen).ravel()
    outputs = np.resize(data.output_names, len(solved))
    predictions = executor.map(partial(_fit_and_predict, rows[~meets], unseen.columns), MODELS)
    return pd.concat(
        pd.DataFrame({"model": model, "output": outputs, "solved": solved, "predicted": predicted.ravel()})
        for model, predicted in zip(MODELS, predictions, strict=True)
    )


def _fit_and_predict(seen: Dataset, designs: Columns, model: str) -> np.ndarray:
    fit = _prepare(model, seen, None, 0, np.random.RandomState(0))
    predict = fit(np.arange(len(seen)))
    return predict(designs)


def _output_matrix(data: Dataset) -> np.ndarray:
    """Return the (rows, outputs) solved values."""
    return np.column_stack([data.columns[name] for name in data.output_names])


def _try_split(data: Dataset, trend: Trend | None, model: str, seed: int) -> dict[str, object]:
    """Return one row of the table of `compare`."""
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import MinMaxScaler

    # The published figures come out only if the split and then the regressor draw from one stream.
    stream = np.random.RandomState(seed)
    group, names = pd.factorize(data.groups)
    train_groups, test_groups = train_test_split(np.arange(len(names)), test_size=VALIDATION_SHARE, random_state=stream)
    train = np.concatenate([np.flatnonzero(group == number) for number in train_groups])
    test = np.concatenate([np.flatnonzero(group == number) for number in test_groups])
    fit = _prepare(model, data, trend, seed, stream)

    started = time.perf_counter()
    predict = fit(train)
    fitted = time.perf_counter()
    predicted = predict({name: values[test] for name, values in data.columns.items()})
    validated = time.perf_counter()

    solved = _output_matrix(data)
    scaler = MinMaxScaler(SCALED_RANGE).fit(solved)
    scaled = scaler.transform(solved[test])
    errors = scaler.transform(predicted) - scaled
    record = {
        "model": model,
        "seed": seed,
        "rmse": np.sqrt(np.mean(errors**2)),
        "mape": 100 * np.mean(np.abs(errors) / scaled),
        "fit_seconds": fitted - started,
        "validation_seconds": validated - fitted,
        "solved": solved[test].ravel(),
        "predicted": predicted.ravel(),
    }
    if trend:
        started = time.perf_counter()
        on_lines = predict(trend.designs)
        record |= {
            "trend_seconds": time.perf_counter() - started,
            "monotone": int(all(map(trend.monotone, on_lines.T))),
            "negative": int(any(map(wrongly_negative, on_lines.T, solved.T))),
            "extrapolated": on_lines.ravel(),
        }
    return record


def _prepare(model: str, data: Dataset, trend: Trend | None, seed: int, stream: np.random.RandomState) -> Fit:
    """Return the function that fits one of the `MODELS`. What is done before that is not timed."""
    if model == OSSEO_REGRESSOR:
        return partial(_fit_osseo_regressor, data, seed)
    return _prepare_paper_regressor(model, data, trend, stream)


def _fit_osseo_regressor(data: Dataset, seed: int, rows: np.ndarray) -> Predict:
    seen = data[np.isin(np.arange(len(data)), rows)]
    pipelines = [Recipe.of(seen, output, OSSEO_REGRESSOR, "physical", seed).fit(seen) for output in data.targets]

    def predict(designs: Columns) -> np.ndarray:
        numbers = numeric(data.inputs, designs)
        return np.column_stack([pipeline(numbers) for pipeline in pipelines])

    return predict


def _prepare_paper_regressor(model: str, data: Dataset, trend: Trend | None, stream: np.random.RandomState) -> Fit:
    from sklearn import linear_model, neural_network, preprocessing, tree

    regressor = {
        "decision-tree": tree.DecisionTreeRegressor(random_state=stream),
        "linear": linear_model.LinearRegression(),
        "ridge": linear_model.Ridge(),
        "lasso": linear_model.Lasso(),
        "elastic-net": linear_model.ElasticNet(),
        "mlp": neural_network.MLPRegressor(random_state=stream),
    }[model]
    x = _input_matrix(data, data.columns)
    y = _output_matrix(data)
    # The published figures come out only if the inputs' scaler also sees the new designs.
    scaled_together = np.vstack([x, _input_matrix(data, trend.designs)]) if trend else x
    input_scaler = preprocessing.MinMaxScaler(SCALED_RANGE).fit(scaled_together)
    output_scaler = preprocessing.MinMaxScaler(SCALED_RANGE).fit(y)

    def predict(designs: Columns) -> np.ndarray:
        scaled = regressor.predict(input_scaler.transform(_input_matrix(data, designs)))
        return output_scaler.inverse_transform(scaled.reshape(-1, y.shape[1]))

    def fit(rows: np.ndarray) -> Predict:
        with warnings.catch_warnings(action="ignore"):  # The network warns that its default 200 steps are too few.
            regressor.fit(input_scaler.transform(x)[rows], output_scaler.transform(y)[rows])
        return predict

    return fit


def _input_matrix(data: Dataset, designs: Columns) -> np.ndarray:
    """Return the designs as (designs, columns), with the levels of the data's inputs one-hot."""
    columns = []
    for parameter in data.inputs:
        values = designs[parameter.name]
        columns.append(values[:, None] == parameter.levels if parameter.levels else values)
    return np.column_stack(columns)
