"""The interface of every model: the parameters and outputs that it declares, and the result that it gives a case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, get_args

from osseo import names
from osseo.errors import InputError

from .settings import DENSITIES, MeshSettings, RunSettings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Value = float | str
"""The value of a parameter as it is stored: a number, or the name of a level."""
Values = Mapping[str, Value]
Parameters = Mapping[str, Any]
"""The values of one case's parameters by name, as in `p["thickness"]`. Each is a number, a level's text or a boolean.

An optional parameter that the case does not give is absent, so test for it with `in` or `get`.
"""
Measured = Mapping[str, "ArrayLike"]
"""What a model measures in one load case: a number, or a list or array of them, by the output's name."""
OutputValue = float | list[float] | list[list[float]]
Change = Literal["mesh", "material", "load", "scale"]
FIELD_SUFFIXES = (".vtkhdf", ".hdf", ".hdf5", ".h5", ".vtu")
"""The endings that the name of a field file may have."""


@dataclass(frozen=True)
class Parameter:
    """A quantity that can differ between the cases of a model: a number, a choice among levels, or a boolean.

    Attributes:
        name: Its name in campaign files, in the store and in `p`.
        default: Its value where a case gives none. With None, every case must give one, unless it is `optional`. True
            or False makes it a boolean.
        unit: Its unit, such as "mm". This is only a label: nothing is converted.
        changes: What it changes, which decides the work that cases share. Cases that differ in no "mesh" parameter
            share a mesh, and if they also differ in no "material" parameter, a stiffness matrix. "load" changes only
            the loads. "scale" is for the one parameter that multiplies all loads, whose levels come from one solve.
        limits: The least and the greatest value that a case may give, in its unit.
        levels: The texts that it can be, if it is a choice.
        magnitudes: A positive number for each level, such as a material's modulus, which surrogates learn from.
        log: Whether surrogates learn from its logarithm. That suits a parameter that outputs follow a power of.
        origin: With `log`, the logarithm is that of the distance from this value, which must lie beyond the limits.
        optional: Whether a case may do without it. The model then works it out from the others.
        whole: Whether it must be a whole number.

    Example:
        >>> thickness = Parameter("thickness", 3.5, "mm", limits=(1, 8), log=True)
        >>> metal = Parameter("metal", "steel", changes="material", levels=("steel", "titanium"))
        >>> load = Parameter("load", 50.0, "N", changes="scale", limits=(0.1, 5000))
    """

    name: str
    default: Value | None = None
    unit: str = ""
    changes: Change = "mesh"
    limits: tuple[float, float] = (-math.inf, math.inf)
    levels: tuple[str, ...] = ()
    magnitudes: tuple[float, ...] = ()
    log: bool = False
    origin: float = 0.0
    optional: bool = False
    whole: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.default, bool) or any(isinstance(level, bool) for level in self.levels):
            object.__setattr__(self, "levels", tuple(map(str, self.levels or names.BOOLEAN_LEVELS)))
        if fault := self._fault():
            raise InputError(f"the parameter {self.name} {fault}")
        if self.levels and self.default is not None:
            object.__setattr__(self, "default", names.find(self.name, self.default, self.levels) or str(self.default))

    def _fault(self) -> str:
        """Return what is wrong with the declaration, or an empty text."""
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
        """Whether its levels are True and False."""
        return bool(self.levels) and set(self.levels) <= set(names.BOOLEAN_LEVELS)

    def canonical(self, value: object) -> Value:
        """Return a value in the form that is stored: a level's declared name, or a float. Raise if it is invalid."""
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
    """A quantity that a model reports for each case.

    Attributes:
        name: Its name in what `measure` returns, in the store and in reports.
        unit: Its unit, such as "MPa". This is only a label: nothing is converted.
        load_power: The power of the load that it is proportional to: 1 for a stress, 0 for a stiffness and -1 for a
            safety factor. If any output has None, every load level is solved, and none is derived.
        description: What it is, in a line.
        primary: Whether surrogates and convergence studies take it by default.
        dimensions: For a list, or a list of lists, what each axis runs over and its greatest length, as in
            `{"implant": 6}`.
        worse: Whether a "high" or a "low" value is worse. With several load cases it must be given, because the worst
            of their values is stored.

    Example:
        >>> stress = Output("hole_stress", "MPa", load_power=1, worse="high", description="Peak stress at the hole")
    """

    name: str
    unit: str = ""
    load_power: int | None = None
    description: str = ""
    primary: bool = False
    dimensions: Mapping[str, int] = field(default_factory=dict)
    worse: Literal["high", "low"] | None = None

    def __post_init__(self) -> None:
        if self.worse not in ("high", "low", None):
            raise InputError(f'the output {self.name} takes worse="high" or worse="low", not {self.worse!r}')
        if not isinstance(self.load_power, int | float | None):
            raise InputError(f"the output {self.name} takes a number as its load_power, not {self.load_power!r}")


@dataclass(frozen=True)
class Case:
    """One set of parameter values to solve, and where its files go."""

    values: Values
    field_file: Path | None = None
    """Where to write the fields. With None, they are not written."""
    reuse: bool = True
    """Whether a whole field file that is already there replaces the solve."""
    work_folder: str = ""
    """A folder that the case may make for itself. By default it gets a temporary one."""
    shared_mesh: Path | None = None
    """The start of the path of a file that holds the mesh for all its cases. By default the field file holds it."""


@dataclass
class Result:
    """What came of one case. It has failed if there is an `error`.

    Attributes:
        outputs: Each output's value: a number, or nested lists of numbers.
        checks: The measures of equilibrium and of the size of the deformation.
        mesh: The size and the quality of the mesh.
        seconds: The time that each step took.
        solver: The linear solver's `method` and its number of `iterations`.
        error: Why the case has failed, or an empty text if it has not.
        rejected: Whether the error is that the design cannot be built.
        scaling_fault: Why the outputs cannot be carried to other loads, if a check has shown that.
        unused: The parameters that a user's class never looked at.
    """

    outputs: dict[str, OutputValue] = field(default_factory=dict)
    checks: dict[str, float] = field(default_factory=dict)
    mesh: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    solver: dict[str, str | int] = field(default_factory=dict)
    error: str = ""
    rejected: bool = False
    scaling_fault: str = ""
    unused: Sequence[str] = ()

    def accept(self, outputs: Mapping[str, OutputValue]) -> None:
        """Take the outputs, each a number or nested lists of numbers. If one is not finite, set `error` instead."""
        for name, value in outputs.items():
            if not _is_finite(value):
                self.error = f"output {name} is {value}"
                return
        self.outputs = dict(outputs)


def _is_finite(value: OutputValue) -> bool:
    if isinstance(value, list):
        return all(_is_finite(item) for item in value)
    return math.isfinite(value)


class Model(ABC):
    """Anything that turns the parameters of a case into outputs. It is all that a campaign knows of a model."""

    name: str
    """The model's name. A user's class is named after its file and class."""
    version: str = "1"
    """Part of every case's id. Raise it when a built-in model's solution changes. A user's model gets a hash."""
    post_version: str = "1"
    """Raise it when the solution stays the same, but an output is added or is measured differently."""
    parameters: Sequence[Parameter]
    """What can differ between cases."""
    outputs: Sequence[Output] = ()
    """What is reported for each case. If none are declared, all that the model returns is taken."""
    meshed: bool = False
    """Whether mesh settings apply."""
    has_fields: bool = False
    """Whether a case can write a field file."""
    sweep: Sequence[float] = tuple(DENSITIES.values())
    """The size factors of a default convergence sweep. A campaign's mesh check takes the last step."""
    screening: Mapping[str, object] = MappingProxyType({})
    """The model's default `[screening]` table, if it has one."""
    stand_ins: Mapping[str, str] = MappingProxyType({})
    """For a parameter with magnitudes, the numeric parameter that can give the magnitude in its place."""
    mesh_options: Sequence[str] = ()
    """Which of the mesh settings `element` and `sizing` have an effect."""
    home: Path | None = None
    """For a user's code or program, the folder that the paths of `files_read` start from."""
    inspect: Callable[[Values], None] | None = None
    """If set, a child process calls it with the first case's values before any work starts. It raises what is wrong."""

    @abstractmethod
    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        """Yield one result for each case, in order. The cases are equal in every parameter that changes the mesh."""

    def prepare(self) -> None:  # noqa: B027
        """Load what `run` needs. Raise if this machine lacks it."""

    def rejection(self, p: Parameters) -> str:
        """Return why a design cannot be built, or an empty text if it can. A rejected case is not solved.

        Leave the parameters' values out of the text, so that cases with the same cause are counted together.
        """
        return ""

    def rejections(self, designs: Sequence[Values]) -> list[str]:
        """Return the `rejection` of each design. For a user's class, all of them cost one call to a child process."""
        return [self.rejection({**self.defaults, **design}) for design in designs]

    def unused(self, p: Parameters) -> list[str]:
        """Return the parameters that have no effect in a case, as others override them or their part is absent."""
        return []

    def derived(self, p: Parameters) -> dict[str, Value]:
        """Return the values that parameters really have in a case, where they follow from other parameters."""
        return {}

    def user_files(self) -> list[Path]:
        """Return the user's files and folders that the version covers."""
        return []

    def files_read(self) -> Mapping[str, str]:
        """Return the hash of each undeclared file that this process has read for the model, by its path from `home`."""
        return {}

    def check(self, mesh: MeshSettings) -> None:
        """Raise if the model cannot have such a mesh, or if a setting that is not the default would have no effect."""
        effective = (*self.mesh_options, "size_factor") if self.meshed else ()
        defaults = vars(MeshSettings())
        for name, value in vars(mesh).items():
            if name not in effective and value != defaults[name]:
                key = "density" if name == "size_factor" else name
                raise InputError(f"mesh.{key} has no effect on {self.name}")

    @cached_property
    def scale_parameter(self) -> str | None:
        """The name of the parameter that multiplies all loads, if there is one."""
        return next(iter(self.changing("scale")), None)

    @cached_property
    def defaults(self) -> dict[str, Value]:
        """The default of each parameter that has one and is not optional."""
        return {
            parameter.name: parameter.default
            for parameter in self.parameters
            if parameter.default is not None and not parameter.optional
        }

    def parameter(self, name: str) -> Parameter:
        """Return the parameter with that name, in any letter case. Raise if there is none."""
        by_name = {parameter.name: parameter for parameter in self.parameters}
        return by_name[names.lookup(f"parameter of {self.name}", name, by_name)]

    def by_parameter(self, given: Mapping[str, object]) -> dict[str, object]:
        """Return the same values under the parameters' declared names. Raise if a key names no parameter."""
        return names.lookup_keys(f"parameter of {self.name}", given, (parameter.name for parameter in self.parameters))

    def changing(self, *kinds: str) -> list[str]:
        """Return the names of the parameters whose `changes` is one of the given kinds."""
        return [parameter.name for parameter in self.parameters if parameter.changes in kinds]

    def complete(self, values: Mapping[str, object]) -> dict[str, Value]:
        """Return a case's values in canonical form, with the defaults filled in. Raise if one is invalid or missing."""
        given = self.by_parameter(values)
        wanted = [parameter for parameter in self.parameters if parameter.name in given or not parameter.optional]
        for parameter in wanted:
            given.setdefault(parameter.name, parameter.default)
            if given[parameter.name] is None:
                raise InputError(f"{parameter.name} has no default, so it needs a value")
        return {parameter.name: parameter.canonical(given[parameter.name]) for parameter in wanted}
