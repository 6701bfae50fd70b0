"""Every command and its Python call, on a campaign and on one ten times its size. About five minutes.

    python benchmarks/commands.py

It uses the 1,000 solved geometries of surrogates.py, which take nine minutes more if they are not in runs/.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from common import RUNS, SPACE, command, draw, jaw_campaign, machine, timed, verdict

import osseo

DESIGN = {"bone_quality": "D4", "cantilever_length": 11, "load": 200}


def designs(count: int) -> pd.DataFrame:
    random = np.random.default_rng(count)
    table = pd.DataFrame({name: draw(name, random) for name in SPACE} for _ in range(10_000)).sample(
        count, replace=True, random_state=0
    )
    return table.assign(load=random.uniform(25, 375, count))


def times(folder: Path, rows: int) -> dict[str, tuple[float, float]]:
    """Seconds of each command, and of its call in a process that has made it before."""
    file, table, out = folder.with_suffix(".toml"), RUNS / "designs.csv", RUNS / "out.csv"
    designs(rows).to_csv(table, index=False)
    for name in ("surrogate", ".stages"):
        shutil.rmtree(folder / name, ignore_errors=True)
    result = {"train, with analyses and report": (command("train", folder)[0], np.nan)}
    search = {"minimize": ["peri_implant_strain"], "maximize": ["cantilever_length"], "solve": False}
    for name, (words, call) in {
        "run, with nothing to do": (["run", file, "--out", folder], lambda: osseo.run(file, folder, quiet=True)),
        "status": (["status", folder], lambda: osseo.status(folder)),
        "export to CSV": (["export", folder, out], lambda: osseo.export(folder, out)),
        "predict": (
            ["predict", folder, *(f"{key}={value}" for key, value in DESIGN.items())],
            lambda: osseo.predict(folder, DESIGN),
        ),
        "predict --table": (
            ["predict", folder, "--table", table, "--out", out],
            lambda: osseo.predict_table(folder, table),
        ),
        "optimize --no-solve": (
            ["optimize", folder, "--minimize", *search["minimize"], "--maximize", *search["maximize"], "--no-solve"],
            lambda: osseo.optimize(folder, **search),
        ),
        "report": (["report", folder], lambda: osseo.report(folder, quiet=True)),
    }.items():
        result[name] = command(*words)[0], min(timed(call)[0] for _ in range(1 if name == "report" else 2))
    return result


if __name__ == "__main__":
    print(machine())
    verdict("osseo --help", np.median([command("--help")[0] for _ in range(5)]), 0.3, " s", at_most=True)
    (file,) = osseo.init("quickstart", RUNS / "quickstart.toml")
    shutil.rmtree(RUNS / "quickstart", ignore_errors=True)
    verdict("The quickstart", command("run", file, "--out", RUNS / "quickstart")[0], 90, " s", at_most=True)
    small, large = times(jaw_campaign("hundred", 100, 9), 10_000), times(jaw_campaign("thousand", 1000, 42), 100_000)
    columns = [f"{size} {how}" for size in ("100 cases:", "1,000 cases:") for how in ("command", "call")]
    print(pd.DataFrame([[*small[name], *large[name]] for name in small], list(small), columns).round(3).to_string())
    verdict("osseo predict", max(small["predict"][0], large["predict"][0]), 1, " s", at_most=True)
    million = {name: values.to_numpy() for name, values in designs(10**6).items()}
    for name in ("hundred", "thousand"):
        print(
            f"A million designs, with intervals and flags, by the surrogate of {name}: "
            f"{timed(lambda name=name: osseo.load(RUNS / name).predict(million))[0]:.1f} s"
        )
