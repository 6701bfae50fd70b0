"""Drawing cases from the `[design]` table."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from osseo import names
from osseo.campaign.tabular.read import UserTable, read_table
from osseo.errors import InputError, unknown
from osseo.notes import say
from osseo.solver.model import Model, Parameter
from osseo.surrogate.data import spread_over

from .config import DesignSection, Section, validate

MOST_CASES = 1_000_000
REMARKS = ("remark", "note", "comment")
"""Columns of a design table under these names, or their plurals, are left out."""


class Range(Section):
    min: float
    max: float
    step: float | None = Field(None, gt=0)
    count: int | None = Field(None, ge=2, le=MOST_CASES)
    log: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> "Range":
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
        return spread_over(self.min, self.max, self.log, shares)

    def levels(self) -> list[float] | None:
        """Rounded, so that 0.1 + 0.2 is the 0.3 that a user would type."""
        if self.step:
            values = self.min + self.step * np.arange(int((self.max - self.min) / self.step + 1e-9) + 1)
            return [round(value, 12 - math.floor(math.log10(self.step))) for value in values.tolist()]
        return [float(f"{value:.12g}") for value in self.at(np.linspace(0, 1, self.count))] if self.count else None


Axis = Range | np.ndarray
"""A continuous range, or levels. One level is a fixed value."""


@dataclass(frozen=True, eq=False)
class Design:
    columns: dict[str, np.ndarray]
    """Every parameter's canonical value in every case, in design order"""
    axes: dict[str, Axis]
    """The space that they were drawn from"""
    tabled: bool = False
    given: Sequence[str] = ()
    """The parameters that the user has given"""


def axis(parameter: Parameter, given: Any, where: str) -> Axis:
    """From a list of levels, a table that is a range, or one value."""
    if isinstance(given, dict):
        if parameter.levels or (parameter.whole and not given.keys() & {"step", "count"}):
            raise InputError(f"{where}.{parameter.name} takes a list of levels, not a range")
        span = validate(Range, given, f"{where}.{parameter.name}: ")
        parameter.canonical(given["min"]), parameter.canonical(given["max"])
        if not (given := span.levels()):
            return span
    if given == []:
        raise InputError(f"{where}.{parameter.name} is an empty list")
    levels = dict.fromkeys(map(parameter.canonical, given if isinstance(given, list) else [given]))
    return np.array(list(levels), object if parameter.levels else float)


def is_remark(column: str) -> bool:
    return names.loosely(column).removesuffix("s") in REMARKS


def design_table(section: DesignSection, folder: Path, expected: Sequence[str]) -> UserTable | None:
    if (section.method == "table") != (section.table is not None):
        raise InputError('design.method = "table" and design.table = "FILE" go together')
    if isinstance(section.table, list):
        rows = [{name: str(value) for name, value in row.items()} for row in section.table]
        return UserTable(Path("design.table"), pd.DataFrame(rows, index=range(1, len(rows) + 1)).fillna(""))
    return None if section.table is None else read_table(folder / Path(section.table).expanduser(), expected)


def draw(model: Model, section: DesignSection, table: UserTable | None) -> Design:
    """The order of keys in the file does not matter: axes are taken in the model's order."""
    tabled = _read_columns(model, table) if table else {}
    given, axes = _given_axes(model, section, tabled), {}
    for parameter in model.parameters:
        if parameter.name in given:
            axes[parameter.name] = given[parameter.name]
        elif parameter.optional:
            continue
        elif parameter.default is None:
            raise InputError(f"{parameter.name} has no default, so design.parameters must give it")
        else:
            axes[parameter.name] = axis(parameter, parameter.default, "design.parameters")
    free = {name: one for name, one in axes.items() if name not in tabled}
    if section.method in ("sobol", "lhs"):
        return Design(_sample(free, section), axes, given=list(given))
    if section.cases is not None:
        raise InputError(f"design.cases does not go with the {section.method} method, which fixes the number itself")
    return Design(_cross(free, tabled), axes, tabled=bool(table), given=list(given))


def given_axes(model: Model, section: DesignSection, table: UserTable | None) -> dict[str, Axis]:
    """Return the values of each parameter that the design gives, without drawing any case."""
    return _given_axes(model, section, _read_columns(model, table) if table else {})


def _given_axes(model: Model, section: DesignSection, tabled: Mapping[str, np.ndarray]) -> dict[str, Axis]:
    given = model.by_parameter(section.parameters)
    if both := sorted(given.keys() & tabled.keys()):
        raise InputError(f"{both[0]} is both in design.parameters and in design.table")
    axes = {name: axis(model.parameter(name), value, "design.parameters") for name, value in given.items()}
    return axes | {name: np.array(list(dict.fromkeys(values)), values.dtype) for name, values in tabled.items()}


def load_levels(model: Model, section: DesignSection) -> np.ndarray | None:
    for name, given in model.by_parameter(section.scale).items():
        if not model.scale:
            raise InputError(f"design.scale needs a model whose loads Osseo applies: list {name} in design.parameters")
        if name != model.scale:
            raise InputError(f"design.scale: results are not exact multiples in {name}, only in {model.scale}")
        if isinstance(levels := axis(model.parameter(name), given, "design.scale"), Range):
            raise InputError(f"design.scale.{name} needs a step or a count")
        return levels
    return None


def at_levels(design: Design, name: str, levels: np.ndarray) -> Design:
    """Return the design with each of its rows at each level of one parameter."""
    count = len(design.columns[name])
    _check_size(count * len(levels))
    columns = {own: values.repeat(len(levels)) for own, values in design.columns.items()}
    return replace(design, columns=columns | {name: np.tile(levels, count)}, axes=design.axes | {name: levels})


def _read_columns(model: Model, table: UserTable) -> dict[str, np.ndarray]:
    known = [parameter.name for parameter in model.parameters]
    spellings, columns = names.pair("column", known, table.names), {}
    for name in table.names:
        if name in spellings.values():
            continue
        if not is_remark(name):
            problem = unknown(f"parameter of {model.name}", name, known)
            raise InputError(f"{table.path}: {problem} (to leave a column out, remove it or name it 'remarks')")
        say(f"{table.path}: the column {name!r} is left out.")
    for own, name in spellings.items():
        parameter = model.parameter(own)
        table.require_unit(name, parameter.unit)
        values = table.text(name) if parameter.levels else table.numbers(name) + 0.0
        canonical = {}
        for value in dict.fromkeys(values.tolist()):
            try:
                canonical[value] = parameter.canonical(value)
            except InputError as error:
                table.refuse(name, values == value, f"will not do: {error}")
        columns[parameter.name] = np.array([canonical[value] for value in values.tolist()], values.dtype)
    return columns


def _sample(axes: Mapping[str, Axis], section: DesignSection) -> dict[str, np.ndarray]:
    from scipy.stats import qmc

    if section.cases is None:
        raise InputError(f'design.cases is missing: a {section.method} design needs a count, unlike method = "grid"')
    batches = section.cases if isinstance(section.cases, list) else [section.cases]
    if not batches or not all(type(count) is int and count > 0 for count in batches):
        raise InputError(f"design.cases should be a positive whole number, or a list of them, not {section.cases!r}")
    _check_size(sum(batches))
    varied = [name for name, one in axes.items() if isinstance(one, Range) or len(one) > 1]
    if not varied:
        shares = np.empty((1, 0))
    elif section.method == "sobol":
        with warnings.catch_warnings(action="ignore"):  # that the count is no power of two
            shares = qmc.Sobol(len(varied), rng=section.seed).random(sum(batches))
    else:
        shares = np.vstack(
            [
                qmc.LatinHypercube(len(varied), rng=np.random.default_rng([section.seed, batch])).random(count)
                for batch, count in enumerate(batches)
            ]
        )
    by_name = dict(zip(varied, shares.T, strict=True))
    return {name: values_at(one, by_name.get(name, np.zeros(len(shares)))) for name, one in axes.items()}


def values_at(one: Axis, shares: np.ndarray) -> np.ndarray:
    """Map numbers in [0, 1) onto an axis."""
    return one.at(shares) if isinstance(one, Range) else one[(shares * len(one)).astype(int)]


def _cross(axes: Mapping[str, Axis], tabled: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every row of the table, if there is one, with every combination of levels."""
    levels = {}
    for name, one in axes.items():
        if isinstance(one, Range):
            raise InputError(f"design.parameters.{name} needs a step or a count in a grid or table design")
        levels[name] = one
    shape = [max(map(len, tabled.values()), default=1), *map(len, levels.values())]
    _check_size(math.prod(shape))
    row, *positions = np.unravel_index(np.arange(math.prod(shape)), shape)
    crossed = {name: one[position] for (name, one), position in zip(levels.items(), positions, strict=True)}
    return {name: values[row] for name, values in tabled.items()} | crossed


def _check_size(cases: int) -> None:
    if cases > MOST_CASES:
        raise InputError(f"the design has {cases:,} cases, and the limit is {MOST_CASES:,}")
