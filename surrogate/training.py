"""The protocol from top to bottom: cross-validate, select, refit, and score once on the hold-out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import calibration, holdout, interpolation, new_designs, validation
from .data import FEWEST_NODES, Dataset, Input
from .fitting import Recipe
from .interpolation import Axis
from .intervals import Interval
from .pipeline import Pipeline, Transform, numeric
from .settings import SurrogateSettings
from .structure import Structure, find_structure
from .surrogate import Surrogate
from .survey import survey
from .trend import Trend

FEWEST_GROUPS, FEWEST_DEVELOPMENT_GROUPS = 8, 4
MOST_LEARNED_ROWS = 1_000_000
CALIBRATION_FOLDS = 20
"""For intervals. Errors fall so fast with more cases that those of five folds would make them too wide."""
CALIBRATION_GROUPS = 1000
"""No more of those folds are fitted than it takes to have the errors of this many groups."""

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
    folds: pd.DataFrame
    """The folds' own scores, to which `cv_folds` adds the error between the nodes of a grid"""
    summary: dict[str, Any] = field(default_factory=dict)
    """For the metrics: the `crossed` inputs, and `remarks`, which are sentences that belong with the scores"""


def afresh(name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
    return compute()


def shortfall(data: Dataset) -> str:
    """Why no surrogate can be validated on the data, or nothing."""
    if (groups := len(set(data.groups))) < FEWEST_GROUPS:
        return f"there are {groups} independent designs, and validation needs at least {FEWEST_GROUPS}"
    if (left := len(set(data.groups[~data.held_out]))) < FEWEST_DEVELOPMENT_GROUPS:
        return f"only {left} of the {groups} independent designs are not held out: add cases, or change the seed"
    if not any(len(set(data.columns[one.name].tolist())) > 1 for one in _learned_inputs(data)):
        return "no input differs among the solved cases"
    return ""


def train(data: Dataset, settings: SurrogateSettings, executor: Executor, stage: Stage = afresh) -> Training:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate: {reason}")
    if settings.method == "paper" and data.loads and len(data.loads[0]) > MOST_LEARNED_ROWS:
        raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    development, decisive = data.development(), settings.model_dump(exclude={"bootstrap", "confidence"})
    trend = Trend.of(development, settings.trend) if settings.trend else None
    structure = find_structure(_learned_inputs(data), numeric(data.inputs, data.columns))
    territory = survey(data, structure, settings.seed)
    axes = interpolation.find_axes(data, structure, ~data.held_out)
    designs = new_designs.draw(development, territory, _gridded(data, structure, axes), settings.seed)

    def staged(name: str, compute: Callable[..., pd.DataFrame], *arguments: object) -> pd.DataFrame:
        return stage(name, partial(compute, development, *arguments), decisive)

    recipes, tables = _candidates(development, settings), {}
    racing = settings.method == "physical" and len(development) > validation.RACING_ROWS and not trend
    if racing and len(settings.learners) > 1:
        race = tables["race"] = staged("race", validation.race, recipes, settings, executor)
        beaten = set(zip(race["output"][race["beaten"]], race["model"][race["beaten"]], strict=True))
        recipes = [recipe for recipe in recipes if (recipe.target.name, recipe.learner) not in beaten]
    folds = staged("cross-validation", validation.cross_validate, recipes, settings, executor, trend)
    scored, added, left_out = folds.drop(columns="errors"), {}, pd.DataFrame()
    if any(axis.crossed for axis in axes):
        left_out = staged("interpolation", interpolation.leave_nodes_out, axes, recipes, executor)
        added = interpolation.added_errors(left_out, development, axes, designs)
        scored = new_designs.widened(scored, development, added, {})
        relative = [recipe.target.name for recipe in recipes if recipe.transform.log]
        scored["loss"] = scored["mape"].where(scored["output"].isin(relative), scored["rmse"])
    summary = validation.summarise(scored)
    chosen = summary[summary["selected"]].set_index("output")["model"]
    selected = [recipe for recipe in recipes if chosen[recipe.target.name] == recipe.learner]

    if axes and not added:
        left_out = staged("interpolation", interpolation.leave_nodes_out, axes, selected, executor)
    masks = _calibration_masks(development, settings)
    errors = folds
    if settings.method == "physical":
        errors = staged("calibration", validation.try_folds, selected, masks, executor, None, len(masks))
    by_fold = [_rows_of(recipe, errors)["errors"].tolist()[: len(masks)] for recipe in selected]
    fitted = executor.map(partial(_refit, development, masks, settings.confidence), selected, by_fold)
    pipelines, intervals = {}, {}
    for recipe, (pipeline, interval) in zip(selected, fitted, strict=True):
        between = interpolation.between_nodes(_rows_of(recipe, left_out), axes, settings.confidence) if axes else ()
        pipelines[recipe.target.name] = pipeline
        intervals[recipe.target.name] = replace(interval, between=between)
    surrogate = Surrogate(
        tuple(_as_trained(one, development) for one in data.inputs),
        data.targets,
        pipelines,
        intervals,
        settings.confidence,
        data.scale,
        factors=tuple(axis.factor for axis in axes),
        territory=territory,
        can_reject=data.can_reject,
        remark=calibration.too_few(len(set(development.groups)), settings.confidence),
    )

    trial = _trial(surrogate, data, selected, settings, executor)
    scores = holdout.scores(trial, surrogate, settings.bootstrap, settings.seed)
    if not data.held_out.any():
        scores["coverage_percent"] = np.nan  # the intervals were sized on these very cases
    in_holes = settings.method == "physical" and (data.sampled or not structure.blocks) and data.held_out.any()
    ratios = new_designs.spread_ratios(surrogate, data[data.held_out], designs) if in_holes else {}
    scores = new_designs.reported(scores, new_designs.widened(scores, development, added, ratios))
    tables |= {"cv_folds": scored, "cv_summary": summary, "holdout": scores}
    notes = {
        "crossed": [name for axis in axes if axis.crossed for name in axis.factor.names],
        "remarks": [remark for remark in (surrogate.remark, holdout.too_few(data)) if remark],
    }
    return Training(surrogate, selected, trend, trial, tables, folds.drop(columns="errors"), notes)


def _learned_inputs(data: Dataset) -> list[Input]:
    """Return the inputs but for the load's scale, which is no part of a case."""
    return [one for one in data.inputs if one.name != data.scale]


def _gridded(data: Dataset, structure: Structure, axes: Sequence[Axis]) -> list[Input]:
    """Return the inputs in which a new design lies between the values that the cases have."""
    names = {name for axis in axes if axis.crossed for name in axis.factor.names}
    if not data.sampled:
        names.update(structure.axes)
    return [one for one in data.inputs if one.name in names and not (one.levels or one.discrete)]


def _candidates(data: Dataset, settings: SurrogateSettings) -> list[Recipe]:
    return [
        Recipe(target, learner, settings.method, Transform.choose(data, target, settings.method), settings.seed)
        for target in data.targets
        for learner in settings.learners
    ]


def _calibration_masks(data: Dataset, settings: SurrogateSettings) -> np.ndarray:
    """The paper's method has no folds but its own, so it takes their first repeat."""
    if settings.method == "paper":
        return validation.fold_masks(data, settings.folds, 1, settings.seed)
    masks = validation.fold_masks(data, CALIBRATION_FOLDS, 1, settings.seed)
    return masks[: int(np.ceil(len(masks) * CALIBRATION_GROUPS / len(set(data.groups))))]


def _rows_of(recipe: Recipe, folds: pd.DataFrame) -> pd.DataFrame:
    return folds[(folds["output"] == recipe.target.name) & (folds["model"] == recipe.learner)]


def _refit(
    data: Dataset, masks: np.ndarray, confidence: float, recipe: Recipe, errors: Sequence[np.ndarray]
) -> tuple[Pipeline, Interval]:
    return recipe.fit(data), calibration.calibrate(data, masks, recipe, errors, confidence)


def _as_trained(one: Input, development: Dataset) -> Input:
    """Return the input with its untrained levels marked. A number trained at few values has only those as choices."""
    seen = set(development.columns[one.name].tolist())
    if one.levels:
        return replace(one, untrained=tuple(sorted(set(one.levels) - seen)))
    if one.varies and len(seen) < FEWEST_NODES and one.name != development.scale:
        return replace(one, choices=tuple(sorted(seen)))
    return one


def _trial(
    surrogate: Surrogate, data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor
) -> holdout.Trial:
    """Try the surrogate on the hold-out. Where the draw has held out no group, cross-validate it instead."""
    if data.held_out.any():
        return holdout.Trial.of(surrogate, data[data.held_out])
    masks = validation.fold_masks(data, CALIBRATION_FOLDS, 1, settings.seed)
    fits = executor.map(partial(_without, data, surrogate, recipes), masks)
    return holdout.Trial.of_folds(list(fits), data, masks)


def _without(data: Dataset, surrogate: Surrogate, recipes: Sequence[Recipe], mask: np.ndarray) -> Surrogate:
    return replace(surrogate, pipelines={recipe.target.name: recipe.fit(data[~mask]) for recipe in recipes})
