"""Sections on how far the surrogate can be trusted."""

from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure, Table
from osseo.campaign.report.figures import validation as figures
from osseo.campaign.report.sources import Material
from osseo.campaign.stages.adaptive import history
from osseo.campaign.wording import cell

_SCORES = {"output": "output", "model": "model", "r2": "R²", "rmse": "RMSE", "unit": "unit", "mape": "MAPE %"}


def choice(material: Material) -> Blocks:
    if not material.metrics:
        return
    tests, race = material.tables.get("model_tests"), material.tables.get("race")
    if race is not None and race["beaten"].any():
        yield "Models that were far behind on the first folds were dropped there: see surrogate/race.csv."
    caption = "Cross-validated loss, mean and standard deviation over the folds. The chosen model is blue."
    if tests is not None:
        caption += " Brackets are Holm-corrected Wilcoxon tests: *** p < 0.001, ** p < 0.01, * p < 0.05."
    yield Figure("cross_validation", caption, partial(figures.cross_validation, material.drawn("cv_summary"), tests))
    columns = {"output": "output", "model": "model", "selected": "chosen"}
    columns |= {
        name: title for key in ("r2", "rmse", "mape") for name, title in ((key, _SCORES[key]), (f"{key}_sd", "±"))
    }
    yield material.saved(
        "cv_summary", "Scores over the matched folds.", columns | {"trend": "share of folds that keep the trend"}
    )
    if tests is not None:
        caption = (
            "Friedman's test of all models, and each pair. Folds share rows, so the p-values describe "
            "consistency and confirm nothing independently."
        )
        columns = {
            "output": "output",
            "friedman_chi2": "Friedman χ²",
            "friedman_p": "p",
            "better": "better",
            "worse": "worse",
        }
        columns |= {
            "loss_change_percent": "change of loss %",
            "p_holm": "Holm p",
            "rank_biserial": "rank-biserial r",
            "wins_percent": "folds won %",
        }
        yield material.saved("model_tests", caption, columns)


def holdout(material: Material) -> Blocks:
    if not (material.metrics and material.surrogate):
        return
    coverage = {"coverage_percent": f"within the {100 * material.surrogate.confidence:g}% interval %"}
    caption, columns = "Scores with 95% cluster-bootstrap intervals.", _SCORES | coverage
    if any(one["holdout"].get("estimated") for one in material.metrics["outputs"].values()):
        columns |= {"estimated": "estimated", "held_out_mape": "MAPE of the held-out cases %"}
        caption += (
            " Estimated scores are those of new designs, which here lie farther from the training cases, or nearer, "
            "than the held-out ones. The figures and tables below are of the held-out cases themselves."
        )
    yield material.saved("holdout", caption, columns)
    if "beside" in material.tables:
        yield material.saved(
            "beside",
            "Osseo's default method on the same cases.",
            _SCORES | coverage | {"flag_agreement_percent": "flags agree %"},
        )
    units = {target.name: target.unit for target in material.surrogate.targets}
    draw = partial(figures.parity, figures.plotted(material.drawn("holdout_predictions")), units)
    yield Figure("parity", "Predicted against solved.", draw)
    groups = material.tables["holdout_groups"]
    if groups["mape"].notna().any():
        yield Figure(
            "group_errors",
            "Each held-out group's error, and the median.",
            partial(figures.group_errors, material.drawn("holdout_groups")[["output", "mape"]]),
        )
    spread = groups.groupby("output", sort=False)[["mape", "rmse"]].agg(["median", "min", "max"])
    spread.columns = [f"{metric.upper()} {statistic}" for metric, statistic in spread.columns]
    yield material.new("group_errors", spread.reset_index(), "Errors of single groups. MAPE is in percent.")
    columns = {"output": "output", "group": "group", "mape": "MAPE %", "rmse": "RMSE", "design": "design"}
    yield Table.of("The worst groups.", groups.dropna(subset="design"), columns, "surrogate/holdout_groups.csv")
    columns = {"output": "output", "baseline": "baseline"} | _SCORES | {"rmse_factor": "times the surrogate's RMSE"}
    yield material.saved("baseline", "A baseline that knows nothing of the design.", columns)
    latency, cases = material.tables["latency"]["seconds"].item(), material.cases
    text = f"One prediction of all outputs takes {cell(1000 * latency, 2)} ms."
    solved = cases.take(cases["seconds_solve"] > 0) if len(cases) else cases  # not recomputed from fields
    seconds = float(np.sum([solved[name] for name in solved.named("timing")], axis=0).mean()) if len(solved) else 0
    if seconds > 10 * latency:
        text += (
            f" A case took {cell(seconds, 2)} s on average, {cell(float(f'{seconds / latency:.2g}'))} times as long."
        )
    yield text


def learning(material: Material) -> Blocks:
    if "learning_curve" in material.tables:
        caption = (
            "The chosen models, cross-validated inside nested subsets of the development pool. A triangle is "
            "an R² below zero."
        )
        used = material.metrics and material.metrics.get("cases_used")
        if used and used["compared"] < used["fitted"]:
            caption += (
                f" It ends at the {used['compared']:,} cases that the models were compared on. "
                f"The saved ones have learned from {used['fitted']:,}."
            )
        if material.metrics and material.metrics.get("crossed"):
            caption += " These errors are at the solved values of the crossed inputs, and not between them."
        yield Figure("learning_curve", caption, partial(figures.learning_curve, material.drawn("learning_curve")))
        columns = {
            "output": "output",
            "groups": "groups",
            "rmse": "RMSE",
            "rmse_sd": "±",
            "r2_median": "median R²",
            "r2": "mean R²",
            "r2_sd": "±",
            "mape": "MAPE %",
        }
        yield material.saved("learning_curve", "Means and standard deviations over the folds.", columns)
    if (
        material.store
        and material.store.attrs["campaign"].get("adaptive")
        and (errors := history(material.folder)["errors"])
    ):
        columns = {"cases": "cases", "percent": "worst output's cross-validated error %"}
        yield material.new("adaptive", pd.DataFrame(errors)[list(columns)], "The adaptive batches.", columns)
