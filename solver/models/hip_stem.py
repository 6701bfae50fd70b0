"""A representative tapered hip stem with a dense layer on a porous core, held and loaded as in a fatigue test.

The shaft stands along z on its clamped section, bends by 45° towards x, and ends at the head's centre.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil, pi, radians, tan
from typing import TYPE_CHECKING, Any

import numpy as np

from osseo.solver.finite_element import FiniteElementModel, Load, Material, Parameters, Support
from osseo.solver.mesh.data import Mesh
from osseo.solver.model import Output, Parameter
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

BEND_RADIUS, BEND, NECK = 20.0, pi / 4, 42.0
UPRIGHT = np.array([tan(radians(10)), tan(radians(9)), 1]) / np.linalg.norm([tan(radians(10)), tan(radians(9)), 1])
"""The test's vertical: 10° frontal and 9° sagittal from the shaft"""
FREE_HEIGHT = 90.0
_HEAD = BEND_RADIUS * np.array([1 - np.cos(BEND), 0, np.sin(BEND)]) + NECK * np.array([np.sin(BEND), 0, np.cos(BEND)])
SHAFT = float((FREE_HEIGHT - _HEAD @ UPRIGHT) / UPRIGHT[2])
LENGTH = SHAFT + BEND_RADIUS * BEND + NECK
RADII = {0.0: 6.5, SHAFT: 8.5, LENGTH - NECK: 8.5, LENGTH: 6.5}
"""At lengths along the centre line"""
FROM_CLAMP, FROM_JOINT = 8.0, 6.0
"""Stress is read this far from the clamp and from the core's end, where it is singular."""
CORE_END = SHAFT - FROM_JOINT
THINNEST_LAYER = 0.02
"""In a thinner one, rounding errors alone would exceed the check on the residual."""
LOAD_RATIO = 300 / 2300
POISSON = 0.3
CORE_ALLOWABLE = {90: 13.3, 77: 32.1, 63: 64.2, 47: 110.9, 30: 192.3, 18: 276.6}
"""MPa by porosity: safety factor times core stress in the paper's Table 1, Soderberg included"""

_CORE_SHARE = 0.75
_output = partial(Output, primary=True)
_stress = partial(_output, unit="MPa", load_power=1, worse="high")
_safety_factor = partial(_output, load_power=-1, worse="low")


class HipStem(FiniteElementModel):
    name = "hip-stem"
    parameters = (
        Parameter("layer_thickness", 1.0, "mm", limits=(0, 3), log=True, origin=-0.1),
        Parameter("porosity", 50.0, "%", "material", (10, 90), log=True, origin=100),
        Parameter("dense_modulus", 110_000.0, "MPa", "material", (1000, 500_000), log=True),
        Parameter("yield_strength", 880.0, "MPa", "material", (1, 5000), log=True),
        Parameter("endurance_limit", 500.0, "MPa", "material", (1, 5000), log=True),
        Parameter("load", 2300.0, "N", "scale", (0.001, 100_000)),
    )
    outputs = (
        _output("stiffness", "N/mm", 0, "The load over the head's displacement along it"),
        _stress("layer_stress", description="Peak von Mises stress in dense metal, clear of its joints"),
        _stress("core_stress", description="Peak von Mises stress in the porous core, clear of its ends"),
        _safety_factor("layer_safety_factor", description="Soderberg's, of the dense metal"),
        _safety_factor("core_safety_factor", description="The core's allowable peak stress over core_stress"),
        _safety_factor("safety_factor", description="The lower of the two"),
    )
    mesh_options = ("element",)
    surely_held = True

    def rejection(self, p: Parameters) -> str:
        return "the layer is too thin to exist: give zero, or at least 0.02 mm" * (
            0 < p["layer_thickness"] < THINNEST_LAYER
        )

    def mesh(self, p: Parameters, settings: MeshSettings) -> tuple[Mesh, dict[str, float]]:
        """A mapped mesh: a free mesher cannot fill a thin curved layer, and this one has no remeshing noise."""
        from osseo.solver.mesh import quality, topology

        rod = _straight_rod(settings.size_factor)
        rod = _rounded(topology.with_mid_nodes(rod)) if settings.element == "tet10" else rod
        centres = rod.points[rod.cells[:, :4]].mean(axis=1)
        inner = np.hypot(*rod.points[rod.cells, :2].T).max(axis=0) < _CORE_SHARE + 1e-9
        core = (centres[:, 2] < CORE_END) & (inner | (p["layer_thickness"] == 0))
        return quality.mend(replace(rod, points=_bent(rod.points, p["layer_thickness"]), region=core.astype(np.int32)))

    def materials(self, p: Parameters) -> dict[str, Material]:
        """The core by Gibson and Ashby's law for open cells."""
        density = 1 - p["porosity"] / 100
        return {
            "LAYER": Material(p["dense_modulus"], POISSON),
            "CORE": Material(p["dense_modulus"] * density**2, POISSON),
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("CLAMP")]

    def loads(self, p: Parameters) -> list[Load]:
        return [Load("HEAD", -p["load"] * UPRIGHT)]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        head, z = solution.mesh.nodes_on("HEAD"), solution.mesh.points[:, 2]
        clear = (z > FROM_CLAMP - 1e-6) & (np.abs(z - CORE_END) > FROM_JOINT - 1e-6)
        layer, core = (solution.nodal_stress(region)[clear].max() for region in ("LAYER", "CORE"))
        amplitude, mean = layer * (1 - LOAD_RATIO) / 2, layer * (1 + LOAD_RATIO) / 2
        factors = (
            1 / (amplitude / p["endurance_limit"] + mean / p["yield_strength"]),
            core_allowable(p["porosity"]) / core,
        )
        work = np.vdot(solution.internal_forces[head], solution.displacement[head])
        return dict(
            zip(
                (one.name for one in self.outputs),
                (p["load"] ** 2 / work, layer, core, *factors, min(factors)),
                strict=True,
            )
        )


def core_allowable(porosity: float) -> float:
    """Interpolated, and extended to 10% porosity, in log stress against log relative density."""
    x, y = np.log([1 - one / 100 for one in CORE_ALLOWABLE]), np.log(list(CORE_ALLOWABLE.values()))
    at = np.log(1 - porosity / 100)
    return float(np.exp(np.interp(at, x, y) + max(at - x[-1], 0) * (y[-1] - y[-2]) / (x[-1] - x[-2])))


def _straight_rod(size_factor: float) -> Mesh:
    """Tet4 in a cylinder of radius 1 along z, with a ring of nodes on the core's boundary."""
    from scipy.spatial import Delaunay

    from osseo.solver.mesh import quality, topology

    rings, layers = max(1, round(3 / size_factor)), max(1, round(1.4 / size_factor))
    circles = [(_CORE_SHARE * ring / rings, max(1, 6 * ring)) for ring in range(rings + 1)]
    circles += [(radius, 6 * rings) for radius in np.linspace(_CORE_SHARE, 1, layers + 1)[1:]]
    disc = np.concatenate([radius * np.exp(2j * pi * np.arange(count) / count) for radius, count in circles])
    a, b, c = np.sort(Delaunay(np.column_stack([disc.real, disc.imag])).simplices, axis=1).T
    stations = 0, FROM_CLAMP, CORE_END - FROM_JOINT, CORE_END, SHAFT, LENGTH - NECK, LENGTH
    z = np.unique(
        np.concatenate(
            [np.linspace(low, high, 1 + ceil((high - low) / (2.5 * size_factor))) for low, high in pairwise(stations)]
        )
    )
    points = np.column_stack([np.tile(disc.real, len(z)), np.tile(disc.imag, len(z)), z.repeat(len(disc))])
    up = len(disc)  # cutting prisms by the order of their nodes makes neighbours agree
    slab = np.hstack([[a, b, c, c + up], [a, b, b + up, c + up], [a, a + up, b + up, c + up]]).T
    cells = (slab + up * np.arange(len(z) - 1)[:, None, None]).reshape(-1, 4).astype(np.int32)
    cells, triangles = quality.upright(points, cells), topology.sides(cells)
    ends = {
        name: triangles[(points[triangles, 2] == at).all(axis=1)] for name, at in {"CLAMP": 0, "HEAD": LENGTH}.items()
    }
    return Mesh(points, cells, np.zeros(len(cells), np.int32), ("LAYER", "CORE"), ends)


def _rounded(rod: Mesh) -> Mesh:
    """Mid-side nodes in the layer go from their chords to their arcs."""
    from osseo.solver.mesh.quality import edge_ends

    radii = np.hypot(*rod.points[:, :2].T)
    ends = radii[edge_ends(rod)]
    outer = ends.min(axis=1) > _CORE_SHARE - 1e-9
    rod.points[outer, :2] *= (ends.mean(axis=1)[outer] / radii[outer])[:, None]
    return rod


def _bent(points: np.ndarray, thickness: float) -> np.ndarray:
    """From the straight rod to the stem."""
    along, share = points[:, 2], np.maximum(np.hypot(*points[:, :2].T), 1e-12)
    radius = np.interp(along, list(RADII), list(RADII.values()))
    in_shaft = np.interp(along, [CORE_END, SHAFT], [1, 0]) * (thickness > 0)
    core = in_shaft * (radius - thickness) + (1 - in_shaft) * _CORE_SHARE * radius
    outwards = core * np.minimum(share / _CORE_SHARE, 1) + (radius - core) * np.maximum(share - _CORE_SHARE, 0) / (
        1 - _CORE_SHARE
    )
    x, y = points[:, :2].T * outwards / share
    turn, beyond = ((along - SHAFT) / BEND_RADIUS).clip(0, BEND), np.maximum(along - LENGTH + NECK, 0)
    arm = BEND_RADIUS - x
    return np.column_stack(
        [
            BEND_RADIUS - arm * np.cos(turn) + beyond * np.sin(turn),
            y,
            np.minimum(along, SHAFT) + arm * np.sin(turn) + beyond * np.cos(turn),
        ]
    )


MODEL = HipStem()
