"""What the benchmarks share."""

import json
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import osseo

RUNS = Path("runs")
SPACE: dict[str, Any] = {
    "bone_quality": ["D2", "D3", "D4"],
    "bar_material": ["Ti-6Al-4V", "Co-Cr", "zirconia", "PEEK"],
    "implant_diameter": [3.5, 4, 4.5, 5],
    "implant_length": [8, 10, 11.5, 13],
    "distal_tilt": {"min": 0.5, "max": 30},
    "cantilever_length": {"min": 5.2, "max": 20},
    "load_angle": {"min": 0.3, "max": 29.8},
}
"""The design space of the All-on-4 paper"""


def write_campaign(path: Path, **tables: Mapping[str, Any]) -> Path:
    """A campaign file from its tables. The model is All-on-4 unless one is given."""
    tables = {"model": {"name": "all-on-4"}} | tables
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name} = {_toml(table)}\n" for name, table in tables.items()))
    return path


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(_toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median wall time, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def command(*arguments: object) -> tuple[float, int]:
    """Run `osseo`: its wall time, and the peak memory of its own process in bytes."""
    start, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "osseo", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_bytes(process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(words)}")
    return time.perf_counter() - start, peak


def peak_bytes(pid: int) -> int:
    """On Linux. Zero for a process that has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int((status.partition("VmHWM:")[2] or "0").split()[0])


def jaw_campaign(name: str, cases: int, seed: int, **tables: Mapping[str, Any]) -> Path:
    """The folder of a solved campaign over the paper's space. It stays under runs/, for the next run to reuse."""
    design = {"cases": cases, "seed": seed, "parameters": SPACE, "scale": {"load": {"min": 25, "max": 375, "step": 5}}}
    file = write_campaign(RUNS / f"{name}.toml", design=design, **tables)
    assert osseo.run(file, RUNS / name, until="simulate").ok
    return RUNS / name


def draw(name: str, random: Any) -> Any:
    """A value of one parameter, from a NumPy generator."""
    axis = SPACE[name]
    return random.uniform(*axis.values()) if isinstance(axis, dict) else axis[random.integers(len(axis))]


def verdict(what: str, value: float, target: float, unit: str = "×", at_most: bool = False) -> None:
    met = value <= target if at_most else value >= target
    bound = "at most" if at_most else "at least"
    print(f"{what:68} {value:7.2f}{unit:3} {bound} {target:g}{unit}: {'met' if met else 'MISSED'}", flush=True)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.split(":")[1].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return f"{len(names)} × {names[0]}" if names else platform.platform()
