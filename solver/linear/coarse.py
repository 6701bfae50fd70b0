"""Coarse spaces for multigrid, as prolongations made of 3×3 blocks."""

from dataclasses import dataclass

import numpy as np
from pyamg.aggregation import fit_candidates, standard_aggregation
from scipy import sparse

from .blocks import BlockMatrix

Array = np.ndarray


@dataclass(frozen=True, eq=False)
class Nodes:
    """What coarsening needs to know of each node."""

    points: Array
    free: Array
    """(nodes, 3) false where an unknown is held"""
    stiffness: Array
    """The largest shear modulus among its elements"""
    awkward: Array
    """True on slivers. Smoothing cannot reduce the error there, so these nodes stay on every level."""

    def __getitem__(self, mask: Array) -> "Nodes":
        return Nodes(self.points[mask], self.free[mask], self.stiffness[mask], self.awkward[mask])

    def rigid_modes(self) -> Array:
        """Three translations and three rotations, (3 nodes, 6)."""
        arms = self.points - self.points.mean(axis=0)
        modes = [np.broadcast_to(axis, arms.shape) for axis in np.eye(3)] + [np.cross(axis, arms) for axis in np.eye(3)]
        return (np.stack(modes, axis=-1) * self.free[:, :, None]).reshape(-1, 6)


def corners(nodes: Nodes, ends: Array) -> tuple[sparse.bsr_array, Nodes]:
    """Linear elements on the corners of quadratic ones. `ends` is `quality.edge_ends`."""
    own = np.arange(len(ends), dtype=np.int32)
    kept = (ends[:, 0] == own) | nodes.awkward
    number = np.cumsum(kept, dtype=np.int32) - 1
    columns = number[np.where(kept[:, None], own[:, None], ends)].ravel()
    weights = sparse.csr_array((np.full(ends.size, 0.5), (np.repeat(own, 2), columns)))
    coarse = nodes[kept]
    free = np.repeat(nodes.free, np.diff(weights.indptr), axis=0) & coarse.free[weights.indices]
    blocks = (weights.data[:, None] * free)[:, :, None] * np.eye(3)
    return sparse.bsr_array((blocks, weights.indices, weights.indptr)), coarse


def aggregates(matrix: BlockMatrix, nodes: Nodes) -> sparse.csr_array:
    """Clusters of neighbouring nodes, (nodes, clusters). None spans two materials."""
    rows = np.repeat(np.arange(matrix.rows, dtype=np.int32), np.diff(matrix.starts))
    ordinary = nodes.free.any(axis=1) & ~nodes.awkward
    alike = (nodes.stiffness[rows] == nodes.stiffness[matrix.columns]) & ordinary[rows] & ordinary[matrix.columns]
    links = sparse.csr_array((np.ones(alike.sum()), (rows[alike], matrix.columns[alike])), shape=(matrix.rows,) * 2)
    clusters, _ = standard_aggregation(links + links.T)
    singles = sparse.eye_array(matrix.rows, format="csc")[:, np.flatnonzero(nodes.awkward)]
    return sparse.hstack([clusters, singles], format="csr")


def rigid_clusters(matrix: BlockMatrix, nodes: Nodes) -> sparse.bsr_array:
    """Each cluster moves as a rigid body."""
    prolongation, _ = fit_candidates(aggregates(matrix, nodes), nodes.rigid_modes())
    return split_blocks(prolongation)


def split_blocks(matrix: sparse.bsr_array) -> sparse.bsr_array:
    """The same matrix in 3×3 blocks: the six unknowns of a cluster count as two nodes."""
    return sparse.bsr_array(matrix.tocsr().tobsr((3, 3)))
