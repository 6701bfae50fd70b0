"""From a campaign file to the cases that it asks for, each with its id, group and role."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.store.findings import Findings
from osseo.campaign.store.in_effect import add_values_in_effect, without_unused
from osseo.campaign.store.rows import CASES, DEVELOPMENT, HELD_OUT, LOADS, MESH_CHECKS, Rows
from osseo.errors import InputError
from osseo.notes import say
from osseo.solver.model import Model, Value
from osseo.solver.settings import MeshSettings
from osseo.solver.user.python.subclass import StandIn
from osseo.surrogate.settings import Study
from osseo.surrogate.training import MOST_LEARNED_ROWS

from . import design as designs
from .config import Config
from .declarations import check_declarations, check_logarithms, checked_study
from .grouping import group_cases
from .ids import hashes
from .models import load_model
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
    findings: Findings
    given: Sequence[str]
    """The parameters that the user has given"""
    file_name: str = ""
    """Of the campaign file in `home`, if there is one"""


def make_plan(
    config: Config, home: Path, batches: Sequence[Mapping[str, Sequence[Value]]] = (), folder: Path | None = None
) -> Plan:
    """Paths in the config are relative to `home`. `batches` are adaptively chosen cases, by parameter.

    `folder` is the campaign folder, which knows what earlier runs have shown of the model.
    """
    model, table = load_model(config, home)
    check_declarations(model, config)
    findings = Findings(folder, model)
    model.version = findings.version
    design, levels = designs.draw(model, config.design, table), designs.load_levels(model, config.design)
    check_logarithms(model, design)
    columns = _with_batches(model, design, batches)
    drawn, scale = len(next(iter(design.columns.values()))), str(model.scale)
    if levels is not None and np.ptp(design.columns[scale]):
        raise InputError(f"{scale} has several values both in design.scale and among the design's parameters")
    if isinstance(model, StandIn) and model.scale:
        loads = columns[scale] if levels is None else np.append(columns[scale], levels)
        if reason := findings.scaling_fault or _why_not_multiples(model, loads):
            model = model.with_solved_levels()
            if levels is not None:
                say(f"Each load level is solved, since {reason}.")
                design = designs.at_levels(replace(design, columns=columns), scale, levels)
                columns, drawn, levels = design.columns, drawn * len(levels), None
        elif levels is not None:
            model.checking_at(levels)
    study = checked_study(model, config, design)
    mesh = config.mesh.settings
    cases = describe_cases(model, columns, mesh)
    number, _ = pd.factorize(cases["case_id"])
    first = np.unique(number, return_index=True)[1]
    cases = cases.take(first)
    grouping = group_cases(model, design, config.design, _grouped_columns(cases, columns, first), first < drawn)
    cases.add("group_id", grouping.ids, "identity")
    cases.add("role", np.where(grouping.held_out, HELD_OUT, DEVELOPMENT).astype(object), "identity")
    groups = {CASES: cases}
    if model.scale and (levels is not None or len(cases) < len(number)):
        groups[LOADS] = _loads(model, number, columns[model.scale], levels)
        if study.surrogate.method == "paper" and len(groups[LOADS]) > MOST_LEARNED_ROWS:
            raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    for name, axis in (design.axes | ({str(model.scale): levels} if levels is not None else {})).items():
        if name in cases.named("parameter"):
            cases.labels[name] |= describe_input(model, name, axis)
    if model.meshed and config.mesh.check_cases:
        finer = replace(mesh, size_factor=round(mesh.size_factor * model.sweep[-1] / model.sweep[-2], 12))
        candidates = chain(*(buildable(model, cases, cases["role"] == role) for role in (DEVELOPMENT, HELD_OUT)))
        if chosen := list(islice(candidates, config.mesh.check_cases)):
            groups[MESH_CHECKS] = variants(model, cases.take(np.array(chosen)), [finer])
    return Plan(config, home, model, study, groups, grouping.description, findings, design.given)


def buildable(model: Model, cases: Rows, mask: np.ndarray | None = None) -> Iterator[int]:
    """The rows, of those in the mask, that the model does not reject."""
    rows = np.arange(len(cases)) if mask is None else np.flatnonzero(mask)
    for start in range(0, len(rows), 64):
        some = rows[start : start + 64]
        for row, reason in zip(some.tolist(), model.rejections(cases.parameters(some)), strict=True):
            if not reason:
                yield row


def describe_cases(model: Model, columns: Mapping[str, np.ndarray], mesh: MeshSettings) -> Rows:
    model.check(mesh)
    rows, count = Rows(), len(next(iter(columns.values())))
    columns = dict(columns)
    for name in model.defaults.keys() - columns.keys():
        columns[name] = _repeated(model.parameter(name).canonical(model.defaults[name]), count)
    ids = hashes("c", _context(model, mesh), columns, model.changing("mesh", "material", "load"))
    rows.add("case_id", ids, "identity")
    shared = hashes("m", _context(model, mesh), columns, model.changing("mesh")) if model.meshed else ids
    rows.add("mesh_id", shared, "identity")
    for parameter in (one for one in model.parameters if one.name in columns):
        rows.add(parameter.name, columns[parameter.name], "parameter", units=parameter.unit, changes=parameter.changes)
    add_values_in_effect(model, rows)
    for name, value in asdict(mesh).items():
        if model.has_fields or (model.meshed and name == "size_factor"):
            rows.add(name, _repeated(value, count), "setting")
    return rows


def variants(model: Model, cases: Rows, meshes: Sequence[MeshSettings]) -> Rows:
    """The cases again on each of the meshes. `variant_of` is the id of the original."""
    columns = {name: cases[name] for name in cases.named("parameter")}
    parts = [describe_cases(model, columns, mesh) for mesh in meshes]
    rows = Rows(
        {name: np.stack([part[name] for part in parts], axis=1).ravel() for name in parts[0].columns}, parts[0].labels
    )
    rows.add("variant_of", cases["case_id"].repeat(len(meshes)), "identity")
    return rows


def _with_batches(
    model: Model, design: designs.Design, batches: Sequence[Mapping[str, Sequence[Value]]]
) -> dict[str, np.ndarray]:
    """A batch lacks the defaults that no case uses."""
    columns = {}
    for name, values in design.columns.items():
        parts = [batch.get(name) or [model.defaults[name]] * len(next(iter(batch.values()))) for batch in batches]
        columns[name] = np.concatenate([values, *(np.array(part, values.dtype) for part in parts)])
    return columns


def _why_not_multiples(model: Model, loads: np.ndarray) -> str:
    """Return why it is plain before any solve that the load levels cannot be derived, or nothing."""
    if not model.outputs:
        return f"{model.name} declares no outputs"
    for output in model.outputs:
        if output.load_power is None:
            return f"{output.name} declares no load_power"
    return f"{model.scale} is not always positive" if loads.min() <= 0 else ""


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


def _grouped_columns(cases: Rows, columns: Mapping[str, np.ndarray], first: np.ndarray) -> dict[str, np.ndarray]:
    """Cases that differ only in a value without effect are copies, and must look alike to whatever groups them."""
    used, parameters = without_unused(cases), cases.named("parameter")
    return {name: used[name] if name in parameters else values[first] for name, values in columns.items()}


def _repeated(value: Value, count: int) -> np.ndarray:
    return np.full(count, value, object if isinstance(value, str) else float)


def _context(model: Model, mesh: MeshSettings) -> list[object]:
    return [model.name, model.version, *(asdict(mesh).values() if model.meshed else ())]
