"""Splitting the elements that a box cuts, so that the box holds whole elements and nodes lie on its walls."""

from dataclasses import dataclass, replace

import numpy as np

from . import topology
from .boxes import Box, Wall
from .data import Mesh
from .elements import EDGES, SIDES, shape_functions

Array = np.ndarray

SNAP = 0.02
"""A wall goes through a node that is nearer than this share of the node's shortest edge, and of the box's width.
Cutting there would only leave slivers."""


def cut(mesh: Mesh, box: Box, name: str) -> Mesh:
    """Return a conforming tet10 mesh of the same shape, with the box as a cell set and a node set of that name.

    Nodes keep their numbers, though some on split edges fall out of use. Regions, sets and surfaces carry over.
    """
    near = box.meets(mesh.points[mesh.cells[:, :4]])
    inside = box.contains(mesh.points)
    crossed = near & ~inside[mesh.cells[:, :4]].all(axis=1)
    involved = np.zeros(len(mesh.points), bool)
    involved[mesh.cells[crossed, :4]] = True
    pieces = _Pieces.of(mesh, np.flatnonzero(involved[mesh.cells[:, :4]].any(axis=1)))
    for wall in box.walls():
        pieces.split(box, wall, crossed)
    mesh = _rebuilt(mesh, pieces)

    corners_inside = box.contains(pieces.positions)[mesh.cells[:, :4]]
    nodes_inside = np.hstack([corners_inside, corners_inside[:, EDGES].all(axis=2)])
    return replace(
        mesh,
        node_sets={**mesh.node_sets, name: np.unique(mesh.cells[nodes_inside])},
        cell_sets={**mesh.cell_sets, name: np.asarray(nodes_inside.all(axis=1))},
    )


def shortest_edges(points: Array, cells: Array) -> Array:
    """Return the length in mm of the shortest edge at each corner node, and infinity at other nodes."""
    ends = cells[:, EDGES].reshape(-1, 2)
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    shortest = np.full(len(points), np.inf)
    np.minimum.at(shortest, ends.ravel(), lengths.repeat(2))
    return shortest


@dataclass(eq=False)
class _Pieces:
    """Straight tetrahedra that fill the elements around a box's walls."""

    corners: Array
    """The nodes of each piece, (pieces, 4)."""
    parents: Array
    """The element that each piece is part of, (pieces,)."""
    places: Array
    """The barycentric coordinates of each piece's corners in that element, (pieces, 4, 4)."""
    positions: Array
    """Where the nodes count as being, (nodes, 3). A node that snaps to a wall is on it here, but not in the mesh."""
    sizes: Array
    """The length of the shortest uncut edge at each node, (nodes,)."""

    @classmethod
    def of(cls, mesh: Mesh, elements: Array) -> "_Pieces":
        """Return the given elements, each as a single piece."""
        corners = mesh.cells[elements, :4]
        places = np.tile(np.eye(4), (len(elements), 1, 1))
        return cls(corners, elements, places, mesh.points.copy(), shortest_edges(mesh.points, corners))

    def split(self, box: Box, wall: Wall, crossed: Array) -> None:
        """Put a node wherever an edge near the box crosses the wall, and bisect the pieces at those nodes.

        `crossed` is a mask of the elements to cut. The other pieces are their neighbours, which are bisected only to
        keep the mesh conforming.
        """
        near = self.corners[crossed[self.parents] & box.meets(self.positions[self.corners])]
        self._snap(np.unique(near), box, wall)
        beyond = self.positions[:, wall.axis] - wall.coordinate

        first_new_node = len(self.positions)
        key_base = first_new_node + len(EDGES) * len(near)  # more than any node's number will be
        crosses_wall = beyond[near[:, EDGES]].prod(axis=2) < 0
        cut_keys = np.unique(topology.edge_keys(near, key_base)[crosses_wall])
        starts, ends = np.divmod(cut_keys, key_base)
        shares = beyond[starts] / (beyond[starts] - beyond[ends])
        vectors = self.positions[ends] - self.positions[starts]
        self.positions = np.vstack([self.positions, self.positions[starts] + shares[:, None] * vectors])
        self.sizes = np.append(self.sizes, np.minimum(self.sizes[starts], self.sizes[ends]))

        # Neighbours take their edges in the same order, the longest first, so they divide their common face alike.
        rank = np.argsort(np.argsort(-np.linalg.norm(vectors, axis=1)))
        while True:
            keys = topology.edge_keys(self.corners, key_base)
            is_cut = np.isin(keys, cut_keys)
            rows = np.flatnonzero(is_cut.any(axis=1))
            if not len(rows):
                return
            cuts = np.searchsorted(cut_keys, keys[rows]).clip(max=len(cut_keys) - 1)
            edge = np.where(is_cut[rows], rank[cuts], len(cut_keys)).argmin(axis=1)
            cut = cuts[np.arange(len(rows)), edge]
            runs_forwards = self.corners[rows, EDGES[edge, 0]] == starts[cut]
            self._bisect(rows, edge, np.where(runs_forwards, shares[cut], 1 - shares[cut]), first_new_node + cut)

    def _snap(self, nodes: Array, box: Box, wall: Wall) -> None:
        """Count those of the nodes that are very near the wall as being on it."""
        width = box.high[wall.axis] - box.low[wall.axis]
        lengths = np.minimum(self.sizes[nodes], width) if width else self.sizes[nodes]
        distances = np.abs(self.positions[nodes, wall.axis] - wall.coordinate)
        self.positions[nodes[distances <= np.maximum(SNAP * lengths, box.slack)], wall.axis] = wall.coordinate

    def _bisect(self, rows: Array, edge: Array, share: Array, new_nodes: Array) -> None:
        """Divide each of some pieces in two, at a new node that lies a share of the way along one of its edges."""
        start, end = EDGES[edge].T
        place = (1 - share[:, None]) * self.places[rows, start] + share[:, None] * self.places[rows, end]
        copies = len(self.corners) + np.arange(len(rows))
        self.corners = np.concatenate([self.corners, self.corners[rows]])
        self.parents = np.concatenate([self.parents, self.parents[rows]])
        self.places = np.concatenate([self.places, self.places[rows]])
        for halves, replaced in [(rows, start), (copies, end)]:
            self.corners[halves, replaced] = new_nodes
            self.places[halves, replaced] = place


def _rebuilt(mesh: Mesh, pieces: _Pieces) -> Mesh:
    """Return the mesh with the pieces, as tet10, in place of the elements that were split."""
    was_split = np.bincount(pieces.parents, minlength=len(mesh.cells)) > 1
    if not was_split.any():
        return mesh
    chosen = was_split[pieces.parents]
    parents, places = pieces.parents[chosen], pieces.places[chosen]
    old_cells = mesh.cells[was_split]
    new_cells, node_count = _as_tet10(pieces.corners[chosen], old_cells, len(pieces.positions))

    # The parents' shape functions place the new nodes, so curved elements keep their shape.
    is_new = new_cells >= len(mesh.points)
    new_nodes = new_cells[is_new]
    weights = shape_functions(10, np.hstack([places, places[:, EDGES].mean(axis=2)])[is_new])
    piece_of_node, _ = np.nonzero(is_new)
    parent_nodes = mesh.cells[parents[piece_of_node]]
    points = np.vstack([mesh.points, np.zeros((node_count - len(mesh.points), 3))])
    points[new_nodes] = np.einsum("nk,nkx->nx", weights, mesh.points[parent_nodes])

    # A new node joins a set if all the nodes that it lies between are in the set.
    node_sets = {}
    for name, nodes in mesh.node_sets.items():
        joins = (np.isin(parent_nodes, nodes) | (weights == 0)).all(axis=1)
        node_sets[name] = np.union1d(nodes, new_nodes[joins])

    # A piece's side lies in a side of its parent if the coordinate of the opposite corner is zero all over it.
    opposite_corner = 6 - SIDES[:, :3].sum(axis=1)  # 0 + 1 + 2 + 3, less the side's own three
    piece, side, parent_side = np.nonzero((places[:, SIDES[:, :3]][..., opposite_corner] == 0).all(axis=2))
    new_sides = topology.sides(new_cells)[4 * piece + side]
    old_side_of_new = 4 * np.searchsorted(np.flatnonzero(was_split), parents[piece]) + parent_side
    faces = {}
    for name, triangles in mesh.faces.items():
        old_side = topology.match_triangles(triangles, topology.sides(old_cells))[:, 0]
        faces[name] = np.vstack([triangles[old_side < 0], new_sides[np.isin(old_side_of_new, old_side)]])

    origin = np.concatenate([np.flatnonzero(~was_split), parents])
    cells = np.vstack([mesh.cells[~was_split], new_cells])
    cell_sets = {name: mask[origin] for name, mask in mesh.cell_sets.items()}
    return Mesh(points, cells, mesh.region[origin], mesh.region_names, faces, node_sets, cell_sets)


def _as_tet10(corners: Array, old_cells: Array, node_count: int) -> tuple[Array, int]:
    """Return pieces with their mid-side nodes, and the new number of nodes. Uncut edges keep their old nodes."""
    keys = topology.edge_keys(np.vstack([old_cells[:, :4], corners]), node_count)
    edges, edge_numbers = np.unique(keys, return_inverse=True)
    old_edges, piece_edges = np.split(edge_numbers, [len(old_cells)])
    mid_nodes = np.full(len(edges), -1)
    mid_nodes[old_edges] = old_cells[:, 4:]
    new_edges = np.flatnonzero(mid_nodes < 0)
    mid_nodes[new_edges] = node_count + np.arange(len(new_edges))
    return np.hstack([corners, mid_nodes[piece_edges]]).astype(np.int32), node_count + len(new_edges)
