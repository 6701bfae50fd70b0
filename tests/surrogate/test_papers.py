"""The published tables that can be reproduced exactly."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from osseo.campaign.stages.planning import check
from osseo.surrogate.decisions import screening
from osseo.surrogate.trained.flags import Rule
from osseo.surrogate.validation import random_splits
from osseo.surrogate.validation.trend import Trend

TABLE_4 = {
    "decision-tree": ("11 8 11 10 9 11 10 9 11 15", "16.91 13.87 28.10 16.99 15.29 16.60 22.75 17.10 26.50 22.04"),
    "linear": ("10 10 17 8 7 9 15 13 15 14", "24.22 20.63 47.35 18.72 12.54 21.73 31.14 35.67 48.14 20.11"),
    "ridge": ("13 13 22 12 11 13 19 16 19 19", "25.88 26.59 76.06 27.44 18.21 27.34 52.62 42.26 67.98 34.35"),
    "lasso": ("22 21 30 20 22 23 27 25 28 27", "49.70 47.98 106.34 46.70 37.53 52.72 79.88 72.02 99.77 53.36"),
    "elastic-net": ("22 21 30 20 22 23 27 25 28 27", "49.70 47.98 106.34 46.70 37.53 52.72 79.88 72.02 99.77 53.36"),
    "mlp": ("14 14 21 10 7 11 19 21 19 19", "32.13 30.28 70.74 20.67 13.39 25.69 52.65 55.02 64.38 30.10"),
}
"""By seed: RMSE in hundredths, and MAPE"""
TABLE_5 = dict(zip(TABLE_4, ["0" * 10, "1" * 10, "1" * 10, "0" * 10, "0" * 10, "1101110100"], strict=True))


@pytest.fixture(scope="module")
def hip(tmp_path_factory):
    plan = check(Path(str(files("osseo.jobs") / "paper-hip-stem.toml")), tmp_path_factory.mktemp("hip"))
    trend = Trend.of(plan.data.development(), plan.study.surrogate.trend)
    with ThreadPoolExecutor(1) as executor:
        return random_splits.compare(plan.data, trend, 10, executor).set_index("model")


@pytest.mark.parametrize("model", TABLE_4)
def test_hip_tables_4_and_5_to_their_printed_digits(hip, model):
    scores = hip.loc[model]
    rmse, mape = TABLE_4[model]
    assert " ".join(f"{100 * value:.0f}" for value in scores["rmse"]) == rmse
    assert " ".join(f"{value:.2f}" for value in scores["mape"]) == mape
    assert "".join(map(str, scores["monotone"])) == TABLE_5[model]


def test_hip_negative_values_and_our_own_error(hip):
    negative = hip.groupby("model")["negative"].sum()
    assert (negative["linear"], negative["ridge"], negative["gaussian-process"]) == (10, 5, 0)
    assert hip.loc["gaussian-process", "mape"].mean() <= 6


RULE = Rule(
    "strain", (100, 1500, 3000), "bone", {"D3": 0.1, "D4": 0.2}, {"cortical": 28.92, "trabecular": 3, "moved": 3.14}
)


def flags(bone, *outputs):
    named = dict(zip(("strain", "cortical", "trabecular", "moved"), map(np.atleast_1d, outputs), strict=True))
    return RULE.flags({"bone": np.array([bone], object)}, named).tolist()


@pytest.mark.parametrize(
    ("bone", "outputs", "expected"),
    [
        ("D2", [(206.4, 261.0), (3.127, 3.704), (0.442, 0.485), (0.0414, 0.0674)], [0, 0]),
        ("D2", [(86.6, 71.6), (1.318, 1.714), (0.186, 0.216), (0.0093, 0.0092)], [1, 1]),
        ("D3", [(1949.1, 2298.3), (19.554, 20.817), (2.113, 1.993), (3.5856, 3.8816)], [2, 2]),
        ("D4", [(4027.5, 3642.2), (42.896, 42.227), (2.149, 2.132), (3.4069, 3.8124)], [3, 3]),
        ("D3", [(1347.8, 1378.1), (11.321, 11.568), (1.705, 1.605), (0.0378, 0.0406)], [0, 2]),
    ],
)
def test_dental_table_10(bone, outputs, expected):
    assert flags(bone, *outputs) == expected


def test_each_veto_raises_only_flag_0_and_disuse_has_no_discount():
    assert flags("D2", [500] * 3, [29, 1, 1], [1, 3.1, 1], [1, 1, 3.2]) == [1, 1, 1]
    assert flags("D4", [90, 1200, 1201, 2400, 2401], 1, 1, 1) == [1, 0, 2, 2, 3]


def test_a_modulus_gets_the_discount_of_the_class_that_is_nearest_in_the_logarithm():
    rule = Rule("strain", (100, 1500, 3000), "E", {"D3": 0.1, "D4": 0.2}, classes={"D2": 1600, "D4": 100, "D3": 400})
    assert rule.limits({"E": np.array([5, 199, 201, 799, 801])})[1] == pytest.approx([1200, 1200, 1350, 1350, 1500])


def test_dental_table_11_gives_the_recalls_of_table_12():
    table = np.array([[717, 7, 18, 0], [2, 5, 8, 0], [23, 0, 366, 23], [0, 0, 38, 213]])
    solved, predicted = np.divmod(np.repeat(np.arange(16), table.ravel()), 4)
    assert (screening.confusion(solved, predicted) == table).all()
    recalls = screening.recalls(solved, predicted, np.random.default_rng(0).integers(20, size=1420), 500, 0)
    assert recalls["rows"].tolist() == [742, 15, 412, 251, 1420]
    assert recalls["recall"].round(1).tolist() == [96.6, 33.3, 88.8, 84.9, 91.6]
    assert ((recalls["recall_low"] < recalls["recall"]) & (recalls["recall"] < recalls["recall_high"])).all()
