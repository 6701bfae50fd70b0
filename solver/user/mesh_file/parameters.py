"""The parameters of a user's mesh: the names that stand in place of numbers in its settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from osseo.errors import InputError
from osseo.names import loosely
from osseo.solver.model import Parameter, Parameters, Value

from .settings import MeshFileSettings, Number

LOAD_MULTIPLIER = Parameter("load", 1.0, changes="scale", limits=(1e-9, inf))
"""The parameter that multiplies every force and pressure."""


class _PhysicalRange(NamedTuple):
    """The open interval outside which a material is impossible."""

    low: float
    high: float
    rule: str


_ROLES = {
    "box": Parameter("box", unit="mm", changes="mesh"),
    "modulus": Parameter("modulus", unit="MPa", changes="material", limits=(1e-6, inf), log=True),
    "poisson": Parameter("poisson", changes="material", limits=(-0.9, 0.49)),
    "force": Parameter("force", unit="N", changes="load"),
    "pressure": Parameter("pressure", unit="MPa", changes="load"),
}
"""How a parameter would be declared that stood only in one kind of place."""
_PHYSICAL_RANGES = {
    "modulus": _PhysicalRange(0.0, inf, "a modulus must be positive"),
    "poisson": _PhysicalRange(-1.0, 0.5, "Poisson's ratio must be above -1 and below 0.5"),
}


@dataclass(frozen=True)
class _Use:
    """One place in the settings that holds a number or a parameter's name."""

    role: str
    """A key of `_ROLES`."""
    owner: str
    """The name of the box, material or loaded part that it belongs to."""
    number: Number

    def check(self, value: float) -> None:
        """Raise if this place cannot have the value."""
        if self.role not in _PHYSICAL_RANGES:
            return
        physical = _PHYSICAL_RANGES[self.role]
        given = f"{self.number} = {value:g}" if isinstance(self.number, str) else f"{value:g}"
        if not physical.low < value < physical.high:
            raise InputError(f"the material {self.owner} is impossible: {physical.rule}, not {given}")
        low, high = _ROLES[self.role].limits
        if not low <= value <= high:
            raise InputError(f"the {self.role} of {self.owner} must be from {low:g} to {high:g}, not {given}")

    def declaration(self) -> Parameter:
        """Return how the parameter would be declared if this were its only use."""
        declared = _ROLES[self.role]
        if str(self.number).startswith("-"):
            low, high = declared.limits
            return replace(declared, limits=(-high, -low), log=False)
        return declared


@dataclass(frozen=True)
class _SharedParameter(Parameter):
    """A parameter whose values must suit every place where it is used."""

    uses: tuple[_Use, ...] = ()

    def canonical(self, value: object) -> Value:
        number = Parameter(self.name).canonical(value)
        for use in self.uses:
            use.check(evaluate(use.number, {self.name: number}))
        return number


def parameters(settings: MeshFileSettings) -> list[Parameter]:
    """Return the parameters that the settings name, and `load`. Raise if a plain number is out of its range."""
    uses_by_name: dict[str, list[_Use]] = {}
    for use in _uses(settings):
        if not isinstance(use.number, str):
            use.check(use.number)
            continue
        name = use.number.removeprefix("-")
        if not name.isidentifier():
            raise InputError(f"a {use.role} is a number, or a parameter's name in quotes, not {use.number!r}")
        if loosely(name) == LOAD_MULTIPLIER.name:
            raise InputError(f"`load` multiplies all loads already: give the {use.role} of {use.owner} another name")
        uses_by_name.setdefault(name, []).append(use)
    return [*(_shared_parameter(name, uses) for name, uses in uses_by_name.items()), LOAD_MULTIPLIER]


def evaluate(number: Number, p: Parameters) -> float:
    """Return the value that a number or a parameter's name in the settings has in one case."""
    if not isinstance(number, str):
        return number
    if number.startswith("-"):
        return -p[number.removeprefix("-")]
    return p[number]


def _shared_parameter(name: str, uses: list[_Use]) -> Parameter:
    """Return the parameter whose limits suit all its uses. What it changes is what its first use changes."""
    declarations = [use.declaration() for use in uses]
    lows, highs = zip(*(declared.limits for declared in declarations), strict=True)
    if max(lows) > min(highs):
        raise InputError(f"no value of {name} suits all the places where it is used")
    units = {declared.unit for declared in declarations}
    return _SharedParameter(
        name,
        unit=units.pop() if len(units) == 1 else "",
        changes=declarations[0].changes,
        limits=(max(lows), min(highs)),
        log=any(declared.log for declared in declarations),
        uses=tuple(uses),
    )


def _uses(settings: MeshFileSettings) -> Iterator[_Use]:
    """Yield every place that holds a number: first those that change the mesh, then the materials, then the loads."""
    for name, box in settings.boxes.items():
        yield from (_Use("box", name, value) for corner in box for value in corner)
    for name, material in settings.materials.items():
        yield _Use("modulus", name, material.modulus)
        yield _Use("poisson", name, material.poisson)
    for load in settings.loads:
        yield from (_Use("force", load.on, component) for component in load.force)
        yield _Use("pressure", load.on, load.pressure)
