"""The part of a dry run that tells of SLURM jobs."""

import sys
from pathlib import Path

from osseo.campaign.api.submit import submit_script
from osseo.cluster.slurm import batch
from osseo.cluster.slurm.layout import Layout
from osseo.cluster.slurm.scripts import Request, clock, worker_script

_OF_ONE_NODE = ("/tmp", "/var/tmp", "/dev/shm", "/run")


def job_scripts(layout: Layout, folder: Path) -> dict[str, str]:
    scripts = {"driver": submit_script(layout, folder)} if layout.driver else {}
    if layout.jobs:
        scripts["worker"] = worker_script(layout.settings, layout.worker, folder)
    return scripts


def described(layout: Layout) -> dict[str, str]:
    jobs = {}
    if driver := layout.driver:
        nodes = f" on each of {driver.nodes} nodes" if driver.nodes > 1 else ""
        jobs["driver"] = f"one job of {_size(driver)}{nodes}" + (", which also solves" if driver.solves else "")
    if layout.jobs:
        jobs["workers"] = f"up to {layout.jobs} at a time, each a job of {_size(layout.worker)}"
    return jobs


def remarks_on(layout: Layout, folder: Path) -> list[str]:
    remarks = list(layout.remarks)
    if not batch.available():
        remarks.append("There is no SLURM here, so the jobs are not checked. Repeat this on a login node.")
    for what, path in {"The campaign folder": folder, "Osseo's Python": Path(sys.prefix)}.items():
        if place := next((place for place in _OF_ONE_NODE if path.is_relative_to(place)), None):
            remarks.append(f"{what} is under {place}, which other nodes seldom see. Move it to a shared file system.")
    return remarks


def _size(request: Request) -> str:
    cores = "1 core" if request.cpus == 1 else f"{request.cpus} cores"
    idle = f" ({request.cpus - request.cores} only for their memory)" if request.cpus > request.cores else ""
    return f"{cores}{idle} and {request.memory / 1024:.3g} GB for {clock(request.minutes).removeprefix('0-')}"
