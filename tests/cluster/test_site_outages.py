"""Busy queues, a controller that goes away and a network that is cut, on a real SLURM, as a user who is not root."""

import re
import sys
import time
from itertools import pairwise

import pytest
from helpers import COMMAND, wait_for
from private_slurm import NODES, private_slurm, why_unavailable
from site_campaigns import model_calls, solving_jobs, worker_jobs, write_campaign

import osseo

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=why_unavailable())

FAILING_AT_FIRST = """
if mkdir "$HOME/{name} $1" 2>/dev/null; then {before}
    echo "{name}: error: Socket timed out on send/recv operation" >&2; exit 1
fi
exec $REAL "$@"
"""
LOGGING_CALLS = 'echo "$EPOCHREALTIME" >>"$HOME/squeue.log"; exec $REAL "$@"'


@pytest.fixture(scope="module")
def site():
    with private_slurm(partitions=["open Default=YES MaxTime=600"], node="CPUs=5 RealMemory=20000") as site:
        yield site


@pytest.fixture
def user(site):
    with site.session() as user:
        yield user


def restarts(user):
    return (user.out / "logs/driver.log").read_text().count("The driver starts") - 1


@pytest.mark.parametrize("how", ["walltime", "preemption"])
def test_workers_keep_their_places_when_the_driver_is_requeued(site, user, how):
    """Two of the four workers fit beside the driver."""
    write_campaign(user, cases=64, gated=True)
    driver = user.submit()
    wait_for(lambda: len(worker_jobs(user, "RUNNING")) == len(worker_jobs(user, "PENDING")) == 2 and model_calls(user))
    assert site.queue(f"--jobs={driver}", fields="%l") == ["10:00:00"]
    running, waiting = worker_jobs(user, "RUNNING"), worker_jobs(user, "PENDING")
    if how == "preemption":
        site.root("scontrol", "requeue", driver)
    else:
        site.root("scancel", "--batch", "--signal=USR1", driver)
    wait_for(lambda: restarts(user) and (user.out / ".keys/addresses").exists())
    assert site.queue(fields="%l").count("10:00:00") == 1
    assert (worker_jobs(user, "RUNNING"), worker_jobs(user, "PENDING")) == (running, waiting)
    (user.home / "go").touch()
    assert solving_jobs(user, cases=64) <= running


@pytest.mark.parametrize("driver_returns", [False, True])
def test_a_worker_drives_while_the_driver_waits_behind_it(site, user, driver_returns):
    """The driver may not requeue itself here, so its new job is the last in the queue. It is then held."""
    write_campaign(user, cases=64, gated=True)
    driver = user.submit()
    wait_for(lambda: len(worker_jobs(user, "RUNNING")) == len(worker_jobs(user, "PENDING")) == 2 and model_calls(user))
    running, waiting = worker_jobs(user, "RUNNING"), worker_jobs(user, "PENDING")
    site.root("scontrol", "update", f"JobId={driver}", "Requeue=0")
    site.root("scancel", "--batch", "--signal=USR1", driver)
    (successor,) = wait_for(lambda: set(site.queue()) - {driver} - running - waiting)
    site.root("scontrol", "hold", successor)
    wait_for(lambda: restarts(user) and (user.out / ".keys/addresses").exists())
    driving_worker = re.search(r"in job (\d+), a worker's", (user.out / "logs/driver.log").read_text())[1]
    assert (worker_jobs(user, "RUNNING"), worker_jobs(user, "PENDING")) == (running, waiting)
    if driver_returns:
        site.root("scontrol", "release", successor)
        site.root("scontrol", "update", f"JobId={successor}", "Priority=4294967000")
        wait_for(lambda: site.queue(f"--jobs={successor}", fields="%T") == ["RUNNING"])
        site.root("scancel", driving_worker)
        wait_for(lambda: f"in job {successor}." in (user.out / "logs/driver.log").read_text())
    (user.home / "go").touch()
    assert solving_jobs(user, cases=64) <= running | waiting


def test_a_busy_queue_does_not_shorten_the_driver_and_its_core_solves_meanwhile(site, user):
    """Others' jobs leave one core on each node."""
    blockers = [site.root("sbatch", "--parsable", "-c4", "--mem=1G", "-o/dev/null", "--wrap=sleep 300") for _ in NODES]
    try:
        write_campaign(user)
        driver = user.submit()
        assert "TimeMin=N/A" in site.root("scontrol", "show", "job", driver).stdout
        assert solving_jobs(user, "--user=student") == {driver}
    finally:
        site.root("scancel", *(done.stdout.strip() for done in blockers))


def test_each_command_may_time_out_once(site, user):
    """The first sbatch times out although its job was queued."""
    for name in ("squeue", "scontrol", "scancel"):
        site.wrap(name, FAILING_AT_FIRST.format(name=name, before=""))
    site.wrap("sbatch", FAILING_AT_FIRST.format(name="sbatch", before='$REAL "$@" >/dev/null;'))
    write_campaign(user, "jobs = 1", gated=True)
    driver = user.submit()
    wait_for(lambda: model_calls(user))
    assert len(site.queue()) == 2
    site.root("scancel", "--batch", "--signal=USR1", driver)
    wait_for(lambda: restarts(user))
    (user.home / "go").touch()
    assert len(solving_jobs(user)) == 1


def test_a_controller_that_is_away_for_two_minutes_and_a_network_cut_of_one():
    """On separate hosts, whose names stand for a network that connects nothing."""
    with private_slurm(apart=True) as site, site.session() as user:
        site.wrap("squeue", LOGGING_CALLS)
        write_campaign(user, "jobs = 2", cases=400, seconds=0.1, gated=True)
        command = [COMMAND, "run", "campaign.toml", "--out", "out", "--until", "simulate"]
        (user.home / "driver.log").touch()
        with (user.home / "driver.log").open("w") as log, user.start(*command, stdout=log, stderr=log) as driver:
            try:
                wait_for(
                    lambda: (
                        len(worker_jobs(user, "RUNNING")) == 2 and len(connected_hosts(site)) == 2 and model_calls(user)
                    )
                )
                first = worker_jobs(user)
                assert connected_hosts(site) == {"10.2.0.2", "10.2.0.3"}
                assert_only_tls(site, user)

                site.stop_controller()
                away = time.monotonic()
                (user.home / "go").touch()
                wait_for(lambda: len(model_calls(user)) > 100)
                site.switch.sh("ip link set fast down")
                time.sleep(60)
                assert len(model_calls(user)) < 400
                site.switch.sh("ip link set fast up")
                wait_for(lambda: "400/400" in (user.home / "driver.log").read_text(), 120)
                assert "SLURM does not answer" in user.osseo("status", "out").stdout
                time.sleep(max(0, away + 120 - time.monotonic()))
                site.start_controller()
                assert driver.wait(120) == 0, (user.home / "driver.log").read_text()
            finally:
                driver.kill()
        results = osseo.results(user.out)
        assert (results["area"] == results["x"] * results["y"]).all()
        assert {f"{job:.0f}" for job in results["job"]} == first
        assert len(model_calls(user)) == len(results) == 400
        wait_for(lambda: not site.queue(), 120)
        polls = [float(line) for line in (user.home / "squeue.log").read_text().split()]
        assert sum(later - earlier < 2 for earlier, later in pairwise(polls)) <= 2


def connected_hosts(site):
    """Return the addresses from which other hosts are connected to the driver."""
    lines = site.root("ss", "--tcp", "--numeric", "--no-header", "--processes", "state", "established").stdout
    peers = {line.split()[3].rpartition(":")[0] for line in lines.splitlines() if "osseo" in line}
    return peers - {"10.1.0.1", "10.2.0.1"}


def assert_only_tls(site, user):
    """From a compute node, the driver's port gives nothing to a client without the keys."""
    addresses = (user.out / ".keys/addresses").read_text().split()
    assert [address.rpartition(":")[0] for address in sorted(addresses)] == ["tls://10.1.0.1", "tls://10.2.0.1"]
    port = max(addresses).rpartition(":")[2]
    script = f"""
import socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
with socket.create_connection(("10.2.0.1", {port}), 20) as plain:
    try:
        print(context.wrap_socket(plain).recv(100))
    except OSError as error:
        print(error)
"""
    answer = site.root(*site.hosts["left"].enter, sys.executable, "-c", script).stdout
    assert re.search(r"certificate required|EOF|reset|^b''", answer), answer
