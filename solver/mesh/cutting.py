"""Splitting the elements that a box cuts, so that the box holds whole elements and nodes lie on its walls."""

from dataclasses import dataclass, replace

import numpy as np

from . import topology
from .boxes import Box
from .data import Mesh
from .elements import EDGES, SIDES, shapes

Array = np.ndarray

SNAP = 0.02
"""A wall goes through a node that is nearer than this share of the node's shortest edge, and of the box's width.
Cutting there would only leave slivers."""


def cut(mesh: Mesh, box: Box, name: str) -> Mesh:
    """Return a conforming tet10 mesh of the same shape, with the box as a cell set and a node set of that name.

    Nodes keep their numbers, though some on split edges fall out of use. Regions, sets and surfaces carry over.
    """
    near = box.meets(mesh.points[mesh.cells[:, :4]])
    inside = box.holds(mesh.points)
    crossed = near & ~inside[mesh.cells[:, :4]].all(axis=1)
    involved = np.zeros(len(mesh.points), bool)
    involved[mesh.cells[crossed, :4]] = True
    pieces = _Pieces.of(mesh, np.flatnonzero(involved[mesh.cells[:, :4]].any(axis=1)))
    for axis, wall, _ in box.walls():
        pieces.split(box, axis, wall, crossed)
    inside = box.holds(pieces.positions)
    mesh = _rebuilt(mesh, pieces)
    corners = mesh.cells[:, :4]
    nodes = np.hstack([inside[corners], inside[corners[:, EDGES]].all(axis=2)])
    return replace(
        mesh,
        node_sets={**mesh.node_sets, name: np.unique(mesh.cells[nodes])},
        cell_sets={**mesh.cell_sets, name: np.asarray(nodes.all(axis=1))},
    )


def shortest_edges(points: Array, cells: Array) -> Array:
    """Return the length of the shortest edge at each corner node, and infinity at other nodes."""
    ends = cells[:, EDGES].reshape(-1, 2)
    lengths, result = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1), np.full(len(points), np.inf)
    np.minimum.at(result, ends.ravel(), lengths.repeat(2))
    return result


@dataclass(eq=False)
class _Pieces:
    """Straight tetrahedra that fill the elements around a box's walls."""

    corners: Array
    """(pieces, 4) nodes"""
    parents: Array
    """(pieces,) the element that each is part of"""
    places: Array
    """(pieces, 4, 4) its corners' barycentric coordinates in that element"""
    positions: Array
    """(nodes, 3) where nodes count as being: those that snap to a wall are on it"""
    sizes: Array
    """(nodes,) the length of the uncut edges around each"""

    @classmethod
    def of(cls, mesh: Mesh, elements: Array) -> "_Pieces":
        corners, places = mesh.cells[elements, :4], np.tile(np.eye(4), (len(elements), 1, 1))
        return cls(corners, elements, places, mesh.points.copy(), shortest_edges(mesh.points, corners))

    def split(self, box: Box, axis: int, wall: float, crossed: Array) -> None:
        """Put a node wherever an edge near the box crosses the wall, and halve each piece at each such node.

        `crossed` is a mask of the elements to cut. The other pieces are their neighbours, which only follow.
        """
        near = self.corners[crossed[self.parents] & box.meets(self.positions[self.corners])]
        width = box.high[axis] - box.low[axis] or np.inf
        nodes, beyond = np.unique(near), self.positions[:, axis] - wall
        snapped = nodes[np.abs(beyond[nodes]) <= np.maximum(SNAP * np.minimum(self.sizes[nodes], width), box.slack)]
        self.positions[snapped, axis], beyond[snapped] = wall, 0

        count = len(self.positions)
        base = count + 6 * len(near)  # more than any node's number will be
        edges = np.unique(topology.edge_keys(near, base)[beyond[near[:, EDGES]].prod(axis=2) < 0])
        a, b = np.divmod(edges, base)
        share = beyond[a] / (beyond[a] - beyond[b])
        new = self.positions[a] + share[:, None] * (self.positions[b] - self.positions[a])
        self.positions = np.vstack([self.positions, new])
        self.sizes = np.append(self.sizes, np.minimum(self.sizes[a], self.sizes[b]))
        # Neighbours take their edges in the same order, the longest first, so they divide their common face alike.
        turn = np.argsort(np.argsort(-np.linalg.norm(self.positions[a] - self.positions[b], axis=1)))
        while (crossing := np.isin(keys := topology.edge_keys(self.corners, base), edges)).any():
            rows = np.flatnonzero(crossing.any(axis=1))
            numbers = np.searchsorted(edges, keys[rows]).clip(max=len(edges) - 1)
            first = np.where(crossing[rows], turn[numbers], len(edges)).argmin(axis=1)
            number = numbers[np.arange(len(rows)), first]
            start, end = EDGES[first].T
            along = np.where(self.corners[rows, start] == a[number], share[number], 1 - share[number])[:, None]
            place = (1 - along) * self.places[rows, start] + along * self.places[rows, end]
            copies = len(self.corners) + np.arange(len(rows))
            self.corners, self.parents, self.places = (
                np.concatenate([one, one[rows]]) for one in (self.corners, self.parents, self.places)
            )
            for half, corner in [(rows, start), (copies, end)]:
                self.corners[half, corner], self.places[half, corner] = count + number, place


def _rebuilt(mesh: Mesh, pieces: _Pieces) -> Mesh:
    """Return the mesh with the pieces as tet10 in place of the elements that were split."""
    split = np.bincount(pieces.parents, minlength=len(mesh.cells)) > 1
    if not split.any():
        return mesh
    own = split[pieces.parents]
    corners, parents, places = pieces.corners[own], pieces.parents[own], pieces.places[own]
    count, old = len(pieces.positions), mesh.cells[split]

    # An edge that is still whole keeps its mid-side node.
    keys = topology.edge_keys(np.vstack([old[:, :4], corners]), count)
    edges, edge = np.unique(keys, return_inverse=True)
    middles = np.full(len(edges), -1)
    middles[edge[: len(old)]] = old[:, 4:]
    fresh = np.flatnonzero(middles < 0)
    middles[fresh] = count + np.arange(len(fresh))
    cells = np.hstack([corners, middles[edge[len(old) :]]]).astype(np.int32)

    new = cells >= len(mesh.points)
    weights = shapes(10, np.hstack([places, places[:, EDGES].mean(axis=2)])[new])
    sources = mesh.cells[parents[np.nonzero(new)[0]]]
    points = np.vstack([mesh.points, np.zeros((count + len(fresh) - len(mesh.points), 3))])
    points[cells[new]] = np.einsum("nk,nkx->nx", weights, mesh.points[sources])

    def grown(nodes: Array) -> Array:
        """A new node is in a set if all the nodes that it lies between are."""
        return np.union1d(nodes, cells[new][(np.isin(sources, nodes) | (weights == 0)).all(axis=1)])

    # For each side of a piece, the row of its parent's side that it lies in.
    opposite = 6 - SIDES[:, :3].sum(axis=1)
    piece, side, parent_side = np.nonzero((places[:, SIDES[:, :3]][..., opposite] == 0).all(axis=2))
    within = 4 * np.searchsorted(np.flatnonzero(split), parents[piece]) + parent_side
    triangles = topology.sides(cells)[4 * piece + side]

    def divided(faces: Array) -> Array:
        rows = topology.matches(faces, topology.sides(old))[:, 0]
        return np.vstack([faces[rows < 0], triangles[np.isin(within, rows)]])

    origin = np.concatenate([np.flatnonzero(~split), parents])
    return Mesh(
        points,
        np.vstack([mesh.cells[~split], cells]),
        mesh.region[origin],
        mesh.region_names,
        {name: divided(faces) for name, faces in mesh.faces.items()},
        {name: grown(nodes) for name, nodes in mesh.node_sets.items()},
        {name: mask[origin] for name, mask in mesh.cell_sets.items()},
    )
