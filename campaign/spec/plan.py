"""From a campaign file to the cases that it asks for, each with its id, group and role."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from osseo.campaign.store.checks.in_effect import add_values_in_effect, without_unused
from osseo.campaign.store.model_inputs.findings import Findings
from osseo.campaign.store.rows import DEVELOPMENT, HELD_OUT, Rows
from osseo.campaign.store.schema import CASES, LOADS, MESH_CHECKS, Column
from osseo.errors import InputError
from osseo.notes import say
from osseo.solver.model import Model, Value
from osseo.solver.settings import MeshSettings
from osseo.solver.user.python.subclass import StandIn
from osseo.surrogate.settings import Study
from osseo.surrogate.training import MOST_LEARNED_ROWS

from .config import Config, MeshSection
from .declarations import check_declarations, check_logarithms, checked_study
from .design import Design, at_levels, draw, load_levels, log_ranges
from .grouping import group_cases
from .ids import hashes
from .models import load_model
from .space import input_of

MOST_ROWS = 20_000_000
"""The limit on the number of cases times the number of load levels."""
_DESIGNS_PER_QUESTION = 64
"""A model is asked about this many designs at once, since for a user's class each question costs a child process."""

Batch = Mapping[str, Sequence[Value]]
"""Cases that were chosen adaptively, as the values of each parameter."""


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a campaign is to solve."""

    config: Config
    home: Path
    """The folder that the config's paths start from."""
    model: Model
    study: Study
    groups: dict[str, Rows]
    """The store's groups as they should be, without results."""
    grouping: str
    """How the cases are grouped for splits, in words."""
    findings: Findings
    given: Sequence[str]
    """The parameters that the user has given."""
    file_name: str = ""
    """The name of the campaign file in `home`, if there is one."""

    @property
    def cases(self) -> Rows:
        """The planned cases, without load levels and mesh checks."""
        return self.groups[CASES]

    @property
    def is_sweep(self) -> bool:
        """Whether the cases are a few designs on a sequence of meshes."""
        return "variant_of" in self.cases.columns

    @property
    def keeps_fields(self) -> bool:
        """Whether each case has a field file."""
        return self.model.has_fields and self.config.fields.hdf5


def make_plan(
    config: Config, home: Path, batches: Sequence[Batch] = (), folder: Path | None = None, file_name: str = ""
) -> Plan:
    """Return the plan of a campaign: its design's cases, followed by the adaptive `batches`.

    Paths in the config start from `home`. `folder` is the campaign folder, which knows what earlier runs have shown of
    the model.
    """
    model, table = load_model(config, home)
    check_declarations(model, config)
    findings = Findings(folder, model)
    model.version = findings.version

    design = draw(model, config.design, table)
    levels = load_levels(model, config.design)
    check_logarithms(model, design)
    designed_rows = len(design)
    columns = _with_batches(model, design, batches)
    scale = str(model.scale_parameter)
    if levels is not None and np.ptp(design.columns[scale]) > 0:
        raise InputError(f"{scale} has several values both in design.scale and among the design's parameters")

    # Built-in models are linear in their load. A user's class has to show that it is.
    if isinstance(model, StandIn) and model.scale_parameter:
        loads = columns[scale] if levels is None else np.append(columns[scale], levels)
        if reason := findings.scaling_fault or _why_not_multiples(model, loads):
            model = model.with_solved_levels()
            if levels is not None:
                say(f"Each load level is solved, since {reason}.")
                design = at_levels(replace(design, columns=columns), scale, levels)
                columns = design.columns
                designed_rows *= len(levels)
                levels = None
        elif levels is not None:
            model.check_scaling_at(levels)
    study = checked_study(model, config, design)

    # Rows that are equal, or that differ only in their load, are one case.
    rows = describe_cases(model, columns, config.mesh.settings)
    case_of_row, _ = pd.factorize(rows["case_id"])
    _, first_rows = np.unique(case_of_row, return_index=True)
    cases = rows.take(first_rows)
    grouped_columns = _columns_for_grouping(cases, columns, first_rows)
    grouping = group_cases(model, design, config.design, grouped_columns, designed=first_rows < designed_rows)
    cases.add_column("group_id", grouping.ids, Column("identity"))
    cases.add_column("role", np.where(grouping.held_out, HELD_OUT, DEVELOPMENT).astype(object), Column("identity"))
    _record_space(model, cases, design, levels, log_ranges(model, config.design))

    groups = {CASES: cases}
    if model.scale_parameter and (levels is not None or len(cases) < len(rows)):
        groups[LOADS] = _load_rows(model, case_of_row, columns[scale], levels)
        if study.surrogate.method == "paper" and len(groups[LOADS]) > MOST_LEARNED_ROWS:
            raise InputError(f'surrogate.method = "paper" takes at most {MOST_LEARNED_ROWS:,} rows with load levels')
    mesh_checks = _mesh_checks(model, cases, config.mesh)
    if len(mesh_checks):
        groups[MESH_CHECKS] = mesh_checks
    return Plan(config, home, model, study, groups, grouping.description, findings, design.given, file_name)


def buildable(model: Model, cases: Rows, mask: np.ndarray | None = None) -> Iterator[int]:
    """Yield the positions of the cases that the model does not reject, among all or among those in the mask."""
    positions = np.arange(len(cases)) if mask is None else np.flatnonzero(mask)
    for start in range(0, len(positions), _DESIGNS_PER_QUESTION):
        asked = positions[start : start + _DESIGNS_PER_QUESTION]
        for position, rejection in zip(asked.tolist(), model.rejections(cases.parameters(asked)), strict=True):
            if not rejection:
                yield position


def describe_cases(model: Model, columns: Mapping[str, np.ndarray], mesh: MeshSettings) -> Rows:
    """Return a row for each set of parameter values, with its ids, its values in effect and its mesh settings."""
    model.check(mesh)
    count = len(next(iter(columns.values())))
    columns = dict(columns)
    for name in model.defaults.keys() - columns.keys():
        columns[name] = _repeated(model.parameter(name).canonical(model.defaults[name]), count)

    context: list[object] = [model.name, model.version]
    if model.meshed:
        context += asdict(mesh).values()
    case_ids = hashes("c", context, columns, model.changing("mesh", "material", "load"))
    mesh_ids = hashes("m", context, columns, model.changing("mesh")) if model.meshed else case_ids

    rows = Rows()
    rows.add_column("case_id", case_ids, Column("identity"))
    rows.add_column("mesh_id", mesh_ids, Column("identity"))
    for parameter in model.parameters:
        if parameter.name in columns:
            column = Column("parameter", units=parameter.unit, changes=parameter.changes)
            rows.add_column(parameter.name, columns[parameter.name], column)
    add_values_in_effect(model, rows)
    for name, value in asdict(mesh).items():
        if model.has_fields or (model.meshed and name == "size_factor"):
            rows.add_column(name, _repeated(value, count), Column("setting"))
    return rows


def variants(model: Model, cases: Rows, meshes: Sequence[MeshSettings]) -> Rows:
    """Return each case on each of the meshes, case by case. The column `variant_of` has the id of the original."""
    parameters = {name: cases[name] for name in cases.named("parameter")}
    by_mesh = [describe_cases(model, parameters, mesh) for mesh in meshes]
    rows = Rows()
    for name, column in by_mesh[0].schema.items():
        rows.add_column(name, np.stack([part[name] for part in by_mesh], axis=1).ravel(), column)
    rows.add_column("variant_of", cases["case_id"].repeat(len(meshes)), Column("identity"))
    return rows


def _with_batches(model: Model, design: Design, batches: Sequence[Batch]) -> dict[str, np.ndarray]:
    """Return the design's columns with the batches appended."""
    columns = {}
    for name, values in design.columns.items():
        parts = [values]
        for batch in batches:
            if name in batch:
                parts.append(np.array(batch[name], values.dtype))
            else:  # A batch lacks the defaults that no case uses.
                size = len(next(iter(batch.values())))
                parts.append(np.full(size, model.defaults[name], values.dtype))
        columns[name] = np.concatenate(parts)
    return columns


def _why_not_multiples(model: Model, loads: np.ndarray) -> str:
    """Return why it is plain before any solve that the load levels cannot be derived, or an empty text."""
    if not model.outputs:
        return f"{model.name} declares no outputs"
    for output in model.outputs:
        if output.load_power is None:
            return f"{output.name} declares no load_power"
    if loads.min() <= 0:
        return f"{model.scale_parameter} is not always positive"
    return ""


def _columns_for_grouping(
    cases: Rows, columns: Mapping[str, np.ndarray], first_rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the cases' parameters with the values that have no effect blanked.

    Cases that differ only in such a value are copies of each other, and must look alike when they are grouped.
    """
    in_effect = without_unused(cases)
    stored = cases.named("parameter")
    return {name: in_effect[name] if name in stored else values[first_rows] for name, values in columns.items()}


def _record_space(model: Model, cases: Rows, design: Design, levels: np.ndarray | None, logarithmic: set[str]) -> None:
    """Add to the description of each parameter's column the space that it was drawn from."""
    axes = dict(design.axes)
    if levels is not None:
        axes[str(model.scale_parameter)] = levels
    for name in axes.keys() & cases.named("parameter"):
        space = input_of(model.parameter(name), axes[name], log_range=name in logarithmic)
        cases.schema[name] = replace(cases.schema[name], input=space)


def _load_rows(model: Model, case_of_row: np.ndarray, load_of_row: np.ndarray, levels: np.ndarray | None) -> Rows:
    """Return a row for every load that a case is wanted at.

    Those are the `levels` of `[design.scale]`, or else the loads of the design's rows that differ in load alone.
    """
    if levels is None:
        pairs = pd.DataFrame({"case": case_of_row, "load": load_of_row}).drop_duplicates()
        positions, loads = pairs.to_numpy().T
    else:
        count = int(case_of_row.max()) + 1
        if count * len(levels) > MOST_ROWS:
            raise InputError(f"{count:,} cases at {len(levels):,} load levels exceed the limit of {MOST_ROWS:,} rows")
        positions = np.arange(count).repeat(len(levels))
        loads = np.tile(levels, count)
    scale = model.parameter(str(model.scale_parameter))
    rows = Rows()
    position_column = Column("identity", long_name="Position of the case in the root group")
    rows.add_column("case", positions.astype(np.int32), position_column)
    rows.add_column(scale.name, loads, Column("parameter", units=scale.unit))
    return rows


def _mesh_checks(model: Model, cases: Rows, section: MeshSection) -> Rows:
    """Return the first buildable cases again, on a mesh that is finer by the last step of the model's sweep."""
    if not model.meshed:
        return Rows()
    candidates = chain(
        buildable(model, cases, cases["role"] == DEVELOPMENT), buildable(model, cases, cases["role"] == HELD_OUT)
    )
    chosen = list(islice(candidates, section.check_cases))
    if not chosen:
        return Rows()
    size_factor = round(section.density * model.sweep[-1] / model.sweep[-2], 12)
    return variants(model, cases.take(np.array(chosen)), [replace(section.settings, size_factor=size_factor)])


def _repeated(value: Value, count: int) -> np.ndarray:
    return np.full(count, value, object if isinstance(value, str) else float)
