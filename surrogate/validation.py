"""Repeated grouped cross-validation on the development pool, and the choice that follows from it."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import pandas as pd

from .data import Dataset
from .fitting import Recipe
from .metrics import METRICS, score
from .pipeline import numeric
from .settings import SurrogateSettings
from .splits import grouped_folds

RACING_ROWS = 300
"""With more cases than this, clearly beaten learners are dropped after a few folds."""
RACING_FOLDS, RACING_SAMPLE, BEATEN = 2, 3000, 1.5
ERROR_LEVELS = (np.arange(200) + 0.5) / 200


def cross_validate(
    data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor
) -> pd.DataFrame:
    """One row per output, model and fold, with its scores. All models meet the same folds.

    `errors` holds evenly spaced quantiles of the absolute error on the learned scale, each group
    counting equally, and `groups` the number of groups validated.
    """
    masks = grouped_folds(data.groups, min(settings.folds, len(set(data.groups))), settings.repeats, settings.seed)
    return _try_all(data, recipes, masks, executor)


def race(data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor) -> pd.DataFrame:
    """Scores on the first folds of a sample, with `beaten` true for models far behind on every one."""
    number = pd.factorize(data.groups)[0]
    sample = data[np.random.default_rng(settings.seed).random(number.max() + 1)[number] < RACING_SAMPLE / len(data)]
    if len(set(sample.groups)) < settings.folds:
        sample = data
    masks = grouped_folds(sample.groups, min(settings.folds, len(set(sample.groups))), 1, settings.seed)
    folds = _try_all(sample, recipes, masks[:RACING_FOLDS], executor)
    behind = folds["loss"] > BEATEN * folds.groupby(["output", "fold"])["loss"].transform("min")
    return folds.assign(beaten=behind.groupby([folds["output"], folds["model"]]).transform("all")).drop(
        columns="errors"
    )


def summarise(folds: pd.DataFrame) -> pd.DataFrame:
    """Mean and standard deviation over folds. `selected` marks each output's model of least mean loss."""
    by_model = folds.groupby(["output", "model"], sort=False)
    summary = pd.concat([by_model[["loss", *METRICS]].mean(), by_model[list(METRICS)].std().add_suffix("_sd")], axis=1)
    summary = summary.reset_index()
    return summary.assign(selected=summary.index.isin(summary.groupby("output")["loss"].idxmin()))


def half_width(folds: pd.DataFrame, groups: int, confidence: float) -> float:
    """The error on the learned scale that a new group stays within, from one model's folds (CV+ conformal)."""
    errors, weights = np.concatenate(folds["errors"].tolist()), np.repeat(folds["groups"], len(ERROR_LEVELS))
    level = min(1.0, confidence * (groups + 1) / groups)
    return float(np.quantile(errors, level, weights=weights, method="inverted_cdf"))


def _try_all(data: Dataset, recipes: Sequence[Recipe], masks: np.ndarray, executor: Executor) -> pd.DataFrame:
    tasks = [(recipe, fold) for recipe in recipes for fold in range(len(masks))]
    return pd.DataFrame(executor.map(partial(_try, data, masks), *zip(*tasks, strict=True)))


def _try(data: Dataset, masks: np.ndarray, recipe: Recipe, fold: int) -> dict[str, object]:
    pipeline, unseen = recipe.fit(data[~masks[fold]]), data[masks[fold]]
    scores = score(*recipe.predict(pipeline, unseen))
    rows = recipe.rows(unseen)
    numbers, group = numeric(rows.inputs, rows.columns), pd.factorize(rows.groups)[0]
    errors = np.abs(pipeline.learned(numbers) - recipe.transform.forward(rows.columns[recipe.target.name], numbers))
    return {
        "output": recipe.target.name,
        "model": recipe.learner,
        "fold": fold,
        **scores,
        "loss": scores["mape" if recipe.transform.log else "rmse"],
        "groups": group.max() + 1,
        "errors": np.quantile(errors, ERROR_LEVELS, weights=1 / np.bincount(group)[group], method="inverted_cdf"),
    }
