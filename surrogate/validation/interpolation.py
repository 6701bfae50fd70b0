"""The error between the nodes of a grid, which no held-out case shows, since every case lies on the nodes.

Whole nodes are left out in turn. Their errors, made across twice the spacing, are then scaled to that of new designs.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from osseo.surrogate.data import FEWEST_NODES, Columns, Dataset
from osseo.surrogate.domain.structure import REPEATED, Structure
from osseo.surrogate.learners.fitting import Recipe
from osseo.surrogate.learners.pipeline import numeric
from osseo.surrogate.trained.intervals import Between, Factor

from .metrics import score

Array = np.ndarray

MOST_SAMPLED_NODES = 12
"""Where an input is not crossed with the others, more values than this count as a continuous range."""
FOLDS_OF_ONE_INPUT, FOLDS_OF_SEVERAL = 4, 10
HIGHEST_ORDERS = {
    **dict.fromkeys(["random-forest", "xgboost", "decision-tree", "linear", "ridge", "mlp"], 1.0),
    **dict.fromkeys(["svr", "gaussian-process"], 2.5),
}
"""The power of the distance from the nodes that each learner's error grows with, on a grid that is fine enough"""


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
        nodes, folds = np.unique(self.node), FOLDS_OF_SEVERAL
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
    """One row per output, model and axis, with errors as they would be at a remoteness of one.

    They grow with the power `order` of the remoteness. `errors` holds the absolute ones on the learned scale, and
    `nodes` the node of each.
    """
    tasks = [(recipe, at, fold) for recipe in recipes for at, axis in enumerate(axes) for fold in axis.folds()]
    folds = pd.DataFrame(executor.map(partial(_try, data, axes), *zip(*tasks, strict=True)))
    return pd.DataFrame(
        {"output": output, "model": model, "axis": at, **_scaled(own, HIGHEST_ORDERS[model])}
        for (output, model, at), own in folds.groupby(["output", "model", "axis"], sort=False)
    )


def added_errors(
    left_out: pd.DataFrame, data: Dataset, axes: Sequence[Axis], designs: Columns
) -> dict[tuple[str, str], dict[str, float]]:
    """Return, by output and model, the MAPE and RMSE that interpolating in the crossed axes adds at the designs."""
    inputs = {one.name: one for one in data.inputs}
    remoteness = {at: axis.factor.locate(inputs, designs).remoteness for at, axis in enumerate(axes) if axis.crossed}
    added: dict[tuple[str, str], dict[str, float]] = {}
    for row in left_out[left_out["axis"].isin(list(remoteness))].itertuples():
        growth = remoteness[row.axis] ** row.order
        own = added.setdefault((row.output, row.model), {"mape": 0.0, "rmse": 0.0})
        own["mape"] = np.hypot(own["mape"], row.mape * growth.mean())
        own["rmse"] = np.hypot(own["rmse"], row.rmse * _root_mean_square(growth))
    return added


def between_nodes(left_out: pd.DataFrame, axes: Sequence[Axis], confidence: float) -> tuple[Between, ...]:
    """Return what each axis adds to the intervals of one recipe, whose rows these are.

    That is the quantile of the errors at all left-out nodes, or at a node alone where that is larger, as beside a kink.
    """
    parts = []
    for axis, row in zip(axes, left_out.itertuples(), strict=True):
        local = pd.Series(row.errors).groupby(row.nodes).quantile(confidence)
        everywhere = np.interp(np.arange(len(axis.factor.nodes)), local.index, local)
        parts.append(Between(np.maximum(everywhere, np.quantile(row.errors, confidence)), float(row.order)))
    return tuple(parts)


def _try(data: Dataset, axes: Sequence[Axis], recipe: Recipe, at: int, left_out: Array) -> dict[str, object]:
    """Fit without some nodes, and predict them. `effects` is how much the factor moves those predictions."""
    axis = axes[at]
    mask = np.isin(axis.node, left_out)
    pipeline, unseen = recipe.fit(data[~mask]), data[mask]
    others = replace(axis.factor, nodes=axis.factor.nodes[np.unique(axis.node[~mask])])
    numbers = numeric(data.inputs, recipe.rows(unseen).columns)
    remoteness = others.locate({one.name: one for one in data.inputs}, numbers).remoteness
    elsewhere = np.resize(others.nodes, (len(remoteness), len(others.names)))
    moved = numbers | dict(zip(others.names, elsewhere.T, strict=True))
    return {
        "output": recipe.target.name,
        "model": recipe.learner,
        "axis": at,
        **score(*recipe.predict(pipeline, unseen)),
        "nodes": axis.node[mask] if recipe.transform.scale else unseen.expand(axis.node[mask]),
        "errors": recipe.errors(pipeline, unseen),
        "remoteness": remoteness,
        "effects": pipeline.learned(moved) - pipeline.learned(numbers),
    }


def _scaled(folds: pd.DataFrame, highest_order: float) -> dict[str, object]:
    """Join one axis's folds, and scale their errors to a remoteness of one.

    An error that is still much of the factor's whole effect shows that the nodes do not resolve it. It then falls only
    in proportion to the remoteness, and each halving of that share adds one to the order.
    """
    nodes, errors, remoteness, effects = (
        np.concatenate(folds[name].tolist()) for name in ("nodes", "errors", "remoteness", "effects")
    )
    resolved = (_root_mean_square(effects) + 1e-300) / (_root_mean_square(errors) + 1e-100)
    order = float(np.clip(np.log2(resolved) + 0.5, 1, highest_order))
    growth, rows = remoteness**order, folds["errors"].map(len)
    return {
        "order": order,
        "mape": np.average(folds["mape"], weights=rows) / growth.mean(),
        "rmse": np.sqrt(np.average(folds["rmse"] ** 2, weights=rows)) / _root_mean_square(growth),
        "nodes": nodes,
        "errors": errors / growth,
    }


def _root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
