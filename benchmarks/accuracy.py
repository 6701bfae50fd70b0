"""The default mesh's error across the design space. About ten minutes on two cores, and 8 GB.

    python benchmarks/accuracy.py [FOLDER]

Each of the 16 corner geometries, and 8 random ones, is solved with two random sets of materials and
load angle. "Converged" is the value at size factor 0.35, extrapolated with the one at 0.65.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from common import SPACE, draw, verdict, write_campaign

import osseo
from osseo.solver.convergence import error_percent

SHAPE = ("implant_diameter", "implant_length", "distal_tilt", "cantilever_length")
REST = ("bone_quality", "bar_material", "load_angle")
ENDS = {name: list(axis.values()) if isinstance(axis, dict) else [axis[0], axis[-1]] for name, axis in SPACE.items()}
ENDS["bar_material"] = ["Co-Cr", "PEEK"]


def designs(seed: int = 1618) -> list[dict[str, object]]:
    random = np.random.default_rng(seed)

    rows, extremes = [], list(product(*(ENDS[name] for name in REST)))
    for corner in product(*(ENDS[name] for name in SHAPE)):
        rows += [(*corner, *extremes[at]) for at in random.choice(len(extremes), 2, replace=False)]
    for _ in range(8):
        shape = [draw(name, random) for name in SHAPE]
        rows += [(*shape, *(draw(name, random) for name in REST)) for _ in range(2)]
    return [dict(zip(SHAPE + REST, row, strict=True)) for row in rows]


if __name__ == "__main__":
    folder, table = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/accuracy"), designs()
    file = write_campaign(folder / "accuracy.toml", design={"method": "table", "table": table}, fields={"hdf5": False})
    sweep = osseo.converge(file, out=folder, densities=[1, 0.65, 0.35], cases=range(1, len(table) + 1))
    values = sweep.values.pivot(index=["output", "case"], columns="size_factor", values="value")
    converged = values[0.65] / (1 + error_percent(values[0.65], values[0.35], np.array(0.35 / 0.65)) / 100)
    errors = (100 * (values[1.0] / converged - 1)).to_frame("error")
    errors["check"] = error_percent(values[1.0], values[0.65], np.array(0.65)) - errors["error"]
    by_output = errors.groupby("output")
    report = by_output["error"].agg(["mean", "min", "max"])
    report["mesh check's estimate less this: mean"], report["sd"] = by_output["check"].mean(), by_output["check"].std()
    print(
        f"Error in percent of {len(table)} designs; {sweep.status.failed} failed solves\n{report.round(2).to_string()}"
    )
    verdict("Largest error of the default mesh", errors["error"].abs().max(), 3, " %", at_most=True)
