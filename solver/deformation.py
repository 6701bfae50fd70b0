"""How large a deformation linear theory can describe. Both measures are proportional to the load."""

from collections.abc import Mapping

import numpy as np

RELATIVE_DISPLACEMENT = "relative_displacement"
"""The name of the first measure: the largest displacement over the diagonal of the mesh's bounding box."""
STRAIN = "largest_strain"
"""The name of the second: the principal strain that 1 % of a region's volume exceeds, in the worst region. A plain
maximum would be that of a singular corner."""

LINEAR_LIMITS = {RELATIVE_DISPLACEMENT: 0.1, STRAIN: 0.1}
"""At these limits, linear theory misses a cantilever's deflection by about 1 %, and a bar's strain by 5 %."""

TOO_LARGE = (
    f"too large for linear theory: a displacement above {LINEAR_LIMITS[RELATIVE_DISPLACEMENT]:.0%} of the part's size, "
    f"or a strain above {LINEAR_LIMITS[STRAIN]:.0%}"
)
RUNAWAY = (
    "the part moves by more than its own size, so the result means nothing: "
    "check that lengths are in mm, moduli in MPa and loads in N"
)


def runs_away(relative_displacement: float | np.ndarray) -> bool | np.ndarray:
    """Return whether a result moves so far that it is refused, for a single value or for an array of them."""
    return relative_displacement > 1


def beyond_linear(checks: Mapping[str, float | np.ndarray]) -> bool | np.ndarray:
    """Return whether either measure is beyond its limit, for single values or for arrays of them."""
    moves_too_far = checks[RELATIVE_DISPLACEMENT] > LINEAR_LIMITS[RELATIVE_DISPLACEMENT]
    return moves_too_far | (checks[STRAIN] > LINEAR_LIMITS[STRAIN])
