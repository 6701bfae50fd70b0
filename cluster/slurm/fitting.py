"""Finding the largest job that SLURM would run in a queue, up to what is wanted."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from osseo.cluster.settings import CASE_BYTES, ClusterSettings, seconds, size_in_bytes
from osseo.errors import InputError, OsseoError

from . import batch
from .allowance import Allowance, allowance, choices
from .scripts import Request, clock, driver_script, worker_script

LONGEST_DRIVER = 2 * 1440
"""Minutes. The driver must outlast its workers' wait in the queue, so it takes what the site gives, up to this."""
CORE_MEMORY, LEAST_CORE_MEMORY, LEAST_MEMORY = 2048, CASE_BYTES // 2**20, 128
"""MB. By default a core gets the first, and cores are given up before one gets less than the second."""
MEMORY_OPTIONS = ["--mem", "--mem-per-cpu", ""]
_ONLY_FOR_NOW = re.compile(r"nodes are busy|down, drained or reserved|MaxSubmitJob|GrpSubmitJobs")
"""Answers of `sbatch --test-only` that say nothing against the job's size"""


class Queue:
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
        minutes = _in_minutes(settings.walltime)
        cores = settings.cores if "cores" in given else max(settings.cores, self.allowed.fewest_cpus)
        start = self._start(self._request(cores, self._memory(cores), minutes))
        if not start:
            raise InputError(
                f"sbatch refused a job, however small ({self.refusal}). {choices(self.refusal, self.queue)}"
            )
        granted = self.granted(start) // max(1, self.allowed.fewest_nodes)
        if "cores" not in given and granted >= 2 * start.cpus:  # the site hands out whole nodes
            cores = max(cores, granted)

        def with_cores(count: int) -> Request:
            enough = 0 if "cores" in given or settings.memory else count * LEAST_CORE_MEMORY
            return replace(start, cores=count, memory=max(start.memory, enough))

        request = self._largest(start, start.cores, cores, with_cores)
        self.require("cores", cores, request.cores, str)
        request = self.grown(request, "memory", self._memory(request.cores))
        self.require("memory", self._memory(request.cores), request.memory, _as_memory)
        request = self.grown(request, "minutes", minutes)
        self.require("walltime", minutes, request.minutes, as_time)
        return request

    def small_driver(self) -> Request | None:
        """Return a job of one core, unless SLURM would refuse it or give it a whole node."""
        memory, minutes = in_megabytes(self.settings.driver_memory), self.driver_minutes(LONGEST_DRIVER)
        start = self._start(replace(self._request(1, memory, minutes), solves=False))
        if self.settings.driver_queue and not start:
            raise InputError(f"sbatch refused the driver's job ({self.refusal}). Correct cluster.driver_queue")
        # Two CPUs may be the two threads of one core.
        if not start or (self.granted(start) > 2 * start.cpus and not self.settings.driver_queue):
            return None
        request = self.grown(start, "memory", memory)
        self.require("driver_memory", memory, request.memory, _as_memory)
        request = self.grown(request, "minutes", minutes)
        self.require("driver_walltime", minutes, request.minutes, as_time)
        return request

    def driver_minutes(self, default: int) -> int:
        if self.settings.driver_walltime:
            return _in_minutes(self.settings.driver_walltime)
        return max(default, _in_minutes(self.settings.walltime))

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
            return in_megabytes(self.settings.memory)
        return cores * int(max(LEAST_CORE_MEMORY, min(CORE_MEMORY, self.allowed.memory_per_cpu)))

    def _start(self, wanted: Request) -> Request | None:
        """Return the first of ever smaller requests that SLURM takes, in any way of asking for memory."""
        short = replace(wanted, minutes=min(wanted.minutes, 5))
        smaller = [wanted, short, replace(short, cores=1, memory=LEAST_MEMORY), replace(short, memory=LEAST_MEMORY)]
        smaller.append(replace(wanted, cores=1, memory=LEAST_MEMORY, minutes=1))
        # A driver must not take all of a node's memory, as a directive may have its workers do.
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
        allowed, memory = self.allowed, request.memory if request.memory_option else 0
        if not (
            allowed.fewest_cpus <= request.cpus * request.nodes <= allowed.cpus
            and request.nodes <= allowed.nodes
            and memory <= min(allowed.memory, allowed.all_memory / request.nodes)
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


def _with(request: Request, what: str, value: Any) -> Request:
    return replace(request, **{what: value})


def in_megabytes(memory: str) -> int:
    return math.ceil(size_in_bytes(memory) / 2**20)


def _in_minutes(duration: str) -> int:
    return math.ceil(seconds(duration) / 60)


def _as_memory(megabytes: int) -> str:
    return f'"{megabytes}MB"' if megabytes % 1024 else f'"{megabytes // 1024}GB"'


def as_time(minutes: int) -> str:
    return f'"{clock(minutes).removeprefix("0-")}"'
