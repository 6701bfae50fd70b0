"""Turning a store, or a user's table of results, into what surrogates learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from osseo import names
from osseo.campaign.spec.grouping import SAMPLING_METHODS, repeated_block
from osseo.campaign.spec.rejecting import can_reject
from osseo.campaign.spec.space import infer_input, log_spaced
from osseo.campaign.store.rows import DONE, FAILED, HELD_OUT, LOADS, REJECTED, Rows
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


def default_outputs(cases: Rows) -> list[str]:
    """The model's primary outputs, or all where it names none. Those that are lists are left out."""
    outputs = _single_outputs(cases)
    return [name for name in outputs if cases.labels[name].get("primary")] or outputs


def _single_outputs(cases: Rows) -> list[str]:
    return [name for name in cases.named("output") if not cases.labels[name].get("dimensions")]


def from_store(store: Store, study: Study) -> Dataset:
    """Only cases that are done, and never the extra solves that check the mesh."""
    if store.attrs["sweep"]:
        raise InputError(f"{store.path.parent} holds a convergence sweep, whose meshes differ: train on a campaign")
    # Status comes first, so that while a driver writes, the outputs of a case that is done are listed.
    status, stored = store.read(names=["status"])["status"], store.headings()
    done = status == DONE
    wanted = [
        *(study.surrogate.outputs or default_outputs(stored)),
        *(study.screening.outputs if study.screening else ()),
    ]
    known = _single_outputs(stored)
    outputs = list(dict.fromkeys(names.lookup("output", name, known) for name in wanted)) if done.any() else []
    cases = store.read(names=[*stored.named("parameter"), *outputs, "group_id", "role"])
    for name in outputs:
        if missing := np.isnan(cases[name][done]).sum():
            raise InputError(f"{missing} solved cases returned no output {name}: list the others in surrogate.outputs")
    inputs = tuple(_stored_input(cases, name, done) for name in cases.named("parameter"))
    targets = tuple(
        Target(name, cases.labels[name].get("units", ""), cases.labels[name].get("load_power")) for name in outputs
    )
    lost = (status == FAILED) | (status == REJECTED)
    return Dataset(
        inputs,
        targets,
        {name: _compact(cases[name]) for name in (*cases.named("parameter"), *outputs)},
        cases["group_id"],
        cases["role"] == HELD_OUT,
        store.attrs["scale"],
        stored_loads(store, len(cases)),
        failed=_placed(inputs, cases.take(lost).columns),
        can_reject=bool((status == REJECTED).any() or (done.any() and can_reject(store, inputs))),
        sampled=store.attrs["campaign"]["design"]["method"] in SAMPLING_METHODS,
    )[done]


def stored_loads(store: Store, cases: int) -> Loads | None:
    """Return the loads that the store's cases are wanted at, if they have others than their own."""
    loads = store.read(LOADS)
    return Loads.of(loads["case"], loads[store.attrs["scale"]], cases) if len(loads) else None


def _compact(values: np.ndarray) -> np.ndarray:
    """Return a column with each level held once, in memory and in what is sent to workers."""
    if values.dtype != object:
        return values
    positions, levels = pd.factorize(values)
    return levels[positions]


def _stored_input(cases: Rows, name: str, done: np.ndarray) -> Input:
    labels, present = cases.labels[name], set(cases[name][done].tolist())
    if "levels" not in labels:
        return Input(
            name,
            labels.get("units", ""),
            limits=tuple(labels["limits"]),
            log=labels["log"],
            origin=labels.get("origin", 0.0),
            default=labels["default"],
            choices=tuple(labels.get("choices", ())),
            log_spaced=labels["log_spaced"] if "log_spaced" in labels else log_spaced(cases[name]),
            whole=labels.get("whole", False),
        )
    return Input(
        name,
        levels=tuple(level for level in labels["levels"] if level in present),
        magnitudes=tuple(
            size for level, size in zip(labels["levels"], labels["magnitudes"], strict=False) if level in present
        ),
        default=labels["default"] if labels["default"] in present else None,
    )


def _placed(inputs: Sequence[Input], failed: Mapping[str, np.ndarray]) -> Columns | None:
    """Return the failed cases that lie in the space of the solved ones, if there are any."""
    if not all(one.name in failed for one in inputs):
        return None
    kept = np.all(
        [
            pd.Index(failed[one.name]).isin(one.levels)
            if one.levels
            else (one.limits[0] <= failed[one.name]) & (failed[one.name] <= one.limits[1])
            for one in inputs
        ],
        axis=0,
    )
    return {one.name: failed[one.name][kept] for one in inputs} if kept.any() else None


def from_table(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, seed: int) -> Dataset:
    """Rows of one design are one group, and so are rows with equal `group` cells."""
    table = read_results(path, inputs, outputs, group)
    if all(len(set(values.tolist())) == 1 for values in table.inputs.values()):
        raise InputError(f"{path}: every input is the same in all rows, so there is nothing to learn")
    described = [infer_input(name, values) for name, values in table.inputs.items()]
    if many := [one for one in described if len(one.levels) > MOST_LEVELS]:
        raise InputError(
            f"the input {many[0].name!r} is text with {len(many[0].levels)} different values, "
            f"and the limit is {MOST_LEVELS}"
        )
    structure = find_structure(described, numeric(described, table.inputs))
    shared, grouping = list(structure.codes), "distinct designs"
    if block := repeated_block(structure):
        shared, grouping = block, f"designs of equal {', '.join(block)}"
    designs, naming = structure.numbers(shared), [table.inputs[name] for name in sorted(shared, key=names.loosely)]
    if table.group is not None:
        count = len(designs)
        designs = components(np.column_stack([designs, count + pd.factorize(table.group)[0]]), 2 * count)[designs]
        naming, grouping = [table.group], f"{grouping}, joined by {group}"
    groups = np.array([f"g{number + 1}" for number in pd.factorize(designs)[0]], object)
    # A group's role follows from the values in its first row, so that rows added elsewhere do not change it.
    labels = pd.Series(_labels(naming)).groupby(designs).transform("first").to_numpy(object)
    return Dataset(
        tuple(replace(one, unit=table.units.get(one.name, ""), short_name=_short(one.name)) for one in described),
        tuple(Target(name, table.units.get(name, ""), short_name=_short(name)) for name in table.outputs),
        table.inputs | table.outputs,
        groups,
        hold_out_by_name(labels, seed),
        failed=_placed(described, table.failed),
        grouping=grouping,
    )


def _short(heading: str) -> str:
    """Return a heading without its unit, or nothing if it has none."""
    name = split_unit(heading)[0]
    return "" if name == heading else name


def _labels(columns: Sequence[np.ndarray]) -> list[str]:
    """Return each row's values as text that does not depend on how the table was saved."""
    texts = [
        map(names.loosely, values) if values.dtype == object else map("{:.12g}".format, (values + 0.0).tolist())
        for values in columns
    ]
    return [" ".join(row) for row in zip(*texts, strict=True)]
