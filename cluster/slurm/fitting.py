"""Finds the largest job that SLURM would run in a queue, up to the size that is wanted.

The search begins with any request that SLURM accepts, however small. Its cores, memory and time are then raised one
after another, each by bisection. A request counts as accepted if it is within the `Allowance` and passes
`sbatch --test-only`.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from osseo.cluster.directives import readable_minutes
from osseo.cluster.settings import (
    DEFAULT_CASE_BYTES,
    MEGABYTE,
    ClusterSettings,
    duration_in_seconds,
    memory_in_bytes,
)
from osseo.errors import InputError, OsseoError

from .allowance import Allowance, advice_on_refusal, read_allowance
from .commands import NoAnswer, run_command, sbatch_reason, with_retries
from .scripts import Request, driver_script, worker_script

LONGEST_DRIVER_MINUTES = 2 * 24 * 60
"""The driver must outlast its workers' wait in the queue, so it takes as much time as the site gives, up to this."""
DEFAULT_CORE_MEMORY = 2048
"""The megabytes that a job asks for with each core, unless the user says."""
LEAST_CORE_MEMORY = DEFAULT_CASE_BYTES // MEGABYTE
"""A job gives up cores rather than have fewer megabytes than this for each."""
TINY_JOB_MEMORY = 128
"""The megabytes of the smallest request that is tried."""
MEMORY_OPTIONS = ("--mem", "--mem-per-cpu", "")
"""The ways to ask for memory, in the order in which they are tried. The last is not to ask."""

_ONLY_FOR_NOW = re.compile(r"nodes are busy|down, drained or reserved|MaxSubmitJob|GrpSubmitJobs")
"""Matches the refusals of `sbatch --test-only` that say nothing against the job's size."""


class JobSizer:
    """Sizes jobs for one queue.

    Args:
        settings: The `[cluster]` table.
        folder: The campaign folder, which the trial scripts name.
        queue: The partition, or None for the default one.
        memory_options: Those of `MEMORY_OPTIONS` that the user's directives leave open.
        ask_slurm: If false, SLURM is not asked, and is taken to allow anything.
    """

    def __init__(
        self, settings: ClusterSettings, folder: Path, queue: str | None, memory_options: Sequence[str], ask_slurm: bool
    ) -> None:
        self.settings = settings
        self.allowance = read_allowance(settings, queue) if ask_slurm else Allowance()
        self._folder = folder
        self._queue = queue
        self._memory_options = memory_options
        self._ask_slurm = ask_slurm
        self._last_refusal = ""
        self._granted_cpus = cache(self._test_request)

    def worker_request(self) -> Request:
        """Return the largest worker job within the settings. Raise if SLURM allows less than the user has set."""
        cores_are_set = "cores" in self.settings.model_fields_set
        cores = self.settings.cores
        if not cores_are_set:
            cores = max(cores, self.allowance.fewest_cpus)
        minutes = _in_minutes(self.settings.walltime)
        start = self._first_accepted(self._request(cores, self._wanted_memory(cores), minutes))
        if not start:
            advice = advice_on_refusal(self._last_refusal, self._queue)
            raise InputError(f"sbatch refused a job, however small ({self._last_refusal}). {advice}")
        cpus_per_node = self._granted_cpus(start) // max(1, self.allowance.fewest_nodes)
        if not cores_are_set and cpus_per_node >= 2 * start.cpus:  # the site hands out whole nodes
            cores = max(cores, cpus_per_node)

        def with_cores(count: int) -> Request:
            if cores_are_set or self.settings.memory:
                return replace(start, cores=count)
            return replace(start, cores=count, memory=max(start.memory, count * LEAST_CORE_MEMORY))

        request = self._largest_accepted(start, start.cores, cores, with_cores)
        self.require_setting("cores", cores, request.cores, str)
        memory = self._wanted_memory(request.cores)
        request = self.with_more_memory(request, memory)
        self.require_setting("memory", memory, request.memory, _memory_as_setting)
        request = self.with_more_time(request, minutes)
        self.require_setting("walltime", minutes, request.minutes, time_as_setting)
        return request

    def small_driver_request(self) -> Request | None:
        """Return a job of one core that only drives, or None if SLURM would refuse it or give it a whole node."""
        memory = in_megabytes(self.settings.driver_memory)
        minutes = self.wanted_driver_minutes(LONGEST_DRIVER_MINUTES)
        start = self._first_accepted(replace(self._request(1, memory, minutes), solves=False))
        if not start:
            if self.settings.driver_queue:
                refusal = self._last_refusal
                raise InputError(f"sbatch refused the driver's job ({refusal}). Correct cluster.driver_queue")
            return None
        gets_whole_node = self._granted_cpus(start) > 2 * start.cpus  # two CPUs may be the two threads of one core
        if gets_whole_node and not self.settings.driver_queue:
            return None
        request = self.with_more_memory(start, memory)
        self.require_setting("driver_memory", memory, request.memory, _memory_as_setting)
        request = self.with_more_time(request, minutes)
        self.require_setting("driver_walltime", minutes, request.minutes, time_as_setting)
        return request

    def wanted_driver_minutes(self, default: int) -> int:
        """Return the driver's walltime as the user has set it, or else the default, but no less than a worker's."""
        if self.settings.driver_walltime:
            return _in_minutes(self.settings.driver_walltime)
        return max(default, _in_minutes(self.settings.walltime))

    def with_more_memory(self, request: Request, wanted: int) -> Request:
        """Return an accepted request with as much memory as SLURM allows, up to `wanted` megabytes."""
        return self._largest_accepted(request, request.memory, wanted, lambda memory: replace(request, memory=memory))

    def with_more_time(self, request: Request, wanted: int) -> Request:
        """Return an accepted request with as much time as SLURM allows, up to `wanted` minutes."""
        most = int(min(wanted, self.allowance.minutes))
        return self._largest_accepted(request, request.minutes, most, lambda minutes: replace(request, minutes=minutes))

    def with_more_nodes(self, request: Request, wanted: int) -> Request:
        """Return an accepted request with as many nodes as SLURM allows, up to `wanted`."""
        return self._largest_accepted(request, request.nodes, wanted, lambda nodes: replace(request, nodes=nodes))

    def require_setting(self, key: str, wanted: int, allowed: int, as_text: Callable[[int], str]) -> None:
        """Raise if the user has set this key to more than SLURM allows. A default may shrink without a word."""
        if allowed < wanted and key in self.settings.model_fields_set:
            raise InputError(
                f"SLURM does not allow cluster.{key} = {as_text(wanted)} here: set it to at most {as_text(allowed)}, "
                "or leave it out"
            )

    def _request(self, cores: int, memory: int, minutes: int) -> Request:
        """Return a request in this queue, with its time cut down to the allowance."""
        memory_per_cpu = self.allowance.memory_per_cpu
        return Request(
            cores,
            memory,
            minutes=int(max(1, min(minutes, self.allowance.minutes))),
            queue=self._queue,
            memory_per_cpu=memory_per_cpu if memory_per_cpu < math.inf else None,
        )

    def _wanted_memory(self, cores: int) -> int:
        """Return the megabytes for a worker job of this many cores."""
        if self.settings.memory:
            return in_megabytes(self.settings.memory)
        return cores * int(max(LEAST_CORE_MEMORY, min(DEFAULT_CORE_MEMORY, self.allowance.memory_per_cpu)))

    def _first_accepted(self, wanted: Request) -> Request | None:
        """Return the first of ever smaller requests that SLURM accepts, trying each way to ask for memory in turn."""
        short = replace(wanted, minutes=min(wanted.minutes, 5))
        sizes = [
            wanted,
            short,
            replace(short, cores=1, memory=TINY_JOB_MEMORY),
            replace(short, memory=TINY_JOB_MEMORY),
            replace(short, cores=1, memory=TINY_JOB_MEMORY, minutes=1),
        ]
        memory_options = self._memory_options
        if not wanted.solves and not any(memory_options):
            memory_options = MEMORY_OPTIONS  # a directive gives workers all of a node's memory, but not the driver
        for option in memory_options:
            for size in sizes:
                request = replace(size, memory_option=option)
                if self._granted_cpus(request):
                    return request
        return None

    def _largest_accepted(self, accepted: Request, low: int, high: int, resized: Callable[[int], Request]) -> Request:
        """Return `resized(size)` for the largest size up to `high` that SLURM accepts. `accepted` has size `low`."""
        if high <= low:
            return accepted
        if self._granted_cpus(resized(high)):
            return resized(high)
        sizes = range(low + 1, high)
        first_refused = bisect_left(sizes, True, key=lambda size: not self._granted_cpus(resized(size)))
        if first_refused == 0:
            return accepted
        return resized(sizes[first_refused - 1])

    def _test_request(self, request: Request) -> int:
        """Return the number of CPUs that SLURM would give the job, or 0 if it would refuse it or never start it."""
        if not self._is_within_allowance(request):
            self._last_refusal = self._last_refusal or "it is outside the limits of your QOS or account"
            return 0
        if not self._ask_slurm:
            return request.cpus
        if request.solves and request.nodes == 1:
            script = worker_script(self.settings, request, self._folder)
        else:
            script = driver_script(self.settings, request, self._folder, ["true"])
        try:
            verdict = with_retries(partial(run_command, "sbatch", "--test-only", script=script))
        except (NoAnswer, InputError):
            raise
        except OsseoError as error:
            if _ONLY_FOR_NOW.search(str(error)):
                return request.cpus
            self._last_refusal = sbatch_reason(error)
            return 0
        granted = re.search(r"using (\d+) processors", verdict)
        return int(granted[1]) if granted else request.cpus

    def _is_within_allowance(self, request: Request) -> bool:
        allowance = self.allowance
        memory = request.memory if request.memory_option else 0
        return (
            allowance.fewest_cpus <= request.cpus * request.nodes <= allowance.cpus
            and request.nodes <= allowance.nodes
            and memory <= min(allowance.memory, allowance.total_memory / request.nodes)
        )


def in_megabytes(memory: str) -> int:
    """Return a setting such as `4GB` in whole megabytes, rounded up."""
    return math.ceil(memory_in_bytes(memory) / MEGABYTE)


def time_as_setting(minutes: int) -> str:
    """Return a time as the user would write it in the campaign file, with its quotation marks."""
    return f'"{readable_minutes(minutes)}"'


def _in_minutes(duration: str) -> int:
    return math.ceil(duration_in_seconds(duration) / 60)


def _memory_as_setting(megabytes: int) -> str:
    return f'"{megabytes}MB"' if megabytes % 1024 else f'"{megabytes // 1024}GB"'
