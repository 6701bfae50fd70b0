"""A real campaign from `osseo submit` to its report, with a worker killed on the way. About 35 minutes.

    python benchmarks/submitted.py [CASES]

It needs root, to start the tests' private SLURM, on which it runs as a user who is not root.
"""

import sys
import time
from pathlib import Path

import psutil
from common import SPACE, machine, peak_bytes, write_campaign

import osseo

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers import wait_for
from private_slurm import Session, private_slurm


def processes(user: Session, word: str) -> list[psutil.Process]:
    """Return the campaign's processes that have a word in their command."""
    lines = {process: process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])}
    return [process for process, line in lines.items() if word in line and str(user.out) in " ".join(line)]


def measure(user: Session, cases: int) -> None:
    write_campaign(
        user.home / "campaign.toml",
        design={"cases": cases, "parameters": SPACE, "scale": {"load": {"min": 25, "max": 375, "step": 5}}},
        mesh={"density": 3},
        cluster={"kind": "slurm", "queue": "open", "jobs": 2, "cores": 1},
    )
    print(*user.osseo("submit", "campaign.toml", "--out", "out", "--dry-run").stdout.splitlines()[-8:], sep="\n")
    start = time.monotonic()
    assert user.osseo("submit", "campaign.toml", "--out", "out").returncode == 0
    wait_for(lambda: osseo.status(user.out).done > cases / 3, 3600, pause=5)
    processes(user, "osseo.cluster.worker")[0].kill()
    wait_for(lambda: not osseo.status(user.out).pending, 3600, pause=5)
    solved, memory = time.monotonic() - start, 0
    while user.site.queue():
        memory = max([memory, *(peak_bytes(driver.pid) for driver in processes(user, "drive"))])
        time.sleep(1)
    print((user.out / "logs/driver.log").read_text().rpartition(f"{cases:,} cases: ")[2])
    assert not osseo.status(user.out).pending
    assert (user.out / "report.html").exists()
    print(f"Solved after {solved:.0f} s, and reported after {time.monotonic() - start:.0f} s")
    print(f"{len(list(user.out.glob('logs/worker-*.log')))} worker jobs; the driver took {memory / 1e9:.2f} GB")
    entries = [list(folder.iterdir()) for folder in user.out.rglob("*") if folder.is_dir()]
    fields = sum(file.stat().st_size for file in user.out.glob("fields/*/*.vtkhdf"))
    print(f"Fields: {fields / 1e9:.2f} GB. The largest folder has {max(map(len, entries)):,} entries.")


if __name__ == "__main__":
    print(machine())
    with private_slurm() as site, site.session() as session:
        measure(session, int(sys.argv[1]) if sys.argv[1:] else 5000)
