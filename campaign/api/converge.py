"""Convergence sweeps: chosen cases on a sequence of meshes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import check_folder, driving
from osseo.campaign.runtime.status import Status, status
from osseo.campaign.spec.config import Config, read_config, site_settings, validate
from osseo.campaign.spec.plan import Plan, buildable, make_plan, variants
from osseo.campaign.stages.datasets import default_outputs
from osseo.campaign.stages.planning import output_folder, with_workers
from osseo.campaign.stages.solving.simulate import inspect, open_existing, refuse_other_campaign, simulate
from osseo.campaign.store.in_effect import refuse_without_effect
from osseo.campaign.store.mesh_error import FACETS, has_facets, is_singular
from osseo.campaign.store.report_files import TABLES
from osseo.campaign.store.rows import CASES, DONE, Rows
from osseo.campaign.tabular.write import save_tables
from osseo.errors import InputError
from osseo.names import lookup
from osseo.solver import models
from osseo.solver.convergence import LEAST_GROWTH, Estimate, estimate

from .export import find_case

DEFAULT_CASES = 3


@dataclass(frozen=True)
class Sweep:
    folder: Path
    status: Status
    values: pd.DataFrame
    """One row per case, output and mesh, with the change from the mesh before"""
    estimates: pd.DataFrame
    """One row per case and output: whether it has settled, and the observed order, Richardson estimate and GCI"""


def converge(
    source: str | Path,
    parameters: Mapping[str, object] | None = None,
    out: str | Path | None = None,
    *,
    densities: Sequence[str | float] | None = None,
    cases: Sequence[int | str] | None = None,
    element: str | None = None,
    sizing: str | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    client: Any = None,
    quiet: bool = False,
) -> Sweep:
    """Sweep chosen cases of a campaign file, or the one case of a model that `parameters` gives."""
    content = _content(Path(source), parameters or {})
    for table, key, value in [
        ("mesh", "element", element),
        ("mesh", "sizing", sizing),
        ("convergence", "densities", densities),
        ("convergence", "cases", cases),
    ]:
        content.setdefault(table, {}).update({key: value} if value else {})
    config, folder = validate(Config, content), output_folder(source, out, "-convergence")
    check_folder(folder)
    campaign = replace(make_plan(config, Path(source).parent, folder=folder), file_name=Path(source).name)
    refuse_without_effect(campaign.given, campaign.groups[CASES])
    plan, numbers = _plan(campaign)
    store = open_existing(folder, sweep=True)
    refuse_other_campaign(plan, store, Path(source))
    inspect(plan, store)
    with driving(folder, with_workers(config.cluster, workers), client, quiet) as driver:
        solved = simulate(plan, driver, retry_failed).read().with_status(DONE)
        values = _values(solved, numbers, _outputs(solved, config.convergence.outputs or config.surrogate.outputs))
        estimates = _estimates(values, config.mesh.element, has_facets(solved))
        save_tables({"convergence": values, "convergence_estimates": estimates}, folder / TABLES)
        write_report(driver)
    return Sweep(folder, status(folder), values, estimates)


def _content(source: Path, parameters: Mapping[str, object]) -> dict[str, Any]:
    if source.is_file() or source.suffix:
        if parameters:
            raise InputError("name=value goes with a model; choose a campaign file's cases with --cases")
        if (config := read_config(source)).model.results:
            raise InputError("a table of results has no mesh to refine")
        return config.model_dump(exclude_unset=True)
    model = models.get(str(source))
    values = model.complete(parameters)
    design = {"method": "grid", "parameters": {name: values[name] for name in model.by_parameter(parameters)}}
    return {"model": {"name": str(source)}, "design": design, "cluster": site_settings().model_dump(exclude_unset=True)}


def _plan(campaign: Plan) -> tuple[Plan, dict[str, int]]:
    """The sweep's plan, and each chosen case's number in the campaign by its id."""
    settings, cases = campaign.config.convergence, campaign.groups[CASES]
    if not campaign.model.meshed:
        raise InputError(f"{campaign.model.name} has no mesh to refine")
    sizes = sorted(set(settings.densities or campaign.model.sweep), reverse=True)
    if len(sizes) < 2:
        raise InputError("a sweep needs at least two different densities")
    first = [row + 1 for row in islice(buildable(campaign.model, cases), DEFAULT_CASES)]
    rows = list(dict.fromkeys(find_case(cases, case) for case in settings.cases or first or [1]))
    meshes = [replace(campaign.config.mesh.settings, size_factor=size) for size in sizes]
    swept = variants(campaign.model, cases.take(np.array(rows)), meshes)
    return replace(campaign, groups={CASES: swept}), {cases["case_id"][row]: row + 1 for row in rows}


def _outputs(solved: Rows, chosen: Sequence[str] | None) -> list[str]:
    if not (chosen and len(solved)):
        return default_outputs(solved)
    return [lookup("output", name, solved.named("output")) for name in chosen]


def _values(solved: Rows, numbers: Mapping[str, int], outputs: Sequence[str]) -> pd.DataFrame:
    """Each entry of a list is an output of its own.

    As in the paper's Table 1, changes are relative to the production mesh, or to the one nearest it.
    """
    records = []
    for case_id, number in numbers.items() if len(solved) else ():
        rows = solved.take(solved["variant_of"] == case_id)
        if not len(rows):
            continue
        production = np.abs(np.log(rows["size_factor"])).argmin()
        counts = [rows.columns.get(size, np.zeros(len(rows))).astype(int) for size in ("nodes", "elements")]
        for output in outputs:
            unit = rows.labels[output].get("units", "")
            for name, values in rows.take(slice(None), [output]).flat().items():
                changes = 100 * np.diff(values, prepend=np.nan) / (abs(values[production]) or np.nan)
                meshes = zip(rows["size_factor"], *counts, values, changes, strict=True)
                records += [(number, name, unit, *mesh) for mesh in meshes]
    return pd.DataFrame(
        records, columns=["case", "output", "unit", "size_factor", "nodes", "elements", "value", "change_percent"]
    )


def _estimates(values: pd.DataFrame, element: str, faceted: bool) -> pd.DataFrame:
    """On a mesh of flat facets, the limit of the sequence is not that of the body, so it is left out."""
    records = []
    for (case, output), rows in values.dropna(subset="value").groupby(["case", "output"], sort=False):
        found = estimate(rows["size_factor"].tolist(), rows["value"].tolist(), element, is_singular(output))
        nodes = rows["nodes"].to_numpy()[-3:]
        if (nodes[1:] < LEAST_GROWTH * nodes[:-1]).any():
            found = Estimate("not refined", conclusion="cannot be judged, since the meshes hardly differ")
        if faceted:
            found = replace(found, extrapolated=np.nan, gci_percent=np.nan)
        records.append({"case": case, "output": output, **asdict(found), "remark": FACETS if faceted else ""})
    return pd.DataFrame(records)
