"""The parts of a multigrid cycle: symmetric block Gauss–Seidel smoothing around a Galerkin coarse-grid correction."""

import numpy as np
from scipy import sparse

from osseo.compiled import kernel

from .blocks import BlockMatrix, GaussSeidel, Operator, gather, get, plus, put, scatter

Array = np.ndarray


def two_grid_cycle(matrix: BlockMatrix, prolongation: sparse.bsr_array, solve_coarse: Operator) -> Operator:
    """Return the cycle of a forward sweep, a coarse-grid correction and a backward sweep.

    The opposite sweeps make it symmetric, as conjugate gradients require. `solve_coarse` may itself be a cycle.
    """
    smoother = GaussSeidel(matrix)
    transfer = prolongation.indptr.astype(np.int32), prolongation.indices.astype(np.int32), prolongation.data.ravel()

    def apply(b: Array) -> Array:
        x, residual = smoother.forward(b)
        coarse_residual = np.zeros((prolongation.shape[1] // 3, 3))
        _restrict(*transfer, residual.ravel(), coarse_residual.ravel())
        _prolong(*transfer, solve_coarse(coarse_residual).ravel(), x.ravel())
        return smoother.backward(b, x)

    return apply


def applied_twice(matrix: BlockMatrix, approximate_inverse: Operator) -> Operator:
    """Return two steps of Richardson iteration with an approximate inverse. As a coarse solver, it makes a W-cycle."""

    def apply(b: Array) -> Array:
        x = approximate_inverse(b)
        return x + approximate_inverse(b - matrix @ x)

    return apply


def galerkin_product(matrix: BlockMatrix, prolongation: sparse.bsr_array) -> BlockMatrix:
    """Return the coarse matrix Pᵀ A P, as H + Hᵀ, where H = Pᵀ (L − D/2) P needs only the stored triangle L."""
    starts = np.arange(matrix.rows + 1, dtype=np.int32)
    half_diagonal = sparse.bsr_array((matrix.diagonal() / 2, starts[:-1], starts))
    half = prolongation.T @ (matrix.lower() @ prolongation - half_diagonal @ prolongation)
    return BlockMatrix.from_full(half + half.T)


@kernel
def _restrict(starts: Array, columns: Array, blocks: Array, fine: Array, coarse: Array) -> None:
    """Add Pᵀ times the fine vector to the coarse one."""
    for row in range(len(starts) - 1):
        scatter(range(starts[row], starts[row + 1]), columns, blocks, get(fine, row), coarse)


@kernel
def _prolong(starts: Array, columns: Array, blocks: Array, coarse: Array, fine: Array) -> None:
    """Add P times the coarse vector to the fine one."""
    for row in range(len(starts) - 1):
        put(fine, row, plus(get(fine, row), gather(range(starts[row], starts[row + 1]), columns, blocks, coarse)))
