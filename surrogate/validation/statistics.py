"""Rank statistics: models compared over matched folds, and correlations among the columns."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from osseo.surrogate.data import Dataset, unused

MOST_CORRELATED_ROWS = 100_000


def compare_models(folds: pd.DataFrame) -> pd.DataFrame:
    """For each output Friedman's test, and for each pair of models Wilcoxon's, on the folds' losses.

    Folds share rows, so the p-values describe consistency and are no independent confirmation.
    """
    tables = []
    for output, own in folds.groupby("output", sort=False):
        losses = own.pivot(index="fold", columns="model", values="loss")
        losses = losses[losses.mean().sort_values(kind="stable").index]
        table = pd.DataFrame([_pair(losses[one], losses[other]) for one, other in combinations(losses, 2)])
        if len(table):
            differ = len(table) > 1 and (table["p"] < 1).any()
            chi2, p = stats.friedmanchisquare(*losses.to_numpy().T) if differ else (np.nan, np.nan)
            table.insert(0, "output", output)
            tables.append(table.assign(p_holm=holm(table["p"].to_numpy()), friedman_chi2=chi2, friedman_p=p))
    return pd.concat(tables) if tables else pd.DataFrame()


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment."""
    order = np.argsort(p)
    return np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))[np.argsort(order)]


def rank_biserial(gains: np.ndarray) -> float:
    """Kerby's matched-pairs correlation: the signed ranks' sum, as a share of the most that it could be."""
    gains = gains[gains != 0]
    ranks = stats.rankdata(np.abs(gains))
    return float(ranks @ np.sign(gains) / ranks.sum()) if len(gains) else 0.0


def correlations(data: Dataset, seed: int) -> pd.DataFrame:
    """Spearman's matrix of the numeric inputs and the outputs that vary, over every load level."""
    names = [*(one.name for one in data.inputs if not one.levels), *(target.name for target in data.targets)]
    rows = np.random.RandomState(seed).permutation(len(data.expand(data.held_out)))[:MOST_CORRELATED_ROWS]
    table = pd.DataFrame({name: values[rows] for name in names if np.ptp(values := data.at_every_load(name))})
    matrix = table.corr("spearman")
    return matrix.rename_axis(unused("column", names)).reset_index()


def _pair(better: pd.Series, worse: pd.Series) -> dict[str, object]:
    gains = (worse - better).to_numpy()
    return {
        "better": better.name,
        "worse": worse.name,
        "loss_change_percent": 100 * (better.mean() / worse.mean() - 1) if worse.mean() else 0.0,
        "wins_percent": 100 * np.mean(gains > 0),
        "rank_biserial": rank_biserial(gains),
        "p": stats.wilcoxon(gains).pvalue if gains.any() else 1.0,
    }
