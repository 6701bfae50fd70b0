"""Adaptive campaigns: after the design, batches of the cases that should help the surrogate most."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..files import replacing
from ..surrogate.training import shortfall
from . import datasets
from .config import Config
from .driver import Driver
from .learning import digest
from .plan import Plan, make_plan
from .rows import CASES, DEVELOPMENT
from .simulate import simulate
from .store import Store

FILE = "adaptive.json"
"""The batches and the error before each. A batch is written down before it is solved, so a run resumes it."""
CANDIDATES = 1024


def history(folder: Path) -> dict[str, Any]:
    path = folder / FILE
    return json.loads(path.read_text()) if path.exists() else {"space": None, "batches": [], "errors": []}


def batches(config: Config, folder: Path) -> list[dict[str, list[Any]]]:
    """Those chosen earlier, unless the design space has changed since."""
    return _own_history(config, folder)["batches"] if config.adaptive else []


def extend(plan: Plan, store: Store, driver: Driver) -> Store:
    """Add batches until the cross-validated error meets the target, or the cases the budget."""
    if not (settings := plan.config.adaptive):
        return store
    from ..surrogate import acquisition

    past = _own_history(plan.config, driver.folder)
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
            or (candidates := _candidates(plan, len(past["batches"]))).empty
        ):
            break
        columns = {one.name: candidates[one.name].to_numpy(object if one.levels else float) for one in data.inputs}
        (chosen,) = driver.map("choosing cases", partial(acquisition.most_helpful, development, columns, seed), [room])
        past["batches"].append(candidates.iloc[chosen].to_dict("list"))
        _save(past, driver.folder)
        plan = make_plan(plan.config, plan.home, past["batches"])
        store = simulate(plan, driver)
    return store


def _candidates(plan: Plan, batch: int) -> pd.DataFrame:
    """New cases from the design's space, none of a held-out group."""
    config, planned = plan.config, plan.groups[CASES]
    seed = int(np.random.default_rng([config.design.seed, 4, batch]).integers(2**32))
    design = config.design.model_copy(update={"method": "sobol", "cases": CANDIDATES, "seed": seed})
    drawn = make_plan(config.model_copy(update={"design": design}), plan.home).groups[CASES]
    fresh = ~pd.Index(drawn["case_id"]).isin(planned["case_id"])
    fresh &= ~pd.Index(drawn["group_id"]).isin(planned["group_id"][planned["role"] != DEVELOPMENT])
    return pd.DataFrame(drawn.take(fresh, drawn.named("parameter")).columns)


def _own_history(config: Config, folder: Path) -> dict[str, Any]:
    space = digest([config.model, sorted(config.design.parameters.items())])
    past = history(folder)
    return past if past["space"] == space else {"space": space, "batches": [], "errors": []}


def _save(past: dict[str, Any], folder: Path) -> None:
    with replacing(folder / FILE) as temporary:
        temporary.write_text(json.dumps(past))
