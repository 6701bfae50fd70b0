"""A case's mesh and stress, drawn as polygons from back to front."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from osseo.solver.formats import fields
from osseo.solver.mesh import topology
from osseo.solver.mesh.elements import EDGES

from .style import panels, plain_log

Array = np.ndarray

REGION_COLOURS = ("#e8dcc0", "#e39a8b", "#9aa5b1", "#6fa8d6", "#9ccc9c", "#c9a8d8", "#e6c25e", "#8fd0d0")
_EYE = np.array([0.35, -0.8, 0.5])


def mesh_and_stress(path: Path) -> Figure:
    stored = fields.read(path)
    mesh, stress = (
        stored.mesh,
        np.max([values for name, values in stored.cell_data.items() if "von_mises" in name], axis=0),
    )
    figure, (parts, surface, section) = panels(
        [
            "mesh",
            "von Mises stress" + ", the worst load case" * (len(stored.displacements) > 1),
            "a section where stress is high",
        ],
        size=(3.9, 3.1),
    )
    top = np.percentile(stress, 99.8)
    scale = ScalarMappable(
        LogNorm(max(np.percentile(stress, 2), top / 1000), top * 1.001, clip=True), colormaps["viridis"]
    )
    corners = mesh.cells[:, :4]
    triangles, cell, light = _visible(mesh.points, corners)
    palette = to_rgba_array(np.resize(REGION_COLOURS, len(mesh.region_names)))
    _fill(parts, triangles, palette[mesh.region[cell], :3] * light, "#00000066")
    _fill(surface, triangles, scale.to_rgba(stress[cell])[:, :3] * (0.5 + light / 2), "face")
    polygons, cell = _section(mesh.points, corners, stress)
    _fill(section, polygons, scale.to_rgba(stress[cell]), "#ffffff55")
    bar = figure.colorbar(scale, ax=section, shrink=0.8, label="element mean, MPa")
    plain_log(bar.ax.yaxis)
    bar.ax.tick_params(labelsize=8)
    handles = [Patch(color=colour, label=name) for name, colour in zip(mesh.region_names[:8], palette, strict=False)]
    figure.legend(handles=handles, loc="outside lower left", ncols=4, frameon=False, fontsize=8)
    return figure


def _fill(panel: Any, polygons: Array, colours: Array, edges: str) -> None:
    panel.add_collection(
        PolyCollection(list(polygons), facecolors=colours, edgecolors=edges, linewidths=0.25, rasterized=True)
    )
    panel.set_aspect("equal")
    panel.autoscale_view()
    panel.set_axis_off()


def _frame(normal: Array) -> Array:
    """Right, up and towards the viewer."""
    right = np.cross([0, 0, 1], normal)
    frame = np.array([right, np.cross(normal, right), normal])
    return frame / np.linalg.norm(frame, axis=1, keepdims=True)


def _visible(points: Array, corners: Array) -> tuple[Array, Array, Array]:
    """The outer triangles that face the viewer, the farthest first: on the page, their elements, their light."""
    outer = topology.outer(corners)
    triangles = (points @ _frame(_EYE).T)[topology.sides(corners)[outer]]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    shown = np.flatnonzero(normals[:, 2] > 0)
    shown = shown[np.argsort(triangles[shown, :, 2].mean(axis=1))]
    light = 0.7 + 0.3 * np.abs(normals[shown] @ [-0.3, 0.6, 0.74]) / np.linalg.norm(normals[shown], axis=1)
    return triangles[shown, :, :2], outer[shown] // 4, light[:, None].clip(max=1)


def _section(points: Array, corners: Array, stress: Array) -> tuple[Array, Array]:
    """The polygons, and their elements, in the upright plane that lies closest to the most stressed elements."""
    centres, weights = points[corners].mean(axis=1), np.minimum(stress / np.percentile(stress, 99), 1) ** 2
    normal = np.append(np.linalg.eigh(np.cov(centres[:, :2].T, aweights=weights))[1][:, 0], 0)
    local = (points - np.average(centres, axis=0, weights=weights)) @ _frame(normal * np.copysign(1, normal @ _EYE)).T
    above = local[corners, 2] > 0
    cell = np.flatnonzero(above.any(axis=1) & ~above.all(axis=1))
    start, end = (local[corners[cell][:, side]] for side in EDGES.T)
    crossed = above[cell][:, EDGES[:, 0]] != above[cell][:, EDGES[:, 1]]
    shares = start[..., 2] / np.where(crossed, start[..., 2] - end[..., 2], 1)
    cuts = (start + shares[..., None] * (end - start))[..., :2]
    # An edge that is not cut repeats one that is, so that all polygons have six corners.
    cuts = np.where(crossed[..., None], cuts, cuts[np.arange(len(cell)), crossed.argmax(axis=1)][:, None])
    offsets = cuts - cuts.mean(axis=1, keepdims=True)
    return np.take_along_axis(
        cuts, np.arctan2(offsets[..., 1], offsets[..., 0]).argsort(axis=1)[..., None], axis=1
    ), cell
