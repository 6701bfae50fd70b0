"""How tetrahedra hang together, and meshes of another order or half the size."""

from dataclasses import replace
from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .elements import CHILDREN, EDGES, NODE_PLACES, SIDES, shapes
from .mesh import Mesh

Array = np.ndarray

_TRIANGLE_CHILDREN = [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]


def sides(cells: Array) -> Array:
    """Each element's four triangles in turn, (4 elements, 3 or 6)."""
    width = 3 if cells.shape[1] == 4 else 6
    return cells[:, SIDES[:, :width]].reshape(-1, width)


def labels(triangles: Array) -> Array:
    """Numbers that are equal for triangles with the same corners."""
    keys = np.sort(triangles[:, :3], axis=1)
    order = np.lexsort(keys.T)
    result = np.empty(len(keys), int)
    result[order] = np.cumsum(np.append(False, np.diff(keys[order], axis=0).any(axis=1)))
    return result


def outer(cells: Array) -> Array:
    """The rows of `sides` that are on the boundary."""
    label = labels(sides(cells))
    return np.flatnonzero(np.bincount(label)[label] == 1)


def bodies(cells: Array) -> Array:
    """For each element, the number of its body: all that it is joined to through faces."""
    label = labels(sides(cells))
    touches = sparse.csr_array((np.ones(len(label), bool), (np.arange(len(label)) // 4, label)))
    return csgraph.connected_components(touches @ touches.T, directed=False)[1]


def with_mid_nodes(mesh: Mesh) -> Mesh:
    """Tet10 with straight edges, from tet4. A node set takes in the nodes between its own."""
    count, parts = len(mesh.points), [mesh.cells, *mesh.faces.values()]
    ends = [[corners[:, end].astype(np.int64) for end in EDGES[: comb(corners.shape[1], 2)].T] for corners in parts]
    keys = [np.minimum(a, b) * count + np.maximum(a, b) for a, b in ends]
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
