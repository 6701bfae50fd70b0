"""A real SLURM of two nodes on this machine, with its own key, ports and state."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from helpers import wait_for

PROGRAMS = {
    name: shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    for name in ("munged", "slurmctld", "slurmd", "sbatch")
}
NODES = ("left", "right")


def why_unavailable():
    if missing := [name for name, path in PROGRAMS.items() if not path]:
        return f"SLURM is not installed: no {', '.join(missing)} (Debian: slurmctld slurmd slurm-client munge)"
    return "" if os.geteuid() == 0 else "a private SLURM needs root"


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _configuration(home):
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    address = socket.gethostbyname(socket.gethostname())
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{host}({address})",
        "SlurmctldPort": _free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": user,
        "AuthInfo": f"socket={home}/munge,cred_expire=10",  # a requeued job waits this long, by default two minutes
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
        "KillWait": 10,
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [
        f"NodeName={node} NodeHostname={host} NodeAddr={address} Port={_free_port()} CPUs=4 RealMemory=20000"
        for node in NODES
    ]
    lines += ["PartitionName=open Nodes=ALL Default=YES MaxTime=120", "PartitionName=shut Nodes=ALL State=DOWN"]
    return "\n".join(lines) + "\n"


@contextmanager
def private_slurm():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        home.chmod(0o755)
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(64))
        (home / "slurm.conf").write_text(_configuration(home))
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")
        stack.callback(os.environ.pop, "SLURM_CONF")
        log = stack.enter_context((home / "daemons.log").open("w"))

        def daemon(program, *arguments):
            process = stack.enter_context(subprocess.Popen([PROGRAMS[program], *arguments], stdout=log, stderr=log))
            stack.callback(process.terminate)

        daemon(
            "munged",
            "--foreground",
            *(
                f"--{option}={home}/{name}"
                for option, name in {
                    "socket": "munge",
                    "key-file": "key",
                    "pid-file": "pid",
                    "seed-file": "seed",
                }.items()
            ),
        )
        wait_for((home / "munge").exists)
        daemon("slurmctld", "-D")
        wait_for(lambda: ask("sinfo"))
        for node in NODES:
            daemon("slurmd", "-D", "-N", node)
        wait_for(
            lambda: ask("sinfo", "--noheader", "--Node", "--partition=open", "--format=%t") == ["idle"] * len(NODES)
        )
        yield
