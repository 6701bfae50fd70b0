"""The error between the nodes of a grid, which no held-out case shows, since every case lies on the nodes.

Whole nodes are left out in turn. Their errors, made across twice the spacing, are then scaled to that of new designs.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from .data import FEWEST_NODES, Columns, Dataset
from .fitting import Recipe
from .intervals import Factor
from .metrics import score
from .pipeline import numeric
from .structure import REPEATED, Structure

Array = np.ndarray

MOST_SAMPLED_NODES = 12
"""Where an input is not crossed with the others, more values than this count as a continuous range."""
FOLDS_OF_ONE_INPUT, FOLDS_OF_SEVERAL = 4, 10
ORDERS = {
    **dict.fromkeys(["random-forest", "xgboost", "decision-tree", "linear", "ridge", "mlp"], 1.0),
    **dict.fromkeys(["svr", "gaussian-process"], 2.5),
}
"""The power of the distance from the nodes that each learner's error grows with"""


@dataclass(frozen=True, eq=False)
class Axis:
    """A factor, and where the cases lie in it."""

    factor: Factor
    node: Array
    """(rows,) each case's node. The nodes of one input are in rising order."""
    crossed: bool
    """Whether the cases are repeated at every node, so that no held-out case has a new value of it"""

    def folds(self) -> list[Array]:
        """Return the nodes to leave out in turn. The ends of one input's range stay, as nothing is asked beyond."""
        nodes, folds = np.arange(len(self.factor.nodes)), FOLDS_OF_SEVERAL
        if len(self.factor.names) == 1:
            nodes, folds = nodes[1:-1], FOLDS_OF_ONE_INPUT
        return [nodes[start::folds] for start in range(min(folds, len(nodes)))]


def find_axes(data: Dataset, structure: Structure, rows: Array) -> list[Axis]:
    """Return the factors whose nodes several groups share, among the rows in the mask."""
    continuous = [one.name for one in data.inputs if one.name in structure.codes and not (one.levels or one.discrete)]
    groups = pd.factorize(data.groups[rows])[0]

    def axis(names: Sequence[str], crossed: bool) -> Axis | None:
        _, first, node = np.unique(structure.numbers(names)[rows], return_index=True, return_inverse=True)
        shared = len(np.unique(groups * len(first) + node)) >= (1.1 if crossed else REPEATED) * len(first)
        if not shared or len(first) < FEWEST_NODES or (not crossed and len(first) > MOST_SAMPLED_NODES):
            return None
        nodes = np.column_stack([data.columns[name][rows][first] for name in names])
        order = np.lexsort(nodes.T[::-1])
        return Axis(Factor(tuple(names), nodes[order]), np.argsort(order)[node], crossed)

    axes = []
    for block in structure.blocks:
        names = [name for name in block if name in continuous]
        if len(names) > 1 and structure.repeats(block) and (found := axis(names, True)):
            axes.append(found)
            continuous = [name for name in continuous if name not in names]
    # In a sample, new designs come from the same lists of values as the cases.
    crossed = [name for name in structure.axes if structure.repeats([name]) and not data.sampled]
    singles = (axis([name], name in crossed) for name in continuous)
    return axes + [one for one in singles if one]


def leave_nodes_out(data: Dataset, axes: Sequence[Axis], recipes: Sequence[Recipe], executor: Executor) -> pd.DataFrame:
    """One row per output, model, axis and fold, with its scores as if the left-out nodes had a remoteness of one.

    `errors` holds the absolute errors on the learned scale, scaled likewise, and `nodes` the node of each.
    """
    tasks = [(recipe, at, fold) for recipe in recipes for at, axis in enumerate(axes) for fold in axis.folds()]
    return pd.DataFrame(executor.map(partial(_try, data, axes), *zip(*tasks, strict=True)))


def added_errors(
    folds: pd.DataFrame, data: Dataset, axes: Sequence[Axis], designs: Columns
) -> dict[tuple[str, str], dict[str, float]]:
    """Return, by output and model, the MAPE and RMSE that interpolating in the crossed axes adds at the designs."""
    inputs = {one.name: one for one in data.inputs}
    remoteness = {at: axis.factor.locate(inputs, designs).remoteness for at, axis in enumerate(axes) if axis.crossed}
    added = {}
    for (output, model), own in folds.groupby(["output", "model"], sort=False):
        mape, rmse = 0.0, 0.0
        for at, distances in remoteness.items():
            scores, growth = own[own["axis"] == at], distances ** ORDERS[model]
            mape = np.hypot(mape, np.average(scores["mape"], weights=scores["weight"]) * growth.mean())
            squared = np.average(scores["rmse"] ** 2, weights=scores["weight"] ** 2)
            rmse = np.hypot(rmse, np.sqrt(squared * np.mean(growth**2)))
        added[output, model] = {"mape": mape, "rmse": rmse}
    return added


def half_widths(folds: pd.DataFrame, axes: Sequence[Axis], confidence: float) -> tuple[Array, ...]:
    """Return, for each axis, (nodes,) the error that one recipe's interpolation stays within at a remoteness of one.

    That is the quantile over all left-out nodes, or a node's own where that is larger, as it is beside a kink.
    """
    widths = []
    for at, axis in enumerate(axes):
        own = folds[folds["axis"] == at]
        errors, nodes = (np.concatenate(own[name].tolist()) for name in ("errors", "nodes"))
        local = pd.Series(errors).groupby(nodes).quantile(confidence)
        everywhere = np.interp(np.arange(len(axis.factor.nodes)), local.index, local)
        widths.append(np.maximum(everywhere, np.quantile(errors, confidence)))
    return tuple(widths)


def _try(data: Dataset, axes: Sequence[Axis], recipe: Recipe, at: int, left_out: Array) -> dict[str, object]:
    axis = axes[at]
    mask = np.isin(axis.node, left_out)
    pipeline, unseen = recipe.fit(data[~mask]), data[mask]
    others = replace(axis.factor, nodes=np.delete(axis.factor.nodes, left_out, axis=0))
    numbers = numeric(data.inputs, recipe.rows(unseen).columns)
    growth = others.locate({one.name: one for one in data.inputs}, numbers).remoteness ** ORDERS[recipe.learner]
    scores = score(*recipe.predict(pipeline, unseen))
    return {
        "output": recipe.target.name,
        "model": recipe.learner,
        "axis": at,
        "weight": growth.mean(),
        "mape": scores["mape"] / growth.mean(),
        "rmse": scores["rmse"] / np.sqrt(np.mean(growth**2)),
        "nodes": axis.node[mask] if recipe.transform.scale else unseen.expand(axis.node[mask]),
        "errors": recipe.errors(pipeline, unseen) / growth,
    }
