"""The ids of cases, meshes and groups, as hashes of parameter values.

Any change to the text that is hashed here would make every stored campaign solve all its cases again.
"""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np


def hashes(
    letter: str, context: Sequence[object], columns: Mapping[str, np.ndarray], names: Sequence[str]
) -> np.ndarray:
    """Return (rows,) an id for each row, from the `context` and the row's values in the named columns.

    An id is the `letter` and 16 hexadecimal digits. The letter keeps spreadsheets from reading it as a number.
    """
    names = sorted(columns.keys() & names)
    prefix = repr([*context, *names])
    count = len(next(iter(columns.values())))
    rows = zip(*(columns[name].tolist() for name in names), strict=True) if names else [()] * count
    return np.array([letter + hashlib.sha256(f"{prefix}{row!r}".encode()).hexdigest()[:16] for row in rows], object)
