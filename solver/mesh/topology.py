"""How tetrahedra hang together, and meshes of another order or half the size."""

from dataclasses import replace
from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .data import Mesh
from .elements import CHILDREN, EDGES, NODE_PLACES, SIDES, shapes

Array = np.ndarray

_TRIANGLE_CHILDREN = [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]


def sides(cells: Array) -> Array:
    """Each element's four triangles in turn, (4 elements, 3 or 6)."""
    width = 3 if cells.shape[1] == 4 else 6
    return cells[:, SIDES[:, :width]].reshape(-1, width)


def distinct(rows: Array) -> Array:
    """Number rows of whole numbers from zero, in their sorted order and with equal rows alike."""
    base, keys = int(rows.max(initial=0)) + 1, np.zeros(len(rows), np.int64)
    for column in rows.T:
        if (int(keys.max(initial=0)) + 1) * base >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * base + column
    return np.unique(keys, return_inverse=True)[1]


def labels(triangles: Array) -> Array:
    """Numbers that are equal for triangles with the same corners."""
    return distinct(np.sort(triangles[:, :3], axis=1))


def turns(triangles: Array) -> Array:
    """A mask that is equal for triangles with the same corners if they face the same way."""
    return (triangles[:, :3] < triangles[:, [1, 2, 0]]).sum(axis=1) == 2


def matches(wanted: Array, among: Array) -> Array:
    """For each wanted triangle, the row of `among` with its corners that faces its way, and the one that faces back.

    The result is (wanted, 2), and holds -1 where there is no such row.
    """
    near = np.flatnonzero(np.isin(among[:, :3], wanted[:, :3]).all(axis=1))
    both = np.vstack([among[near, :3], wanted[:, :3]])
    keys = 2 * labels(both) + turns(both)
    rows = np.full(2 * len(both), -1)
    rows[keys[: len(near)]] = near
    return rows[keys[len(near) :, None] ^ [0, 1]]


def edge_keys(corners: Array, count: int) -> Array:
    """A number for each edge of each line, triangle or tetrahedron. `count` is the number of nodes in the mesh."""
    a, b = (corners[:, end].astype(np.int64) for end in EDGES[: comb(corners.shape[1], 2)].T)
    return np.minimum(a, b) * count + np.maximum(a, b)


def outer(cells: Array) -> Array:
    """The rows of `sides` that are on the boundary."""
    label = labels(sides(cells[:, :4]))
    return np.flatnonzero(np.bincount(label)[label] == 1)


def bodies(cells: Array) -> Array:
    """For each element, the number of its body: all that it is joined to through faces."""
    return joined(labels(sides(cells[:, :4])).reshape(-1, 4))


def joined(links: Array) -> Array:
    """Number the rows alike that a chain of shared entries connects."""
    touches = sparse.csr_array((np.ones(links.size, bool), (np.arange(links.size) // links.shape[1], links.ravel())))
    return csgraph.connected_components(touches @ touches.T, directed=False)[1]


def with_mid_nodes(mesh: Mesh) -> Mesh:
    """Tet10 with straight edges, from tet4. A node set takes in the nodes between its own."""
    count, parts = len(mesh.points), [mesh.cells, *mesh.faces.values()]
    keys = [edge_keys(corners, count) for corners in parts]
    edges, number = np.unique(np.concatenate(keys, axis=None), return_inverse=True)
    numbers = np.split(count + number, np.cumsum([part.size for part in keys]))
    cells, *faces = (
        np.hstack([old, new.reshape(len(old), -1)], dtype=np.int32) for old, new in zip(parts, numbers, strict=False)
    )
    a, b = np.divmod(edges, count)
    return replace(
        mesh,
        points=np.vstack([mesh.points, (mesh.points[a] + mesh.points[b]) / 2]),
        cells=cells,
        faces=dict(zip(mesh.faces, faces, strict=True)),
        node_sets={
            name: np.append(own, count + np.flatnonzero(np.isin(a, own) & np.isin(b, own)))
            for name, own in mesh.node_sets.items()
        },
    )


def corners_only(mesh: Mesh) -> Mesh:
    """Tet4 from tet10."""
    cells = mesh.cells[:, :4]
    faces = {name: triangles[:, :3] for name, triangles in mesh.faces.items()}
    node_sets = {name: np.intersect1d(nodes, cells) for name, nodes in mesh.node_sets.items()}
    return replace(mesh, cells=cells, faces=faces, node_sets=node_sets).without_loose_nodes()


def halved(mesh: Mesh) -> Mesh:
    """Each tet10 as eight, in the same curved shape."""
    finer = with_mid_nodes(
        replace(
            mesh,
            cells=mesh.cells[:, CHILDREN].reshape(-1, 4),
            region=mesh.region.repeat(len(CHILDREN)),
            faces={name: triangles[:, _TRIANGLE_CHILDREN].reshape(-1, 3) for name, triangles in mesh.faces.items()},
            cell_sets={name: mask.repeat(len(CHILDREN)) for name, mask in mesh.cell_sets.items()},
        )
    )
    places = NODE_PLACES[CHILDREN][:, EDGES].mean(axis=2).reshape(-1, 4)
    finer.points[finer.cells[:, 4:].reshape(len(mesh.cells), -1)] = shapes(10, places) @ mesh.points[mesh.cells]
    return finer
