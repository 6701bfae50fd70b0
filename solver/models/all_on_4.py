"""A fixed prosthesis on four implants, with a tilted distal implant and a loaded cantilever."""

from math import cos, radians, sin
from typing import TYPE_CHECKING, Any

from .. import arch
from ..model import Output, Parameter
from ..settings import MeshSettings
from ..sizing import Ring, Rod, Sizes, Zone
from ..structure import FiniteElementModel, Groups, Load, Material, Parameters, Support

if TYPE_CHECKING:
    from ..solution import Solution

CORTICAL, TITANIUM = Material(13_700, 0.30), Material(110_000, 0.34)
TRABECULAR = {"D2": Material(1370, 0.30), "D3": Material(700, 0.30), "D4": Material(350, 0.30)}
BARS = {
    "Ti-6Al-4V": Material(110_000, 0.30),
    "Co-Cr": Material(210_000, 0.30),
    "zirconia": Material(200_000, 0.30),
    "PEEK": Material(4000, 0.30),
}
IMPLANT_ANGLES = (230.0, 260.0, 280.0, 310.0)
BAR_START = 225.0
PERI_IMPLANT_REACH = 2.0
PAPER_SIZES = [1.08 * size for size in (2.0, 1.25, 0.6, 0.45, 0.5, 0.7)]  # the factor gives its node counts
GRADED_RIM = 0.25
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


def _output(name: str, description: str, **more: Any) -> Output:
    unit = "MPa" if "stress" in name else "microstrain" if "strain" in name else "mm"
    return Output(name, unit, 1, description, **more)


def _choice(materials: dict[str, Material]) -> dict[str, Any]:
    return {"levels": tuple(materials), "magnitudes": tuple(one.modulus for one in materials.values())}


class AllOn4(FiniteElementModel):
    name = "all-on-4"
    parameters = (
        Parameter("bone_quality", "D3", changes="material", **_choice(TRABECULAR)),
        Parameter("bar_material", "Co-Cr", changes="material", **_choice(BARS)),
        Parameter("implant_diameter", 4.0, "mm", limits=(3, 5.5), log=True),
        Parameter("implant_length", 11.5, "mm", limits=(6, 15), log=True),
        Parameter("distal_tilt", 15.0, "deg", limits=(0, 45)),
        Parameter("cantilever_length", 15.0, "mm", limits=(3, 25), log=True),
        Parameter("load_angle", 15.0, "deg", "load", (0, 90)),
        Parameter("load_azimuth", 90.0, "deg", "load", (-360, 360)),
        Parameter("load", 150.0, "N", "scale", (0.001, 10_000)),
    )
    outputs = (
        _output("max_displacement", "Largest displacement magnitude", primary=True),
        _output("cortical_stress", f"{_P95} von Mises stress in cortical bone", primary=True),
        _output("trabecular_stress", f"{_P95} von Mises stress in trabecular bone", primary=True),
        _output("bone_strain", f"{_P95} the largest principal strain in all bone", primary=True),
        _output("peri_implant_cortical_stress", f"As cortical_stress, {_NEAR}; the worst implant", primary=True),
        _output("peri_implant_trabecular_stress", f"As trabecular_stress, {_NEAR}; the worst implant", primary=True),
        _output(
            "peri_implant_strain",
            f"{_P95} the principal strain of largest magnitude, in bone {_NEAR}; the worst implant",
            primary=True,
        ),
        _output("paper_cortical_stress", "Unweighted 95th percentile over cortical elements of von Mises stress"),
        _output("paper_trabecular_stress", "Unweighted 95th percentile over trabecular elements of von Mises stress"),
        _output("paper_bone_strain", "Unweighted 95th percentile over bone elements of the largest principal strain"),
        _output("implant_stress", f"{_P95} von Mises stress in implants and abutments"),
        _output("bar_stress", f"{_P95} von Mises stress in the bar"),
        *(
            _output(f"{part}_stress_mean", f"Volume mean of von Mises stress in {name}")
            for part, name in REGIONS.items()
        ),
        *(
            _output(f"{part}_stress_singular_max", f"Largest von Mises stress in {name}. {_SINGULAR}")
            for part, name in REGIONS.items()
        ),
        _output("bone_strain_mean", "Volume mean of the largest principal strain in all bone"),
        _output("bone_strain_singular_max", f"Largest principal strain in bone. {_SINGULAR}"),
        *(
            _output(f"{name}_by_implant", f"peri_implant_{name} of each implant", dimension="implant")
            for name in ("cortical_stress", "trabecular_stress", "strain")
        ),
    )

    screening = SCREENING

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        rim = (PAPER_SIZES[3] if mesh.sizing == "paper" else GRADED_RIM) * mesh.size_factor
        return arch.build(cad, _implants(p), (BAR_START, _tip(p)), rim)

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        return _paper_sizes(p) if mesh.sizing == "paper" else _graded_sizes(p)

    def materials(self, p: Parameters) -> dict[str, Material]:
        trabecular, bar = TRABECULAR[p["bone_quality"]], BARS[p["bar_material"]]
        return {"CORTICAL": CORTICAL, "TRABECULAR": trabecular, "IMPLANTS": TITANIUM, "BAR": bar}

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("POSTERIOR_SUPPORTS")]

    def loads(self, p: Parameters) -> list[Load]:
        angle, azimuth = radians(p["load_angle"]), radians(p["load_azimuth"])
        force = [p["load"] * share for share in (sin(angle) * cos(azimuth), sin(angle) * sin(azimuth), -cos(angle))]
        return [Load("BAR_TOP", force, where=lambda centres: arch.angle_of(centres) > _tip(p) - arch.LOAD_ARC)]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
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

        zones = [[solution.near(region, one, PERI_IMPLANT_REACH) for region in BONE] for one in _implants(p)]
        for name, by_implant in {
            "cortical_stress": [cortical.von_mises for cortical, _ in zones],
            "trabecular_stress": [trabecular.von_mises for _, trabecular in zones],
            "strain": [cortical.peak_strain + trabecular.peak_strain for cortical, trabecular in zones],
        }.items():
            outputs[f"{name}_by_implant"] = [samples.percentile(95) for samples in by_implant]
            outputs[f"peri_implant_{name}"] = max(outputs[f"{name}_by_implant"])
        return {output.name: outputs[output.name] for output in self.outputs}


def _implants(p: Parameters) -> list[arch.Implant]:
    tilts = (0.0, 0.0, 0.0, p["distal_tilt"])
    return [
        arch.Implant(angle, p["implant_diameter"], p["implant_length"], tilt)
        for angle, tilt in zip(IMPLANT_ANGLES, tilts, strict=True)
    ]


def _tip(p: Parameters) -> float:
    return arch.tip_angle(_implants(p)[-1], p["cantilever_length"])


def _paper_sizes(p: Parameters) -> Sizes:
    """The paper gives its six sizes but not their zones."""
    far, cortical, near, critical, implant, bar = PAPER_SIZES
    *_, distal = implants = _implants(p)
    zones = [Zone(Rod(one.pivot, one.apex, one.radius + PERI_IMPLANT_REACH), near) for one in implants]
    zones.append(Zone(Rod(distal.pivot, distal.pivot, distal.radius + 5), critical))
    return Sizes(far, {"CORTICAL": cortical, "IMPLANTS": implant, "BAR": bar}, zones)


def _graded_sizes(p: Parameters) -> Sizes:
    """Sizes for tet10, balanced by each one's measured effect on the primary outputs and on the cost.

    Nearly all the error comes from the bonded corners around the distal implant, where stress is singular.
    """
    first, second, third, distal = _implants(p)
    up, radius, rim = arch.UP, distal.radius, arch.ABUTMENT_RADIUS
    top, mid_bar = arch.ABUTMENT_HEIGHT * up, (sum(arch.BAR_HEIGHTS) / 2 - arch.CREST) * up
    shared = 0.4 + 0.08 * distal.length  # short implants pass more of the load to their neighbours
    zones = [
        Zone(Ring(distal.pivot + top, up, rim), 0.25, 0.7),
        Zone(Ring(distal.pivot, up, rim), GRADED_RIM, 0.31),
        Zone(Ring(distal.at_depth(arch.CREST - arch.CORE_HEIGHTS[1]), up, radius), 0.65, 0.6),
        Zone(Ring(distal.apex, distal.axis, radius), 0.15 + 0.18 * radius, 0.7),
        Zone(Rod(distal.pivot, distal.apex, radius), 0.45 + 0.26 * radius, 0.2),
        Zone(Rod(distal.at_depth(3), distal.at_depth(3), radius + 3), 1.4, 0.28),
        Zone(Rod(distal.pivot + mid_bar, distal.pivot + mid_bar, 4), 1.3, 0.15),
        Zone(Rod(third.pivot + mid_bar, distal.pivot + mid_bar, 4), 1.5, 0.5),
        Zone(Ring(third.pivot + top, up, rim), 1.0, 0.8),
        Zone(Ring(third.pivot, up, rim), 0.5, 0.6),
        Zone(Ring(third.apex, third.axis, radius), 0.8, 0.8),
        Zone(Rod(third.pivot, third.apex, radius), shared, 0.27),
        Zone(Rod(second.pivot + top, second.apex, radius), 1.2 * shared, 0.45),
        Zone(Rod(first.pivot + top, first.apex, radius), 2.0, 1.0),
    ]
    return Sizes(4.8, {"CORTICAL": 4.2, "BAR": 2.2}, zones, per_circle=9, singular="IMPLANT_RIMS")


MODEL = AllOn4()
