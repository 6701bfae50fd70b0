"""Finds out how many cores and how much memory this machine has for cases."""

import os
from dataclasses import dataclass

import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from .settings import DEFAULT_CASE_BYTES, MEGABYTE


@dataclass(frozen=True)
class Machine:
    """A number of cores, and an amount of memory in bytes."""

    cores: int
    memory: float

    @classmethod
    def here(cls) -> "Machine":
        """Return what this process may use, within any limits of its container or job."""
        return cls(CPU_COUNT, min(MEMORY_LIMIT, psutil.virtual_memory().available))

    @classmethod
    def spare_in_job(cls) -> "Machine":
        """Return what our SLURM job has on this node, less the driver's memory. Outside a job, that is nothing."""
        if "SLURMD_NODENAME" not in os.environ:
            return cls(0, 0)
        cores = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
        megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) or cores * int(os.environ.get("SLURM_MEM_PER_CPU", 0))
        driver_bytes = 2 * psutil.Process().memory_info().rss  # the driver grows as results come in
        job_bytes = megabytes * MEGABYTE if megabytes else cls.here().memory  # some sites do not count memory
        return cls(cores, job_bytes - driver_bytes)

    def worker_count(self, case_bytes: float | None) -> int:
        """Return how many cases of this size both the cores and the memory allow at a time, but at least one."""
        return max(1, min(self.cores, int(self.memory // (case_bytes or DEFAULT_CASE_BYTES))))
