"""What a site allows one user's jobs, as `scontrol` and `sacctmgr` tell it.

`sbatch --test-only` does not suffice: by default SLURM accepts a job that is over these limits, and holds it for ever.
"""

import os
import pwd
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

from osseo.cluster.directives import megabytes, minutes, split
from osseo.cluster.settings import ClusterSettings
from osseo.errors import OsseoError

from . import batch

Record = Mapping[str, str]

_SHARED = ("MaxWall", "MaxTRES", "GrpTRES", "GrpJobs", "GrpSubmit")
_ASSOCIATION = ("Cluster", "Account", "Partition", "QOS", "DefaultQOS", "MaxJobs", "MaxSubmit", *_SHARED)
_QOS = ("Name", "Flags", "MaxJobsPU", "MaxJobsPA", "MaxSubmitPU", "MaxSubmitPA", "MaxTRESPU", "MinTRES", *_SHARED)


@dataclass(frozen=True)
class Allowance:
    """The limits of one job, and from `jobs` on those of all jobs together. Memory is in MB."""

    minutes: float = inf
    nodes: float = inf
    fewest_nodes: int = 1
    cpus: float = inf
    fewest_cpus: int = 1
    memory: float = inf
    memory_per_cpu: float = inf
    jobs: float = inf
    all_cpus: float = inf
    all_memory: float = inf
    remarks: tuple[str, ...] = ()


def allowance(settings: ClusterSettings, queue: str | None) -> Allowance:
    """Return the limits in a queue. Of a list of queues, the one that allows the longest jobs counts."""
    options, _ = split(settings.directives, ["qos", "clusters"])
    clusters = options.get("clusters") or _variable("SBATCH_CLUSTERS", "SLURM_CLUSTERS")
    cluster = batch.on(clusters.partition(",")[0])
    configuration = dict(re.findall(r"^(\w+) *= *(.*?) *$", _ask("scontrol", *cluster, "show", "config"), re.MULTILINE))
    names = (queue or _variable("SBATCH_PARTITION")).split(",")
    partitions = [
        partition
        for partition in _partitions(cluster)
        if partition["PartitionName"] in names or (names == [""] and partition.get("Default") == "YES")
    ]
    account, qos = settings.account or _variable("SBATCH_ACCOUNT"), options.get("qos") or _variable("SBATCH_QOS")
    allowances = [
        _combined(partition, configuration, _policies(configuration, partition, account, qos))
        for partition in partitions
    ]
    return max(allowances, key=lambda one: (not one.remarks, one.minutes), default=Allowance())


def choices(refusal: str, queue: str | None) -> str:
    """Return advice for a refusal that names the queue, the account or the QOS."""
    if "account" in refusal.lower().replace("accounting", ""):
        accounts = {row["Account"] for row in _associations()}
        return "Set cluster.account to " + _one_of(sorted(accounts), "an account of yours that may use this queue")
    if "partition" in refusal.lower():
        names = {one["PartitionName"] for one in _partitions([]) if one.get("State") == "UP"}
        return "Set cluster.queue to " + _one_of(sorted(names - {queue}), "a partition that you may use")
    if "qos" in refusal.lower():
        names = {name for row in _associations() for name in row["QOS"].split(",")}
        return 'In cluster.directives, give "--qos=" ' + _one_of(sorted(names), "a QOS of yours")
    return "Add what the site asks for to cluster.directives, or correct them"


def _one_of(names: Sequence[str], otherwise: str) -> str:
    return f"one of: {', '.join(names)}" if names else otherwise


def _combined(partition: Record, configuration: Record, policies: Sequence[Record]) -> Allowance:
    """`policies` are QOS and association in their order of precedence: for each limit, the first that sets it holds."""

    def limit(read: Callable[[str], float], *columns: str) -> float:
        """The least of several limits. A column's name may have alternatives, parted by spaces."""
        values = [[read(policy.get(name, "")) for policy in policies for name in one.split()] for one in columns]
        return min(next((value for value in own if value < inf), inf) for own in values)

    def resource(name: str, read: Callable[[str], float] = _count, together: bool = False) -> float:
        def amount(text: str) -> float:
            return read(_resources(text).get(name, ""))

        of_all = min(limit(amount, "MaxTRESPU", "GrpTRES"), amount(partition.get("TRES", "")))
        return of_all if together else min(of_all, limit(amount, "MaxTRES"))

    flags = ",".join(policy.get("Flags", "") for policy in policies)
    longest = inf if "PartitionTimeLimit" in flags else minutes(partition.get("MaxTime", ""))
    fewest = limit(lambda text: _count(_resources(text).get("cpu", "")), "MinTRES")
    own_memory = any(megabytes(partition.get(name, "")) < inf for name in ("MaxMemPerNode", "MaxMemPerCPU"))
    memory = partition if own_memory else configuration
    state = partition.get("State", "UP")
    return Allowance(
        minutes=min(longest, limit(minutes, "MaxWall")),
        nodes=min(_count(partition.get("MaxNodes", "")), resource("node")),
        fewest_nodes=int(partition.get("MinNodes", 1)),
        cpus=resource("cpu"),
        fewest_cpus=1 if fewest == inf else int(fewest),
        memory=min(megabytes(memory.get("MaxMemPerNode", "")), resource("mem", megabytes)),
        memory_per_cpu=megabytes(memory.get("MaxMemPerCPU", "")),
        jobs=limit(
            _count, "MaxJobsPU MaxJobs", "MaxJobsPA", "GrpJobs", "MaxSubmitPU MaxSubmit", "MaxSubmitPA", "GrpSubmit"
        ),
        all_cpus=resource("cpu", together=True),
        all_memory=resource("mem", megabytes, together=True),
        remarks=() if state == "UP" else (f"The queue {partition['PartitionName']} is {state}, so its jobs wait.",),
    )


def _policies(configuration: Record, partition: Record, account: str, qos: str) -> list[Record]:
    if not re.search("limits|safe", configuration.get("AccountingStorageEnforce", "")):
        return []
    if not account:
        account = next((row["DefaultAccount"] for row in _accounting("user", ["DefaultAccount"], _user())), "")
    own = [
        row
        for row in _associations()
        if (row["Cluster"], row["Account"]) == (configuration.get("ClusterName"), account.lower())
        and row["Partition"] in ("", partition["PartitionName"])
    ]
    association = max(own, key=lambda row: row["Partition"], default={})
    allowed = association.get("QOS", "").split(",")
    qos = qos or association.get("DefaultQOS") or (allowed[0] if len(allowed) == 1 else "") or "normal"
    known = {row["Name"]: row for row in _accounting("qos", _QOS)}
    of_partition, of_job = known.get(partition.get("QoS", ""), {}), known.get(qos.lower(), {})
    if "OverPartQOS" in of_job.get("Flags", ""):
        return [of_job, of_partition, association]
    return [of_partition, of_job, association]


def _partitions(cluster: Sequence[str]) -> list[Record]:
    lines = _ask("scontrol", *cluster, "--all", "--oneliner", "show", "partition").splitlines()
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if line.startswith("PartitionName=")]


def _associations() -> list[Record]:
    return _accounting("association", _ASSOCIATION, f"user={_user()}")


def _accounting(table: str, columns: Sequence[str], *where: str) -> list[Record]:
    try:
        text = batch.call("sacctmgr", "--noheader", "--parsable2", "show", table, *where, f"format={','.join(columns)}")
    except OsseoError:  # many sites keep the database from their users
        return []
    rows = [line.split("|") for line in text.splitlines()]
    return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]


def _ask(*command: str) -> str:
    try:
        return batch.patiently(partial(batch.call, *command))
    except batch.NoAnswer:
        raise
    except OsseoError:  # the site does not tell, which leaves sbatch to judge
        return ""


def _resources(text: str) -> dict[str, str]:
    return dict(re.findall(r"([\w/:]+)=([^,]*)", text))


def _count(text: str) -> float:
    return int(text) if text.isdigit() else inf


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name
