"""SLURM's commands. Jobs are found by a name made from the campaign folder, so none can be lost track of."""

import hashlib
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, OsseoError

ROLES = ("driver", "worker")


@dataclass(frozen=True)
class Job:
    id: str
    role: str
    state: str
    reason: str
    """Why it waits, or the nodes that it runs on"""


def job_name(folder: Path, role: str) -> str:
    return f"osseo-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]}-{role}"


def available() -> bool:
    return shutil.which("squeue") is not None


def jobs(folder: Path) -> list[Job]:
    """The campaign's jobs that are still in the queue."""
    names = ",".join(job_name(folder, role) for role in ROLES)
    lines = call("squeue", "--me", "--noheader", f"--name={names}", "--format=%i|%j|%T|%R").splitlines()
    return [
        Job(number, name.split("-")[-1], state, reason)
        for number, name, state, reason in (line.split("|", 3) for line in lines)
    ]


def cancel(ids: Collection[str]) -> None:
    if ids:
        call("scancel", "--quiet", *ids)


def log_options(log: Path) -> list[str]:
    """They go on sbatch's command line, where no shell or directive parser sees the path."""
    # SLURM expands % in the name, unless the name has a backslash.
    name = str(log).replace("\\", "\\\\") if "\\" in str(log) else str(log).replace("%", "%%")
    return [f"--output={name}", f"--error={name}", "--open-mode=append"]


def call(*command: str, script: str = "") -> str:
    try:
        done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=120)
    except FileNotFoundError:
        raise InputError(f"there is no {command[0]} here: run this on a login node of a SLURM cluster") from None
    except subprocess.TimeoutExpired:
        raise OsseoError(f"{command[0]} did not answer") from None
    if done.returncode:
        raise OsseoError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout
