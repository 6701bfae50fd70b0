"""Chooses the jobs of a campaign to suit a site.

What the user has left open becomes what SLURM allows, and what they have set is checked. A submitted campaign gets the
first of these arrangements that the site permits:

1. A job of one core drives, and submits the worker jobs.
2. The driver's job is as large as a worker's and also solves, where the site has no small jobs.
3. One job, of several nodes if possible, holds the driver and all workers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from osseo.cluster.directives import SETTING_OPTIONS, extract_options, parse_megabytes, parse_minutes
from osseo.cluster.settings import MEGABYTE, ClusterSettings

from .fitting import LONGEST_DRIVER_MINUTES, MEMORY_OPTIONS, JobSizer, in_megabytes, time_as_setting
from .scripts import Request

CASES_SHARE_OF_MEMORY = 0.9
"""The share of a worker's memory that is for its cases. The worker's own process takes the rest."""
_KEYS_BY_OPTION = {"partition": "queue", "account": "account", "cpus-per-task": "cores"}


@dataclass(frozen=True)
class Layout:
    """The jobs that a campaign asks SLURM for."""

    settings: ClusterSettings
    """The `[cluster]` table, in which each directive that stands for a key has been turned into that key."""
    worker: Request
    """What one worker has, whether in a job of its own or in the driver's."""
    jobs: int
    """How many worker jobs the driver keeps in the queue."""
    driver: Request | None = None
    """The driver's job. A driver that runs in the user's shell has none."""
    remarks: tuple[str, ...] = ()
    """What the user should know about the site, and about how the jobs were adapted to it."""

    @property
    def case_bytes(self) -> float:
        """One case's share of its worker's memory."""
        return CASES_SHARE_OF_MEMORY * self.worker.memory * MEGABYTE / self.worker.cores

    @property
    def driver_solves(self) -> bool:
        """Whether the driver has a job that was sized to hold a worker too."""
        return self.driver is not None and self.driver.solves


def fit_layout(settings: ClusterSettings, folder: Path, submitted: bool, ask_slurm: bool = True) -> Layout:
    """Return the jobs to ask for, or raise `InputError` if the site does not allow what the user has set.

    `submitted` says that the driver needs a job too. Without `ask_slurm`, SLURM is taken to allow anything.
    """
    settings, memory_options = _absorb_directives(settings)
    sizer = JobSizer(settings, folder, settings.queue, memory_options, ask_slurm)
    worker = sizer.worker_request()
    remarks = list(sizer.allowance.remarks)
    if settings.kind == "local":
        return _one_job_layout(sizer, worker, 1, remarks, chosen_by_user=True)
    if settings.single_allocation:
        return _one_job_layout(sizer, worker, settings.jobs, remarks, chosen_by_user=True)
    if submitted and (obstacle := _obstacle_to_worker_jobs(sizer, worker)):
        remarks.append(f"{obstacle}, so one job holds driver and workers.")
        return _one_job_layout(sizer, worker, max(settings.jobs, sizer.allowance.fewest_nodes), remarks)

    allowed_worker_jobs = sizer.allowance.jobs - 1 if submitted else sizer.allowance.jobs
    if allowed_worker_jobs < settings.jobs:
        remarks.append(f"Only {sizer.allowance.jobs} jobs may run at a time.")
    jobs = int(max(1, min(settings.jobs, allowed_worker_jobs)))
    if not submitted:
        return Layout(settings, worker, jobs, remarks=tuple(remarks))
    if settings.scheduler:
        jobs = 0  # that scheduler brings its own workers

    driver_sizer = sizer
    if settings.driver_queue:
        driver_sizer = JobSizer(settings, folder, settings.driver_queue, memory_options, ask_slurm)
    driver = driver_sizer.small_driver_request()
    if driver:
        remarks += [remark for remark in driver_sizer.allowance.remarks if remark not in remarks]
        return Layout(settings, worker, jobs, driver, tuple(remarks))

    remarks.append("This queue has no job of one core, so the driver's job is also one of the workers.")
    layout = _one_job_layout(sizer, worker, 1, remarks)
    further_jobs = min(jobs, settings.jobs - 1)
    if further_jobs:
        return replace(layout, worker=worker, jobs=further_jobs)
    return layout


def _obstacle_to_worker_jobs(sizer: JobSizer, worker: Request) -> str | None:
    """Return why a submitted driver could not have its workers in separate jobs, or None if it could."""
    allowance = sizer.allowance
    if allowance.fewest_nodes > 1:
        return f"Jobs take at least {allowance.fewest_nodes} nodes in this queue"
    memory_of_both = worker.memory + in_megabytes(sizer.settings.driver_memory) if worker.memory_option else 0
    no_room_for_both = worker.cpus >= allowance.total_cpus or memory_of_both > allowance.total_memory
    if allowance.jobs < 2 or (no_room_for_both and not sizer.settings.driver_queue):
        return "No worker job could run beside the driver's"
    return None


def _one_job_layout(
    sizer: JobSizer, worker: Request, nodes: int, remarks: Sequence[str], chosen_by_user: bool = False
) -> Layout:
    """Return a layout in which the driver's job has a worker on each node, and there are no other jobs.

    The job asks for a worker's memory, and for as much of `driver_memory` on top as it can get. If it was
    `chosen_by_user`, it must get all its nodes and lasts as long as a worker job would. Otherwise it may get fewer
    nodes, and lasts as long as it can unless the user has set a walltime.
    """
    settings = sizer.settings
    driver_memory = in_megabytes(settings.driver_memory)
    if chosen_by_user or "walltime" in settings.model_fields_set:
        minutes = sizer.wanted_driver_minutes(worker.minutes)
    else:
        minutes = sizer.wanted_driver_minutes(LONGEST_DRIVER_MINUTES)

    job = sizer.with_more_memory(worker, worker.memory + driver_memory)
    job = sizer.with_more_time(replace(job, minutes=min(minutes, worker.minutes)), minutes)
    job = sizer.with_more_nodes(job, nodes)
    sizer.require_setting("driver_walltime", minutes, job.minutes, time_as_setting)
    if chosen_by_user:
        sizer.require_setting("jobs", nodes, job.nodes, str)

    # Where the job got less than both need, the driver takes up to a quarter of it from the worker.
    worker_memory = min(worker.memory, job.memory - min(driver_memory, job.memory // 4))
    return Layout(settings, replace(worker, memory=worker_memory), jobs=0, driver=job, remarks=tuple(remarks))


def _absorb_directives(settings: ClusterSettings) -> tuple[ClusterSettings, Sequence[str]]:
    """Turn each directive that stands for a key of `[cluster]` into that key, so that it is checked in the same way.

    Returns the new settings, and those of `MEMORY_OPTIONS` that the directives leave open.
    """
    given, other_directives = extract_options(settings.directives, SETTING_OPTIONS)
    changes: dict[str, object] = {key: given[option] for option, key in _KEYS_BY_OPTION.items() if option in given}
    if "time" in given:
        changes["walltime"] = f"{math.ceil(parse_minutes(given['time']))}min"

    cores = int(given.get("cpus-per-task", settings.cores))
    memory_options: Sequence[str] = MEMORY_OPTIONS
    for option, multiplier in (("mem", 1), ("mem-per-cpu", cores)):
        if option not in given:
            continue
        megabytes = parse_megabytes(given[option])
        if megabytes == math.inf:  # zero asks for all that the node has, which no key can say
            other_directives.append(f"--{option}={given[option]}")
            memory_options = [""]
            continue
        changes["memory"] = f"{math.ceil(megabytes) * multiplier}MB"
        if multiplier > 1:
            changes["cores"] = cores  # the memory is right only for this many
        memory_options = [f"--{option}"]

    content = settings.model_dump(exclude_unset=True) | changes | {"directives": other_directives}
    return ClusterSettings.model_validate(content), memory_options
