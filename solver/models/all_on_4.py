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
REGIONS = {"cortical": "CORTICAL", "trabecular": "TRABECULAR", "implant": "IMPLANTS", "bar": "BAR"}

_P95 = "Volume-weighted 95th percentile of"
_NEAR = "within 2 mm of an implant"
_SINGULAR = "Singular at bonded corners: it grows with refinement, so decide nothing on it."


def _output(name: str, description: str, **more: Any) -> Output:
    unit = "MPa" if "stress" in name else "microstrain" if "strain" in name else "mm"
    return Output(name, unit, 1, description, **more)


class AllOn4(FiniteElementModel):
    name = "all-on-4"
    parameters = (
        Parameter("bone_quality", "D3", changes="material", levels=tuple(TRABECULAR)),
        Parameter("bar_material", "Co-Cr", changes="material", levels=tuple(BARS)),
        Parameter("implant_diameter", 4.0, "mm", limits=(3, 5.5)),
        Parameter("implant_length", 11.5, "mm", limits=(6, 15)),
        Parameter("distal_tilt", 15.0, "deg", limits=(0, 45)),
        Parameter("cantilever_length", 15.0, "mm", limits=(3, 25)),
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
        _output("peri_implant_strain", f"{_P95} the principal strain of largest magnitude, in bone {_NEAR}; the worst implant", primary=True),
        _output("paper_cortical_stress", "Unweighted 95th percentile over cortical elements of von Mises stress"),
        _output("paper_trabecular_stress", "Unweighted 95th percentile over trabecular elements of von Mises stress"),
        _output("paper_bone_strain", "Unweighted 95th percentile over bone elements of the largest principal strain"),
        _output("implant_stress", f"{_P95} von Mises stress in implants and abutments"),
        _output("bar_stress", f"{_P95} von Mises stress in the bar"),
        *(_output(f"{part}_stress_mean", f"Volume mean of von Mises stress in {name}") for part, name in REGIONS.items()),
        *(_output(f"{part}_stress_singular_max", f"Largest von Mises stress in {name}. {_SINGULAR}") for part, name in REGIONS.items()),
        _output("bone_strain_mean", "Volume mean of the largest principal strain in all bone"),
        _output("bone_strain_singular_max", f"Largest principal strain in bone. {_SINGULAR}"),
        *(
            _output(f"{name}_by_implant", f"peri_implant_{name} of each implant", dimension="implant")
            for name in ("cortical_stress", "trabecular_stress", "strain")
        ),
    )

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        rim = (0.49 if mesh.sizing == "paper" else G["neck"]) * mesh.size_factor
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

        cortical, trabecular = solution.by_element("CORTICAL"), solution.by_element("TRABECULAR")
        for name, samples in _bone_measures(cortical, trabecular, "tensile_strain").items():
            outputs[f"paper_{name}".replace("paper_strain", "paper_bone_strain")] = samples.plain_percentile(95)

        zones = [
            _bone_measures(*(solution.near(bone, implant, PERI_IMPLANT_REACH) for bone in ("CORTICAL", "TRABECULAR")), "peak_strain")
            for implant in _implants(p)
        ]
        for name in zones[0]:
            outputs[f"{name}_by_implant"] = [zone[name].percentile(95) for zone in zones]
            outputs[f"peri_implant_{name}"] = max(outputs[f"{name}_by_implant"])
        return {output.name: outputs[output.name] for output in self.outputs}


def _bone_measures(cortical, trabecular, strain):
    return {"cortical_stress": cortical.von_mises, "trabecular_stress": trabecular.von_mises, "strain": getattr(cortical, strain) + getattr(trabecular, strain)}


def _implants(p: Parameters) -> list[arch.Implant]:
    tilts = (0.0, 0.0, 0.0, p["distal_tilt"])
    return [
        arch.Implant(angle, p["implant_diameter"], p["implant_length"], tilt)
        for angle, tilt in zip(IMPLANT_ANGLES, tilts, strict=True)
    ]


def _tip(p: Parameters) -> float:
    return arch.tip_angle(_implants(p)[-1], p["cantilever_length"])


def _paper_sizes(p: Parameters) -> Sizes:
    """The paper's six sizes. It does not give their zones; times 1.08, these give its node counts."""
    far, cortical, near, critical, implant, bar = (1.08 * size for size in (2.0, 1.25, 0.6, 0.45, 0.5, 0.7))
    *_, distal = implants = _implants(p)
    zones = [Zone(Rod(one.pivot, one.apex, one.radius + PERI_IMPLANT_REACH), near) for one in implants]
    zones.append(Zone(Rod(distal.pivot, distal.pivot, distal.radius + 5), critical))
    return Sizes(far, {"CORTICAL": cortical, "IMPLANTS": implant, "BAR": bar}, zones)


G = dict(far=4.0, cort=3.5, bar=2.4, neck=0.5, neck_g=0.6, core=0.7, core_g=0.6, apex=0.5, apex_g=0.6, rod=1.4, rod_g=0.4, top=0.45, top_g=0.7,
         rod3=2.0, neck3=1.2, top3=1.2, apex3=1.2, core3=1.5, g3=0.8, rod1=2.2, cant=1.7, sup=2.8, circle=9, abut=1.4)


def _graded_sizes(p: Parameters) -> Sizes:
    *others, third, distal = _implants(p)
    r = distal.radius
    top = arch.ABUTMENT_HEIGHT * arch.UP
    zones = [
        Zone(Ring(distal.pivot, arch.UP, max(r, arch.ABUTMENT_RADIUS)), G["neck"], G["neck_g"]),
        Zone(Ring(distal.at_depth(2), arch.UP, r), G["core"], G["core_g"]),
        Zone(Ring(distal.apex, distal.axis, r), G["apex"], G["apex_g"]),
        Zone(Rod(distal.pivot, distal.apex, r), G["rod"], G["rod_g"]),
        Zone(Ring(distal.pivot + top, arch.UP, arch.ABUTMENT_RADIUS), G["top"], G["top_g"]),
        Zone(Rod(third.pivot, third.apex, r), G["rod3"], G["rod_g"]),
        Zone(Ring(third.pivot, arch.UP, arch.ABUTMENT_RADIUS), G["neck3"], G["g3"]),
        Zone(Ring(third.pivot + top, arch.UP, arch.ABUTMENT_RADIUS), G["top3"], G["g3"]),
        Zone(Ring(third.apex, third.axis, r), G["apex3"], G["g3"]),
        Zone(Ring(third.at_depth(2), arch.UP, r), G["core3"], G["g3"]),
        Zone(Rod(distal.pivot, distal.pivot + top, 2.25), G["abut"], 1),
        *(Zone(Rod(o.pivot + top, o.apex, r), G["rod1"], 1) for o in others),
        Zone(Rod(distal.pivot + 7 * arch.UP, distal.pivot + 7 * arch.UP, 4), G["cant"], 0.15),
        Zone(Rod(arch.polar(31, 335, 0), arch.polar(31, 335, 25), 7), G["sup"], 0.3),
    ]
    return Sizes(G["far"], {"CORTICAL": G["cort"], "BAR": G["bar"]}, zones, round(G["circle"]))


MODEL = AllOn4()
