"""The protocol from top to bottom: cross-validate, select, refit, and score once on the hold-out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ..errors import InputError
from . import metrics, validation
from .data import Dataset
from .fitting import Recipe
from .pipeline import Pipeline, Transform
from .settings import SurrogateSettings
from .surrogate import Surrogate

FEWEST_GROUPS = 8
FEWEST_FOR_BOOTSTRAP = 4
MOST_LEARNED_ROWS = 1_000_000

Stage = Callable[[str, Callable[[], pd.DataFrame]], pd.DataFrame]
"""Given a stage's name and how to compute its table, returns the table: perhaps one saved earlier."""


@dataclass(frozen=True, eq=False)
class Training:
    surrogate: Surrogate
    recipes: Sequence[Recipe]
    """Of the selected models"""
    tables: dict[str, pd.DataFrame]


def shortfall(data: Dataset) -> str:
    """Why no surrogate can be validated on the data, or nothing."""
    if (groups := len(set(data.groups))) < FEWEST_GROUPS:
        return f"there are {groups} independent designs, and validation needs at least {FEWEST_GROUPS}"
    if data.held_out.all() or not data.held_out.any():
        return "it needs both development and held-out cases"
    return ""


def train(
    data: Dataset, settings: SurrogateSettings, executor: Executor, stage: Stage = lambda _, compute: compute()
) -> Training:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate: {reason}")
    if settings.method == "paper" and data.loads and len(data.loads[0]) > MOST_LEARNED_ROWS:
        raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    development, tables = data.development(), {}
    recipes = {
        (target.name, learner): Recipe(
            target, learner, settings.method, Transform.choose(development, target, settings.method), settings.seed
        )
        for target in data.targets
        for learner in settings.learners
    }
    if settings.method == "physical" and len(development) > validation.RACING_ROWS and len(settings.learners) > 1:
        race = tables["race"] = stage(
            "race", partial(validation.race, development, list(recipes.values()), settings, executor)
        )
        recipes = {key: recipes[key] for key in race[~race["beaten"]].groupby(["output", "model"], sort=False).groups}
    folds = stage(
        "cross-validation", partial(validation.cross_validate, development, list(recipes.values()), settings, executor)
    )
    summary = validation.summarise(folds)
    selected = [recipes[row.output, row.model] for row in summary[summary["selected"]].itertuples()]

    pipelines = list(executor.map(partial(_fit, development), selected))
    scores = executor.map(partial(_evaluate, data[data.held_out], settings), selected, pipelines)
    by_model, groups = folds.groupby(["output", "model"]), len(set(development.groups))
    surrogate = Surrogate(
        tuple(
            replace(one, untrained=tuple(sorted(set(one.levels) - set(development.columns[one.name]))))
            for one in data.inputs
        ),
        data.targets,
        {recipe.target.name: pipeline for recipe, pipeline in zip(selected, pipelines, strict=True)},
        {
            recipe.target.name: validation.half_width(
                by_model.get_group((recipe.target.name, recipe.learner)), groups, settings.confidence
            )
            for recipe in selected
        },
        settings.confidence,
        data.scale,
    )
    tables |= {"cv_folds": folds.drop(columns="errors"), "cv_summary": summary, "holdout": pd.DataFrame(scores)}
    return Training(surrogate, selected, tables)


def _fit(data: Dataset, recipe: Recipe) -> Pipeline:
    return recipe.fit(data)


def _evaluate(test: Dataset, settings: SurrogateSettings, recipe: Recipe, pipeline: Pipeline) -> dict[str, object]:
    observed, predicted = recipe.predict(pipeline, test)
    sums = metrics.group_sums(observed, predicted, test.expand(test.groups))
    limits = metrics.bootstrap(sums, settings.bootstrap, settings.seed)
    if len(sums) < FEWEST_FOR_BOOTSTRAP:
        limits = dict.fromkeys(limits, np.nan)
    return {
        "output": recipe.target.name,
        "unit": recipe.target.unit,
        "model": recipe.learner,
        "groups": len(sums),
        "rows": len(observed),
        **metrics.score(observed, predicted),
        **limits,
    }
