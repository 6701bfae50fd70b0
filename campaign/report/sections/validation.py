"""These sections of the report show how far the surrogate can be trusted.

They cover the choice of its models, its test on held-out designs, and how its error falls with more cases.
"""

from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.metrics import Metrics
from osseo.campaign.report.blocks import Blocks, Figure, Table, surrogate_file
from osseo.campaign.report.figures.validation import (
    draw_cross_validation,
    draw_group_errors,
    draw_learning_curve,
    draw_parity,
    parity_sample,
)
from osseo.campaign.report.sources import Sources, drawn_rows
from osseo.campaign.stages.adaptive import history
from osseo.campaign.store.rows import Rows
from osseo.campaign.wording import cell

# Each of these gives the columns of a table that are shown, with their headings.
_SCORE_COLUMNS = {"output": "output", "model": "model", "r2": "R²", "rmse": "RMSE", "unit": "unit", "mape": "MAPE %"}
_CROSS_VALIDATION_COLUMNS = {
    "output": "output",
    "model": "model",
    "selected": "chosen",
    "r2": "R²",
    "r2_sd": "±",
    "rmse": "RMSE",
    "rmse_sd": "±",
    "mape": "MAPE %",
    "mape_sd": "±",
    "trend": "share of folds that keep the trend",
}
_MODEL_TEST_COLUMNS = {
    "output": "output",
    "friedman_chi2": "Friedman χ²",
    "friedman_p": "p",
    "better": "better",
    "worse": "worse",
    "loss_change_percent": "change of loss %",
    "p_holm": "Holm p",
    "rank_biserial": "rank-biserial r",
    "wins_percent": "folds won %",
}
_WORST_GROUP_COLUMNS = {"output": "output", "group": "group", "mape": "MAPE %", "rmse": "RMSE", "design": "design"}
_BASELINE_COLUMNS = {
    "output": "output",
    "baseline": "baseline",
    **_SCORE_COLUMNS,
    "rmse_factor": "times the surrogate's RMSE",
}
_LEARNING_CURVE_COLUMNS = {
    "output": "output",
    "groups": "groups",
    "rmse": "RMSE",
    "rmse_sd": "±",
    "r2_median": "median R²",
    "r2": "mean R²",
    "r2_sd": "±",
    "mape": "MAPE %",
}


def choice(sources: Sources) -> Blocks:
    """Yield the candidates' scores in the cross-validation, and the tests of their differences."""
    tables = sources.study_tables
    if not sources.metrics or tables.cv_summary is None:
        return
    if tables.race is not None and tables.race["beaten"].any():
        yield f"Models that were far behind on the first folds were dropped there: see {surrogate_file('race')}."
    tests = tables.model_tests
    caption = "Cross-validated loss, mean and standard deviation over the folds. The chosen model is blue."
    if tests is not None:
        caption += " Brackets are Holm-corrected Wilcoxon tests: *** p < 0.001, ** p < 0.01, * p < 0.05."
    yield Figure("cross_validation", caption, partial(draw_cross_validation, drawn_rows(tables.cv_summary), tests))
    caption = "Scores over the matched folds."
    yield Table.of(caption, tables.cv_summary, _CROSS_VALIDATION_COLUMNS, surrogate_file("cv_summary"))
    if tests is not None:
        caption = (
            "Friedman's test of all models, and each pair. Folds share rows, so the p-values describe "
            "consistency and confirm nothing independently."
        )
        yield Table.of(caption, tests, _MODEL_TEST_COLUMNS, surrogate_file("model_tests"))


def holdout(sources: Sources) -> Blocks:
    """Yield the test's scores, the parity plots, the errors by group, the baseline, and the speed of a prediction."""
    tables = sources.study_tables
    surrogate = sources.surrogate
    if not (sources.metrics and surrogate):
        return
    columns = _SCORE_COLUMNS | {"coverage_percent": f"within the {100 * surrogate.confidence:g}% interval %"}
    if tables.holdout is not None:
        yield _test_scores(tables.holdout, columns, sources.metrics.any_estimated)
    if tables.beside is not None:
        columns = columns | {"flag_agreement_percent": "flags agree %"}
        yield Table.of("Osseo's default method on the same cases.", tables.beside, columns, surrogate_file("beside"))
    if tables.holdout_predictions is not None:
        units = {output.name: output.unit for output in surrogate.targets}
        draw = partial(draw_parity, parity_sample(drawn_rows(tables.holdout_predictions)), units)
        yield Figure("parity", "Predicted against solved.", draw)
    if tables.holdout_groups is not None:
        yield from _group_errors(tables.holdout_groups)
    if tables.baseline is not None:
        caption = "A baseline that knows nothing of the design."
        yield Table.of(caption, tables.baseline, _BASELINE_COLUMNS, surrogate_file("baseline"))
    if tables.latency is not None:
        yield _speed(tables.latency["seconds"].item(), sources.cases)


def _test_scores(scores: pd.DataFrame, columns: dict[str, str], any_estimated: bool) -> Table:
    caption = "Scores with 95% cluster-bootstrap intervals."
    if any_estimated:
        columns = columns | {"estimated": "estimated", "held_out_mape": "MAPE of the held-out cases %"}
        caption += (
            " Estimated scores are those of new designs, which here lie farther from the training cases, or nearer, "
            "than the held-out ones. The figures and tables below are of the held-out cases themselves."
        )
    return Table.of(caption, scores, columns, surrogate_file("holdout"))


def _group_errors(groups: pd.DataFrame) -> Blocks:
    """Yield how the errors of the held-out groups are spread, and the worst groups."""
    if groups["mape"].notna().any():
        draw = partial(draw_group_errors, drawn_rows(groups)[["output", "mape"]])
        yield Figure("group_errors", "Each held-out group's error, and the median.", draw)
    spread = groups.groupby("output", sort=False)[["mape", "rmse"]].agg(["median", "min", "max"])
    spread.columns = [f"{metric.upper()} {statistic}" for metric, statistic in spread.columns]
    yield Table.new("group_errors", "Errors of single groups. MAPE is in percent.", spread.reset_index())
    worst = groups.dropna(subset="design")
    yield Table.of("The worst groups.", worst, _WORST_GROUP_COLUMNS, surrogate_file("holdout_groups"))


def _speed(latency: float, cases: Rows) -> str:
    """Return how long a prediction takes, and how long a case took if that is much longer."""
    text = f"One prediction of all outputs takes {cell(1000 * latency, 2)} ms."
    seconds = _mean_seconds(cases)
    if seconds > 10 * latency:
        ratio = float(f"{seconds / latency:.2g}")
        text += f" A case took {cell(seconds, 2)} s on average, {cell(ratio)} times as long."
    return text


def _mean_seconds(cases: Rows) -> float:
    """Return the mean time that a case took, or zero if none was solved."""
    if not len(cases):
        return 0.0
    solved = cases.take(cases["seconds_solve"] > 0)  # The others were only measured again from their stored fields.
    if not len(solved):
        return 0.0
    return float(np.sum([solved[name] for name in solved.named("timing")], axis=0).mean())


def learning(sources: Sources) -> Blocks:
    """Yield the learning curve and, for an adaptive campaign, the error before each batch."""
    curve = sources.study_tables.learning_curve
    if curve is not None:
        draw = partial(draw_learning_curve, drawn_rows(curve))
        yield Figure("learning_curve", _learning_curve_caption(sources.metrics), draw)
        caption = "Means and standard deviations over the folds."
        yield Table.of(caption, curve, _LEARNING_CURVE_COLUMNS, surrogate_file("learning_curve"))
    if not (sources.store and sources.store.metadata.campaign.get("adaptive")):
        return
    errors = history(sources.folder)["errors"]
    if errors:
        columns = {"cases": "cases", "percent": "worst output's cross-validated error %"}
        yield Table.new("adaptive", "The adaptive batches.", pd.DataFrame(errors)[list(columns)], columns)


def _learning_curve_caption(metrics: Metrics | None) -> str:
    caption = (
        "The chosen models, cross-validated inside nested subsets of the development pool. A triangle is "
        "an R² below zero."
    )
    if metrics is None:
        return caption
    used = metrics.cases_used
    if used and used.compared < used.fitted:
        caption += (
            f" It ends at the {used.compared:,} cases that the models were compared on. "
            f"The saved ones have learned from {used.fitted:,}."
        )
    if metrics.crossed:
        caption += " These errors are at the solved values of the crossed inputs, and not between them."
    return caption
