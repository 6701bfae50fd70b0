"""The settings that say how a case is meshed, solved and written."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from osseo import names
from osseo.errors import InputError, unknown

Element = Literal["tet4", "tet10"]
Sizing = Literal["graded", "paper"]
SolverMethod = Literal["auto", "direct", "cg-jacobi", "cg-amg", "cg-multigrid"]
"""The linear solver. `linear/methods.py` describes each."""

DENSITIES = {"coarse": 1.5, "production": 1.0, "fine": 0.65}
"""The size factor of each named density."""
SIZE_FACTOR_LIMITS = (0.05, 4.0)


def size_factor(density: str | float) -> float:
    """Return the number that multiplies every element size, from a density's name or from that number itself."""
    name = names.find("density", density, DENSITIES)
    try:
        factor = DENSITIES[name] if name else float(density)
    except (TypeError, ValueError):
        raise unknown("density", density, [*DENSITIES, "a size factor such as 0.8"]) from None
    low, high = SIZE_FACTOR_LIMITS
    if isinstance(density, bool) or not low <= factor <= high:
        raise InputError(f"a density's size factor must be from {low:g} to {high:g}, not {density}")
    return factor


@dataclass(frozen=True)
class MeshSettings:
    """How a case is meshed: the `[mesh]` table of a campaign file. These settings are part of a case's id.

    Attributes:
        element: "tet10" for quadratic tetrahedra with curved edges, or "tet4" for linear ones.
        sizing: Which set of element sizes a model's `sizes` should return: "graded", or for the jaw models "paper".
        size_factor: The number that multiplies every element size. It is 1.5 at the density "coarse", 1 at "production"
            and 0.65 at "fine".
    """

    element: Element = "tet10"
    sizing: Sizing = "graded"
    size_factor: float = 1.0

    @property
    def quadratic(self) -> bool:
        """Whether the elements are tet10."""
        return self.element == "tet10"


@dataclass(frozen=True)
class RunSettings:
    """How a case is solved. These are no part of its id, as they change a result only within the solver's tolerance."""

    method: SolverMethod = "auto"
    threads: int = 1
    memory: float = float("inf")
    """The bytes that the case may use."""
    vtu: bool = False
    """Whether to write a VTU file next to each field file."""


def one_of(what: str, value: str, choices: object) -> Any:
    """Return the member of the Literal type `choices` that the value names. Raise, naming `what`, if there is none."""
    return names.lookup(what, value, get_args(choices))
