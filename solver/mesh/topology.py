"""How tetrahedra are connected: their faces, edges, boundary and bodies."""

from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .data import Mesh
from .elements import EDGES, SIDES

Array = np.ndarray


def sides(cells: Array) -> Array:
    """Return the four triangles of every element, (4 × elements, 3 or 6). Row r belongs to element r // 4."""
    nodes_per_side = 3 if cells.shape[1] == 4 else 6
    return cells[:, SIDES[:, :nodes_per_side]].reshape(-1, nodes_per_side)


def boundary_sides(cells: Array) -> Array:
    """Return the rows of `sides` that are on the boundary."""
    return np.flatnonzero(occurrences(triangle_labels(sides(cells[:, :4]))) == 1)


def bodies(cells: Array) -> Array:
    """Return the number of each element's body, which is all that it is joined to through faces."""
    return connected_rows(triangle_labels(sides(cells[:, :4])).reshape(-1, 4))


def row_labels(rows: Array) -> Array:
    """Return a label for each row of non-negative integers. Labels count the distinct rows from 0, in sorted order."""
    # Packing a row into one integer is much faster than np.unique(axis=0).
    base = int(rows.max(initial=0)) + 1
    keys = np.zeros(len(rows), np.int64)
    for column in rows.T:
        would_overflow = (int(keys.max(initial=0)) + 1) * base >= 2**63
        if would_overflow:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * base + column
    return np.unique(keys, return_inverse=True)[1]


def occurrences(labels: Array) -> Array:
    """Return, for each label in a list, how many times the list holds it."""
    return np.bincount(labels)[labels]


def connected_rows(rows: Array) -> Array:
    """Return a label for each row of integers. Rows that a chain of shared entries connects have the same label."""
    row_of_entry = np.arange(rows.size) // rows.shape[1]
    incidence = sparse.csr_array((np.ones(rows.size, bool), (row_of_entry, rows.ravel())))
    _, labels = csgraph.connected_components(incidence @ incidence.T, directed=False)
    return labels


def triangle_labels(triangles: Array) -> Array:
    """Return a label for each triangle. Triangles with the same corners have the same label."""
    return row_labels(np.sort(triangles[:, :3], axis=1))


def orientations(triangles: Array) -> Array:
    """Return a boolean for each triangle. Two with the same corners have the same one if they face the same way."""
    return (triangles[:, :3] < triangles[:, [1, 2, 0]]).sum(axis=1) == 2


def match_triangles(wanted: Array, among: Array) -> Array:
    """Return the rows of `among` that have each wanted triangle's corners, (wanted, 2), or -1 where there is none.

    The first column is the row that faces the same way, and the second is the one that faces the opposite way.
    """
    candidates = np.flatnonzero(np.isin(among[:, :3], wanted[:, :3]).all(axis=1))
    both = np.vstack([among[candidates, :3], wanted[:, :3]])
    candidate_keys, wanted_keys = np.split(2 * triangle_labels(both) + orientations(both), [len(candidates)])
    row_of_key = np.full(2 * len(both), -1)
    row_of_key[candidate_keys] = candidates
    return np.column_stack([row_of_key[wanted_keys], row_of_key[wanted_keys ^ 1]])


def edge_keys(corners: Array, node_count: int) -> Array:
    """Return a key for each edge of each line, triangle or tetrahedron. `divmod(key, node_count)` gives its ends."""
    edges = EDGES[: comb(corners.shape[1], 2)]
    start, end = corners[:, edges[:, 0]].astype(np.int64), corners[:, edges[:, 1]].astype(np.int64)
    return np.minimum(start, end) * node_count + np.maximum(start, end)


def edge_ends(mesh: Mesh) -> Array:
    """Return the two corners that each node lies between, (nodes, 2). For a corner, both are itself."""
    ends = np.repeat(np.arange(len(mesh.points), dtype=np.int32), 2).reshape(-1, 2)
    for mid_node, edge in enumerate(EDGES[: mesh.cells.shape[1] - 4], start=4):
        ends[mesh.cells[:, mid_node]] = mesh.cells[:, edge]
    return ends
