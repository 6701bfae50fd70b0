"""Sparse direct solvers: PARDISO's Cholesky factorisation where MKL is installed, or else SciPy's SuperLU."""

import os
import weakref

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from osseo.errors import OsseoError

from .blocks import BlockMatrix, Operator

try:
    import pypardiso

    # Spares every new solver object a search of the whole installation for the library.
    os.environ.setdefault("PYPARDISO_MKL_RT", pypardiso.ps.libmkl._name)
except ImportError:
    pypardiso = None

_PARDISO_POSITIVE_DEFINITE = 2
_PARDISO_ZERO_PIVOT = -4
_SINGULAR = "the stiffness matrix is singular: some part is not held by the supports"


def has_pardiso() -> bool:
    """Return whether PARDISO is installed."""
    return pypardiso is not None


def factorise(matrix: BlockMatrix) -> Operator:
    """Factorise the matrix, and return the operator that applies its inverse. Raise if it is singular."""
    return _pardiso(matrix) if pypardiso else _superlu(matrix)


def _pardiso(matrix: BlockMatrix) -> Operator:
    # PARDISO's symmetric mode crashes on anything but the upper triangle.
    upper = sparse.csr_matrix(sparse.triu(matrix.lower().T.tocsr(), format="csr"))
    solver = pypardiso.PyPardisoSolver(mtype=_PARDISO_POSITIVE_DEFINITE, size_limit_storage=np.inf)
    solver.set_iparm(1, 1)  # no defaults: they refine each solve, which conjugate gradients does better
    solver.set_iparm(2, 2)  # order by nested dissection
    try:
        solver.factorize(upper)
    except pypardiso.pardiso_wrapper.PyPardisoError as error:
        solver.free_memory(everything=True)
        if error.value == _PARDISO_ZERO_PIVOT:
            raise OsseoError(_SINGULAR) from None
        raise OsseoError(f"PARDISO stopped with code {error.value}") from None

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
