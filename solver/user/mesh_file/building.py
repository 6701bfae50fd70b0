"""Making the mesh that is solved from a user's file: refined, cut at the boxes, and with just the parts in use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from osseo.errors import InputError
from osseo.names import loosely
from osseo.solver.formats.meshes.contents import Contents
from osseo.solver.formats.meshes.read import read_mesh
from osseo.solver.mesh import cutting, quality, refinement, topology
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.data import FACET_ANGLE, Mesh, MeshRecord, format_point
from osseo.solver.mesh.facets import facet_angle
from osseo.solver.mesh.soundness import check_sound

from .naming import Keys
from .selecting import EVERYTHING, MOST_LISTED, Place, Selector
from .settings import MeshFileSettings

Array = np.ndarray

MARGIN = 0.25
"""A support's box that reaches less than this share of an element past a plane of nodes means just that plane."""


@lru_cache(1)
def read_and_check(path: Path, content_hash: str, mm_per_unit: float, boxes: tuple[str, ...]) -> Selector:
    """Return the selector of a mesh file, which must be sound. The hash keeps a changed file out of the cache."""
    file = read_mesh(path)
    points = file.points * mm_per_unit
    file = replace(file, points=points, cells=quality.positively_oriented(points, file.cells))
    check_sound(_without_parts(file))
    return Selector(file, boxes)


class _NodePlane(NamedTuple):
    """A plane across an axis that holds all of the file's corner nodes in some box."""

    axis: int
    coordinate: float
    margin: float
    """How far the box reaches from the plane into the mesh, as a share of an element's size."""

    def __str__(self) -> str:
        return f"{'xyz'[self.axis]} = {self.coordinate:g}"


@dataclass(frozen=True, eq=False)
class Builder:
    """Builds the mesh of one case. In the settings a part has a *name*, and in the mesh it has a *key*."""

    settings: MeshFileSettings
    keys: Keys
    selector: Selector
    boxes: Mapping[str, Box]
    """The boxes, with the corners that they have in this case."""

    def build(self, halvings: int, quadratic: bool) -> tuple[Mesh, MeshRecord]:
        """Return the mesh with its elements halved that many times, and the record of its size and quality.

        The work is done on tet10, and tet4 are made from those at the end.
        """
        loaded = {name: self._loaded_place(name) for name in self.keys.loads if not self._box(name)}
        mesh = self._with_file_groups(loaded)
        angle = facet_angle(mesh)
        if not mesh.quadratic:
            mesh = refinement.with_mid_nodes(mesh)
        for _ in range(halvings):
            mesh = refinement.halved(mesh)
        if not quadratic:
            mesh = replace(mesh, points=mesh.points - quality.bulges(mesh))
        mesh, record = quality.mend(mesh)  # before cutting: any piece of a valid element is valid, however thin
        mesh = self._cut_at_boxes(mesh)
        mesh = self._with_material_regions(mesh)
        mesh = self._with_loaded_boxes(mesh)
        mesh = self._with_loaded_nodes(mesh, loaded)

        in_use = np.bincount(mesh.cells.ravel(), minlength=len(mesh.points)) > 0
        mesh = replace(mesh, node_sets={key: nodes[in_use[nodes]] for key, nodes in mesh.node_sets.items()})
        mesh = mesh.without_unused_nodes() if quadratic else refinement.corners_only(mesh)
        self._check_no_empty_node_set(mesh)
        return mesh, record | quality.summary(mesh, np.abs(quality.shape_quality(mesh))) | {FACET_ANGLE: angle}

    def check_outputs(self) -> None:
        """Raise if stress or strain is asked of what is no volume, or if a displacement could be of two parts."""
        selector = self.selector
        for name in self.settings.measures:
            if self._box(name):
                continue
            if self._is_measured_in_volume(name):
                selector.volume(name)  # raises unless there is one
            elif selector.has_volume(name) and selector.has_place(name) and not selector.is_face_set(name):
                raise InputError(
                    f"the displacement of {name} could be that of its volume or of its nodes: write `volume {name}` "
                    f"or `{selector.place(name).kind} {name}`"
                )

    def _box(self, name: str) -> Box | None:
        """Return the box that a name stands for, or None if it stands for a group of the file."""
        found = self.selector.box(name)
        return self.boxes[found] if found else None

    def _is_measured_in_volume(self, name: str) -> bool:
        return set(self.settings.measures[name]) != {"displacement"}

    def _with_file_groups(self, loaded: Mapping[str, Place]) -> Mesh:
        """Return the file's mesh with the groups that are used. Regions count the materials from 1, and 0 is none."""
        selector = self.selector
        cell_sets = {}
        places = {key: selector.place(name) for name, key in self.keys.supports.items() if not self._box(name)}
        for name, key in self.keys.parts.items():
            if self._box(name) or name not in self.settings.measures:
                continue
            if selector.has_volume(name):
                cell_sets[key] = selector.volume(name)
            if key not in cell_sets or selector.is_face_set(name):
                places[key] = selector.place(name)

        faces = {key: place.faces for key, place in places.items() if len(place.faces)}
        node_sets = {key: place.nodes for key, place in places.items() if len(place.off_faces)}
        for name, place in loaded.items():
            if len(place.faces):
                faces[self.keys.loads[name]] = place.faces
            elif place.kind == "curve":
                node_sets[self.keys.loads[name]] = place.nodes

        region = np.zeros(len(selector.file.cells), np.int32)
        for number, name in enumerate(self.settings.materials, start=1):
            if not self._box(name):
                region[selector.volume(name)] = number
        mesh = _without_parts(selector.file)
        return replace(mesh, region=region, faces=faces, node_sets=node_sets, cell_sets=cell_sets)

    def _loaded_place(self, name: str) -> Place:
        """Return the place of a load. Raise if the load could be spread over it in more than one way."""
        place = self.selector.place(name)
        points = self.selector.file.points
        loads = [load for load in self.settings.loads if load.on == name]
        has_force = any(any(load.force) for load in loads)
        has_pressure = any(load.pressure for load in loads)
        if place.kind == "volume":
            if has_force or not len(place.faces):
                raise InputError(f"{name} is a volume: put its load on a surface, a node set or a box")
        elif len(place.faces) and len(place.off_faces):
            raise InputError(
                f"the nodes of {name} cover some faces, but {len(place.off_faces):,} of them lie on none, as at "
                f"{format_point(points[place.off_faces[0]])}: load a surface or a box instead, or the two kinds of "
                "node apart"
            )
        if has_pressure and len(place.two_sided):
            raise InputError(
                f"{name} is inside the mesh at {format_point(points[place.two_sided[0]].mean(axis=0))}, and the file "
                "names no side of it, so a pressure on it has no direction: give a force"
            )
        return place

    def _cut_at_boxes(self, mesh: Mesh) -> Mesh:
        """Return the mesh with its elements split at the boxes of materials, outputs and supports."""
        for name, key in self.keys.parts.items():
            if box := self._box(name):
                mesh = cutting.cut(mesh, box, key)
                needs_volume = name in self.settings.materials or self._is_measured_in_volume(name)
                if needs_volume and not mesh.cell_sets[key].any():
                    raise InputError(f"the box {name} holds no element; {self.selector.extent}")
        for name, key in self.keys.supports.items():
            if box := self._box(name):
                mesh = cutting.cut(mesh, self._without_margins(name, box), key)
        return mesh

    def _without_margins(self, name: str, box: Box) -> Box:
        """Flatten a box that is drawn around one plane, line or node. To hold its margins would clamp a hinge."""
        low, high = box.low.copy(), box.high.copy()
        for plane in self._node_planes(box):
            axis = plane.axis
            is_centred = abs(low[axis] + high[axis] - 2 * plane.coordinate) <= box.slack
            if plane.margin <= MARGIN:
                low[axis] = high[axis] = plane.coordinate
            elif is_centred:
                raise InputError(
                    f"the box {name} reaches {high[axis] - plane.coordinate:g} mm to each side of its only nodes, at "
                    f"{plane}: make it flat to hold just those, or refine the mesh to hold all of it"
                )
        return replace(box, low=low, high=high)

    def _node_planes(self, box: Box) -> list[_NodePlane]:
        """Return a plane for each axis along which all of the file's corner nodes in a box have one coordinate."""
        points = self.selector.file.points
        corners = self.selector.file.cells[:, :4]
        inside = box.contains(points)
        touching = corners[inside[corners].any(axis=1)]
        if not len(touching):
            return []
        nodes = np.unique(touching[inside[touching]])
        element_size = np.median(cutting.shortest_edges(points, touching)[nodes])
        planes = []
        for axis in np.flatnonzero(np.ptp(points[nodes], axis=0) <= box.slack).tolist():
            coordinate = points[nodes[0], axis]
            below = coordinate - max(box.low[axis], points[touching, axis].min())
            above = min(box.high[axis], points[touching, axis].max()) - coordinate
            planes.append(_NodePlane(axis, coordinate, max(below, above) / element_size))
        return planes

    def _with_material_regions(self, mesh: Mesh) -> Mesh:
        """Return the mesh with one region for each material, counted from 0, and a cell set for each measured volume.

        The materials of boxes join those of the file's groups here. Where two overlap, the later one holds.
        """
        materials = list(self.settings.materials)
        region = mesh.region - 1
        for number, name in enumerate(materials):
            if self._box(name):
                region[mesh.cell_sets[self.keys.parts[name]] & (region < number)] = number
        self._check_materials_cover(mesh, region)

        cell_sets = {}
        for name in self.settings.measures:
            key = self.keys.parts[name]
            material = self._material_named(name)
            mask = mesh.cell_sets.get(key) if material is None else region == material
            if mask is not None and mask.any():
                cell_sets[key] = mask
        region_names = tuple(self.keys.parts[name] for name in materials)
        return replace(mesh, region=region, region_names=region_names, cell_sets=cell_sets)

    def _check_materials_cover(self, mesh: Mesh, region: Array) -> None:
        """Raise unless every element has a material, and every material has an element."""
        bare = mesh.cells[region < 0]
        if len(bare):
            volumes = [group.name for group in self.selector.file.groups if group.kind == "volume"]
            raise InputError(
                f"{len(bare):,} elements have no material, one at {format_point(mesh.points[bare[0]].mean(axis=0))}: "
                f"give one to `{EVERYTHING}` first, or to each of {', '.join(volumes[:MOST_LISTED]) or 'the boxes'}"
            )
        for number, name in enumerate(self.settings.materials):
            if number not in region:
                raise InputError(f"later materials cover all of {name}: list the larger region first")

    def _material_named(self, measured: str) -> int | None:
        """Return the number of the material whose part is the measured one, or None.

        Such an output is of the elements that keep that material, without those that a later material covers. Only an
        explicit output of `all` is always of the whole mesh.
        """
        selector = self.selector
        if loosely(measured) == EVERYTHING and self.settings.outputs:
            return None
        for number, name in enumerate(self.settings.materials):
            if loosely(name) != loosely(measured) or selector.box(name) != selector.box(measured):
                continue
            if selector.box(name):
                return number
            if selector.has_volume(measured) and np.array_equal(selector.volume(name), selector.volume(measured)):
                return number
        return None

    def _with_loaded_boxes(self, mesh: Mesh) -> Mesh:
        """Return the mesh with a part for each loaded box: the outer faces that reach into it, or else its nodes."""
        boxes = {name: box for name in self.keys.loads if (box := self._box(name))}
        if not boxes:
            return mesh
        outer_faces = topology.sides(mesh.cells)[topology.boundary_sides(mesh.cells)]
        faces, node_sets = dict(mesh.faces), dict(mesh.node_sets)
        for name, box in boxes.items():
            rows, _ = box.clip(mesh.points, outer_faces)
            if len(rows):
                self._check_not_a_slice(name, box, mesh.points[outer_faces])
                faces[self.keys.loads[name]] = outer_faces[np.unique(rows)]
            else:
                node_sets[self.keys.loads[name]] = np.flatnonzero(box.contains(mesh.points))
        return replace(mesh, faces=faces, node_sets=node_sets)

    def _check_not_a_slice(self, name: str, box: Box, outer_face_points: Array) -> None:
        """Raise if a loaded box is a thin slice through the body, which holds inner nodes but no whole outer face."""
        thin = [plane for plane in self._node_planes(box) if plane.margin <= MARGIN]
        if len(thin) != 1 or not box.contains(self.selector.inner_points).any():
            return
        if not box.contains(outer_face_points).all(axis=1).any():
            raise InputError(
                f"the box {name} is a thin slice at {thin[0]}, so its load could be on "
                "the section or on its rim: make the box flat to load the section's nodes"
            )

    def _with_loaded_nodes(self, mesh: Mesh, loaded: Mapping[str, Place]) -> Mesh:
        """Return the mesh with each loaded node set as the file has it, without the nodes added in between."""
        node_sets = dict(mesh.node_sets)
        for name, place in loaded.items():
            if place.kind == "nodes" and not len(place.faces):
                if not np.isin(place.nodes, mesh.cells).all():
                    raise InputError(f"a box cuts through the loaded mid-side nodes of {name}: load a box instead")
                node_sets[self.keys.loads[name]] = place.nodes
        return replace(mesh, node_sets=node_sets)

    def _check_no_empty_node_set(self, mesh: Mesh) -> None:
        for name, key in self.keys.pairs:
            if key in mesh.node_sets and not len(mesh.node_sets[key]):
                message = f"{name} holds no node of the tetrahedra; {self.selector.extent}."
                if self._box(name):
                    message += " For a line or point between nodes, give a box a small width."
                raise InputError(message)


def _without_parts(file: Contents) -> Mesh:
    return Mesh(file.points, file.cells, np.zeros(len(file.cells), np.int32), (EVERYTHING,))
