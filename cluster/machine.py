"""The cores and the memory that are at hand for cases."""

import os
from dataclasses import dataclass

import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from .settings import CASE_BYTES


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: float
    """Bytes"""

    @classmethod
    def here(cls) -> "Machine":
        return cls(CPU_COUNT, min(MEMORY_LIMIT, psutil.virtual_memory().available))

    @classmethod
    def spare_in_job(cls) -> "Machine":
        """What the SLURM job that we run in has on this node beside the driver. On a login node, nothing."""
        if "SLURMD_NODENAME" not in os.environ:
            return cls(0, 0)
        cores = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
        megabytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0)) or cores * int(os.environ.get("SLURM_MEM_PER_CPU", 0))
        driver = 2 * psutil.Process().memory_info().rss  # it grows as results come in
        return cls(cores, (megabytes * 2**20 or cls.here().memory) - driver)

    def workers(self, case_bytes: float | None) -> int:
        """Return how many cases both the cores and the memory allow at once."""
        return max(1, min(self.cores, int(self.memory // (case_bytes or CASE_BYTES))))
