"""From a user's file to the mesh that is solved, which has just the parts that the settings name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from osseo.errors import InputError
from osseo.names import loosely
from osseo.solver.formats import read as reading
from osseo.solver.formats.contents import Contents
from osseo.solver.mesh import cutting, quality, topology
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.data import FACET_ANGLE, Mesh, spelled
from osseo.solver.mesh.facets import facet_angle
from osseo.solver.mesh.soundness import check_sound

from .naming import Keys
from .selecting import EVERYTHING, Place, Selector
from .settings import MeshFileSettings

Array = np.ndarray

MARGIN = 0.25
"""A support's box that reaches less than this share of an element past a plane of nodes means just that plane."""


@lru_cache(1)
def selector(path: Path, version: str, scale: float, boxes: tuple[str, ...]) -> Selector:
    """Read and check a file. `version` tells a changed file from the one read."""
    file = reading.read(path)
    points = file.points * scale
    file = replace(file, points=points, cells=quality.upright(points, file.cells))
    check_sound(_bare(file))
    return Selector(file, boxes)


@dataclass(frozen=True, eq=False)
class Builder:
    settings: MeshFileSettings
    keys: Keys
    select: Selector
    boxes: Mapping[str, Box]

    def build(self, halvings: int, quadratic: bool) -> tuple[Mesh, dict[str, float]]:
        """Return the mesh, and its record of size and quality."""
        loaded = {name: self._loaded(name) for name in self.keys.loads if not self.select.box(name)}
        mesh = self._with_groups(loaded)
        angle = facet_angle(mesh)
        mesh = mesh if mesh.quadratic else topology.with_mid_nodes(mesh)
        for _ in range(halvings):
            mesh = topology.halved(mesh)
        if not quadratic:
            mesh = replace(mesh, points=mesh.points - quality.bulges(mesh))
        mesh, record = quality.mend(mesh)  # any piece of a valid element is valid, however thin
        mesh = self._with_materials(self._cut(mesh))
        mesh = self._with_loaded_nodes(self._with_loaded_boxes(mesh), loaded)
        used = np.bincount(mesh.cells.ravel(), minlength=len(mesh.points)) > 0
        mesh = replace(mesh, node_sets={key: nodes[used[nodes]] for key, nodes in mesh.node_sets.items()})
        mesh = mesh.without_loose_nodes() if quadratic else topology.corners_only(mesh)
        for name, key in self.keys.pairs:
            if key in mesh.node_sets and not len(mesh.node_sets[key]):
                advice = (
                    " For a line or point between nodes, give a box a small width." if self.select.box(name) else ""
                )
                raise InputError(f"{name} holds no node of the tetrahedra; {self.select.extent}.{advice}")
        return mesh, record | quality.summary(mesh, np.abs(quality.shape_quality(mesh))) | {FACET_ANGLE: angle}

    def check_outputs(self) -> None:
        """Refuse a measure of something that does not have it, or that could be of two things."""
        select = self.select
        for name, measures in self.settings.measures.items():
            if select.box(name):
                continue
            if set(measures) != {"displacement"}:
                select.volume(name)
            elif select.has_volume(name) and select.has_place(name) and not select.is_face_set(name):
                raise InputError(
                    f"the displacement of {name} could be that of its volume or of its nodes: write `volume {name}` "
                    f"or `{select.place(name).kind} {name}`"
                )

    def _with_groups(self, loaded: Mapping[str, Place]) -> Mesh:
        """Return the file's mesh with the groups that are used. Regions count the materials from 1, and 0 is none."""
        own, select = self.settings, self.select
        faces, node_sets, cell_sets = dict[str, Array](), dict[str, Array](), dict[str, Array]()
        places = {key: select.place(name) for name, key in self.keys.supports.items() if not select.box(name)}
        for name, key in self.keys.parts.items():
            if select.box(name) or name not in own.measures:
                continue
            if select.has_volume(name):
                cell_sets[key] = select.volume(name)
            if key not in cell_sets or select.is_face_set(name):
                places[key] = select.place(name)
        for key, place in places.items():
            if len(place.faces):
                faces[key] = place.faces
            if len(place.off_faces):
                node_sets[key] = place.nodes
        for name, place in loaded.items():
            if len(place.faces):
                faces[self.keys.loads[name]] = place.faces
            elif place.kind == "curve":
                node_sets[self.keys.loads[name]] = place.nodes
        region = np.zeros(len(select.file.cells), np.int32)
        for number, name in enumerate(own.materials, start=1):
            if not select.box(name):
                region[select.volume(name)] = number
        return replace(_bare(select.file), region=region, faces=faces, node_sets=node_sets, cell_sets=cell_sets)

    def _loaded(self, name: str) -> Place:
        """Return the place of a load, unless the load could be spread over it in more than one way."""
        place, loads = self.select.place(name), [load for load in self.settings.loads if load.on == name]
        points = self.select.file.points
        if place.kind == "volume" and (any(any(load.force) for load in loads) or not len(place.faces)):
            raise InputError(f"{name} is a volume: put its load on a surface, a node set or a box")
        if place.kind != "volume" and len(place.faces) and len(stray := place.off_faces):
            raise InputError(
                f"the nodes of {name} cover some faces, but {len(stray):,} of them lie on none, as at "
                f"{spelled(points[stray[0]])}: load a surface or a box instead, or the two kinds of node apart"
            )
        if len(place.two_sided) and any(load.pressure for load in loads):
            raise InputError(
                f"{name} is inside the mesh at {spelled(points[place.two_sided[0]].mean(axis=0))}, and the file "
                "names no side of it, so a pressure on it has no direction: give a force"
            )
        return place

    def _cut(self, mesh: Mesh) -> Mesh:
        """Split the elements at the boxes of materials, supports and outputs."""
        own = self.settings
        for name, key in self.keys.parts.items():
            if found := self.select.box(name):
                mesh = cutting.cut(mesh, self.boxes[found], key)
                needs_volume = name in own.materials or set(own.measures[name]) != {"displacement"}
                if needs_volume and not mesh.cell_sets[key].any():
                    raise InputError(f"the box {name} holds no element; {self.select.extent}")
        for name, key in self.keys.supports.items():
            if found := self.select.box(name):
                mesh = cutting.cut(mesh, self._without_margins(name, self.boxes[found]), key)
        return mesh

    def _without_margins(self, name: str, box: Box) -> Box:
        """Flatten a box that is drawn around one plane, line or node. To hold its margins would clamp a hinge."""
        low, high = box.low.copy(), box.high.copy()
        for axis, plane, margin in self._planes(box):
            if margin <= MARGIN:
                low[axis] = high[axis] = plane
            elif abs(low[axis] + high[axis] - 2 * plane) <= box.slack:
                raise InputError(
                    f"the box {name} reaches {high[axis] - plane:g} mm to each side of its only nodes, at "
                    f"{'xyz'[axis]} = {plane:g}: make it flat to hold just those, or refine the mesh to hold all of it"
                )
        return replace(box, low=low, high=high)

    def _planes(self, box: Box) -> Iterator[tuple[int, float, float]]:
        """Yield each axis on which all the file's corner nodes in a box have one coordinate.

        With it come that coordinate, and how far the box reaches from it into the mesh, as a share of an element.
        """
        points, cells = self.select.file.points, self.select.file.cells[:, :4]
        inside = box.holds(points)
        cells = cells[inside[cells].any(axis=1)]
        if not len(cells):
            return
        nodes = np.unique(cells[inside[cells]])
        size = np.median(cutting.shortest_edges(points, cells)[nodes])
        for axis in np.flatnonzero(np.ptp(points[nodes], axis=0) <= box.slack).tolist():
            plane, around = points[nodes[0], axis], points[cells, axis]
            reach = max(plane - max(box.low[axis], around.min()), min(box.high[axis], around.max()) - plane)
            yield axis, plane, reach / size

    def _with_materials(self, mesh: Mesh) -> Mesh:
        """Add the materials of boxes to the regions, and count those from 0. Where two overlap, the later one holds."""
        own, region = self.settings, mesh.region - 1
        for number, name in enumerate(own.materials):
            if self.select.box(name):
                region[mesh.cell_sets[self.keys.parts[name]] & (region < number)] = number
        if (bare := region < 0).any():
            volumes = [group.name for group in self.select.file.groups if group.kind == "volume"]
            raise InputError(
                f"{bare.sum():,} elements have no material, one at {spelled(mesh.points[mesh.cells[bare][0]].mean(0))}"
                f": give one to `{EVERYTHING}` first, or to each of {', '.join(volumes[:60]) or 'the boxes'}"
            )
        if covered := [name for number, name in enumerate(own.materials) if number not in region]:
            raise InputError(f"later materials cover all of {covered[0]}: list the larger region first")
        cell_sets = {}
        for name in own.measures:
            key, material = self.keys.parts[name], self._material_of(name)
            mask = mesh.cell_sets.get(key) if material is None else region == material
            if mask is not None and mask.any():
                cell_sets[key] = mask
        region_names = tuple(self.keys.parts[name] for name in own.materials)
        return replace(mesh, region=region, region_names=region_names, cell_sets=cell_sets)

    def _material_of(self, output: str) -> int | None:
        """Return the number of the material that an output is named after. It is of the elements that keep that."""
        select = self.select
        if loosely(output) == EVERYTHING and self.settings.outputs:
            return None
        for number, name in enumerate(self.settings.materials):
            if loosely(name) != loosely(output) or select.box(name) != select.box(output):
                continue
            if select.box(name) or (select.has_volume(output) and (select.volume(name) == select.volume(output)).all()):
                return number
        return None

    def _with_loaded_boxes(self, mesh: Mesh) -> Mesh:
        """A box has the outer faces that it takes a part of or, if there are none, its nodes."""
        boxes = {name: self.boxes[found] for name in self.keys.loads if (found := self.select.box(name))}
        if not boxes:
            return mesh
        outer = topology.sides(mesh.cells)[topology.outer(mesh.cells)]
        faces, node_sets = dict(mesh.faces), dict(mesh.node_sets)
        for name, box in boxes.items():
            nodes, rows = np.flatnonzero(box.holds(mesh.points)), np.unique(box.clip(mesh.points, outer)[0])
            if not len(rows):
                node_sets[self.keys.loads[name]] = nodes
                continue
            faces[self.keys.loads[name]] = outer[rows]
            thin = [(axis, plane) for axis, plane, margin in self._planes(box) if margin <= MARGIN]
            if (
                len(thin) == 1
                and box.holds(self.select.inner_points).any()
                and not box.holds(mesh.points[outer]).all(1).any()
            ):
                raise InputError(
                    f"the box {name} is a thin slice at {'xyz'[thin[0][0]]} = {thin[0][1]:g}, so its load could be on "
                    "the section or on its rim: make the box flat to load the section's nodes"
                )
        return replace(mesh, faces=faces, node_sets=node_sets)

    def _with_loaded_nodes(self, mesh: Mesh, loaded: Mapping[str, Place]) -> Mesh:
        """A force on nodes stays on the file's own nodes, whichever have been added between them."""
        node_sets = dict(mesh.node_sets)
        for name, place in loaded.items():
            if place.kind == "nodes" and not len(place.faces):
                if not np.isin(place.nodes, mesh.cells).all():
                    raise InputError(f"a box cuts through the loaded mid-side nodes of {name}: load a box instead")
                node_sets[self.keys.loads[name]] = place.nodes
        return replace(mesh, node_sets=node_sets)


def _bare(file: Contents) -> Mesh:
    return Mesh(file.points, file.cells, np.zeros(len(file.cells), np.int32), (EVERYTHING,))
