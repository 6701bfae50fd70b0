"""Splits that keep each group whole."""

import numpy as np
import pandas as pd

BLOCK = 5


def hold_out(groups: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the held-out rows: of each five groups in order of appearance, one seeded draw.

    Appending groups changes no earlier role.
    """
    block, position = np.divmod(pd.factorize(groups)[0], BLOCK)
    draws = np.random.default_rng([seed, 1]).random(block.max(initial=0) + 1)
    return position == (BLOCK * draws).astype(int)[block]


def grouped_folds(groups: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Validation masks, (repeats × folds, rows). Each repeat deals the groups out anew."""
    number, names = pd.factorize(groups)
    random = np.random.default_rng([seed, 2])
    dealt = [random.permutation(len(names))[number] % folds for _ in range(repeats)]
    return np.array([deal == fold for deal in dealt for fold in range(folds)])
