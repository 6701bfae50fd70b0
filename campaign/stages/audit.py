"""The audit: each geometry meshed once more at another density, for its statistics alone."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.report_files import TABLES
from osseo.campaign.store.rows import DONE
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.write import load_tables, remove_table, save_tables

from .solving.tasks import mesh_record

NAME = "audit_meshes"


def audit(plan: Plan, store: Store, driver: Driver) -> None:
    """Meshes that an earlier run measured are not made again."""
    folder, factor = driver.folder / TABLES, plan.config.mesh.audit
    if not (factor and plan.model.has_fields):
        remove_table(NAME, folder)
        return
    cases = store.read().with_status(DONE)
    cases = cases.take(np.sort(np.unique(cases["mesh_id"], return_index=True)[1]))
    table = load_tables(folder).get(NAME, pd.DataFrame({"mesh_id": [], "size_factor": []}))
    table = table[table["mesh_id"].isin(cases["mesh_id"]) & (table["size_factor"] == factor)]
    if len(new := cases.take(~pd.Index(cases["mesh_id"]).isin(table["mesh_id"]))):
        measure = partial(mesh_record, plan.model, replace(plan.config.mesh.settings, size_factor=factor))
        records = pd.DataFrame(driver.map("audit meshes", measure, new.parameters()))
        records = records.assign(mesh_id=new["mesh_id"], size_factor=factor)
        save_tables({NAME: pd.concat([table, records]) if len(table) else records}, folder)
