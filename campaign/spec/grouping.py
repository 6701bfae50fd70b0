"""Deciding which cases of a design stay together in every split, and which are held out for testing.

A surrogate's error is honest only if no test case has a near-copy among the training cases. Cases on one parent
geometry are such near-copies, so they form a group, and whole groups are held out.
"""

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

from .config import SAMPLING_METHODS, DesignSection
from .design import Design, Range
from .ids import hashes
from .space import infer_input

PARENT_GEOMETRIES = "parent geometries"
FEWEST_GEOMETRIES = 10
"""A design space with fewer geometries than this, or a table with fewer rows, is split by case."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of a campaign's cases."""

    ids: np.ndarray
    """(cases,) the id of each case's group."""
    held_out: np.ndarray
    """(cases,) whether each case is kept for testing."""
    description: str
    """What the groups are, in words that can follow their count."""


def group_cases(
    model: Model, design: Design, section: DesignSection, columns: Mapping[str, np.ndarray], designed: np.ndarray
) -> Grouping:
    """Return the group of each case, and whether it is held out.

    `columns` are the parameters of the distinct cases, with NaN or empty text where a value has no effect. `designed`
    masks the cases that were not chosen adaptively. Only their groups can be held out.
    """
    shared, description = _shared_parameters(model, design, section)
    ids = hashes("g", [model.name], columns, shared)
    structure = _structure_of(columns, shared) if design.from_table else None
    if structure is not None:
        # The user's table may itself repeat its designs, nearly or at several loads.
        may_regroup = not section.group_by and description != PARENT_GEOMETRIES
        block = repeated_block(structure) if may_regroup else []
        if block:
            ids = hashes("g", [model.name], columns, block)
            description = f"designs of equal {', '.join(block)}"
        # Near-copies share a design number, and all take the id of the first of them.
        design_numbers = structure.numbers(block or list(structure.codes))
        _, first_cases = np.unique(design_numbers, return_index=True)
        ids = ids[first_cases][design_numbers]
    # A sample grows at its end, so its order can share out the roles exactly. A grid or table grows anywhere.
    choose_held_out = hold_out if section.method in SAMPLING_METHODS else hold_out_by_name
    designed_ids = ids[designed]
    held_out_ids = designed_ids[choose_held_out(designed_ids, section.seed)]
    return Grouping(ids, pd.Index(ids).isin(held_out_ids), description)


def repeated_block(structure: Structure) -> list[str]:
    """Return the inputs of a table's geometries, if it has enough of them and each in several rows, or else none."""
    if not structure.blocks:
        return []
    block = list(structure.blocks[0])
    geometries = structure.numbers(block).max() + 1
    return block if structure.repeats(block) and geometries >= FEWEST_GEOMETRIES else []


def _structure_of(columns: Mapping[str, np.ndarray], names: Sequence[str]) -> Structure | None:
    """Return how the values of the named parameters repeat, or None if none of them varies."""
    filled = {name: _without_nan(values) for name, values in columns.items() if name in names}
    inputs = [infer_input(name, values) for name, values in filled.items()]
    varied = [candidate for candidate in inputs if candidate.varies]
    return find_structure(varied, numeric(varied, filled)) if varied else None


def _without_nan(values: np.ndarray) -> np.ndarray:
    """Return the values with NaN replaced by a number that lies below all the others."""
    if values.dtype == object:
        return values
    return np.nan_to_num(values, nan=-1 - np.nanmax(np.abs(values), initial=0))


def _shared_parameters(model: Model, design: Design, section: DesignSection) -> tuple[list[str], str]:
    """Return the parameters that the cases of one group have in common, and a description of such groups.

    This follows from the design's space and not from its sample, so that it stays the same as a campaign grows.
    """
    if section.group_by:
        names = _checked_group_by(model, design, section.group_by)
        return names, f"groups of equal {' and '.join(names)}"

    loads = model.by_parameter(section.scale)
    case_parameters = [name for name in model.changing("mesh", "material", "load") if name not in loads]
    shape_parameters = [name for name in model.changing("mesh") if name in design.axes]
    geometries = _count_combinations(design, shape_parameters)
    # A function or program does not say which parameters change its mesh, so all of them are taken to.
    tells_shape_apart = set(shape_parameters) < set(case_parameters)
    if model.meshed and geometries >= FEWEST_GEOMETRIES and (tells_shape_apart or not design.from_table):
        return shape_parameters, PARENT_GEOMETRIES

    if design.from_table:
        crossed = model.by_parameter(section.parameters)
        row_parameters = [name for name in case_parameters if name in design.axes and name not in crossed]
        if _count_combinations(design, row_parameters) >= FEWEST_GEOMETRIES:
            return row_parameters, "rows of the design's table"

    if not model.meshed or geometries >= FEWEST_GEOMETRIES:
        return case_parameters, "distinct cases"
    noun = "geometry" if geometries == 1 else "geometries"
    return case_parameters, f"distinct cases, as the design has only {geometries:g} {noun}"


def _checked_group_by(model: Model, design: Design, group_by: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(model.parameter(name).name for name in group_by))
    if model.scale_parameter in names:
        raise InputError(
            f"design.group_by cannot hold {model.scale_parameter}: a case's load levels always stay together"
        )
    if absent := [name for name in names if name not in design.axes]:
        raise InputError(f"design.group_by has {absent[0]}, which the design does not give")
    return names


def _count_combinations(design: Design, names: Sequence[str]) -> float:
    """Return how many combinations of these parameters the space has. With a continuous range, that is infinite."""
    if design.from_table and names:
        return len(set(zip(*(design.columns[name].tolist() for name in names), strict=True)))
    axes = [design.axes[name] for name in names]
    return math.prod(math.inf if isinstance(axis, Range) else len(axis) for axis in axes)
