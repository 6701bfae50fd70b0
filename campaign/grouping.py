"""Which cases of a design stay together in every split, and which are held out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..solver.model import Model
from ..surrogate.splits import hold_out
from .config import DesignSection
from .design import Design
from .ids import hashes

FEWEST_GEOMETRIES = 10
"""A design space with fewer geometries than this is split by case."""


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
    names, description = _shared_parameters(model, design, section.group_by)
    ids = hashes("g", [model.name], columns, names)
    own = ids[designed]
    return Grouping(ids, pd.Index(ids).isin(own[hold_out(own, section.seed)]), description)


def _shared_parameters(model: Model, design: Design, group_by: Sequence[str] | None) -> tuple[list[str], str]:
    """Decided by the space and not by the sample, so that it stays the same as a campaign grows."""
    if group_by:
        names = [model.parameter(name).name for name in group_by]
        if model.scale in names:
            raise InputError(f"design.group_by cannot hold {model.scale}: a case's load levels always stay together")
        for name in set(names) - design.axes.keys():
            raise InputError(f"design.group_by has {name}, which the design does not give")
        return names, f"groups of equal {' and '.join(names)}"
    shape = [name for name in model.changing("mesh") if name in design.axes]
    if design.tabled and shape:
        geometries: float = len(set(zip(*(design.columns[name].tolist() for name in shape), strict=True)))
    else:
        geometries = math.prod(
            len(axis) if isinstance(axis := design.axes[name], np.ndarray) else math.inf for name in shape
        )
    if model.meshed and geometries >= FEWEST_GEOMETRIES:
        return shape, "parent geometries"
    reason = (
        f", as the design has only {geometries:g} geometr{'y' if geometries == 1 else 'ies'}" if model.meshed else ""
    )
    return model.changing("mesh", "material", "load"), "distinct cases" + reason
