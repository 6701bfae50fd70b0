"""The rank statistics, against worked examples and against SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from synthetic import beams

from osseo.surrogate.validation.statistics import compare_models, correlations, holm, rank_biserial


def folds(**losses):
    rows = [("y", model, fold, loss) for model, values in losses.items() for fold, loss in enumerate(values)]
    return pd.DataFrame(rows, columns=["output", "model", "fold", "loss"])


def test_holm_and_the_rank_biserial_correlation_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert rank_biserial(np.array([3.0, -1, 0, 2, 5])) == pytest.approx((9 - 1) / 10)


def test_a_clean_sweep_by_hand():
    table = compare_models(folds(c=[3, 4.1, 5.2, 6.3, 7.4], a=[1, 2, 3, 4, 5], b=[2, 3.1, 4.3, 5.2, 6.6]))
    assert list(zip(table["better"], table["worse"], strict=True)) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert table["friedman_chi2"].iloc[0] == pytest.approx(10)  # folds × (models - 1)
    assert table.iloc[0][["p", "p_holm", "rank_biserial", "wins_percent"]].tolist() == pytest.approx(
        [2 / 32, 6 / 32, 1, 100]
    )


@given(seed=st.integers(0, 2**16))
def test_against_scipy(seed):
    losses = dict(zip("abc", np.random.default_rng(seed).random((3, 25)), strict=True))
    for row in compare_models(folds(**losses).sample(frac=1, random_state=seed)).itertuples():
        test = stats.wilcoxon(losses[row.worse], losses[row.better], alternative="greater")
        assert row.p == pytest.approx(stats.wilcoxon(losses[row.worse], losses[row.better]).pvalue)
        assert row.rank_biserial == pytest.approx(2 * test.statistic / 325 - 1)
        assert row.friedman_p == pytest.approx(stats.friedmanchisquare(*losses.values()).pvalue)


def test_equal_models_and_a_lone_one():
    assert compare_models(folds(a=[1, 2], b=[1, 2], c=[1, 2]))["p_holm"].tolist() == [1, 1, 1]
    assert compare_models(folds(a=[1, 2])).empty


def test_correlations_are_spearmans_over_every_load():
    data = beams(20)
    matrix = correlations(data, 0).set_index("column")
    rows = data.expanded().columns
    assert matrix.loc["load", "stress"] == pytest.approx(stats.spearmanr(rows["load"], rows["stress"]).statistic)
