"""What is measured of a jaw, and how it is screened."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osseo.solver.model import Output

from .geometry import Implant

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

PERI_IMPLANT_REACH = 2.0
BONE = ("CORTICAL", "TRABECULAR")
REGIONS = {"cortical": "CORTICAL", "trabecular": "TRABECULAR", "implant": "IMPLANTS", "bar": "BAR"}

SCREENING = {
    "output": "peri_implant_strain",
    "zones": [100, 1500, 3000],  # Frost's mechanostat, in microstrain
    "by": "bone_quality",
    "discounts": {
        "D3": 0.1,
        "D4": 0.2,
    },  # the paper's illustration of Misch's ranking; no clinical data stand behind it
    "vetoes": ["peri_implant_cortical_stress", "peri_implant_trabecular_stress", "max_displacement"],
}

_P95 = "Volume-weighted 95th percentile of"
_NEAR = "within 2 mm of an implant"
_SINGULAR = "Singular at bonded corners: it grows with refinement, so decide nothing on it."


def output(name: str, description: str, **more: Any) -> Output:
    unit = "MPa" if "stress" in name else "microstrain" if "strain" in name else "mm"
    return Output(name, unit, 1, description, worse="high", **more)


OUTPUTS = (
    output("max_displacement", "Largest displacement magnitude", primary=True),
    output("cortical_stress", f"{_P95} von Mises stress in cortical bone", primary=True),
    output("trabecular_stress", f"{_P95} von Mises stress in trabecular bone", primary=True),
    output("bone_strain", f"{_P95} the largest principal strain in all bone", primary=True),
    output("peri_implant_cortical_stress", f"As cortical_stress, {_NEAR}; the worst implant", primary=True),
    output("peri_implant_trabecular_stress", f"As trabecular_stress, {_NEAR}; the worst implant", primary=True),
    output(
        "peri_implant_strain",
        f"{_P95} the principal strain of largest magnitude, in bone {_NEAR}; the worst implant",
        primary=True,
    ),
    output("paper_cortical_stress", "Unweighted 95th percentile over cortical elements of von Mises stress"),
    output("paper_trabecular_stress", "Unweighted 95th percentile over trabecular elements of von Mises stress"),
    output("paper_bone_strain", "Unweighted 95th percentile over bone elements of the largest principal strain"),
    output("implant_stress", f"{_P95} von Mises stress in implants and abutments"),
    output("bar_stress", f"{_P95} von Mises stress in the bar"),
    *(output(f"{part}_stress_mean", f"Volume mean of von Mises stress in {name}") for part, name in REGIONS.items()),
    *(
        output(f"{part}_stress_singular_max", f"Largest von Mises stress in {name}. {_SINGULAR}")
        for part, name in REGIONS.items()
    ),
    output("bone_strain_mean", "Volume mean of the largest principal strain in all bone"),
    output("bone_strain_singular_max", f"Largest principal strain in bone. {_SINGULAR}"),
)


def by_implant(most: int) -> list[Output]:
    return [
        output(f"{name}_by_implant", f"peri_implant_{name} of each implant", dimensions={"implant": most})
        for name in ("cortical_stress", "trabecular_stress", "strain")
    ]


def measure(implants: Sequence[Implant], solution: "Solution") -> dict[str, Any]:
    states = {part: solution.within(region) for part, region in REGIONS.items()}
    strain = states["cortical"].tensile_strain + states["trabecular"].tensile_strain
    outputs: dict[str, Any] = {
        "max_displacement": solution.max_displacement(),
        "bone_strain": strain.percentile(95),
        "bone_strain_mean": strain.mean(),
        "bone_strain_singular_max": strain.max(),
    }
    for part, state in states.items():
        outputs[f"{part}_stress"] = state.von_mises.percentile(95)
        outputs[f"{part}_stress_mean"] = state.von_mises.mean()
        outputs[f"{part}_stress_singular_max"] = state.von_mises.max()

    cortical, trabecular = (solution.by_element(region) for region in BONE)
    outputs["paper_cortical_stress"] = cortical.von_mises.plain_percentile(95)
    outputs["paper_trabecular_stress"] = trabecular.von_mises.plain_percentile(95)
    outputs["paper_bone_strain"] = (cortical.tensile_strain + trabecular.tensile_strain).plain_percentile(95)

    zones = [[solution.near(region, one, PERI_IMPLANT_REACH) for region in BONE] for one in implants]
    for name, by_implant in {
        "cortical_stress": [cortical.von_mises for cortical, _ in zones],
        "trabecular_stress": [trabecular.von_mises for _, trabecular in zones],
        "strain": [cortical.peak_strain + trabecular.peak_strain for cortical, trabecular in zones],
    }.items():
        outputs[f"{name}_by_implant"] = [samples.percentile(95) for samples in by_implant]
        outputs[f"peri_implant_{name}"] = max(outputs[f"{name}_by_implant"])
    return outputs
