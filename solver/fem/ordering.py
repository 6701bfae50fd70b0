"""Numbering the nodes for the solver, and the sparsity pattern of the matrix that follows from that."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from osseo.solver.linear.blocks import BlockMatrix, Waves
from osseo.solver.mesh.data import Mesh


def node_graph(mesh: Mesh) -> sparse.csr_array:
    """Return a boolean matrix, (nodes, nodes), that is true for nodes that share an element."""
    starts = np.arange(0, mesh.cells.size + 1, mesh.cells.shape[1], dtype=np.int32)
    incidence = sparse.csr_array((np.ones(mesh.cells.size, bool), mesh.cells.ravel(), starts))
    return incidence.T.tocsr() @ incidence


def renumber(mesh: Mesh, threads: int) -> tuple[Mesh, BlockMatrix]:
    """Return the mesh in reverse Cuthill–McKee order, and the pattern of its matrix, which holds no values.

    That order keeps neighbours close in number, and so in the processor's cache.
    """
    graph = node_graph(mesh)
    banded = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    order, waves = _order_for_threads(mesh, banded, threads)
    lower = _lower_triangle(graph, order)
    pattern = BlockMatrix(lower.indptr.astype(np.int32), lower.indices.astype(np.int32), np.empty((0, 3, 3)), waves)
    return mesh.renumbered(order), pattern


def _order_for_threads(mesh: Mesh, banded: np.ndarray, threads: int) -> tuple[np.ndarray, Waves]:
    """Return an order of the nodes that threads can share, and its waves.

    The banded order is cut into slabs, and every second slab moves to the end, as in red-black ordering. If the slabs
    are at least twice as wide as the band, no two of one colour touch a common node.
    """
    slabs_per_wave = 1
    if threads > 1:
        new_cells = np.argsort(banded).astype(np.int32)[mesh.cells]
        bandwidth = int(np.ptp(new_cells, axis=1).max())
        slabs_per_wave = min(threads, len(banded) // (4 * bandwidth))
    if slabs_per_wave <= 1:
        return banded, ([(0, len(banded))],)
    slabs = np.array_split(banded, 2 * slabs_per_wave)
    slabs = slabs[::2] + slabs[1::2]
    ends = np.cumsum([len(slab) for slab in slabs])
    spans = [(int(end) - len(slab), int(end)) for slab, end in zip(slabs, ends, strict=True)]
    return np.concatenate(slabs), (spans[:slabs_per_wave], spans[slabs_per_wave:])


def _lower_triangle(graph: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """Return the lower triangle of the graph in a new order of the nodes, with each row sorted by column."""
    new_number = np.argsort(order).astype(np.int32)
    graph = graph[order]
    rows = np.repeat(np.arange(len(order), dtype=np.int32), np.diff(graph.indptr))
    columns = new_number[graph.indices]
    upper = columns >= rows
    # Transposing the upper triangle, which is listed by rows, needs no sort.
    return sparse.coo_array((graph.data[upper], (columns[upper], rows[upper])), shape=graph.shape).tocsr()
