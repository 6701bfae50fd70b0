"""This module runs repeated grouped cross-validation on the development cases, and chooses models by the result."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import pandas as pd

from osseo.surrogate.data import Dataset
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.settings import SurrogateSettings

from .metrics import METRICS, score
from .splits import grouped_folds
from .trend import Trend, wrongly_negative

RACING_ROWS = 300
"""With more cases than this, clearly beaten learners are dropped after a few folds, in a *race*."""
RACING_FOLDS = 2
RACING_SAMPLE = 3000
"""The race is run on about this many cases."""
BEATEN = 1.5
"""A learner is beaten if its loss is above this multiple of the best in every fold of the race."""
CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)
"""The shares of the groups at which the learning curve has a point before its last."""


def cross_validate(
    data: Dataset,
    recipes: Sequence[Recipe],
    settings: SurrogateSettings,
    executor: Executor,
    trend: Trend | None = None,
    all_errors: bool = False,
) -> pd.DataFrame:
    """Return the table of `try_folds` for the settings' folds and repeats. All models meet the same folds.

    Only the folds of the first repeat have `errors`, unless `all_errors` is true.
    """
    masks = fold_masks(data, settings.folds, settings.repeats, settings.seed)
    with_errors = len(masks) if all_errors else len(masks) // settings.repeats
    return try_folds(data, recipes, masks, executor, trend, with_errors)


def fold_masks(data: Dataset, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Return (repeats × folds, rows) validation masks, with no more folds than there are groups."""
    return grouped_folds(data.groups, min(folds, data.group_count), repeats, seed)


def learning_curve(
    data: Dataset, recipes: Sequence[Recipe], folds: pd.DataFrame, settings: SurrogateSettings, executor: Executor
) -> pd.DataFrame:
    """Cross-validate the recipes inside nested subsets of the groups. `folds` has their scores on all the groups."""
    group, names = pd.factorize(data.groups)
    rank = np.random.default_rng(settings.seed).permutation(len(names))[group]
    sizes = {round(share * len(names)) for share in CURVE_SHARES}
    if len(data) > RACING_ROWS:
        settings = settings.model_copy(update={"repeats": 1})
    parts = [
        cross_validate(data[rank < size], recipes, settings, executor).assign(size=size)
        for size in sorted(sizes)
        if size >= settings.folds
    ]
    chosen = pd.DataFrame([(recipe.output.name, recipe.learner) for recipe in recipes], columns=["output", "model"])
    parts.append(chosen.merge(folds).assign(size=len(names)))
    by_size = pd.concat(parts).groupby(["output", "model", "size"], sort=False)
    curve = by_size.agg(
        rmse=("rmse", "mean"),
        rmse_sd=("rmse", "std"),
        mape=("mape", "mean"),
        r2_median=("r2", "median"),
        r2=("r2", "mean"),
        r2_sd=("r2", "std"),
    )
    # The merge puts the rows of each output together.
    return chosen.merge(curve.reset_index()).rename(columns={"size": "groups"})


def race(data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor) -> pd.DataFrame:
    """Return the scores on the first folds of a sample, with `beaten` true for models far behind on every one."""
    group, names = pd.factorize(data.groups)
    draws = np.random.default_rng(settings.seed).random(len(names))
    sample = data[draws[group] < RACING_SAMPLE / len(data)]
    if sample.group_count < settings.folds:
        sample = data
    masks = fold_masks(sample, settings.folds, 1, settings.seed)
    folds = try_folds(sample, recipes, masks[:RACING_FOLDS], executor).drop(columns="errors")
    behind = folds["loss"] > BEATEN * folds.groupby(["output", "fold"])["loss"].transform("min")
    return folds.assign(beaten=behind.groupby([folds["output"], folds["model"]]).transform("all"))


def summarise(folds: pd.DataFrame) -> pd.DataFrame:
    """Return the means and standard deviations over the folds. `selected` marks each output's model of least loss.

    With a trend, only the models that keep it in the most folds compete.
    """
    has_trend = "trend" in folds
    averaged = ["loss", *METRICS, "trend"] if has_trend else ["loss", *METRICS]
    by_model = folds.groupby(["output", "model"], sort=False)
    deviations = by_model[list(METRICS)].std().add_suffix("_sd")
    summary = pd.concat([by_model[averaged].mean(), deviations], axis=1).reset_index()
    ranked = summary.sort_values("loss", kind="stable")
    if has_trend:
        ranked = ranked.sort_values("trend", ascending=False, kind="stable")
    return summary.assign(selected=summary.index.isin(ranked.drop_duplicates("output").index))


def try_folds(
    data: Dataset,
    recipes: Sequence[Recipe],
    masks: np.ndarray,
    executor: Executor,
    trend: Trend | None = None,
    with_errors: int = 0,
    usable: np.ndarray | bool = True,
) -> pd.DataFrame:
    """Score each recipe on the rows of each mask, after fitting it to the other rows that are in the mask `usable`.

    The table has a row for each `output`, `model` and `fold`, with the metrics, the `loss` by which models are chosen,
    and the number of `groups` validated. With a trend, `trend` says whether the model kept it. For the first
    `with_errors` masks, `errors` holds each row's absolute error on the learned scale.
    """
    tasks = [(recipe, fold) for recipe in recipes for fold in range(len(masks))]
    try_fold = partial(_try_fold, data, masks, usable, trend, with_errors)
    return pd.DataFrame(executor.map(try_fold, *zip(*tasks, strict=True)))


def _try_fold(
    data: Dataset,
    masks: np.ndarray,
    usable: np.ndarray | bool,
    trend: Trend | None,
    with_errors: int,
    recipe: Recipe,
    fold: int,
) -> dict[str, object]:
    """Return one row of the table of `try_folds`."""
    pipeline = recipe.fit(data[usable & ~masks[fold]])
    unseen = data[masks[fold]]
    scores = score(*recipe.predict(pipeline, unseen))
    if trend:
        on_lines = pipeline(numeric(data.inputs, trend.designs))
        scores["trend"] = trend.monotone(on_lines) and not wrongly_negative(on_lines, data.columns[recipe.output.name])
    return {
        "output": recipe.output.name,
        "model": recipe.learner,
        "fold": fold,
        **scores,
        "loss": scores["mape" if recipe.transform.log else "rmse"],
        "groups": unseen.group_count,
        "errors": recipe.errors(pipeline, unseen) if fold < with_errors else np.empty(0),
    }
