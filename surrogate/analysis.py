"""A whole study of a table of results: the validated surrogate, then each analysis that is switched on."""

import timeit
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import pandas as pd

from .data import Dataset
from .decisions import screening
from .explanation import attribution, sensitivity
from .settings import Study
from .trained.surrogate import Surrogate
from .training import Stage, Training, afresh, train
from .validation import cross_validation as validation
from .validation import holdout, random_splits, statistics


def study(data: Dataset, settings: Study, executor: Executor, stage: Stage = afresh) -> Training:
    """The training's tables include the analyses'."""
    resamples, seed = settings.surrogate.bootstrap, settings.surrogate.seed
    rule = screening.fit_rule(data.development(), settings.screening) if settings.screening else None
    training = train(data, settings.surrogate, executor, stage)
    surrogate, trial, tables, wanted = (
        replace(training.surrogate, rule=rule),
        training.trial,
        training.tables,
        settings.analysis,
    )
    pipelines, basis, fitted, compared = surrogate.pipelines, settings.surrogate, training.fitted, training.compared
    tables |= {
        "correlations": statistics.correlations(data, seed),
        "model_tests": statistics.compare_models(tables["cv_folds"]),
        "holdout_predictions": holdout.predictions(trial, seed),
        "holdout_groups": holdout.by_group(trial),
        "baseline": holdout.baseline(compared, trial),
        "latency": _latency(surrogate),
    }
    if wanted.learning_curve:
        compute = partial(validation.learning_curve, compared, training.recipes, training.folds, basis, executor)
        tables["learning_curve"] = stage("learning curve", compute, basis)
    if wanted.shap:
        compute = partial(
            attribution.importances, fitted, training.recipes, list(pipelines.values()), wanted.shap_rows, executor
        )
        tables["shap"] = stage("SHAP", compute, (basis, wanted.shap_rows))
    if wanted.sobol:
        indices = partial(sensitivity.sobol_indices, data.inputs, seed=seed)
        tables["sobol"] = stage(
            "sobol indices", lambda: pd.concat(executor.map(indices, list(pipelines), list(pipelines.values()))), basis
        )
        curves = partial(sensitivity.response_curves, training.surrogate, seed)
        tables["response_curves"] = stage("response curves", curves, basis)
    if rule and settings.screening:
        tables |= screening.evaluate(rule, settings.screening, trial, resamples, seed)
    if wanted.beside and basis.method == "paper":
        ours = train(data, basis.model_copy(update={"method": "physical", "models": None}), executor, stage)
        tables["beside"] = holdout.scores(ours.trial, ours.surrogate, resamples, seed).assign(
            flag_agreement_percent=rule and screening.agreement(rule, ours.trial)
        )
    if wanted.random_splits:
        compute = partial(random_splits.compare, data, training.trend, wanted.random_splits, executor)
        tables |= random_splits.predictions(
            stage("random splits", compute, (basis.trend, wanted.random_splits)), data, training.trend
        )
    if wanted.extrapolate:
        compute = partial(random_splits.extrapolate, data, wanted.extrapolate, executor)
        tables["extrapolation"] = stage("extrapolation", compute, wanted.extrapolate)
    return replace(training, surrogate=surrogate)


def _latency(surrogate: Surrogate) -> pd.DataFrame:
    design = {one.name: one.usual for one in surrogate.inputs}
    seconds = min(timeit.repeat(partial(surrogate.predict, design), number=10, repeat=5)) / 10
    return pd.DataFrame({"outputs": [len(surrogate.targets)], "seconds": [seconds]})
