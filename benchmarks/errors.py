"""Whether reported errors and intervals are true of new designs, on formulas, for each kind of design.

    python benchmarks/errors.py [--tuning] [--seeds N] [--quick] [KIND ...]

Each trial writes a campaign file or a table, trains on it as `osseo run` or `osseo train` does, but in this process,
and compares the surrogate with the formula on 1,000 fresh designs. The method's constants were chosen on the `--tuning`
formulas. About 15 minutes on one core.
"""

import os

os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")})

import argparse
import itertools
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import write_campaign

import osseo
from osseo.campaign.stages import datasets
from osseo.campaign.store.zarr_store import Store
from osseo.surrogate.data import Dataset
from osseo.surrogate.domain import territory
from osseo.surrogate.settings import Study, SurrogateSettings
from osseo.surrogate.training import train

TUNING = {
    "waves": "a * b / c**2 + sin(3 * d * a) + 1.5",
    "beam": "a**3 / (b * c**2) + 0.5 * d",
    "peak": "1 + 2 * exp(-6 * (a - 1.4) ** 2 - 3 * (b - 1.6) ** 2) + c * d / 4",
    "worst": "maximum(a * c, 2.2 * b / d) + 0.3 * a",
    "notch": "(1 + 2 * sqrt(b / (a - 0.85))) * (c + d)",
    "resultant": "sqrt((3 * a - 2 * b - 1) ** 2 + 0.3 * c**2) * d",
}
REPORTED = {
    "tube": "c * d * (a + 1.2) / ((a + 1.2) ** 4 - b**4)",
    "resonance": "d / sqrt((1 - (a / (0.9 + 0.5 * b)) ** 2) ** 2 + (0.3 * c) ** 2)",
    "hertz": "(c * (1 / a + 1 / (b - 0.7)) ** 2 * d**2) ** (1 / 3)",
    "friedman": "10 * sin(pi * (a - 1) * (b - 1)) + 20 * (c - 1.5) ** 2 + 10 * d",
    "shielding": "0.4 + 1 / (1 + exp(-6 * (a - b * c / 1.5))) + 0.2 * log(d + a)",
    "combined": "sqrt((a * cos(2 * b)) ** 2 + 3 * (c / a) ** 2) + abs(b - 1.35) * d",
}
"""Each of a, b, c and d runs from 1 to 2."""
NAMES, FRESH, RANGE = list("abcd"), 1000, {"min": 1, "max": 2}


@dataclass
class Trial:
    """One formula and seed, and the fresh designs to compare on."""

    formula: str
    seed: int
    folder: Path
    noise: float = 0.0
    failing: str = "False"

    def __post_init__(self) -> None:
        self.random = np.random.default_rng([self.seed, *self.formula.encode()])
        self.fresh = self.sample(FRESH)

    def sample(self, count: int, names: list[str] = NAMES) -> pd.DataFrame:
        return pd.DataFrame(self.random.uniform(1, 2, (count, len(names))), columns=names)

    def size(self, *sizes: int) -> int:
        return int(self.random.choice(sizes))

    def evaluate(self, expression: str, designs: pd.DataFrame) -> np.ndarray:
        return np.broadcast_to(eval(expression, vars(np) | dict(designs.items())), len(designs))

    def solve(self, designs: pd.DataFrame) -> np.ndarray:
        return self.evaluate(self.formula, designs) * self.random.lognormal(0, self.noise, len(designs))

    def campaign(self, **design: object) -> Dataset:
        (self.folder / "model.py").write_text(
            "from numpy import cos, exp, log, maximum, pi, sin, sqrt\n"
            "def model(a: float, b: float, c: float, d: float):\n"
            f"    assert not ({self.failing})\n"
            f"    return {{'y': {self.formula}}}\n"
        )
        design |= {"seed": self.seed}
        file = write_campaign(self.folder / "campaign.toml", model={"python": "model.py:model"}, design=design)
        osseo.run(file, self.folder / "out", workers=1, until="simulate", quiet=True)
        return datasets.from_store(Store(self.folder / "out"), Study())

    def table(self, designs: pd.DataFrame) -> Dataset:
        designs.assign(y=self.solve(designs)).to_csv(self.folder / "results.csv", index=False)
        return datasets.from_table(self.folder / "results.csv", NAMES, ["y"], None, self.seed)


def levels(count: int) -> list[float]:
    return np.linspace(1, 2, count).round(6).tolist()


def sampled(trial: Trial) -> Dataset:
    """A Sobol sample of two to four inputs."""
    fixed = dict.fromkeys(NAMES[trial.size(2, 3, 4) :], 1.5)
    trial.fresh = trial.fresh.assign(**fixed)
    return trial.campaign(cases=trial.size(20, 40, 80, 160), parameters=dict.fromkeys(NAMES, RANGE) | fixed)


def grid(trial: Trial) -> Dataset:
    """Two or three inputs at 4 to 10 levels."""
    shape = [(5, 5, 1), (7, 6, 1), (10, 8, 1), (4, 4, 4), (6, 5, 4)][trial.size(0, 1, 2, 3, 4)]
    axes = {name: levels(count) if count > 1 else 1.5 for name, count in zip(NAMES, (*shape, 1), strict=True)}
    trial.fresh = trial.fresh.assign(**{name: 1.5 for name, axis in axes.items() if axis == 1.5})
    return trial.campaign(method="grid", parameters=axes)


def crossed(trial: Trial) -> Dataset:
    """A table of results: geometries at several loads."""
    loads = pd.DataFrame({"d": levels(trial.size(4, 6, 8))})
    return trial.table(trial.sample(trial.size(12, 20, 35), NAMES[:3]).merge(loads, how="cross"))


def table_by_levels(trial: Trial) -> Dataset:
    """A campaign's table of 7 to 25 designs, crossed with the levels of a fourth input."""
    rows = trial.sample(trial.size(7, 12, 25), NAMES[1:]).to_dict("records")
    return trial.campaign(method="table", table=rows, parameters={"a": levels(trial.size(5, 7))})


def few_levels(trial: Trial) -> Dataset:
    """A sample in which two inputs have 3 and 4 levels. So have the fresh designs."""
    axes = {"a": levels(4), "c": levels(3)}
    trial.fresh = trial.fresh.assign(**{name: trial.random.choice(axis, FRESH) for name, axis in axes.items()})
    return trial.campaign(cases=trial.size(25, 50, 100), parameters=dict.fromkeys(NAMES, RANGE) | axes)


def noisy(trial: Trial) -> Dataset:
    """A table with 3% noise."""
    trial.noise = 0.03
    return trial.table(trial.sample(trial.size(30, 80, 200)))


def near_copies(trial: Trial) -> Dataset:
    """A table with each design three times, its inputs scattered by 0.2% of their ranges."""
    designs = pd.concat([trial.sample(trial.size(20, 40, 60))] * 3)
    return trial.table(designs + trial.random.normal(0, 0.002, designs.shape))


def failed_region(trial: Trial) -> Dataset:
    """A sample of which about a quarter fails."""
    trial.failing = ["a < 1.25", "a + b > 3.3", "(b > 1.5) & (c < 1.5)"][trial.size(0, 1, 2)]
    return trial.campaign(cases=trial.size(40, 80, 160), parameters=dict.fromkeys(NAMES, RANGE))


def own_loads(trial: Trial) -> Dataset:
    """A table of specimens, each at 6 loads of its own, and measured again each time with a scatter of 0.4%."""
    specimens = pd.concat([trial.sample(trial.size(14, 20, 35), NAMES[:3])] * 6, ignore_index=True)
    measured = specimens + trial.random.normal(0, 0.004, specimens.shape)
    return trial.table(measured.join(trial.sample(len(measured), NAMES[3:])))


def crowded(trial: Trial) -> Dataset:
    """A table of 10 or 20 spread runs, and 60 of an optimiser that closes in on a point."""
    steps = trial.random.normal(0, np.geomspace(0.15, 0.01, 60)[:, None], (60, len(NAMES)))
    closing = pd.DataFrame(trial.random.uniform(1.2, 1.8, len(NAMES)) + steps, columns=NAMES).clip(1, 2)
    return trial.table(pd.concat([trial.sample(trial.size(10, 20)), closing]))


Kind = Callable[[Trial], Dataset]
KINDS = (sampled, grid, crossed, table_by_levels, few_levels, noisy, near_copies, failed_region, own_loads, crowded)


def measure(kind: Kind, formula: str, seed: int, settings: SurrogateSettings) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as executor:
        trial = Trial(formula, seed, Path(folder))
        data = kind(trial)
        training = train(data, settings, executor)
    answer = training.surrogate.predict(dict(trial.fresh.items()))
    true, (low, high) = trial.solve(trial.fresh), answer.intervals["y"]
    inside = territory.inside(answer.findings, FRESH)
    fails = trial.evaluate(trial.failing, trial.fresh)
    in_range = np.all([trial.fresh[parameter.name].between(*parameter.limits) for parameter in data.inputs], axis=0)
    return {
        "cases": len(data),
        "coverage": 100 * np.mean(((low <= true) & (true <= high) & ~fails)[inside]),
        "reported": training.tables["holdout"]["mape"].item(),
        "true": 100 * np.mean(np.abs(answer.outputs["y"] / true - 1)[inside & ~fails]),
        "outside": 100 * np.mean(~inside[in_range & ~fails]),
        "failures seen": 100 * np.mean(~inside[fails]) if fails.any() else np.nan,
    }


def summary(trials: pd.DataFrame) -> dict[str, float]:
    """The ratio is of the reported MAPE to the true one."""
    ratio = trials["reported"] / trials["true"]
    return {
        "trials": len(trials),
        "coverage %": trials["coverage"].mean(),
        "its lowest tenth": trials["coverage"].quantile(0.1),
        "mean ratio": ratio.mean(),
        "geometric mean": np.exp(np.log(ratio).mean()),
        "within 2×, %": 100 * ratio.between(1 / 2, 2).mean(),
        "sound but outside %": trials["outside"].mean(),
        "failures seen %": trials["failures seen"].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[kind.__name__ for kind in KINDS])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--quick", action="store_true", help="try only the Gaussian process, not every default model")
    given = parser.parse_args()
    settings = SurrogateSettings(bootstrap=100, repeats=1, models=["gaussian-process"] if given.quick else None)
    formulas, rows = (TUNING if given.tuning else REPORTED).values(), {}
    for kind in (kind for kind in KINDS if kind.__name__ in given.kinds):
        trials = [measure(kind, *trial, settings) for trial in itertools.product(formulas, range(given.seeds))]
        rows[kind.__name__] = summary(pd.DataFrame(trials))
        print(pd.DataFrame(rows).T.tail(1).round(2).to_string(header=len(rows) == 1, col_space=18), flush=True)


if __name__ == "__main__":
    main()
