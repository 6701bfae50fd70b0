"""Sites whose limits the default jobs exceed, on a real SLURM with accounting, as a user who is not root."""

from contextlib import contextmanager

import pytest
from private_slurm import USER, private_slurm, why_unavailable
from site_campaigns import solving_jobs, write_campaign

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=why_unavailable())

PARTITIONS = (
    "open Default=YES",
    "short MaxTime=30",
    "percpu",
    "lean MaxMemPerCPU=1000",
    "whole OverSubscribe=EXCLUSIVE",
    "wide MinNodes=2",
    "shut State=DOWN",
)
NO_MEM = """
if job.partition == "percpu" and job.min_mem_per_cpu == nil then
    slurm.log_user("use --mem-per-cpu")
    return slurm.ERROR
end
"""


@pytest.fixture(scope="module")
def site():
    with private_slurm(partitions=PARTITIONS, accounting=True, lua=NO_MEM, node="CPUs=8 RealMemory=14000") as site:
        yield site


@pytest.fixture
def user(site):
    with site.session() as user:
        yield user


@contextmanager
def limit(site, table, name, setting, *flags):
    """Set a limit in the accounting database while the block runs."""
    change = ["sacctmgr", "-i", "modify", table, name, "set"]
    site.root(*change, setting, *(f"Flags+={flag}" for flag in flags))
    try:
        yield
    finally:
        site.root(*change, f"{setting.rpartition('=')[0]}=-1", *(f"Flags-={flag}" for flag in flags))


def dry_run(user):
    return user.osseo("submit", "campaign.toml", "--out", "out", "--dry-run")


@pytest.mark.parametrize("enforced", ["NO", "ALL", "ANY"])
def test_a_partition_with_a_short_time_limit(enforced):
    with private_slurm(partitions=PARTITIONS, EnforcePartLimits=enforced) as site, site.session() as user:
        write_campaign(user, queue="short")
        driver = user.submit()
        assert site.queue(f"--jobs={driver}", fields="%l") == ["30:00"]
        assert driver not in solving_jobs(user)


def test_a_site_that_does_not_count_memory():
    with private_slurm(node="CPUs=4", SelectTypeParameters="CR_Core") as site, site.session() as user:
        write_campaign(user)
        assert user.submit() not in solving_jobs(user)


@pytest.mark.parametrize("flags", [(), ("DenyOnLimit",)])
def test_a_qos_with_a_short_time_limit(site, user, flags):
    with limit(site, "qos", "normal", "MaxWall=20", *flags):
        write_campaign(user, 'account = "lab"')
        driver = user.submit()
        assert site.queue(f"--jobs={driver}", fields="%l") == ["20:00"]
        assert driver not in solving_jobs(user)


def test_limits_that_the_site_does_not_show(site, user):
    site.wrap("sacctmgr", "exit 1")
    write_campaign(user)
    with limit(site, "qos", "normal", "MaxWall=25", "DenyOnLimit"):
        assert "1 core and 4 GB for 00:25:00" in dry_run(user).stdout
    with limit(site, "qos", "normal", "MaxWall=25"):
        done = user.osseo("submit", "campaign.toml")
    assert done.returncode == 2
    assert "QOSMaxWallDurationPerJobLimit" in done.stderr
    assert "cluster.driver_walltime" in done.stderr
    assert not site.queue()


@pytest.mark.parametrize("where", [("qos", "normal", "MaxJobsPerUser=1"), ("user", USER, "MaxSubmitJobs=1")])
def test_where_one_job_may_run_it_does_everything(site, user, where):
    with limit(site, *where):
        write_campaign(user)
        driver = user.submit()
        assert site.queue(fields="%i %C %D") == [f"{driver} 8 2"]
        assert solving_jobs(user) == {driver}


def test_a_limit_on_cores_that_leaves_none_for_a_driver(site, user):
    with limit(site, "qos", "normal", "MaxTRESPerUser=cpu=4"):
        write_campaign(user)
        driver = user.submit()
        assert site.queue(fields="%i %C") == [f"{driver} 4"]
        assert solving_jobs(user) == {driver}


def test_the_driver_solves_where_an_unseen_limit_holds_its_workers(site, user):
    site.wrap("sacctmgr", "exit 1")
    with limit(site, "qos", "normal", "MaxJobsPerUser=1"):
        write_campaign(user)
        driver = user.submit()
        assert solving_jobs(user) == {driver}


@pytest.mark.parametrize("settings", ["", 'directives = ["--mem-per-cpu=1G"]'])
def test_a_site_that_forbids_mem(user, settings):
    write_campaign(user, settings, queue="percpu")
    assert user.submit() not in solving_jobs(user)


def test_a_site_with_little_memory_for_each_cpu(user):
    write_campaign(user, "jobs = 1", queue="lean")
    assert user.submit() not in solving_jobs(user)


def test_the_driver_does_not_take_a_node_for_an_exclusive_directive(site, user):
    write_campaign(user, 'directives = ["--exclusive"]')
    driver = user.submit()
    assert site.queue(f"--jobs={driver}", fields="%C") == ["1"]
    assert driver not in solving_jobs(user)


def test_a_driver_that_is_given_a_whole_node_solves_on_it(user):
    write_campaign(user, "jobs = 1", queue="whole")
    assert "driver      one job of 8 cores" in dry_run(user).stdout
    driver = user.submit()
    assert solving_jobs(user) == {driver}
    write_campaign(user, 'driver_queue = "short"', queue="whole")
    assert "driver      one job of 1 core and 4 GB for 00:30:00\n" in dry_run(user).stdout


def test_a_queue_for_jobs_of_several_nodes(site, user):
    write_campaign(user, queue="wide")
    driver = user.submit()
    assert site.queue(fields="%C %D") == ["8 2"]
    assert solving_jobs(user) == {driver}


def test_jobs_on_another_cluster(site, user):
    site.add_cluster("other", ["far Default=YES MaxTime=40"])
    write_campaign(user, 'directives = ["--clusters=other"]', queue="far", gated=True)
    driver = user.submit()
    assert not site.queue()
    assert "driver  " in user.osseo("status", "out").stdout
    assert user.osseo("cancel", "out").stdout == "Cancelled.\n"
    assert not site.queue("--clusters=other")
    (user.home / "go").touch()
    driver = user.submit()
    assert driver not in solving_jobs(user, "--clusters=other")


@pytest.mark.parametrize(
    ("queue", "settings", "advice"),
    [
        ("short", 'walltime = "2h"', 'cluster.walltime = "02:00:00" here: set it to at most "00:30:00"'),
        ("short", 'driver_walltime = "2h"', 'cluster.driver_walltime = "02:00:00" here: set it to at most "00:30:00"'),
        ("open", "cores = 32", "cluster.cores = 32 here: set it to at most 8"),
        ("open", 'memory = "64GB"', 'cluster.memory = "64GB" here: set it to at most "14000MB"'),
        ("open", "jobs = 3\nsingle_allocation = true", "cluster.jobs = 3 here: set it to at most 2"),
        ("open", 'account = "theirs"', "Set cluster.account to one of: lab"),
        ("open", 'directives = ["--qos=gold"]', '"--qos=" one of: normal'),
        ("open", 'setup = ["if true"]', "cluster.setup is not valid shell code"),
        ("nowhere", "", "Set cluster.queue to one of: lean, open, percpu"),
    ],
)
def test_a_dry_run_says_what_to_change(user, queue, settings, advice):
    write_campaign(user, settings, queue=queue)
    done = dry_run(user)
    assert done.returncode == 2
    assert advice in done.stderr
    assert not user.out.exists()


def test_a_dry_run_shows_the_fitted_jobs_and_what_may_go_wrong(site, user):
    write_campaign(user, queue="shut")
    with limit(site, "qos", "normal", "MaxTRESPerJob=cpu=2"), limit(site, "user", USER, "MaxJobs=3"):
        shown = dry_run(user).stdout
    assert "up to 2 at a time, each a job of 2 cores and 4 GB for 01:00:00" in shown
    assert "The queue shut is DOWN" in shown
    assert "which other nodes seldom see" in shown
    assert "may not write in" in user.osseo("submit", "campaign.toml", "--out", "/out", "--dry-run").stderr
