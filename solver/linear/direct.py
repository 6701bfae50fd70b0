"""Sparse Cholesky factorisation: PARDISO where MKL is installed, else SciPy's SuperLU."""

import os
import weakref
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from osseo.errors import OsseoError

from .blocks import BlockMatrix

try:
    import pypardiso

    # Spares every new solver object a search of the whole installation for the library.
    os.environ.setdefault("PYPARDISO_MKL_RT", pypardiso.ps.libmkl._name)
except ImportError:
    pypardiso = None

Operator = Callable[[np.ndarray], np.ndarray]
"""Maps a vector (nodes, 3) to another."""

_SINGULAR = "the stiffness matrix is singular: some part is not held by the supports"


def factorise(matrix: BlockMatrix) -> Operator:
    """The inverse of the matrix."""
    return _pardiso(matrix) if pypardiso else _superlu(matrix)


def _pardiso(matrix: BlockMatrix) -> Operator:
    # Its symmetric mode crashes on anything but the upper triangle.
    upper = sparse.csr_matrix(sparse.triu(matrix.lower().T.tocsr(), format="csr"))
    solver = pypardiso.PyPardisoSolver(mtype=2, size_limit_storage=np.inf)
    solver.set_iparm(1, 1)  # no defaults: they refine each solve, which conjugate gradients does better
    solver.set_iparm(2, 2)  # nested dissection
    try:
        solver.factorize(upper)
    except pypardiso.pardiso_wrapper.PyPardisoError as error:
        solver.free_memory(everything=True)
        raise OsseoError(_SINGULAR if error.value == -4 else f"PARDISO stopped with code {error.value}") from None

    def solve(b: np.ndarray) -> np.ndarray:
        return solver.solve(upper, b.ravel()).reshape(b.shape)

    weakref.finalize(solve, solver.free_memory, everything=True)
    return solve


def _superlu(matrix: BlockMatrix) -> Operator:
    try:
        factors = splu(matrix.full().tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:
        raise OsseoError(_SINGULAR) from None
    return lambda b: factors.solve(b.ravel()).reshape(b.shape)
