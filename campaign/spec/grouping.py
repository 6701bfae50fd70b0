"""Which cases of a design stay together in every split, and which are held out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from osseo.errors import InputError
from osseo.solver.model import Model
from osseo.surrogate.domain.structure import Structure, find_structure
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.validation.splits import hold_out, hold_out_by_name

from .config import DesignSection
from .design import Design
from .ids import hashes
from .space import infer_input

PARENT_GEOMETRIES = "parent geometries"
SAMPLING_METHODS = ("sobol", "lhs")
FEWEST_GEOMETRIES = 10
"""A design space with fewer geometries than this, or a table with fewer rows, is split by case."""


@dataclass(frozen=True, eq=False)
class Grouping:
    ids: np.ndarray
    """(cases,) each case's group"""
    held_out: np.ndarray
    """(cases,) mask"""
    description: str


def group_cases(
    model: Model, design: Design, section: DesignSection, columns: Mapping[str, np.ndarray], designed: np.ndarray
) -> Grouping:
    """`columns` are the distinct cases' parameters. `designed` masks those that were not chosen adaptively.

    A value that has no effect in its case is NaN, or empty text.
    """
    names, description = _shared_parameters(model, design, section)
    ids = hashes("g", [model.name], columns, names)
    if design.tabled and (structure := _structure(columns, names)):
        # The table itself may repeat its designs, nearly or at several loads.
        if not section.group_by and description != PARENT_GEOMETRIES and (block := repeated_block(structure)):
            ids, description = hashes("g", [model.name], columns, block), f"designs of equal {', '.join(block)}"
        else:
            block = list(structure.codes)
        numbers = structure.numbers(block)
        ids = ids[np.unique(numbers, return_index=True)[1]][numbers]
    own = ids[designed]
    # A sample grows at its end, so its order can share out the roles exactly. A grid or table grows anywhere.
    draw = hold_out if section.method in SAMPLING_METHODS else hold_out_by_name
    return Grouping(ids, pd.Index(ids).isin(own[draw(own, section.seed)]), description)


def repeated_block(structure: Structure) -> list[str]:
    """Return the inputs of a table's geometries, if it has enough of them and each in several rows, or else none."""
    if not structure.blocks:
        return []
    block = list(structure.blocks[0])
    return block if structure.repeats(block) and structure.numbers(block).max() + 1 >= FEWEST_GEOMETRIES else []


def _structure(columns: Mapping[str, np.ndarray], names: Sequence[str]) -> Structure | None:
    """Return the structure in those of the parameters that vary, if any does."""
    filled = {
        name: values if values.dtype == object else np.nan_to_num(values, nan=-1 - np.nanmax(np.abs(values), initial=0))
        for name, values in columns.items()
        if name in names
    }
    inputs = [one for name, values in filled.items() if (one := infer_input(name, values)).varies]
    return find_structure(inputs, numeric(inputs, filled)) if inputs else None


def _shared_parameters(model: Model, design: Design, section: DesignSection) -> tuple[list[str], str]:
    """Decided by the space and not by the sample, so that it stays the same as a campaign grows."""
    if section.group_by:
        names = list(dict.fromkeys(model.parameter(name).name for name in section.group_by))
        if model.scale in names:
            raise InputError(f"design.group_by cannot hold {model.scale}: a case's load levels always stay together")
        if absent := [name for name in names if name not in design.axes]:
            raise InputError(f"design.group_by has {absent[0]}, which the design does not give")
        return names, f"groups of equal {' and '.join(names)}"
    loads = [model.parameter(name).name for name in section.scale]
    names = [name for name in model.changing("mesh", "material", "load") if name not in loads]
    shape = [name for name in model.changing("mesh") if name in design.axes]
    geometries = _count(design, shape)
    # A function or program does not say which parameters change its mesh, so all of them are taken to.
    if model.meshed and geometries >= FEWEST_GEOMETRIES and (set(shape) < set(names) or not design.tabled):
        return shape, PARENT_GEOMETRIES
    if design.tabled:
        crossed = {model.parameter(name).name for name in section.parameters}
        own = [name for name in names if name in design.axes and name not in crossed]
        if _count(design, own) >= FEWEST_GEOMETRIES:
            return own, "rows of the design's table"
    if not model.meshed or geometries >= FEWEST_GEOMETRIES:
        return names, "distinct cases"
    return names, f"distinct cases, as the design has only {geometries:g} geometr{'y' if geometries == 1 else 'ies'}"


def _count(design: Design, names: Sequence[str]) -> float:
    """Return how many combinations of these parameters the space has."""
    if design.tabled and names:
        return len(set(zip(*(design.columns[name].tolist() for name in names), strict=True)))
    return math.prod(len(axis) if isinstance(axis := design.axes[name], np.ndarray) else math.inf for name in names)
