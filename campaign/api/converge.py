"""`osseo.converge`: solving chosen cases on a sequence of meshes, to estimate the mesh error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from osseo.campaign.report.page import write_report
from osseo.campaign.runtime.driver import driving
from osseo.campaign.runtime.status import Status, status
from osseo.campaign.spec.config import Config, read_config, site_settings, with_workers
from osseo.campaign.spec.model_table import ResultsTable
from osseo.campaign.spec.validation import validate
from osseo.campaign.stages.planning import check_can_run, output_folder, plan_design
from osseo.campaign.stages.solving.simulate import simulate
from osseo.campaign.stages.sweep import plan_sweep, tabulate_estimates, tabulate_values
from osseo.campaign.store.checks.mesh_error import has_facets
from osseo.campaign.store.files.tables import save_tables
from osseo.campaign.store.layout import CONVERGENCE_TABLE, ESTIMATES_TABLE, TABLES
from osseo.campaign.store.rows import DONE
from osseo.errors import InputError
from osseo.solver import models

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Sweep:
    """What `osseo.converge` returns.

    Attributes:
        folder: The sweep's folder, which holds its store, its tables and its report.
        status: The counts of solves and the causes of failures.
        values: A row for each `case`, `output` and mesh. It has the output's `unit`, the mesh's `size_factor`, `nodes`
            and `elements`, the `value`, and `change_percent` from the mesh before.
        estimates: A row for each `case` and `output`. It has the `verdict`, the observed `order`, the `extrapolated`
            value by Richardson's method, and the grid convergence index `gci_percent`. `settled` says whether the
            output has settled, `within_percent` how closely, and `conclusion` the same in words. A `remark` says why
            the error cannot be known, if it cannot.
    """

    folder: Path
    status: Status
    values: pd.DataFrame
    estimates: pd.DataFrame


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
    client: "Client | None" = None,
    quiet: bool = False,
) -> Sweep:
    """Solve cases on a sequence of meshes, estimate the mesh error of their outputs, and write a report.

    What an earlier sweep has solved in the same folder is not solved again.

    Args:
        source: A campaign file, or the name of a built-in model.
        parameters: For a built-in model, the values that differ from its defaults.
        out: The folder for the results. The default is `runs/NAME-convergence`.
        densities: Two or more densities, as names or size factors. The default is the file's `[convergence]` table,
            or else the model's own sequence.
        cases: For a campaign file, the cases by their ids or their numbers from 1. The default is the file's
            `[convergence]` table, or else the first three cases that can be built.
        element: "tet10" or "tet4", in place of the file's setting.
        sizing: "graded" or "paper", in place of the file's setting.
        workers: The number of local workers, or on SLURM of worker jobs.
        retry_failed: Whether to try again the solves that failed in an earlier sweep.
        client: A Dask client whose workers are used in place of those that `[cluster]` describes.
        quiet: Whether to show no progress.

    Returns:
        A `Sweep`. A solve that fails raises nothing, and is listed in its `status`.

    Raises:
        InputError: If an argument or the file is invalid, the model has no mesh, or the folder holds other work.

    Example:
        >>> sweep = osseo.converge("all-on-4", {"cantilever_length": 15}, densities=[1.5, 1.0, 0.65])
        >>> sweep.estimates[["output", "settled", "within_percent"]]
    """
    file = Path(source)
    if file.is_file() or file.suffix:
        if parameters:
            raise InputError("name=value goes with a model; choose a campaign file's cases with --cases")
        content = _campaign_of_file(file)
    else:
        content = _campaign_of_one_case(str(source), parameters or {})
    _override(content, "mesh", element=element, sizing=sizing)
    _override(content, "convergence", densities=densities, cases=cases)
    config = validate(Config, content)

    folder = output_folder(source, out, "-convergence")
    sweep = plan_sweep(plan_design(config, file, folder))
    check_can_run(sweep.plan, folder)
    with driving(folder, with_workers(config.cluster, workers), client, quiet) as driver:
        solved = simulate(sweep.plan, driver, retry_failed).read().with_status(DONE)
        values = tabulate_values(solved, sweep.case_numbers, config.convergence.outputs or config.surrogate.outputs)
        estimates = tabulate_estimates(values, config.mesh.element, has_facets(solved))
        save_tables({CONVERGENCE_TABLE: values, ESTIMATES_TABLE: estimates}, folder / TABLES)
        write_report(driver)
    return Sweep(folder, status(folder), values, estimates)


def _campaign_of_file(file: Path) -> dict[str, Any]:
    config = read_config(file)
    if isinstance(config.model, ResultsTable):
        raise InputError("a table of results has no mesh to refine")
    return config.model_dump(exclude_unset=True)


def _campaign_of_one_case(name: str, parameters: Mapping[str, object]) -> dict[str, Any]:
    """Return the content of a campaign file that asks for one case of a built-in model."""
    model = models.get(name)
    values = model.complete(parameters)
    given = {parameter: values[parameter] for parameter in model.by_parameter(parameters)}
    return {
        "model": {"name": name},
        "design": {"method": "grid", "parameters": given},
        "cluster": site_settings().model_dump(exclude_unset=True),
    }


def _override(content: dict[str, Any], table: str, **options: object) -> None:
    """Put those of the options that are given into one table of a campaign file's content."""
    content.setdefault(table, {}).update({key: value for key, value in options.items() if value})
