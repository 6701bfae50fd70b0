"""Turning a store, or a user's table of results, into what surrogates learn from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from ..errors import InputError, unknown
from ..surrogate.data import Dataset, Input, Target
from ..surrogate.settings import Study
from ..surrogate.splits import hold_out
from .results_table import read_results
from .rows import DONE, HELD_OUT, LOADS, Rows
from .store import Store

MOST_LEVELS = 50


def default_outputs(cases: Rows) -> list[str]:
    """The model's primary outputs, or all where it names none."""
    outputs = cases.named("output")
    return [name for name in outputs if cases.labels[name].get("primary")] or outputs


def from_store(store: Store, study: Study) -> Dataset:
    """Only cases that are done, and never the extra solves that check the mesh."""
    if store.attrs["sweep"]:
        raise InputError(f"{store.path.parent} holds a convergence sweep, whose meshes differ: train on a campaign")
    cases, loads, scale = store.read(), store.read(LOADS), store.attrs["scale"]
    done = cases["status"] == DONE
    known = [name for name in cases.named("output") if cases[name].ndim == 1]
    wanted = [
        *(study.surrogate.outputs or default_outputs(cases)),
        *(study.screening.outputs if study.screening else ()),
    ]
    outputs = list(dict.fromkeys(wanted)) if done.any() else []
    for name in outputs:
        if name not in known:
            raise unknown("output", name, known)
        if missing := np.isnan(cases[name][done]).sum():
            raise InputError(f"{missing} solved cases returned no output {name}: list the others in surrogate.outputs")
    inputs = tuple(_stored_input(cases, name, done) for name in cases.named("parameter"))
    targets = tuple(
        Target(name, cases.labels[name].get("units", ""), cases.labels[name].get("load_power")) for name in outputs
    )
    columns = {one.name: cases[one.name] for one in (*inputs, *targets)}  # type: ignore[attr-defined]
    levels = (loads["case"], loads[scale]) if len(loads) else None
    return Dataset(inputs, targets, columns, cases["group_id"], cases["role"] == HELD_OUT, scale, levels)[done]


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
        )
    return Input(
        name,
        levels=tuple(level for level in labels["levels"] if level in present),
        magnitudes=tuple(
            size for level, size in zip(labels["levels"], labels["magnitudes"], strict=False) if level in present
        ),
        default=labels["default"] if labels["default"] in present else None,
    )


def from_table(path: Path, inputs: Sequence[str], outputs: Sequence[str], group: str | None, seed: int) -> Dataset:
    """Rows with equal inputs are one group, and so are rows with equal `group` cells."""
    table = read_results(path, inputs, outputs, group)
    columns, input_names, output_names = dict(table.inputs), list(table.inputs), list(table.outputs)
    described = tuple(_table_input(name, columns[name]) for name in input_names)
    if all(len(set(values.tolist())) == 1 for values in columns.values()):
        raise InputError(f"{path}: every input is the same in all rows, so there is nothing to learn")
    designs = pd.DataFrame(columns).groupby(input_names, sort=False).ngroup().to_numpy()
    if table.group is not None:
        designs = _merge(designs, pd.factorize(table.group)[0])
    groups = np.array([f"g{number + 1}" for number in pd.factorize(designs)[0]], object)
    columns |= table.outputs
    return Dataset(described, tuple(map(Target, output_names)), columns, groups, hold_out(groups, seed))


def _table_input(name: str, values: np.ndarray) -> Input:
    distinct = sorted(set(values.tolist()))
    default = distinct[0] if len(distinct) == 1 else None
    if values.dtype != object:
        # Values that span two decades, and cluster at the low end, were spaced by their logarithms.
        log = bool(distinct[0] > 0 and distinct[-1] > 100 * distinct[0] and np.median(distinct) < 0.2 * distinct[-1])
        return Input(name, limits=(distinct[0], distinct[-1]), log=log, default=default)
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"the input {name!r} is text with {len(distinct)} different values, and the limit is {MOST_LEVELS}"
        )
    return Input(name, levels=tuple(distinct), default=default)


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers that are equal wherever either numbering is."""
    size = len(first)
    links = sparse.coo_array((np.ones(size), (first, size + second)), shape=(2 * size,) * 2)
    return csgraph.connected_components(links, directed=False)[1][first]
