"""The same body in elements of another order, or of half the size."""

from dataclasses import replace

import numpy as np

from .data import Mesh
from .elements import CHILDREN, EDGES, NODE_PLACES, shape_functions
from .topology import edge_keys

_TRIANGLE_CHILDREN = [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]


def with_mid_nodes(mesh: Mesh) -> Mesh:
    """Return a tet4 mesh as tet10 with straight edges. A node set gains the nodes that lie between two of its own."""
    corner_count = len(mesh.points)
    parts = [mesh.cells, *mesh.faces.values()]
    keys = [edge_keys(corners, corner_count) for corners in parts]
    edges, edge_numbers = np.unique(np.concatenate(keys, axis=None), return_inverse=True)
    mid_nodes = np.split(corner_count + edge_numbers, np.cumsum([part.size for part in keys[:-1]], dtype=int))
    cells, *faces = (
        np.hstack([corners, added.reshape(len(corners), -1)], dtype=np.int32)
        for corners, added in zip(parts, mid_nodes, strict=True)
    )
    start, end = np.divmod(edges, corner_count)
    node_sets = {}
    for name, nodes in mesh.node_sets.items():
        inner_edges = np.flatnonzero(np.isin(start, nodes) & np.isin(end, nodes))
        node_sets[name] = np.append(nodes, corner_count + inner_edges)
    return replace(
        mesh,
        points=np.vstack([mesh.points, (mesh.points[start] + mesh.points[end]) / 2]),
        cells=cells,
        faces=dict(zip(mesh.faces, faces, strict=True)),
        node_sets=node_sets,
    )


def corners_only(mesh: Mesh) -> Mesh:
    """Return a tet10 mesh as tet4."""
    cells = mesh.cells[:, :4]
    faces = {name: triangles[:, :3] for name, triangles in mesh.faces.items()}
    node_sets = {name: np.intersect1d(nodes, cells) for name, nodes in mesh.node_sets.items()}
    return replace(mesh, cells=cells, faces=faces, node_sets=node_sets).without_unused_nodes()


def halved(mesh: Mesh) -> Mesh:
    """Return a tet10 mesh refined uniformly: each element becomes eight, which keep its curved shape."""
    children = replace(
        mesh,
        cells=mesh.cells[:, CHILDREN].reshape(-1, 4),
        region=mesh.region.repeat(len(CHILDREN)),
        faces={name: triangles[:, _TRIANGLE_CHILDREN].reshape(-1, 3) for name, triangles in mesh.faces.items()},
        cell_sets={name: mask.repeat(len(CHILDREN)) for name, mask in mesh.cell_sets.items()},
    )
    finer = with_mid_nodes(children)
    new_nodes_by_parent = finer.cells[:, 4:].reshape(len(mesh.cells), -1)
    places_in_parent = NODE_PLACES[CHILDREN][:, EDGES].mean(axis=2).reshape(-1, 4)
    finer.points[new_nodes_by_parent] = shape_functions(10, places_in_parent) @ mesh.points[mesh.cells]
    return finer
