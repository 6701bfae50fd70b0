"""This module holds the protocol by which a surrogate is trained and validated.

1. The candidate models are cross-validated on the development cases, and the best is chosen for each output.
2. Further folds give the errors by which the prediction intervals are sized.
3. The chosen models are fitted again to all the development cases.
4. They are scored once on the held-out cases.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from osseo.errors import InputError

from . import thinning
from .data import FEWEST_NODES, Dataset, Input
from .learners.fitting import Recipe
from .learners.pipeline import Pipeline
from .settings import SurrogateSettings
from .trained.intervals import Interval
from .trained.surrogate import Surrogate
from .validation import calibration, cross_validation, holdout, interpolation, new_designs
from .validation.layout import Layout
from .validation.trend import Trend

FEWEST_GROUPS = 8
FEWEST_DEVELOPMENT_GROUPS = 4
MOST_LEARNED_ROWS = 1_000_000
"""The paper's method learns from every load level of every case, and takes at most this many such rows."""
CALIBRATION_FOLDS = 20
"""Errors fall so fast with more cases that those of five folds would make the intervals too wide."""
CALIBRATION_GROUPS = 1000
"""No more calibration folds are fitted than it takes to have the errors of this many groups."""
CROWDED = (
    "Most cases crowd in a small part of the space, so each counts by the room around it. "
    "The scores are of designs anywhere in the space, and rest on the few cases that are spread out."
)

StepCache = Callable[[str, Callable[[], pd.DataFrame], object], pd.DataFrame]
"""A function that returns a step's table, and may return a saved one so that an interrupted study resumes.

Its arguments are the step's name, a function that computes the table, and the settings that decide the table.
"""


def uncached(name: str, compute: Callable[[], pd.DataFrame], settings: object) -> pd.DataFrame:
    """Compute a step's table. This is the `StepCache` that saves nothing."""
    return compute()


class TrainingTables(TypedDict):
    """The fields of `StudyTables` that the training fills."""

    race: NotRequired[pd.DataFrame]
    cv_folds: pd.DataFrame
    cv_summary: pd.DataFrame
    holdout: pd.DataFrame


class TrainingSummary(TypedDict):
    """What a reader of the scores needs to know about how they came about."""

    crossed: list[str]
    """The inputs in which no held-out case has a new value."""
    cases_used: dict[str, int]
    """The numbers of cases that were `compared`, `fitted` and `tested`."""
    remarks: list[str]


@dataclass(frozen=True, eq=False)
class Training:
    """A trained surrogate, with the evidence of its accuracy and what further analyses need."""

    surrogate: Surrogate
    recipes: Sequence[Recipe]
    """The recipe of each output's chosen model."""
    trend: Trend | None
    fitted: Dataset
    """The development cases that the surrogate has learned from."""
    compared: Dataset
    """Those of them that the models were compared on."""
    trial: holdout.Trial
    tables: TrainingTables
    folds: pd.DataFrame
    """The folds' plain scores. The table `cv_folds` has them corrected for grids and for crowded cases."""
    summary: TrainingSummary


@dataclass(frozen=True, eq=False)
class _Choice:
    """Each output's chosen model, and the evidence for it."""

    recipes: list[Recipe]
    race: pd.DataFrame | None
    folds: pd.DataFrame
    """The table from `cross_validation.cross_validate`."""
    corrected_folds: pd.DataFrame
    """The same scores, as they would be on new designs."""
    summary: pd.DataFrame
    left_out: pd.DataFrame
    """The table from `interpolation.leave_nodes_out`."""
    added: interpolation.AddedErrors


@dataclass(frozen=True, eq=False)
class _CalibrationFolds:
    """The folds by whose errors the intervals are sized."""

    masks: np.ndarray
    """(folds, development cases) masks of the cases that each fold leaves out."""
    errors: Sequence[Sequence[np.ndarray]]
    """For each chosen recipe and each fold, the absolute errors of those cases on the learned scale."""


def shortfall(data: Dataset) -> str:
    """Return the reason why no surrogate can be validated on the data, or an empty string if one can."""
    groups = data.group_count
    if groups < FEWEST_GROUPS:
        return f"there are {groups} independent designs, and validation needs at least {FEWEST_GROUPS}"
    left = len(set(data.groups[~data.held_out]))
    if left < FEWEST_DEVELOPMENT_GROUPS:
        return f"only {left} of the {groups} independent designs are not held out: add cases, or change the seed"
    if not any(len(set(data.columns[parameter.name].tolist())) > 1 for parameter in data.case_inputs):
        return "no input differs among the solved cases"
    return ""


def train(all_cases: Dataset, settings: SurrogateSettings, executor: Executor, cache: StepCache = uncached) -> Training:
    """Choose, fit and test a model for each output. The fits are run by the executor.

    Of very many cases, the physical method takes the samples that `thinning` describes.
    """
    _refuse_untrainable(all_cases, settings)
    physical = settings.method == "physical"
    used = thinning.used_cases(all_cases, settings.seed) if physical else np.ones(len(all_cases), bool)
    data = all_cases[used]
    development = data.development()
    layout = Layout.of(all_cases, used, settings.seed)
    trend = Trend.of(development, settings.trend) if settings.trend else None
    most_compared = thinning.MOST_COMPARED if physical else len(data)
    is_compared = thinning.sample(development.groups, most_compared, settings.seed, layout.weights)
    compared = development[is_compared]

    candidates = [
        Recipe.of(development, output, learner, settings.method, settings.seed)
        for output in development.targets
        for learner in settings.learners
    ]
    choice = _choose(compared, layout.among(is_compared), candidates, trend, settings, executor, cache)
    folds = _calibration_folds(development, choice, settings, executor, cache)
    surrogate = _fit_surrogate(development, layout, choice, folds, settings.confidence, executor)
    trial = _trial(surrogate, data, choice.recipes, settings, executor)

    ratios = {}
    if layout.weights is not None:
        ratios = _crowding_ratios(surrogate, data, choice.recipes, folds, layout.weights)
    elif data.held_out.any() and layout.even and physical:
        ratios = new_designs.spread_ratios(surrogate, data[data.held_out], layout.designs)
    test_scores = _test_scores(trial, surrogate, data, ratios, choice.added, settings)
    tables = TrainingTables(cv_folds=choice.corrected_folds, cv_summary=choice.summary, holdout=test_scores)
    if choice.race is not None:
        tables["race"] = choice.race

    remarks = [
        thinning.remark(all_cases, data, len(compared)),
        surrogate.remark,
        holdout.too_few(data),
        layout.territory.remark,
        CROWDED if layout.weights is not None else "",
    ]
    tested = int(data.held_out.sum()) or len(data)
    summary = TrainingSummary(
        crossed=layout.crossed,
        cases_used={"compared": len(compared), "fitted": len(development), "tested": tested},
        remarks=[remark for remark in remarks if remark],
    )
    plain_scores = choice.folds.drop(columns="errors")
    return Training(surrogate, choice.recipes, trend, development, compared, trial, tables, plain_scores, summary)


def _refuse_untrainable(data: Dataset, settings: SurrogateSettings) -> None:
    if reason := shortfall(data):
        raise InputError(f"cannot train a surrogate: {reason}")
    if settings.method == "paper" and data.loads and len(data.expand(data.held_out)) > MOST_LEARNED_ROWS:
        raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')


def _cache_key(settings: SurrogateSettings) -> dict[str, object]:
    """Return the settings that decide the result of a fit, so that a change of the others refits nothing."""
    return settings.model_dump(exclude={"bootstrap", "confidence"})


def _choose(
    data: Dataset,
    layout: Layout,
    candidates: list[Recipe],
    trend: Trend | None,
    settings: SurrogateSettings,
    executor: Executor,
    cache: StepCache,
) -> _Choice:
    """Cross-validate the candidates, and choose one for each output. In a grid, errors between the nodes count too."""
    key = _cache_key(settings)

    def leave_nodes_out(recipes: list[Recipe]) -> pd.DataFrame:
        return cache("interpolation", partial(interpolation.leave_nodes_out, data, layout.axes, recipes, executor), key)

    race = None
    many_cases = len(data) > cross_validation.RACING_ROWS
    if settings.method == "physical" and many_cases and not trend and len(settings.learners) > 1:
        race = cache("race", partial(cross_validation.race, data, candidates, settings, executor), key)
        candidates = [recipe for recipe in candidates if not _rows_of(recipe, race)["beaten"].any()]

    crowded = layout.weights is not None
    cross_validate = partial(cross_validation.cross_validate, data, candidates, settings, executor, trend, crowded)
    folds = cache("cross-validation", cross_validate, key)

    corrected = folds.drop(columns="errors")
    left_out = pd.DataFrame()
    added: interpolation.AddedErrors = {}
    if layout.crossed:
        left_out = leave_nodes_out(candidates)
        added = interpolation.added_errors(left_out, data, layout.axes, layout.designs)
        corrected = new_designs.widened(corrected, data, added, ratios={})
    elif layout.weights is not None:
        masks = cross_validation.fold_masks(data, settings.folds, settings.repeats, settings.seed)
        corrected = new_designs.weighted_folds(folds, data, masks, layout.weights).drop(columns="errors")
    if layout.crossed or crowded:
        logarithmic = [recipe.output.name for recipe in candidates if recipe.transform.log]
        corrected["loss"] = corrected["mape"].where(corrected["output"].isin(logarithmic), corrected["rmse"])

    summary = cross_validation.summarise(corrected)
    chosen = [recipe for recipe in candidates if _rows_of(recipe, summary)["selected"].any()]
    if layout.axes and not layout.crossed:
        # These errors have no part in the choice, but they still widen the intervals between the nodes.
        left_out = leave_nodes_out(chosen)
    return _Choice(chosen, race, folds, corrected, summary, left_out, added)


def _rows_of(recipe: Recipe, table: pd.DataFrame) -> pd.DataFrame:
    """Return those rows of a table that are of the recipe's output and model."""
    return table[(table["output"] == recipe.output.name) & (table["model"] == recipe.learner)]


def _calibration_folds(
    data: Dataset, choice: _Choice, settings: SurrogateSettings, executor: Executor, cache: StepCache
) -> _CalibrationFolds:
    """Return the errors of the chosen models in further folds. The paper's method reuses its first repeat instead."""
    if settings.method == "paper":
        masks = cross_validation.fold_masks(data, settings.folds, 1, settings.seed)
        folds = choice.folds
    else:
        masks = cross_validation.fold_masks(data, CALIBRATION_FOLDS, 1, settings.seed)
        masks = masks[: int(np.ceil(len(masks) * CALIBRATION_GROUPS / data.group_count))]
        usable = thinning.calibration_cases(data, len(masks), settings.seed)
        try_folds = partial(
            cross_validation.try_folds, data, choice.recipes, masks, executor, with_errors=len(masks), usable=usable
        )
        folds = cache("calibration", try_folds, _cache_key(settings))
    errors = [_rows_of(recipe, folds)["errors"].tolist()[: len(masks)] for recipe in choice.recipes]
    return _CalibrationFolds(masks, errors)


def _fit_surrogate(
    data: Dataset, layout: Layout, choice: _Choice, folds: _CalibrationFolds, confidence: float, executor: Executor
) -> Surrogate:
    """Fit the chosen models to all the development cases, and size their intervals."""
    fit = partial(_fit_and_calibrate, data, folds.masks, confidence, layout.weights)
    fits = executor.map(fit, choice.recipes, folds.errors)
    pipelines = {}
    intervals = {}
    for recipe, (pipeline, interval) in zip(choice.recipes, fits, strict=True):
        if layout.axes:
            between = interpolation.between_nodes(_rows_of(recipe, choice.left_out), layout.axes, confidence)
            interval = replace(interval, between=between)
        pipelines[recipe.output.name] = pipeline
        intervals[recipe.output.name] = interval
    return Surrogate(
        inputs=tuple(_as_trained(parameter, data) for parameter in data.inputs),
        targets=data.targets,
        pipelines=pipelines,
        intervals=intervals,
        confidence=confidence,
        scale=data.scale,
        factors=tuple(axis.factor for axis in layout.axes),
        territory=layout.territory,
        can_reject=data.can_reject,
        remark=calibration.too_few(data.group_count, confidence),
    )


def _fit_and_calibrate(
    data: Dataset,
    masks: np.ndarray,
    confidence: float,
    weights: np.ndarray | None,
    recipe: Recipe,
    errors: Sequence[np.ndarray],
) -> tuple[Pipeline, Interval]:
    return recipe.fit(data), calibration.calibrate(data, masks, recipe, errors, confidence, weights)


def _as_trained(parameter: Input, development: Dataset) -> Input:
    """Return the input with its untrained levels marked. A number trained at few values has only those as choices."""
    seen = set(development.columns[parameter.name].tolist())
    if parameter.levels:
        return replace(parameter, untrained=tuple(sorted(set(parameter.levels) - seen)))
    if parameter.varies and len(seen) < FEWEST_NODES and parameter.name != development.scale:
        return replace(parameter, choices=tuple(sorted(seen)))
    return parameter


def _trial(
    surrogate: Surrogate, data: Dataset, recipes: Sequence[Recipe], settings: SurrogateSettings, executor: Executor
) -> holdout.Trial:
    """Try the surrogate on the held-out cases. Where the draw has held out no group, cross-validate it instead."""
    if data.held_out.any():
        return holdout.Trial.of(surrogate, data[data.held_out])
    masks = cross_validation.fold_masks(data, CALIBRATION_FOLDS, 1, settings.seed)
    surrogates = executor.map(partial(_refit_without, data, surrogate, recipes), masks)
    return holdout.Trial.of_folds(list(surrogates), data, masks)


def _refit_without(data: Dataset, surrogate: Surrogate, recipes: Sequence[Recipe], mask: np.ndarray) -> Surrogate:
    """Return the surrogate with its models fitted only to the cases that are not in the mask."""
    return replace(surrogate, pipelines={recipe.output.name: recipe.fit(data[~mask]) for recipe in recipes})


def _crowding_ratios(
    surrogate: Surrogate, data: Dataset, recipes: Sequence[Recipe], folds: _CalibrationFolds, weights: np.ndarray
) -> dict[str, float]:
    """Return, for each output, the weighted error of the calibration folds over the plain error of the trial."""
    ratios = {}
    for recipe, fold_errors in zip(recipes, folds.errors, strict=True):
        name = recipe.output.name
        if data.held_out.any():
            trial_errors = recipe.errors(surrogate.pipelines[name], data[data.held_out])
        else:
            trial_errors = np.concatenate(fold_errors)
        ratios[name] = new_designs.weighted_error(fold_errors, folds.masks, weights) / (trial_errors.mean() or 1.0)
    return ratios


def _test_scores(
    trial: holdout.Trial,
    surrogate: Surrogate,
    data: Dataset,
    ratios: Mapping[str, float],
    added: interpolation.AddedErrors,
    settings: SurrogateSettings,
) -> pd.DataFrame:
    """Return the trial's scores, or estimates for new designs where the trial's cases do not stand for those."""
    scores = holdout.scores(trial, surrogate, settings.bootstrap, settings.seed)
    if not data.held_out.any():
        scores["coverage_percent"] = np.nan  # The intervals were sized on these very cases.
    estimates = new_designs.widened(scores, data.development(), added, ratios)
    return new_designs.reported(scores, estimates, interpolated=bool(added))
