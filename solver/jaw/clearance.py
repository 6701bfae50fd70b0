"""Whether a layout of implants can be built."""

from itertools import combinations

import numpy as np

from .geometry import ABUTMENT_RADIUS, BONE_ANGLES, BONE_RADII, CREST, Implant, Jaw, angle_of, arc, polar

CLEARANCE = 0.3
"""mm of bone between implants, and around them. Less would mesh as slivers."""


def fault(jaw: Jaw) -> str:
    """Why the jaw cannot be built, or nothing."""
    skins = [_skin(implant) for implant in jaw.implants]
    for number, (implant, skin) in enumerate(zip(jaw.implants, skins, strict=True), start=1):
        radii, angles = np.hypot(*skin[:, :2].T), angle_of(skin)
        if not (
            _within(radii, BONE_RADII, CLEARANCE)
            and _within(angles, BONE_ANGLES, arc(CLEARANCE))
            and _within(np.array(implant.angle), BONE_ANGLES, arc(ABUTMENT_RADIUS + CLEARANCE))
            and _within(skin[-_AROUND:, 2], (0, CREST), CLEARANCE)
        ):
            return f"implant {number} leaves the bone"
        if not _within(np.array(implant.angle), jaw.bar_angles, arc(ABUTMENT_RADIUS + 0.2)):
            return f"the bar does not cover implant {number}"
    for (a, one), (b, other) in combinations(enumerate(jaw.implants), 2):
        if other.angle < one.angle:
            return f"implants {a + 1} and {b + 1} are not numbered from left to right"
        heads = np.linalg.norm(one.pivot - other.pivot) - sum(
            max(ABUTMENT_RADIUS, *both.outline) for both in (one, other)
        )
        if min(heads, one.distance(skins[b]).min(), other.distance(skins[a]).min()) < CLEARANCE:
            return f"implants {a + 1} and {b + 1} collide"
    return ""


_AROUND, _ALONG = 36, 16


def _skin(implant: Implant) -> np.ndarray:
    """Points on its side, from its outline at the crest to, last, the rim of its apex."""
    across, turns = polar(1, implant.angle, 0), np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)[:, None]
    circle = implant.radius * (np.cos(turns) * across + np.sin(turns) * np.cross(implant.axis, across))
    outline = implant.pivot + circle - implant.axis * circle[:, 2:] / implant.axis[2]
    return np.linspace(outline, implant.apex + circle, _ALONG).reshape(-1, 3)


def _within(values: np.ndarray, limits: tuple[float, float], margin: float) -> bool:
    return bool(limits[0] + margin <= values.min() and values.max() <= limits[1] - margin)
