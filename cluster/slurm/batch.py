"""Submits, lists and cancels the SLURM jobs of one campaign folder.

Jobs are found by a name that is made from the folder's path, and not by stored ids. So none can be lost track of, even
if `sbatch` queues a job and then fails to answer.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from osseo.cluster.paths import SLURM_MARK
from osseo.errors import OsseoError
from osseo.files import replacing
from osseo.notes import say

from .commands import NoAnswer, cluster_options, run_command, slurm_is_installed, with_retries

Role = Literal["driver", "worker"]
ROLES: tuple[Role, ...] = ("driver", "worker")
CLEAN_UP_SECONDS = 60
"""How long a driver tries to cancel the other jobs. Any that are left end by themselves, as they find no driver."""

_LIMIT_ON_ONE_JOB = re.compile(r"PerJob|PerNode|PartitionTimeLimit|MaxMemPerLimit|QOSMin")
_SUBMITTED_LINE = re.compile(r"^(?:Submitted batch job )?(\d+)(?:;(\S+))?$", re.MULTILINE)
"""Matches the line in which `sbatch` gives the job's id and, if it went to another cluster, that cluster's name."""


@dataclass(frozen=True)
class Job:
    """A job in the queue, as `squeue` lists it."""

    id: str
    role: Role
    state: str
    """SLURM's word, such as PENDING, RUNNING or COMPLETING."""
    reason: str
    """Why it waits, or the nodes that it runs on."""
    cluster: str = ""
    """Empty for the local cluster."""

    @property
    def held_for_ever(self) -> bool:
        """Whether it waits because it is over a limit on any one job, which the end of no other job can lift."""
        return self.state == "PENDING" and bool(_LIMIT_ON_ONE_JOB.search(self.reason))


@dataclass
class _History:
    """The paths that a campaign folder had when jobs were submitted, and the other clusters that they went to."""

    folders: list[str] = field(default_factory=list)
    clusters: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> "_History":
        file = folder / SLURM_MARK
        text = file.read_text() if file.exists() else ""
        return cls(**json.loads(text)) if text else cls()

    def save(self, folder: Path) -> None:
        with replacing(folder / SLURM_MARK) as temporary:
            temporary.write_text(json.dumps(asdict(self)))


def job_name(folder: Path, role: Role) -> str:
    """Return the name that SLURM knows a campaign's jobs in this role by."""
    folder_hash = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]
    return f"osseo-{folder_hash}-{role}"


def jobs(folder: Path) -> list[Job]:
    """Return the campaign's jobs that are still in a queue. Raises `NoAnswer` if SLURM does not tell."""
    if not (folder / SLURM_MARK).exists() or not slurm_is_installed():
        return []
    history = _History.load(folder)
    # A folder that has been renamed still has its jobs. A copy has not, since the original is still in its place.
    former_paths = [Path(path) for path in history.folders if not os.path.lexists(Path(path, SLURM_MARK))]
    roles_by_name = {job_name(path, role): role for path in (folder, *former_paths) for role in ROLES}
    # Without --all, a user who is not root sees no job in a hidden partition.
    options = ["--me", "--all", "--noheader", f"--name={','.join(roles_by_name)}", "--format=%i|%j|%T|%R"]
    found = {}  # by id and name, so that a job is listed once even if the local cluster is also in the history
    for cluster in ["", *history.clusters]:
        for line in run_command("squeue", *cluster_options(cluster), *options).splitlines():
            match line.split("|", 3):
                case [job_id, name, state, reason] if name in roles_by_name:  # other lines are a site's banner
                    found[job_id, name] = Job(job_id, roles_by_name[name], state, reason, cluster)
    return list(found.values())


def other_jobs(folder: Path, roles: Collection[Role]) -> list[Job]:
    """Return the campaign's jobs in these roles, except the one that we are in, which may be a worker's."""
    return [job for job in jobs(folder) if job.role in roles and job.id != os.environ.get("SLURM_JOB_ID")]


def submit(folder: Path, script: str, log: Path, numbered: bool = False) -> str:
    """Queue a job whose output is appended to `log`, or with `numbered` to `numbered_log`, and return its id."""
    history = _History.load(folder)
    if str(folder.resolve()) not in history.folders:
        history.folders.append(str(folder.resolve()))
        history.save(folder)

    # The log's path goes on the command line, where neither a shell nor the parser of directives sees it.
    pattern = _log_pattern(log, numbered)
    options = ["--parsable", f"--output={pattern}", f"--error={pattern}", "--open-mode=append"]
    answer = run_command("sbatch", *options, script=script)
    matches = _SUBMITTED_LINE.findall(answer)
    if not matches:
        raise NoAnswer(f"sbatch gave no job id: {' '.join(answer.split())}")
    job_id, cluster = matches[-1]  # a site's banner comes first

    if cluster and cluster not in history.clusters:
        history.clusters.append(cluster)
        history.save(folder)
    return job_id


def _log_pattern(log: Path, numbered: bool) -> str:
    """Return a log's path as a file name pattern of `sbatch`, in which `%j` stands for the job's id.

    In a pattern that has a backslash, SLURM expands nothing. All jobs then share one log.
    """
    if "\\" in str(log):
        return str(log).replace("\\", "\\\\")
    stem = str(log.with_suffix("")).replace("%", "%%")
    if numbered:
        stem += "-%j"
    return stem + log.suffix


def numbered_log(log: Path, job_id: str) -> Path:
    """Return the log of a job that was submitted with `numbered`."""
    if "\\" in str(log):
        return log
    return log.with_stem(f"{log.stem}-{job_id}")


def cancel(unwanted: Collection[Job]) -> None:
    """Cancel these jobs, without waiting for them to end."""
    for cluster in {job.cluster for job in unwanted}:
        job_ids = [job.id for job in unwanted if job.cluster == cluster]
        run_command("scancel", "--quiet", *cluster_options(cluster), *job_ids)


def cancel_other_jobs(folder: Path, roles: Collection[Role]) -> None:
    """Cancel what `other_jobs` returns. If SLURM does not answer for `CLEAN_UP_SECONDS`, say so and give up."""
    try:
        with_retries(lambda: cancel(other_jobs(folder, roles)), CLEAN_UP_SECONDS)
    except NoAnswer as error:
        say(f"Any jobs that are left will end soon after they start ({error}). osseo cancel removes them.")


def cancel_all_and_wait(folder: Path, seconds: float) -> bool:
    """Cancel all of the campaign's jobs, wait up to `seconds` until they are gone, and return whether there were any.

    To spare the controller, it is asked less and less often.
    """
    had_jobs = False
    waited = 0.0
    pause = 1.0
    while remaining := with_retries(partial(jobs, folder)):
        if waited > seconds:
            raise OsseoError(f"after {seconds} s, some SLURM jobs have not ended")
        had_jobs = True
        with_retries(partial(cancel, [job for job in remaining if job.state != "COMPLETING"]))
        time.sleep(pause)
        waited += pause
        pause = min(2 * pause, 15)
    return had_jobs
