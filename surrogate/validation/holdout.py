"""The one look at the held-out groups: scores, errors by group, and a baseline to beat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from osseo.surrogate import thinning
from osseo.surrogate.data import Dataset
from osseo.surrogate.trained.surrogate import Surrogate

from . import metrics

FEWEST_FOR_BOOTSTRAP = 4
WORST_GROUPS = 3
MOST_LISTED_ROWS = 250_000


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out rows at every load level, with what the surrogate predicts for them."""

    rows: Dataset
    predicted: Mapping[str, np.ndarray]
    covered: Mapping[str, np.ndarray]
    """Masks of the rows whose interval holds the solved value"""

    @classmethod
    def of(cls, surrogate: Surrogate, test: Dataset) -> "Trial":
        asked = test if surrogate.exact_in_load else test.expanded()
        answer = surrogate.predict({one.name: asked.columns[one.name] for one in test.inputs})
        return cls(
            test.expanded(),
            {one.name: asked.expand(answer.outputs[one.name], one.load_power) for one in test.targets},
            {
                name: asked.expand((low <= asked.columns[name]) & (asked.columns[name] <= high))
                for name, (low, high) in answer.intervals.items()
            },
        )

    @classmethod
    def of_folds(cls, surrogates: Sequence[Surrogate], data: Dataset, masks: np.ndarray) -> "Trial":
        """Every row, as the surrogate that was fitted without its mask's rows predicts it."""
        parts, rows = [cls.of(one, data[mask]) for one, mask in zip(surrogates, masks, strict=True)], data.expanded()
        order = np.argsort(np.concatenate([np.flatnonzero(data.expand(mask)) for mask in masks]))
        outputs = [target.name for target in data.targets]
        return cls(
            rows,
            {name: np.concatenate([part.predicted[name] for part in parts])[order] for name in outputs},
            {name: np.concatenate([part.covered[name] for part in parts])[order] for name in outputs},
        )

    def sums(self, output: str) -> np.ndarray:
        return metrics.group_sums(self.rows.columns[output], self.predicted[output], self.rows.groups)


def scores(trial: Trial, surrogate: Surrogate, resamples: int, seed: int) -> pd.DataFrame:
    """R², RMSE and MAPE of each output, with their 95% cluster-bootstrap limits."""
    outputs = [target.name for target in trial.rows.targets]
    sums = np.stack([trial.sums(name) for name in outputs], axis=1)
    limits = metrics.bootstrap(sums, resamples if len(sums) >= FEWEST_FOR_BOOTSTRAP else 0, seed)
    return pd.DataFrame(
        {
            "output": outputs,
            "unit": [target.unit for target in trial.rows.targets],
            "model": [surrogate.pipelines[name].learner for name in outputs],
            "groups": len(sums),
            "rows": len(trial.rows),
            **metrics.from_sums(sums.sum(axis=0)),
            **limits,
            "coverage_percent": [100 * trial.covered[name].mean() for name in outputs],
        }
    )


def too_few(data: Dataset) -> str:
    """Return a sentence if the hold-out is too small for its scores to have limits, or else nothing."""
    if not 0 < len(set(data.groups[data.held_out])) < FEWEST_FOR_BOOTSTRAP:
        return ""
    return f"With fewer than {FEWEST_FOR_BOOTSTRAP} held-out groups the test is rough: go by the cross-validation too."


def predictions(trial: Trial, seed: int) -> pd.DataFrame:
    """Each output's solved and predicted value in the held-out rows, or in a random sample of very many."""
    listed = thinning.sample(trial.rows.groups, MOST_LISTED_ROWS, seed)
    rows = trial.rows[listed]
    return pd.concat(
        pd.DataFrame({"output": name, "group": rows.groups, "solved": rows.columns[name], "predicted": values[listed]})
        for name, values in trial.predicted.items()
    )


def by_group(trial: Trial) -> pd.DataFrame:
    """Each group's errors, the worst first within each output. The very worst have their design spelt out."""
    first = np.unique(pd.factorize(trial.rows.groups)[0], return_index=True)[1]
    tables = []
    for name in trial.predicted:
        errors = metrics.from_sums(trial.sums(name))
        table = pd.DataFrame(
            {"output": name, "group": trial.rows.groups[first], "mape": errors["mape"], "rmse": errors["rmse"]}
        )
        table = table.sort_values("mape" if table["mape"].notna().all() else "rmse", ascending=False)
        worst = table.index[:WORST_GROUPS]
        designs = pd.Series([trial.rows.describe(row, with_load=False) for row in first[worst]], worst)
        tables.append(table.assign(design=designs))
    return pd.concat(tables)


def baseline(development: Dataset, trial: Trial) -> pd.DataFrame:
    """A straight line in the load alone or, where there is no load to vary, the development mean."""
    seen, rows, scale = development.expanded(), trial.rows, development.scale
    by_load = bool(scale and np.ptp(seen.columns[scale]))
    records = []
    for name, predicted in trial.predicted.items():
        guess: np.ndarray = np.full(len(rows), seen.columns[name].mean())
        if scale and by_load:
            guess = np.polyval(np.polyfit(seen.columns[scale], seen.columns[name], 1), rows.columns[scale])
        theirs, ours = (metrics.score(rows.columns[name], values) for values in (guess, predicted))
        factor = theirs["rmse"] / ours["rmse"] if ours["rmse"] else np.nan
        records.append(
            {"output": name, "baseline": "load only" if by_load else "mean", **theirs, "rmse_factor": factor}
        )
    return pd.DataFrame(records)
