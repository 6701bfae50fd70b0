"""The element sizes of the jaw models, in mm at production density.

The graded sizes are balanced by each one's measured effect on the primary outputs and on the cost. Nearly all
the error comes from the bonded corners of the implant next to the load, where stress is singular.
"""

from collections.abc import Sequence

from osseo.solver.mesh.sizing import Point, Ring, Rod, Sizes, Zone
from osseo.solver.settings import MeshSettings

from .geometry import ABUTMENT_HEIGHT, ABUTMENT_RADIUS, UP, Implant, Jaw
from .outputs import PERI_IMPLANT_REACH

POINT_STEP = 2.0**-16
"""Nodes are rounded to this many mm, which is 15 nm."""
RIM_SIZE = 0.25
"""The graded size where a loaded implant's abutment meets the crest."""

# The six sizes of the All-on-4 paper, times the factor that gives its numbers of nodes
_PAPER_FACTOR = 1.08
_PAPER_LARGEST = _PAPER_FACTOR * 2.0
_PAPER_NEAR_IMPLANT = _PAPER_FACTOR * 0.6
_PAPER_CRITICAL = _PAPER_FACTOR * 0.45
_PAPER_REGIONS = {"CORTICAL": _PAPER_FACTOR * 1.25, "IMPLANTS": _PAPER_FACTOR * 0.5, "BAR": _PAPER_FACTOR * 0.7}

_TO_ABUTMENT_TOP = ABUTMENT_HEIGHT * UP


def rim_size(mesh: MeshSettings) -> float:
    """Return the element size where an abutment meets the crest, at the mesh's density."""
    return (_PAPER_CRITICAL if mesh.sizing == "paper" else RIM_SIZE) * mesh.size_factor


def paper_sizes(jaw: Jaw, critical: Sequence[Implant]) -> Sizes:
    """Return the paper's sizes, with the finest at the heads of the critical implants.

    The paper does not say how far its zones reach, so their extent is our own choice.
    """
    zones = [
        Zone(Rod(implant.pivot, implant.apex, implant.radius + PERI_IMPLANT_REACH), _PAPER_NEAR_IMPLANT)
        for implant in jaw.implants
    ]
    zones += [Zone(_ball(implant.pivot, implant.radius + 5), _PAPER_CRITICAL) for implant in critical]
    return Sizes(_PAPER_LARGEST, _PAPER_REGIONS, zones)


def graded_sizes(zones: Sequence[Zone]) -> Sizes:
    """Return the default sizes, with the given zones around the implants."""
    return Sizes(4.8, {"CORTICAL": 4.2, "BAR": 2.2}, zones, per_circle=9, singular="IMPLANT_RIMS")


def distal_zones(jaw: Jaw, implant: Implant, neighbour: Implant) -> list[Zone]:
    """Return the zones of an implant that holds a cantilever, and of the bar from there to its neighbour."""
    pivot, radius = implant.pivot, implant.radius
    to_mid_bar = _TO_ABUTMENT_TOP + jaw.bar_height / 2 * UP
    return [
        Zone(Ring(pivot + _TO_ABUTMENT_TOP, UP, ABUTMENT_RADIUS), size=0.25, growth=0.7),
        Zone(Ring(pivot, UP, ABUTMENT_RADIUS), size=RIM_SIZE, growth=0.31),
        Zone(Ring(implant.at_depth(jaw.cortical_thickness), UP, radius), size=0.65, growth=0.6),
        Zone(Ring(implant.apex, implant.axis, radius), size=0.15 + 0.18 * radius, growth=0.7),
        Zone(Rod(pivot, implant.apex, radius), size=0.45 + 0.26 * radius, growth=0.2),
        Zone(_ball(implant.at_depth(3), radius + 3), size=1.4, growth=0.28),
        Zone(_ball(pivot + to_mid_bar, 4), size=1.3, growth=0.15),
        Zone(Rod(neighbour.pivot + to_mid_bar, pivot + to_mid_bar, 4), size=1.5, growth=0.5),
    ]


def neighbour_zones(implant: Implant) -> list[Zone]:
    """Return the zones of an implant that holds no cantilever, but shares the load."""
    return [
        Zone(Ring(implant.pivot + _TO_ABUTMENT_TOP, UP, ABUTMENT_RADIUS), size=1.0, growth=0.8),
        Zone(Ring(implant.pivot, UP, ABUTMENT_RADIUS), size=0.5, growth=0.6),
        Zone(Ring(implant.apex, implant.axis, implant.radius), size=0.8, growth=0.8),
        Zone(Rod(implant.pivot, implant.apex, implant.radius), size=shaft_size(implant), growth=0.27),
    ]


def remote_zone(implant: Implant, size: float, growth: float) -> Zone:
    """Return the one zone of an implant that is far from the load."""
    return Zone(Rod(implant.pivot + _TO_ABUTMENT_TOP, implant.apex, implant.radius), size, growth)


def shaft_size(implant: Implant) -> float:
    """Return the size along a neighbouring implant. Short implants pass more load to their neighbours."""
    return 0.4 + 0.08 * implant.length


def _ball(centre: Point, radius: float) -> Rod:
    return Rod(centre, centre, radius)
