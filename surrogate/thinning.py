"""Random samples of the cases, where there are more than a step of the protocol gains by.

A case keeps its group and its role in any sample, so that no split has near-copies on both sides.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from .data import Dataset

MOST_COMPARED, MOST_FITTED, MOST_TESTED = 5000, 200_000, 20_000
"""Models are compared on this many cases at most, and the chosen ones are fitted and tested on so many."""
MOST_CALIBRATION_ROWS = 100_000
"""The fits that size an output's intervals see about this many cases in all."""
FEWEST_GROUPS, FEWEST_FAILURES = 100, 1000
"""A sample keeps at least this many, if there are so many."""


def sample(groups: np.ndarray, most: int, seed: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return a (rows,) mask of at most `most` rows. Those of larger `weights` are likelier to be in it."""
    if len(groups) <= most:
        return np.ones(len(groups), bool)
    random = np.random.default_rng([seed, 10, most])
    turns = random.random(len(groups)) / (1 if weights is None else weights)
    order = np.argsort(turns)
    # One very large group must not leave too few others to make folds of.
    turns[order[~pd.Index(groups[order]).duplicated()][:FEWEST_GROUPS]] = -1
    mask = np.zeros(len(groups), bool)
    mask[np.argpartition(turns, most)[:most]] = True
    return mask


def used_cases(data: Dataset, seed: int) -> np.ndarray:
    """Return a mask of the cases to fit and to test. Without a hold-out, the fitted ones are all tested too."""
    used, held_out = np.empty(len(data), bool), data.held_out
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
    if failed := data.failed:
        count = len(next(iter(failed.values())))
        kept = sample(np.arange(count), max(FEWEST_FAILURES, round(count * used.mean())), seed)
        failed = {name: values[kept] for name, values in failed.items()}
    return replace(data[used], failed=failed)


def remark(data: Dataset, used: Dataset, compared: int) -> str:
    """Return sentences on the samples that were taken, or nothing."""
    sentences, fitted, tested = [], (~used.held_out).sum(), used.held_out.sum()
    if compared < (available := (~data.held_out).sum()):
        share = f"all {fitted:,}" if fitted == available else f"a random {fitted:,} of the {available:,}"
        sentences.append(
            f"The models were compared on a random {compared:,} development cases, and the cross-validation's scores "
            f"are of those. The chosen ones were fitted to {share}."
        )
    if tested < data.held_out.sum():
        sentences.append(f"The test is of a random {tested:,} of the {data.held_out.sum():,} held-out cases.")
    return " ".join(sentences)
