"""Checking, before anything is meshed, whether a layout of implants can be built."""

from itertools import combinations

import numpy as np

from .geometry import ABUTMENT_RADIUS, BONE_ANGLES, BONE_RADII, CREST, Implant, Jaw, angle_of, arc_angle, polar

CLEARANCE = 0.3
"""The least bone between implants and around them, in mm. Less would mesh as slivers."""
BAR_OVERHANG = 0.2
"""The least length by which the bar must reach past an abutment, in mm."""

_POINTS_AROUND = 36
_POINTS_ALONG = 16


def layout_fault(jaw: Jaw) -> str:
    """Return why the jaw cannot be built, or an empty text if it can."""
    surfaces = {implant: _surface_points(implant) for implant in jaw.implants}
    numbered = list(enumerate(jaw.implants, start=1))
    for number, implant in numbered:
        if not _is_in_bone(implant, surfaces[implant]):
            return f"implant {number} leaves the bone"
        if not _within(implant.angle, jaw.bar_angles, arc_angle(ABUTMENT_RADIUS + BAR_OVERHANG)):
            return f"the bar does not cover implant {number}"
    for (left_number, left), (right_number, right) in combinations(numbered, 2):
        if right.angle < left.angle:
            return f"implants {left_number} and {right_number} are not numbered from left to right"
        gap_at_crest = np.linalg.norm(left.pivot - right.pivot) - (_head_radius(left) + _head_radius(right))
        gap_in_bone = min(left.distance(surfaces[right]).min(), right.distance(surfaces[left]).min())
        if min(gap_at_crest, gap_in_bone) < CLEARANCE:
            return f"implants {left_number} and {right_number} collide"
    return ""


def _is_in_bone(implant: Implant, surface: np.ndarray) -> bool:
    apex_rim = surface[-_POINTS_AROUND:]
    return (
        _within(np.hypot(surface[:, 0], surface[:, 1]), BONE_RADII, CLEARANCE)
        and _within(angle_of(surface), BONE_ANGLES, arc_angle(CLEARANCE))
        and _within(implant.angle, BONE_ANGLES, arc_angle(ABUTMENT_RADIUS + CLEARANCE))
        and _within(apex_rim[:, 2], (0, CREST), CLEARANCE)
    )


def _head_radius(implant: Implant) -> float:
    """Return the radius of the circle at the crest that holds both the implant and its abutment."""
    return max(ABUTMENT_RADIUS, *implant.outline)


def _surface_points(implant: Implant) -> np.ndarray:
    """Return points on the implant's side, (points, 3), in rings from its outline at the crest to its apex."""
    across = polar(1, implant.angle, 0)
    turns = np.linspace(0, 2 * np.pi, _POINTS_AROUND, endpoint=False)[:, None]
    circle = implant.radius * (np.cos(turns) * across + np.sin(turns) * np.cross(implant.axis, across))
    outline = implant.pivot + circle - implant.axis * circle[:, 2:] / implant.axis[2]
    return np.linspace(outline, implant.apex + circle, _POINTS_ALONG).reshape(-1, 3)


def _within(values: np.ndarray | float, limits: tuple[float, float], margin: float) -> bool:
    low, high = limits
    return bool(low + margin <= np.min(values) and np.max(values) <= high - margin)
