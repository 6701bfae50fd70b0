"""The first stage: solve whatever the store lacks."""

import os
import platform
import socket
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from osseo import __version__
from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan
from osseo.campaign.store import case_files, edits, surrogate_folder, zarr_store
from osseo.campaign.store.derived import remove_derived
from osseo.campaign.store.ownership import is_another_file, original, taken
from osseo.campaign.store.rows import CASES, DONE, Groups, Rows
from osseo.campaign.store.zarr_store import Store
from osseo.cluster.supervisor import call_apart
from osseo.errors import InputError
from osseo.libraries import LIBRARIES
from osseo.solver.settings import RunSettings

from .bundles import Bundles
from .reconcile import outdates_analysis, read_all, reconcile, to_do
from .recorder import Recorder
from .tasks import Solve, probe

FEWEST_BUNDLED, BUNDLE_CASES = 4, 128
"""Many cases on one mesh are split within these limits, to spread over the workers and be stored as they go."""


def simulate(plan: Plan, driver: Driver, retry_failed: bool = False) -> Store:
    store, groups, wanted = _prepare(plan, driver, retry_failed)
    _remember_inputs(plan, driver.folder)
    if not (count := sum(map(len, wanted.values()))):
        return store
    pool, progress = driver.pool(), driver.progress
    bundles = Bundles(plan, groups, wanted, min(BUNDLE_CASES, max(FEWEST_BUNDLED, -(-count // pool.capacity))))
    progress.begin("solving", count)
    limits = pool.limits(len(bundles))
    pool.probe(partial(probe, plan.model, driver.folder, __version__), len(bundles))
    memory = max(limits.memory, limits.most_memory)
    settings = RunSettings(plan.config.solver.method, limits.threads, memory, plan.config.fields.vtu)
    with closing(Recorder(store, groups, plan, driver.on_reading)) as recorder:
        for answers in pool.stream(Solve(plan.model, settings, driver.folder), bundles, limits):
            done = [
                recorder.record(*place, record)
                for at, records in answers
                for place, record in zip(bundles.places(at), records, strict=True)
            ]
            recorder.save_if_due()
            progress.advance(len(done), done.count(False))
    case_files.remove_empty_work(driver.folder)
    plan.findings.check_files()
    _remember_inputs(plan, driver.folder)
    return store


def inspect(plan: Plan, store: Store | None) -> None:
    """Let the model look at its own files, unless it has run as it is."""
    if plan.model.inspect and not (store and store.attrs["model_version"] == plan.model.version):
        call_apart(plan.model.inspect, plan.model.defaults | plan.groups[CASES].parameters(slice(1))[0])


def open_existing(folder: Path, sweep: bool) -> Store | None:
    if not zarr_store.exists(folder):
        if table := surrogate_folder.source_file(folder):
            raise taken(folder, table.name)
        return None
    store = Store(folder)
    if store.attrs["sweep"] != sweep:
        raise InputError(
            f"{folder} holds a {'campaign' if sweep else 'convergence sweep'}: choose another folder with --out"
        )
    return store


def refuse_other_campaign(plan: Plan, store: Store | None, file: Path) -> None:
    """Raise if running the file would set aside results that another campaign file has in the folder."""
    if not store:
        return
    folder = store.path.resolve().parent
    recorded = folder / store.attrs["campaign_folder"] / store.attrs.get("campaign_file", f"{folder.name}.toml")
    if recorded.is_file() and is_another_file(recorded, file):
        stored = store.salvage(CASES).with_status(DONE)["case_id"]
        if not set(stored) <= set(plan.groups[CASES]["case_id"]):
            raise taken(store.path.parent, os.path.relpath(recorded.resolve()))


def _prepare(plan: Plan, driver: Driver, retry_failed: bool) -> tuple[Store, dict[str, Rows], dict[str, np.ndarray]]:
    """The store in line with the plan, and the rows to do. It is rewritten only if there are any, or it changes."""
    folder, sweep = driver.folder, "variant_of" in plan.groups[CASES].columns
    store = open_existing(folder, sweep)
    old = read_all(store)
    groups = reconcile(plan, old, retry_failed)
    case_files.spread(folder)
    wanted = to_do(plan, groups, folder)
    work = any(map(len, wanted.values()))
    if store and store.damaged:
        driver.progress.note(f"{store.path} is damaged. What is whole is kept, and the rest is made up.")
    attrs: dict[str, Any] = {
        "model": plan.model.name,
        "model_version": plan.model.version,
        "scale": plan.model.scale,
        "sweep": sweep,
        "grouping": plan.grouping,
        "campaign": plan.config.model_dump(mode="json", exclude={"cluster"}, exclude_none=True),
        "campaign_folder": os.path.relpath(original(plan.home.resolve()), folder),
        "campaign_file": plan.file_name,
        "study": plan.study.model_dump(mode="json"),
        "runs": [*(store.attrs["runs"] if store else []), *([provenance()] if work else [])],
    }
    if store and not (work or store.damaged) and _same(old, groups) and attrs.items() <= store.attrs.items():
        return store, groups, wanted
    if outdates_analysis(old, groups):
        remove_derived(folder)
    case_files.remove_partial_fields(folder)
    return Store.create(folder, groups, attrs), groups, wanted


def _remember_inputs(plan: Plan, folder: Path) -> None:
    own = [plan.home / plan.file_name] if (plan.home / plan.file_name).is_file() else []
    edits.remember(folder, [*plan.model.own_files(), *plan.findings.files(), *own])


def _same(old: Groups, new: Groups) -> bool:
    return old.keys() == new.keys() and all(rows.same_plan(old[group]) for group, rows in new.items())


def provenance() -> Mapping[str, Any]:
    versions = {"osseo": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "host": socket.gethostname(),
        "platform": platform.platform(),
        "versions": versions,
    }
