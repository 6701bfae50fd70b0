"""Making a campaign folder ready for a run: its store is rewritten to hold the plan and all results that still hold."""

import os
from dataclasses import dataclass

import numpy as np

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.files import case_files
from osseo.campaign.store.files.derived import remove_derived
from osseo.campaign.store.files.folder_owner import open_existing
from osseo.campaign.store.files.ownership import original
from osseo.campaign.store.metadata import Metadata, provenance
from osseo.campaign.store.rows import Groups
from osseo.campaign.store.zarr_store import Store

from .reconcile import outdates_analysis, read_all, reconcile, to_do


@dataclass(frozen=True, eq=False)
class Work:
    """A store that is in line with its plan, and what is left to solve in it."""

    store: Store
    groups: Groups
    """The content of the store, in memory."""
    wanted: dict[str, np.ndarray]
    """The positions of the rows in each group that need a worker."""

    @property
    def count(self) -> int:
        """The number of cases to solve."""
        return sum(map(len, self.wanted.values()))


def prepare_store(plan: Plan, driver: Driver, retry_failed: bool) -> Work:
    """Bring the store in line with the plan. It is left untouched if it is so already, and nothing is left to do."""
    folder = driver.folder
    store = open_existing(folder, plan.is_sweep)
    stored = read_all(store)
    if store and store.damaged:
        driver.progress.note(f"{store.path} is damaged. What is whole is kept, and the rest is made up.")
    groups = reconcile(plan, stored, retry_failed)
    case_files.move_into_subfolders(folder)
    wanted = to_do(plan, groups, folder)

    runs = list(store.metadata.runs) if store else []
    if any(len(positions) for positions in wanted.values()):
        runs.append(provenance())
    metadata = Metadata(
        model=plan.model.name,
        model_version=plan.model.version,
        scale=plan.model.scale_parameter,
        sweep=plan.is_sweep,
        grouping=plan.grouping,
        campaign=plan.config.as_stored(),
        campaign_folder=os.path.relpath(original(plan.home.resolve()), folder),
        campaign_file=plan.file_name,
        study=plan.study.model_dump(mode="json"),
        runs=runs,
    )
    # With cases to solve, the new entry in `runs` makes the metadata differ.
    if store and not store.damaged and metadata == store.metadata and _same_plan(stored, groups):
        return Work(store, groups, wanted)
    if outdates_analysis(stored, groups):
        remove_derived(folder)
    case_files.remove_partial_fields(folder)
    return Work(Store.create(folder, groups, metadata), groups, wanted)


def _same_plan(stored: Groups, groups: Groups) -> bool:
    return stored.keys() == groups.keys() and all(rows.same_plan(stored[group]) for group, rows in groups.items())
