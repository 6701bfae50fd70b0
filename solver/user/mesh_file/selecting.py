"""Finding the volumes, surfaces and nodes that a name stands for in a user's mesh."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np

from osseo import names
from osseo.errors import InputError
from osseo.solver.formats.meshes.contents import Contents, Group, Kind
from osseo.solver.mesh import topology
from osseo.solver.mesh.data import format_point

Array = np.ndarray

EVERYTHING = "all"
"""The name that stands for all elements."""
MOST_LISTED = 60
"""A message lists at most this many names of one kind."""
_PLACES: tuple[Kind, ...] = ("surface", "curve", "nodes")
"""The kinds of group that are no volume, in the order of preference where several have one name."""


@dataclass(frozen=True, eq=False)
class Place:
    """The nodes and faces that a support or a load acts on, in the file's numbering."""

    nodes: Array
    faces: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """The triangles among the nodes, each facing out of its element."""
    kind: Kind = "nodes"
    """The kind of group that it comes from."""
    two_sided: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """Those of the faces that are inside the mesh, and of which the file names no side."""

    @property
    def off_faces(self) -> Array:
        """The nodes that lie on none of the faces."""
        return np.setdiff1d(self.nodes, self.faces)


@dataclass(frozen=True, eq=False)
class Selector:
    """Resolves the names in the settings to the groups of one mesh file, or to boxes.

    Where groups of several kinds have one name, `volume NAME`, `surface NAME` and so on choose among them. A name that
    could mean two different things is an error.
    """

    file: Contents
    """The file's contents, in mm and with no element mirrored."""
    boxes: Collection[str]
    """The names of the boxes in the settings."""

    def box(self, name: str) -> str | None:
        """Return the name of the box that a name stands for, or None if it stands for none."""
        if names.find("box", name, self.boxes) is None:
            return None
        found = names.lookup("name", name, [*self.boxes, *(group.name for group in self._groups)])
        if found in self.boxes and any(group.name == found for group in self._groups):
            raise InputError(f"the mesh already has something named {found}: rename the box")
        return found if found in self.boxes else None

    def has_volume(self, name: str) -> bool:
        """Return whether the file has a volume of that name."""
        return bool(self._named(name, ["volume"]))

    def has_place(self, name: str) -> bool:
        """Return whether the file has a surface, a curve or a node set of that name."""
        return bool(self._named(name, _PLACES))

    def volume(self, name: str) -> Array:
        """Return a mask of the elements of a named volume."""
        groups = self._usable("region", name, self._named(name, ["volume"]))
        masks = [np.bincount(group.members, minlength=len(self.file.cells)) > 0 for group in groups]
        if any((mask != masks[0]).any() for mask in masks):
            raise InputError(f"the name {name} stands for two different regions: rename the one in the mesh file")
        return masks[0]

    def place(self, name: str) -> Place:
        """Return a surface, a curve or a node set. Only a name that has none of these stands for a volume."""
        groups = self._named(name, _PLACES)
        if not groups and self.has_volume(name):
            return self._volume_as_place(self.volume(name))
        groups = sorted(self._usable("surface or node set", name, groups), key=lambda group: _PLACES.index(group.kind))
        first, *others = (self._surface(group) if group.kind == "surface" else self._nodes(group) for group in groups)
        if not all(self._have_same_corners(first, other) for other in others):
            choices = dict.fromkeys(f"`{group.kind} {group.name}`" for group in groups)
            advice = f"write {' or '.join(choices)}" if len(choices) > 1 else "rename one in the mesh file"
            raise InputError(f"the name {name} stands for different places: {advice}")
        if first.kind == "nodes" and self.has_volume(name):
            volume = self._volume_as_place(self.volume(name))
            if np.array_equal(volume.nodes, first.nodes):  # as Abaqus/CAE writes the set of a volume
                return volume
        return first

    def is_face_set(self, name: str) -> bool:
        """Return whether all of a volume touches the node set of that name, as in Abaqus/CAE's set of a face."""
        touched = self.file.cells[self.volume(name)]
        return any(np.isin(touched, group.members).any(axis=1).all() for group in self._named(name, ["nodes"]))

    @cached_property
    def used_nodes(self) -> Array:
        """The nodes that belong to a tetrahedron."""
        return np.flatnonzero(np.bincount(self.file.cells.ravel()))

    @cached_property
    def inner_points(self) -> Array:
        """The positions of the nodes that are not on the boundary."""
        return self.file.points[np.setdiff1d(self.used_nodes, self._sides[self._outer_rows])]

    @cached_property
    def bounds(self) -> Array:
        """The two corners of the mesh's bounding box, (2, 3)."""
        points = self.file.points[self.used_nodes]
        return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def extent(self) -> str:
        """The bounding box in words, for a message."""
        return "the mesh spans " + " to ".join(map(format_point, self.bounds))

    @cached_property
    def _groups(self) -> list[Group]:
        """The file's groups and `all`, unless the file has that name for all its elements."""
        count = len(self.file.cells)
        for group in self.file.groups:
            if group.kind == "volume" and names.loosely(group.name) == EVERYTHING and len(group.members) == count:
                return list(self.file.groups)
        return [Group(EVERYTHING, "volume", np.arange(count)), *self.file.groups]

    @cached_property
    def _sides(self) -> Array:
        return topology.sides(self.file.cells)

    @cached_property
    def _outer_rows(self) -> Array:
        return topology.boundary_sides(self.file.cells)

    def _have_same_corners(self, first: Place, second: Place) -> bool:
        """Return whether two places differ at most in their mid-side nodes."""
        return not np.isin(np.setxor1d(first.nodes, second.nodes), self.file.cells[:, :4]).any()

    def _named(self, name: str, kinds: Collection[Kind]) -> list[Group]:
        """Return the groups of these kinds that a name stands for."""
        groups = self._groups
        if not any(names.loosely(group.name) == names.loosely(name) for group in groups):
            kind, _, rest = name.partition(" ")
            if kind in get_args(Kind):
                name = rest
                kinds = [wanted for wanted in kinds if wanted == kind]
        groups = [group for group in groups if group.kind in kinds]
        found = names.find("name", name, (group.name for group in groups))
        matched_loosely = found is not None and found != name
        if matched_loosely and kinds == _PLACES and any(group.name == name for group in self.file.groups):
            other = next(group for group in groups if group.name == found)
            raise InputError(f"{name} is a volume, and {found} is not: write `volume {name}` or `{other.kind} {found}`")
        return [group for group in groups if group.name == found]

    def _usable(self, what: str, name: str, groups: list[Group]) -> list[Group]:
        """Return the groups. Raise if there are none, or if one is empty or flawed."""
        if not groups:
            raise self._unknown(what, name)
        for group in groups:
            if group.flaw or not len(group.members):
                raise InputError(f"the mesh's {group.name} cannot be used: {group.flaw or 'it is empty'}")
        return groups

    def _surface(self, group: Group) -> Place:
        """Return a surface, with each triangle as a side of an element: the one that the file names, if it does."""
        same_way, opposite_way = topology.match_triangles(group.members, self._sides).T
        stray = (same_way < 0) & (opposite_way < 0)
        if stray.any():
            place = format_point(self.file.points[group.members[stray][0]].mean(axis=0))
            raise InputError(f"the surface {group.name} has triangles that are not faces of the tetrahedra, at {place}")
        if group.sided:
            rows = np.where(same_way >= 0, same_way, opposite_way)
            two_sided = group.members[:0]
        else:
            rows = np.maximum(same_way, opposite_way)
            two_sided = group.members[(same_way >= 0) & (opposite_way >= 0)]
        faces = self._sides[np.unique(rows)]
        return Place(np.unique(faces), faces, "surface", two_sided)

    def _nodes(self, group: Group) -> Place:
        """Return a curve, or a node set with the outer faces that lie wholly among its nodes."""
        nodes = np.unique(group.members)
        stray = np.setdiff1d(nodes, self.used_nodes)
        if len(stray):
            place = format_point(self.file.points[stray[0]])
            raise InputError(f"{group.name} has {len(stray):,} nodes that belong to no tetrahedron, one at {place}")
        if group.kind == "curve":
            return Place(nodes, kind="curve")
        outer_faces = self._sides[self._outer_rows]
        return Place(nodes, outer_faces[np.isin(outer_faces, nodes).all(axis=1)])

    def _volume_as_place(self, mask: Array) -> Place:
        """Return all the nodes of a volume, and those of its faces that are on the boundary of the mesh."""
        rows = self._outer_rows[mask[self._outer_rows // 4]]
        return Place(np.unique(self.file.cells[mask]), self._sides[rows], "volume")

    def _unknown(self, what: str, name: str) -> InputError:
        """Return the error for a name that the mesh lacks, which lists the names that it has."""
        titles = {"volume": "regions", "surface": "surfaces", "curve": "curves", "nodes": "node sets"}
        known: dict[str, list[str]] = {title: [] for title in titles.values()}
        for group in self._groups:
            known[titles[group.kind]].append(group.name)
        known["boxes"] = list(self.boxes)
        listed = "; ".join(f"{title} {', '.join(found[:MOST_LISTED])}" for title, found in known.items() if found)
        return InputError(f"the mesh has no {what} {name!r}. It has: {listed}")
