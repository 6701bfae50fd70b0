"""The protocol from top to bottom: cross-validate, select, refit, and score once on the hold-out."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from osseo.errors import InputError

from . import thinning
from .data import FEWEST_NODES, Dataset, Input
from .learners.fitting import Recipe
from .learners.pipeline import Pipeline, Transform
from .settings import SurrogateSettings
from .trained.intervals import Interval
from .trained.surrogate import Surrogate
from .validation import calibration, holdout, interpolation, new_designs
from .validation import cross_validation as validation
from .validation.layout import Layout
from .validation.trend import Trend

FEWEST_GROUPS, FEWEST_DEVELOPMENT_GROUPS = 8, 4
MOST_LEARNED_ROWS = 1_000_000
CALIBRATION_FOLDS = 20
"""For intervals. Errors fall so fast with more cases that those of five folds would make them too wide."""
CALIBRATION_GROUPS = 1000
"""No more of those folds are fitted than it takes to have the errors of this many groups."""
CROWDED = (
    "Most cases crowd in a small part of the space, so each counts by the room around it. "
    "The scores are of designs anywhere in the space, and rest on the few cases that are spread out."
)

Stage = Callable[[str, Callable[[], pd.DataFrame], object], pd.DataFrame]
"""Given a stage's name, how to compute its table and the settings that decide it: the table, perhaps a saved one."""
Staged = Callable[..., pd.DataFrame]
"""As a `Stage`, given a name, a function and its arguments"""
Errors = Sequence[Sequence[np.ndarray]]
"""For each chosen recipe and each calibration mask, the errors of the rows in it"""


@dataclass(frozen=True, eq=False)
class Choice:
    """Each output's model, and the evidence for it."""

    recipes: list[Recipe]
    folds: pd.DataFrame
    """From `validation.cross_validate`"""
    left_out: pd.DataFrame
    """From `interpolation.leave_nodes_out`"""
    added: Mapping[tuple[str, str], Mapping[str, float]]
    """From `interpolation.added_errors`"""
    tables: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Training:
    surrogate: Surrogate
    recipes: Sequence[Recipe]
    """Of the selected models"""
    trend: Trend | None
    fitted: Dataset
    """The development cases that the surrogate has learned from"""
    compared: Dataset
    """Those of them that the models were compared on"""
    trial: holdout.Trial
    tables: dict[str, pd.DataFrame]
    folds: pd.DataFrame
    """The folds' own scores, to which `cv_folds` adds the error between the nodes of a grid"""
    summary: dict[str, Any] = field(default_factory=dict)
    """For the metrics: the `crossed` inputs, the counts of `cases_used`, and `remarks` that belong with the scores"""


def afresh(name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
    return compute()


def shortfall(data: Dataset) -> str:
    """Why no surrogate can be validated on the data, or nothing."""
    if (groups := len(set(data.groups))) < FEWEST_GROUPS:
        return f"there are {groups} independent designs, and validation needs at least {FEWEST_GROUPS}"
    if (left := len(set(data.groups[~data.held_out]))) < FEWEST_DEVELOPMENT_GROUPS:
        return f"only {left} of the {groups} independent designs are not held out: add cases, or change the seed"
    if not any(len(set(data.columns[one.name].tolist())) > 1 for one in data.case_inputs):
        return "no input differs among the solved cases"
    return ""


def train(whole: Dataset, settings: SurrogateSettings, executor: Executor, stage: Stage = afresh) -> Training:
    """Of very many cases, the physical method takes the samples that `thinning` describes."""
    if reason := shortfall(whole):
        raise InputError(f"cannot train a surrogate: {reason}")
    physical, seed = settings.method == "physical", settings.seed
    if not physical and whole.loads and len(whole.expand(whole.held_out)) > MOST_LEARNED_ROWS:
        raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    used = thinning.used_cases(whole, seed) if physical else np.ones(len(whole), bool)
    data, layout = whole[used], Layout.of(whole, used, seed)
    development, decisive = data.development(), settings.model_dump(exclude={"bootstrap", "confidence"})
    trend = Trend.of(development, settings.trend) if settings.trend else None
    some = thinning.sample(development.groups, thinning.MOST_COMPARED if physical else len(data), seed, layout.weights)
    compared = development[some]

    def staged(name: str, compute: Callable[..., pd.DataFrame], *arguments: object) -> pd.DataFrame:
        return stage(name, partial(compute, *arguments), decisive)

    choice = _choose(
        compared, layout.among(some), _candidates(development, settings), trend, settings, executor, staged
    )
    masks, folds = _calibration_masks(development, settings), choice.folds
    if physical:
        fitted = thinning.calibration_cases(development, len(masks), seed)
        compute = partial(validation.try_folds, kept=len(masks), fitted=fitted)
        folds = staged("calibration", compute, development, choice.recipes, masks, executor)
    errors = [_rows_of(recipe, folds)["errors"].tolist()[: len(masks)] for recipe in choice.recipes]
    surrogate = _build(development, layout, choice, masks, errors, settings.confidence, executor)
    trial = _trial(surrogate, data, choice.recipes, settings, executor)
    ratios, remarks = {}, [thinning.remark(whole, data, len(compared))]
    remarks += [surrogate.remark, holdout.too_few(data), layout.territory.remark]
    if layout.weights is not None:
        ratios = _crowding_ratios(surrogate, data, choice.recipes, masks, errors, layout.weights)
        remarks.append(CROWDED)
    elif data.held_out.any() and layout.even and physical:
        ratios = new_designs.spread_ratios(surrogate, data[data.held_out], layout.designs)
    tables = choice.tables | {"holdout": _scores(trial, surrogate, data, ratios, choice, settings)}
    counts = {"compared": len(compared), "fitted": len(development), "tested": int(data.held_out.sum()) or len(data)}
    summary = {"crossed": layout.crossed, "cases_used": counts, "remarks": [remark for remark in remarks if remark]}
    scores = choice.folds.drop(columns="errors")
    return Training(surrogate, choice.recipes, trend, development, compared, trial, tables, scores, summary)


def _choose(
    data: Dataset,
    layout: Layout,
    recipes: list[Recipe],
    trend: Trend | None,
    settings: SurrogateSettings,
    executor: Executor,
    staged: Staged,
) -> Choice:
    """Cross-validate the candidates. In a grid, their errors between its nodes count too."""
    tables = {}
    racing = settings.method == "physical" and len(data) > validation.RACING_ROWS and not trend
    if racing and len(settings.learners) > 1:
        race = tables["race"] = staged("race", validation.race, data, recipes, settings, executor)
        beaten = set(zip(race["output"][race["beaten"]], race["model"][race["beaten"]], strict=True))
        recipes = [recipe for recipe in recipes if (recipe.target.name, recipe.learner) not in beaten]
    crowded = layout.weights is not None
    folds = staged("cross-validation", validation.cross_validate, data, recipes, settings, executor, trend, crowded)
    scored, added, left_out = folds.drop(columns="errors"), {}, pd.DataFrame()
    if layout.crossed:
        left_out = staged("interpolation", interpolation.leave_nodes_out, data, layout.axes, recipes, executor)
        added = interpolation.added_errors(left_out, data, layout.axes, layout.designs)
        scored = new_designs.widened(scored, data, added, {})
    elif layout.weights is not None:
        masks = validation.fold_masks(data, settings.folds, settings.repeats, settings.seed)
        scored = new_designs.weighted_folds(folds, data, masks, layout.weights).drop(columns="errors")
    if layout.crossed or crowded:
        relative = [recipe.target.name for recipe in recipes if recipe.transform.log]
        scored["loss"] = scored["mape"].where(scored["output"].isin(relative), scored["rmse"])
    summary = validation.summarise(scored)
    chosen = summary[summary["selected"]].set_index("output")["model"]
    recipes = [recipe for recipe in recipes if chosen[recipe.target.name] == recipe.learner]
    if layout.axes and not layout.crossed:
        left_out = staged("interpolation", interpolation.leave_nodes_out, data, layout.axes, recipes, executor)
    return Choice(recipes, folds, left_out, added, tables | {"cv_folds": scored, "cv_summary": summary})


def _build(
    data: Dataset,
    layout: Layout,
    choice: Choice,
    masks: np.ndarray,
    errors: Errors,
    confidence: float,
    executor: Executor,
) -> Surrogate:
    """Refit the chosen models to all the development cases, and size their intervals."""
    fitted = executor.map(partial(_refit, data, masks, confidence, layout.weights), choice.recipes, errors)
    pipelines, intervals = {}, {}
    for recipe, (pipeline, interval) in zip(choice.recipes, fitted, strict=True):
        if layout.axes:
            between = interpolation.between_nodes(_rows_of(recipe, choice.left_out), layout.axes, confidence)
            interval = replace(interval, between=between)
        pipelines[recipe.target.name], intervals[recipe.target.name] = pipeline, interval
    return Surrogate(
        tuple(_as_trained(one, data) for one in data.inputs),
        data.targets,
        pipelines,
        intervals,
        confidence,
        data.scale,
        factors=tuple(axis.factor for axis in layout.axes),
        territory=layout.territory,
        can_reject=data.can_reject,
        remark=calibration.too_few(len(set(data.groups)), confidence),
    )


def _scores(
    trial: holdout.Trial,
    surrogate: Surrogate,
    data: Dataset,
    ratios: Mapping[str, float],
    choice: Choice,
    settings: SurrogateSettings,
) -> pd.DataFrame:
    """Return the trial's scores, or estimates for new designs where the trial's cases do not stand for those."""
    scores = holdout.scores(trial, surrogate, settings.bootstrap, settings.seed)
    if not data.held_out.any():
        scores["coverage_percent"] = np.nan  # the intervals were sized on these very cases
    estimates = new_designs.widened(scores, data.development(), choice.added, ratios)
    return new_designs.reported(scores, estimates, bool(choice.added))


def _crowding_ratios(
    surrogate: Surrogate,
    data: Dataset,
    recipes: Sequence[Recipe],
    masks: np.ndarray,
    errors: Errors,
    weights: np.ndarray,
) -> dict[str, float]:
    """Return, for each output, the weighted error of the calibration folds over the plain error of the trial."""
    ratios = {}
    for recipe, own in zip(recipes, errors, strict=True):
        name, tested = recipe.target.name, np.concatenate(own)
        if data.held_out.any():
            tested = recipe.errors(surrogate.pipelines[name], data[data.held_out])
        ratios[name] = new_designs.weighted_error(own, masks, weights) / (tested.mean() or 1.0)
    return ratios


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
    data: Dataset,
    masks: np.ndarray,
    confidence: float,
    weights: np.ndarray | None,
    recipe: Recipe,
    errors: Sequence[np.ndarray],
) -> tuple[Pipeline, Interval]:
    return recipe.fit(data), calibration.calibrate(data, masks, recipe, errors, confidence, weights)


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
