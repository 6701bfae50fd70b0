"""This module tests a surrogate on the held-out groups. It gives scores, errors by group, and a baseline to beat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from osseo.surrogate import thinning
from osseo.surrogate.data import Dataset
from osseo.surrogate.trained.surrogate import Surrogate

from . import metrics

FEWEST_FOR_BOOTSTRAP = 4
"""With fewer held-out groups than this, the scores have no limits."""
WORST_GROUPS = 3
"""The designs of this many groups are written out for each output."""
MOST_LISTED_ROWS = 250_000


@dataclass(frozen=True, eq=False)
class Trial:
    """The held-out rows at every load level, with what the surrogate predicts for them."""

    rows: Dataset
    predicted: Mapping[str, np.ndarray]
    covered: Mapping[str, np.ndarray]
    """For each output, a mask of the rows whose interval holds the solved value."""

    @classmethod
    def of(cls, surrogate: Surrogate, test: Dataset) -> "Trial":
        """Predict the test cases. Where outputs scale exactly with the load, each case is predicted only once."""
        asked = test if surrogate.exact_in_load else test.expanded()
        prediction = surrogate.predict({parameter.name: asked.columns[parameter.name] for parameter in test.inputs})
        predicted = {}
        covered = {}
        for output in test.targets:
            low, high = prediction.intervals[output.name]
            solved = asked.columns[output.name]
            predicted[output.name] = asked.expand(prediction.outputs[output.name], output.load_power)
            covered[output.name] = asked.expand((low <= solved) & (solved <= high))
        return cls(test.expanded(), predicted, covered)

    @classmethod
    def of_folds(cls, surrogates: Sequence[Surrogate], data: Dataset, masks: np.ndarray) -> "Trial":
        """Predict every row by the surrogate that was fitted without the rows of its mask."""
        parts = [cls.of(surrogate, data[mask]) for surrogate, mask in zip(surrogates, masks, strict=True)]
        order = np.argsort(np.concatenate([np.flatnonzero(data.expand(mask)) for mask in masks]))
        predicted = {}
        covered = {}
        for name in data.output_names:
            predicted[name] = np.concatenate([part.predicted[name] for part in parts])[order]
            covered[name] = np.concatenate([part.covered[name] for part in parts])[order]
        return cls(data.expanded(), predicted, covered)

    def sums(self, output: str) -> np.ndarray:
        """Return the `metrics.group_sums` of one output."""
        return metrics.group_sums(self.rows.columns[output], self.predicted[output], self.rows.groups)


def scores(trial: Trial, surrogate: Surrogate, resamples: int, seed: int) -> pd.DataFrame:
    """Return the R², RMSE and MAPE of each output with their 95% cluster-bootstrap limits, and its coverage."""
    outputs = trial.rows.output_names
    sums = np.stack([trial.sums(name) for name in outputs], axis=1)
    groups = len(sums)
    limits = metrics.bootstrap(sums, resamples if groups >= FEWEST_FOR_BOOTSTRAP else 0, seed)
    return pd.DataFrame(
        {
            "output": outputs,
            "unit": [output.unit for output in trial.rows.targets],
            "model": [surrogate.pipelines[name].learner for name in outputs],
            "groups": groups,
            "rows": len(trial.rows),
            **metrics.from_sums(sums.sum(axis=0)),
            **limits,
            "coverage_percent": [100 * trial.covered[name].mean() for name in outputs],
        }
    )


def too_few(data: Dataset) -> str:
    """Return a sentence if the hold-out is too small for its scores to have limits, and otherwise an empty string."""
    if not 0 < len(set(data.groups[data.held_out])) < FEWEST_FOR_BOOTSTRAP:
        return ""
    return f"With fewer than {FEWEST_FOR_BOOTSTRAP} held-out groups the test is rough: go by the cross-validation too."


def predictions(trial: Trial, seed: int) -> pd.DataFrame:
    """Return each output's solved and predicted value in the held-out rows, or in a random sample of very many."""
    listed = thinning.sample(trial.rows.groups, MOST_LISTED_ROWS, seed)
    rows = trial.rows[listed]
    return pd.concat(
        pd.DataFrame({"output": name, "group": rows.groups, "solved": rows.columns[name], "predicted": values[listed]})
        for name, values in trial.predicted.items()
    )


def by_group(trial: Trial) -> pd.DataFrame:
    """Return each group's errors, the worst first within each output. The very worst have their `design` in words."""
    _, first_rows = np.unique(pd.factorize(trial.rows.groups)[0], return_index=True)
    tables = []
    for name in trial.predicted:
        errors = metrics.from_sums(trial.sums(name))
        table = pd.DataFrame(
            {"output": name, "group": trial.rows.groups[first_rows], "mape": errors["mape"], "rmse": errors["rmse"]}
        )
        table = table.sort_values("mape" if table["mape"].notna().all() else "rmse", ascending=False)
        worst = table.index[:WORST_GROUPS]
        designs = [trial.rows.describe(row, with_load=False) for row in first_rows[worst]]
        tables.append(table.assign(design=pd.Series(designs, index=worst)))
    return pd.concat(tables)


def baseline(development: Dataset, trial: Trial) -> pd.DataFrame:
    """Return the test scores of a straight line in the load alone or, if the load does not vary, of the mean.

    `rmse_factor` is the baseline's RMSE over the surrogate's.
    """
    seen = development.expanded().columns
    unseen = trial.rows.columns
    scale = development.scale
    records = []
    for name, predicted in trial.predicted.items():
        if scale and np.ptp(seen[scale]):
            kind = "load only"
            guess = np.polyval(np.polyfit(seen[scale], seen[name], 1), unseen[scale])
        else:
            kind = "mean"
            guess = np.full(len(trial.rows), seen[name].mean())
        baseline_scores = metrics.score(unseen[name], guess)
        surrogate_rmse = metrics.score(unseen[name], predicted)["rmse"]
        factor = baseline_scores["rmse"] / surrogate_rmse if surrogate_rmse else np.nan
        records.append({"output": name, "baseline": kind, **baseline_scores, "rmse_factor": factor})
    return pd.DataFrame(records)
