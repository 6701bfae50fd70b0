"""Fitting a campaign's jobs to a site. What the user left open becomes what SLURM allows; what they set is checked."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..errors import InputError, OsseoError
from . import batch, directives
from .allowance import Allowance, allowance, choices
from .scripts import Request, clock, driver_script, worker_script
from .settings import CASE_BYTES, ClusterSettings, seconds, size_in_bytes

LONGEST_DRIVER = 2 * 1440
"""Minutes. The driver must outlast its workers' wait in the queue, so it takes what the site gives, up to this."""
CORE_MEMORY, LEAST_CORE_MEMORY, LEAST_MEMORY = 2048, CASE_BYTES // 2**20, 128
"""MB. By default a core gets the first, and cores are given up before one gets less than the second."""
MEMORY_OPTIONS = ["--mem", "--mem-per-cpu", ""]
_ONLY_FOR_NOW = re.compile(r"nodes are busy|down, drained or reserved|MaxSubmitJob|GrpSubmitJobs")
"""Answers of `sbatch --test-only` that say nothing against the job's size"""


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
    site = _Site(settings, folder, settings.queue, options, ask)
    if settings.single_allocation or settings.kind == "local":
        return _one_job(site, site.worker(), settings.jobs if settings.kind == "slurm" else 1)
    worker, room = site.worker(), site.allowed.jobs - submitted
    if submitted and (fewest := site.allowed.fewest_nodes) > 1:
        site.remarks.append(f"Jobs take at least {fewest} nodes in this queue, so one job holds driver and workers.")
        return _one_job(site, worker, max(settings.jobs, fewest), exactly=False)
    crowded = worker.cpus >= site.allowed.all_cpus or (
        worker.memory + _megabytes(settings.driver_memory) > site.allowed.all_memory
    )
    if submitted and (room < 1 or (crowded and not settings.driver_queue)):
        site.remarks.append("No worker job could run beside the driver's, so one job holds driver and workers.")
        return _one_job(site, worker, settings.jobs, exactly=False)
    if room < settings.jobs:
        site.remarks.append(f"Only {site.allowed.jobs} jobs may run at a time.")
    jobs = int(max(1, min(settings.jobs, room)))
    if not submitted:
        return Layout(settings, worker, jobs, None, tuple(site.remarks))
    if settings.scheduler:
        jobs = 0
    own_queue = _Site(settings, folder, settings.driver_queue, options, ask) if settings.driver_queue else site
    if driver := own_queue.small_driver():
        return Layout(settings, worker, jobs, driver, tuple(dict.fromkeys(site.remarks + own_queue.remarks)))
    site.remarks.append("This queue has no job of one core, so the driver's job is also one of the workers.")
    alone, others = _one_job(site, worker, 1, exactly=False), min(jobs, settings.jobs - 1)
    return replace(alone, worker=worker, jobs=others) if others else alone


def _one_job(site: "_Site", worker: Request, nodes: int, exactly: bool = True) -> Layout:
    """The driver's job has what a worker has on each node, and as much of `driver_memory` besides as it can get.

    `exactly` is for a user who asked for such a job. Otherwise it may get fewer nodes, and runs as long as it can.
    """
    settings = site.settings
    extra = _megabytes(settings.driver_memory)
    wanted = site.driver_minutes(
        worker.minutes if exactly or "walltime" in settings.model_fields_set else LONGEST_DRIVER
    )
    driver = site.grown(worker, "memory", worker.memory + extra)
    driver = site.grown(replace(driver, minutes=min(wanted, worker.minutes)), "minutes", wanted)
    driver = site.grown(driver, "nodes", nodes)
    site.require("driver_walltime", wanted, driver.minutes, _walltime)
    if exactly:
        site.require("jobs", nodes, driver.nodes, str)
    left = driver.memory - min(extra, driver.memory // 4)
    return Layout(settings, replace(worker, memory=min(worker.memory, left)), 0, driver, tuple(site.remarks))


class _Site:
    """One queue, and the questions put to SLURM about it."""

    def __init__(
        self, settings: ClusterSettings, folder: Path, queue: str | None, options: tuple[str, ...], ask: bool
    ) -> None:
        self.settings, self.folder, self.queue, self.memory_options, self.ask = settings, folder, queue, options, ask
        self.allowed = allowance(settings, queue) if ask else Allowance()
        self.remarks = list(self.allowed.remarks)
        self.refusal = ""
        """Why SLURM last said no"""
        self.granted = cache(self._granted)

    def worker(self) -> Request:
        settings, given = self.settings, self.settings.model_fields_set
        minutes = math.ceil(seconds(settings.walltime) / 60)
        cores = settings.cores if "cores" in given else max(settings.cores, self.allowed.fewest_cpus)
        start = self._start(self._request(cores, self._memory(cores), minutes))
        if not start:
            raise InputError(
                f"sbatch refused a job, however small ({self.refusal}). {choices(self.refusal, self.queue)}"
            )
        if (
            "cores" not in given
            and (granted := self.granted(start) // max(1, self.allowed.fewest_nodes)) >= 2 * start.cpus
        ):
            cores = max(cores, granted)  # the site hands out whole nodes

        def with_cores(count: int) -> Request:
            enough = 0 if "cores" in given or settings.memory else count * LEAST_CORE_MEMORY
            return replace(start, cores=count, memory=max(start.memory, enough))

        request = self._largest(start, start.cores, cores, with_cores)
        self.require("cores", cores, request.cores, str)
        request = self.grown(request, "memory", self._memory(request.cores))
        self.require("memory", self._memory(request.cores), request.memory, _amount)
        request = self.grown(request, "minutes", minutes)
        self.require("walltime", minutes, request.minutes, _walltime)
        return request

    def small_driver(self) -> Request | None:
        """Return a job of one core, unless SLURM would refuse it or give it a whole node."""
        memory, minutes = _megabytes(self.settings.driver_memory), self.driver_minutes(LONGEST_DRIVER)
        start = self._start(replace(self._request(1, memory, minutes), solves=False))
        if self.settings.driver_queue and not start:
            raise InputError(f"sbatch refused the driver's job ({self.refusal}). Correct cluster.driver_queue")
        # Two CPUs may be the two threads of one core.
        if not start or (self.granted(start) > 2 * start.cpus and not self.settings.driver_queue):
            return None
        request = self.grown(start, "memory", memory)
        self.require("driver_memory", memory, request.memory, _amount)
        request = self.grown(request, "minutes", minutes)
        self.require("driver_walltime", minutes, request.minutes, _walltime)
        return request

    def driver_minutes(self, default: int) -> int:
        given = self.settings.driver_walltime
        return (
            math.ceil(seconds(given) / 60) if given else max(default, math.ceil(seconds(self.settings.walltime) / 60))
        )

    def grown(self, request: Request, what: str, wanted: int) -> Request:
        """Return the request with as much of one thing as SLURM allows, up to what is wanted."""
        if what == "minutes":
            wanted = int(min(wanted, self.allowed.minutes))
        return self._largest(request, getattr(request, what), wanted, lambda value: _with(request, what, value))

    def require(self, key: str, wanted: int, got: int, show: Callable[[int], str]) -> None:
        """Refuse a setting of the user's that is more than SLURM allows."""
        if got < wanted and key in self.settings.model_fields_set:
            raise InputError(
                f"SLURM does not allow cluster.{key} = {show(wanted)} here: set it to at most {show(got)}, "
                "or leave it out"
            )

    def _request(self, cores: int, memory: int, minutes: int) -> Request:
        per_cpu = self.allowed.memory_per_cpu
        minutes = int(max(1, min(minutes, self.allowed.minutes)))
        return Request(cores, memory, minutes, queue=self.queue, memory_per_cpu=per_cpu if per_cpu < math.inf else None)

    def _memory(self, cores: int) -> int:
        if self.settings.memory:
            return _megabytes(self.settings.memory)
        return cores * int(max(LEAST_CORE_MEMORY, min(CORE_MEMORY, self.allowed.memory_per_cpu)))

    def _start(self, wanted: Request) -> Request | None:
        """Return the first of ever smaller requests that SLURM takes, in any way of asking for memory."""
        short = replace(wanted, minutes=min(wanted.minutes, 5))
        smaller = [wanted, short, replace(short, cores=1, memory=LEAST_MEMORY), replace(short, memory=LEAST_MEMORY)]
        smaller.append(replace(wanted, cores=1, memory=LEAST_MEMORY, minutes=1))
        options = self.memory_options if wanted.solves or any(self.memory_options) else MEMORY_OPTIONS
        requests = (replace(one, memory_option=option) for option in options for one in smaller)
        return next(filter(self.granted, requests), None)

    def _largest(self, accepted: Request, low: int, high: int, make: Callable[[int], Request]) -> Request:
        """Return the largest request that SLURM takes. `accepted` is one that it does, at `low`."""
        if high <= low:
            return accepted
        if self.granted(make(high)):
            return make(high)
        values = range(low + 1, high)
        count = bisect_left(values, True, key=lambda value: not self.granted(make(value)))
        return make(values[count - 1]) if count else accepted

    def _granted(self, request: Request) -> int:
        """Return the CPUs that SLURM would give the job, or 0 if it would refuse it or never start it."""
        allowed = self.allowed
        if not (
            allowed.fewest_cpus <= request.cpus * request.nodes <= allowed.cpus
            and request.nodes <= allowed.nodes
            and request.memory <= allowed.memory
        ):
            self.refusal = self.refusal or "it is outside the limits of your QOS or account"
            return 0
        if not self.ask:
            return request.cpus
        if request.solves and request.nodes == 1:
            script = worker_script(self.settings, request, self.folder)
        else:
            script = driver_script(self.settings, request, self.folder, ["true"])
        try:
            answer = batch.patiently(partial(batch.call, "sbatch", "--test-only", script=script))
        except (batch.NoAnswer, InputError):
            raise
        except OsseoError as error:
            if _ONLY_FOR_NOW.search(str(error)):
                return request.cpus
            self.refusal = str(error).removeprefix("sbatch failed: ")
            return 0
        return int(found[1]) if (found := re.search(r"using (\d+) processors", answer)) else request.cpus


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


def _with(request: Request, what: str, value: Any) -> Request:
    return replace(request, **{what: value})


def _megabytes(memory: str) -> int:
    return math.ceil(size_in_bytes(memory) / 2**20)


def _amount(megabytes: int) -> str:
    return f'"{megabytes}MB"' if megabytes % 1024 else f'"{megabytes // 1024}GB"'


def _walltime(minutes: int) -> str:
    return f'"{clock(minutes).removeprefix("0-")}"'
