"""The parameters of a user's mesh: the names that stand in place of numbers in its settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from osseo.errors import InputError
from osseo.names import loosely
from osseo.solver.model import Parameter, Value

from .settings import MeshFileSettings, Number

SCALE = Parameter("load", 1.0, changes="scale", limits=(1e-9, inf))
"""Multiplies every force and pressure."""

_ROLES = {
    "box": Parameter("box", unit="mm", changes="mesh"),
    "modulus": Parameter("modulus", unit="MPa", changes="material", limits=(1e-6, inf), log=True),
    "poisson": Parameter("poisson", changes="material", limits=(-0.9, 0.49)),
    "force": Parameter("force", unit="N", changes="load"),
    "pressure": Parameter("pressure", unit="MPa", changes="load"),
}
_POSSIBLE = {
    "modulus": (0.0, inf, "a modulus must be positive"),
    "poisson": (-1.0, 0.5, "Poisson's ratio must be above -1 and below 0.5"),
}


@dataclass(frozen=True)
class _Use:
    role: str
    owner: str
    """The box, material or loaded place that has the number"""
    number: Number

    def check(self, value: float) -> None:
        """Refuse a value that this number cannot have."""
        if self.role not in _POSSIBLE:
            return
        low, high, rule = _POSSIBLE[self.role]
        given = f"{self.number} = {value:g}" if isinstance(self.number, str) else f"{value:g}"
        if not low < value < high:
            raise InputError(f"the material {self.owner} is impossible: {rule}, not {given}")
        low, high = _ROLES[self.role].limits
        if not low <= value <= high:
            raise InputError(f"the {self.role} of {self.owner} must be from {low:g} to {high:g}, not {given}")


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
    """Return the parameters, and refuse any plain number that is out of its range."""
    uses: dict[str, list[_Use]] = {}
    for use in _uses(settings):
        if not isinstance(use.number, str):
            use.check(use.number)
        elif not (name := use.number.removeprefix("-")).isidentifier():
            raise InputError(f"a {use.role} is a number, or a parameter's name in quotes, not {use.number!r}")
        elif loosely(name) == SCALE.name:
            raise InputError(f"`load` multiplies all loads already: give the {use.role} of {use.owner} another name")
        else:
            uses.setdefault(name, []).append(use)
    return [*(_parameter(name, own) for name, own in uses.items()), SCALE]


def evaluate(number: Number, p: Mapping[str, Any]) -> float:
    if isinstance(number, str):
        return -p[number[1:]] if number.startswith("-") else p[number]
    return number


def _parameter(name: str, uses: list[_Use]) -> Parameter:
    roles = [_ROLES[use.role] for use in uses]
    roles = [
        replace(role, limits=(-role.limits[1], -role.limits[0]), log=False) if use.number != name else role
        for use, role in zip(uses, roles, strict=True)
    ]
    low, high = max(role.limits[0] for role in roles), min(role.limits[1] for role in roles)
    if low > high:
        raise InputError(f"no value of {name} suits all the places where it is used")
    return _SharedParameter(
        name,
        unit=roles[0].unit if all(role.unit == roles[0].unit for role in roles) else "",
        changes=roles[0].changes,
        limits=(low, high),
        log=any(role.log for role in roles),
        uses=tuple(uses),
    )


def _uses(settings: MeshFileSettings) -> Iterator[_Use]:
    """Yield every number of the settings, with those that change the most first."""
    for name, box in settings.boxes.items():
        yield from (_Use("box", name, value) for corner in box for value in corner)
    for name, material in settings.materials.items():
        yield _Use("modulus", name, material.modulus)
        yield _Use("poisson", name, material.poisson)
    for load in settings.loads:
        yield from (_Use("force", load.on, part) for part in load.force)
        yield _Use("pressure", load.on, load.pressure)
