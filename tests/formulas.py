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
    """Return random designs with every input between 1 and 2."""
    return pd.DataFrame(random.uniform(1, 2, (count, len(names))), columns=list(names))


def levels(name, count):
    """Return evenly spaced values of one input between 1 and 2."""
    return pd.DataFrame({name: np.linspace(1, 2, count)})


def cross(first, second):
    """Return every combination of a row of the first table with a row of the second."""
    return first.merge(second, how="cross")


def formula(table):
    """Return a smooth, positive output with a sharp bend where a equals c."""
    return 2 + np.sin(3 * table["a"]) * table["b"] / 2 + np.sqrt((table["c"] - table["a"]) ** 2 + 0.1)


def dataset(folder, table, outputs=("y",), seed=0, group=None):
    """Write the table to a file, and read it back as `osseo train` does."""
    table.to_csv(folder / "results.csv", index=False)
    inputs = [name for name in table if name not in (*outputs, group)]
    return datasets.from_table(folder / "results.csv", inputs, outputs, group, seed)


def trained(data, settings=QUICK):
    """Return the training of the data, which is run in this process."""
    with ThreadPoolExecutor(1) as executor:
        return train(data, settings, executor)


def surrogate_of(folder, designs, y=formula):
    """Return a surrogate of the output `y` at these designs."""
    return trained(dataset(folder, designs.assign(y=y))).surrogate
