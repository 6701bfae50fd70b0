"""The outputs that all jaw models share, and their default screening.

To give every jaw model a new output, declare it in `OUTPUTS`, compute it in `measure`, and raise each model's
`post_version`. An output of a single model goes into that model's own `outputs` and `measure`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from osseo.solver.model import Output, OutputValue

from .geometry import REGIONS, Implant

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

PERI_IMPLANT_REACH = 2.0
"""Bone within this many mm of an implant is its peri-implant bone."""

SCREENING = {
    "output": "peri_implant_strain",
    "zones": [100, 1500, 3000],  # Frost's mechanostat, in microstrain
    "by": "bone_quality",
    # The discounts are the paper's illustration of Misch's ranking. No clinical data stand behind them.
    "discounts": {"D3": 0.1, "D4": 0.2},
    "vetoes": ["peri_implant_cortical_stress", "peri_implant_trabecular_stress", "max_displacement"],
}

_P95 = "Volume-weighted 95th percentile of"
_PLAIN_P95 = "Unweighted 95th percentile over"
_NEAR = "within 2 mm of an implant"
_SINGULAR = "Singular at bonded corners: it grows with refinement, so decide nothing on it."


def response(name: str, unit: str, description: str, primary: bool = False) -> Output:
    """Return an output that is proportional to the load, and worse when it is high."""
    return Output(name, unit, load_power=1, description=description, primary=primary, worse="high")


def by_implant(name: str, unit: str, worst: str, most_implants: int) -> Output:
    """Return the output `NAME_by_implant`, which lists the values whose largest is the output `worst`."""
    output = response(f"{name}_by_implant", unit, f"{worst} of each implant")
    return replace(output, dimensions={"implant": most_implants})


OUTPUTS = (
    response("max_displacement", "mm", "Largest displacement magnitude", primary=True),
    response("cortical_stress", "MPa", f"{_P95} von Mises stress in cortical bone", primary=True),
    response("trabecular_stress", "MPa", f"{_P95} von Mises stress in trabecular bone", primary=True),
    response("bone_strain", "microstrain", f"{_P95} the largest principal strain in all bone", primary=True),
    response("peri_implant_cortical_stress", "MPa", f"As cortical_stress, {_NEAR}; the worst implant", primary=True),
    response(
        "peri_implant_trabecular_stress", "MPa", f"As trabecular_stress, {_NEAR}; the worst implant", primary=True
    ),
    response(
        "peri_implant_strain",
        "microstrain",
        f"{_P95} the principal strain of largest magnitude, in bone {_NEAR}; the worst implant",
        primary=True,
    ),
    response("paper_cortical_stress", "MPa", f"{_PLAIN_P95} cortical elements of von Mises stress"),
    response("paper_trabecular_stress", "MPa", f"{_PLAIN_P95} trabecular elements of von Mises stress"),
    response("paper_bone_strain", "microstrain", f"{_PLAIN_P95} bone elements of the largest principal strain"),
    response("implant_stress", "MPa", f"{_P95} von Mises stress in implants and abutments"),
    response("bar_stress", "MPa", f"{_P95} von Mises stress in the bar"),
    *(
        response(f"{part}_stress_mean", "MPa", f"Volume mean of von Mises stress in {region}")
        for part, region in REGIONS.items()
    ),
    *(
        response(f"{part}_stress_singular_max", "MPa", f"Largest von Mises stress in {region}. {_SINGULAR}")
        for part, region in REGIONS.items()
    ),
    response("bone_strain_mean", "microstrain", "Volume mean of the largest principal strain in all bone"),
    response("bone_strain_singular_max", "microstrain", f"Largest principal strain in bone. {_SINGULAR}"),
)


def peri_implant_outputs(most_implants: int) -> list[Output]:
    """Return the outputs that list the peri-implant values of each implant."""
    units = {"cortical_stress": "MPa", "trabecular_stress": "MPa", "strain": "microstrain"}
    return [by_implant(name, unit, f"peri_implant_{name}", most_implants) for name, unit in units.items()]


def measure(implants: Sequence[Implant], solution: "Solution") -> dict[str, OutputValue]:
    """Return the values of `OUTPUTS` and `peri_implant_outputs` in one load case."""
    return {
        "max_displacement": solution.max_displacement(),
        **_measure_regions(solution),
        **_measure_as_the_paper(solution),
        **_measure_around_implants(implants, solution),
    }


def _measure_regions(solution: "Solution") -> dict[str, float]:
    sampled = {part: solution.within(region) for part, region in REGIONS.items()}
    bone_strain = sampled["cortical"].tensile_strain + sampled["trabecular"].tensile_strain
    values = {
        "bone_strain": bone_strain.percentile(95),
        "bone_strain_mean": bone_strain.mean(),
        "bone_strain_singular_max": bone_strain.max(),
    }
    for part in REGIONS:
        stress = sampled[part].von_mises
        values[f"{part}_stress"] = stress.percentile(95)
        values[f"{part}_stress_mean"] = stress.mean()
        values[f"{part}_stress_singular_max"] = stress.max()
    return values


def _measure_as_the_paper(solution: "Solution") -> dict[str, float]:
    cortical = solution.by_element("CORTICAL")
    trabecular = solution.by_element("TRABECULAR")
    return {
        "paper_cortical_stress": cortical.von_mises.plain_percentile(95),
        "paper_trabecular_stress": trabecular.von_mises.plain_percentile(95),
        "paper_bone_strain": (cortical.tensile_strain + trabecular.tensile_strain).plain_percentile(95),
    }


def _measure_around_implants(implants: Sequence[Implant], solution: "Solution") -> dict[str, OutputValue]:
    lists: dict[str, list[float]] = {"cortical_stress": [], "trabecular_stress": [], "strain": []}
    for implant in implants:
        cortical = solution.near("CORTICAL", implant, PERI_IMPLANT_REACH)
        trabecular = solution.near("TRABECULAR", implant, PERI_IMPLANT_REACH)
        lists["cortical_stress"].append(cortical.von_mises.percentile(95))
        lists["trabecular_stress"].append(trabecular.von_mises.percentile(95))
        lists["strain"].append((cortical.peak_strain + trabecular.peak_strain).percentile(95))
    values: dict[str, OutputValue] = {}
    for name, each_implant in lists.items():
        values[f"{name}_by_implant"] = each_implant
        values[f"peri_implant_{name}"] = max(each_implant)
    return values
