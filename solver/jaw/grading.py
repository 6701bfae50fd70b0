"""Element sizes around implants.

Those for tet10 are balanced by each one's measured effect on the primary outputs and on the cost. Nearly all
the error comes from the bonded corners of the implant next to the load, where stress is singular.
"""

from collections.abc import Sequence

from osseo.solver.mesh.sizing import Ring, Rod, Sizes, Zone
from osseo.solver.settings import MeshSettings

from .geometry import ABUTMENT_HEIGHT, ABUTMENT_RADIUS, UP, Implant, Jaw
from .outputs import PERI_IMPLANT_REACH

PAPER_SIZES = [1.08 * size for size in (2.0, 1.25, 0.6, 0.45, 0.5, 0.7)]  # the factor gives its node counts
RIM = 0.25
POINT_STEP = 2.0**-16
"""Nodes are rounded to this many mm, which is 15 nm."""
_TOP = ABUTMENT_HEIGHT * UP


def rim_size(mesh: MeshSettings) -> float:
    return (PAPER_SIZES[3] if mesh.sizing == "paper" else RIM) * mesh.size_factor


def paper(jaw: Jaw, critical: Sequence[Implant]) -> Sizes:
    """The paper gives its six sizes but not their zones."""
    far, cortical, near, finest, implant, bar = PAPER_SIZES
    zones = [Zone(Rod(one.pivot, one.apex, one.radius + PERI_IMPLANT_REACH), near) for one in jaw.implants]
    zones += [Zone(Rod(one.pivot, one.pivot, one.radius + 5), finest) for one in critical]
    return Sizes(far, {"CORTICAL": cortical, "IMPLANTS": implant, "BAR": bar}, zones)


def graded(zones: Sequence[Zone]) -> Sizes:
    return Sizes(4.8, {"CORTICAL": 4.2, "BAR": 2.2}, zones, per_circle=9, singular="IMPLANT_RIMS")


def loaded(jaw: Jaw, implant: Implant, beside: Implant) -> list[Zone]:
    """For an implant that holds a cantilever."""
    pivot, radius, mid_bar = implant.pivot, implant.radius, _TOP + jaw.bar_height / 2 * UP
    return [
        Zone(Ring(pivot + _TOP, UP, ABUTMENT_RADIUS), 0.25, 0.7),
        Zone(Ring(pivot, UP, ABUTMENT_RADIUS), RIM, 0.31),
        Zone(Ring(implant.at_depth(jaw.cortex), UP, radius), 0.65, 0.6),
        Zone(Ring(implant.apex, implant.axis, radius), 0.15 + 0.18 * radius, 0.7),
        Zone(Rod(pivot, implant.apex, radius), 0.45 + 0.26 * radius, 0.2),
        Zone(Rod(implant.at_depth(3), implant.at_depth(3), radius + 3), 1.4, 0.28),
        Zone(Rod(pivot + mid_bar, pivot + mid_bar, 4), 1.3, 0.15),
        Zone(Rod(beside.pivot + mid_bar, pivot + mid_bar, 4), 1.5, 0.5),
    ]


def neighbour(implant: Implant) -> list[Zone]:
    return [
        Zone(Ring(implant.pivot + _TOP, UP, ABUTMENT_RADIUS), 1.0, 0.8),
        Zone(Ring(implant.pivot, UP, ABUTMENT_RADIUS), 0.5, 0.6),
        Zone(Ring(implant.apex, implant.axis, implant.radius), 0.8, 0.8),
        Zone(Rod(implant.pivot, implant.apex, implant.radius), shaft_size(implant), 0.27),
    ]


def remote(implant: Implant, size: float, growth: float) -> Zone:
    return Zone(Rod(implant.pivot + _TOP, implant.apex, implant.radius), size, growth)


def shaft_size(implant: Implant) -> float:
    """Short implants pass more of the load to their neighbours."""
    return 0.4 + 0.08 * implant.length
