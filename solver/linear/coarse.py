"""The coarse spaces of multigrid. Each is given by its prolongation, a sparse matrix of 3×3 blocks."""

from dataclasses import dataclass

import numpy as np
from pyamg.aggregation import fit_candidates, standard_aggregation
from scipy import sparse

from .blocks import BlockMatrix

Array = np.ndarray


@dataclass(frozen=True, eq=False)
class Nodes:
    """What coarsening needs to know about each node of a level."""

    points: Array
    """The positions in mm, (nodes, 3)."""
    free: Array
    """A mask of the unknowns that no support holds, (nodes, 3)."""
    shear_modulus: Array
    """The largest shear modulus among the node's elements in MPa, (nodes,)."""
    on_sliver: Array
    """A mask of the nodes of slivers, (nodes,). Smoothing cannot reduce the error there, so every level keeps them."""

    def __getitem__(self, mask: Array) -> "Nodes":
        return Nodes(self.points[mask], self.free[mask], self.shear_modulus[mask], self.on_sliver[mask])

    def rigid_modes(self) -> Array:
        """Return the three translations and the three rotations as columns, (3 × nodes, 6), with zeros where held."""
        arms = self.points - self.points.mean(axis=0)
        translations = [np.broadcast_to(axis, arms.shape) for axis in np.eye(3)]
        rotations = [np.cross(axis, arms) for axis in np.eye(3)]
        return (np.stack(translations + rotations, axis=-1) * self.free[:, :, None]).reshape(-1, 6)


def linear_elements(nodes: Nodes, edge_ends: Array) -> tuple[sparse.bsr_array, Nodes]:
    """Return the prolongation from linear elements to quadratic ones (p-coarsening), and the nodes that remain.

    `edge_ends` is `topology.edge_ends`. A mid-side node takes the mean of the two corners that it lies between.
    """
    numbers = np.arange(len(edge_ends), dtype=np.int32)
    kept = (edge_ends[:, 0] == numbers) | nodes.on_sliver
    coarse_number = np.cumsum(kept, dtype=np.int32) - 1
    # Every node takes half of each of two coarse nodes. For a node that is kept, both are itself.
    sources = coarse_number[np.where(kept[:, None], numbers[:, None], edge_ends)]
    weights = sparse.csr_array((np.full(sources.size, 0.5), (np.repeat(numbers, 2), sources.ravel())))
    coarse_nodes = nodes[kept]
    free = np.repeat(nodes.free, np.diff(weights.indptr), axis=0) & coarse_nodes.free[weights.indices]
    blocks = (weights.data[:, None] * free)[:, :, None] * np.eye(3)
    return sparse.bsr_array((blocks, weights.indices, weights.indptr)), coarse_nodes


def aggregates(matrix: BlockMatrix, nodes: Nodes) -> sparse.csr_array:
    """Return which aggregate of neighbours each node is in, (nodes, aggregates), by pyamg's standard aggregation.

    No aggregate spans two materials. A node of a sliver is one by itself, and any other node that is fully held is in
    none.
    """
    rows = np.repeat(np.arange(matrix.rows, dtype=np.int32), np.diff(matrix.starts))
    columns = matrix.columns
    ordinary = nodes.free.any(axis=1) & ~nodes.on_sliver
    strong = (nodes.shear_modulus[rows] == nodes.shear_modulus[columns]) & ordinary[rows] & ordinary[columns]
    links = sparse.csr_array((np.ones(strong.sum()), (rows[strong], columns[strong])), shape=(matrix.rows, matrix.rows))
    groups, _ = standard_aggregation(links + links.T)
    singles = sparse.eye_array(matrix.rows, format="csc")[:, np.flatnonzero(nodes.on_sliver)]
    return sparse.hstack([groups, singles], format="csr")


def rigid_aggregates(matrix: BlockMatrix, nodes: Nodes) -> sparse.bsr_array:
    """Return the prolongation of unsmoothed aggregation, in which each aggregate moves as a rigid body."""
    prolongation, _ = fit_candidates(aggregates(matrix, nodes), nodes.rigid_modes())
    return in_3x3_blocks(prolongation)


def in_3x3_blocks(matrix: sparse.bsr_array) -> sparse.bsr_array:
    """Return the same matrix in 3×3 blocks, so that the six unknowns of an aggregate count as two nodes."""
    return sparse.bsr_array(matrix.tocsr().tobsr((3, 3)))
