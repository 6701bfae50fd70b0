"""Fitting a campaign's jobs to a site. What the user left open becomes what SLURM allows; what they set is checked."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from osseo.cluster import directives
from osseo.cluster.settings import ClusterSettings

from .fitting import LONGEST_DRIVER, MEMORY_OPTIONS, Queue, as_time, in_megabytes
from .scripts import Request


@dataclass(frozen=True)
class Layout:
    settings: ClusterSettings
    """Without the directives that the requests now stand for"""
    worker: Request
    """What one worker has, in a job of its own or in the driver's"""
    jobs: int
    """How many worker jobs the driver keeps in the queue"""
    driver: Request | None = None
    remarks: tuple[str, ...] = ()

    @property
    def case_bytes(self) -> float:
        """A case's share of its worker's memory. The worker's own process takes some."""
        return 0.9 * self.worker.memory * 2**20 / self.worker.cores


def fit(settings: ClusterSettings, folder: Path, submitted: bool, ask: bool = True) -> Layout:
    """Return the jobs to ask for. Without `ask`, SLURM is taken to allow anything."""
    settings, options = _with_directives(settings)
    queue = Queue(settings, folder, settings.queue, options, ask)
    if settings.single_allocation or settings.kind == "local":
        return _one_job(queue, queue.worker(), settings.jobs if settings.kind == "slurm" else 1)
    worker, room = queue.worker(), queue.allowed.jobs - submitted
    if submitted and (fewest := queue.allowed.fewest_nodes) > 1:
        queue.remarks.append(f"Jobs take at least {fewest} nodes in this queue, so one job holds driver and workers.")
        return _one_job(queue, worker, max(settings.jobs, fewest), exactly=False)
    both = worker.memory + in_megabytes(settings.driver_memory) if worker.memory_option else 0
    crowded = worker.cpus >= queue.allowed.all_cpus or both > queue.allowed.all_memory
    if submitted and (room < 1 or (crowded and not settings.driver_queue)):
        queue.remarks.append("No worker job could run beside the driver's, so one job holds driver and workers.")
        return _one_job(queue, worker, settings.jobs, exactly=False)
    if room < settings.jobs:
        queue.remarks.append(f"Only {queue.allowed.jobs} jobs may run at a time.")
    jobs = int(max(1, min(settings.jobs, room)))
    if not submitted:
        return Layout(settings, worker, jobs, None, tuple(queue.remarks))
    if settings.scheduler:
        jobs = 0
    own_queue = Queue(settings, folder, settings.driver_queue, options, ask) if settings.driver_queue else queue
    if driver := own_queue.small_driver():
        return Layout(settings, worker, jobs, driver, tuple(dict.fromkeys(queue.remarks + own_queue.remarks)))
    queue.remarks.append("This queue has no job of one core, so the driver's job is also one of the workers.")
    alone, others = _one_job(queue, worker, 1, exactly=False), min(jobs, settings.jobs - 1)
    return replace(alone, worker=worker, jobs=others) if others else alone


def _one_job(queue: Queue, worker: Request, nodes: int, exactly: bool = True) -> Layout:
    """The driver's job has what a worker has on each node, and as much of `driver_memory` besides as it can get.

    `exactly` is for a user who asked for such a job. Otherwise it may get fewer nodes, and runs as long as it can.
    """
    settings = queue.settings
    extra = in_megabytes(settings.driver_memory)
    as_a_worker = exactly or "walltime" in settings.model_fields_set
    wanted = queue.driver_minutes(worker.minutes if as_a_worker else LONGEST_DRIVER)
    driver = queue.grown(worker, "memory", worker.memory + extra)
    driver = queue.grown(replace(driver, minutes=min(wanted, worker.minutes)), "minutes", wanted)
    driver = queue.grown(driver, "nodes", nodes)
    queue.require("driver_walltime", wanted, driver.minutes, as_time)
    if exactly:
        queue.require("jobs", nodes, driver.nodes, str)
    left = driver.memory - min(extra, driver.memory // 4)
    return Layout(settings, replace(worker, memory=min(worker.memory, left)), 0, driver, tuple(queue.remarks))


def _with_directives(settings: ClusterSettings) -> tuple[ClusterSettings, tuple[str, ...]]:
    """Return the settings with the directives that stand for one in its place, and the ways to ask for memory."""
    given, others = directives.split(settings.directives, directives.SETTINGS)
    keys = {"partition": "queue", "account": "account", "cpus-per-task": "cores"}
    update: dict[str, object] = {key: given[option] for option, key in keys.items() if option in given}
    cores, options = int(given.get("cpus-per-task", settings.cores)), tuple(MEMORY_OPTIONS)
    if (limit := directives.minutes(given.get("time", ""))) < math.inf:
        update["walltime"] = f"{math.ceil(limit)}min"
    for option, count in {"mem": 1, "mem-per-cpu": cores}.items():
        if option in given and (amount := directives.megabytes(given[option])) < math.inf:
            update |= {"memory": f"{math.ceil(amount) * count}MB"} | ({"cores": cores} if count > 1 else {})
            options = (f"--{option}",)
        elif option in given:  # all that the node has
            others, options = [*others, f"--{option}={given[option]}"], ("",)
    content = settings.model_dump(exclude_unset=True) | update | {"directives": others}
    return ClusterSettings.model_validate(content), options
