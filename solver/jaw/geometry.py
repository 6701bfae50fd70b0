"""The solid geometry of a jaw segment with implants, abutments and a bar.

Lengths are in mm. Angles are in degrees, counter-clockwise from x about the vertical axis z.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil, cos, degrees, pi, radians, sin, tan
from typing import Any

import numpy as np

from osseo.solver.finite_element import Groups

ARCH_RADIUS = 32.0
CREST = 25.0
ABUTMENT_RADIUS, ABUTMENT_HEIGHT = 2.25, 5.0
BONE_ANGLES = (205.0, 335.0)
BONE_RADII, BONE_HEIGHTS = (24.0, 38.0), (0.0, CREST)
BAR_BOTTOM = CREST + ABUTMENT_HEIGHT
MIDLINE = 270.0
LOAD_ARC = 4.0
UP = np.array([0.0, 0.0, 1.0])

SAME_OUTLINE = 0.002
"""An abutment this close to its implant's outline is made to meet it: elements in the gap would be needles."""
CLOSE_OUTLINE = 0.2
"""Outlines that come this close get nodes opposite each other, or their chords would cross."""

Entity = tuple[int, int]


def polar(radius: float, angle: float, z: float) -> np.ndarray:
    return np.array([radius * cos(radians(angle)), radius * sin(radians(angle)), z])


def bite(size: float, angle: float, azimuth: float) -> np.ndarray:
    """A force that leans by `angle` from straight down, towards `azimuth`."""
    return size * polar(sin(radians(angle)), azimuth, -cos(radians(angle)))


def angle_of(points: np.ndarray, origin: float = MIDLINE) -> np.ndarray:
    """Angles of points (..., 3), within half a turn of `origin`."""
    return (np.degrees(np.arctan2(points[..., 1], points[..., 0])) - origin + 180) % 360 + origin - 180


@dataclass(frozen=True)
class Implant:
    """A cylinder that pivots where it meets the crest. A positive tilt turns its apex to smaller angles."""

    angle: float
    diameter: float
    length: float
    tilt: float = 0.0

    @property
    def radius(self) -> float:
        return self.diameter / 2

    @cached_property
    def pivot(self) -> np.ndarray:
        return polar(ARCH_RADIUS, self.angle, CREST)

    @cached_property
    def axis(self) -> np.ndarray:
        """The unit vector from pivot to apex."""
        return -polar(sin(radians(self.tilt)), self.angle + 90, cos(radians(self.tilt)))

    @property
    def apex(self) -> np.ndarray:
        return self.at_depth(self.length * -self.axis[2])

    @property
    def outline(self) -> tuple[float, float]:
        """Semi-axes of its section at the crest: across the arch, and along it."""
        return self.radius, self.radius / cos(radians(self.tilt))

    @property
    def abutment_radius(self) -> float:
        return next((axis for axis in self.outline if abs(axis - ABUTMENT_RADIUS) < SAME_OUTLINE), ABUTMENT_RADIUS)

    def at_depth(self, depth: float) -> np.ndarray:
        """The point of the axis that far below the crest."""
        return self.pivot + self.axis * depth / -self.axis[2]

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Distance of points in the bone, (..., 3), from its side or apex."""
        offset = points - self.pivot
        along = offset @ self.axis
        across = np.sqrt(np.abs(np.einsum("...i,...i->...", offset, offset) - along**2))
        return np.sqrt(np.maximum(across - self.radius, 0) ** 2 + np.maximum(along - self.length, 0) ** 2)


@dataclass(frozen=True)
class Jaw:
    implants: Sequence[Implant]
    """In order of their angles"""
    bar_angles: tuple[float, float]
    bar_width: float = 5.0
    bar_height: float = 4.0
    cortex: float = 2.0
    """Its thickness at the crest and the base"""
    wall: float = 1.5
    patch: bool = False
    """Whether the mesh follows a load patch at the bar's far end"""


def arc(length: float) -> float:
    """The angle of a length along the arch."""
    return degrees(length / ARCH_RADIUS)


def build(cad: Any, jaw: Jaw, rim_size: float) -> Groups:
    """Build conforming solids. `rim_size` is the element size on outlines that nearly meet."""
    occ, implants, top, tip = cad.occ, jaw.implants, BAR_BOTTOM + jaw.bar_height, jaw.bar_angles[1]
    bar_radii = ARCH_RADIUS - jaw.bar_width / 2, ARCH_RADIUS + jaw.bar_width / 2
    bodies = [
        _sector(occ, BONE_RADII, BONE_ANGLES, BONE_HEIGHTS),
        _sector(
            occ, (BONE_RADII[0] + jaw.wall, BONE_RADII[1] - jaw.wall), BONE_ANGLES, (jaw.cortex, CREST - jaw.cortex)
        ),
        _sector(occ, bar_radii, jaw.bar_angles, (BAR_BOTTOM, top)),
    ]
    bodies += [_sector_face(occ, bar_radii, (tip - LOAD_ARC, tip), top)] if jaw.patch else []
    bodies += [body for implant in implants for body in _implant(occ, implant)]
    close = [implant for implant in implants if _outlines_are_close(implant)]
    marks = [(0, occ.addPoint(*point)) for implant in close for point in _quadrant_points(implant)]
    _, (bone, core, bar_pieces, *pieces) = occ.fragment(bodies + marks, [])
    occ.synchronize()
    for implant in close:
        _pair_outline_nodes(cad, implant, rim_size)
    metal = {piece for body in pieces for piece in body if piece[0] == 3}
    edges = set(cad.getBoundary(cad.getBoundary(sorted(metal), False, False), False, False))
    faces = cad.getEntities(2)
    corners = [
        np.array([cad.getValue(*point, []) for point in cad.getBoundary([face], False, recursive=True)])
        for face in faces
    ]
    return {
        "CORTICAL": sorted(set(bone) - set(core) - metal),
        "TRABECULAR": sorted(set(core) - metal),
        "IMPLANTS": sorted(metal),
        "BAR": bar_pieces,
        "IMPLANT_RIMS": sorted(curve for curve in edges if cad.getType(*curve) != "Line"),
        "POSTERIOR_SUPPORTS": [
            face
            for face, points in zip(faces, corners, strict=True)
            if points[:, 2].max() < BAR_BOTTOM and any(_all_at(angle_of(points), end) for end in BONE_ANGLES)
        ],
        "BAR_TOP": [face for face, points in zip(faces, corners, strict=True) if _all_at(points[:, 2], top)],
    }


def _all_at(values: np.ndarray, target: float) -> bool:
    return bool(np.abs(values - target).max() < 1e-6)


def _sector_face(occ: Any, radii: Sequence[float], angles: Sequence[float], z: float) -> Entity:
    wide = angles[1] - angles[0] > 170  # an arc about a centre always goes the short way round
    guides = (
        [occ.addPoint(*polar(radius, sum(angles) / 2, z)) for radius in radii] if wide else [occ.addPoint(0, 0, z)] * 2
    )
    (a, b), (d, c) = ([occ.addPoint(*polar(radius, angle, z)) for radius in radii] for angle in angles)
    arc = partial(occ.addCircleArc, center=not wide)
    sides = [occ.addLine(a, b), arc(b, guides[1], c), occ.addLine(c, d), arc(d, guides[0], a)]
    occ.remove([(0, guide) for guide in set(guides)])
    return 2, occ.addPlaneSurface([occ.addCurveLoop(sides)])


def _sector(occ: Any, radii: Sequence[float], angles: Sequence[float], heights: Sequence[float]) -> Entity:
    return occ.extrude([_sector_face(occ, radii, angles, heights[0])], 0, 0, heights[1] - heights[0])[1]


def _implant(occ: Any, implant: Implant) -> list[Entity]:
    """The implant and its abutment, built about the origin with x across the arch, then put in place."""
    extra = (implant.radius * tan(radians(abs(implant.tilt))) + 1) if implant.tilt else 0.0
    body = [(3, occ.addCylinder(0, 0, -implant.length, 0, 0, implant.length + extra, implant.radius))]
    if implant.tilt:
        occ.rotate(body, 0, 0, 0, 1, 0, 0, -radians(implant.tilt))
        body, _ = occ.cut(body, [(3, occ.addBox(-50, -50, 0, 100, 100, 50))])
    if _outlines_are_same(implant):
        faces = [(2, face) for face in occ.getSurfaceLoops(body[0][1])[1][0]]
        top = max(faces, key=lambda face: occ.getCenterOfMass(*face)[2])
        body.append(occ.extrude([top], 0, 0, ABUTMENT_HEIGHT)[1])
    else:
        body.append((3, occ.addCylinder(0, 0, 0, 0, 0, ABUTMENT_HEIGHT, implant.abutment_radius)))
    occ.rotate(body, 0, 0, 0, *UP, radians(implant.angle))
    occ.translate(body, *implant.pivot)
    return body


def _outlines_are_same(implant: Implant) -> bool:
    return all(abs(axis - implant.abutment_radius) < SAME_OUTLINE for axis in implant.outline)


def _outlines_are_close(implant: Implant) -> bool:
    across, along = implant.outline
    return across - CLOSE_OUTLINE < ABUTMENT_RADIUS < along + CLOSE_OUTLINE and not _outlines_are_same(implant)


def _quadrant_points(implant: Implant) -> list[np.ndarray]:
    """The ends of both outlines' axes. Cut there, each arc of one outline has a partner on the other."""
    return [
        implant.pivot + polar(radius, implant.angle + 90 * quadrant, 0)
        for quadrant in range(4)
        for radius in {implant.outline[quadrant % 2], implant.abutment_radius}
    ]


def _pair_outline_nodes(cad: Any, implant: Implant, size: float) -> None:
    for curve in cad.getEntities(1):
        ends = np.array([cad.getValue(*point, []) for point in cad.getBoundary([curve], False)]) - implant.pivot
        lengths = np.linalg.norm(ends, axis=1)
        if _all_at(ends[:, 2], 0) and lengths.max() < max(*implant.outline, implant.abutment_radius) + 1e-6:
            turn = np.arccos(np.clip(ends[0] @ ends[1] / lengths.prod(), -1, 1))
            per_quadrant = ceil(ABUTMENT_RADIUS * pi / 2 / size)
            cad.mesh.setTransfiniteCurve(curve[1], 1 + ceil(per_quadrant * turn / (pi / 2) - 1e-3))
