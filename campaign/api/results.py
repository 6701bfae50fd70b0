"""`osseo.results`: a campaign's solved cases as one flat table."""

from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.store.checks.in_effect import without_unused
from osseo.campaign.store.model_inputs.edits import say_if_edited
from osseo.campaign.store.rows import DONE
from osseo.campaign.store.schema import BEYOND_LINEAR, LOADS, Column
from osseo.campaign.store.zarr_store import Store, rereading
from osseo.solver.deformation import RELATIVE_DISPLACEMENT, beyond_linear

_EXPORTED_KINDS = ("identity", "parameter", "derived", "setting", "output", "check", "mesh")


@rereading
def results(folder: str | Path) -> pd.DataFrame:
    """Return a campaign's solved cases as a table, with a row for each case and load level.

    Cases that are pending, failed or rejected are left out. `osseo.status` counts them.

    Args:
        folder: The campaign folder.

    Returns:
        A data frame with the ids, parameters, mesh settings, outputs, checks and mesh statistics. An output that is a
        list becomes the columns `NAME_1`, `NAME_2` and so on. A parameter is blank in a case where it has no effect.

    Raises:
        InputError: If the folder holds no campaign, or its store is damaged.

    Example:
        >>> table = osseo.results("runs/quickstart")
        >>> table.groupby("bone_quality")["bone_strain"].max()
    """
    store = Store(Path(folder))
    say_if_edited(Path(folder))
    cases = without_unused(store.read())
    done = cases["status"] == DONE
    names = [name for kind in _EXPORTED_KINDS for name in cases.named(kind)]
    loads = store.read(LOADS)
    if len(loads):
        scale = str(store.metadata.scale)
        loads = loads.take(done[loads["case"]])
        rows = cases.take(loads["case"], names)
        rows.rescale(scale, loads[scale])
    else:
        rows = cases.take(done, names)
    if RELATIVE_DISPLACEMENT in rows.columns:
        rows.add_column(BEYOND_LINEAR, np.asarray(beyond_linear(rows.columns)), Column("check"))
    return pd.DataFrame(rows.flat(), copy=False)
