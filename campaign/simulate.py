"""The first stage: solve whatever the store lacks."""

import os
import platform
import shutil
import socket
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..cluster.supervisor import call_apart
from ..errors import InputError
from ..files import PARTIAL
from ..solver.settings import MeshSettings, RunSettings
from . import store as stores
from .driver import Driver
from .plan import Plan
from .reconcile import outdates_analysis, read_all, reconcile
from .recorder import Recorder
from .report import remove_report
from .rows import CASES, MESH_CHECKS, PENDING, Groups, Rows
from .store import Store
from .tasks import Item, Solve, probe

FEWEST_BUNDLED, BUNDLE_CASES = 4, 128
"""Many cases on one mesh are split within these limits, to spread over the workers and be stored as they go."""
LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "gmsh",
    "pyamg",
    "pypardiso",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "shap",
    "distributed",
    "zarr",
    "h5py",
)

Place = tuple[str, int]
"""A group of the store, and a row in it"""


def simulate(plan: Plan, driver: Driver, retry_failed: bool = False) -> Store:
    store, groups = _prepare(plan, driver.folder, retry_failed)
    if not _pending(groups):
        return store
    pool, progress = driver.pool(), driver.progress
    places, bundles = bundle(
        plan, groups, min(BUNDLE_CASES, max(FEWEST_BUNDLED, -(-_pending(groups) // pool.capacity)))
    )
    progress.begin("solving", sum(map(len, bundles)))
    limits = pool.limits(len(bundles))
    pool.probe(partial(probe, plan.model, driver.folder, __version__), len(bundles))
    settings = RunSettings(plan.config.solver.method, limits.threads, limits.memory, plan.config.fields.vtu)
    with closing(Recorder(store, groups, plan.model)) as recorder:
        for answers in pool.stream(Solve(plan.model, settings, driver.folder), bundles, limits):
            done = [
                recorder.record(*place, record)
                for at, records in answers
                for place, record in zip(places[at], records, strict=True)
            ]
            recorder.save_if_due()
            progress.advance(len(done), done.count(False))
    return store


def bundle(plan: Plan, groups: Groups, size: int) -> tuple[list[list[Place]], list[list[Item]]]:
    """The pending cases, bundled by mesh with equal materials together. The finest meshes go first."""
    by_mesh: dict[str, list[tuple[Place, Item]]] = {}
    for group in groups.keys() & {CASES, MESH_CHECKS}:
        pending = np.flatnonzero(groups[group]["status"] == PENDING)
        rows = groups[group].take(pending)
        kept = [group == CASES and plan.model.has_fields and plan.config.fields.hdf5] * len(rows)
        items = zip(rows.parameters(), mesh_settings(rows), rows["case_id"], kept, strict=True)
        for mesh_id, row, item in zip(rows["mesh_id"], pending.tolist(), items, strict=True):
            by_mesh.setdefault(mesh_id, []).append(((group, row), item))
    places, bundles, materials = [], [], plan.model.changing("material")
    for pairs in sorted(by_mesh.values(), key=lambda pairs: pairs[0][1][1].size_factor):
        if materials:
            pairs.sort(key=lambda pair: [pair[1][0].get(name, 0) for name in materials])
        for start in range(0, len(pairs), size):
            places.append([place for place, _ in pairs[start : start + size]])
            bundles.append([item for _, item in pairs[start : start + size]])
    return places, bundles


def inspect(plan: Plan, store: Store | None) -> None:
    """Let the model look at its own files, unless it has run as it is."""
    if plan.model.inspect and not (store and store.attrs["model_version"] == plan.model.version):
        call_apart(plan.model.inspect, plan.groups[CASES].parameters(slice(1))[0])


def mesh_settings(rows: Rows) -> list[MeshSettings]:
    if names := rows.named("setting"):
        return [MeshSettings(*values) for values in zip(*(rows[name].tolist() for name in names), strict=True)]
    return [MeshSettings()] * len(rows)


def open_existing(folder: Path, sweep: bool) -> Store | None:
    if not stores.exists(folder):
        return None
    store = Store(folder)
    if store.attrs["sweep"] != sweep:
        raise InputError(
            f"{folder} holds a {'campaign' if sweep else 'convergence sweep'}: choose another folder with --out"
        )
    return store


def _prepare(plan: Plan, folder: Path, retry_failed: bool) -> tuple[Store, dict[str, Rows]]:
    """The store in line with the plan. It is rewritten only if something changed or is left to do."""
    sweep = "variant_of" in plan.groups[CASES].columns
    store = open_existing(folder, sweep)
    old = read_all(store)
    groups = reconcile(plan, old, folder, retry_failed)
    work = _pending(groups)
    attrs: dict[str, Any] = {
        "model": plan.model.name,
        "model_version": plan.model.version,
        "scale": plan.model.scale,
        "sweep": sweep,
        "grouping": plan.grouping,
        "campaign": plan.config.model_dump(mode="json", exclude={"cluster"}, exclude_none=True),
        "campaign_folder": os.path.relpath(plan.home.resolve(), folder),
        "study": plan.study.model_dump(mode="json"),
        "runs": [*(store.attrs["runs"] if store else []), *([provenance()] if work else [])],
    }
    if store and not work and _same(old, groups) and all(store.attrs[key] == value for key, value in attrs.items()):
        return store, groups
    if outdates_analysis(old, groups):
        shutil.rmtree(folder / "surrogate", ignore_errors=True)
        remove_report(folder)
    for leftover in (folder / "fields").glob(f".*{PARTIAL}"):
        leftover.unlink(missing_ok=True)
    return Store.create(folder, groups, attrs), groups


def _pending(groups: Groups) -> int:
    return sum(int((rows["status"] == PENDING).sum()) for rows in groups.values() if "status" in rows.columns)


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
