"""Where there are more cases than a step of the protocol gains by, these functions draw a random sample of them.

A case keeps its group and its role in any sample, so that no split has near-copies on both sides.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from .data import Dataset

MOST_COMPARED = 5000
"""The candidate models are compared on at most this many cases."""
MOST_FITTED = 200_000
"""The chosen models are fitted to at most this many cases."""
MOST_TESTED = 20_000
"""The chosen models are tested on at most this many cases."""
MOST_CALIBRATION_ROWS = 100_000
"""The fits that size an output's intervals see about this many cases in all."""
FEWEST_GROUPS = 100
"""A sample keeps at least this many groups, if there are so many."""
FEWEST_FAILURES = 1000
"""A sample keeps at least this many failed cases, if there are so many."""


def sample(groups: np.ndarray, most: int, seed: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return a (rows,) mask of at most `most` random rows. Rows of larger `weights` are likelier to be in it."""
    if len(groups) <= most:
        return np.ones(len(groups), bool)
    # The rows with the smallest keys are taken.
    keys = np.random.default_rng([seed, 10, most]).random(len(groups))
    if weights is not None:
        keys /= weights
    # One very large group must not leave too few others to make folds of.
    order = np.argsort(keys)
    first_of_each_group = order[~pd.Index(groups[order]).duplicated()]
    keys[first_of_each_group[:FEWEST_GROUPS]] = -1
    mask = np.zeros(len(groups), bool)
    mask[np.argpartition(keys, most)[:most]] = True
    return mask


def used_cases(data: Dataset, seed: int) -> np.ndarray:
    """Return a mask of the cases to fit and to test. Without a hold-out, the fitted ones are all tested too."""
    held_out = data.held_out
    used = np.empty(len(data), bool)
    used[held_out] = sample(data.groups[held_out], MOST_TESTED, seed)
    used[~held_out] = sample(data.groups[~held_out], MOST_FITTED if held_out.any() else MOST_TESTED, seed)
    return used


def calibration_cases(data: Dataset, folds: int, seed: int) -> np.ndarray:
    """Return a mask of the cases that the calibration's folds may learn from."""
    return sample(data.groups, max(MOST_COMPARED, MOST_CALIBRATION_ROWS // folds), seed)


def thinned(data: Dataset, used: np.ndarray, seed: int) -> Dataset:
    """Return the cases in the mask, with as large a share of the failed ones, which keeps the risk of failure."""
    if used.all():
        return data
    failed = data.failed
    if failed:
        count = len(next(iter(failed.values())))
        kept = sample(np.arange(count), max(FEWEST_FAILURES, round(count * used.mean())), seed)
        failed = {name: values[kept] for name, values in failed.items()}
    return replace(data[used], failed=failed)


def remark(data: Dataset, used: Dataset, compared: int) -> str:
    """Return sentences on the samples that were taken of the data, or an empty string if none was."""
    sentences = []
    available = (~data.held_out).sum()
    if compared < available:
        fitted = (~used.held_out).sum()
        share = f"all {fitted:,}" if fitted == available else f"a random {fitted:,} of the {available:,}"
        sentences.append(
            f"The models were compared on a random {compared:,} development cases, and the cross-validation's scores "
            f"are of those. The chosen ones were fitted to {share}."
        )
    tested = used.held_out.sum()
    if tested < data.held_out.sum():
        sentences.append(f"The test is of a random {tested:,} of the {data.held_out.sum():,} held-out cases.")
    return " ".join(sentences)
