"""The solid geometry of a jaw segment with implants, abutments and a bar.

Lengths are in mm. Angles are in degrees, counter-clockwise from x about the vertical axis z. The arch
is a circle around that axis, the bone stands on z = 0, and the midline is at 270°, along -y.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import ceil, cos, degrees, pi, radians, sin, tan

import numpy as np

from osseo.solver.mesh.cad import CURVE, POINT, SURFACE, VOLUME, Cad, Entity, Groups

ARCH_RADIUS = 32.0
"""The radius of the circle on which the implants meet the crest."""
MIDLINE = 270.0
CREST = 25.0
"""The height of the top of the bone."""
BONE_ANGLES = (205.0, 335.0)
BONE_RADII = (24.0, 38.0)
ABUTMENT_RADIUS = 2.25
ABUTMENT_HEIGHT = 5.0
BAR_BOTTOM = CREST + ABUTMENT_HEIGHT
LOAD_ARC = 4.0
"""The angle that a load patch covers on top of the bar."""
UP = np.array([0.0, 0.0, 1.0])

REGIONS = {"cortical": "CORTICAL", "trabecular": "TRABECULAR", "implant": "IMPLANTS", "bar": "BAR"}
"""The mesh's regions, by the word that stands for each in the names of parameters and outputs."""

SAME_OUTLINE = 0.002
"""An abutment this close to its implant's outline is made to meet it: elements in the gap would be needles."""
CLOSE_OUTLINE = 0.2
"""Outlines that come this close get nodes opposite each other, or their chords would cross."""


def polar(radius: float, angle: float, z: float) -> np.ndarray:
    """Return x, y and z of a point that is given in cylindrical coordinates."""
    return np.array([radius * cos(radians(angle)), radius * sin(radians(angle)), z])


def arc_angle(length: float) -> float:
    """Return the angle that a length along the arch covers."""
    return degrees(length / ARCH_RADIUS)


def bite_force(size: float, angle: float, azimuth: float) -> np.ndarray:
    """Return a force of `size` N that leans by `angle` from straight down, towards `azimuth`."""
    return size * polar(sin(radians(angle)), azimuth, -cos(radians(angle)))


def angle_of(points: np.ndarray) -> np.ndarray:
    """Return the angles of points (..., 3), within half a turn of the midline."""
    return (np.degrees(np.arctan2(points[..., 1], points[..., 0])) - MIDLINE + 180) % 360 + MIDLINE - 180


@dataclass(frozen=True)
class Implant:
    """A cylindrical implant that is cut off level with the crest, and carries an upright abutment."""

    angle: float
    """Where on the arch its axis meets the crest."""
    diameter: float
    length: float
    """Along its axis, from the crest to the apex."""
    tilt: float = 0.0
    """From the vertical, along the arch. A positive tilt turns the apex towards smaller angles."""

    @property
    def radius(self) -> float:
        """Half the diameter."""
        return self.diameter / 2

    @cached_property
    def pivot(self) -> np.ndarray:
        """The point where the axis meets the crest, about which the implant tilts."""
        return polar(ARCH_RADIUS, self.angle, CREST)

    @cached_property
    def axis(self) -> np.ndarray:
        """The unit vector from pivot to apex."""
        return -polar(sin(radians(self.tilt)), self.angle + 90, cos(radians(self.tilt)))

    @property
    def apex(self) -> np.ndarray:
        """The centre of the lower end."""
        return self.at_depth(self.length * -self.axis[2])

    @property
    def outline(self) -> tuple[float, float]:
        """The semi-axes of its elliptical section at the crest: across the arch, and along it."""
        return self.radius, self.radius / cos(radians(self.tilt))

    @property
    def abutment_radius(self) -> float:
        """The standard radius, or a semi-axis of the outline if that is within `SAME_OUTLINE` of it."""
        for semi_axis in self.outline:
            if abs(semi_axis - ABUTMENT_RADIUS) < SAME_OUTLINE:
                return semi_axis
        return ABUTMENT_RADIUS

    def at_depth(self, depth: float) -> np.ndarray:
        """Return the point of the axis that is that far below the crest."""
        return self.pivot + self.axis * depth / -self.axis[2]

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Return the distance of points in the bone, (..., 3), from the implant's side or apex. It is 0 inside."""
        offset = points - self.pivot
        along = offset @ self.axis
        across = np.sqrt(np.abs(np.einsum("...i,...i->...", offset, offset) - along**2))
        return np.sqrt(np.maximum(across - self.radius, 0) ** 2 + np.maximum(along - self.length, 0) ** 2)


@dataclass(frozen=True)
class Jaw:
    """The dimensions of one design: a trabecular core in a cortical shell, implants, and a bar on their abutments."""

    implants: Sequence[Implant]
    """The implants, in the order of their angles."""
    bar_angles: tuple[float, float]
    """The angles of the bar's left and right tip."""
    bar_width: float = 5.0
    bar_height: float = 4.0
    cortical_thickness: float = 2.0
    """The thickness of the shell at the crest and at the base."""
    wall_thickness: float = 1.5
    """The thickness of the shell on the inner and the outer side."""
    meshed_load_patch: bool = False
    """Whether the mesh follows the edge of a load patch at the bar's right tip."""


def build(cad: Cad, jaw: Jaw, rim_size: float) -> Groups:
    """Build the conforming solids, and return their named parts.

    `rim_size` is the element size on the outlines of an implant and its abutment, where those nearly meet.
    """
    occ = cad.occ
    bar_top = BAR_BOTTOM + jaw.bar_height
    bar_radii = (ARCH_RADIUS - jaw.bar_width / 2, ARCH_RADIUS + jaw.bar_width / 2)
    core_radii = (BONE_RADII[0] + jaw.wall_thickness, BONE_RADII[1] - jaw.wall_thickness)
    core_heights = (jaw.cortical_thickness, CREST - jaw.cortical_thickness)
    entities = [
        _sector(occ, BONE_RADII, BONE_ANGLES, (0.0, CREST)),
        _sector(occ, core_radii, BONE_ANGLES, core_heights),
        _sector(occ, bar_radii, jaw.bar_angles, (BAR_BOTTOM, bar_top)),
    ]
    if jaw.meshed_load_patch:
        _, tip = jaw.bar_angles
        entities.append(_sector_face(occ, bar_radii, (tip - LOAD_ARC, tip), bar_top))
    for implant in jaw.implants:
        entities += _implant_and_abutment(occ, implant)
    with_close_outlines = [implant for implant in jaw.implants if _outlines_are_close(implant)]
    for implant in with_close_outlines:
        entities += [(POINT, occ.addPoint(*point)) for point in _quadrant_points(implant)]

    # For each entity, fragment lists the pieces that it became. An overlap is listed under both of its parents.
    _, (bone, core, bar, *others) = occ.fragment(entities, [])
    occ.synchronize()
    for implant in with_close_outlines:
        _pair_outline_nodes(cad, implant, rim_size)

    metal = {(dimension, tag) for dimension, tag in chain(*others) if dimension == VOLUME}
    metal_faces = cad.getBoundary(sorted(metal), combined=False, oriented=False)
    metal_edges = set(cad.getBoundary(metal_faces, combined=False, oriented=False))
    face_corners = {face: _corner_points(cad, face) for face in cad.getEntities(SURFACE)}
    return {
        "CORTICAL": sorted(set(bone) - set(core) - metal),
        "TRABECULAR": sorted(set(core) - metal),
        "IMPLANTS": sorted(metal),
        "BAR": bar,
        "IMPLANT_RIMS": sorted(curve for curve in metal_edges if cad.getType(*curve) != "Line"),
        "POSTERIOR_SUPPORTS": [face for face, corners in face_corners.items() if _is_end_of_bone(corners)],
        "BAR_TOP": [face for face, corners in face_corners.items() if _all_at(corners[:, 2], bar_top)],
    }


def _corner_points(cad: Cad, face: Entity) -> np.ndarray:
    return np.array([cad.getValue(*point, []) for point in cad.getBoundary([face], combined=False, recursive=True)])


def _is_end_of_bone(corners: np.ndarray) -> bool:
    return corners[:, 2].max() < BAR_BOTTOM and any(_all_at(angle_of(corners), end) for end in BONE_ANGLES)


def _all_at(values: np.ndarray, target: float) -> bool:
    return bool(np.abs(values - target).max() < 1e-6)


def _sector_face(occ: Cad, radii: Sequence[float], angles: Sequence[float], z: float) -> Entity:
    """Add the level face between two radii and two angles."""
    start, end = angles
    # An arc about a centre always goes the short way round, so a wide one is led through its middle instead.
    wide = end - start > 170
    if wide:
        inner_guide, outer_guide = (occ.addPoint(*polar(radius, (start + end) / 2, z)) for radius in radii)
    else:
        inner_guide = outer_guide = occ.addPoint(0, 0, z)
    inner_start, outer_start = (occ.addPoint(*polar(radius, start, z)) for radius in radii)
    inner_end, outer_end = (occ.addPoint(*polar(radius, end, z)) for radius in radii)
    sides = [
        occ.addLine(inner_start, outer_start),
        occ.addCircleArc(outer_start, outer_guide, outer_end, center=not wide),
        occ.addLine(outer_end, inner_end),
        occ.addCircleArc(inner_end, inner_guide, inner_start, center=not wide),
    ]
    occ.remove([(POINT, guide) for guide in {inner_guide, outer_guide}])
    return SURFACE, occ.addPlaneSurface([occ.addCurveLoop(sides)])


def _sector(occ: Cad, radii: Sequence[float], angles: Sequence[float], heights: Sequence[float]) -> Entity:
    """Add the solid between two radii, two angles and two heights."""
    bottom, top = heights
    return _extruded(occ, _sector_face(occ, radii, angles, bottom), top - bottom)


def _extruded(occ: Cad, face: Entity, height: float) -> Entity:
    _top_face, volume, *_side_faces = occ.extrude([face], 0, 0, height)
    return volume


def _implant_and_abutment(occ: Cad, implant: Implant) -> list[Entity]:
    """Add both solids. They are built about the origin, with x across the arch, and then put in place."""
    overhang = implant.radius * tan(radians(abs(implant.tilt))) + 1 if implant.tilt else 0.0
    solids = [(VOLUME, occ.addCylinder(0, 0, -implant.length, 0, 0, implant.length + overhang, implant.radius))]
    if implant.tilt:
        occ.rotate(solids, 0, 0, 0, 1, 0, 0, -radians(implant.tilt))
        above_crest = occ.addBox(-50, -50, 0, 100, 100, 50)
        solids, _ = occ.cut(solids, [(VOLUME, above_crest)])
    if _outlines_are_same(implant):
        _, implant_tag = solids[0]
        _, (face_tags, *_) = occ.getSurfaceLoops(implant_tag)
        top = max(face_tags, key=lambda tag: occ.getCenterOfMass(SURFACE, tag)[2])
        solids.append(_extruded(occ, (SURFACE, top), ABUTMENT_HEIGHT))
    else:
        solids.append((VOLUME, occ.addCylinder(0, 0, 0, 0, 0, ABUTMENT_HEIGHT, implant.abutment_radius)))
    occ.rotate(solids, 0, 0, 0, *UP, radians(implant.angle))
    occ.translate(solids, *implant.pivot)
    return solids


def _outlines_are_same(implant: Implant) -> bool:
    return all(abs(axis - implant.abutment_radius) < SAME_OUTLINE for axis in implant.outline)


def _outlines_are_close(implant: Implant) -> bool:
    across, along = implant.outline
    return across - CLOSE_OUTLINE < ABUTMENT_RADIUS < along + CLOSE_OUTLINE and not _outlines_are_same(implant)


def _quadrant_points(implant: Implant) -> list[np.ndarray]:
    """Return the ends of both outlines' axes. If both are cut there, each arc of one has a partner on the other."""
    return [
        implant.pivot + polar(radius, implant.angle + 90 * quadrant, 0)
        for quadrant in range(4)
        for radius in {implant.outline[quadrant % 2], implant.abutment_radius}
    ]


def _pair_outline_nodes(cad: Cad, implant: Implant, size: float) -> None:
    """Divide the arcs of both outlines into equal numbers of edges, so that their nodes lie opposite each other."""
    reach = max(*implant.outline, implant.abutment_radius) + 1e-6
    edges_per_quadrant = ceil(ABUTMENT_RADIUS * pi / 2 / size)
    for _, tag in cad.getEntities(CURVE):
        end_points = cad.getBoundary([(CURVE, tag)], combined=False)
        ends = np.array([cad.getValue(*point, []) for point in end_points]) - implant.pivot
        distances = np.linalg.norm(ends, axis=1)
        if _all_at(ends[:, 2], 0) and distances.max() < reach:
            turn = np.arccos(np.clip(ends[0] @ ends[1] / distances.prod(), -1, 1))
            edges = ceil(edges_per_quadrant * turn / (pi / 2) - 1e-3)
            cad.mesh.setTransfiniteCurve(tag, edges + 1)
