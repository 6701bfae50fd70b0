"""Splits that keep each group whole."""

import hashlib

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


def hold_out_by_name(groups: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the held-out rows: each group with a chance of one in five, drawn from its name and the seed alone.

    No other group can change its role, wherever that is added.
    """
    number, names = pd.factorize(groups)
    draws = [int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:8]) for name in names]
    return np.array([draw % BLOCK == 0 for draw in draws], bool)[number]


def grouped_folds(groups: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """Validation masks, (repeats × folds, rows). Each repeat deals the groups out anew."""
    number, names = pd.factorize(groups)
    random = np.random.default_rng([seed, 2])
    dealt = [random.permutation(len(names))[number] % folds for _ in range(repeats)]
    return np.array([deal == fold for deal in dealt for fold in range(folds)])
