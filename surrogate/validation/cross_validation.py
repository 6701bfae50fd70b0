"""Repeated grouped cross-validation on the development pool, and the choice that follows from it."""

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
"""With more cases than this, clearly beaten learners are dropped after a few folds."""
RACING_FOLDS, RACING_SAMPLE, BEATEN = 2, 3000, 1.5
CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)


def cross_validate(
    data: Dataset,
    recipes: Sequence[Recipe],
    settings: SurrogateSettings,
    executor: Executor,
    trend: Trend | None = None,
    all_errors: bool = False,
) -> pd.DataFrame:
    """One row per output, model and fold, with its scores. All models meet the same folds.

    `groups` is the number of groups validated. See `try_folds` for `errors`, which only the first repeat has
    without `all_errors`.
    """
    masks = fold_masks(data, settings.folds, settings.repeats, settings.seed)
    return try_folds(
        data, recipes, masks, executor, trend, len(masks) if all_errors else len(masks) // settings.repeats
    )


def fold_masks(data: Dataset, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Return (repeats × folds, rows) validation masks, with no more folds than there are groups."""
    return grouped_folds(data.groups, min(folds, len(set(data.groups))), repeats, seed)


def learning_curve(
    data: Dataset, recipes: Sequence[Recipe], folds: pd.DataFrame, settings: SurrogateSettings, executor: Executor
) -> pd.DataFrame:
    """The recipes cross-validated inside nested subsets of the groups. `folds` has their scores on all groups."""
    number = pd.factorize(data.groups)[0]
    count = number.max() + 1
    rank = np.random.default_rng(settings.seed).permutation(count)[number]
    lighter = settings.model_copy(update={"repeats": 1}) if len(data) > RACING_ROWS else settings
    sizes = sorted({size for share in CURVE_SHARES if (size := round(share * count)) >= settings.folds})
    chosen = pd.DataFrame([(recipe.target.name, recipe.learner) for recipe in recipes], columns=["output", "model"])
    parts = [cross_validate(data[rank < size], recipes, lighter, executor).assign(size=size) for size in sizes]
    by_size = pd.concat([*parts, chosen.merge(folds).assign(size=count)]).groupby(
        ["output", "model", "size"], sort=False
    )
    columns = {
        "rmse": ("rmse", "mean"),
        "rmse_sd": ("rmse", "std"),
        "mape": ("mape", "mean"),
        "r2_median": ("r2", "median"),
        "r2": ("r2", "mean"),
        "r2_sd": ("r2", "std"),
    }
    return chosen.merge(by_size.agg(**columns).reset_index()).rename(columns={"size": "groups"})


def race(data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor) -> pd.DataFrame:
    """Scores on the first folds of a sample, with `beaten` true for models far behind on every one."""
    number = pd.factorize(data.groups)[0]
    sample = data[np.random.default_rng(settings.seed).random(number.max() + 1)[number] < RACING_SAMPLE / len(data)]
    if len(set(sample.groups)) < settings.folds:
        sample = data
    masks = fold_masks(sample, settings.folds, 1, settings.seed)
    folds = try_folds(sample, recipes, masks[:RACING_FOLDS], executor)
    behind = folds["loss"] > BEATEN * folds.groupby(["output", "fold"])["loss"].transform("min")
    return folds.assign(beaten=behind.groupby([folds["output"], folds["model"]]).transform("all")).drop(
        columns="errors"
    )


def summarise(folds: pd.DataFrame) -> pd.DataFrame:
    """Mean and standard deviation over folds. `selected` marks each output's model of least mean loss.

    With a trend, only the models that keep it in the most folds compete.
    """
    by_model, trend = folds.groupby(["output", "model"], sort=False), ["trend"] * ("trend" in folds)
    means, deviations = by_model[["loss", *METRICS, *trend]].mean(), by_model[list(METRICS)].std().add_suffix("_sd")
    summary = pd.concat([means, deviations], axis=1).reset_index()
    ranked = summary.sort_values([*trend, "loss"], ascending=[False] * len(trend) + [True], kind="stable")
    return summary.assign(selected=summary.index.isin(ranked.drop_duplicates("output").index))


def try_folds(
    data: Dataset,
    recipes: Sequence[Recipe],
    masks: np.ndarray,
    executor: Executor,
    trend: Trend | None = None,
    kept: int = 0,
    fitted: np.ndarray | bool = True,
) -> pd.DataFrame:
    """Score each recipe on the rows of each mask, fitted to the others that are in the mask `fitted`.

    For the first `kept` masks, `errors` holds each row's absolute error on the learned scale.
    """
    tasks = [(recipe, fold) for recipe in recipes for fold in range(len(masks))]
    return pd.DataFrame(executor.map(partial(_try, data, masks, fitted, trend, kept), *zip(*tasks, strict=True)))


def _try(
    data: Dataset,
    masks: np.ndarray,
    fitted: np.ndarray | bool,
    trend: Trend | None,
    kept: int,
    recipe: Recipe,
    fold: int,
) -> dict[str, object]:
    pipeline, unseen = recipe.fit(data[fitted & ~masks[fold]]), data[masks[fold]]
    scores = score(*recipe.predict(pipeline, unseen))
    if trend:
        new = pipeline(numeric(data.inputs, trend.designs))
        scores["trend"] = trend.monotone(new) and not wrongly_negative(new, data.columns[recipe.target.name])
    return {
        "output": recipe.target.name,
        "model": recipe.learner,
        "fold": fold,
        **scores,
        "loss": scores["mape" if recipe.transform.log else "rmse"],
        "groups": len(set(unseen.groups)),
        "errors": recipe.errors(pipeline, unseen) if fold < kept else np.empty(0),
    }
