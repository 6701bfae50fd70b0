"""The surrogates' accuracy, intervals and growth. About half an hour, half of it solves that stay in runs/.

python benchmarks/surrogates.py [noise accuracy hip intervals adaptive growth]
"""

import os

os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")})

import shutil
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import RUNS, SPACE, command, draw, jaw_campaign, machine, verdict, write_campaign
from sklearn.model_selection import train_test_split

import osseo
from osseo.campaign.stages import datasets
from osseo.campaign.store.zarr_store import Store
from osseo.surrogate.data import Dataset
from osseo.surrogate.decisions import acquisition, screening
from osseo.surrogate.settings import Study, SurrogateSettings
from osseo.surrogate.training import train
from osseo.surrogate.validation.holdout import Trial
from osseo.surrogate.validation.splits import hold_out

DEFAULT, GAUSSIAN = SurrogateSettings(bootstrap=100), SurrogateSettings(bootstrap=100, models=["gaussian-process"])

ANALYTIC = """
from math import cos, exp, radians, sin
BONE, BAR = {"D2": 1370, "D3": 700, "D4": 350}, {"Ti-6Al-4V": 110, "Co-Cr": 210, "zirconia": 200, "PEEK": 4}

def model(bone_quality, bar_material, implant_diameter, implant_length, distal_tilt, cantilever_length, load_angle):
    arm = cantilever_length * cos(radians(load_angle)) + 9 * sin(radians(load_angle))
    grip = implant_diameter * implant_length * cos(radians(distal_tilt)) * BONE[bone_quality] ** 0.4
    noise = lambda k: exp(0.005 * sin(1e6 * k * (distal_tilt + cantilever_length)))
    bending = lambda k: arm ** (1 + k / 4) / BAR[bar_material] ** (k / 7)
    return {f"output_{k}": (bending(k) + 900 * arm / grip + 1) * noise(k) for k in range(1, 8)}
"""


def stored(folder: Path) -> tuple[Dataset, Study]:
    study = Study.model_validate(Store(folder).metadata.study)
    return datasets.from_store(Store(folder), study), study


def mape(trial: Trial) -> pd.Series:
    return pd.Series(
        {name: 100 * np.abs(values / trial.rows.columns[name] - 1).mean() for name, values in trial.predicted.items()}
    )


def noise() -> None:
    """Each of 8 designs is meshed 5 times, with its cantilever and tilt changed by a ten-thousandth or so."""
    random = np.random.default_rng(11)
    designs = [{name: draw(name, random) for name in SPACE} for _ in range(8)]
    nudged = [
        design | {name: design[name] * (1 + 1e-4 * step) for name in ("cantilever_length", "distal_tilt")}
        for design in designs
        for step in range(5)
    ]
    file = write_campaign(
        RUNS / "noise.toml",
        design={"method": "table", "table": nudged},
        mesh={"check_cases": 0},
        fields={"hdf5": False},
    )
    osseo.run(file, RUNS / "noise", until="simulate")
    logs = np.log(osseo.results(RUNS / "noise")[[target.name for target in stored(RUNS / "noise")[0].targets]])
    deviation = 100 * np.sqrt(logs.groupby(logs.index // 5).var().mean())
    print(
        f"Remeshing noise, as the MAPE of a perfect surrogate:\n{(deviation * np.sqrt(2 / np.pi)).round(2).to_string()}"
    )


def accuracy() -> None:
    (paper,) = osseo.init("paper-all-on-4", RUNS / "paper-all-on-4.toml")
    osseo.run(paper, RUNS / "paper-all-on-4", until="simulate")
    for folder, target in {jaw_campaign("thousand", 1000, 42): 1.5, RUNS / "paper-all-on-4": 2}.items():
        data, study = stored(folder)
        data, rows = data[np.arange(len(data)) < 100], []
        for seed in range(10):
            split = replace(data, held_out=hold_out(data.groups, seed))
            done = train(split, DEFAULT, POOL)
            rule = screening.fit_rule(split.development(), study.screening)
            rows.append([*mape(done.trial), screening.agreement(rule, done.trial)])
        *errors, agreement = np.mean(rows, axis=0)
        print(f"\n{folder.name}: 80 training geometries, means of ten hold-out splits")
        for output, error in zip(data.targets, errors, strict=True):
            verdict(f"MAPE of {output.name}", error, target, " %", at_most=True)
        verdict("Flag agreement", agreement, 98.5, " %")


def hip() -> None:
    """The whole default protocol, the choice of model included, inside each of the paper's splits."""
    _, table = osseo.init("paper-hip-stem", RUNS / "paper-hip-stem.toml")
    data, errors, least = datasets.from_table(table, ["DLT", "PPS"], ["SS", "MSDL", "MSPS", "FS"], None, 0), [], np.inf
    for seed in range(10):
        held_out = np.isin(np.arange(30), train_test_split(np.arange(30), test_size=0.3, random_state=seed)[1])
        done = train(replace(data, held_out=held_out), DEFAULT, POOL)
        new = done.surrogate.predict({"DLT": np.repeat([2.5, 3], 8), "PPS": np.tile(np.arange(10, 90, 10), 2)})
        for name, predicted in done.trial.predicted.items():
            values, solved = data.columns[name], done.trial.rows.columns[name]
            errors.append(np.mean(np.abs(predicted - solved) / (solved - values.min() + np.ptp(values) / 9)))
            least = min(least, predicted.min(), new.outputs[name].min())
    verdict(
        f"Hip table: MAPE on the paper's scale (least prediction {least:.2g})",
        100 * np.mean(errors),
        6,
        " %",
        at_most=True,
    )


def draws(data: Dataset, count: int, size: int) -> list[Dataset]:
    """Random training sets from the first 700 geometries, each with the last 300 as its hold-out."""
    random, rows = np.random.default_rng(5), np.arange(len(data))
    fresh = replace(data, held_out=rows >= 700)
    return [fresh[np.isin(rows, random.choice(700, size, replace=False)) | fresh.held_out] for _ in range(count)]


def intervals() -> None:
    data, _ = stored(jaw_campaign("thousand", 1000, 42))
    tables = pd.concat(train(sample, GAUSSIAN, POOL).tables["holdout"] for sample in draws(data, 10, 80))
    means = tables.groupby("output", sort=False)[["coverage_percent", "mape"]].mean()
    print(f"\n90% intervals on 300 fresh geometries, means of ten random draws of 80\n{means.round(2).to_string()}")
    verdict("Least coverage", means["coverage_percent"].min(), 87, " %")
    verdict("Greatest coverage", means["coverage_percent"].max(), 95, " %", at_most=True)


def adaptive() -> None:
    """From 40 Sobol geometries to 100: three chosen batches of 20, against the sequence's next 60."""
    data, _ = stored(jaw_campaign("thousand", 1000, 42))
    rows, results = np.arange(len(data)), []
    data, quick = replace(data, held_out=rows >= 700), GAUSSIAN.model_copy(update={"repeats": 1})
    for start in range(0, 640, 128):
        chosen = (rows >= start) & (rows < start + 40)
        for _ in range(3):
            left = np.flatnonzero(~chosen & ~data.held_out)
            candidates = {name: values[left] for name, values in data.columns.items()}
            chosen[left[acquisition.most_helpful(data[chosen], candidates, 42, 20)]] = True
        masks = {"adaptive": chosen, "plain": (rows >= start) & (rows < start + 100)}
        results.append(
            pd.DataFrame(
                {name: mape(train(data[mask | data.held_out], quick, POOL).trial) for name, mask in masks.items()}
            )
        )
    print(
        "\nMAPE on 300 fresh geometries after 100 solves, means of five "
        f"starts\n{(sum(results) / len(results)).round(2).to_string()}"
    )


def growth() -> None:
    """Seven outputs of a formula with 0.5% noise, through the whole command: CV, analyses and report."""
    (RUNS / "analytic.py").write_text(ANALYTIC)
    errors = []
    for cases in (1000, 10_000):
        folder = RUNS / f"analytic-{cases}"
        shutil.rmtree(folder, ignore_errors=True)
        file = write_campaign(
            folder.with_suffix(".toml"),
            model={"python": "analytic.py:model"},
            design={"cases": cases, "parameters": SPACE},
        )
        running, sizes = threading.Event(), [0]
        threading.Thread(target=watch, args=(running, sizes)).start()
        seconds, _ = command("run", file, "--out", folder)
        running.set()
        errors.append(pd.read_csv(folder / "surrogate/holdout.csv")["mape"].mean())
        print(
            f"{cases:,} cases: {seconds:.0f} s, {max(sizes) / 1e9:.2f} GB in all processes, mean MAPE {errors[-1]:.3f}%"
        )
    verdict("Time for 10,000", seconds / 60, 10, " min", at_most=True)
    verdict("Memory for 10,000", max(sizes) / 1e9, 4, " GB", at_most=True)
    verdict("Its error against that with 1,000", errors[1] / errors[0], 1, at_most=True)


def watch(stop: threading.Event, sizes: list[int]) -> None:
    while not stop.wait(0.5):
        with suppress(psutil.Error):
            family = (
                child
                for child in psutil.Process().children(recursive=True)
                if "osseo" in " ".join(child.cmdline()[1:4])
            )
            sizes.append(sum(child.memory_info().rss for child in family))


if __name__ == "__main__":
    print(machine())
    with ProcessPoolExecutor() as POOL:
        for part in (noise, accuracy, hip, intervals, adaptive, growth):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
