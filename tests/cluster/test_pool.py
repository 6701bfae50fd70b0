"""The supervisor, the pool and the local fleet, with real processes."""

import os
import socket
import stat
import urllib.error
import urllib.request

import psutil
import pytest
import tasks_for_workers
from distributed import Client, LocalCluster
from helpers import function_campaign

import osseo
from osseo.cluster.connect import open_pool
from osseo.cluster.local import LocalFleet
from osseo.cluster.machine import Machine
from osseo.cluster.network.security import PRIVATE_HTTP, temporary_keys
from osseo.cluster.settings import ClusterSettings
from osseo.cluster.supervisor import Failure, Limits, supervise


def results_by_position(stream):
    """Run a pool's stream to its end. Each bundle must finish only once."""
    finished = [bundle for bundles in stream for bundle in bundles]
    results = {bundle.position: bundle.results for bundle in finished}
    assert len(results) == len(finished)
    return results


def test_a_crash_costs_one_item_and_the_child_is_kept_otherwise():
    first, second, crash, last = supervise(tasks_for_workers.process_ids, [["ok", "ok", "crash", "ok"]], Limits())
    assert first == second != last
    assert crash == Failure("its process crashed (Aborted)")
    assert supervise(tasks_for_workers.process_ids, [["ok"]], Limits()) == [last]


def test_a_child_killed_from_outside_gets_a_second_try(tmp_path):
    assert supervise(tasks_for_workers.killed_once, [[tmp_path / "mark"]], Limits()) == ["survived"]


def test_inherited_thread_counts_do_not_oversubscribe(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    with open_pool(ClusterSettings(), tmp_path) as pool:
        assert list(pool.map(tasks_for_workers.thread_counts, range(3))) == [{1}] * 3
        assert pool.limits(1000).threads == 1
        assert 1 <= pool.limits(1).threads <= os.cpu_count()


def test_work_that_kills_every_worker_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("osseo.cluster.backlog.MOST_LOSSES", 3)
    with open_pool(ClusterSettings(workers=1), tmp_path) as pool:
        bundles = [["ok"]] * 5 + [["kill the worker"]] + [["ok"]] * 5
        results = results_by_position(pool.stream(tasks_for_workers.process_ids, bundles, Limits()))
    assert [position for position, (result,) in results.items() if isinstance(result, Failure)] == [5]
    assert len(results) == 11


@pytest.mark.parametrize(
    ("cores", "gigabytes", "case_memory", "workers"),
    [(16, 10, None, 6), (16, 64, None, 16), (16, 10, "4GB", 2), (16, 10, "500MB", 16), (4, 1, None, 1)],
)
def test_local_workers_are_as_many_as_cores_and_memory_allow(
    tmp_path, monkeypatch, cores, gigabytes, case_memory, workers
):
    monkeypatch.setattr(Machine, "here", lambda: Machine(cores, gigabytes * 1e9))
    with open_pool(ClusterSettings(case_memory=case_memory), tmp_path) as pool:
        assert pool.capacity == workers


def test_work_that_outgrows_its_share_of_memory_runs_again_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(Machine, "here", lambda: Machine(2, 0.6e9))
    with open_pool(ClusterSettings(workers=2), tmp_path) as pool:
        results = results_by_position(
            pool.stream(tasks_for_workers.hold_memory, [[0], [400], [0, 400], [900]], pool.limits(4))
        )
    too_large = Failure("it went over its memory limit of 0.6 GB", over_memory=True)
    assert results == {0: [0], 1: [400], 2: [0, 400], 3: [too_large]}


def test_the_logs_of_many_ended_workers_are_joined(tmp_path, monkeypatch):
    monkeypatch.setattr("osseo.cluster.fleet.KEPT_LOGS", 2)
    fleet = LocalFleet([], 1, tmp_path, connect_seconds=60, launcher=["echo"])
    names = []
    for _ in range(6):
        fleet.maintain(1, {}, ever_connected=names)
        names += fleet.jobs
        fleet.processes[names[-1]].wait()
    assert {log.stem for log in tmp_path.glob("worker-*.log")} == set(names[3:])
    assert (tmp_path / "earlier-workers.log").read_text().count("--name=worker-") == 3


def test_ports_are_private_and_keys_are_removed(tmp_path):
    with open_pool(ClusterSettings(workers=1), tmp_path) as pool:
        assert list(pool.map(abs, [-1])) == [1]
        assert stat.S_IMODE((tmp_path / ".keys").stat().st_mode) == 0o700
        assert all(address.startswith("tls://") for address in (pool.client.scheduler.address, *pool.client.nthreads()))
        driver = psutil.Process()
        workers = [child for child in driver.children(recursive=True) if "osseo.cluster.worker" in child.cmdline()]
        connections = [connection for process in (driver, *workers) for connection in process.net_connections()]
        ports = [connection.laddr for connection in connections if connection.status == "LISTEN"]
        assert [port.ip for port in ports] == ["127.0.0.1"] * 4
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for port in ports:
            for page in ("health", "metrics", "info/main/logs.html"):
                with pytest.raises((urllib.error.URLError, ConnectionError)) as refusal:
                    direct.open(f"http://127.0.0.1:{port.port}/{page}", timeout=5)
                if isinstance(refusal.value, urllib.error.HTTPError):
                    refusal.value.close()
        with temporary_keys(tmp_path / "other") as strangers, pytest.raises(OSError, match="certificate"):
            address = ("127.0.0.1", int(pool.client.scheduler.address.rpartition(":")[2]))
            with socket.create_connection(address) as plain:
                strangers.get_connection_args("client")["ssl_context"].wrap_socket(plain)
    assert not (tmp_path / ".keys").exists()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_users_own_client_or_scheduler_is_used_and_left_running(here):
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=PRIVATE_HTTP,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        function_campaign(here, "return {'parent': os.getppid()}")
        osseo.run("campaign.toml", "one", until="simulate", client=client, quiet=True)
        assert set(osseo.results("one")["parent"]) == {os.getpid()}
        function_campaign(
            here, "return {'parent': -os.getppid()}", more=f'[cluster]\nscheduler = "{cluster.scheduler_address}"'
        )
        osseo.run("campaign.toml", "two", until="simulate", quiet=True)
        assert set(osseo.results("two")["parent"]) == {-os.getpid()}
        assert client.submit(abs, -1).result() == 1
