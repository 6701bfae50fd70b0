"""The checks of equilibrium that every solution must pass.

They take the internal forces from the stresses, not from the matrix that was solved, so they also catch a wrong matrix.
"""

from collections.abc import Mapping

import numpy as np

from osseo.solver.linear.cg import relative_imbalance, relative_norm

RESIDUAL_LIMIT = 1e-8
"""The largest norm of the residual at the free unknowns, relative to that of the load."""
IMBALANCE_LIMIT = 1e-6
"""The most by which the reactions may miss the load, in percent of the load."""


def equilibrium_checks(internal_forces: np.ndarray, forces: np.ndarray, fixed: np.ndarray) -> dict[str, float]:
    """Return `residual` and `imbalance_percent`. The forces, in N, and the mask of fixed unknowns are (nodes, 3)."""
    excess = internal_forces - forces
    reactions = np.where(fixed, excess, 0)
    return {
        "residual": relative_norm(excess - reactions, forces),
        "imbalance_percent": 100 * relative_imbalance(forces + reactions, forces),
    }


def equilibrium_fault(checks: Mapping[str, float]) -> str:
    """Return why the checks fail, or an empty text if they pass. A value of NaN fails."""
    if not checks["residual"] <= RESIDUAL_LIMIT:
        return f"the relative residual is {checks['residual']:.1e}, above {RESIDUAL_LIMIT:g}"
    if not checks["imbalance_percent"] <= IMBALANCE_LIMIT:
        return f"the reactions miss the load by {checks['imbalance_percent']:.1e} %, above {IMBALANCE_LIMIT:g} %"
    return ""
