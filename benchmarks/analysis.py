"""The All-on-4 paper's analysis, beside a plain scikit-learn and SHAP script. About eight minutes on two cores.

    python benchmarks/analysis.py

Both use every core, the same cases and as many SHAP rows. Osseo's time also has start-up, the report and its own
method beside the paper's, which the script does without.
"""

import os
import shutil
import time
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import shap
from common import RUNS, command, machine, timed, verdict
from joblib import Parallel, delayed
from scipy import stats
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

import osseo

LEVELS = ["bone_quality", "bar_material"]
NUMBERS = [
    "implant_diameter",
    "implant_length",
    "distal_tilt",
    "cantilever_length",
    "load_angle",
    "load_azimuth",
    "load",
]
FOLDER = RUNS / "paper-all-on-4"


def pipeline(model: str):
    regressor = {
        "random-forest": RandomForestRegressor(400, max_features=0.8, random_state=42),
        "xgboost": XGBRegressor(
            n_estimators=350,
            max_depth=4,
            learning_rate=0.03,
            subsample=0.85,
            colsample_bytree=0.9,
            reg_lambda=3,
            reg_alpha=0.01,
            random_state=42,
            n_jobs=1,
        ),
        "svr": TransformedTargetRegressor(SVR(C=10, epsilon=0.02), transformer=StandardScaler()),
    }[model]
    columns = [
        ("levels", OneHotEncoder(sparse_output=False, handle_unknown="ignore"), LEVELS),
        ("numbers", StandardScaler(), NUMBERS),
    ]
    return make_pipeline(ColumnTransformer(columns), regressor)


def folds(model: str, rows: pd.DataFrame, output: str) -> np.ndarray:
    splits = [
        split
        for seed in range(5)
        for split in GroupKFold(5, shuffle=True, random_state=seed).split(rows, groups=rows["group_id"])
    ]
    scoring = ["neg_root_mean_squared_error", "r2"]
    return -cross_validate(pipeline(model), rows, rows[output], cv=splits, scoring=scoring, n_jobs=-1)[
        f"test_{scoring[0]}"
    ]


def explain(regressor, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    warnings.simplefilter("ignore")
    if isinstance(regressor, TransformedTargetRegressor):
        return shap.KernelExplainer(regressor.predict, shap.kmeans(x, 30)).shap_values(rows, l1_reg=0, silent=True)
    return shap.TreeExplainer(regressor).shap_values(rows)


def bootstrap(solved: np.ndarray, predicted: np.ndarray, members: list, random: np.random.Generator) -> np.ndarray:
    """Return the limits of R², RMSE and MAPE over 10,000 resamples of the groups, which all have as many rows."""
    rows = np.array(members)[random.integers(len(members), size=(10_000, len(members)))].reshape(10_000, -1)
    values = solved[rows]
    errors = predicted[rows] - values
    mean_square = (errors**2).mean(axis=1)
    scores = [1 - mean_square / values.var(axis=1), np.sqrt(mean_square), np.abs(errors / values).mean(axis=1)]
    return np.percentile(scores, [2.5, 97.5], axis=1)


def plain(table: pd.DataFrame, chosen: dict[str, str]) -> dict[str, float]:
    """Seconds by stage. It goes on with Osseo's choice of models, so that both do the same work."""
    seen, unseen = table[table["role"] == "development"], table[table["role"] == "held-out"]
    random, seconds = (
        np.random.default_rng(42),
        dict.fromkeys(["cross-validation", "bootstrap", "learning curve", "SHAP"], 0.0),
    )
    members, order = list(unseen.groupby("group_id").indices.values()), random.permutation(seen["group_id"].unique())
    for output, model in chosen.items():
        marks = [time.perf_counter()]
        losses = [folds(candidate, seen, output) for candidate in ("random-forest", "xgboost", "svr")]
        stats.friedmanchisquare(*losses), [stats.wilcoxon(*pair) for pair in combinations(losses, 2)]
        fitted = pipeline(model).fit(seen, seen[output])
        marks.append(time.perf_counter())
        solved, predicted = unseen[output].to_numpy(), fitted.predict(unseen)
        bootstrap(solved, predicted, members, random)
        marks.append(time.perf_counter())
        for size in (10, 20, 40, 60):
            folds(model, seen[seen["group_id"].isin(order[:size])], output)
        marks.append(time.perf_counter())
        x = fitted[0].transform(seen)
        Parallel(-1)(
            delayed(explain)(fitted[1], x, rows) for rows in np.array_split(random.permutation(x)[:300], os.cpu_count())
        )
        for stage, took in zip(seconds, np.diff([*marks, time.perf_counter()]), strict=True):
            seconds[stage] += took
    return seconds


def latency(table: pd.DataFrame, chosen: dict[str, str]) -> None:
    """Time one prediction by the same four kinds of model, as scikit-learn pipelines and as Osseo's surrogate."""
    seen = table[table["role"] == "development"]
    theirs = [pipeline(model).fit(seen, seen[output]) for output, model in chosen.items()]
    ours, row = osseo.load(FOLDER), seen[LEVELS + NUMBERS].head(1)
    design = row.to_dict("records")[0]
    slow, quick = (
        timed(lambda: [fitted.predict(row) for fitted in theirs], 100)[0],
        timed(lambda: osseo.predict(ours, design), 100)[0],
    )
    print(
        f"One prediction of four outputs: the paper's pipelines {1e3 * slow:.1f} ms, Osseo with intervals "
        f"and flag {1e3 * quick:.2f} ms"
    )
    verdict("Against the paper's four pipelines", slow / quick, 10)


if __name__ == "__main__":
    print(machine())
    (file,) = osseo.init("paper-all-on-4", RUNS / "paper-all-on-4.toml")
    osseo.run(file, FOLDER, until="simulate")
    for name in ("surrogate", ".stages"):
        shutil.rmtree(FOLDER / name, ignore_errors=True)
    ours, _ = command("run", file, "--out", FOLDER)
    results = osseo.results(FOLDER)
    chosen = {output: fitted.learner for output, fitted in osseo.load(FOLDER).pipelines.items()}
    latency(results, chosen)
    stages = plain(results, chosen)
    print(
        f"Osseo {ours:.0f} s; the script {sum(stages.values()):.0f} s:",
        ", ".join(f"{name} {took:.0f}" for name, took in stages.items()),
    )
