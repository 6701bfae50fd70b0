"""A representative tapered hip stem with a dense layer on a porous core, held and loaded as in a fatigue test.

The shaft stands along z on its clamped section, bends by 45° towards x, and ends at the head's centre. Lengths are
in mm. The mesh is that of a straight rod, mapped onto the stem, so it needs no Gmsh.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil, pi, radians, tan
from typing import TYPE_CHECKING

import numpy as np

from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.mesh.data import Mesh, MeshRecord
from osseo.solver.model import Measured, Output, Parameter, Parameters
from osseo.solver.problem import Load, Material, Support
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

BEND = pi / 4
BEND_RADIUS = 20.0
NECK = 42.0
"""The length of the straight part from the bend to the head's centre."""
_LEAN = np.array([tan(radians(10)), tan(radians(9)), 1])
VERTICAL = _LEAN / np.linalg.norm(_LEAN)
"""The test's vertical, along which the load acts: 10° frontal and 9° sagittal from the shaft."""
FREE_HEIGHT = 90.0
"""The height of the head's centre above the clamp, along that vertical."""
_ALONG_BEND = BEND_RADIUS * np.array([1 - np.cos(BEND), 0, np.sin(BEND)])
_ALONG_NECK = NECK * np.array([np.sin(BEND), 0, np.cos(BEND)])
SHAFT = float((FREE_HEIGHT - (_ALONG_BEND + _ALONG_NECK) @ VERTICAL) / VERTICAL[2])
"""The length of the straight part from the clamp to the bend."""
LENGTH = SHAFT + BEND_RADIUS * BEND + NECK
"""The length of the whole centre line."""
RADII = {0.0: 6.5, SHAFT: 8.5, LENGTH - NECK: 8.5, LENGTH: 6.5}
"""The stem's radius by the length along its centre line. It is linear in between."""
FROM_CLAMP, FROM_JOINT = 8.0, 6.0
"""Stress is read at least this far from the clamp and from the core's end, where it is singular."""
CORE_END = SHAFT - FROM_JOINT
THINNEST_LAYER = 0.02
"""In a thinner layer, rounding errors alone would exceed the check on the residual."""
LOAD_RATIO = 300 / 2300
"""The least load of a fatigue cycle over the greatest."""
POISSON = 0.3
CORE_ALLOWABLE = {90: 13.3, 77: 32.1, 63: 64.2, 47: 110.9, 30: 192.3, 18: 276.6}
"""The core's allowable peak stress in MPa, by its porosity in percent. It is the safety factor times the core's stress
in the paper's Table 1, and so includes Soderberg's criterion."""

_CORE_SHARE = 0.75
"""The core's share of the radius in the straight rod."""
_output = partial(Output, primary=True)
_stress = partial(_output, unit="MPa", load_power=1, worse="high")
_safety_factor = partial(_output, load_power=-1, worse="low")


class HipStem(FiniteElementModel):
    """A stem that is clamped at the foot of its shaft and loaded at its head. Above the core, it is all dense."""

    name = "hip-stem"
    version = "1"
    post_version = "1"
    parameters = (
        Parameter("layer_thickness", 1.0, "mm", limits=(0, 3), log=True, origin=-0.1),
        Parameter("porosity", 50.0, "%", changes="material", limits=(10, 90), log=True, origin=100),
        Parameter("dense_modulus", 110_000.0, "MPa", changes="material", limits=(1000, 500_000), log=True),
        Parameter("yield_strength", 880.0, "MPa", changes="material", limits=(1, 5000), log=True),
        Parameter("endurance_limit", 500.0, "MPa", changes="material", limits=(1, 5000), log=True),
        Parameter("load", 2300.0, "N", changes="scale", limits=(0.001, 100_000)),
    )
    outputs = (
        _output("stiffness", "N/mm", load_power=0, description="The load over the head's displacement along it"),
        _stress("layer_stress", description="Peak von Mises stress in dense metal, clear of its joints"),
        _stress("core_stress", description="Peak von Mises stress in the porous core, clear of its ends"),
        _safety_factor("layer_safety_factor", description="Soderberg's, of the dense metal"),
        _safety_factor("core_safety_factor", description="The core's allowable peak stress over core_stress"),
        _safety_factor("safety_factor", description="The lower of the two"),
    )
    mesh_options = ("element",)
    needs_support_check = False

    def rejection(self, p: Parameters) -> str:
        if 0 < p["layer_thickness"] < THINNEST_LAYER:
            return f"the layer is too thin to exist: give zero, or at least {THINNEST_LAYER} mm"
        return ""

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, MeshRecord]:
        """Return a mapped mesh. A free mesher cannot fill a thin curved layer, and this one has no remeshing noise."""
        from osseo.solver.mesh import quality, refinement

        thickness = p["layer_thickness"]
        rod = _straight_rod(settings.size_factor)
        if settings.quadratic:
            rod = _with_round_layer(refinement.with_mid_nodes(rod))
        in_core = rod.points[rod.cells[:, :4], 2].mean(axis=1) < CORE_END
        if thickness > 0:
            in_core &= _distance_from_axis(rod.points)[rod.cells].max(axis=1) < _CORE_SHARE + 1e-9
        return quality.mend(replace(rod, points=_onto_stem(rod.points, thickness), region=in_core.astype(np.int32)))

    def materials(self, p: Parameters) -> dict[str, Material]:
        """Return the dense metal, and the core by Gibson and Ashby's law for open cells."""
        relative_density = 1 - p["porosity"] / 100
        return {
            "LAYER": Material(p["dense_modulus"], POISSON),
            "CORE": Material(p["dense_modulus"] * relative_density**2, POISSON),
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("CLAMP")]

    def loads(self, p: Parameters) -> list[Load]:
        return [Load("HEAD", -p["load"] * VERTICAL)]

    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        # The work of the load is its size times the head's mean displacement along it.
        head = solution.mesh.nodes_on("HEAD")
        work = np.vdot(solution.internal_forces[head], solution.displacement[head])

        z = solution.mesh.points[:, 2]
        clear_of_joints = (z > FROM_CLAMP - 1e-6) & (np.abs(z - CORE_END) > FROM_JOINT - 1e-6)
        layer_stress = solution.nodal_stress("LAYER")[clear_of_joints].max()
        core_stress = solution.nodal_stress("CORE")[clear_of_joints].max()
        layer_factor = soderberg_factor(layer_stress, p["endurance_limit"], p["yield_strength"])
        core_factor = core_allowable(p["porosity"]) / core_stress
        return {
            "stiffness": p["load"] ** 2 / work,
            "layer_stress": layer_stress,
            "core_stress": core_stress,
            "layer_safety_factor": layer_factor,
            "core_safety_factor": core_factor,
            "safety_factor": min(layer_factor, core_factor),
        }


def soderberg_factor(peak_stress: float, endurance_limit: float, yield_strength: float) -> float:
    """Return Soderberg's fatigue safety factor for a cycle with `LOAD_RATIO`. All stresses are in MPa."""
    amplitude = peak_stress * (1 - LOAD_RATIO) / 2
    mean = peak_stress * (1 + LOAD_RATIO) / 2
    return 1 / (amplitude / endurance_limit + mean / yield_strength)


def core_allowable(porosity: float) -> float:
    """Return the core's allowable peak stress in MPa, at a porosity in percent.

    Log stress is linear in log relative density between the entries of `CORE_ALLOWABLE`, and beyond the densest.
    """
    log_densities = np.log([1 - tabulated / 100 for tabulated in CORE_ALLOWABLE])
    log_stresses = np.log(list(CORE_ALLOWABLE.values()))
    log_density = np.log(1 - porosity / 100)
    last_slope = (log_stresses[-1] - log_stresses[-2]) / (log_densities[-1] - log_densities[-2])
    beyond_table = max(log_density - log_densities[-1], 0)
    return float(np.exp(np.interp(log_density, log_densities, log_stresses) + last_slope * beyond_table))


def _distance_from_axis(points: np.ndarray) -> np.ndarray:
    return np.hypot(points[:, 0], points[:, 1])


def _disc_points(size_factor: float) -> np.ndarray:
    """Return the nodes of a section of radius 1, (nodes, 2), on circles of which one is the core's boundary."""
    core_rings = max(1, round(3 / size_factor))
    layer_rings = max(1, round(1.4 / size_factor))
    circles = [(_CORE_SHARE * ring / core_rings, max(1, 6 * ring)) for ring in range(core_rings + 1)]
    circles += [(radius, 6 * core_rings) for radius in np.linspace(_CORE_SHARE, 1, layer_rings + 1)[1:]]
    points = np.concatenate([radius * np.exp(2j * pi * np.arange(count) / count) for radius, count in circles])
    return np.column_stack([points.real, points.imag])


def _section_heights(size_factor: float) -> np.ndarray:
    """Return the heights of the rod's sections. There is one wherever the shape changes or a reading of stress ends."""
    stations = (0, FROM_CLAMP, CORE_END - FROM_JOINT, CORE_END, SHAFT, LENGTH - NECK, LENGTH)
    spacing = 2.5 * size_factor
    stretches = [np.linspace(low, high, 1 + ceil((high - low) / spacing)) for low, high in pairwise(stations)]
    return np.unique(np.concatenate(stretches))


def _straight_rod(size_factor: float) -> Mesh:
    """Return a cylinder of radius 1 along z: a triangulated disc, extruded into prisms of three tet4 each."""
    from scipy.spatial import Delaunay

    from osseo.solver.mesh import quality, topology

    disc = _disc_points(size_factor)
    heights = _section_heights(size_factor)
    points = np.column_stack([np.tile(disc, (len(heights), 1)), heights.repeat(len(disc))])

    # Cutting each prism by the order of its nodes makes neighbours agree on the diagonals of their common sides.
    a, b, c = np.sort(Delaunay(disc).simplices, axis=1).T
    up = len(disc)
    first_slab = np.hstack([[a, b, c, c + up], [a, b, b + up, c + up], [a, a + up, b + up, c + up]]).T
    cells = (first_slab + up * np.arange(len(heights) - 1)[:, None, None]).reshape(-1, 4).astype(np.int32)

    triangles = topology.sides(cells)
    z = points[triangles, 2]
    ends = {"CLAMP": triangles[(z == 0).all(axis=1)], "HEAD": triangles[(z == LENGTH).all(axis=1)]}
    cells = quality.positively_oriented(points, cells)
    return Mesh(points, cells, np.zeros(len(cells), np.int32), ("LAYER", "CORE"), ends)


def _with_round_layer(rod: Mesh) -> Mesh:
    """Return the rod with the mid-side nodes of its layer moved from their chords onto their arcs."""
    from osseo.solver.mesh.topology import edge_ends

    radii = _distance_from_axis(rod.points)
    radii_at_ends = radii[edge_ends(rod)]
    in_layer = radii_at_ends.min(axis=1) > _CORE_SHARE - 1e-9
    points = rod.points.copy()
    points[in_layer, :2] *= (radii_at_ends.mean(axis=1)[in_layer] / radii[in_layer])[:, None]
    return replace(rod, points=points)


def _onto_stem(points: np.ndarray, thickness: float) -> np.ndarray:
    """Return the points of the straight rod, (nodes, 3), mapped onto a stem whose layer has that thickness."""
    along = points[:, 2]
    radius = np.interp(along, list(RADII), list(RADII.values()))

    # Above the core's end, the ring of nodes that was its boundary returns to its usual share of the radius.
    follows_layer = np.interp(along, [CORE_END, SHAFT], [1, 0]) if thickness > 0 else 0.0
    core_radius = follows_layer * (radius - thickness) + (1 - follows_layer) * _CORE_SHARE * radius
    rod_distance = np.maximum(_distance_from_axis(points), 1e-12)
    through_core = np.minimum(rod_distance / _CORE_SHARE, 1)
    through_layer = np.maximum(rod_distance - _CORE_SHARE, 0) / (1 - _CORE_SHARE)
    stem_distance = core_radius * through_core + (radius - core_radius) * through_layer
    x, y = points[:, :2].T * stem_distance / rod_distance

    turn = ((along - SHAFT) / BEND_RADIUS).clip(0, BEND)
    along_neck = np.maximum(along - LENGTH + NECK, 0)
    from_bend_centre = BEND_RADIUS - x
    bent_x = BEND_RADIUS - from_bend_centre * np.cos(turn) + along_neck * np.sin(turn)
    bent_z = np.minimum(along, SHAFT) + from_bend_centre * np.sin(turn) + along_neck * np.cos(turn)
    return np.column_stack([bent_x, y, bent_z])


MODEL = HipStem()
