"""How a case is meshed, solved and written."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from osseo import names
from osseo.errors import InputError, unknown

Element = Literal["tet4", "tet10"]
Sizing = Literal["graded", "paper"]
Method = Literal["auto", "direct", "cg-jacobi", "cg-amg", "cg-multigrid"]

DENSITIES = {"coarse": 1.5, "production": 1.0, "fine": 0.65}
SIZE_FACTOR_LIMITS = (0.05, 4.0)


def size_factor(density: str | float) -> float:
    """The number that multiplies every element size, from a density's name or the number itself."""
    try:
        factor = float(DENSITIES.get(names.find("density", density, DENSITIES) or "", density))
    except (TypeError, ValueError):
        raise unknown("density", density, [*DENSITIES, "a size factor such as 0.8"]) from None
    low, high = SIZE_FACTOR_LIMITS
    if isinstance(density, bool) or not low <= factor <= high:
        raise InputError(f"a density's size factor must be from {low:g} to {high:g}, not {density}")
    return factor


@dataclass(frozen=True)
class MeshSettings:
    """Part of a case's id."""

    element: Element = "tet10"
    sizing: Sizing = "graded"
    size_factor: float = 1.0


@dataclass(frozen=True)
class RunSettings:
    """No part of a case's id: these change a result by no more than the solver's tolerance."""

    method: Method = "auto"
    threads: int = 1
    memory: float = float("inf")
    """Bytes that the case may use."""
    vtu: bool = False
    """Whether to write a VTU file beside each field file."""


def one_of(what: str, value: str, choices: Any) -> Any:
    """The value, if the Literal type `choices` has it."""
    return names.lookup(what, value, get_args(choices))
