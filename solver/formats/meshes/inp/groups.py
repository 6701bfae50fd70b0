"""Turning the sets and surfaces of an Abaqus input file into groups, under the names that a campaign file uses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from osseo.names import loosely
from osseo.solver.formats.meshes.contents import Group
from osseo.solver.mesh import quality, topology
from osseo.solver.mesh.elements import SIDES

from .assembly import Assembly
from .scopes import Scope
from .sets import NamedSet, SetTable

_TETRAHEDRON_FACES = ("S1", "S2", "S3", "S4")
"""Abaqus's labels for the faces of a tetrahedron, in the order of `SIDES`."""


def named_groups(assembly: Assembly, sets: SetTable, scopes: Sequence[Scope]) -> list[Group]:
    """Return all groups of a file. `scopes` are the instances followed by the outer scope.

    A set of the outer scope keeps its name. A set of an instance is `INSTANCE.NAME`, and also just `NAME` unless the
    outer scope has that name. An instance's own name is its whole volume, unless a set has that name.
    """
    *instances, outer = scopes
    builder = _GroupBuilder(assembly)
    groups = builder.groups_of(sets.in_scope(outer))
    outer_names = {group.name.upper() for group in groups}

    by_short_name: dict[str, dict[Scope, list[Group]]] = defaultdict(dict)
    for instance in instances:
        for group in builder.groups_of(sets.in_scope(instance)):
            groups.append(replace(group, name=f"{instance.name}.{group.name}"))
            if group.name.upper() not in outer_names:
                by_short_name[group.name].setdefault(instance, []).append(group)
    for name, by_instance in by_short_name.items():
        groups += _merged_over_instances(name, by_instance)

    taken = {loosely(group.name) for group in groups}
    for instance in instances:
        if loosely(instance.name) not in taken:
            elements = assembly.element_numbering[instance].all_positions()
            groups.append(Group(instance.name, "volume", assembly.cells_among(elements)))
    return groups


def _merged_over_instances(name: str, by_instance: Mapping[Scope, Sequence[Group]]) -> Iterator[Group]:
    """Yield the groups that a short name stands for, one of each kind.

    The name takes in every instance of one part. Between different parts it is ambiguous, which is a flaw.
    """
    groups = [group for instance_groups in by_instance.values() for group in instance_groups]
    if len({instance.part for instance in by_instance}) > 1:
        full_names = [f"{instance.name}.{name}" for instance in by_instance]
        flaw = f"several parts have it; write {' or '.join(full_names)}"
    else:
        flaw = next((group.flaw for group in groups if group.flaw), "")
    for kind in dict.fromkeys(group.kind for group in groups):
        of_kind = [group for group in groups if group.kind == kind]
        members = np.concatenate([group.members for group in of_kind])
        yield Group(name, kind, members, sided=all(group.sided for group in of_kind), flaw=flaw)


class _GroupBuilder:
    """Makes groups of cells, triangles or nodes from sets, under the sets' own names."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly

    def groups_of(self, sets: Sequence[NamedSet]) -> list[Group]:
        """Return the groups of some sets. A set that has several spellings gives a flawed group under each."""
        groups = []
        for named_set in sets:
            flaw = named_set.flaw
            if len(named_set.spellings) > 1:
                flaw = (
                    f"the file defines {' and '.join(named_set.spellings)}, which Abaqus takes for one set and Gmsh "
                    "for two; spell them alike, or rename one"
                )
            for group in self._groups_of_set(named_set):
                groups += [replace(group, name=name, flaw=flaw or group.flaw) for name in named_set.spellings]
        return groups

    def _groups_of_set(self, named_set: NamedSet) -> list[Group]:
        name = named_set.spellings[0]
        if named_set.type == "SURFACE":
            return [self._surface_group(name, named_set)]
        if named_set.type == "ELSET":
            return list(self._element_groups(name, named_set.members()))
        return [Group(name, "nodes", named_set.members())]

    def _element_groups(self, name: str, elements: np.ndarray) -> Iterator[Group]:
        """Yield a volume, a surface and a curve, as far as the set has such elements. An empty set is a volume."""
        cells = self._assembly.cells_among(elements)
        if len(cells) or not len(elements):
            yield Group(name, "volume", cells)
        if len(cells) == len(elements):
            return
        if triangles := self._marker_triangles(elements):
            yield Group(name, "surface", np.vstack(triangles))
        if lines := self._assembly.nodes_of(elements, "curve"):
            yield Group(name, "curve", np.unique(np.concatenate(lines, axis=None)))

    def _surface_group(self, name: str, surface: NamedSet) -> Group:
        """Return the triangles of a surface of elements.

        The labels S1 to S4 name a face of a tetrahedron, and SPOS and SNEG a side of a marker triangle. Without a
        label, a tetrahedron stands for its free faces, and a marker triangle for itself with no side.
        """
        triangles = [np.empty((0, 3), np.int32)]
        sided = True
        flaw = ""
        for label in surface.pieces:
            elements = surface.members(label)
            cells = self._assembly.cells_among(elements)
            markers = self._marker_triangles(elements)
            all_are_markers = sum(map(len, markers)) == len(elements)
            if label in _TETRAHEDRON_FACES and len(cells) == len(elements):
                triangles.append(self._outward_faces(cells, np.full(len(cells), _TETRAHEDRON_FACES.index(label))))
            elif label == "SPOS" and all_are_markers:
                triangles += markers
            elif label == "SNEG" and all_are_markers:
                triangles += [corners[:, ::-1] for corners in markers]
            elif not label:
                rows, sides = np.nonzero(self._is_free_face[cells])
                triangles += [self._outward_faces(cells[rows], sides), *markers]
                if markers:
                    sided = False
            else:
                flaw = f"not all of its elements have a face {label}"
        return Group(name, "surface", np.vstack(triangles), sided, flaw)

    def _marker_triangles(self, elements: np.ndarray) -> list[np.ndarray]:
        """Return the corners of the triangles among some elements, as arrays of (triangles, 3)."""
        return [nodes[:, :3] for nodes in self._assembly.nodes_of(elements, "surface")]

    def _outward_faces(self, cells: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Return one face of each cell, (cells, 3). Its normal points out of the cell, even out of a mirrored one."""
        corners = self._assembly.cells[cells, :4]
        triangles = np.take_along_axis(corners, SIDES[sides, :3], axis=1)
        mirrored = quality.straight_volume(self._assembly.points, corners) < 0
        return np.where(mirrored[:, None], triangles[:, ::-1], triangles)

    @cached_property
    def _is_free_face(self) -> np.ndarray:
        """A mask of the faces that no two cells share, (cells, 4)."""
        is_free = np.zeros(4 * len(self._assembly.cells), bool)
        is_free[topology.boundary_sides(self._assembly.cells)] = True
        return is_free.reshape(-1, 4)
