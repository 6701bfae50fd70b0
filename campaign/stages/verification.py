"""Checking the winners of a design search by solving them with the campaign's own model."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from osseo.campaign.runtime.driver import driving
from osseo.campaign.spec.config import Config, site_settings, with_workers
from osseo.campaign.spec.models import stored_model
from osseo.campaign.spec.plan import describe_cases, make_plan
from osseo.campaign.spec.validation import validate
from osseo.campaign.store.layout import OPTIMIZE
from osseo.campaign.store.rows import Rows
from osseo.campaign.store.zarr_store import Store
from osseo.surrogate.decisions.search import Search

from .solving.simulate import simulate

if TYPE_CHECKING:
    from distributed import Client


def verify_designs(
    folder: Path, search: Search, winners: pd.DataFrame, workers: int | None, client: "Client | None", quiet: bool
) -> pd.DataFrame:
    """Solve the winners, and return the columns to add to their table.

    These are `NAME_solved` for each output and for the flag, `holds_when_solved` if the search has constraints, and
    `solve_error`.
    """
    surrogate = search.surrogate
    designs = winners[[space.name for space in surrogate.inputs]]
    rows = _solve_designs(folder, designs, workers, client, quiet)
    inputs = {name: designs[name].to_numpy(rows[name].dtype) for name in designs}
    if surrogate.scale:  # Designs that differ in load alone were solved only once.
        rows.rescale(surrogate.scale, inputs[surrogate.scale])

    no_values = np.full(len(rows), np.nan)
    solved = {target.name: rows.columns.get(target.name, no_values) for target in surrogate.targets}
    exact_intervals = {name: (values, values) for name, values in solved.items()}
    screening = surrogate.screen(inputs, solved, exact_intervals)
    for name in ("flag", "largest_load"):
        if name in screening:
            solved[surrogate.own_name(name)] = np.where(rows["error_cause"] == "", screening[name], np.nan)

    columns = {f"{name}_solved": values for name, values in solved.items()}
    if search.constraints:
        known = inputs | {surrogate.own_name(name): values for name, values in screening.items()} | solved
        holds = [constraint.excess(known[constraint.name]) == 0 for constraint in search.constraints]
        columns["holds_when_solved"] = np.all(holds, axis=0)
    columns["solve_error"] = rows["error_cause"]
    return pd.DataFrame({surrogate.own_name(name): values for name, values in columns.items()})


def _solve_designs(
    folder: Path, designs: pd.DataFrame, workers: int | None, client: "Client | None", quiet: bool
) -> Rows:
    """Return the solved case of each design. They run as a small campaign, with the model and mesh of the folder's."""
    stored = stored_model(Store(folder))
    content = stored.config.model_dump(include={"model", "mesh", "solver", "fields"})
    content["mesh"] |= {"check_cases": 0, "audit": None}
    content["design"] = {"method": "table", "table": designs.to_dict("records")}
    config = validate(Config, content)
    plan = make_plan(config, stored.home, folder=folder)
    with driving(folder / OPTIMIZE, with_workers(site_settings(), workers), client, quiet) as driver:
        cases = simulate(plan, driver, retry_failed=True).read()
    columns = {name: designs[name].to_numpy(cases[name].dtype) for name in designs}
    case_ids = describe_cases(plan.model, columns, config.mesh.settings)["case_id"]
    return cases.take(pd.Index(cases["case_id"]).get_indexer(case_ids))
