"""What every model declares, and what it returns for a case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, get_args

from osseo import names
from osseo.errors import InputError

from .settings import DENSITIES, MeshSettings, RunSettings

Value = float | str
Values = Mapping[str, Value]
Change = Literal["mesh", "material", "load", "scale"]
FIELD_SUFFIXES = (".vtkhdf", ".hdf", ".hdf5", ".h5", ".vtu")


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value | None = None
    unit: str = ""
    changes: Change = "mesh"
    """What it changes. At most one parameter is the `scale`, which multiplies the whole load."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    levels: tuple[str, ...] = ()
    """The texts that it can be. A default of True or False makes it a boolean, which needs none."""
    magnitudes: tuple[float, ...] = ()
    """For surrogates: a positive number that stands for each level, such as a material's modulus."""
    log: bool = False
    """For surrogates: whether outputs tend to follow a power of it, as they do of a length."""
    origin: float = 0.0
    """With `log`, the power is of the distance from this value, which lies beyond the limits."""
    optional: bool = False
    """Whether a case may do without it. The model then works it out from the others."""
    whole: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.default, bool) or any(isinstance(level, bool) for level in self.levels):
            object.__setattr__(self, "levels", tuple(map(str, self.levels or names.BOOLEAN_LEVELS)))
        if problem := self._problem():
            raise InputError(f"the parameter {self.name} {problem}")
        if self.levels and self.default is not None:
            object.__setattr__(self, "default", names.find(self.name, self.default, self.levels) or str(self.default))

    def _problem(self) -> str:
        if self.changes not in get_args(Change):
            return f"changes {self.changes!r}; choose from: {', '.join(get_args(Change))}"
        if isinstance(self.levels, str) or not all(isinstance(level, str) for level in self.levels):
            return "needs a tuple of texts as its levels; for numbers, give limits and perhaps whole=True"
        if len(set(self.levels)) < len(self.levels):
            return "has a level twice"
        if self.magnitudes and (len(self.magnitudes) != len(self.levels) or min(self.magnitudes) <= 0):
            return "needs one positive magnitude for each level"
        if self.levels and self.changes == "scale":
            return "multiplies the load, so it cannot have levels"
        if not self.limits[0] <= self.limits[1]:
            return f"has its limits the wrong way round: {self.limits}"
        return ""

    @property
    def boolean(self) -> bool:
        return bool(self.levels) and set(self.levels) <= set(names.BOOLEAN_LEVELS)

    def canonical(self, value: object) -> Value:
        """The one spelling of a valid value: a level's own name, or a float."""
        if self.levels:
            return names.lookup_level(self.name, value, self.levels)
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

    def __post_init__(self) -> None:
        if self.worse not in ("high", "low", None):
            raise InputError(f'the output {self.name} takes worse="high" or worse="low", not {self.worse!r}')
        if not isinstance(self.load_power, int | float | None):
            raise InputError(f"the output {self.name} takes a number as its load_power, not {self.load_power!r}")


@dataclass(frozen=True)
class Case:
    values: Values
    field_file: Path | None = None
    """Where to write the full fields."""
    reuse: bool = True
    """Whether a whole field file that is already there replaces the solve."""
    work_folder: str = ""
    """A folder of its own that the case may make. By default a temporary one."""
    shared_mesh: Path | None = None
    """How the path starts of a file that holds the mesh for all its cases. By default the field file holds it."""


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
    scaling_fault: str = ""
    """Why the outputs cannot be carried to other loads, where a check has shown that"""
    unused: Sequence[str] = ()
    """The parameters that a user's class never looked at"""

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
    stand_ins: Mapping[str, str] = MappingProxyType({})
    """For a parameter with magnitudes, the numeric one that can give the magnitude in its place."""
    mesh_options: Sequence[str] = ()
    """Which of `element` and `sizing` have an effect."""
    home: Path | None = None
    """For a user's code or program, the folder that the paths of `files_read` start from."""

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
        return [self.rejection({**self.defaults, **p}) for p in designs]

    def unused(self, p: Mapping[str, Any]) -> list[str]:
        """The parameters that have no effect in this case, because another overrides them or their part is absent."""
        return []

    def derived(self, p: Mapping[str, Any]) -> dict[str, Value]:
        """The values that parameters really have where they follow from others, by the parameters' names."""
        return {}

    def own_files(self) -> list[Path]:
        """The user's files and folders that the version covers."""
        return []

    def files_read(self) -> Mapping[str, str]:
        """The hash of each undeclared file that this process has read for the model, by its path from `home`."""
        return {}

    def check(self, mesh: MeshSettings) -> None:
        """Raise if the model cannot have such a mesh."""
        heeded = (*self.mesh_options, "size_factor") if self.meshed else ()
        for name, value in vars(mesh).items():
            if name not in heeded and value != getattr(MeshSettings(), name):
                raise InputError(f"mesh.{name.replace('size_factor', 'density')} has no effect on {self.name}")

    inspect: Callable[[Any], None] | None = None
    """If it is set, a child process calls it with the first case before any work starts. It raises what is wrong."""

    @cached_property
    def scale(self) -> str | None:
        """The name of the parameter that multiplies the load."""
        return next((parameter.name for parameter in self.parameters if parameter.changes == "scale"), None)

    @cached_property
    def defaults(self) -> dict[str, Value]:
        """The values of the parameters that a case need not give, and cannot do without."""
        return {one.name: one.default for one in self.parameters if one.default is not None and not one.optional}

    def parameter(self, name: str) -> Parameter:
        by_name = {parameter.name: parameter for parameter in self.parameters}
        return by_name[names.lookup(f"parameter of {self.name}", name, by_name)]

    def by_parameter(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The same values under the parameters' own spellings."""
        return names.lookup_keys(f"parameter of {self.name}", given, (one.name for one in self.parameters))

    def changing(self, *kinds: str) -> list[str]:
        """Names of the parameters that change any of `mesh`, `material`, `load` and `scale`."""
        return [parameter.name for parameter in self.parameters if parameter.changes in kinds]

    def complete(self, values: Mapping[str, object]) -> dict[str, Value]:
        """The parameters in canonical form, with defaults filled in."""
        given = self.by_parameter(values)
        wanted = [parameter for parameter in self.parameters if parameter.name in given or not parameter.optional]
        for parameter in wanted:
            if given.setdefault(parameter.name, parameter.default) is None:
                raise InputError(f"{parameter.name} has no default, so it needs a value")
        return {parameter.name: parameter.canonical(given[parameter.name]) for parameter in wanted}
