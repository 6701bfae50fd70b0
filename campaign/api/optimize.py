"""Design search on a campaign's surrogate, with the winners checked by its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.store import zarr_store
from osseo.campaign.tabular.write import write_table
from osseo.errors import InputError
from osseo.surrogate.decisions.search import Search
from osseo.surrogate.trained.surrogate import Surrogate

from .predict import load, tabulate

FOLDER = "optimize"
MOST_WINNERS = 100


@dataclass(frozen=True, eq=False)
class Optimum:
    folder: Path
    surrogate: Surrogate
    free: list[str]
    """The inputs that were searched"""
    concerned: list[str]
    """The names in objectives and constraints"""
    best: pd.DataFrame
    """The winners as `predict_table` gives them and, if solved, with `NAME_solved` and `holds_when_solved`"""
    front: pd.DataFrame
    """With several objectives, the Pareto front"""
    remarks: list[str]
    """Sentences on what limited the answer, such as a region where cases failed"""

    @property
    def ok(self) -> bool:
        errors = self.surrogate.own_name("solve_error")
        return errors not in self.best or not (self.best[errors] != "").any()


def optimize(
    folder: str | Path,
    given: Mapping[str, Any] | None = None,
    *,
    minimize: Sequence[str] = (),
    maximize: Sequence[str] = (),
    where: Sequence[str] = (),
    top: int = 5,
    solve: bool = True,
    workers: int | None = None,
    client: Any = None,
    quiet: bool = False,
) -> Optimum:
    """`given` fixes an input by a value, or narrows it by a list or `{"min": ..., "max": ...}`.

    Constraints must hold throughout the prediction's interval. A surrogate of a table has no model to solve with.
    """
    folder, surrogate = Path(folder), load(folder)
    minimize, maximize, where = ([one] if isinstance(one, str) else one for one in (minimize, maximize, where))
    if not 1 <= top <= MOST_WINNERS:
        raise InputError(f"top must be from 1 to {MOST_WINNERS}, not {top}")
    known = [*(one.name for one in surrogate.inputs), *surrogate.pipelines]
    minimize, maximize = names.rejoin(minimize, known), names.rejoin(maximize, known)
    if both := [name for name in minimize if name in maximize]:
        raise InputError(f"{both[0]} cannot be both minimised and maximised")
    search = Search(surrogate, given or {}, dict.fromkeys(minimize, 1) | dict.fromkeys(maximize, -1), where)
    best, front = (tabulate(surrogate, one, len(next(iter(one.outputs.values())))) for one in search.run(top))
    if solve and zarr_store.exists(folder):
        best = best.join(pd.DataFrame(_solved(folder, search, best, workers, client, quiet)))
    write_table(best, folder / FOLDER / "best.csv")
    write_table(front, folder / FOLDER / "front.csv")
    free = [one.name for one in search.free]
    return Optimum(folder / FOLDER, surrogate, free, search.concerned, best, front, search.remarks)


def _solved(
    folder: Path, search: Search, best: pd.DataFrame, workers: int | None, client: Any, quiet: bool
) -> dict[str, Any]:
    """The winners as a small campaign of their own, in the same model and on the same mesh settings."""
    from osseo.campaign.runtime.driver import driving
    from osseo.campaign.spec.config import Config, site_settings, validate
    from osseo.campaign.spec.models import stored_model
    from osseo.campaign.spec.plan import describe_cases, make_plan
    from osseo.campaign.stages.planning import with_workers
    from osseo.campaign.stages.solving.simulate import simulate

    surrogate, (_, config, home) = search.surrogate, stored_model(zarr_store.Store(folder))
    designs = best[[one.name for one in surrogate.inputs]]
    content = config.model_dump(include={"model", "mesh", "solver", "fields"})
    content["mesh"] |= {"check_cases": 0, "audit": None}
    config = validate(Config, content | {"design": {"method": "table", "table": designs.to_dict("records")}})
    plan = make_plan(config, home, folder=folder)
    with driving(folder / FOLDER, with_workers(site_settings(), workers), client, quiet) as driver:
        rows = simulate(plan, driver, retry_failed=True).read()
    columns = {name: designs[name].to_numpy(rows[name].dtype) for name in designs}
    rows = rows.take(
        pd.Index(rows["case_id"]).get_indexer(describe_cases(plan.model, columns, config.mesh.settings)["case_id"])
    )
    if surrogate.scale:
        rows.rescale(surrogate.scale, columns[surrogate.scale])
    solved = {one.name: rows.columns.get(one.name, np.full(len(rows), np.nan)) for one in surrogate.targets}
    screened = surrogate.screen(columns, solved, {name: (values, values) for name, values in solved.items()})
    solved |= {
        surrogate.own_name(name): np.where(rows["error_cause"] == "", screened[name], np.nan)
        for name in ("flag", "largest_load")
        if name in screened
    }
    result: dict[str, Any] = {f"{name}_solved": values for name, values in solved.items()}
    if search.constraints:
        values = columns | {surrogate.own_name(name): own for name, own in screened.items()} | solved
        result["holds_when_solved"] = np.all([one.excess(values[one.name]) == 0 for one in search.constraints], axis=0)
    result["solve_error"] = rows["error_cause"]
    return {surrogate.own_name(name): values for name, values in result.items()}
