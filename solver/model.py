"""What every model declares, and what it returns for a case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from ..errors import InputError, unknown
from .settings import MeshSettings, RunSettings

Value = float | str
Values = Mapping[str, Value]


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | None = None
    unit: str = ""
    changes: Literal["mesh", "material", "load", "scale"] = "mesh"
    """What it changes. At most one parameter is the `scale`, which multiplies the whole load."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    levels: tuple[str, ...] = ()
    magnitudes: tuple[float, ...] = ()
    """For surrogates: a positive number that stands for each level, such as a material's modulus."""
    log: bool = False
    """For surrogates: whether outputs tend to follow a power of it, as they do of a length."""

    def canonical(self, value: object) -> Value:
        """The one spelling of a valid value: a level's own name, or a float."""
        if self.levels:
            if value in self.levels:
                return str(value)
            for level in self.levels:
                if str(value).strip().casefold() == level.casefold():
                    return level
            raise unknown(self.name, value, self.levels)
        try:
            number = float(str(value)) + 0.0  # adding zero turns -0.0 into 0.0
        except ValueError:
            raise InputError(f"{self.name} must be a number, not {value!r}") from None
        low, high = self.limits
        if not (math.isfinite(number) and low <= number <= high):
            raise InputError(f"{self.name} must be from {low:g} to {high:g} {self.unit}".rstrip() + f", not {value}")
        return number


@dataclass(frozen=True)
class Output:
    name: str
    unit: str = ""
    load_power: int | None = None
    """The power of the load that it is proportional to: 1 for a stress, 0 for a stiffness."""
    description: str = ""
    primary: bool = False
    """Whether surrogates and convergence studies take it by default."""
    dimension: str | None = None
    """For a list of values, what it runs over, such as `implant`."""


@dataclass(frozen=True)
class Case:
    values: Values
    field_file: Path | None = None
    """Where to write the full fields."""
    reuse: bool = True
    """Whether a whole field file that is already there replaces the solve."""


@dataclass
class Result:
    """One case's record. It has failed if there is an `error`."""

    outputs: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, float] = field(default_factory=dict)
    mesh: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    solver: dict[str, Any] = field(default_factory=dict)
    error: str = ""

    def accept(self, outputs: Mapping[str, Any]) -> None:
        """Take the outputs, each a number or a list of numbers, or fail if one is not finite."""
        for name, value in outputs.items():
            if not all(map(math.isfinite, value if isinstance(value, list) else [value])):
                self.error = f"output {name} is {value}"
                return
        self.outputs = dict(outputs)


class Model(ABC):
    name: str
    version: str = "1"
    """Part of every case id: change it when the solution changes."""
    post_version: str = "1"
    """Change it when only the way from solution to outputs changes."""
    parameters: Sequence[Parameter]
    outputs: Sequence[Output] = ()
    meshed: bool = False
    """Whether mesh settings apply, and there are fields to store."""
    screening: Mapping[str, Any] = MappingProxyType({})
    """Its default `[screening]` table, if any."""

    @abstractmethod
    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Yield one result per case, in order. The cases have equal mesh-changing parameters."""

    def prepare(self) -> None:  # noqa: B027
        """Load what `run` needs. Raises if this machine lacks it."""

    @cached_property
    def scale(self) -> str | None:
        """The name of the parameter that multiplies the load."""
        return next((parameter.name for parameter in self.parameters if parameter.changes == "scale"), None)

    def parameter(self, name: str) -> Parameter:
        for parameter in self.parameters:
            if parameter.name.casefold() == name.strip().casefold():
                return parameter
        raise unknown(f"parameter of {self.name}", name, (parameter.name for parameter in self.parameters))

    def changing(self, *kinds: str) -> list[str]:
        """Names of the parameters that change any of `mesh`, `material`, `load` and `scale`."""
        return [parameter.name for parameter in self.parameters if parameter.changes in kinds]

    def complete(self, values: Mapping[str, object]) -> dict[str, Value]:
        """All parameters in canonical form, with defaults filled in."""
        given = {self.parameter(name).name: value for name, value in values.items()}
        for parameter in self.parameters:
            if given.setdefault(parameter.name, parameter.default) is None:
                raise InputError(f"{parameter.name} has no default, so it needs a value")
        return {parameter.name: parameter.canonical(given[parameter.name]) for parameter in self.parameters}
