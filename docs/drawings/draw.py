"""Draw the built-in models for the manual. `python docs/drawings/draw.py` writes the PNG files beside this script.

Each drawing shows a model at its default parameters, which are read from the model. The dimensions that no parameter
changes are repeated below from the geometry code. Lengths are in mm, and angles are in degrees.

A point in a drawing is a complex number, so that turning and shifting it are a product and a sum. The names of
parameters are set in blue monospace.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from osseo.solver import models

# The jaw of all-on-4 and full-arch. A position is an angle along the arch from the midline, which points along -y.
MIDLINE = 270
ARCH_RADIUS, INNER_RADIUS, OUTER_RADIUS = 32, 24, 38
BONE_END = 65
CREST, BAR_BOTTOM = 25, 30
ABUTMENT_RADIUS = 2.25
LOAD_ARC = 4
WALL_SHARE = 0.75
MM_PER_DEGREE = np.radians(ARCH_RADIUS)
ALL_ON_4_POSITIONS, ALL_ON_4_BAR_START = (-40, -10, 10, 40), -45

# The hip stem.
CLAMP_RADIUS, SHAFT_RADIUS, HEAD_RADIUS = 6.5, 8.5, 6.5
BEND_RADIUS, BEND, NECK = 20, 45, 42
FRONTAL, SAGITTAL = 10, 9
HEIGHT_ALONG_LOAD = 90
CORE_BELOW_TOP = 6

CORTICAL, TRABECULAR, METAL, BAR, CORE = "#e8dcc0", "#f3c9bf", "#aab3bd", "#cfe3f3", "#f1e4b3"
INK, PARAMETER, LOAD = "#333333", "#0b4fa8", "#c62828"

Alignment = Literal["left", "center", "right"]


def defaults(model: str) -> dict[str, float]:
    """Return the numeric defaults of a built-in model."""
    parameters = models.get(model).parameters
    return {parameter.name: parameter.default for parameter in parameters if isinstance(parameter.default, float)}


def turn(degrees: ArrayLike) -> np.ndarray:
    """Return the unit vector at an angle, anticlockwise from the drawing's horizontal."""
    return np.exp(1j * np.radians(degrees))


def arc(radius: float, start: float, end: float) -> np.ndarray:
    """Return points along a circular arc about the origin."""
    return radius * turn(np.linspace(start, end, 80))


def rectangle(corner: complex, opposite: complex) -> list[complex]:
    """Return the four corners of an upright rectangle."""
    return [corner, complex(opposite.real, corner.imag), opposite, complex(corner.real, opposite.imag)]


def fill(axes: Axes, outline: ArrayLike, colour: str) -> None:
    """Draw a filled shape with a thin outline."""
    axes.fill(np.real(outline), np.imag(outline), facecolor=colour, edgecolor=INK, linewidth=0.7)


def guide(axes: Axes, points: ArrayLike) -> None:
    """Draw a dashed construction line."""
    axes.plot(np.real(points), np.imag(points), color=INK, linewidth=0.6, linestyle=(0, (5, 3)))


def note(axes: Axes, at: complex, text: str, align: Alignment = "center", colour: str = INK) -> None:
    """Write a label in plain words."""
    axes.text(at.real, at.imag, text, ha=align, va="center", color=colour)


def name(axes: Axes, at: complex, text: str, align: Alignment = "center") -> None:
    """Write the name of a parameter."""
    axes.text(at.real, at.imag, text, ha=align, va="center", color=PARAMETER, family="monospace")


def leader(axes: Axes, start: complex, end: complex) -> None:
    """Draw a thin line from a label to what it names."""
    axes.plot([start.real, end.real], [start.imag, end.imag], color=INK, linewidth=0.5)


def arrow(axes: Axes, tail: complex, tip: complex, colour: str = INK, width: float = 0.9) -> None:
    """Draw an arrow, whose head keeps its size on the page."""
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": width, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (tip.real, tip.imag), (tail.real, tail.imag), arrowprops=style, annotation_clip=False)


def dimension(axes: Axes, points: ArrayLike, colour: str = PARAMETER) -> None:
    """Draw a straight or curved dimension line, with a tick across each end."""
    line = np.asarray(points)
    axes.plot(line.real, line.imag, color=colour, linewidth=1.2)
    for end, neighbour in ((line[0], line[1]), (line[-1], line[-2])):
        tick = (2, 0, np.angle(end - neighbour, deg=True))
        axes.plot(end.real, end.imag, marker=tick, markersize=6, color=colour)


def fixed_face(axes: Axes, start: complex, end: complex) -> None:
    """Mark a fixed face by hatching on the right of the way from `start` to `end`."""
    outwards = -1j * (end - start) / abs(end - start)
    strip = np.array([start, end, end + 1.8 * outwards, start + 1.8 * outwards])
    axes.fill(strip.real, strip.imag, facecolor="none", edgecolor=INK, hatch="//////", linewidth=0)
    axes.plot([start.real, end.real], [start.imag, end.imag], color=INK, linewidth=1.8, zorder=1)


def coordinate_axes(axes: Axes, origin: complex, horizontal: str, vertical: str) -> None:
    """Draw and name the two coordinate axes that lie in the drawing's plane."""
    for direction, label in ((1, horizontal), (1j, vertical)):
        arrow(axes, origin, origin + 7 * direction)
        note(axes, origin + 8.8 * direction, label)


def frame(axes: Axes, title: str, corner: complex, opposite: complex) -> None:
    """Give a panel its title and its extent, at equal scales."""
    axes.set(xlim=(corner.real, opposite.real), ylim=(corner.imag, opposite.imag), aspect="equal", anchor="N")
    axes.set_title(title, fontweight="bold", fontsize=10)
    axes.set_axis_off()


def on_arch(position: float, radius: float = ARCH_RADIUS) -> complex:
    """Return the point at a position along the arch, as seen from above."""
    return complex(radius * turn(MIDLINE + position))


def arch_band(inner: float, outer: float, start: float, end: float) -> np.ndarray:
    """Return the outline of the sector of a ring between two positions."""
    return np.concatenate([arc(inner, MIDLINE + start, MIDLINE + end), arc(outer, MIDLINE + end, MIDLINE + start)])


def jaw_from_above(
    axes: Axes, positions: Sequence[float], bar_ends: tuple[float, float], load_positions: Sequence[float]
) -> None:
    """Draw the bone, the bar, the numbered abutments, the load patches and the supports in the x-y plane."""
    half_width = defaults("full-arch")["bar_width"] / 2
    bar_radii = ARCH_RADIUS - half_width, ARCH_RADIUS + half_width
    fill(axes, arch_band(INNER_RADIUS, OUTER_RADIUS, -BONE_END, BONE_END), CORTICAL)
    fixed_face(axes, on_arch(-BONE_END, INNER_RADIUS), on_arch(-BONE_END, OUTER_RADIUS))
    fixed_face(axes, on_arch(BONE_END, OUTER_RADIUS), on_arch(BONE_END, INNER_RADIUS))
    fill(axes, arch_band(*bar_radii, *bar_ends), BAR)
    for position in load_positions:
        fill(axes, arch_band(*bar_radii, position - LOAD_ARC / 2, position + LOAD_ARC / 2), LOAD)
    for number, position in enumerate(positions, start=1):
        fill(axes, on_arch(position) + arc(ABUTMENT_RADIUS, 0, 360), METAL)
        note(axes, on_arch(position), str(number))
    coordinate_axes(axes, 0j, "x", "y")
    guide(axes, [0, on_arch(0, 48)])
    note(axes, on_arch(-BONE_END - 9, 33), "fixed")
    frame(axes, "From above", -52 - 53j, 52 + 11j)


def head_of(position: float) -> complex:
    """Return where an implant meets the crest, in the section along the arch."""
    return complex(position * MM_PER_DEGREE, CREST)


def implant_in_section(axes: Axes, head: complex, tilt: float, diameter: float, length: float) -> None:
    """Draw an implant and its abutment. A positive tilt turns the apex to the left of the drawing."""
    apex = head + length * turn(-90 - tilt)
    across = diameter / 2 * turn(-tilt)
    at_crest = diameter / 2 / np.cos(np.radians(tilt))
    fill(axes, [head - at_crest, apex - across, apex + across, head + at_crest], METAL)
    fill(axes, rectangle(head - ABUTMENT_RADIUS, complex(head.real + ABUTMENT_RADIUS, BAR_BOTTOM)), METAL)


def jaw_along_arch(
    axes: Axes, model: str, positions: Sequence[float], tilts: Sequence[float], bar_ends: tuple[float, float]
) -> None:
    """Draw the section at the implants' radius, unrolled, with the dimensions that both dental models have."""
    values, jaw = defaults(model), defaults("full-arch")  # all-on-4 fixes the bar and the cortex at these defaults
    diameter, length, tilt = values["implant_diameter"], values["implant_length"], values["distal_tilt"]
    end, cortex, top = BONE_END * MM_PER_DEGREE, jaw["cortical_thickness"], BAR_BOTTOM + jaw["bar_height"]
    left_tip, right_tip = np.multiply(bar_ends, MM_PER_DEGREE)
    fill(axes, rectangle(complex(-end, 0), complex(end, CREST)), CORTICAL)
    fill(axes, rectangle(complex(-end, cortex), complex(end, CREST - cortex)), TRABECULAR)
    fill(axes, rectangle(complex(left_tip, BAR_BOTTOM), complex(right_tip, top)), BAR)
    fixed_face(axes, complex(-end, CREST), complex(-end, 0))
    fixed_face(axes, complex(end, 0), complex(end, CREST))
    for number, (position, own_tilt) in enumerate(zip(positions, tilts, strict=True), start=1):
        implant_in_section(axes, head_of(position), own_tilt, diameter, length)
        note(axes, head_of(position) + 2.5j, str(number))

    upright, distal = head_of(positions[1]), head_of(positions[-1])
    dimension(axes, upright - (length + 1.5) * 1j + np.array([-diameter, diameter]) / 2)
    name(axes, upright - 2 - (length + 3.8) * 1j, "implant_diameter")
    beside_third = head_of(positions[2]) - diameter / 2 - 1.3
    dimension(axes, [beside_third, beside_third - length * 1j])
    leader(axes, beside_third - length * 1j, beside_third + 2.5 - 19.5j)
    name(axes, beside_third + 1 - 20.7j, "implant_length")
    guide(axes, [distal - 17j, distal, distal + 17 * turn(-90 - tilt)])
    dimension(axes, distal + arc(15, -90 - tilt, -90))
    name(axes, distal - 1 - 19j, "distal_tilt")
    guide(axes, [distal + 4.5j, complex(distal.real, top + 3)])
    dimension(axes, np.array([distal.real, right_tip]) + (top + 2.5) * 1j)
    name(axes, complex(right_tip - 4, top + 5), "cantilever_length", "right")

    patch = LOAD_ARC * MM_PER_DEGREE
    fill(axes, rectangle(complex(right_tip - patch, top - 0.5), complex(right_tip, top + 0.3)), LOAD)
    # The arrow is the force's projection onto the section, whose horizontal is the arch's tangent at the patch.
    angle, from_tangent = np.radians([values["load_angle"], values["load_azimuth"] - bar_ends[1] + LOAD_ARC / 2])
    force = complex(np.sin(angle) * np.cos(from_tangent), -np.cos(angle))
    loaded = complex(right_tip - patch / 2, top + 0.3)
    arrow(axes, loaded - 9 * force, loaded, LOAD, 1.8)
    name(axes, loaded - 10.5 * force, "load")
    note(axes, complex(0, BAR_BOTTOM + 2), "bar")
    note(axes, complex(-end + 2, 4.5), "trabecular bone", "left")
    note(axes, complex(-end + 2, -2.2), "cortical bone", "left")
    leader(axes, complex(-end + 8, -1), complex(-end + 9, 1))
    note(axes, complex(end + 1, -2.2), "fixed")
    frame(axes, f"Along the arch, unrolled at radius {ARCH_RADIUS}", -42 - 5j, 42 + 47j)


def jaw_across_arch(axes: Axes, with_parameters: bool) -> None:
    """Draw the radial section through an upright implant. Its dimensions are parameters only in full-arch."""
    jaw = defaults("full-arch")
    cortex, width, height = jaw["cortical_thickness"], jaw["bar_width"], jaw["bar_height"]
    wall, top, bar_side = WALL_SHARE * cortex, BAR_BOTTOM + height, ARCH_RADIUS + width / 2
    fill(axes, rectangle(complex(INNER_RADIUS, 0), complex(OUTER_RADIUS, CREST)), CORTICAL)
    fill(
        axes, rectangle(complex(INNER_RADIUS + wall, cortex), complex(OUTER_RADIUS - wall, CREST - cortex)), TRABECULAR
    )
    fill(axes, rectangle(complex(bar_side - width, BAR_BOTTOM), complex(bar_side, top)), BAR)
    implant_in_section(axes, complex(ARCH_RADIUS, CREST), 0, jaw["implant_diameter"], jaw["implant_length"])
    dimensions = {
        "bar_width": (complex(bar_side - width, top + 1.5), complex(bar_side, top + 1.5)),
        "bar_height": (complex(bar_side + 1.5, BAR_BOTTOM), complex(bar_side + 1.5, top)),
        "cortical_thickness": (complex(OUTER_RADIUS + 1.2, CREST - cortex), complex(OUTER_RADIUS + 1.2, CREST)),
        "wall_thickness": (complex(OUTER_RADIUS - wall, 8), complex(OUTER_RADIUS, 8)),
    }
    for parameter, (start, end) in dimensions.items():
        label_at = complex(end.real + 1.3, (start + end).imag / 2)
        if with_parameters:
            dimension(axes, [start, end])
            name(axes, label_at, parameter, "left")
        else:
            dimension(axes, [start, end], INK)
            note(axes, label_at, f"{abs(end - start):g} mm", "left")
    note(axes, complex(INNER_RADIUS, -2.2), f"radius {INNER_RADIUS}")
    note(axes, complex(OUTER_RADIUS, -2.2), f"radius {OUTER_RADIUS}")
    note(axes, complex(INNER_RADIUS - 1, CREST), f"crest, z = {CREST}", "right")
    note(axes, complex(INNER_RADIUS - 1, 0.5), "z = 0", "right")
    note(axes, complex(ARCH_RADIUS - 3.5, CREST + 3), "abutment", "right")
    frame(axes, "Across the arch", 8 - 5j, 66 + 47j)


def load_direction(axes: Axes, model: str) -> None:
    """Draw the two angles of the bite force: the azimuth from above, and the angle in the force's vertical plane."""
    values = defaults(model)
    azimuth, angle = values["load_azimuth"], values["load_angle"]
    above, beside = 6 + 37j, 8 + 19j
    note(axes, above + 17j, "seen from above", "left")
    arrow(axes, above, above + 12)
    note(axes, above + 14, "x")
    arrow(axes, above, above + 13 * turn(azimuth), LOAD, 1.8)
    dimension(axes, above + arc(7, 0, azimuth))
    name(axes, above + 7 + 7j, "load_azimuth", "left")
    note(axes, above + 1.5 + 11.5j, "horizontal part", "left", LOAD)
    note(axes, complex(above.real, beside.imag + 5), "in its vertical plane", "left")
    guide(axes, [beside, beside - 21j])
    note(axes, beside - 23j, "−z")
    arrow(axes, beside, beside + 21 * turn(-90 + angle), LOAD, 1.8)
    dimension(axes, beside + arc(14, -90, -90 + angle))
    name(axes, beside + 6 - 13j, "load_angle", "left")
    frame(axes, "Direction of the force", -6 - 7j, 48 + 57j)


def dental_figure() -> tuple[Figure, np.ndarray]:
    """Return a figure and its panels: from above, the force, along the arch and across it."""
    figure, panels = plt.subplots(2, 2, figsize=(10, 8.4), width_ratios=(84, 58), layout="constrained")
    return figure, panels.ravel()


def draw_all_on_4() -> Figure:
    """Draw the all-on-4 model."""
    values = defaults("all-on-4")
    distal = ALL_ON_4_POSITIONS[-1]
    tip = distal + values["cantilever_length"] / MM_PER_DEGREE
    figure, (above, force, along, across) = dental_figure()

    jaw_from_above(above, ALL_ON_4_POSITIONS, (ALL_ON_4_BAR_START, tip), [tip - LOAD_ARC / 2])
    for position in (-BONE_END, *ALL_ON_4_POSITIONS, BONE_END):
        note(above, on_arch(position, 19.5), f"{MIDLINE + position}°")
    for position in (distal, tip):
        guide(above, [on_arch(position, 35), on_arch(position, 42)])
    dimension(above, arc(41, MIDLINE + distal, MIDLINE + tip))
    name(above, on_arch(distal, 45) - 1, "cantilever_length", "left")
    note(above, on_arch(distal, 45) - 1 - 3.2j, f"(measured at radius {ARCH_RADIUS})", "left")
    note(above, on_arch(tip, 32) + 2 + 8j, "load patch", colour=LOAD)
    leader(above, on_arch(tip - 1, 32), on_arch(tip, 32) + 2 + 6.3j)
    note(above, on_arch(0, 50.5), f"midline, {MIDLINE}°")

    load_direction(force, "all-on-4")
    tilts = (0, 0, 0, values["distal_tilt"])
    jaw_along_arch(along, "all-on-4", ALL_ON_4_POSITIONS, tilts, (ALL_ON_4_BAR_START, tip))
    jaw_across_arch(across, with_parameters=False)
    return figure


def draw_full_arch() -> Figure:
    """Draw the full-arch model, with the patches of its first three load cases."""
    values = defaults("full-arch")
    spread, tilt = values["spread"], values["distal_tilt"]
    positions = np.linspace(-spread, spread, int(values["implants"])).tolist()
    tip = spread + values["cantilever_length"] / MM_PER_DEGREE
    figure, (above, force, along, across) = dental_figure()

    jaw_from_above(above, positions, (-tip, tip), [tip - LOAD_ARC / 2, -tip + LOAD_ARC / 2, 0])
    angles = {"spread": (spread, 21), "bar_reach": (tip, 12), "position_2": (positions[1], 21)}
    for position, radius in angles.values():
        guide(above, [0, on_arch(position, 29.5)])
        dimension(above, arc(radius, MIDLINE, MIDLINE + position))
    name(above, 1 - 17j, "spread", "left")
    name(above, 12 - 4j, "bar_reach", "left")
    name(above, -4 - 9j, "position_2", "right")
    leader(above, -7 - 10.7j, on_arch(positions[1] / 2, 21))
    note(above, -4 - 6j, "(negative)", "right")
    for side, parameter in ((-1, "cantilever_left"), (1, "cantilever_right")):
        for position in (spread, tip):
            guide(above, [on_arch(side * position, 35), on_arch(side * position, 42)])
        dimension(above, arc(41, MIDLINE + side * spread, MIDLINE + side * tip))
        name(above, complex(side * 39, -35), parameter)
    for number, position in ((1, tip - LOAD_ARC / 2), (2, -tip + LOAD_ARC / 2)):
        label_at = complex(np.sign(position) * 46, -13)
        leader(above, on_arch(position, 34), label_at - 1.9j)
        note(above, label_at, f"load case {number}", colour=LOAD)
    leader(above, on_arch(1, 34), 6 - 41j)
    note(above, 6.5 - 42j, "load case 3", "left", LOAD)
    note(above, on_arch(0, 50.5), "midline, position 0")

    load_direction(force, "full-arch")
    tilts = (-tilt, *[0] * (len(positions) - 2), tilt)
    jaw_along_arch(along, "full-arch", positions, tilts, (-tip, tip))
    jaw_across_arch(across, with_parameters=True)
    return figure


def stem_dimensions() -> tuple[float, complex]:
    """Return the length of the shaft, and the centre of the head in the x-z plane."""
    from_shaft_top = BEND_RADIUS * (1 - turn(-BEND)) + NECK * turn(90 - BEND)
    upwards = np.array([np.tan(np.radians(FRONTAL)), np.tan(np.radians(SAGITTAL)), 1])
    upwards /= np.linalg.norm(upwards)
    head_height = (HEIGHT_ALONG_LOAD - from_shaft_top.real * upwards[0]) / upwards[2]
    return head_height - from_shaft_top.imag, complex(from_shaft_top.real, head_height)


def tapered(lower_radius: float, upper_radius: float, height: float) -> list[complex]:
    """Return the section of a cone that stands on the clamp."""
    return [-lower_radius, lower_radius, complex(upper_radius, height), complex(-upper_radius, height)]


def stem_core_and_load(axes: Axes, head: complex, angle: float, horizontal: str) -> None:
    """Draw what both views of the stem have: the core, the clamp, the axes, and the force at its angle to z."""
    thickness, (shaft, _) = defaults("hip-stem")["layer_thickness"], stem_dimensions()
    core_end = shaft - CORE_BELOW_TOP
    radius_there = np.interp(core_end, [0, shaft], [CLAMP_RADIUS, SHAFT_RADIUS])
    fill(axes, tapered(CLAMP_RADIUS - thickness, radius_there - thickness, core_end), CORE)
    fixed_face(axes, complex(-CLAMP_RADIUS), complex(CLAMP_RADIUS))
    note(axes, -4.5j, "fixed")
    coordinate_axes(axes, -26 - 6j, horizontal, "z")
    guide(axes, [head, head + 22j])
    arrow(axes, head + 22 * turn(90 - angle), head, LOAD, 1.8)
    dimension(axes, head + arc(18, 90 - angle, 90), INK)
    note(axes, head - 1.5 + 18j, f"{angle}°", "right")
    name(axes, head + 24.5 * turn(90 - angle) + 2, "load")


def draw_hip_stem() -> Figure:
    """Draw the hip-stem model."""
    thickness, (shaft, head) = defaults("hip-stem")["layer_thickness"], stem_dimensions()
    figure, (front, side, section) = plt.subplots(
        1, 3, figsize=(10, 6), width_ratios=(96, 50, 56), layout="constrained"
    )

    bend_centre, across_neck = complex(BEND_RADIUS, shaft), HEAD_RADIUS * turn(-BEND)
    inner_bend = bend_centre + arc(BEND_RADIUS - SHAFT_RADIUS, 180, 180 - BEND)
    outer_bend = bend_centre + arc(BEND_RADIUS + SHAFT_RADIUS, 180 - BEND, 180)
    fill(front, [-CLAMP_RADIUS, CLAMP_RADIUS, *inner_bend, head + across_neck, head - across_neck, *outer_bend], METAL)
    stem_core_and_load(front, head, FRONTAL, "x")
    guide(front, [0, *(bend_centre + arc(BEND_RADIUS, 180, 180 - BEND)), head])
    guide(front, [complex(0, shaft), complex(0, head.imag + 9)])
    dimension(front, np.array([0, head.real]) + (head.imag + 8) * 1j, INK)
    note(front, complex(head.real / 2, head.imag + 10.5), f"{head.real:.0f} mm")
    dimension(front, [-12, complex(-12, shaft)], INK)
    note(front, complex(-13.5, shaft / 2 + 4), f"shaft,\n{shaft:.0f} mm", "right")
    leader(front, head, head + 7 - 1j)
    note(front, head + 8 - 1j, "centre of\nthe head", "left")
    note(front, 30 + 62j, f"dense neck, bent by {BEND}°", "left")
    leader(front, 3 + 28j, 14 + 28j)
    note(front, 15 + 28j, "porous core", "left")
    leader(front, 6.7 + 14j, 14 + 14j)
    note(front, 15 + 14j, "dense layer", "left")
    frame(front, "Frontal section", -28 - 8j, 68 + 114j)

    fill(side, tapered(CLAMP_RADIUS, SHAFT_RADIUS, shaft), METAL)
    neck_start = shaft + BEND_RADIUS * np.sin(np.radians(BEND))
    half_neck = np.array(
        [complex(SHAFT_RADIUS, shaft), complex(SHAFT_RADIUS, neck_start), HEAD_RADIUS + 1j * head.imag]
    )
    fill(side, [*half_neck, *-half_neck[::-1].conj()], METAL)
    end_face = arc(HEAD_RADIUS, 0, 360)
    fill(side, end_face.real + 1j * (head.imag + end_face.imag * np.sin(np.radians(BEND))), METAL)
    stem_core_and_load(side, 1j * head.imag, SAGITTAL, "y")
    frame(side, "From +x, shaft cut open", -28 - 8j, 22 + 114j)

    radius = (CLAMP_RADIUS + SHAFT_RADIUS) / 2
    fill(section, arc(radius, 0, 360), METAL)
    fill(section, arc(radius - thickness, 0, 360), CORE)
    dimension(section, [(radius - thickness) * 1j, radius * 1j])
    name(section, (radius + 1.2) * 1j, "layer_thickness")
    note(section, 0.7j, "core")
    name(section, -0.7j, "porosity")
    leader(section, -(radius - thickness / 2) * 1j, -(radius + 1) * 1j)
    note(section, -(radius + 1.8) * 1j, "dense metal")
    name(section, -(radius + 4.3) * 1j, "dense_modulus\nyield_strength\nendurance_limit")
    frame(section, "Across the shaft, enlarged", -10 - 16j, 10 + 12j)
    return figure


def main() -> None:
    """Write one PNG file for each built-in model."""
    plt.rcParams.update({"font.size": 9, "hatch.linewidth": 0.5})
    drawings = {"all-on-4": draw_all_on_4, "full-arch": draw_full_arch, "hip-stem": draw_hip_stem}
    for model, draw in drawings.items():
        draw().savefig(Path(__file__).with_name(f"{model}.png"), dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    main()
