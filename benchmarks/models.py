"""Whether every model solves across its space, and its cost per unknown. About ten minutes on two cores.

    python benchmarks/models.py

The 1,000 sampled All-on-4 designs are those of surrogates.py, and take nine minutes more if they are not in runs/.
"""

from accuracy import ENDS
from common import RUNS, jaw_campaign, machine, timed, verdict, write_campaign

import osseo

ARCHES = {
    "implants": [3, 4, 5, 6],
    "bone_quality": ["D1", "D2", "D3", "D4"],
    "bar_material": ["Ti-6Al-4V", "Co-Cr", "zirconia", "PEEK"],
    **{
        name: {"min": low, "max": high}
        for name, (low, high) in {
            "spread": (35, 60),
            "implant_diameter": (3, 5.5),
            "implant_length": (6, 18),
            "distal_tilt": (0, 45),
            "tilt_1": (-20, 45),
            "tilt_2": (-20, 20),
            "diameter_2": (3, 5.5),
            "length_3": (6, 18),
            "cantilever_left": (2.5, 25),
            "cantilever_right": (2.5, 25),
            "bar_width": (4.8, 10),
            "bar_height": (2, 12),
            "cortical_thickness": (0.5, 4),
            "load_angle": (0, 45),
            "load_azimuth": (0, 360),
        }.items()
    },
}
STEMS = {"layer_thickness": {"min": 0, "max": 3}, "porosity": {"min": 10, "max": 90}}


def solve_all(name: str, model: str, **design: object) -> None:
    tables = {"model": {"name": model}, "design": design, "mesh": {"check_cases": 0}, "fields": {"hdf5": False}}
    osseo.run(write_campaign(RUNS / f"{name}.toml", **tables), RUNS / name, until="simulate")
    count(name)


def count(name: str) -> None:
    state = osseo.status(RUNS / name)
    verdict(
        f"{name}: {state.done:,} solved, {state.rejected} rejected as unbuildable; failed",
        state.failed,
        0,
        "",
        at_most=True,
    )


def cost(model: str, parameters: dict) -> float:
    seconds, result = timed(lambda: osseo.solve(model, parameters, fields=RUNS / "cost.vtkhdf", threads=1), 5)
    print(f"{model} {parameters}: {result.mesh['nodes']:,} nodes, {seconds:.2f} s")
    return seconds / result.mesh["nodes"]


if __name__ == "__main__":
    print(machine())
    base = cost("all-on-4", {})
    for model, parameters in [("full-arch", {}), ("full-arch", {"implants": 6, "distal_tilt": 15}), ("hip-stem", {})]:
        verdict("  Cost per unknown against All-on-4", cost(model, parameters) / base, 1.5, at_most=True)
    count(jaw_campaign("thousand", 1000, 42).name)
    solve_all("corners", "all-on-4", method="grid", parameters=ENDS)
    solve_all("stems", "hip-stem", cases=100, parameters=STEMS)
    solve_all("arches", "full-arch", cases=430, seed=3, parameters=ARCHES)
