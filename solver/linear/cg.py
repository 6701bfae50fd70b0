"""The preconditioned conjugate gradient method (Hestenes and Stiefel). Vectors are (nodes, 3)."""

import numpy as np

from osseo.compiled import kernel

from .blocks import BlockMatrix, Operator


def relative_norm(residual: np.ndarray, load: np.ndarray) -> float:
    """Return the Euclidean norm of the residual over that of the load."""
    return float(np.linalg.norm(residual) / np.linalg.norm(load))


def relative_imbalance(residual: np.ndarray, load: np.ndarray) -> float:
    """Return the size of the residual's resultant over the summed sizes of the load's nodal forces."""
    resultant = np.ones(len(residual)) @ residual  # faster than a sum along the long axis
    total_load = np.sqrt(np.einsum("ni,ni->n", load, load)).sum()
    return float(np.linalg.norm(resultant) / total_load)


def solve(
    matrix: BlockMatrix,
    b: np.ndarray,
    precondition: Operator,
    tolerance: float,
    limit: int,
    guess: np.ndarray | None = None,
) -> tuple[np.ndarray, int]:
    """Solve A x = b, and return x with the number of iterations. A guess is improved in place.

    The iteration stops when both `relative_norm` and `relative_imbalance` are within the tolerance. It also stops,
    without an error, at the limit or at a residual that is not finite, so the caller must check the result.
    """
    x = np.zeros_like(b) if guess is None else guess
    residual = b.copy() if guess is None else b - matrix @ x
    direction = np.zeros_like(b)
    previous_product = 1.0
    largest_norm = tolerance * np.linalg.norm(b)
    for iteration in range(limit):
        norm = np.linalg.norm(residual)
        if not np.isfinite(norm) or (norm <= largest_norm and relative_imbalance(residual, b) <= tolerance):
            return x, iteration
        preconditioned = precondition(residual)
        product = np.vdot(residual, preconditioned)
        _axpby(product / previous_product, direction, 1.0, preconditioned)
        matrix_direction = matrix @ direction
        step = product / np.vdot(direction, matrix_direction)
        _axpby(1.0, x, step, direction)
        _axpby(1.0, residual, -step, matrix_direction)
        previous_product = product
    return x, limit


@kernel
def _axpby(a: float, x: np.ndarray, b: float, y: np.ndarray) -> None:
    """Replace x by a x + b y, with no temporary array."""
    x, y = x.ravel(), y.ravel()
    for i in range(len(x)):
        x[i] = a * x[i] + b * y[i]
