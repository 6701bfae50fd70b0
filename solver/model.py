"""What every model declares, and what it returns for a case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from ..errors import InputError, unknown
from .settings import DENSITIES, MeshSettings, RunSettings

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
    origin: float = 0.0
    """With `log`, the power is of the distance from this value, which lies beyond the limits."""
    optional: bool = False
    """Whether a case may do without it. The model then works it out from the others."""
    whole: bool = False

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
        if self.whole and not number.is_integer():
            raise InputError(f"{self.name} must be a whole number, not {value}")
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
    dimensions: Mapping[str, int] = field(default_factory=dict)
    """For a list, or a list of lists, what it runs over and the most that there can be: `{"implant": 6}`."""
    worse: Literal["high", "low"] | None = None
    """Which end is the worse. With several load cases it must be given, since the worst of them is stored."""


@dataclass(frozen=True)
class Case:
    values: Values
    field_file: Path | None = None
    """Where to write the full fields."""
    reuse: bool = True
    """Whether a whole field file that is already there replaces the solve."""
    work_folder: str = ""
    """A folder of its own that the case may make. By default a temporary one."""


@dataclass
class Result:
    """One case's record. It has failed if there is an `error`."""

    outputs: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, float] = field(default_factory=dict)
    mesh: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    solver: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    rejected: bool = False
    """Whether the error is that the design cannot be built"""

    def accept(self, outputs: Mapping[str, Any]) -> None:
        """Take the outputs, each a number or nested lists of numbers, or fail if one is not finite."""
        for name, value in outputs.items():
            if not _finite(value):
                self.error = f"output {name} is {value}"
                return
        self.outputs = dict(outputs)


def _finite(value: Any) -> bool:
    return all(map(_finite, value)) if isinstance(value, list) else math.isfinite(value)


class Model(ABC):
    name: str
    version: str = "1"
    """Part of every case id: change it when the solution changes."""
    post_version: str = "1"
    """Change it when only the way from solution to outputs changes."""
    parameters: Sequence[Parameter]
    outputs: Sequence[Output] = ()
    meshed: bool = False
    """Whether mesh settings apply."""
    has_fields: bool = False
    sweep: Sequence[float] = tuple(DENSITIES.values())
    """The size factors of a default convergence sweep. A campaign's mesh check takes the last step."""
    screening: Mapping[str, Any] = MappingProxyType({})
    """Its default `[screening]` table, if any."""

    @abstractmethod
    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Yield one result per case, in order. The cases have equal mesh-changing parameters."""

    def prepare(self) -> None:  # noqa: B027
        """Load what `run` needs. Raises if this machine lacks it."""

    def rejection(self, p: Mapping[str, Any]) -> str:
        """Why the design cannot be built, or nothing. It holds no number, so that like causes count together."""
        return ""

    def rejections(self, designs: Sequence[Values]) -> list[str]:
        """`rejection` of each design. For a user's class this costs one call to a child process, however many."""
        return [self.rejection(p) for p in designs]

    def check(self, mesh: MeshSettings) -> None:  # noqa: B027
        """Raise if the model cannot have such a mesh."""

    inspect: Callable[[Any], None] | None = None
    """If it is set, a child process calls it with the first case before any work starts. It raises what is wrong."""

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
        """The parameters in canonical form, with defaults filled in."""
        given = {self.parameter(name).name: value for name, value in values.items()}
        wanted = [parameter for parameter in self.parameters if parameter.name in given or not parameter.optional]
        for parameter in wanted:
            if given.setdefault(parameter.name, parameter.default) is None:
                raise InputError(f"{parameter.name} has no default, so it needs a value")
        return {parameter.name: parameter.canonical(given[parameter.name]) for parameter in wanted}
