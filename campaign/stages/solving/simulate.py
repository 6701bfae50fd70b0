"""Solving, on the workers, whatever the store lacks."""

import math
from contextlib import closing
from functools import partial
from pathlib import Path

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.files import case_files
from osseo.campaign.store.model_inputs import edits
from osseo.campaign.store.zarr_store import Store
from osseo.solver.settings import RunSettings
from osseo.version import VERSION

from .bundles import Bundles
from .prepare import Work, prepare_store
from .recorder import Recorder
from .saver import Saver
from .tasks import Solve, probe

# The cases on one mesh are split into bundles within these limits, to spread over the workers and be stored as they go.
SMALLEST_BUNDLE = 4
LARGEST_BUNDLE = 128


def simulate(plan: Plan, driver: Driver, retry_failed: bool = False) -> Store:
    """Solve the planned cases that have no stored result, and return the store. A case that fails stops no other."""
    work = prepare_store(plan, driver, retry_failed)
    _remember_inputs(plan, driver.folder)
    if work.count:
        _solve(plan, work, driver)
        case_files.remove_empty_work(driver.folder)
        plan.findings.check_files()
        _remember_inputs(plan, driver.folder)  # Solving may have shown further files.
    return work.store


def _solve(plan: Plan, work: Work, driver: Driver) -> None:
    pool = driver.pool()
    even_share = math.ceil(work.count / pool.capacity)
    bundles = Bundles(plan, work.groups, work.wanted, size=min(max(even_share, SMALLEST_BUNDLE), LARGEST_BUNDLE))
    driver.progress.begin("solving", work.count)
    limits = pool.limits(len(bundles))
    pool.probe(partial(probe, plan.model, driver.folder, VERSION), len(bundles))
    memory = max(limits.memory, limits.most_memory)
    settings = RunSettings(plan.config.solver.method, limits.threads, memory, plan.config.fields.vtu)

    with closing(Saver(work.store, work.groups)) as saver:
        recorder = Recorder(plan, work.groups, saver, len(work.store.metadata.runs), driver.on_reading)
        for finished_bundles in pool.stream(Solve(plan.model, settings, driver.folder), bundles, limits):
            succeeded = []
            for index, records in finished_bundles:
                for (group, position), record in zip(bundles.places(index), records, strict=True):
                    succeeded.append(recorder.record(group, position, record))
            saver.save_if_due()
            driver.progress.advance(len(succeeded), failed=succeeded.count(False))


def _remember_inputs(plan: Plan, folder: Path) -> None:
    """Record the user's files that the results come from, so that readers can be told of later edits."""
    paths = [*plan.model.user_files(), *plan.findings.files()]
    campaign_file = plan.home / plan.file_name
    if campaign_file.is_file():
        paths.append(campaign_file)
    edits.remember(folder, paths)
