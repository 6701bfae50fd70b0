"""Multigrid cycles with block Gauss-Seidel smoothing and Galerkin coarse matrices."""

import numpy as np
from scipy import sparse

from osseo.compiled import kernel

from .blocks import BlockMatrix, GaussSeidel, gather, get, plus, put, scatter
from .direct import Operator

Array = np.ndarray


def twice(matrix: BlockMatrix, approximate: Operator) -> Operator:
    """Apply an approximate inverse again to what it left over, which makes a V-cycle above it a W-cycle."""

    def apply(b: Array) -> Array:
        x = approximate(b)
        return x + approximate(b - matrix @ x)

    return apply


def cycle(matrix: BlockMatrix, prolongation: sparse.bsr_array, solve_coarse: Operator) -> Operator:
    """Smooth, correct from the coarse space, and smooth in reverse."""
    smoother = GaussSeidel(matrix)
    transfer = prolongation.indptr.astype(np.int32), prolongation.indices.astype(np.int32), prolongation.data.ravel()

    def apply(b: Array) -> Array:
        x, residual = smoother.forward(b)
        coarse = np.zeros((prolongation.shape[1] // 3, 3))
        _restrict(*transfer, residual.ravel(), coarse.ravel())
        _prolong(*transfer, solve_coarse(coarse).ravel(), x.ravel())
        return smoother.backward(b, x)

    return apply


def coarsen(matrix: BlockMatrix, prolongation: sparse.bsr_array) -> BlockMatrix:
    """Pᵀ A P, from the stored half of A."""
    half_diagonal = block_diagonal(matrix.diagonal() / 2)
    half = prolongation.T @ (matrix.lower() @ prolongation - half_diagonal @ prolongation)
    return BlockMatrix.from_full(half + half.T)


def block_diagonal(blocks: Array) -> sparse.bsr_array:
    index = np.arange(len(blocks) + 1, dtype=np.int32)
    return sparse.bsr_array((blocks, index[:-1], index))


@kernel
def _restrict(starts: Array, columns: Array, blocks: Array, fine: Array, coarse: Array) -> None:
    for i in range(len(starts) - 1):
        scatter(range(starts[i], starts[i + 1]), columns, blocks, get(fine, i), coarse)


@kernel
def _prolong(starts: Array, columns: Array, blocks: Array, coarse: Array, fine: Array) -> None:
    for i in range(len(starts) - 1):
        put(fine, i, plus(get(fine, i), gather(range(starts[i], starts[i + 1]), columns, blocks, coarse)))
