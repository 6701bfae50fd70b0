"""The part of a dry run that describes the SLURM jobs, and warns of what may go wrong with them."""

import math
import sys
from pathlib import Path

from osseo.campaign.spec.plan import Plan
from osseo.cluster.directives import readable_minutes
from osseo.cluster.slurm.commands import slurm_is_installed
from osseo.cluster.slurm.layout import Layout
from osseo.cluster.slurm.scripts import Request, worker_script
from osseo.solver.linear import methods

from .estimate import Estimate
from .queueing import driver_job_script

_NODE_LOCAL_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run")
MEMORY_MARGIN = 1.2
"""The memory that is recommended, over the memory that is estimated to be needed."""


def job_scripts(layout: Layout, folder: Path) -> dict[str, str]:
    """Return the scripts of the layout's jobs, under the keys `driver` and `worker`."""
    scripts = {}
    if layout.driver:
        scripts["driver"] = driver_job_script(layout, folder)
    if layout.jobs:
        scripts["worker"] = worker_script(layout.settings, layout.worker, folder)
    return scripts


def describe_jobs(layout: Layout) -> dict[str, str]:
    """Return what the layout asks SLURM for, in words, under the keys `driver` and `workers`."""
    descriptions = {}
    if layout.driver:
        description = f"one job of {_describe_size(layout.driver)}"
        if layout.driver.nodes > 1:
            description += f" on each of {layout.driver.nodes} nodes"
        if layout.driver.solves:
            description += ", which also solves"
        descriptions["driver"] = description
    if layout.jobs:
        descriptions["workers"] = f"up to {layout.jobs} at a time, each a job of {_describe_size(layout.worker)}"
    return descriptions


def remarks_on_site(layout: Layout, folder: Path) -> list[str]:
    """Return how the jobs were adapted to the site, and warnings of files that compute nodes may not see."""
    remarks = list(layout.remarks)
    if not slurm_is_installed():
        remarks.append("There is no SLURM here, so the jobs are not checked. Repeat this on a login node.")
    for subject, path in (("The campaign folder", folder), ("Osseo's Python", Path(sys.prefix))):
        remarks += [
            f"{subject} is under {place}, which other nodes seldom see. Move it to a shared file system."
            for place in _NODE_LOCAL_FOLDERS
            if path.is_relative_to(place)
        ]
    return remarks


def remarks_on_job_size(layout: Layout, plan: Plan, estimate: Estimate) -> list[str]:
    """Return advice if the largest case may need more time or more memory than a worker has for it."""
    remarks = []
    time_limits = {"walltime": 60 * layout.worker.minutes, "case_timeout": layout.settings.case_seconds}
    for key, limit in time_limits.items():
        if estimate.largest_case_seconds > limit:
            remarks.append(f"A case may take {estimate.largest_case_seconds / 60:.0f} min. Raise cluster.{key}.")

    nodes = estimate.largest_case_nodes
    method = methods.choose(plan.config.solver.method, nodes, True, math.inf)
    needed_bytes = methods.memory_needed(method, nodes, plan.config.mesh.element == "tet10")
    if nodes and not layout.settings.case_memory and needed_bytes > layout.case_bytes:
        gigabytes = math.ceil(MEMORY_MARGIN * layout.worker.cores * needed_bytes / 2**30)
        remarks.append(
            f"The largest case needs about {needed_bytes / 1e9:.1f} GB, and each gets {layout.case_bytes / 1e9:.1f}. "
            f'Set cluster.memory = "{gigabytes}GB", or give the job fewer cores.'
        )
    return remarks


def _describe_size(request: Request) -> str:
    """Return a text such as "4 cores and 8 GB for 01:00:00"."""
    cores = "1 core" if request.cpus == 1 else f"{request.cpus} cores"
    if request.cpus > request.cores:
        cores += f" ({request.cpus - request.cores} only for their memory)"
    return f"{cores} and {request.memory / 1024:.3g} GB for {readable_minutes(request.minutes)}"
