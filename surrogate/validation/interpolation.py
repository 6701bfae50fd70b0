"""This module estimates the error between the nodes of a grid. No held-out case shows it, as all lie on the nodes.

Whole nodes are left out in turn. Their errors, made across twice the spacing, are then scaled to the *remoteness* of
new designs, which is their distance from the nodes as `Factor.locate` measures it.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from osseo.surrogate.data import FEWEST_NODES, Columns, Dataset
from osseo.surrogate.domain.structure import REPEATED, Structure
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.trained.intervals import Factor, InterpolationWidth

from .metrics import score

Array = np.ndarray

MOST_SAMPLED_NODES = 12
"""Where an input is not crossed with the others, more values than this count as a continuous range."""
FEWEST_GROUPS_PER_CROSSED_NODE = 1.1
"""A crossed factor needs this many groups for each node, on average. Otherwise held-out groups have new nodes."""
FOLDS_OF_ONE_INPUT = 4
FOLDS_OF_SEVERAL_INPUTS = 10
HIGHEST_ORDERS = {
    **dict.fromkeys(["random-forest", "xgboost", "decision-tree", "linear", "ridge", "mlp"], 1.0),
    **dict.fromkeys(["svr", "gaussian-process"], 2.5),
}
"""The power of the remoteness that each learner's error grows with, on a grid that is fine enough."""


class AddedError(NamedTuple):
    """What interpolation adds, in quadrature, to a model's errors."""

    mape: float = 0.0
    rmse: float = 0.0


AddedErrors = Mapping[tuple[str, str], AddedError]
"""The added error for each pair of an output and a model."""


@dataclass(frozen=True, eq=False)
class Axis:
    """A factor, and where the cases lie in it."""

    factor: Factor
    node: Array
    """(rows,) each case's node. The nodes of one input are in rising order."""
    crossed: bool
    """Whether the cases are repeated at every node, so that no held-out case has a new value of it."""

    def folds(self) -> list[Array]:
        """Return the nodes to leave out in turn. The ends of one input's range stay, as nothing is asked beyond."""
        if len(self.factor.names) == 1:
            nodes = np.unique(self.node)[1:-1]
            folds = FOLDS_OF_ONE_INPUT
        else:
            nodes = np.unique(self.node)
            folds = FOLDS_OF_SEVERAL_INPUTS
        return [nodes[start::folds] for start in range(min(folds, len(nodes)))]


def find_axes(data: Dataset, structure: Structure, rows: Array) -> list[Axis]:
    """Return the factors whose nodes several groups share, among the rows in the mask."""
    varied = [parameter for parameter in data.inputs if parameter.name in structure.codes]
    continuous = [parameter.name for parameter in varied if not parameter.categorical]
    group = pd.factorize(data.groups[rows])[0]

    def axis_of(names: Sequence[str], crossed: bool) -> Axis | None:
        _, first_rows, node = np.unique(structure.numbers(names)[rows], return_index=True, return_inverse=True)
        count = len(first_rows)
        if count < FEWEST_NODES or (count > MOST_SAMPLED_NODES and not crossed):
            return None
        pairs_of_group_and_node = len(np.unique(group * count + node))
        if pairs_of_group_and_node < (FEWEST_GROUPS_PER_CROSSED_NODE if crossed else REPEATED) * count:
            return None
        nodes = np.column_stack([data.columns[name][rows][first_rows] for name in names])
        order = np.lexsort(nodes.T[::-1])
        return Axis(Factor(tuple(names), nodes[order]), np.argsort(order)[node], crossed)

    axes = []
    for block in structure.blocks:
        names = [name for name in block if name in continuous]
        if len(names) < 2 or not structure.repeats(block):
            continue
        if axis := axis_of(names, crossed=True):
            axes.append(axis)
            continuous = [name for name in continuous if name not in names]
    for name in continuous:
        # In a sample, new designs come from the same lists of values as the cases.
        crossed = name in structure.axes and not data.sampled and structure.repeats([name])
        if axis := axis_of([name], crossed):
            axes.append(axis)
    return axes


def leave_nodes_out(data: Dataset, axes: Sequence[Axis], recipes: Sequence[Recipe], executor: Executor) -> pd.DataFrame:
    """Return a row for each `output`, `model` and `axis`, with errors as they would be at a remoteness of one.

    They grow with the power `order` of the remoteness. `errors` holds the absolute ones on the learned scale, and
    `nodes` the node of each.
    """
    tasks = []
    for recipe in recipes:
        for position, axis in enumerate(axes):
            tasks += [(recipe, position, left_out) for left_out in axis.folds()]
    folds = pd.DataFrame(executor.map(partial(_try_without_nodes, data, axes), *zip(*tasks, strict=True)))
    return pd.DataFrame(
        {"output": output, "model": model, "axis": position, **_at_unit_remoteness(rows, HIGHEST_ORDERS[model])}
        for (output, model, position), rows in folds.groupby(["output", "model", "axis"], sort=False)
    )


def added_errors(left_out: pd.DataFrame, data: Dataset, axes: Sequence[Axis], designs: Columns) -> AddedErrors:
    """Return the errors that interpolating in the crossed axes adds at the designs, given `leave_nodes_out`'s table."""
    remoteness = {
        position: axis.factor.locate(data.inputs, designs).remoteness
        for position, axis in enumerate(axes)
        if axis.crossed
    }
    added: dict[tuple[str, str], AddedError] = {}
    for row in left_out[left_out["axis"].isin(list(remoteness))].itertuples():
        growth = remoteness[row.axis] ** row.order
        so_far = added.get((row.output, row.model), AddedError())
        added[row.output, row.model] = AddedError(
            mape=np.hypot(so_far.mape, row.mape * growth.mean()),
            rmse=np.hypot(so_far.rmse, row.rmse * _root_mean_square(growth)),
        )
    return added


def between_nodes(left_out: pd.DataFrame, axes: Sequence[Axis], confidence: float) -> tuple[InterpolationWidth, ...]:
    """Return what each axis adds to the intervals of one recipe, given its rows of `leave_nodes_out`'s table.

    That is the quantile of the errors at all left-out nodes, or at a node alone where that is larger, as near a kink.
    """
    widths = []
    for axis, row in zip(axes, left_out.itertuples(), strict=True):
        at_left_out_nodes = pd.Series(row.errors).groupby(row.nodes).quantile(confidence)
        at_all_nodes = np.interp(np.arange(len(axis.factor.nodes)), at_left_out_nodes.index, at_left_out_nodes)
        sizes = np.maximum(at_all_nodes, np.quantile(row.errors, confidence))
        widths.append(InterpolationWidth(sizes, float(row.order)))
    return tuple(widths)


def _try_without_nodes(
    data: Dataset, axes: Sequence[Axis], recipe: Recipe, position: int, left_out: Array
) -> dict[str, object]:
    """Fit without some nodes of one axis, and predict them. `effects` is how much the factor moves the predictions."""
    axis = axes[position]
    mask = np.isin(axis.node, left_out)
    pipeline = recipe.fit(data[~mask])
    unseen = data[mask]
    numbers = numeric(data.inputs, recipe.rows(unseen).columns)
    remaining = replace(axis.factor, nodes=axis.factor.nodes[np.unique(axis.node[~mask])])
    remoteness = remaining.locate(data.inputs, numbers).remoteness
    # The rows are dealt out among the remaining nodes in turn.
    other_nodes = np.resize(remaining.nodes, (len(remoteness), len(remaining.names)))
    moved = numbers | remaining.columns(other_nodes)
    return {
        "output": recipe.output.name,
        "model": recipe.learner,
        "axis": position,
        **score(*recipe.predict(pipeline, unseen)),
        "nodes": recipe.per_row(unseen, axis.node[mask]),
        "errors": recipe.errors(pipeline, unseen),
        "remoteness": remoteness,
        "effects": pipeline.learned(moved) - pipeline.learned(numbers),
    }


def _at_unit_remoteness(folds: pd.DataFrame, highest_order: float) -> dict[str, object]:
    """Join one axis's folds, and scale their errors to a remoteness of one.

    An error that is still much of the factor's whole effect shows that the nodes do not resolve it. It then falls only
    in proportion to the remoteness, and each halving of that share adds one to the order.
    """

    def joined(column: str) -> Array:
        return np.concatenate(folds[column].tolist())

    errors = joined("errors")
    resolution = (_root_mean_square(joined("effects")) + 1e-300) / (_root_mean_square(errors) + 1e-100)
    order = float(np.clip(np.log2(resolution) + 0.5, 1, highest_order))
    growth = joined("remoteness") ** order
    fold_sizes = folds["errors"].map(len)
    return {
        "order": order,
        "mape": np.average(folds["mape"], weights=fold_sizes) / growth.mean(),
        "rmse": np.sqrt(np.average(folds["rmse"] ** 2, weights=fold_sizes)) / _root_mean_square(growth),
        "nodes": joined("nodes"),
        "errors": errors / growth,
    }


def _root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
