"""A fixed prosthesis on three to six implants, with a cantilever on each side and up to six load cases.

A position is an angle along the arch from the midline, negative to the left. Implants count from the left.
"""

from dataclasses import dataclass
from functools import partial
from math import atan2, copysign, degrees, isclose, log, nan, radians, sin
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo.solver.finite_element import (
    MOST_LOAD_CASES,
    FiniteElementModel,
    Groups,
    Load,
    Material,
    Parameters,
    Support,
    by_load_case,
)
from osseo.solver.jaw import clearance, grading
from osseo.solver.jaw.geometry import (
    ABUTMENT_RADIUS,
    ARCH_RADIUS,
    CREST,
    LOAD_ARC,
    MIDLINE,
    Implant,
    Jaw,
    angle_of,
    arc,
    bite,
    build,
)
from osseo.solver.jaw.materials import BARS, CORTICAL, D1, TITANIUM, TRABECULAR, choice
from osseo.solver.jaw.outputs import OUTPUTS, SCREENING, by_implant, measure, output
from osseo.solver.mesh.sizing import Sizes
from osseo.solver.model import Output, Parameter, Value
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

MOST_IMPLANTS = 6
HOT_VOLUME = 5.0
BONES = {"D1": D1, **TRABECULAR}
PARTS = {"cortical": "CORTICAL", "trabecular": "TRABECULAR", "implant": "IMPLANTS", "bar": "BAR"}
METALS = ("implant", "bar")

_DIAMETERS, _LENGTHS, _CANTILEVERS, _POSITIONS = (3, 5.5), (6, 18), (2.5, 25), (-90, 90)
_HOT = f"Von Mises stress that only the most stressed {HOT_VOLUME:g} mm³ exceed, in"
_optional = partial(Parameter, optional=True)

_PARAMETERS = (
    Parameter("implants", 4.0, limits=(3, MOST_IMPLANTS), whole=True),
    Parameter("spread", 40.0, "deg", limits=(10, 62)),
    Parameter("spread_of", "heads", levels=("heads", "apices")),
    Parameter("implant_diameter", 4.0, "mm", limits=_DIAMETERS, log=True),
    Parameter("implant_length", 11.5, "mm", limits=_LENGTHS, log=True),
    Parameter("distal_tilt", 30.0, "deg", limits=(0, 45)),
    Parameter("cantilever_length", 10.0, "mm", limits=_CANTILEVERS, log=True),
    _optional("bar_reach", unit="deg", limits=(15, 90)),
    *(_optional(f"cantilever_{side}", unit="mm", limits=_CANTILEVERS, log=True) for side in ("left", "right")),
    Parameter("bar_width", 5.0, "mm", limits=(4.8, 10), log=True),
    Parameter("bar_height", 4.0, "mm", limits=(2, 12), log=True),
    Parameter("cortical_thickness", 2.0, "mm", limits=(0.5, 4), log=True),
    _optional("wall_thickness", unit="mm", limits=(0.375, 3), log=True),
    *(
        parameter
        for number in range(1, MOST_IMPLANTS + 1)
        for parameter in (
            _optional(f"position_{number}", unit="deg", limits=_POSITIONS),
            _optional(f"diameter_{number}", unit="mm", limits=_DIAMETERS, log=True),
            _optional(f"length_{number}", unit="mm", limits=_LENGTHS, log=True),
            _optional(f"tilt_{number}", unit="deg", limits=(-45, 45)),
        )
    ),
    Parameter("bone_quality", "D3", **choice(BONES)),
    Parameter("bar_material", "Co-Cr", **choice(BARS)),
    *(_optional(f"{part}_modulus", unit="MPa", changes="material", limits=(10, 1e6), log=True) for part in PARTS),
    *(_optional(f"{part}_poisson", changes="material", limits=(0, 0.47)) for part in PARTS),
    *(_optional(f"{part}_strength", unit="MPa", changes="material", limits=(1, 1e4), log=True) for part in METALS),
    Parameter("load_cases", 1.0, changes="load", limits=(1, MOST_LOAD_CASES), whole=True),
    Parameter("load_angle", 15.0, "deg", "load", (0, 90)),
    Parameter("load_azimuth", 90.0, "deg", "load", (-360, 360)),
    *(
        parameter
        for number in range(1, MOST_LOAD_CASES + 1)
        for parameter in (
            _optional(f"load_position_{number}", unit="deg", changes="load", limits=(-180, 180)),
            _optional(f"load_angle_{number}", unit="deg", changes="load", limits=(0, 90)),
            _optional(f"load_azimuth_{number}", unit="deg", changes="load", limits=(-360, 360)),
            _optional(f"load_share_{number}", changes="load", limits=(0.001, 10)),
        )
    ),
    Parameter("load", 150.0, "N", "scale", (0.001, 10_000)),
)

_OUTPUTS = (
    *(one for one in OUTPUTS if not one.name.startswith("paper_")),
    output("implant_peak_stress", f"{_HOT} one implant with its abutment; the worst implant", primary=True),
    output("bar_peak_stress", f"{_HOT} the bar", primary=True),
    *(
        Output(f"{part}_yield_margin", "", -1, f"{part}_strength over {part}_peak_stress: 1 is yield", worse="low")
        for part in METALS
    ),
    *by_implant(MOST_IMPLANTS),
    output("peak_stress_by_implant", "implant_peak_stress of each implant", dimensions={"implant": MOST_IMPLANTS}),
)


class FullArch(FiniteElementModel):
    name = "full-arch"
    parameters = _PARAMETERS
    outputs = (
        *_OUTPUTS,
        *(by_load_case(one) for one in _OUTPUTS if one.primary or one.dimensions or one.load_power == -1),
    )
    screening = SCREENING
    stand_ins = MappingProxyType({"bone_quality": "trabecular_modulus"})
    surely_held = True
    point_step = grading.POINT_STEP

    def unused(self, p: Parameters) -> list[str]:
        implants, load_cases = range(1, int(p["implants"]) + 1), range(1, int(p["load_cases"]) + 1)
        sides = ["cantilever_left", "cantilever_right"]
        overridden_by = {
            "spread": [f"position_{number}" for number in implants if 2 * number != len(implants) + 1],
            "spread_of": [f"position_{number}" for number in implants],
            "implant_diameter": [f"diameter_{number}" for number in implants],
            "implant_length": [f"length_{number}" for number in implants],
            "distal_tilt": ["tilt_1", f"tilt_{len(implants)}"],
            "cantilever_length": ["bar_reach"] if "bar_reach" in p else sides,
            "bar_reach": sides,
            "bone_quality": ["trabecular_modulus"],
            "bar_material": ["bar_modulus"],
            "load_angle": [f"load_angle_{number}" for number in load_cases],
            "load_azimuth": [f"load_azimuth_{number}" for number in load_cases],
        }
        unused = []
        for name in p:
            if name[-1].isdigit():
                if int(name[-1]) not in (load_cases if name.startswith("load_") else implants):
                    unused.append(name)
            elif name in overridden_by and all(other in p for other in overridden_by[name]):
                unused.append(name)
        return unused

    def derived(self, p: Parameters) -> dict[str, Value]:
        jaw, materials = _jaw(p), self.materials(p)
        left = round((jaw.implants[0].angle - jaw.bar_angles[0]) / arc(1), 9)
        right = round((jaw.bar_angles[1] - jaw.implants[-1].angle) / arc(1), 9)
        bone = materials["TRABECULAR"].modulus
        return {
            "cantilever_length": left if isclose(left, right) else nan,
            "cantilever_left": left,
            "cantilever_right": right,
            "wall_thickness": jaw.wall,
            **{f"position_{number}": round(one.angle - MIDLINE, 9) for number, one in enumerate(jaw.implants, start=1)},
            "bone_quality": min(BONES, key=lambda name: abs(log(BONES[name].modulus / bone))),
            "trabecular_modulus": bone,
            "bar_material": "custom" if "bar_modulus" in p else p["bar_material"],
            "bar_modulus": materials["BAR"].modulus,
        }

    def rejection(self, p: Parameters) -> str:
        jaw = _jaw(p)
        if reason := clearance.fault(jaw):
            return reason
        for number, angle in enumerate(_load_angles(p, jaw), start=1):
            if angle is None:
                return f"load case {number} has no load_position_{number}"
            if not jaw.bar_angles[0] - 1e-9 <= angle - LOAD_ARC / 2 <= jaw.bar_angles[1] - LOAD_ARC + 1e-9:
                return f"load {number} is off the bar"
        return ""

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        return build(cad, _jaw(p), grading.rim_size(mesh))

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        """The same for every load, so that load cases share the mesh."""
        jaw = _jaw(p)
        left, *inner, right = jaw.implants
        if mesh.sizing == "paper":
            return grading.paper(jaw, [left, right])
        zones = [*grading.loaded(jaw, left, inner[0]), *grading.loaded(jaw, right, inner[-1])]
        return grading.graded(zones + [zone for implant in inner for zone in grading.neighbour(implant)])

    def materials(self, p: Parameters) -> dict[str, Material]:
        named = CORTICAL, BONES[p["bone_quality"]], TITANIUM, BARS[p["bar_material"]]
        return {
            region: Material(p.get(f"{part}_modulus", own.modulus), p.get(f"{part}_poisson", own.poisson))
            for (part, region), own in zip(PARTS.items(), named, strict=True)
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("POSTERIOR_SUPPORTS")]

    def loads(self, p: Parameters) -> list[Load]:
        return [
            Load(
                "BAR_TOP",
                bite(
                    p["load"] * p.get(f"load_share_{case}", 1),
                    *(p.get(f"{name}_{case}", p[name]) for name in ("load_angle", "load_azimuth")),
                ),
                where=partial(_on_patch, angle),
                case=case,
            )
            for case, angle in enumerate(_load_angles(p, _jaw(p)), start=1)
        ]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        implants = _jaw(p).implants
        peaks = [solution.near("IMPLANTS", _Metal(one), 0.1).von_mises.exceeded_in(HOT_VOLUME) for one in implants]
        values = measure(implants, solution) | {
            "peak_stress_by_implant": peaks,
            "implant_peak_stress": max(peaks),
            "bar_peak_stress": solution.within("BAR").von_mises.exceeded_in(HOT_VOLUME),
        }
        strong = (part for part in METALS if f"{part}_strength" in p)
        return values | {
            f"{part}_yield_margin": p[f"{part}_strength"] / values[f"{part}_peak_stress"] for part in strong
        }


@dataclass(frozen=True)
class _Metal:
    """An implant with its abutment."""

    implant: Implant

    def distance(self, points: np.ndarray) -> np.ndarray:
        from_abutment = np.linalg.norm((points - self.implant.pivot)[..., :2], axis=-1) - ABUTMENT_RADIUS
        return np.where(points[..., 2] > CREST, from_abutment, self.implant.distance(points))


def _jaw(p: Parameters) -> Jaw:
    count, implants = int(p["implants"]), []
    for number, position in enumerate(np.linspace(-p["spread"], p["spread"], count).tolist(), start=1):
        length = p.get(f"length_{number}", p["implant_length"])
        tilt = p.get(f"tilt_{number}", p["distal_tilt"] if number in (1, count) else 0.0)
        side = copysign(1, p.get(f"position_{number}", position))  # a positive tilt turns the apex to the midline
        position += side * degrees(atan2(length * sin(radians(tilt)), ARCH_RADIUS)) * (p["spread_of"] == "apices")
        angle = MIDLINE + p.get(f"position_{number}", position)
        implants.append(Implant(angle, p.get(f"diameter_{number}", p["implant_diameter"]), length, side * tilt))

    def tip(name: str, side: int, implant: Implant) -> float:
        if name not in p and "bar_reach" in p:
            return MIDLINE + side * p["bar_reach"]
        return implant.angle + side * arc(p.get(name, p["cantilever_length"]))

    tips, cortex = (
        (tip("cantilever_left", -1, implants[0]), tip("cantilever_right", 1, implants[-1])),
        p["cortical_thickness"],
    )
    return Jaw(implants, tips, p["bar_width"], p["bar_height"], cortex, p.get("wall_thickness", 0.75 * cortex))


def _load_angles(p: Parameters, jaw: Jaw) -> list[Any]:
    """The middle of each load patch. The first three are by default the right tip, the left tip and the midline."""
    usual = {1: jaw.bar_angles[1] - LOAD_ARC / 2, 2: jaw.bar_angles[0] + LOAD_ARC / 2, 3: MIDLINE}
    return [
        MIDLINE + p[f"load_position_{case}"] if f"load_position_{case}" in p else usual.get(case)
        for case in range(1, int(p["load_cases"]) + 1)
    ]


def _on_patch(angle: float, points: np.ndarray) -> np.ndarray:
    return np.abs(angle_of(points) - angle) < LOAD_ARC / 2


MODEL = FullArch()
