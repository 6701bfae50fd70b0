"""SLURM's commands. Jobs are found by a name made from the campaign folder, so none can be lost track of."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from osseo.errors import InputError, OsseoError
from osseo.files import replacing
from osseo.notes import say

ROLES = ("driver", "worker")
MARK = ".slurm"
"""Present once a campaign has had jobs. It lists where the folder was then, and any other cluster that they went to."""
AWAY_SECONDS = 1800
"""How long a command waits for a controller that does not answer"""

_NO_ANSWER = re.compile(
    r"unable to contact|timed out|connection (refused|reset)|zero bytes|temporarily un|standby mode|try again"
    r"|transport endpoint|communication.* failure|persistent connection|rate limit|unexpected message",
    re.IGNORECASE,
)
_NEVER_STARTS = re.compile(r"PerJob|PerNode|PartitionTimeLimit|MaxMemPerLimit|QOSMin")
_OF_A_JOB = re.compile(r"SLURMD?_(?!CONF|JWT|CLUSTERS$)|SQUEUE_|SCANCEL_|SCONTROL_")
"""Variables that describe the job that we are in, or make SLURM's commands overlook jobs"""
_OVERRIDES = {
    "-J ": "JOB_NAME ARRAY_INX WAIT REQUEUE NO_REQUEUE SIGNAL",
    "-t ": "TIMELIMIT",
    "-p ": "PARTITION",
    "-A ": "ACCOUNT",
    "--qos": "QOS",
    "--mem": "MEM_PER_NODE MEM_PER_CPU",
}
"""The SBATCH_ variables that would win over a line of our scripts"""

Answer = TypeVar("Answer")


class NoAnswer(OsseoError):
    """The controller is busy or away, so the same command may work later."""


@dataclass(frozen=True)
class Job:
    id: str
    role: str
    state: str
    reason: str
    """Why it waits, or the nodes that it runs on"""
    cluster: str = ""

    @property
    def held_for_ever(self) -> bool:
        """Whether it waits because it is over a limit on any one job, which no other job's end can lift."""
        return self.state == "PENDING" and bool(_NEVER_STARTS.search(self.reason))


def available() -> bool:
    return shutil.which("squeue") is not None


def job_name(folder: Path, role: str) -> str:
    return f"osseo-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]}-{role}"


def jobs(folder: Path) -> list[Job]:
    """Return the campaign's jobs that are still in a queue."""
    if not ((folder / MARK).exists() and available()):
        return []
    notes = _notes(folder)
    # A folder that has been renamed still has its jobs, but a copy has not.
    places = [folder, *(Path(place) for place in notes["folders"] if not os.path.lexists(Path(place, MARK)))]
    roles = {job_name(place, role): role for place in places for role in ROLES}
    # Without --all, a user who is not root sees no job in a hidden partition.
    options = ["--me", "--all", "--noheader", f"--name={','.join(roles)}", "--format=%i|%j|%T|%R"]
    found = {}
    for cluster in ["", *notes["clusters"]]:
        for line in call("squeue", *on(cluster), *options).splitlines():
            if len(cells := line.split("|", 3)) == 4 and cells[1] in roles:  # not a site's banner
                number, name, state, reason = cells
                found[number, name] = Job(number, roles[name], state, reason, cluster)
    return list(found.values())


def submit(folder: Path, script: str, log: Path, numbered: bool = False) -> str:
    """Queue a job and return its id. With `numbered`, the log's name gets the id, as `numbered_log` gives it."""
    _note(folder, "folders", str(folder.resolve()))
    # The path goes on the command line, where no shell or directive parser sees it.
    # SLURM expands % in it, unless it has a backslash.
    if "\\" in str(log):
        name = str(log).replace("\\", "\\\\")
    else:
        name = str(log.with_suffix("")).replace("%", "%%") + ("-%j" if numbered else "") + log.suffix
    answer = call("sbatch", "--parsable", f"--output={name}", f"--error={name}", "--open-mode=append", script=script)
    if not (found := re.findall(r"^(?:Submitted batch job )?(\d+)(?:;(\S+))?$", answer, re.MULTILINE)):
        raise NoAnswer(f"sbatch gave no job id: {' '.join(answer.split())}")
    number, cluster = found[-1]  # a site's banner comes first
    if cluster:
        _note(folder, "clusters", cluster)
    return number


def numbered_log(log: Path, number: str) -> Path:
    return log if "\\" in str(log) else log.with_stem(f"{log.stem}-{number}")


def cancel(unwanted: Collection[Job]) -> None:
    for cluster in {job.cluster for job in unwanted}:
        call("scancel", "--quiet", *on(cluster), *(job.id for job in unwanted if job.cluster == cluster))


def on(cluster: str | None) -> list[str]:
    """Return the options that aim a command at a cluster."""
    return [f"--clusters={cluster}"] if cluster else []


def patiently(ask: Callable[[], Answer], seconds: float = AWAY_SECONDS) -> Answer:
    """Ask again, less and less often, while the controller does not answer."""
    deadline, pause = time.monotonic() + seconds, 2.0
    while True:
        try:
            return ask()
        except NoAnswer as error:
            if time.monotonic() + pause > deadline:
                raise
            if pause == 2:
                say(f"SLURM does not answer. Trying again for up to {seconds / 60:.0f} min. ({error})")
        time.sleep(pause)
        pause = min(2 * pause, 30)


def call(*command: str, script: str = "") -> str:
    """Run one of SLURM's commands, and return what it prints."""
    try:
        done = subprocess.run(
            command,
            input=script,
            capture_output=True,
            errors="surrogateescape",
            timeout=120,
            env=_environment(script),
        )
    except FileNotFoundError:
        raise InputError(f"there is no {command[0]} here: run this on a login node of a SLURM cluster") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{command[0]} did not answer") from None
    if done.returncode:
        reason = " ".join((done.stderr or done.stdout).split())
        # A list of jobs, or their end, is never refused for good.
        passing = _NO_ANSWER.search(reason) or command[0] in ("squeue", "scancel")
        raise (NoAnswer if passing else OsseoError)(f"{command[0]} failed: {reason}")
    return done.stderr if "--test-only" in command else done.stdout


def _notes(folder: Path) -> dict[str, list[str]]:
    text = (folder / MARK).read_text() if (folder / MARK).exists() else ""
    return json.loads(text) if text else {"folders": [], "clusters": []}


def _note(folder: Path, kind: str, name: str) -> None:
    if name not in (notes := _notes(folder))[kind]:
        notes[kind].append(name)
        with replacing(folder / MARK) as temporary:
            temporary.write_text(json.dumps(notes))


def _environment(script: str) -> dict[str, str]:
    overriding = {
        f"SBATCH_{name}" for line, names in _OVERRIDES.items() if f"#SBATCH {line}" in script for name in names.split()
    }
    return {name: value for name, value in os.environ.items() if not (name in overriding or _OF_A_JOB.match(name))}
