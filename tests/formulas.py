"""Tables of results from a formula, and surrogates of them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from osseo.campaign.stages import datasets
from osseo.surrogate.settings import SurrogateSettings
from osseo.surrogate.training import train

QUICK = SurrogateSettings(models=["gaussian-process"], folds=2, repeats=1, bootstrap=100)
seeds = st.integers(0, 2**16)


def sample(random, count, names="abc"):
    return pd.DataFrame(random.uniform(1, 2, (count, len(names))), columns=list(names))


def levels(name, count):
    return pd.DataFrame({name: np.linspace(1, 2, count)})


def cross(first, second):
    return first.merge(second, how="cross")


def formula(t):
    return 2 + np.sin(3 * t["a"]) * t["b"] / 2 + np.sqrt((t["c"] - t["a"]) ** 2 + 0.1)


def dataset(folder, table, outputs=("y",), seed=0, group=None):
    table.to_csv(folder / "results.csv", index=False)
    inputs = [name for name in table if name not in (*outputs, group)]
    return datasets.from_table(folder / "results.csv", inputs, outputs, group, seed)


def trained(data, settings=QUICK):
    with ThreadPoolExecutor(1) as executor:
        return train(data, settings, executor)


def surrogate_of(folder, designs, y=formula):
    return trained(dataset(folder, designs.assign(y=y))).surrogate
