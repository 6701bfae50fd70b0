"""Reads what a site allows one user's jobs, from `scontrol` and `sacctmgr`.

`sbatch --test-only` does not suffice: by default SLURM accepts a job that is over these limits, and holds it for ever.

Limits come from the partition and, where the site enforces accounting, from three *policies*: the partition's QOS
(quality of service), the job's QOS, and the user's association with an account. SLURM calls CPUs, memory and nodes
TRES (trackable resources). A limit that ends in PU is per user, and one that ends in PA is per account.
"""

import os
import pwd
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

from osseo.cluster.directives import extract_options, parse_megabytes, parse_minutes
from osseo.cluster.settings import ClusterSettings
from osseo.errors import OsseoError

from .commands import NoAnswer, cluster_options, run_command, with_retries

SlurmRecord = Mapping[str, str]
"""A partition, a policy or the configuration as SLURM prints it: the text of each value, by SLURM's name for it."""
Parser = Callable[[str], float]
"""Turns the text of a limit into a number, which is infinity if no limit is set."""

_POLICY_COLUMNS = ("MaxWall", "MaxTRES", "GrpTRES", "GrpJobs", "GrpSubmit")
_ASSOCIATION_COLUMNS = (
    *("Cluster", "Account", "Partition", "QOS", "DefaultQOS", "MaxJobs", "MaxSubmit"),
    *_POLICY_COLUMNS,
)
_QOS_COLUMNS = (
    *("Name", "Flags", "MaxJobsPU", "MaxJobsPA", "MaxSubmitPU", "MaxSubmitPA", "MaxTRESPU", "MinTRES"),
    *_POLICY_COLUMNS,
)
_LIMITS_ON_JOB_COUNT = (
    ("MaxJobsPU", "MaxJobs"),
    ("MaxJobsPA",),
    ("GrpJobs",),
    ("MaxSubmitPU", "MaxSubmit"),
    ("MaxSubmitPA",),
    ("GrpSubmit",),
)
"""Where a limit has two names, the first is that in a QOS and the second that in an association."""


@dataclass(frozen=True)
class Allowance:
    """The limits on a user's jobs in one queue. Memory is in megabytes, and infinity means no limit."""

    # The limits on one job.
    minutes: float = inf
    nodes: float = inf
    fewest_nodes: int = 1
    cpus: float = inf
    fewest_cpus: int = 1
    memory: float = inf
    memory_per_cpu: float = inf

    # The limits on all jobs together.
    jobs: float = inf
    total_cpus: float = inf
    total_memory: float = inf

    remarks: tuple[str, ...] = ()
    """What the user should know about the queue, namely that it is not up."""


def read_allowance(settings: ClusterSettings, queue: str | None) -> Allowance:
    """Return the limits in a queue, or in the default queue. What the site does not show counts as no limit.

    `queue` may list several, parted by commas. Of those that are up, the one that allows the longest jobs counts.
    """
    options = extract_options(settings.directives, ["qos", "clusters"]).values
    clusters = options.get("clusters") or os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS", "")
    cluster = clusters.partition(",")[0]
    queue = queue or os.environ.get("SBATCH_PARTITION", "")
    account = settings.account or os.environ.get("SBATCH_ACCOUNT", "")
    qos = options.get("qos") or os.environ.get("SBATCH_QOS", "")

    configuration = _read_configuration(cluster)
    allowances = []
    for partition in _read_partitions(cluster):
        is_wanted = partition["PartitionName"] in queue.split(",") if queue else partition.get("Default") == "YES"
        if is_wanted:
            policies = _read_policies(configuration, partition, account, qos)
            allowances.append(_combine_limits(configuration, partition, policies))
    return max(allowances, key=lambda allowance: (not allowance.remarks, allowance.minutes), default=Allowance())


def advice_on_refusal(refusal: str, queue: str | None) -> str:
    """Return what to change after `sbatch` has refused a job, with the choices if it names account, queue or QOS."""
    refusal = refusal.lower()
    if "account" in refusal.replace("accounting", ""):
        accounts = {association["Account"] for association in _read_associations()}
        return "Set cluster.account to " + _list_choices(accounts, "an account of yours that may use this queue")
    if "partition" in refusal:
        queues = {partition["PartitionName"] for partition in _read_partitions() if partition.get("State") == "UP"}
        return "Set cluster.queue to " + _list_choices(queues - {queue}, "a partition that you may use")
    if "qos" in refusal:
        names = {name for association in _read_associations() for name in association["QOS"].split(",")}
        return 'In cluster.directives, give "--qos=" ' + _list_choices(names, "a QOS of yours")
    return "Add what the site asks for to cluster.directives, or correct them"


def _list_choices(names: set[str], otherwise: str) -> str:
    return f"one of: {', '.join(sorted(names))}" if names else otherwise


def _combine_limits(configuration: SlurmRecord, partition: SlurmRecord, policies: Sequence[SlurmRecord]) -> Allowance:
    """Return the tightest of the limits that the partition and the policies set."""
    parse_cpus = partial(_parse_resource, "cpu", _parse_count)
    parse_nodes = partial(_parse_resource, "node", _parse_count)
    parse_memory = partial(_parse_resource, "mem", parse_megabytes)

    def limit_on_all_jobs(parse: Parser) -> float:
        per_user = _policy_limit(policies, parse, "MaxTRESPU")
        per_group = _policy_limit(policies, parse, "GrpTRES")
        return min(per_user, per_group, parse(partition.get("TRES", "")))

    def limit_on_one_job(parse: Parser) -> float:
        return min(limit_on_all_jobs(parse), _policy_limit(policies, parse, "MaxTRES"))

    partition_minutes = parse_minutes(partition.get("MaxTime", ""))
    if any("PartitionTimeLimit" in policy.get("Flags", "") for policy in policies):
        partition_minutes = inf  # a QOS with this flag may exceed the partition's limit
    fewest_cpus = _policy_limit(policies, parse_cpus, "MinTRES")

    # The cluster's limits on memory hold only where the partition sets neither.
    memory_limits = configuration
    if any(parse_megabytes(partition.get(name, "")) < inf for name in ("MaxMemPerNode", "MaxMemPerCPU")):
        memory_limits = partition

    state = partition.get("State", "UP")
    return Allowance(
        minutes=min(partition_minutes, _policy_limit(policies, parse_minutes, "MaxWall")),
        nodes=min(_parse_count(partition.get("MaxNodes", "")), limit_on_one_job(parse_nodes)),
        fewest_nodes=int(partition.get("MinNodes", 1)),
        cpus=limit_on_one_job(parse_cpus),
        fewest_cpus=1 if fewest_cpus == inf else int(fewest_cpus),
        memory=min(parse_megabytes(memory_limits.get("MaxMemPerNode", "")), limit_on_one_job(parse_memory)),
        memory_per_cpu=parse_megabytes(memory_limits.get("MaxMemPerCPU", "")),
        jobs=min(_policy_limit(policies, _parse_count, *names) for names in _LIMITS_ON_JOB_COUNT),
        total_cpus=limit_on_all_jobs(parse_cpus),
        total_memory=limit_on_all_jobs(parse_memory),
        remarks=() if state == "UP" else (f"The queue {partition['PartitionName']} is {state}, so its jobs wait.",),
    )


def _policy_limit(policies: Sequence[SlurmRecord], parse: Parser, *names: str) -> float:
    """Return the limit with one of these names from the first policy that sets it, even if a later one is tighter."""
    for policy in policies:
        for name in names:
            limit = parse(policy.get(name, ""))
            if limit < inf:
                return limit
    return inf


def _parse_resource(resource: str, parse: Parser, text: str) -> float:
    """Return one resource's amount from a list such as `cpu=8,mem=16G,node=2`."""
    amounts = dict(re.findall(r"([\w/:]+)=([^,]*)", text))
    return parse(amounts.get(resource, ""))


def _parse_count(text: str) -> float:
    return int(text) if text.isdigit() else inf


def _read_policies(configuration: SlurmRecord, partition: SlurmRecord, account: str, qos: str) -> list[SlurmRecord]:
    """Return the policies in their order of precedence. An empty `account` or `qos` stands for the user's default."""
    if not re.search("limits|safe", configuration.get("AccountingStorageEnforce", "")):
        return []
    association = _find_association(configuration, partition, account or _read_default_account())
    qos_by_name = {record["Name"]: record for record in _read_accounting("qos", _QOS_COLUMNS)}
    partition_qos = qos_by_name.get(partition.get("QoS", ""), {})
    job_qos = qos_by_name.get((qos or _default_qos(association)).lower(), {})
    if "OverPartQOS" in job_qos.get("Flags", ""):
        return [job_qos, partition_qos, association]
    return [partition_qos, job_qos, association]


def _find_association(configuration: SlurmRecord, partition: SlurmRecord, account: str) -> SlurmRecord:
    """Return the user's association with the account: that for this partition if there is one, or the general one."""
    matching = [
        association
        for association in _read_associations()
        if association["Cluster"] == configuration.get("ClusterName")
        and association["Account"] == account.lower()
        and association["Partition"] in ("", partition["PartitionName"])
    ]
    return max(matching, key=lambda association: association["Partition"], default={})


def _default_qos(association: SlurmRecord) -> str:
    """Return the QOS that a job gets if it names none: the association's default, its only one, or `normal`."""
    if association.get("DefaultQOS"):
        return association["DefaultQOS"]
    allowed = association.get("QOS", "")
    if allowed and "," not in allowed:
        return allowed
    return "normal"


def _read_configuration(cluster: str) -> SlurmRecord:
    text = _run_scontrol(*cluster_options(cluster), "show", "config")
    return dict(re.findall(r"^(\w+) *= *(.*?) *$", text, re.MULTILINE))


def _read_partitions(cluster: str = "") -> list[SlurmRecord]:
    lines = _run_scontrol(*cluster_options(cluster), "--all", "--oneliner", "show", "partition").splitlines()
    return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if line.startswith("PartitionName=")]


def _read_associations() -> list[SlurmRecord]:
    return _read_accounting("association", _ASSOCIATION_COLUMNS, f"user={_user_name()}")


def _read_default_account() -> str:
    users = _read_accounting("user", ["DefaultAccount"], _user_name())
    return users[0]["DefaultAccount"] if users else ""


def _read_accounting(table: str, columns: Sequence[str], *conditions: str) -> list[SlurmRecord]:
    """Return rows of the accounting database, or none if the site keeps it from its users, as many do."""
    query = ["show", table, *conditions, f"format={','.join(columns)}"]
    try:
        text = run_command("sacctmgr", "--noheader", "--parsable2", *query)
    except OsseoError:
        return []
    rows = [line.split("|") for line in text.splitlines()]
    return [dict(zip(columns, row, strict=True)) for row in rows if len(row) == len(columns)]


def _run_scontrol(*arguments: str) -> str:
    """Return what `scontrol` prints, or nothing if the site refuses it, which leaves `sbatch` to judge the jobs."""
    try:
        return with_retries(partial(run_command, "scontrol", *arguments))
    except NoAnswer:
        raise
    except OsseoError:
        return ""


def _user_name() -> str:
    return pwd.getpwuid(os.getuid()).pw_name
