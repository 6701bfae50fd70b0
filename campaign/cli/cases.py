"""Commands on single cases."""

import json as jsons
from dataclasses import asdict
from pathlib import Path

import osseo

from .arguments import Assignment, as_json, assignments, listed
from .printing import campaigns, sweeps


def solve(
    model: str,
    /,
    *values: Assignment,
    element: str | None = None,
    sizing: str | None = None,
    density: str | None = None,
    solver: str | None = None,
    fields: Path | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Solve one case.

    Args:
        model: all-on-4, full-arch, hip-stem, or a campaign file.
        values: Parameters that differ from the defaults.
        element: tet10 (the default) or tet4.
        sizing: graded (the default) or paper.
        density: coarse, production (the default), fine, or a size factor.
        solver: auto (the default), direct, cg-jacobi, cg-amg or cg-multigrid.
        fields: Write the full fields to this .vtkhdf or .vtu file.
        threads: By default all cores, for a large case.
        overwrite: Replace the fields' file even if Osseo did not write it.
        json: Print JSON.
    """
    from osseo.campaign.api.solve import read_setup

    result = osseo.solve(
        model,
        assignments(values),
        element=element,
        sizing=sizing,
        density=density,
        solver=solver,
        fields=fields,
        threads=threads,
        overwrite=overwrite,
    )
    content = {key: getattr(result, key) for key in ("outputs", "checks", "mesh", "seconds", "solver")}
    print(as_json(content) if json else campaigns.result(result, read_setup(model).model.outputs))


def converge(
    source: str,
    /,
    *values: Assignment,
    densities: str = "",
    cases: str = "",
    element: str | None = None,
    sizing: str | None = None,
    out: Path | None = None,
    workers: int | None = None,
    retry_failed: bool = False,
    json: bool = False,
) -> int:
    """Solve cases on a sequence of meshes, and estimate the mesh error.

    Args:
        source: A campaign file, or a model such as all-on-4.
        values: For a model, parameters that differ from the defaults.
        densities: Names or size factors, by default coarse,production,fine.
        cases: For a file, case numbers or ids, by default 1,2,3.
        element: tet10 or tet4.
        sizing: graded or paper.
        out: By default runs/NAME-convergence.
        workers: Local workers, or SLURM worker jobs.
        retry_failed: Try failed cases again.
        json: Print JSON.
    """
    sweep = osseo.converge(
        source,
        assignments(values),
        out,
        densities=listed(densities),
        cases=listed(cases),
        element=element,
        sizing=sizing,
        workers=workers,
        retry_failed=retry_failed,
    )
    tables = {name: jsons.loads(getattr(sweep, name).to_json(orient="records")) for name in ("values", "estimates")}
    print(as_json(tables | {"status": asdict(sweep.status)}) if json else sweeps.sweep(sweep))
    return int(not sweep.status.ok)
