"""Ids as hashes of parameter values."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np


def hashes(
    letter: str, context: Sequence[object], columns: Mapping[str, np.ndarray], names: Sequence[str]
) -> np.ndarray:
    """An id for each row. The letter keeps spreadsheets from reading it as a number."""
    names = sorted(columns.keys() & names)
    prefix, count = repr([*context, *names]), len(next(iter(columns.values())))
    rows = zip(*(columns[name].tolist() for name in names), strict=True) if names else [()] * count
    return np.array([letter + hashlib.sha256(f"{prefix}{row!r}".encode()).hexdigest()[:16] for row in rows], object)
