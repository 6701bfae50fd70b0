"""Numbering nodes for the solver, and the matrix pattern that follows from the mesh."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from osseo.compiled import Span
from osseo.solver.linear.blocks import BlockMatrix
from osseo.solver.mesh.data import Mesh


def node_graph(mesh: Mesh) -> sparse.csr_array:
    """Which nodes share an element."""
    starts = np.arange(0, mesh.cells.size + 1, mesh.cells.shape[1], dtype=np.int32)
    incidence = sparse.csr_array((np.ones(mesh.cells.size, bool), mesh.cells.ravel(), starts))
    return incidence.T.tocsr() @ incidence


def arrange(mesh: Mesh, threads: int) -> tuple[Mesh, BlockMatrix]:
    """The mesh with neighbours close in number, and its matrix pattern, which has no blocks.

    For several threads, the banded order is cut into slabs, and every second slab moves to the end.
    Slabs at least twice as wide as the band then form two waves that threads can share.
    """
    graph = node_graph(mesh)
    order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    waves: tuple[list[Span], ...] = ([(0, len(order))],)
    if threads > 1:
        number = np.argsort(order).astype(np.int32)[mesh.cells]
        band = int(np.ptp(number, axis=1).max())
        if (pairs := min(threads, len(order) // (4 * band))) > 1:
            slabs = np.array_split(order, 2 * pairs)
            slabs = slabs[::2] + slabs[1::2]
            ends = np.cumsum([len(slab) for slab in slabs])
            spans = [(int(end) - len(slab), int(end)) for slab, end in zip(slabs, ends, strict=True)]
            order, waves = np.concatenate(slabs), (spans[:pairs], spans[pairs:])
    number = np.argsort(order).astype(np.int32)
    graph = graph[order]
    rows, columns = np.repeat(np.arange(len(order), dtype=np.int32), np.diff(graph.indptr)), number[graph.indices]
    above = columns >= rows
    # Listing the upper triangle by rows sorts the lower one by columns.
    lower = sparse.coo_array((graph.data[above], (columns[above], rows[above])), shape=graph.shape).tocsr()
    starts, columns = lower.indptr.astype(np.int32), lower.indices.astype(np.int32)
    return mesh.renumbered(order), BlockMatrix(starts, columns, np.empty((0, 3, 3)), waves)
