"""Checking that a case's results can be carried to other loads by the powers that its outputs declare."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from osseo.errors import describe
from osseo.solver.finite_element import FiniteElementModel, Parameters
from osseo.solver.model import Output, Result

from .solution import Solution

FARTHEST_DOUBLINGS = 20
TOLERANCE = 1e-9

Conditions = tuple[np.ndarray, np.ndarray, list[np.ndarray]]
"""Lamé's constants of each element, the mask of held unknowns, and the nodal forces of each load case"""


def _trials(model: FiniteElementModel, p: Parameters, result: Result) -> list[tuple[float, Sequence[Output]]]:
    """Return factors on the load, each with the outputs to compare there.

    Two reach the load's limits. They are powers of two, which add no rounding. An output that is zero or does not grow
    with the load, such as the share of bone within a band of strain, can agree at both and yet differ between them.
    """
    if model.surely_scales or not model.scale or p[model.scale] <= 0:
        return []
    load, (low, high) = p[model.scale], model.parameter(model.scale).limits
    ratios = load / low if low > 0 else math.inf, high / load
    down, up = (max(1, math.ceil(min(math.log2(ratio), FARTHEST_DOUBLINGS))) for ratio in ratios)
    trials = [(2.0**-down, model.outputs), (2.0**up, model.outputs)]
    flat = [one for one in model.outputs if one.load_power == 0 or not np.all(result.outputs.get(one.name, 1))]
    if flat:
        trials += [(level / load, flat) for level in model.trial_loads]
    return trials


def scaling_fault(
    model: FiniteElementModel,
    p: Parameters,
    result: Result,
    solutions: Sequence[Solution] = (),
    conditions: Callable[[Parameters], Conditions] | None = None,
) -> str:
    """Return why a solved or rejected case does not hold at other loads, or nothing."""
    for factor, compared in _trials(model, p, result):
        other = {**p, str(model.scale): factor * p[str(model.scale)]}
        try:
            if bool(model.rejection(other)) != result.rejected:
                return f"whether a design is rejected depends on {model.scale}"
            if not conditions:
                continue
            if reason := _conditions_fault(conditions(p), conditions(other), factor):
                return f"{reason} {model.scale}"
            outputs = model.worst([model.measure(other, one.scaled(factor)) for one in solutions])
        except Exception as error:
            return f"at another {model.scale}, the model raises {describe(error)}"
        for output in compared:
            expected = factor ** (output.load_power or 0) * np.array(result.outputs.get(output.name, 0.0))
            if not _equal(np.array(outputs.get(output.name, 0.0)), expected):
                return f"{output.name} is not proportional to {model.scale} to the power {output.load_power}"
    return ""


def _conditions_fault(own: Conditions, other: Conditions, factor: float) -> str:
    (lame, fixed, forces), (other_lame, other_fixed, other_forces) = own, other
    if not (np.array_equal(lame, other_lame) and np.array_equal(fixed, other_fixed)):
        return "the materials or supports depend on"
    if len(forces) != len(other_forces) or not all(map(_equal, other_forces, factor * np.array(forces))):
        return "the loads are not all proportional to"
    return ""


def _equal(values: np.ndarray, expected: np.ndarray) -> bool:
    return values.shape == expected.shape and np.allclose(values, expected, 0, TOLERANCE * np.abs(expected).max())
