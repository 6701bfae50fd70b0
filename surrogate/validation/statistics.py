"""These rank statistics compare models over matched folds, and correlate the columns of a table."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from osseo.surrogate.data import Dataset, unused

MOST_CORRELATED_ROWS = 100_000


def compare_models(folds: pd.DataFrame) -> pd.DataFrame:
    """Return Wilcoxon's test of the folds' losses for each pair of models, with Friedman's test of each output.

    Folds share rows, so the p-values describe consistency and are no independent confirmation.
    """
    tables = []
    for output, rows in folds.groupby("output", sort=False):
        losses = rows.pivot(index="fold", columns="model", values="loss")
        best_first = losses.mean().sort_values(kind="stable").index
        if len(best_first) < 2:
            continue
        table = pd.DataFrame(
            _compare_pair(losses[better], losses[worse]) for better, worse in combinations(best_first, 2)
        )
        chi2 = p = np.nan
        if len(best_first) > 2 and (table["p"] < 1).any():  # Friedman's test needs three models that are not all equal.
            chi2, p = stats.friedmanchisquare(*losses[best_first].to_numpy().T)
        table.insert(0, "output", output)
        tables.append(table.assign(p_holm=holm(table["p"].to_numpy()), friedman_chi2=chi2, friedman_p=p))
    return pd.concat(tables) if tables else pd.DataFrame()


def _compare_pair(better: pd.Series, worse: pd.Series) -> dict[str, object]:
    """Return the statistics of two models' losses in the same folds."""
    gains = (worse - better).to_numpy()
    return {
        "better": better.name,
        "worse": worse.name,
        "loss_change_percent": 100 * (better.mean() / worse.mean() - 1) if worse.mean() else 0.0,
        "wins_percent": 100 * np.mean(gains > 0),
        "rank_biserial": rank_biserial(gains),
        "p": stats.wilcoxon(gains).pvalue if gains.any() else 1.0,
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Return the p-values after Holm's step-down adjustment, in their given order."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(1, adjusted)[np.argsort(order)]


def rank_biserial(gains: np.ndarray) -> float:
    """Return Kerby's matched-pairs correlation: the sum of the signed ranks, as a share of its largest value."""
    gains = gains[gains != 0]
    if not len(gains):
        return 0.0
    ranks = stats.rankdata(np.abs(gains))
    return float(ranks @ np.sign(gains) / ranks.sum())


def correlations(data: Dataset, seed: int) -> pd.DataFrame:
    """Return Spearman's matrix of those numeric inputs and outputs that vary, over every load level."""
    names = [*(parameter.name for parameter in data.inputs if not parameter.levels), *data.output_names]
    scaled_rows = len(data.expand(data.held_out))
    sample = np.random.RandomState(seed).permutation(scaled_rows)[:MOST_CORRELATED_ROWS]
    columns = {}
    for name in names:
        values = data.at_every_load(name)
        if np.ptp(values):
            columns[name] = values[sample]
    matrix = pd.DataFrame(columns).corr("spearman")
    return matrix.rename_axis(unused("column", names)).reset_index()
