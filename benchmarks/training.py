"""The whole of `osseo train`, with default settings, on many cases. About twelve minutes.

    python benchmarks/training.py [CASES ...] [campaign | table]

The campaign has every column of a real All-on-4 store, and its seven primary outputs come from formulas with 0.5 %
noise. It has 71 load levels, or as many as the limit on rows allows. The table is a CSV file with two of those outputs.
"""

import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import pandas as pd
import psutil
from common import SPACE, machine, peak_bytes, verdict, write_campaign

import osseo
from osseo.campaign.spec.config import read_config
from osseo.campaign.spec.plan import MOST_ROWS, make_plan
from osseo.campaign.store.schema import CASES
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.write import write_table
from osseo.surrogate.trained.surrogate import Surrogate

SIZES = (10_000, 100_000, 1_000_000)
NOISE, LOAD, LEVELS = 0.005, 150.0, 71
USUAL = {
    "max_displacement": 0.1,
    "cortical_stress": 10,
    "trabecular_stress": 1,
    "bone_strain": 700,
    "peri_implant_cortical_stress": 30,
    "peri_implant_trabecular_stress": 2,
    "peri_implant_strain": 1500,
}
"""About the size of each output at `LOAD`"""
TABLE_OUTPUTS = ("max_displacement", "peri_implant_strain")
MODULI = {"D2": 5.5, "D3": 1.6, "D4": 0.69, "Ti-6Al-4V": 110, "Co-Cr": 218, "zirconia": 200, "PEEK": 4}


def formula(output: str, designs: Mapping[str, np.ndarray]) -> np.ndarray:
    """A smooth function of all seven inputs, with other powers for each output."""
    bone, bar = (pd.Series(designs[name]).map(MODULI).to_numpy(float) for name in ("bone_quality", "bar_material"))
    angle, tilt = np.radians(designs["load_angle"]), np.radians(designs["distal_tilt"])
    lever, own = designs["cantilever_length"] / 12, list(USUAL).index(output) / len(USUAL)
    bending = lever ** (1 + own) * np.cos(angle) * (1 + 2 / np.sqrt(bar)) + 1.5 * np.sin(angle + own * tilt)
    support = (designs["implant_diameter"] / 4) ** (2 - own) * (designs["implant_length"] / 11) ** 0.5
    return USUAL[output] * np.hypot(0.5, bending) / (1.5 * support * bone ** (0.2 + 0.3 * own) * np.cos(tilt))


def noisy(output: str, designs: Mapping[str, np.ndarray], random: np.random.Generator) -> np.ndarray:
    exact = formula(output, designs)
    return exact * random.lognormal(0, NOISE, len(exact))


def random_designs(count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    return {
        name: random.uniform(*axis.values(), count) if isinstance(axis, dict) else random.choice(axis, count)
        for name, axis in SPACE.items()
    }


def campaign_file(folder: Path, cases: int) -> Path:
    loads = {"min": 25, "max": 375, "count": min(LEVELS, MOST_ROWS // cases)}
    design = {"cases": cases, "parameters": SPACE, "scale": {"load": loads}}
    mesh = {"density": "coarse", "check_cases": 1}
    return write_campaign(folder / f"jaw-{cases}.toml", design=design, mesh=mesh, fields={"hdf5": False})


def campaign(folder: Path, cases: int) -> list[object]:
    """Return the arguments that train on a new campaign. What no formula gives is copied from one solved case."""
    assert osseo.run(campaign_file(folder, 1), folder / "solved", until="simulate", quiet=True).ok
    solved, random = Store(folder / "solved"), np.random.default_rng(0)
    plan = make_plan(read_config(campaign_file(folder, cases)), folder)
    for group, rows in plan.groups.items():
        example = solved.read(group)
        for name in example.results():
            rows.add_column(name, example[name].repeat(len(rows), axis=0), example.schema[name])
        for name in USUAL.keys() & rows.columns.keys():
            rows.columns[name] = noisy(name, rows.columns, random) * rows["load"] / LOAD
    assert len(plan.groups[CASES]) == cases
    settings = plan.config.model_dump(mode="json", exclude={"cluster"}, exclude_none=True)
    metadata = replace(solved.metadata, campaign=settings, grouping=plan.grouping)
    Store.create(folder / f"campaign-{cases}", plan.groups, metadata)
    return [folder / f"campaign-{cases}"]


def table(folder: Path, cases: int) -> list[object]:
    """Return the arguments that train on a new table."""
    designs = random_designs(cases, random := np.random.default_rng(0))
    results = {name: noisy(name, designs, random) for name in TABLE_OUTPUTS}
    write_table(pd.DataFrame(designs | results).round(6), file := folder / f"table-{cases}.csv")
    return [file, "--inputs", ",".join(designs), "--outputs", ",".join(results), "--out", file.with_suffix("")]


def train(arguments: list[object]) -> dict[str, float]:
    """Run the command on two workers. A worker's memory is the sum of the peaks of its two processes."""
    start, peaks, seconds = time.perf_counter(), dict[int, dict[int, int]](), {}
    words = [sys.executable, "-m", "osseo", "train", *map(str, arguments), "--workers", "2"]
    with psutil.Popen(words, stdout=DEVNULL, stderr=DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error, OSError):
                families = [[driver], *([worker, *worker.children()] for worker in driver.children())]
                for family in families:
                    own = peaks.setdefault(family[0].pid, {})
                    for member in family:
                        own[member.pid] = max(own.get(member.pid, 0), peak_bytes(member.pid))
                        seconds[member.pid] = sum(member.cpu_times()[:2])
            time.sleep(0.25)
    if driver.returncode:
        raise SystemExit(f"failed: {' '.join(words)}")
    ours, *workers = (sum(family.values()) / 1e9 for family in peaks.values())
    return {
        "seconds": time.perf_counter() - start,
        "CPU seconds": sum(seconds.values()),
        "driver GB": ours,
        "worker GB": max(workers),
    }


def accuracy(folder: Path) -> dict[str, float]:
    """Means over the outputs. The held-out cases have noise, and the formula at fresh designs has none."""
    scores, designs = pd.read_csv(folder / "holdout.csv"), random_designs(5000, np.random.default_rng(1))
    surrogate = Surrogate.load(folder)
    predicted = surrogate.predict(designs | ({"load": LOAD} if surrogate.scale else {})).outputs
    errors = [np.abs(values / formula(name, designs) - 1) for name, values in predicted.items()]
    return {
        "test MAPE %": scores["mape"].mean(),
        "coverage %": scores["coverage_percent"].mean(),
        "MAPE against the formula %": 100 * np.mean(errors),
    }


def main(words: list[str]) -> None:
    print(machine())
    sizes = [int(word) for word in words if word.isdigit()] or SIZES
    for build in [source for source in (campaign, table) if source.__name__ in words] or (campaign, table):
        kind, rows = build.__name__, {}
        for cases in sizes:
            with tempfile.TemporaryDirectory() as name:
                rows[cases] = train(build(Path(name), cases)) | accuracy(Path(name, f"{kind}-{cases}", "surrogate"))
            figures = ", ".join(f"{what} {value:.4g}" for what, value in rows[cases].items())
            print(f"A {kind} of {cases:,} cases: {figures}", flush=True)
        if many := rows.get(100_000):
            verdict("Time for 100,000", many["seconds"] / 60, 10, " min", at_most=True)
            if most := rows.get(1_000_000):
                verdict("Time for a million, against that", most["seconds"] / many["seconds"], 10, at_most=True)
        verdict("Peak memory of the driver", max(row["driver GB"] for row in rows.values()), 4, " GB", at_most=True)
        verdict("Peak memory of a worker", max(row["worker GB"] for row in rows.values()), 2, " GB", at_most=True)


if __name__ == "__main__":
    main(sys.argv[1:])
