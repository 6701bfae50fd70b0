"""Adaptive campaigns: after the design, batches of the cases that should help the surrogate most."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osseo.campaign.runtime.driver import Driver
from osseo.campaign.spec.plan import Plan, make_plan
from osseo.campaign.store import zarr_store
from osseo.campaign.store.rows import CASES, DEVELOPMENT
from osseo.campaign.store.zarr_store import Store
from osseo.errors import InputError
from osseo.files import replacing
from osseo.surrogate.training import shortfall

from . import datasets
from .solving.simulate import simulate

FILE = "adaptive.json"
"""The batches and the error before each. A batch is written down before it is solved, so a run resumes it."""
CANDIDATES = 1024


def history(folder: Path) -> dict[str, Any]:
    path = folder / FILE
    try:
        return json.loads(path.read_text()) if path.exists() else {"batches": [], "errors": []}
    except ValueError:
        raise InputError(f"{path} is damaged: move it away and run again; solved cases are not solved again") from None


def with_batches(plan: Plan, folder: Path) -> Plan:
    """Return the plan with the batches chosen earlier, unless the model or its design space has changed since."""
    batches = _own_history(plan, folder)["batches"] if plan.config.adaptive else []
    return _replanned(plan, batches, folder) if batches else plan


def _replanned(plan: Plan, batches: list[dict[str, list[Any]]], folder: Path) -> Plan:
    return replace(make_plan(plan.config, plan.home, batches, folder), file_name=plan.file_name)


def extend(plan: Plan, store: Store, driver: Driver) -> Store:
    """Add batches until the cross-validated error meets the target, or the cases the budget."""
    if not (settings := plan.config.adaptive):
        return store
    from osseo.surrogate.decisions import acquisition

    past = _own_history(plan, driver.folder)
    while not shortfall(data := datasets.from_store(store, plan.study)):
        development, planned, seed = data.development(), plan.groups[CASES], plan.study.surrogate.seed
        if not past["errors"] or past["errors"][-1]["data"] != development.fingerprint():
            errors = driver.map(
                "checking the error", partial(acquisition.error_percent, development, seed), data.targets
            )
            past["errors"].append({"data": development.fingerprint(), "cases": len(planned), "percent": max(errors)})
            _save(past, driver.folder)
        error, room = past["errors"][-1]["percent"], min(settings.batch, settings.budget - len(planned))
        driver.progress.note(f"With {len(planned):,} cases, the worst output's cross-validated error is {error:.3g}%.")
        if (
            error <= settings.target_percent
            or room <= 0
            or (candidates := _candidates(plan, len(past["batches"]), driver.folder)).empty
        ):
            break
        columns = {one.name: candidates[one.name].to_numpy(object if one.levels else float) for one in data.inputs}
        (chosen,) = driver.map("choosing cases", partial(acquisition.most_helpful, development, columns, seed), [room])
        past["batches"].append(candidates.iloc[chosen].to_dict("list"))
        _save(past, driver.folder)
        plan = _replanned(plan, past["batches"], driver.folder)
        store = simulate(plan, driver)
    return store


def _candidates(plan: Plan, batch: int, folder: Path) -> pd.DataFrame:
    """New cases from the design's space, none of a held-out group."""
    config, planned = plan.config, plan.groups[CASES]
    seed = int(np.random.default_rng([config.design.seed, 4, batch]).integers(2**32))
    design = config.design.model_copy(update={"method": "sobol", "cases": CANDIDATES, "seed": seed})
    drawn = make_plan(config.model_copy(update={"design": design}), plan.home, folder=folder).groups[CASES]
    fresh = ~pd.Index(drawn["case_id"]).isin(planned["case_id"])
    fresh &= ~pd.Index(drawn["group_id"]).isin(planned["group_id"][planned["role"] != DEVELOPMENT])
    return pd.DataFrame(drawn.take(fresh, drawn.named("parameter")).columns)


def _own_history(plan: Plan, folder: Path) -> dict[str, Any]:
    basis = {"model_version": plan.model.version, "parameters": plan.config.design.parameters}
    past = history(folder)
    if "space" in past and zarr_store.exists(folder):  # release 0.1.0 kept these two in the store alone
        stored = Store(folder).attrs
        past |= {"model_version": stored["model_version"], "parameters": stored["campaign"]["design"]["parameters"]}
        del past["space"]
    return past if basis.items() <= past.items() else basis | {"batches": [], "errors": []}


def _save(past: dict[str, Any], folder: Path) -> None:
    with replacing(folder / FILE) as temporary:
        temporary.write_text(json.dumps(past))
