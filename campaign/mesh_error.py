"""A campaign's own mesh error, from the cases that it solved again on a finer mesh."""

import numpy as np
import pandas as pd

from ..solver.convergence import error_percent
from .rows import DONE, MESH_CHECKS
from .store import Store


def mesh_errors(store: Store) -> pd.DataFrame:
    """Per output: the number of `cases` checked, and their `mean_percent` and `worst_percent` error, with its sign."""
    table = pd.DataFrame(columns=["output", "cases", "mean_percent", "worst_percent"])
    if MESH_CHECKS not in store.attrs["groups"]:
        return table
    finer, cases = store.read(MESH_CHECKS), store.read()
    original = cases.take(pd.Index(cases["case_id"]).get_indexer(finer["variant_of"]))
    if not (both := (finer["status"] == DONE) & (original["status"] == DONE)).any():
        return table
    ratio = (finer["size_factor"] / original["size_factor"])[both]
    for name in finer.named("output"):
        if finer[name].ndim == 1 and "singular" not in name:
            errors = error_percent(original[name][both], finer[name][both], ratio)
            table.loc[len(table)] = [name, len(errors), errors.mean(), errors[np.abs(errors).argmax()]]
    return table
