"""This module runs a whole study of a table of results: it trains the surrogate, and then analyses it."""

import timeit
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from .data import Dataset
from .decisions import screening
from .explanation import attribution, sensitivity
from .settings import Study
from .tables import StudyTables
from .trained.surrogate import Surrogate
from .training import StepCache, Training, train, uncached
from .validation import cross_validation, holdout, random_splits, statistics


@dataclass(frozen=True, eq=False)
class StudyResult:
    """Everything that a study produces."""

    surrogate: Surrogate
    """The trained surrogate, with the screening rule if there is one."""
    training: Training
    tables: StudyTables


def study(data: Dataset, settings: Study, executor: Executor, cache: StepCache = uncached) -> StudyResult:
    """Train a surrogate, and run each analysis that the settings switch on."""
    seed = settings.surrogate.seed
    # The rule comes first, so that a mistake in its settings is refused before any model is fitted.
    rule = screening.fit_rule(data.development(), settings.screening) if settings.screening else None
    training = train(data, settings.surrogate, executor, cache)
    surrogate = replace(training.surrogate, rule=rule)
    trial = training.trial

    tables = StudyTables(
        **training.tables,
        correlations=statistics.correlations(data, seed),
        model_tests=statistics.compare_models(training.tables["cv_folds"]),
        holdout_predictions=holdout.predictions(trial, seed),
        holdout_groups=holdout.by_group(trial),
        baseline=holdout.baseline(training.compared, trial),
        latency=_latency(surrogate),
    )
    tables = _with_explanations(tables, data, training, settings, executor, cache)
    if rule and settings.screening:
        tables = screening.with_flag_tables(tables, rule, settings.screening, trial, settings.surrogate.bootstrap, seed)
    if settings.analysis.beside and settings.surrogate.method == "paper":
        physical_settings = settings.surrogate.model_copy(update={"method": "physical", "models": None})
        physical = train(data, physical_settings, executor, cache)
        scores = holdout.scores(physical.trial, physical.surrogate, settings.surrogate.bootstrap, seed)
        agreement = screening.agreement(rule, physical.trial) if rule else None
        tables = replace(tables, beside=scores.assign(flag_agreement_percent=agreement))
    tables = _with_random_splits(tables, data, training, settings, executor, cache)
    return StudyResult(surrogate, training, tables)


def _with_explanations(
    tables: StudyTables, data: Dataset, training: Training, settings: Study, executor: Executor, cache: StepCache
) -> StudyTables:
    """Return the tables with the learning curve, Shapley values, Sobol indices and response curves, as wanted."""
    wanted = settings.analysis
    seed = settings.surrogate.seed
    outputs = list(training.surrogate.pipelines)
    pipelines = list(training.surrogate.pipelines.values())

    def learning_curve() -> pd.DataFrame:
        return cross_validation.learning_curve(
            training.compared, training.recipes, training.folds, settings.surrogate, executor
        )

    def shap() -> pd.DataFrame:
        return attribution.importances(training.fitted, training.recipes, pipelines, wanted.shap_rows, executor)

    def sobol() -> pd.DataFrame:
        return pd.concat(executor.map(partial(sensitivity.sobol_indices, data.inputs, seed=seed), outputs, pipelines))

    def response_curves() -> pd.DataFrame:
        return sensitivity.response_curves(training.surrogate, seed)

    if wanted.learning_curve:
        tables = replace(tables, learning_curve=cache("learning curve", learning_curve, settings.surrogate))
    if wanted.shap:
        tables = replace(tables, shap=cache("SHAP", shap, (settings.surrogate, wanted.shap_rows)))
    if wanted.sobol:
        tables = replace(tables, sobol=cache("sobol indices", sobol, settings.surrogate))
        tables = replace(tables, response_curves=cache("response curves", response_curves, settings.surrogate))
    return tables


def _with_random_splits(
    tables: StudyTables, data: Dataset, training: Training, settings: Study, executor: Executor, cache: StepCache
) -> StudyTables:
    """Return the tables with those of the hip-stem paper's protocol, as wanted."""
    wanted = settings.analysis
    if wanted.random_splits:
        compare = partial(random_splits.compare, data, training.trend, wanted.random_splits, executor)
        results = cache("random splits", compare, (settings.surrogate.trend, wanted.random_splits))
        tables = replace(
            tables,
            split_scores=random_splits.scores(results),
            split_validation=random_splits.validation_rows(results, data),
            split_trends=random_splits.trend_rows(results, data, training.trend) if training.trend else None,
        )
    if wanted.extrapolate:
        extrapolate = partial(random_splits.extrapolate, data, wanted.extrapolate, executor)
        tables = replace(tables, extrapolation=cache("extrapolation", extrapolate, wanted.extrapolate))
    return tables


def _latency(surrogate: Surrogate) -> pd.DataFrame:
    """Return a table of one row, with the seconds that it takes to predict all the outputs of one design."""
    calls = 10
    seconds = min(timeit.repeat(partial(surrogate.predict, surrogate.usual_design), number=calls, repeat=5)) / calls
    return pd.DataFrame({"outputs": [len(surrogate.targets)], "seconds": [seconds]})
