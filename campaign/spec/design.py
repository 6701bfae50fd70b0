"""Drawing cases from the `[design]` table: a Sobol' sequence, Latin hypercubes, a full grid, or a user's table."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from osseo.campaign.tabular.table import UserTable
from osseo.errors import InputError
from osseo.solver.model import Model, Parameter
from osseo.strict import StrictModel
from osseo.surrogate.data import spread_over

from .config import SAMPLING_METHODS, DesignSection
from .design_table import read_parameters
from .validation import validate

MOST_CASES = 1_000_000


class Range(StrictModel):
    """The range of a numeric parameter. With a `step` or a `count` it stands for evenly spaced levels."""

    min: float
    max: float
    step: float | None = Field(None, gt=0)
    count: int | None = Field(None, ge=2, le=MOST_CASES)
    log: bool = False
    """Whether values are spread evenly in their logarithms."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min must be below max, but they are {self.min:g} and {self.max:g}")
        if self.step and (self.count or self.log):
            raise ValueError("step goes with neither count nor log")
        if self.step and (self.max - self.min) / self.step > MOST_CASES:
            raise ValueError(f"step gives more than {MOST_CASES:,} levels")
        if self.log and self.min <= 0:
            raise ValueError("log needs a positive min")
        return self

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Map numbers from 0 to 1 onto the range, by the same rule as the analyses of a surrogate do."""
        return spread_over(self.min, self.max, self.log, shares)

    def levels(self) -> list[float] | None:
        """Return the levels, or None for a continuous range. They are rounded, so that 0.1 + 0.2 is a typed 0.3."""
        if self.step:
            steps = int((self.max - self.min) / self.step + 1e-9)
            values = self.min + self.step * np.arange(steps + 1)
            decimals = 12 - math.floor(math.log10(self.step))
            return [round(value, decimals) for value in values.tolist()]
        if self.count:
            return [float(f"{value:.12g}") for value in self.at(np.linspace(0, 1, self.count))]
        return None


Axis = Range | np.ndarray
"""The values that one parameter takes: a continuous range, or an array of levels. One level is a fixed value."""


@dataclass(frozen=True, eq=False)
class Design:
    """The cases that `[design]` asks for. The same case may be among them more than once."""

    columns: dict[str, np.ndarray]
    """Each parameter's canonical value in every row, in the order in which the rows were drawn."""
    axes: dict[str, Axis]
    """The space that they were drawn from."""
    from_table: bool = False
    given: Sequence[str] = ()
    """The parameters that the user has given. The others have their defaults."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def axis(parameter: Parameter, given: object, table: str) -> Axis:
    """Return a parameter's axis from what the user wrote in the named table: a value, a list of levels or a range."""
    key = f"{table}.{parameter.name}"
    if isinstance(given, dict):
        has_levels = "step" in given or "count" in given
        if parameter.levels or (parameter.whole and not has_levels):
            raise InputError(f"{key} takes a list of levels, not a range")
        span = validate(Range, given, f"{key}: ")
        for end in ("min", "max"):
            parameter.canonical(given[end])  # This raises outside the parameter's limits.
        given = span.levels()
        if given is None:
            return span
    values = given if isinstance(given, list) else [given]
    if not values:
        raise InputError(f"{key} is an empty list")
    levels = dict.fromkeys(parameter.canonical(value) for value in values)
    return np.array(list(levels), object if parameter.levels else float)


def draw(model: Model, section: DesignSection, table: UserTable | None) -> Design:
    """Return the design's cases. Axes are taken in the model's order, so the order of the file's keys is immaterial."""
    table_columns = read_parameters(model, table) if table else {}
    given = _given_axes(model, section, table_columns)
    axes = _with_defaults(model, given)
    free_axes = {name: values for name, values in axes.items() if name not in table_columns}
    if section.method in SAMPLING_METHODS:
        columns = _sample(free_axes, section)
    elif section.cases is None:
        columns = _cross(free_axes, table_columns)
    else:
        raise InputError(f"design.cases does not go with the {section.method} method, which fixes the number itself")
    return Design(columns, axes, from_table=table is not None, given=list(given))


def given_axes(model: Model, section: DesignSection, table: UserTable | None) -> dict[str, Axis]:
    """Return the axis of each parameter that the design gives, without drawing any case."""
    return _given_axes(model, section, read_parameters(model, table) if table else {})


def load_levels(model: Model, section: DesignSection) -> np.ndarray | None:
    """Return the load levels of `[design.scale]`, or None if it gives none."""
    given = model.by_parameter(section.scale)
    if not given:
        return None
    others = [name for name in given if name != model.scale_parameter]
    if not model.scale_parameter:
        raise InputError(f"design.scale needs a model whose loads Osseo applies: list {others[0]} in design.parameters")
    if others:
        raise InputError(
            f"design.scale: results are not exact multiples in {others[0]}, only in {model.scale_parameter}"
        )
    levels = axis(model.parameter(model.scale_parameter), given[model.scale_parameter], "design.scale")
    if isinstance(levels, Range):
        raise InputError(f"design.scale.{model.scale_parameter} needs a step or a count")
    return levels


def log_ranges(model: Model, section: DesignSection) -> set[str]:
    """Return the parameters that are given as a range with `log`, in `[design.parameters]` or `[design.scale]`."""
    given = model.by_parameter(section.parameters) | model.by_parameter(section.scale)
    return {name for name, value in given.items() if isinstance(value, dict) and validate(Range, value).log}


def at_levels(design: Design, name: str, levels: np.ndarray) -> Design:
    """Return the design with each of its rows repeated at each level of one parameter."""
    _check_size(len(design) * len(levels))
    columns = {parameter: values.repeat(len(levels)) for parameter, values in design.columns.items()}
    columns[name] = np.tile(levels, len(design))
    return replace(design, columns=columns, axes=design.axes | {name: levels})


def _given_axes(model: Model, section: DesignSection, table_columns: Mapping[str, np.ndarray]) -> dict[str, Axis]:
    given = model.by_parameter(section.parameters)
    if in_both := given.keys() & table_columns.keys():
        raise InputError(f"{min(in_both)} is both in design.parameters and in design.table")
    axes = {name: axis(model.parameter(name), value, "design.parameters") for name, value in given.items()}
    for name, values in table_columns.items():
        axes[name] = np.array(list(dict.fromkeys(values)), values.dtype)
    return axes


def _with_defaults(model: Model, given: Mapping[str, Axis]) -> dict[str, Axis]:
    """Return the axes in the model's order, with the default for each required parameter that is not given."""
    axes = {}
    for parameter in model.parameters:
        if parameter.name in given:
            axes[parameter.name] = given[parameter.name]
        elif not parameter.optional:
            if parameter.default is None:
                raise InputError(f"{parameter.name} has no default, so design.parameters must give it")
            axes[parameter.name] = axis(parameter, parameter.default, "design.parameters")
    return axes


def _sample(axes: Mapping[str, Axis], section: DesignSection) -> dict[str, np.ndarray]:
    """Return the columns of a quasi-random sample. If no parameter varies, it has one row."""
    if section.cases is None:
        raise InputError(f'design.cases is missing: a {section.method} design needs a count, unlike method = "grid"')
    batches = section.cases if isinstance(section.cases, list) else [section.cases]
    _check_size(sum(batches))
    varied = [name for name, values in axes.items() if isinstance(values, Range) or len(values) > 1]
    points = _unit_cube_points(section, batches, len(varied)) if varied else np.empty((1, 0))
    shares = dict(zip(varied, points.T, strict=True))
    return {name: _values_at(values, shares.get(name, np.zeros(len(points)))) for name, values in axes.items()}


def _unit_cube_points(section: DesignSection, batches: Sequence[int], dimensions: int) -> np.ndarray:
    """Return (cases, dimensions) points in [0, 1). A further batch leaves the earlier points as they are."""
    from scipy.stats import qmc  # It takes a second to import.

    if section.method == "sobol":
        with warnings.catch_warnings(action="ignore"):  # SciPy warns of a count that is no power of two.
            return qmc.Sobol(dimensions, rng=section.seed).random(sum(batches))
    hypercubes = [
        qmc.LatinHypercube(dimensions, rng=np.random.default_rng([section.seed, batch])).random(count)
        for batch, count in enumerate(batches)
    ]
    return np.vstack(hypercubes)


def _values_at(values: Axis, shares: np.ndarray) -> np.ndarray:
    """Map numbers in [0, 1) onto an axis. Each level gets an equal part of the interval."""
    if isinstance(values, Range):
        return values.at(shares)
    return values[(shares * len(values)).astype(int)]


def _cross(axes: Mapping[str, Axis], table_columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the columns of every row of the table, if there is one, with every combination of the axes' levels."""
    levels = {}
    for name, values in axes.items():
        if isinstance(values, Range):
            raise InputError(f"design.parameters.{name} needs a step or a count in a grid or table design")
        levels[name] = values
    table_rows = max(map(len, table_columns.values()), default=1)
    shape = [table_rows, *map(len, levels.values())]
    _check_size(math.prod(shape))
    table_row, *level_positions = np.unravel_index(np.arange(math.prod(shape)), shape)
    columns = {name: values[table_row] for name, values in table_columns.items()}
    for name, positions in zip(levels, level_positions, strict=True):
        columns[name] = levels[name][positions]
    return columns


def _check_size(cases: int) -> None:
    if cases > MOST_CASES:
        raise InputError(f"the design has {cases:,} cases, and the limit is {MOST_CASES:,}")
