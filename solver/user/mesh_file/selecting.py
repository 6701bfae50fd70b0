"""Finding the volumes, surfaces and nodes that a name stands for in a user's mesh."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np

from osseo import names
from osseo.errors import InputError
from osseo.solver.formats.contents import Contents, Group, Kind
from osseo.solver.mesh import topology
from osseo.solver.mesh.data import spelled

Array = np.ndarray

EVERYTHING = "all"
_PLACES: tuple[Kind, ...] = ("surface", "curve", "nodes")


@dataclass(frozen=True, eq=False)
class Place:
    """Where a support or a load acts."""

    nodes: Array
    faces: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """Triangles among the nodes, each facing out of its element"""
    kind: Kind = "nodes"
    two_sided: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """Those of the faces that are inside the mesh, and of which the file names no side"""

    @property
    def off_faces(self) -> Array:
        return np.setdiff1d(self.nodes, self.faces)


@dataclass(frozen=True, eq=False)
class Selector:
    """Where groups of several kinds have one name, `volume NAME`, `surface NAME` and so on choose among them."""

    file: Contents
    """In mm, and with no element mirrored"""
    boxes: Collection[str]

    def box(self, name: str) -> str | None:
        """Return the box that a name stands for, if it stands for one."""
        if names.find("box", name, self.boxes) is None:
            return None
        found = names.lookup("name", name, [*self.boxes, *(group.name for group in self._groups)])
        if found in self.boxes and any(group.name == found for group in self._groups):
            raise InputError(f"the mesh already has something named {found}: rename the box")
        return found if found in self.boxes else None

    def has_volume(self, name: str) -> bool:
        return bool(self._named(name, ["volume"]))

    def has_place(self, name: str) -> bool:
        return bool(self._named(name, _PLACES))

    def volume(self, name: str) -> Array:
        """Return a mask of the elements."""
        groups = self._usable("region", name, self._named(name, ["volume"]))
        masks = [np.bincount(group.members, minlength=len(self.file.cells)) > 0 for group in groups]
        if any((mask != masks[0]).any() for mask in masks):
            raise InputError(f"the name {name} stands for two different regions: rename the one in the mesh file")
        return masks[0]

    def place(self, name: str) -> Place:
        """Return a surface, a curve or a node set. Only a name that has none of these stands for a volume."""
        groups = self._named(name, _PLACES)
        if not groups and self.has_volume(name):
            return self._skin(self.volume(name))
        groups = sorted(self._usable("surface or node set", name, groups), key=lambda group: _PLACES.index(group.kind))
        first, *others = (self._surface(one) if one.kind == "surface" else self._nodes(one) for one in groups)
        if any(len(np.intersect1d(np.setxor1d(first.nodes, one.nodes), self.file.cells[:, :4])) for one in others):
            choices = dict.fromkeys(f"`{group.kind} {group.name}`" for group in groups)
            advice = f"write {' or '.join(choices)}" if len(choices) > 1 else "rename one in the mesh file"
            raise InputError(f"the name {name} stands for different places: {advice}")
        if first.kind == "nodes" and self.has_volume(name):
            skin = self._skin(self.volume(name))
            if np.array_equal(skin.nodes, first.nodes):  # as Abaqus/CAE writes the set of a volume
                return skin
        return first

    def is_face_set(self, name: str) -> bool:
        """Whether the name's elements are just those that touch its nodes, as in Abaqus/CAE's set of a face."""
        touched = self.file.cells[self.volume(name)]
        return any(np.isin(touched, group.members).any(axis=1).all() for group in self._named(name, ["nodes"]))

    @cached_property
    def used(self) -> Array:
        """The nodes of the tetrahedra."""
        return np.flatnonzero(np.bincount(self.file.cells.ravel()))

    @cached_property
    def inner_points(self) -> Array:
        """Where the nodes are that are not on the outside."""
        return self.file.points[np.setdiff1d(self.used, self._sides[self._outer])]

    @cached_property
    def bounds(self) -> Array:
        points = self.file.points[self.used]
        return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def extent(self) -> str:
        return "the mesh spans " + " to ".join(map(spelled, self.bounds))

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
    def _outer(self) -> Array:
        return topology.outer(self.file.cells)

    def _named(self, name: str, kinds: Collection[Kind]) -> list[Group]:
        """Return the groups of these kinds that a name stands for."""
        groups = self._groups
        if not any(names.loosely(group.name) == names.loosely(name) for group in groups):
            kind, _, rest = name.partition(" ")
            if kind in get_args(Kind):
                name, kinds = rest, [own for own in kinds if own == kind]
        groups = [group for group in groups if group.kind in kinds]
        found = names.find("name", name, (group.name for group in groups))
        if found not in (None, name) and kinds == _PLACES and any(group.name == name for group in self.file.groups):
            other = next(group for group in groups if group.name == found)
            raise InputError(f"{name} is a volume, and {found} is not: write `volume {name}` or `{other.kind} {found}`")
        return [group for group in groups if group.name == found]

    def _usable(self, what: str, name: str, groups: list[Group]) -> list[Group]:
        if not groups:
            raise self._unknown(what, name)
        for group in groups:
            if group.flaw or not len(group.members):
                raise InputError(f"the mesh's {group.name} cannot be used: {group.flaw or 'it is empty'}")
        return groups

    def _surface(self, group: Group) -> Place:
        rows = topology.matches(group.members, self._sides)
        if (stray := (rows < 0).all(axis=1)).any():
            place = spelled(self.file.points[group.members[stray][0]].mean(axis=0))
            raise InputError(f"the surface {group.name} has triangles that are not faces of the tetrahedra, at {place}")
        chosen = np.where(rows[:, 0] >= 0, rows[:, 0], rows[:, 1]) if group.sided else rows.max(axis=1)
        faces = self._sides[np.unique(chosen)]
        return Place(np.unique(faces), faces, "surface", group.members[(rows >= 0).all(axis=1) & (not group.sided)])

    def _nodes(self, group: Group) -> Place:
        """A node set has the outer faces that lie wholly among its nodes."""
        nodes = np.unique(group.members)
        if len(stray := np.setdiff1d(nodes, self.used)):
            place = spelled(self.file.points[stray[0]])
            raise InputError(f"{group.name} has {len(stray):,} nodes that belong to no tetrahedron, one at {place}")
        if group.kind == "curve":
            return Place(nodes, kind="curve")
        outer = self._sides[self._outer]
        return Place(nodes, outer[np.isin(outer, nodes).all(axis=1)])

    def _skin(self, mask: Array) -> Place:
        """A volume has all its nodes, and those of its faces that are on the outside of the mesh."""
        return Place(np.unique(self.file.cells[mask]), self._sides[self._outer[mask[self._outer // 4]]], "volume")

    def _unknown(self, what: str, name: str) -> InputError:
        titles = {"volume": "regions", "surface": "surfaces", "curve": "curves", "nodes": "node sets"}
        known = {title: [one.name for one in self._groups if one.kind == kind] for kind, title in titles.items()}
        known["boxes"] = list(self.boxes)
        listed = "; ".join(f"{title} {', '.join(own[:60])}" for title, own in known.items() if own)
        return InputError(f"the mesh has no {what} {name!r}. It has: {listed}")
