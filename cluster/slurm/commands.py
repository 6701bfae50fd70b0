"""Runs SLURM's programs, such as `sbatch` and `squeue`, and copes with a controller that does not answer."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

from osseo.errors import InputError, OsseoError
from osseo.notes import say

COMMAND_SECONDS = 120
"""The time limit of one call of a program."""
RETRY_SECONDS = 1800
"""How long `with_retries` goes on by default."""
FIRST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 30.0

_PASSING_FAULT = re.compile(
    r"unable to contact|timed out|connection (refused|reset)|zero bytes|temporarily un|standby mode|try again"
    r"|transport endpoint|communication.* failure|persistent connection|rate limit|unexpected message",
    re.IGNORECASE,
)
"""Matches the messages of a controller that is busy or away."""
_NEVER_REFUSED = ("squeue", "scancel")
"""SLURM has no reason to refuse these for good, so any failure of theirs is taken to be passing."""
_MISLEADING_VARIABLE = re.compile(r"SLURMD?_(?!CONF|JWT|CLUSTERS$)|SQUEUE_|SCANCEL_|SCONTROL_")
"""Matches the variables that describe the job that we are in, or that make SLURM's programs overlook jobs."""
_OVERRIDING_VARIABLES = {
    "-J ": ("JOB_NAME", "ARRAY_INX", "WAIT", "REQUEUE", "NO_REQUEUE", "SIGNAL"),  # all of our scripts have this line
    "-t ": ("TIMELIMIT",),
    "-p ": ("PARTITION",),
    "-A ": ("ACCOUNT",),
    "--qos": ("QOS",),
    "--mem": ("MEM_PER_NODE", "MEM_PER_CPU"),
}
"""For the beginning of an `#SBATCH` line, the `SBATCH_` variables that would win over a script that has it."""

Answer = TypeVar("Answer")


class NoAnswer(OsseoError):
    """The controller is busy or away, so the same command may work later."""


def slurm_is_installed() -> bool:
    """Return whether this machine has SLURM's programs."""
    return shutil.which("squeue") is not None


def run_command(*command: str, script: str = "") -> str:
    """Run one of SLURM's programs, with a job script as its input if one is given, and return its answer.

    Raises `NoAnswer` if it is worth trying again, `InputError` if there is no such program, and otherwise
    `OsseoError` if SLURM refuses.
    """
    program = command[0]
    try:
        process = subprocess.run(
            command,
            input=script,
            capture_output=True,
            errors="surrogateescape",
            timeout=COMMAND_SECONDS,
            env=_clean_environment(script),
        )
    except FileNotFoundError:
        raise InputError(f"there is no {program} here: run this on a login node of a SLURM cluster") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{program} did not answer") from None
    if process.returncode != 0:
        reason = " ".join((process.stderr or process.stdout).split())
        if program in _NEVER_REFUSED or _PASSING_FAULT.search(reason):
            raise NoAnswer(f"{program} failed: {reason}")
        raise OsseoError(f"{program} failed: {reason}")
    if "--test-only" in command:
        return process.stderr  # that is where sbatch gives its verdict
    return process.stdout


def sbatch_reason(refusal: OsseoError) -> str:
    """Return SLURM's own words from an error that `run_command` raised for `sbatch`."""
    return str(refusal).removeprefix("sbatch failed: ")


def with_retries(ask: Callable[[], Answer], seconds: float = RETRY_SECONDS) -> Answer:
    """Return `ask()`. While it raises `NoAnswer`, call it again with exponential backoff, for up to `seconds`."""
    deadline = time.monotonic() + seconds
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            return ask()
        except NoAnswer as error:
            if time.monotonic() + pause > deadline:
                raise
            if pause == FIRST_PAUSE_SECONDS:
                say(f"SLURM does not answer. Trying again for up to {seconds / 60:.0f} min. ({error})")
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def cluster_options(cluster: str) -> list[str]:
    """Return the options that aim a command at a cluster. An empty name stands for the local cluster."""
    return [f"--clusters={cluster}"] if cluster else []


def _clean_environment(script: str) -> dict[str, str]:
    """Return our environment without the variables that would mislead a program, or override the script."""
    overriding: set[str] = set()
    for option, names in _OVERRIDING_VARIABLES.items():
        if f"#SBATCH {option}" in script:
            overriding.update(f"SBATCH_{name}" for name in names)
    return {
        name: value
        for name, value in os.environ.items()
        if name not in overriding and not _MISLEADING_VARIABLE.match(name)
    }
