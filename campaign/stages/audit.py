"""The mesh audit: each geometry is meshed once more at another density, for its statistics alone."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.files.tables import load_tables, remove_table, save_tables
from osseo.campaign.store.layout import AUDIT_TABLE, TABLES
from osseo.campaign.store.rows import DONE
from osseo.campaign.store.zarr_store import Store

from .solving.tasks import mesh_statistics

if TYPE_CHECKING:
    from osseo.solver.finite_element import FiniteElementModel


def audit(plan: Plan, store: Store, driver: Driver) -> None:
    """Save the statistics of each solved geometry's mesh at the density `mesh.audit`, for the report.

    Meshes that an earlier run measured are not made again. Without that setting, any earlier table is removed.
    """
    folder = driver.folder / TABLES
    size_factor = plan.config.mesh.audit
    if not (size_factor and plan.model.has_fields):
        remove_table(AUDIT_TABLE, folder)
        return
    cases = store.read().with_status(DONE)
    _, first_on_mesh = np.unique(cases["mesh_id"], return_index=True)
    geometries = cases.take(np.sort(first_on_mesh))

    known = load_tables(folder).get(AUDIT_TABLE, pd.DataFrame({"mesh_id": [], "size_factor": []}))
    known = known[known["mesh_id"].isin(geometries["mesh_id"]) & (known["size_factor"] == size_factor)]
    missing = geometries.take(~pd.Index(geometries["mesh_id"]).isin(known["mesh_id"]))
    if not len(missing):
        return
    mesh = replace(plan.config.mesh.settings, size_factor=size_factor)
    measure = partial(mesh_statistics, cast("FiniteElementModel", plan.model), mesh)
    measured = pd.DataFrame(driver.map("audit meshes", measure, missing.parameters()))
    measured = measured.assign(mesh_id=missing["mesh_id"], size_factor=size_factor)
    save_tables({AUDIT_TABLE: pd.concat([known, measured]) if len(known) else measured}, folder)
