"""This figure shows a case's mesh and stress. It needs no 3D library, as it paints flat polygons from back to front."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from osseo.solver.formats import fields
from osseo.solver.mesh import topology
from osseo.solver.mesh.elements import EDGES

from .style import panels, plain_log_ticks

Array = np.ndarray

REGION_COLOURS = ("#e8dcc0", "#e39a8b", "#9aa5b1", "#6fa8d6", "#9ccc9c", "#c9a8d8", "#e6c25e", "#8fd0d0")
_TOWARDS_VIEWER = np.array([0.35, -0.8, 0.5])
"""The direction from the model to the viewer, in the model's axes."""
_TOWARDS_LIGHT = np.array([-0.3, 0.6, 0.74])
"""The direction from the model to the light, in the viewer's axes."""


class _Polygons(NamedTuple):
    """Flat pieces of elements, in the order in which they are painted."""

    vertices: Array
    """(polygons, vertices, 2) their positions on the page."""
    elements: Array
    """(polygons,) the element that each is a piece of."""


def draw_mesh_and_stress(path: Path) -> Figure:
    """Draw three panels from a field file: the mesh by region, the stress on the surface, and that in a section."""
    stored = fields.read(path)
    mesh = stored.mesh
    corners = mesh.cells[:, :4]
    stress = np.max([values for name, values in stored.cell_data.items() if "von_mises" in name], axis=0)
    stress_title = "von Mises stress, the worst load case" if len(stored.displacements) > 1 else "von Mises stress"
    figure, (mesh_panel, surface_panel, section_panel) = panels(
        ["mesh", stress_title, "a section where stress is high"], size=(3.9, 3.1)
    )
    scale = _colour_scale(stress)
    palette = to_rgba_array(np.resize(REGION_COLOURS, len(mesh.region_names)))

    surface, brightness = _visible_surface(mesh.points, corners)
    _paint(mesh_panel, surface, palette[mesh.region[surface.elements], :3] * brightness, edges="#00000066")
    stress_colours = scale.to_rgba(stress[surface.elements])[:, :3]
    _paint(surface_panel, surface, stress_colours * (0.5 + brightness / 2), edges="face")
    section = _section(_in_section_axes(mesh.points, corners, stress), corners)
    _paint(section_panel, section, scale.to_rgba(stress[section.elements]), edges="#ffffff55")

    bar = figure.colorbar(scale, ax=section_panel, shrink=0.8, label="element mean, MPa")
    plain_log_ticks(bar.ax.yaxis)
    bar.ax.tick_params(labelsize=8)
    regions = [Patch(color=colour, label=name) for name, colour in zip(mesh.region_names, REGION_COLOURS, strict=False)]
    figure.legend(handles=regions, loc="outside lower left", ncols=4, frameon=False, fontsize=8)
    return figure


def _colour_scale(stress: Array) -> ScalarMappable:
    """Return a logarithmic scale of at most three decades, which leaves out the few extreme elements at either end."""
    top = np.percentile(stress, 99.8)
    bottom = max(np.percentile(stress, 2), top / 1000)
    return ScalarMappable(LogNorm(bottom, top * 1.001, clip=True), colormaps["viridis"])


def _paint(panel: Axes, polygons: _Polygons, colours: Array, edges: str) -> None:
    panel.add_collection(
        PolyCollection(list(polygons.vertices), facecolors=colours, edgecolors=edges, linewidths=0.25, rasterized=True)
    )
    panel.set_aspect("equal")
    panel.autoscale_view()
    panel.set_axis_off()


def _view_axes(towards_viewer: Array) -> Array:
    """Return unit vectors as rows: to the right, upwards, and towards the viewer. The model's z axis stays upright."""
    right = np.cross([0, 0, 1], towards_viewer)
    axes = np.array([right, np.cross(towards_viewer, right), towards_viewer])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _visible_surface(points: Array, corners: Array) -> tuple[_Polygons, Array]:
    """Return the outer triangles that face the viewer, the farthest first, and their (triangles, 1) brightness."""
    outer_faces = topology.boundary_sides(corners)
    triangles = (points @ _view_axes(_TOWARDS_VIEWER).T)[topology.sides(corners)[outer_faces]]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    shown = np.flatnonzero(normals[:, 2] > 0)
    shown = shown[np.argsort(triangles[shown, :, 2].mean(axis=1))]
    brightness = 0.7 + 0.3 * np.abs(normals[shown] @ _TOWARDS_LIGHT) / np.linalg.norm(normals[shown], axis=1)
    elements = outer_faces[shown] // 4  # Each element has four faces in a row.
    return _Polygons(triangles[shown, :, :2], elements), brightness[:, None].clip(max=1)


def _in_section_axes(points: Array, corners: Array, stress: Array) -> Array:
    """Return the points in axes whose plane z = 0 is the upright one closest to the most stressed elements."""
    centres = points[corners].mean(axis=1)
    weights = np.minimum(stress / np.percentile(stress, 99), 1) ** 2
    # The plane's normal is the horizontal direction in which those elements are spread least.
    principal_axes = np.linalg.eigh(np.cov(centres[:, :2].T, aweights=weights)).eigenvectors
    normal = np.append(principal_axes[:, 0], 0)
    normal *= np.copysign(1, normal @ _TOWARDS_VIEWER)
    return (points - np.average(centres, axis=0, weights=weights)) @ _view_axes(normal).T


def _section(points: Array, corners: Array) -> _Polygons:
    """Return the polygons in which the plane z = 0 cuts the elements."""
    above = points[corners, 2] > 0
    elements = np.flatnonzero(above.any(axis=1) & ~above.all(axis=1))
    start = points[corners[elements][:, EDGES[:, 0]]]  # (elements, edges, 3)
    end = points[corners[elements][:, EDGES[:, 1]]]
    is_cut = (start[..., 2] > 0) != (end[..., 2] > 0)
    shares = start[..., 2] / np.where(is_cut, start[..., 2] - end[..., 2], 1)
    vertices = (start + shares[..., None] * (end - start))[..., :2]
    # An edge that is not cut repeats one that is, so that all the polygons have six vertices.
    first_cuts = vertices[np.arange(len(elements)), is_cut.argmax(axis=1)]
    vertices = np.where(is_cut[..., None], vertices, first_cuts[:, None])
    offsets = vertices - vertices.mean(axis=1, keepdims=True)
    anticlockwise = np.arctan2(offsets[..., 1], offsets[..., 0]).argsort(axis=1)
    return _Polygons(np.take_along_axis(vertices, anticlockwise[..., None], axis=1), elements)
