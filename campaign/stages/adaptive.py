"""Adaptive campaigns: after the design, batches of the cases that should help the surrogate most.

A batch is written down before it is solved, so an interrupted run resumes with the same cases.
"""

import json
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Batch, Plan, make_plan
from osseo.campaign.store import zarr_store
from osseo.campaign.store.layout import ADAPTIVE_HISTORY
from osseo.campaign.store.rows import DEVELOPMENT
from osseo.campaign.store.zarr_store import Store
from osseo.errors import InputError
from osseo.files import replacing
from osseo.surrogate.data import Dataset
from osseo.surrogate.training import shortfall

from . import datasets
from .solving.simulate import simulate

CANDIDATES = 1024
"""Each batch is chosen from this many new points of the design's space."""
_CANDIDATE_STREAM = 4
"""Sets the random numbers of the candidates apart from others that come from the design's seed."""


class ErrorCheck(TypedDict):
    """The worst output's cross-validated error in `percent`, with so many `cases`. `data` is their fingerprint."""

    data: str
    cases: int
    percent: float


class History(TypedDict, total=False):
    """The batches chosen so far and the error before each, with the model and design space that they are for."""

    model_version: str
    parameters: dict[str, object]
    batches: list[Batch]
    errors: list[ErrorCheck]


def history(folder: Path) -> History:
    """Return the history that a campaign folder holds, or an empty one."""
    path = folder / ADAPTIVE_HISTORY
    if not path.exists():
        return History(batches=[], errors=[])
    try:
        return json.loads(path.read_text())
    except ValueError:
        raise InputError(f"{path} is damaged: move it away and run again; solved cases are not solved again") from None


def with_batches(plan: Plan, folder: Path) -> Plan:
    """Return the plan with the batches chosen earlier, unless the model or its design space has changed since."""
    batches = _history_for(plan, folder)["batches"] if plan.config.adaptive else []
    return _replanned(plan, batches, folder) if batches else plan


def extend(plan: Plan, store: Store, driver: Driver) -> Store:
    """Solve further batches until the cross-validated error meets the target or the budget is used up."""
    settings = plan.config.adaptive
    if settings is None:
        return store
    past = _history_for(plan, driver.folder)
    while True:
        data = datasets.from_store(store, plan.study)
        if shortfall(data):
            return store
        error = _worst_error(plan, data, past, driver)
        driver.progress.note(
            f"With {len(plan.cases):,} cases, the worst output's cross-validated error is {error:.3g}%."
        )
        batch_size = min(settings.batch, settings.budget - len(plan.cases))
        if error <= settings.target_percent or batch_size <= 0:
            return store
        candidates = _candidates(plan, len(past["batches"]), driver.folder)
        if candidates.empty:
            return store
        past["batches"].append(_choose_batch(plan, data, candidates, batch_size, driver))
        _save(past, driver.folder)
        plan = _replanned(plan, past["batches"], driver.folder)
        store = simulate(plan, driver)


def _worst_error(plan: Plan, data: Dataset, past: History, driver: Driver) -> float:
    """Return the worst output's cross-validated error in percent. It is added to the history if it is new."""
    from osseo.surrogate.decisions import acquisition  # The learners are slow to import.

    development = data.development()
    fingerprint = development.fingerprint()
    checks = past["errors"]
    if not checks or checks[-1]["data"] != fingerprint:
        error_of = partial(acquisition.error_percent, development, plan.study.surrogate.seed)
        worst = max(driver.map("checking the error", error_of, data.targets))
        checks.append(ErrorCheck(data=fingerprint, cases=len(plan.cases), percent=worst))
        _save(past, driver.folder)
    return checks[-1]["percent"]


def _candidates(plan: Plan, batch_number: int, folder: Path) -> pd.DataFrame:
    """Return the parameters of new cases from the design's space. None of them belongs to a held-out group."""
    config, planned = plan.config, plan.cases
    seed = int(np.random.default_rng([config.design.seed, _CANDIDATE_STREAM, batch_number]).integers(2**32))
    design = config.design.model_copy(update={"method": "sobol", "cases": CANDIDATES, "seed": seed})
    drawn = make_plan(config.model_copy(update={"design": design}), plan.home, folder=folder).cases
    is_planned = pd.Index(drawn["case_id"]).isin(planned["case_id"])
    is_held_out = pd.Index(drawn["group_id"]).isin(planned["group_id"][planned["role"] != DEVELOPMENT])
    return pd.DataFrame(drawn.take(~is_planned & ~is_held_out, drawn.named("parameter")).columns)


def _choose_batch(plan: Plan, data: Dataset, candidates: pd.DataFrame, size: int, driver: Driver) -> Batch:
    from osseo.surrogate.decisions import acquisition

    columns = {space.name: candidates[space.name].to_numpy(object if space.levels else float) for space in data.inputs}
    choose = partial(acquisition.most_helpful, data.development(), columns, plan.study.surrogate.seed)
    (chosen,) = driver.map("choosing cases", choose, [size])
    return candidates.iloc[chosen].to_dict("list")


def _replanned(plan: Plan, batches: list[Batch], folder: Path) -> Plan:
    return make_plan(plan.config, plan.home, batches, folder, plan.file_name)


def _history_for(plan: Plan, folder: Path) -> History:
    """Return the folder's history if it is for this plan's model and design space, and else a new one."""
    past = history(folder)
    if "space" in past and zarr_store.exists(folder):
        # Release 0.1.0 wrote that key, and kept the version and the parameters in the store alone.
        stored = Store(folder).metadata
        past = History(
            model_version=stored.model_version,
            parameters=stored.campaign["design"]["parameters"],
            batches=past["batches"],
            errors=past["errors"],
        )
    version, parameters = plan.model.version, plan.config.design.parameters
    if past.get("model_version") == version and past.get("parameters") == parameters:
        return past
    return History(model_version=version, parameters=parameters, batches=[], errors=[])


def _save(past: History, folder: Path) -> None:
    with replacing(folder / ADAPTIVE_HISTORY) as temporary:
        temporary.write_text(json.dumps(past))
