"""A real SLURM of two nodes on this machine, with its own key, ports and state, and a user who is not root."""

import os
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from helpers import COMMAND, wait_for

import osseo

PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "slurmdbd", "mariadbd", "ip", "nsenter", "setpriv")
NODES = ("left", "right")
USER, USER_ID = "student", 54321
"""This user exists only inside the site's mount namespace."""
PARTITIONS = ("open Default=YES MaxTime=120", "shut State=DOWN")


def why_unavailable():
    """Return why no private SLURM can be started here, or an empty string if one can."""
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"SLURM is not installed: no {', '.join(missing)} (.ci/run lists Debian's packages)"
    return "" if os.geteuid() == 0 else "a private SLURM needs root"


def output_words(*command):
    """Run a command as the user of the tests, and return the words that it prints."""
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _mounts_that_expose(paths, scratch):
    """Return shell lines for a private mount namespace, after which anyone in it can read these paths.

    Each parent folder that other users may not enter is covered by an open one, which holds only the paths.
    """
    paths = sorted({path.resolve() for path in paths})
    closed = {parent for path in paths for parent in path.parents if not parent.stat().st_mode & stat.S_IXOTH}
    outermost = sorted(folder for folder in closed if closed.isdisjoint(folder.parents))
    lines = []
    for number, parent in enumerate(outermost):
        cover = scratch / f"cover-{number}"
        for path in (path for path in paths if path.is_relative_to(parent)):
            (cover / path.relative_to(parent)).mkdir(parents=True, exist_ok=True)
            lines.append(shlex.join(["mount", "--bind", str(path), str(cover / path.relative_to(parent))]))
        lines.append(shlex.join(["mount", "--rbind", str(cover), str(parent)]))
    return lines


class Host:
    """A simulated machine: Linux namespaces that a sleeping process keeps alive. `enter` prefixes a command there."""

    def __init__(self, stack, kinds, within=None, lines=()):
        script = " && ".join([*lines, "echo ready", "exec sleep infinity"])
        command = [*(within.enter if within else ()), "unshare", *kinds, "sh", "-c", script]
        self.process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, env={"PATH": PATH}))
        stack.callback(self.process.kill)
        assert self.process.stdout.readline() == b"ready\n"
        self.enter = ["nsenter", f"--target={self.process.pid}", "--mount", "--net", "--uts"]

    def sh(self, script):
        """Run shell code on this host, as root."""
        subprocess.run([*self.enter, "sh", "-ec", script], check=True, env={"PATH": PATH})


class Site:
    """A running SLURM cluster, whose daemons end when `stack` is closed.

    `settings` go into slurm.conf, `node` describes each node there, and `lua` is the body of a job_submit plugin.

    With `apart`, the login node and each compute node are hosts of their own on two networks. The one that their
    names stand for, 10.1.0.x, carries nothing. The other, 10.2.0.x, connects them through `switch`.
    """

    def __init__(self, stack, partitions=PARTITIONS, accounting=False, apart=False, lua="", node="", **settings):
        self.stack = stack
        self.daemons = {}
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        self.home.chmod(0o755)
        self.log = stack.enter_context((self.home / "daemons.log").open("a"))
        self.environment = {"PATH": f"{self.home}/bin:{PATH}", "SLURM_CONF": f"{self.home}/tests/slurm.conf"}
        (self.home / "bin").mkdir()
        self._make_hosts(apart)
        self._start_munge()
        if accounting:
            settings = self._start_accounting() | settings
        if lua:
            settings["JobSubmitPlugins"] = "lua"
        self._shared_settings = settings
        self.add_cluster("tests", partitions, lua, node or "CPUs=4 RealMemory=20000")

    def _make_hosts(self, apart):
        needed = [Path(sys.base_prefix), Path(sys.prefix), Path(osseo.__file__).parents[1]]
        self.login = Host(self.stack, ["--mount"], lines=_mounts_that_expose(needed, self.home))
        (self.home / "passwd").write_text(f"root:x:0:0::/:/bin/sh\n{USER}:x:{USER_ID}:{USER_ID}::/:/bin/sh\n")
        self.login.sh(f"mount --bind {self.home}/passwd /etc/passwd")
        self.hosts = dict.fromkeys(NODES, self.login)
        name = socket.gethostname().partition(".")[0]
        self.places = dict.fromkeys(("login", *NODES), (name, socket.gethostbyname(socket.gethostname())))
        if not apart:
            return
        self.places = {name: (name, f"10.2.0.{number}") for number, name in enumerate(("login", *NODES), 1)}
        names = [f"10.1.0.{number} {name}" for number, name in enumerate(self.places, 1)]
        (self.home / "hosts").write_text("\n".join(["127.0.0.1 localhost", *names, ""]))
        self.login.sh(f"mount --bind {self.home}/hosts /etc/hosts")
        self.switch = Host(self.stack, ["--net"], self.login, ["ip link add fast up type bridge"])
        for number, name in enumerate(self.places, 1):
            self.hosts[name] = host = Host(self.stack, ["--net", "--uts"], self.login, [f"hostname {name}"])
            for network, interface in enumerate(("eth0", "ib0"), 1):
                port = f"{name}-{interface}"
                self.switch.sh(f"ip link add {port} up type veth peer name {interface} netns {host.process.pid}")
                host.sh(f"ip addr add 10.{network}.0.{number}/24 dev {interface}; ip link set {interface} up")
            self.switch.sh(f"ip link set {name}-ib0 master fast")
            host.sh("ip link set lo up")
        self.login = self.hosts["login"]

    def _start_munge(self):
        (self.home / "key").touch(0o600)
        (self.home / "key").write_bytes(os.urandom(64))
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        self.daemon("munged", "munged", "--foreground", *(f"--{key}={self.home}/{name}" for key, name in files.items()))
        wait_for((self.home / "munge").exists)

    def _start_accounting(self):
        database, port = _free_port(), _free_port()
        options = ["--no-defaults", f"--datadir={self.home}/db", "--innodb-log-file-size=8M", "--user=root"]
        self.root("mariadb-install-db", *options, "--skip-test-db")
        self.daemon(
            "mariadbd",
            "mariadbd",
            *options,
            "--skip-grant-tables",
            "--bind-address=127.0.0.1",
            f"--port={database}",
            f"--socket={self.home}/db/socket",
            "--innodb-flush-method=nosync",
        )
        wait_for((self.home / "db/socket").exists)
        daemon_settings = {
            "AuthInfo": f"socket={self.home}/munge",
            "DbdHost": "localhost",
            "DbdPort": port,
            "SlurmUser": "root",
            "PidFile": f"{self.home}/dbd.pid",
            "StorageType": "accounting_storage/mysql",
            "StorageHost": "127.0.0.1",
            "StoragePort": database,
        }
        file = self.home / "tests/slurmdbd.conf"
        file.parent.mkdir()
        file.touch(0o600)
        file.write_text("".join(f"{key}={value}\n" for key, value in daemon_settings.items()))
        self.daemon("slurmdbd", "slurmdbd", "-D")
        return {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": "127.0.0.1",
            "AccountingStoragePort": port,
            "AccountingStoragePass": f"{self.home}/munge",
            "AccountingStorageEnforce": "associations,limits,qos",
        }

    def add_cluster(self, name, partitions=PARTITIONS, lua="", node="CPUs=4 RealMemory=20000"):
        """Start a controller and its nodes. A second cluster needs accounting, and shares the first one's hosts."""
        home = self.home / name
        home.mkdir(exist_ok=True)
        settings = {
            "ClusterName": name,
            "SlurmctldHost": "{}({})".format(*self.places["login"]),
            "SlurmctldPort": _free_port(),
            "SlurmUser": "root",
            "AuthInfo": f"socket={self.home}/munge,cred_expire=10",  # a requeued job waits this long
            "StateSaveLocation": home,
            "SlurmdSpoolDir": f"{home}/%n",
            "SlurmctldPidFile": f"{home}/controller.pid",
            "SlurmdPidFile": f"{home}/%n.pid",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "SchedulerParameters": "sched_interval=1,batch_sched_delay=0,bf_interval=2",
            "SlurmdParameters": "config_overrides",
            "MailProg": "/bin/true",
            "ReturnToService": 2,
            "KillWait": 10,
        } | self._shared_settings
        lines = [f"{key}={value}" for key, value in settings.items()]
        for node_name in NODES:
            host, address = self.places[node_name]
            lines.append(f"NodeName={node_name} NodeHostname={host} NodeAddr={address} Port={_free_port()} {node}")
        lines += [f"PartitionName={partition} Nodes=ALL" for partition in partitions]
        (home / "slurm.conf").write_text("\n".join(lines) + "\n")
        (home / "job_submit.lua").write_text(
            f"function slurm_job_submit(job, partitions, user)\n{lua}\nreturn slurm.SUCCESS end\n"
            "function slurm_job_modify(job, record, partitions, user) return slurm.SUCCESS end\n"
        )
        if "AccountingStorageType" in settings:
            wait_for(lambda: self.root("sacctmgr", "-i", "add", "cluster", name, check=False).returncode == 0)
            self.root("sacctmgr", "-i", "add", "account", "lab", f"cluster={name}")
            self.root("sacctmgr", "-i", "add", "user", USER, "account=lab", f"cluster={name}")
        self.start_controller(name)
        for node_name in NODES:
            self.daemon(
                f"{name} {node_name}", "slurmd", "-D", "-N", node_name, cluster=name, host=self.hosts[node_name]
            )
        sinfo = ["env", f"SLURM_CONF={home}/slurm.conf", "sinfo", "--all", "--noheader", "--format=%t"]
        wait_for(lambda: set(self.root(*sinfo, check=False).stdout.split()) == {"idle"})

    def start_controller(self, cluster="tests"):
        self.daemon(f"{cluster} controller", "slurmctld", "-D", cluster=cluster)

    def stop_controller(self):
        self.daemons["tests controller"].terminate()
        self.daemons["tests controller"].wait()

    def daemon(self, name, *command, cluster="tests", host=None):
        """Start a daemon, by default on the login node."""
        environment = self.environment | {"SLURM_CONF": f"{self.home}/{cluster}/slurm.conf"}
        self.daemons[name] = self.stack.enter_context(
            subprocess.Popen([*(host or self.login).enter, *command], stdout=self.log, stderr=self.log, env=environment)
        )
        self.stack.callback(self.daemons[name].terminate)

    def root(self, *command, check=True):
        """Run a command as the administrator."""
        environment = self.environment | {"PATH": PATH}
        done = subprocess.run([*self.login.enter, *command], capture_output=True, text=True, env=environment)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def queue(self, *options, fields="%i"):
        """Return one line for each job, with the fields in squeue's notation."""
        return self.root("squeue", "--all", "--noheader", f"--format={fields}", *options).stdout.splitlines()

    def wrap(self, program, lines):
        """Put a script before a program on the user's PATH. In it, $REAL is the program."""
        (self.home / "bin" / program).write_text(f"#!/bin/bash\nREAL={shutil.which(program, path=PATH)}\n{lines}\n")
        (self.home / "bin" / program).chmod(0o755)

    @contextmanager
    def session(self):
        """Yield the user, logged in to a new home. Afterwards no job and no wrapper is left."""
        try:
            yield Session(self)
        finally:
            for wrapper in (self.home / "bin").iterdir():
                wrapper.unlink()
            self.root("scancel", f"--user={USER}")
            wait_for(lambda: not self.queue())


class Session:
    """The user who is not root, on the login node. Commands run in `home`, and campaigns go into `out`."""

    def __init__(self, site):
        self.site = site
        self.home = Path(tempfile.mkdtemp(dir=site.home))
        os.chown(self.home, USER_ID, USER_ID)
        self.out = self.home / "out"
        self.environment = site.environment | {"HOME": str(self.home), "USER": USER, "LANG": "C.UTF-8"}

    def start(self, *command, **options):
        become = ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups"]
        command = [*self.site.login.enter, *become, "env", f"--chdir={self.home}", *map(str, command)]
        return subprocess.Popen(command, env=self.environment, text=True, **options)

    def run(self, *command):
        with self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                out, errors = process.communicate(timeout=400)
            finally:
                process.kill()
        assert "Traceback" not in errors, errors
        return subprocess.CompletedProcess(command, process.returncode, out, errors)

    def osseo(self, *arguments):
        return self.run(COMMAND, *arguments)

    def submit(self):
        """Submit campaign.toml to be solved into `out`, and return the job's id."""
        done = self.osseo("submit", "campaign.toml", "--out", "out", "--until", "simulate")
        assert done.returncode == 0, done.stderr
        return done.stdout.partition("Submitted job ")[2].partition(".")[0]

    def results(self, *options, seconds=120):
        """Wait until the queue is empty, and return the results of a campaign that has finished."""
        try:
            wait_for(lambda: not self.site.queue(*options), seconds, pause=0.5)
        finally:
            logs = {log.name: log.read_text() for log in self.out.glob("logs/*.log")}
            print(*(f"--- {name}\n{text}" for name, text in logs.items()), *self.site.queue(fields="%i %j %T %r"))
        assert " 0 failed, 0 pending" in logs["driver.log"]
        assert not any("Traceback (most" in text for text in logs.values())
        return osseo.results(self.out)


@contextmanager
def private_slurm(**options):
    """Yield a `Site` with these options, and shut it down afterwards."""
    with ExitStack() as stack:
        yield Site(stack, **options)
