"""How large a deformation linear theory can describe. Both measures are proportional to the load."""

from collections.abc import Mapping
from typing import Any

MOTION, STRAIN = "relative_displacement", "largest_strain"
"""The largest displacement over the size of the whole part, and the largest strain that 1 % of a region exceeds.
A plain maximum would be that of a singular corner."""

LINEAR_LIMITS = {MOTION: 0.1, STRAIN: 0.1}
"""At this much, linear theory misses a cantilever's deflection by about 1 %, and a bar's strain by 5 %."""

TOO_LARGE = (
    f"too large for linear theory: a displacement above {LINEAR_LIMITS[MOTION]:.0%} of the part's size, "
    f"or a strain above {LINEAR_LIMITS[STRAIN]:.0%}"
)
RUNAWAY = (
    "the part moves by more than its own size, so the result means nothing: "
    "check that lengths are in mm, moduli in MPa and loads in N"
)


def runs_away(motion: Any) -> Any:
    """Whether a result is refused, for one value of `MOTION` or an array."""
    return motion > 1


def beyond_linear(checks: Mapping[str, Any]) -> Any:
    """Whether a result is too large for linear theory, for single values or arrays."""
    return (checks[MOTION] > LINEAR_LIMITS[MOTION]) | (checks[STRAIN] > LINEAR_LIMITS[STRAIN])
