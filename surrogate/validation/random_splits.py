"""The hip-stem paper's protocol: six default regressors on seeded 70/30 splits, with ours beside them.

Its scaling sees the validation rows and its splits take in our hold-out, so nothing is chosen by it.
"""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from osseo.errors import InputError
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.data import Columns, Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import Transform, numeric

from .trend import Trend, wrongly_negative

REGRESSORS = ("decision-tree", "linear", "ridge", "lasso", "elastic-net", "mlp")
OURS = "gaussian-process"
SCALE = (0.1, 1)
FEWEST_ROWS = 5

Predict = Callable[[Columns], np.ndarray]
"""From designs to outputs in their own units, (designs, outputs)"""


def compare(data: Dataset, trend: Trend | None, seeds: int, executor: Executor) -> pd.DataFrame:
    """One row per model and seed. Errors are on the scaled outputs, averaged over them.

    `solved`, `predicted` and `extrapolated` are flat (rows × outputs) lists, for `predictions`.
    """
    tasks = list(product((*REGRESSORS, OURS), range(seeds)))
    return pd.DataFrame(executor.map(partial(_try, data.expanded(), trend), *zip(*tasks, strict=True)))


def extrapolate(data: Dataset, condition: str, executor: Executor) -> pd.DataFrame:
    """What each model predicts for the rows that meet the condition, when it is trained on the others."""
    rows, beyond = data.expanded(), Constraint.parse(condition)
    if (one := data.input(beyond.name)).levels:
        raise InputError(f"analysis.extrapolate needs a numeric input, and {one.name} is not one")
    mask = beyond.excess(rows.columns[one.name]) == 0
    if not mask.any() or (~mask).sum() < FEWEST_ROWS:
        raise InputError(f"analysis.extrapolate needs cases with {condition}, and at least {FEWEST_ROWS} without")
    models, outputs = (*REGRESSORS, OURS), [target.name for target in data.targets]
    return pd.concat(
        pd.DataFrame(
            {
                "model": model,
                "output": np.resize(outputs, predicted.size),
                "solved": _solved(rows[mask]).ravel(),
                "predicted": predicted.ravel(),
            }
        )
        for model, predicted in zip(
            models, executor.map(partial(_beyond, rows[~mask], rows[mask].columns), models), strict=True
        )
    )


def _beyond(seen: Dataset, designs: Columns, model: str) -> np.ndarray:
    fit = (
        partial(_ours, seen, 0)
        if model == OURS
        else _theirs(seen, None, model, np.random.RandomState(0), _solved(seen))
    )
    return fit(np.arange(len(seen)))(designs)


def _solved(data: Dataset) -> np.ndarray:
    return np.column_stack([data.columns[target.name] for target in data.targets])


def predictions(results: pd.DataFrame, data: Dataset, trend: Trend | None) -> dict[str, pd.DataFrame]:
    """The scores alone, the validation rows' predictions, and those on the trend's designs."""
    lists, outputs = ["solved", "predicted", "extrapolated"], [target.name for target in data.targets]

    def long(*names: str) -> pd.DataFrame:
        table = (
            results[["model", "seed", *names]]
            .explode(list(names), ignore_index=True)
            .astype(dict.fromkeys(names, float))
        )
        return table.assign(output=np.resize(outputs, len(table)))

    tables = {
        "split_scores": results.drop(columns=lists, errors="ignore"),
        "split_validation": long("solved", "predicted"),
    }
    if trend:
        others = [one.name for one in data.inputs if one.name != trend.along and one.varies]
        lines = [
            ", ".join(f"{name} {trend.designs[name][row]}" for name in others)
            for row in range(len(trend.designs[trend.along]))
        ]
        table = long("extrapolated")
        design = np.arange(len(table)) // len(outputs) % len(lines)
        tables["split_trends"] = table.assign(
            line=np.array(lines)[design], input=trend.along, value=trend.designs[trend.along][design]
        )
    return tables


def _try(data: Dataset, trend: Trend | None, model: str, seed: int) -> dict[str, object]:
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import MinMaxScaler

    stream, number = np.random.RandomState(seed), pd.factorize(data.groups)[0]
    train, test = (
        np.concatenate([np.flatnonzero(number == group) for group in groups])
        for groups in train_test_split(np.arange(number.max() + 1), test_size=0.3, random_state=stream)
    )
    solved = _solved(data)
    scaler = MinMaxScaler(SCALE).fit(solved)
    fit = partial(_ours, data, seed) if model == OURS else _theirs(data, trend, model, stream, solved)
    start = time.perf_counter()
    predict = fit(train)
    fitted = time.perf_counter()
    predicted = predict({name: values[test] for name, values in data.columns.items()})
    validated = time.perf_counter()
    errors = scaler.transform(predicted) - scaler.transform(solved[test])
    record = {
        "model": model,
        "seed": seed,
        "rmse": np.sqrt(np.mean(errors**2)),
        "mape": 100 * np.mean(np.abs(errors) / scaler.transform(solved[test])),
        "fit_seconds": fitted - start,
        "validation_seconds": validated - fitted,
        "solved": solved[test].ravel(),
        "predicted": predicted.ravel(),
    }
    if trend:
        start, new = time.perf_counter(), predict(trend.designs)
        record |= {
            "trend_seconds": time.perf_counter() - start,
            "monotone": int(all(map(trend.monotone, new.T))),
            "negative": int(any(map(wrongly_negative, new.T, solved.T))),
            "extrapolated": new.ravel(),
        }
    return record


def _ours(data: Dataset, seed: int, rows: np.ndarray) -> Predict:
    seen = data[np.isin(np.arange(len(data)), rows)]
    pipelines = [
        Recipe(one, OURS, "physical", Transform.choose(seen, one, "physical"), seed).fit(seen) for one in data.targets
    ]
    return lambda designs: np.column_stack([pipeline(numeric(data.inputs, designs)) for pipeline in pipelines])


def _theirs(
    data: Dataset, trend: Trend | None, model: str, stream: np.random.RandomState, solved: np.ndarray
) -> Callable[[np.ndarray], Predict]:
    from sklearn import linear_model, neural_network, preprocessing, tree

    def matrix(designs: Columns) -> np.ndarray:
        return np.column_stack(
            [designs[one.name][:, None] == one.levels if one.levels else designs[one.name] for one in data.inputs]
        )

    regressor = {
        "decision-tree": tree.DecisionTreeRegressor(random_state=stream),
        "linear": linear_model.LinearRegression(),
        "ridge": linear_model.Ridge(),
        "lasso": linear_model.Lasso(),
        "elastic-net": linear_model.ElasticNet(),
        "mlp": neural_network.MLPRegressor(random_state=stream),
    }[model]
    # The published figures come out only if the inputs' scaler also sees the new designs.
    inputs = preprocessing.MinMaxScaler(SCALE).fit(
        np.vstack([matrix(data.columns), *([matrix(trend.designs)] if trend else [])])
    )
    outputs = preprocessing.MinMaxScaler(SCALE).fit(solved)

    def fit(rows: np.ndarray) -> Predict:
        with warnings.catch_warnings(action="ignore"):  # that the network's default 200 steps are too few
            regressor.fit(inputs.transform(matrix(data.columns))[rows], outputs.transform(solved)[rows])
        return lambda designs: outputs.inverse_transform(
            regressor.predict(inputs.transform(matrix(designs))).reshape(-1, solved.shape[1])
        )

    return fit
