"""These functions split the rows of a table so that each group stays whole. `groups` has each row's group name."""

import hashlib

import numpy as np
import pandas as pd

ONE_IN = 5
"""One group in this many is held out."""


def hold_out(groups: np.ndarray, seed: int) -> np.ndarray:
    """Return a mask of the held-out rows. Of each five groups in order of appearance, a seeded draw takes one.

    Appending groups changes no earlier role.
    """
    block, position = np.divmod(pd.factorize(groups)[0], ONE_IN)
    draws = np.random.default_rng([seed, 1]).random(block.max(initial=0) + 1)
    drawn_positions = (ONE_IN * draws).astype(int)
    return position == drawn_positions[block]


def hold_out_by_name(groups: np.ndarray, seed: int) -> np.ndarray:
    """Return a mask of the held-out rows. Each group has a chance of one in five, drawn from its name and the seed.

    No other group can change its role, wherever that is added.
    """
    group, names = pd.factorize(groups)
    draws = [int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:8]) for name in names]
    return np.array([draw % ONE_IN == 0 for draw in draws], bool)[group]


def grouped_folds(groups: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Return (repeats × folds, rows) masks of the rows to validate. Each repeat deals the groups out anew."""
    group, names = pd.factorize(groups)
    random = np.random.default_rng([seed, 2])
    masks = []
    for _ in range(repeats):
        fold_of_row = random.permutation(len(names))[group] % folds
        masks += [fold_of_row == fold for fold in range(folds)]
    return np.array(masks)
