"""Preconditioned conjugate gradients (Hestenes and Stiefel)."""

import numpy as np

from osseo.compiled import kernel

from .blocks import BlockMatrix
from .direct import Operator


def errors(residual: np.ndarray, load: np.ndarray) -> tuple[float, float]:
    """The residual's norm, and the force that it leaves unbalanced, each relative to the load."""
    unbalanced = np.linalg.norm(np.ones(len(residual)) @ residual)
    total = np.sqrt(np.einsum("ni,ni->n", load, load)).sum()
    return float(np.linalg.norm(residual) / np.linalg.norm(load)), float(unbalanced / total)


def solve(
    matrix: BlockMatrix,
    b: np.ndarray,
    precondition: Operator,
    tolerance: float,
    limit: int,
    guess: np.ndarray | None = None,
) -> tuple[np.ndarray, int]:
    """Iterate until both `errors` are within the tolerance, or `limit` times. Returns x and the count."""
    x = np.zeros_like(b) if guess is None else guess
    residual = b.copy() if guess is None else b - matrix @ x
    direction, previous = np.zeros_like(b), 1.0
    goal = tolerance * np.linalg.norm(b)
    for iteration in range(limit):
        norm = np.linalg.norm(residual)
        if not np.isfinite(norm) or (norm <= goal and max(errors(residual, b)) <= tolerance):
            return x, iteration
        z = precondition(residual)
        product = np.vdot(residual, z)
        _advance(direction, product / previous, z, 1.0)
        image = matrix @ direction
        step, previous = product / np.vdot(direction, image), product
        _advance(x, 1.0, direction, step)
        _advance(residual, 1.0, image, -step)
    return x, limit


@kernel
def _advance(x: np.ndarray, a: float, y: np.ndarray, b: float) -> None:
    """x = a x + b y, with no temporary."""
    x, y = x.ravel(), y.ravel()
    for i in range(len(x)):
        x[i] = a * x[i] + b * y[i]
