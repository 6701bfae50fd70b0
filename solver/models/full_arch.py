"""A fixed prosthesis on three to six implants, with a cantilever on each side and up to six load cases.

A position is an angle along the arch from the midline, negative to the left. Implants count from the left.
"""

from dataclasses import dataclass
from functools import partial
from math import atan2, copysign, degrees, isclose, log, nan, radians, sin
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.jaw import clearance, grading
from osseo.solver.jaw import outputs as jaw_outputs
from osseo.solver.jaw.geometry import (
    ABUTMENT_RADIUS,
    ARCH_RADIUS,
    CREST,
    LOAD_ARC,
    MIDLINE,
    REGIONS,
    Implant,
    Jaw,
    angle_of,
    arc_angle,
    bite_force,
    build,
)
from osseo.solver.jaw.materials import BARS, CORTICAL, D1, TITANIUM, TRABECULAR, material_parameter
from osseo.solver.jaw.outputs import by_implant, response
from osseo.solver.load_cases import MOST_LOAD_CASES, by_load_case
from osseo.solver.mesh.cad import Cad, Groups
from osseo.solver.mesh.sizing import Sizes
from osseo.solver.model import Measured, Output, Parameter, Parameters, Value
from osseo.solver.problem import Load, Material, Support
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

MOST_IMPLANTS = 6
PEAK_VOLUME = 5.0
"""A peak stress is the one that only this many mm³ exceed, which converges where the plain maximum does not."""
BONES = {"D1": D1, **TRABECULAR}
METALS = ("implant", "bar")

_DIAMETER_LIMITS = (3, 5.5)
_LENGTH_LIMITS = (6, 18)
_CANTILEVER_LIMITS = (2.5, 25)
_optional = partial(Parameter, optional=True)


def _implant_parameters(number: int) -> list[Parameter]:
    """Return the parameters of a single implant, which override those of all implants."""
    return [
        _optional(f"position_{number}", unit="deg", limits=(-90, 90)),
        _optional(f"diameter_{number}", unit="mm", limits=_DIAMETER_LIMITS, log=True),
        _optional(f"length_{number}", unit="mm", limits=_LENGTH_LIMITS, log=True),
        _optional(f"tilt_{number}", unit="deg", limits=(-45, 45)),
    ]


def _load_case_parameters(number: int) -> list[Parameter]:
    """Return the parameters of a single load case, which override those of all load cases."""
    return [
        _optional(f"load_position_{number}", unit="deg", changes="load", limits=(-180, 180)),
        _optional(f"load_angle_{number}", unit="deg", changes="load", limits=(0, 90)),
        _optional(f"load_azimuth_{number}", unit="deg", changes="load", limits=(-360, 360)),
        _optional(f"load_share_{number}", changes="load", limits=(0.001, 10)),
    ]


_PARAMETERS = (
    Parameter("implants", 4.0, limits=(3, MOST_IMPLANTS), whole=True),
    Parameter("spread", 40.0, "deg", limits=(10, 62)),
    Parameter("spread_of", "heads", levels=("heads", "apices")),
    Parameter("implant_diameter", 4.0, "mm", limits=_DIAMETER_LIMITS, log=True),
    Parameter("implant_length", 11.5, "mm", limits=_LENGTH_LIMITS, log=True),
    Parameter("distal_tilt", 30.0, "deg", limits=(0, 45)),
    Parameter("cantilever_length", 10.0, "mm", limits=_CANTILEVER_LIMITS, log=True),
    _optional("bar_reach", unit="deg", limits=(15, 90)),
    _optional("cantilever_left", unit="mm", limits=_CANTILEVER_LIMITS, log=True),
    _optional("cantilever_right", unit="mm", limits=_CANTILEVER_LIMITS, log=True),
    Parameter("bar_width", 5.0, "mm", limits=(4.8, 10), log=True),
    Parameter("bar_height", 4.0, "mm", limits=(2, 12), log=True),
    Parameter("cortical_thickness", 2.0, "mm", limits=(0.5, 4), log=True),
    _optional("wall_thickness", unit="mm", limits=(0.375, 3), log=True),
    *(parameter for number in range(1, MOST_IMPLANTS + 1) for parameter in _implant_parameters(number)),
    material_parameter("bone_quality", "D3", BONES),
    material_parameter("bar_material", "Co-Cr", BARS),
    *(_optional(f"{part}_modulus", unit="MPa", changes="material", limits=(10, 1e6), log=True) for part in REGIONS),
    *(_optional(f"{part}_poisson", changes="material", limits=(0, 0.47)) for part in REGIONS),
    *(_optional(f"{part}_strength", unit="MPa", changes="material", limits=(1, 1e4), log=True) for part in METALS),
    Parameter("load_cases", 1.0, changes="load", limits=(1, MOST_LOAD_CASES), whole=True),
    Parameter("load_angle", 15.0, "deg", changes="load", limits=(0, 90)),
    Parameter("load_azimuth", 90.0, "deg", changes="load", limits=(-360, 360)),
    *(parameter for number in range(1, MOST_LOAD_CASES + 1) for parameter in _load_case_parameters(number)),
    Parameter("load", 150.0, "N", changes="scale", limits=(0.001, 10_000)),
)

_PEAK = f"Von Mises stress that only the most stressed {PEAK_VOLUME:g} mm³ exceed, in"
_YIELD_MARGINS = [
    Output(f"{part}_yield_margin", "", -1, f"{part}_strength over {part}_peak_stress: 1 is yield", worse="low")
    for part in METALS
]
_OUTPUTS = (
    *(output for output in jaw_outputs.OUTPUTS if not output.name.startswith("paper_")),
    response("implant_peak_stress", "MPa", f"{_PEAK} one implant with its abutment; the worst implant", primary=True),
    response("bar_peak_stress", "MPa", f"{_PEAK} the bar", primary=True),
    *_YIELD_MARGINS,
    *jaw_outputs.peri_implant_outputs(MOST_IMPLANTS),
    by_implant("peak_stress", "MPa", "implant_peak_stress", MOST_IMPLANTS),
)
_LISTED_BY_LOAD_CASE = [
    output for output in _OUTPUTS if output.primary or output.dimensions or output in _YIELD_MARGINS
]


class FullArch(FiniteElementModel):
    """The jaw of `all-on-4` with a free layout. A numbered or one-sided parameter overrides the general one."""

    name = "full-arch"
    version = "1"
    post_version = "1"
    parameters = _PARAMETERS
    outputs = (*_OUTPUTS, *map(by_load_case, _LISTED_BY_LOAD_CASE))
    screening = jaw_outputs.SCREENING
    stand_ins = MappingProxyType({"bone_quality": "trabecular_modulus"})
    needs_support_check = False
    point_step = grading.POINT_STEP

    def unused(self, p: Parameters) -> list[str]:
        implants = _numbers(p["implants"])
        load_cases = _numbers(p["load_cases"])
        middle_implant = (len(implants) + 1) / 2  # it is on the midline, whatever the spread
        sides = ["cantilever_left", "cantilever_right"]
        overridden_by = {
            "spread": [f"position_{number}" for number in implants if number != middle_implant],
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
                existing = load_cases if name.startswith("load_") else implants
                if int(name[-1]) not in existing:
                    unused.append(name)
            elif name in overridden_by and all(other in p for other in overridden_by[name]):
                unused.append(name)
        return unused

    def derived(self, p: Parameters) -> dict[str, Value]:
        jaw = _jaw(p)
        left_tip, right_tip = jaw.bar_angles
        left = round((jaw.implants[0].angle - left_tip) / arc_angle(1), 9)
        right = round((right_tip - jaw.implants[-1].angle) / arc_angle(1), 9)
        positions = {
            f"position_{number}": round(implant.angle - MIDLINE, 9)
            for number, implant in enumerate(jaw.implants, start=1)
        }
        materials = self.materials(p)
        bone_modulus = materials["TRABECULAR"].modulus
        nearest_bone = min(BONES, key=lambda name: abs(log(BONES[name].modulus / bone_modulus)))
        return {
            "cantilever_length": left if isclose(left, right) else nan,
            "cantilever_left": left,
            "cantilever_right": right,
            "wall_thickness": jaw.wall_thickness,
            **positions,
            "bone_quality": nearest_bone,
            "trabecular_modulus": bone_modulus,
            "bar_material": "custom" if "bar_modulus" in p else p["bar_material"],
            "bar_modulus": materials["BAR"].modulus,
        }

    def rejection(self, p: Parameters) -> str:
        jaw = _jaw(p)
        if reason := clearance.layout_fault(jaw):
            return reason
        left_tip, right_tip = jaw.bar_angles
        patches = _patch_angles(p, jaw)
        for number in _numbers(p["load_cases"]):
            if number not in patches:
                return f"load case {number} has no load_position_{number}"
            patch_start = patches[number] - LOAD_ARC / 2
            if not left_tip - 1e-9 <= patch_start <= right_tip - LOAD_ARC + 1e-9:
                return f"load {number} is off the bar"
        return ""

    def geometry(self, cad: Cad, p: Parameters, mesh: MeshSettings) -> Groups:
        return build(cad, _jaw(p), grading.rim_size(mesh))

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        """Return sizes that are fine at both distal implants, wherever the load is, so that load cases share a mesh."""
        jaw = _jaw(p)
        left, *inner, right = jaw.implants
        if mesh.sizing == "paper":
            return grading.paper_sizes(jaw, critical=[left, right])
        zones = grading.distal_zones(jaw, left, inner[0]) + grading.distal_zones(jaw, right, inner[-1])
        for implant in inner:
            zones += grading.neighbour_zones(implant)
        return grading.graded_sizes(zones)

    def materials(self, p: Parameters) -> dict[str, Material]:
        named = {
            "cortical": CORTICAL,
            "trabecular": BONES[p["bone_quality"]],
            "implant": TITANIUM,
            "bar": BARS[p["bar_material"]],
        }
        materials = {}
        for part, material in named.items():
            modulus = p.get(f"{part}_modulus", material.modulus)
            poisson = p.get(f"{part}_poisson", material.poisson)
            materials[REGIONS[part]] = Material(modulus, poisson)
        return materials

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("POSTERIOR_SUPPORTS")]

    def loads(self, p: Parameters) -> list[Load]:
        patches = _patch_angles(p, _jaw(p))
        loads = []
        for number in _numbers(p["load_cases"]):
            force = bite_force(
                size=p["load"] * p.get(f"load_share_{number}", 1),
                angle=p.get(f"load_angle_{number}", p["load_angle"]),
                azimuth=p.get(f"load_azimuth_{number}", p["load_azimuth"]),
            )
            loads.append(Load("BAR_TOP", force, where=partial(_on_patch, patches[number]), case=number))
        return loads

    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        implants = _jaw(p).implants
        implant_peaks = [
            solution.near("IMPLANTS", _ImplantWithAbutment(implant), reach=0.1).von_mises.exceeded_in(PEAK_VOLUME)
            for implant in implants
        ]
        peaks = {"implant": max(implant_peaks), "bar": solution.within("BAR").von_mises.exceeded_in(PEAK_VOLUME)}
        values = jaw_outputs.measure(implants, solution)
        values["peak_stress_by_implant"] = implant_peaks
        for part, peak in peaks.items():
            values[f"{part}_peak_stress"] = peak
            if f"{part}_strength" in p:
                values[f"{part}_yield_margin"] = p[f"{part}_strength"] / peak
        return values


@dataclass(frozen=True)
class _ImplantWithAbutment:
    """The shape that picks one implant and its abutment out of the region of all."""

    implant: Implant

    def distance(self, points: np.ndarray) -> np.ndarray:
        from_abutment = np.linalg.norm((points - self.implant.pivot)[..., :2], axis=-1) - ABUTMENT_RADIUS
        return np.where(points[..., 2] > CREST, from_abutment, self.implant.distance(points))


def _numbers(count: float) -> range:
    """Return the numbers of that many implants or load cases, from 1."""
    return range(1, int(count) + 1)


def _jaw(p: Parameters) -> Jaw:
    even_positions = np.linspace(-p["spread"], p["spread"], int(p["implants"])).tolist()
    implants = [_implant(p, number, position) for number, position in enumerate(even_positions, start=1)]
    tips = (_bar_tip(p, "cantilever_left", -1, implants[0]), _bar_tip(p, "cantilever_right", 1, implants[-1]))
    wall_thickness = p.get("wall_thickness", 0.75 * p["cortical_thickness"])
    return Jaw(implants, tips, p["bar_width"], p["bar_height"], p["cortical_thickness"], wall_thickness)


def _implant(p: Parameters, number: int, even_position: float) -> Implant:
    """Return one implant. `even_position` is where the even spread puts its head, or its apex."""
    is_distal = number in (1, p["implants"])
    diameter = p.get(f"diameter_{number}", p["implant_diameter"])
    length = p.get(f"length_{number}", p["implant_length"])
    tilt = p.get(f"tilt_{number}", p["distal_tilt"] if is_distal else 0.0)
    position = p.get(f"position_{number}", even_position)
    side = copysign(1, position)  # on either side, a positive tilt turns the apex towards the midline
    if p["spread_of"] == "apices" and f"position_{number}" not in p:
        position += side * degrees(atan2(length * sin(radians(tilt)), ARCH_RADIUS))
    return Implant(MIDLINE + position, diameter, length, side * tilt)


def _bar_tip(p: Parameters, cantilever: str, side: int, distal: Implant) -> float:
    """Return a tip's angle. Its own cantilever overrides `bar_reach`, which overrides `cantilever_length`."""
    if cantilever not in p and "bar_reach" in p:
        return MIDLINE + side * p["bar_reach"]
    return distal.angle + side * arc_angle(p.get(cantilever, p["cantilever_length"]))


def _patch_angles(p: Parameters, jaw: Jaw) -> dict[int, float]:
    """Return the middle of the patch of each load case that has one, by number.

    By default, the first three are at the right tip, the left tip and the midline.
    """
    left_tip, right_tip = jaw.bar_angles
    angles = {1: right_tip - LOAD_ARC / 2, 2: left_tip + LOAD_ARC / 2, 3: MIDLINE}
    for number in _numbers(p["load_cases"]):
        if f"load_position_{number}" in p:
            angles[number] = MIDLINE + p[f"load_position_{number}"]
    return angles


def _on_patch(angle: float, points: np.ndarray) -> np.ndarray:
    return np.abs(angle_of(points) - angle) < LOAD_ARC / 2


MODEL = FullArch()
