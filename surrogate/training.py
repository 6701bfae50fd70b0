"""The protocol from top to bottom: cross-validate, select, refit, and score once on the hold-out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ..errors import InputError
from . import holdout, validation
from .data import Dataset
from .fitting import Recipe
from .pipeline import Pipeline, Transform
from .settings import SurrogateSettings
from .surrogate import Surrogate
from .trend import Trend

FEWEST_GROUPS = 8
MOST_LEARNED_ROWS = 1_000_000
CALIBRATION_FOLDS = 20
"""For intervals. Errors fall so fast with more cases that those of five folds would make them too wide."""

Stage = Callable[[str, Callable[[], pd.DataFrame], object], pd.DataFrame]
"""Given a stage's name, how to compute its table and the settings that decide it: the table, perhaps a saved one."""


@dataclass(frozen=True, eq=False)
class Training:
    surrogate: Surrogate
    recipes: Sequence[Recipe]
    """Of the selected models"""
    trend: Trend | None
    trial: holdout.Trial
    tables: dict[str, pd.DataFrame]


def afresh(name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
    return compute()


def shortfall(data: Dataset) -> str:
    """Why no surrogate can be validated on the data, or nothing."""
    if (groups := len(set(data.groups))) < FEWEST_GROUPS:
        return f"there are {groups} independent designs, and validation needs at least {FEWEST_GROUPS}"
    if data.held_out.all() or not data.held_out.any():
        return "it needs both development and held-out cases"
    return ""


def train(data: Dataset, settings: SurrogateSettings, executor: Executor, stage: Stage = afresh) -> Training:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate: {reason}")
    if settings.method == "paper" and data.loads and len(data.loads[0]) > MOST_LEARNED_ROWS:
        raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    development, tables = data.development(), {}
    trend = Trend.of(development, settings.trend) if settings.trend else None
    recipes = {
        (target.name, learner): Recipe(
            target, learner, settings.method, Transform.choose(development, target, settings.method), settings.seed
        )
        for target in data.targets
        for learner in settings.learners
    }
    decisive = settings.model_dump(exclude={"bootstrap", "confidence"})
    if (
        settings.method == "physical"
        and len(development) > validation.RACING_ROWS
        and len(settings.learners) > 1
        and not trend
    ):
        compute = partial(validation.race, development, list(recipes.values()), settings, executor)
        race = tables["race"] = stage("race", compute, decisive)
        recipes = {key: recipes[key] for key in race[~race["beaten"]].groupby(["output", "model"], sort=False).groups}
    compute = partial(validation.cross_validate, development, list(recipes.values()), settings, executor, trend)
    folds = stage("cross-validation", compute, decisive)
    summary = validation.summarise(folds)
    selected = [recipes[row.output, row.model] for row in summary[summary["selected"]].itertuples()]
    errors = folds
    if settings.method == "physical":
        finer = settings.model_copy(update={"folds": CALIBRATION_FOLDS, "repeats": 1})
        errors = stage(
            "calibration", partial(validation.cross_validate, development, selected, finer, executor), decisive
        )
    surrogate = _refit(development, selected, errors, settings.confidence, executor)
    trial = holdout.Trial.of(surrogate, data[data.held_out])
    scores = holdout.scores(trial, surrogate, settings.bootstrap, settings.seed)
    tables |= {"cv_folds": folds.drop(columns="errors"), "cv_summary": summary, "holdout": scores}
    return Training(surrogate, selected, trend, trial, tables)


def _refit(
    data: Dataset, recipes: Sequence[Recipe], folds: pd.DataFrame, confidence: float, executor: Executor
) -> Surrogate:
    names = [recipe.target.name for recipe in recipes]
    pipelines = dict(zip(names, executor.map(partial(_fit, data), recipes), strict=True))
    by_model, groups = folds.groupby(["output", "model"]), len(set(data.groups))
    half_widths = {
        name: validation.half_width(by_model.get_group((name, pipeline.learner)), groups, confidence)
        for name, pipeline in pipelines.items()
    }
    inputs = tuple(
        replace(one, untrained=tuple(sorted(set(one.levels) - set(data.columns[one.name])))) for one in data.inputs
    )
    return Surrogate(inputs, data.targets, pipelines, half_widths, confidence, data.scale)


def _fit(data: Dataset, recipe: Recipe) -> Pipeline:
    return recipe.fit(data)
