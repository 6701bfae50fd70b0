"""Turning a store, or a user's table of results, into the dataset that surrogates learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.spec.config import SAMPLING_METHODS
from osseo.campaign.spec.grouping import repeated_block
from osseo.campaign.spec.rejecting import can_reject
from osseo.campaign.spec.space import infer_input, is_log_spaced
from osseo.campaign.store.rows import DONE, FAILED, HELD_OUT, REJECTED, Rows
from osseo.campaign.store.schema import LOADS
from osseo.campaign.store.zarr_store import Store
from osseo.campaign.tabular.header import split_unit
from osseo.campaign.tabular.results.columns import read_results
from osseo.errors import InputError
from osseo.surrogate.data import Columns, Dataset, Input, Loads, Target
from osseo.surrogate.domain.structure import components, find_structure
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.settings import Study
from osseo.surrogate.validation.splits import hold_out_by_name

MOST_LEVELS = 50
"""The limit on the number of different texts in one input of a table."""


def default_outputs(cases: Rows) -> list[str]:
    """Return the model's primary outputs, or all of them if it marks none. Those that are lists are left out."""
    outputs = _single_outputs(cases)
    primary = [name for name in outputs if cases.schema[name].primary]
    return primary or outputs


def from_store(store: Store, study: Study) -> Dataset:
    """Return the dataset of a campaign's cases that are done. The extra solves that check the mesh are not in it."""
    if store.metadata.sweep:
        raise InputError(f"{store.path.parent} holds a convergence sweep, whose meshes differ: train on a campaign")
    # Status is read first, so that while a driver writes, the outputs of a case that is done are listed.
    status = store.read(names=["status"])["status"]
    headings = store.headings()
    done, rejected = status == DONE, status == REJECTED

    parameters = headings.named("parameter")
    outputs = _outputs_to_learn(headings, study) if done.any() else []
    cases = store.read(names=[*parameters, *outputs, "group_id", "role"])
    for name in outputs:
        if missing := np.isnan(cases[name][done]).sum():
            raise InputError(f"{missing} solved cases returned no output {name}: list the others in surrogate.outputs")

    inputs = tuple(_stored_input(cases, name, done) for name in parameters)
    all_cases = Dataset(
        inputs,
        tuple(Target(name, cases.schema[name].units, cases.schema[name].load_power) for name in outputs),
        {name: _with_shared_texts(cases[name]) for name in (*parameters, *outputs)},
        cases["group_id"],
        cases["role"] == HELD_OUT,
        store.metadata.scale,
        stored_loads(store, len(cases)),
        failed=_failures_in_space(inputs, cases.take(rejected | (status == FAILED)).columns),
        can_reject=bool(rejected.any() or (done.any() and can_reject(store, inputs))),
        sampled=store.metadata.campaign["design"]["method"] in SAMPLING_METHODS,
    )
    return all_cases[done]


def stored_loads(store: Store, cases: int) -> Loads | None:
    """Return the loads that the store's cases are wanted at, if they have others than their own."""
    loads = store.read(LOADS)
    if not len(loads):
        return None
    return Loads.of(loads["case"], loads[str(store.metadata.scale)], cases)


def from_table(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, seed: int) -> Dataset:
    """Return the dataset of a user's table of results.

    The rows of one design form a group, which no split separates. So do rows with equal cells in the column `group`.
    """
    table = read_results(path, inputs, outputs, group)
    spaces = [infer_input(name, values) for name, values in table.inputs.items()]
    _check_table_inputs(path, spaces)

    structure = find_structure(spaces, numeric(spaces, table.inputs))
    block = repeated_block(structure)
    grouping = f"designs of equal {', '.join(block)}" if block else "distinct designs"
    shared = block or list(structure.codes)
    group_numbers = structure.numbers(shared)
    naming_columns = [table.inputs[name] for name in sorted(shared, key=names.loosely)]
    if table.group is not None:
        group_numbers = _joined(group_numbers, table.group)
        naming_columns = [table.group]
        grouping += f", joined by {group}"
    # A group's role follows from the values in its first row, so that rows added elsewhere do not change it.
    group_names = pd.Series(_row_texts(naming_columns)).groupby(group_numbers).transform("first").to_numpy(object)
    numbers_in_order, _ = pd.factorize(group_numbers)

    units = table.units
    return Dataset(
        tuple(replace(space, unit=units.get(space.name, ""), short_name=_short_name(space.name)) for space in spaces),
        tuple(Target(name, units.get(name, ""), short_name=_short_name(name)) for name in table.outputs),
        table.inputs | table.outputs,
        np.array([f"g{number + 1}" for number in numbers_in_order], object),
        hold_out_by_name(group_names, seed),
        failed=_failures_in_space(spaces, table.failed),
        grouping=grouping,
    )


def _single_outputs(cases: Rows) -> list[str]:
    return [name for name in cases.named("output") if not cases.schema[name].dimensions]


def _outputs_to_learn(headings: Rows, study: Study) -> list[str]:
    """Return the stored names of the outputs that the study asks for, and of those that its screening needs."""
    wanted = list(study.surrogate.outputs or default_outputs(headings))
    if study.screening:
        wanted += study.screening.outputs
    known = _single_outputs(headings)
    return list(dict.fromkeys(names.lookup("output", name, known) for name in wanted))


def _with_shared_texts(values: np.ndarray) -> np.ndarray:
    """Return a column in which equal texts are one object, which saves memory here and in what is sent to workers."""
    if values.dtype != object:
        return values
    positions, levels = pd.factorize(values)
    return levels[positions]


def _stored_input(cases: Rows, name: str, done: np.ndarray) -> Input:
    """Return the recorded space of a parameter, without the levels that no solved case has."""
    column = cases.schema[name]
    space = column.input
    assert space is not None, "a campaign records the space of every parameter"
    if not column.spacing_is_known:
        return replace(space, log_spaced=is_log_spaced(cases[name]))
    if not space.levels:
        return space
    solved_levels = set(cases[name][done].tolist())
    is_solved = [level in solved_levels for level in space.levels]
    return replace(
        space,
        levels=tuple(compress(space.levels, is_solved)),
        magnitudes=tuple(compress(space.magnitudes, is_solved)),
        default=space.default if space.default in solved_levels else None,
    )


def _failures_in_space(inputs: Sequence[Input], failed: Mapping[str, np.ndarray]) -> Columns | None:
    """Return the failed cases that lie in the space of the solved ones, if there are any."""
    if not all(space.name in failed for space in inputs):
        return None
    inside = np.all([_is_inside(space, failed[space.name]) for space in inputs], axis=0)
    if not inside.any():
        return None
    return {space.name: failed[space.name][inside] for space in inputs}


def _is_inside(space: Input, values: np.ndarray) -> np.ndarray:
    if space.levels:
        return pd.Index(values).isin(space.levels)
    low, high = space.limits
    return (low <= values) & (values <= high)


def _check_table_inputs(path: Path, inputs: Sequence[Input]) -> None:
    if not any(space.varies for space in inputs):
        raise InputError(f"{path}: every input is the same in all rows, so there is nothing to learn")
    for space in inputs:
        if len(space.levels) > MOST_LEVELS:
            raise InputError(
                f"the input {space.name!r} is text with {len(space.levels)} different values, "
                f"and the limit is {MOST_LEVELS}"
            )


def _joined(design_numbers: np.ndarray, group_cells: np.ndarray) -> np.ndarray:
    """Return (rows,) numbers that are equal wherever a chain of equal designs or equal group cells links two rows.

    These are the connected components of a graph in which each row is an edge from its design to its group cell.
    """
    rows = len(design_numbers)
    cell_numbers, _ = pd.factorize(group_cells)
    edges = np.column_stack([design_numbers, rows + cell_numbers])
    return components(edges, 2 * rows)[design_numbers]


def _short_name(heading: str) -> str:
    """Return a heading without its unit, or an empty text if it has none."""
    name = split_unit(heading)[0]
    return "" if name == heading else name


def _row_texts(columns: Sequence[np.ndarray]) -> list[str]:
    """Return each row's values as a text that does not depend on how the table was saved."""
    texts = []
    for values in columns:
        if values.dtype == object:
            texts.append([names.loosely(value) for value in values])
        else:
            texts.append([f"{value:.12g}" for value in (values + 0.0).tolist()])  # Adding zero turns -0.0 into 0.0.
    return [" ".join(row) for row in zip(*texts, strict=True)]
