"""From a campaign file to the cases that it asks for, each with its id, group and role."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from ..solver.model import Model, Value
from ..solver.settings import MeshSettings
from ..surrogate.constraints import Constraint
from ..surrogate.settings import Study
from . import design as designs
from .catalogue import load_model
from .config import Config
from .grouping import group_cases
from .ids import hashes
from .rows import CASES, DEVELOPMENT, HELD_OUT, LOADS, MESH_CHECKS, Rows, check_name
from .space import describe_input

MOST_ROWS = 20_000_000
"""Cases times load levels."""


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    home: Path
    """The folder that the config's paths start from"""
    model: Model
    study: Study
    groups: dict[str, Rows]
    """The store's groups as they should be, without results"""
    grouping: str
    """How cases are grouped for splits, in words"""


def make_plan(config: Config, folder: Path, batches: Sequence[Mapping[str, Sequence[Value]]] = ()) -> Plan:
    """Paths in the config are relative to `folder`. `batches` are adaptively chosen cases, by parameter."""
    model, table = load_model(config, folder)
    study, design = _study(model, config), designs.draw(model, config.design, table)
    levels = designs.load_levels(model, config.design)
    mesh, drawn = config.mesh.settings, len(next(iter(design.columns.values())))
    columns = {
        name: np.concatenate([values, *(np.array(batch[name], values.dtype) for batch in batches)])
        for name, values in design.columns.items()
    }
    cases = describe_cases(model, columns, mesh)
    number, _ = pd.factorize(cases["case_id"])
    first = np.unique(number, return_index=True)[1]
    cases = cases.take(first)
    grouping = group_cases(model, design, config.design, {name: cases[name] for name in columns}, first < drawn)
    cases.add("group_id", grouping.ids, "identity")
    cases.add("role", np.where(grouping.held_out, HELD_OUT, DEVELOPMENT).astype(object), "identity")
    groups = {CASES: cases}
    if model.scale and (levels is not None or len(cases) < len(number)):
        groups[LOADS] = _loads(model, number, columns[model.scale], levels)
    for name, axis in (design.axes | ({str(model.scale): levels} if levels is not None else {})).items():
        cases.labels[name] |= describe_input(model, name, axis)
    if model.meshed and config.mesh.check_cases:
        finer = replace(mesh, size_factor=round(mesh.size_factor * model.sweep[-1] / model.sweep[-2], 12))
        if chosen := list(islice(buildable(model, cases, cases["role"] == DEVELOPMENT), config.mesh.check_cases)):
            groups[MESH_CHECKS] = variants(model, cases.take(np.array(chosen)), [finer])
    return Plan(config, folder, model, study, groups, grouping.description)


def buildable(model: Model, cases: Rows, mask: np.ndarray | None = None) -> Iterator[int]:
    """The rows, of those in the mask, that the model does not reject."""
    rows = range(len(cases)) if mask is None else np.flatnonzero(mask).tolist()
    return (row for row in rows if not model.rejection(cases.parameters(slice(row, row + 1))[0]))


def describe_cases(model: Model, columns: Mapping[str, np.ndarray], mesh: MeshSettings) -> Rows:
    model.check(mesh)
    rows, count = Rows(), len(next(iter(columns.values())))
    ids = hashes("c", _context(model, mesh), columns, model.changing("mesh", "material", "load"))
    rows.add("case_id", ids, "identity")
    shared = hashes("m", _context(model, mesh), columns, model.changing("mesh")) if model.meshed else ids
    rows.add("mesh_id", shared, "identity")
    for parameter in (one for one in model.parameters if one.name in columns):
        check_name(parameter.name, "parameter")
        rows.add(parameter.name, columns[parameter.name], "parameter", units=parameter.unit, changes=parameter.changes)
    for name, value in asdict(mesh).items() if model.meshed else ():
        rows.add(name, np.full(count, value, object if isinstance(value, str) else float), "setting")
    return rows


def variants(model: Model, cases: Rows, meshes: Sequence[MeshSettings]) -> Rows:
    """The cases again on each of the meshes. `variant_of` is the id of the original."""
    parts = [describe_cases(model, cases.columns, mesh) for mesh in meshes]
    rows = Rows(
        {name: np.stack([part[name] for part in parts], axis=1).ravel() for name in parts[0].columns}, parts[0].labels
    )
    rows.add("variant_of", cases["case_id"].repeat(len(meshes)), "identity")
    return rows


def _study(model: Model, config: Config) -> Study:
    """With every name checked now, and not after the solves."""
    study = config.study(model.screening)
    screening, trend = study.screening, study.surrogate.trend
    known = [output.name for output in model.outputs if not output.dimensions]
    names = {
        *(study.surrogate.outputs or ()),
        *(config.convergence.outputs or ()),
        *(screening.outputs if screening else ()),
    }
    for name in names - set(known) if model.outputs else ():
        raise unknown("output", name, known)
    if screening and (
        levels := {level for one in (screening.discounts, *screening.schedules.values()) for level in one}
    ):
        if not (screening.by and model.parameter(screening.by).levels):
            raise InputError("screening.discounts need screening.by, a parameter with named levels")
        for level in levels:
            model.parameter(screening.by).canonical(level)
    for name in (trend.along, *trend.designs) if trend else ():
        model.parameter(name)
    if study.analysis.extrapolate:
        model.parameter(Constraint.parse(study.analysis.extrapolate).name)
    return study


def _loads(model: Model, case: np.ndarray, loads: np.ndarray, levels: np.ndarray | None) -> Rows:
    """Every load that a case is wanted at: the scale's levels, or those of design rows that differ in load alone."""
    if levels is None:
        case, loads = pd.DataFrame({"case": case, "load": loads}).drop_duplicates().to_numpy().T
    elif (count := int(case.max()) + 1) * len(levels) > MOST_ROWS:
        raise InputError(f"{count:,} cases at {len(levels):,} load levels exceed the limit of {MOST_ROWS:,} rows")
    else:
        case, loads = np.arange(count).repeat(len(levels)), np.tile(levels, count)
    rows = Rows()
    rows.add("case", case.astype(np.int32), "identity", long_name="Position of the case in the root group")
    rows.add(str(model.scale), loads, "parameter", units=model.parameter(str(model.scale)).unit)
    return rows


def _context(model: Model, mesh: MeshSettings) -> list[object]:
    return [model.name, model.version, *(asdict(mesh).values() if model.meshed else ())]
