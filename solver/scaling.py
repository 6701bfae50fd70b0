"""Carrying a case to another load, and checking that this is exact.

In linear elasticity a multiple of the load gives the same multiple of the displacements, so a campaign solves one load
level and derives the others. That holds only if the model's loads are proportional to its `scale_parameter`, nothing
else depends on that, and each output follows its `load_power`. The checks here try all this at other loads.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from osseo.errors import describe

from .fem.discrete import DiscreteProblem
from .fem.solution import Solution
from .model import Output, OutputValue, Parameter, Parameters
from .problem import Problem
from .settings import MeshSettings

MOST_DOUBLINGS = 20
"""The load is halved and doubled at most this many times, however far away its limits are."""
TOLERANCE = 1e-9
"""The difference, relative to the largest value, that is put down to rounding."""


class ScalableModel(Protocol):
    """What scaling needs of a model. `FiniteElementModel` provides it, and explains each member."""

    outputs: Sequence[Output]
    needs_scaling_check: bool
    trial_loads: Sequence[float]

    @property
    def scale_parameter(self) -> str | None: ...

    def parameter(self, name: str) -> Parameter: ...

    def rejection(self, p: Parameters) -> str: ...

    def problem(self, p: Parameters, settings: MeshSettings) -> Problem: ...

    def worst(self, p: Parameters, solutions: Sequence[Solution]) -> dict[str, OutputValue]: ...


@dataclass(frozen=True, eq=False)
class SolvedCase:
    """A case with its problem, the solution of each load case, and its outputs."""

    values: Parameters
    mesh_settings: MeshSettings
    problem: DiscreteProblem
    solutions: Sequence[Solution]
    outputs: Mapping[str, OutputValue]


@dataclass(frozen=True)
class _Trial:
    """The case under another load, with the outputs to compare there."""

    values: Parameters
    factor: float
    outputs: Sequence[Output]


def load_factor(model: ScalableModel, solved: Parameters, wanted: Parameters) -> float:
    """Return the wanted load as a multiple of the solved one."""
    if not model.scale_parameter:
        return 1.0
    return wanted[model.scale_parameter] / solved[model.scale_parameter]


def rejected_case_fault(model: ScalableModel, values: Parameters) -> str:
    """Return why the rejection of a case does not hold at other loads, or an empty text if it does."""
    for trial in _trials(model, values, outputs={}):
        try:
            if not model.rejection(trial.values):
                return _rejection_varies(model)
        except Exception as error:
            return _raises(model, error)
    return ""


def solved_case_fault(model: ScalableModel, case: SolvedCase) -> str:
    """Return why the outputs of a case cannot be carried to other loads, or an empty text if they can."""
    for trial in _trials(model, case.values, case.outputs):
        try:
            fault = _trial_fault(model, case, trial)
        except Exception as error:
            return _raises(model, error)
        if fault:
            return fault
    return ""


def _trials(model: ScalableModel, values: Parameters, outputs: Mapping[str, OutputValue]) -> list[_Trial]:
    """Return the other loads to try a case at.

    Two trials reach the limits of the load. Their factors are powers of two, which add no rounding. An output that is
    zero or does not grow with the load, such as the share of bone within a band of strain, can agree at both limits
    and yet differ between them. Such outputs are also tried at the model's `trial_loads`.
    """
    name = model.scale_parameter
    if not model.needs_scaling_check or not name or values[name] <= 0:
        return []
    load = values[name]

    def trial(factor: float, compared: Sequence[Output]) -> _Trial:
        return _Trial({**values, name: factor * load}, factor, compared)

    lowest, highest = model.parameter(name).limits
    halvings = _doublings(load / lowest) if lowest > 0 else MOST_DOUBLINGS
    trials = [trial(2.0**-halvings, model.outputs), trial(2.0 ** _doublings(highest / load), model.outputs)]
    constant = [output for output in model.outputs if output.load_power == 0 or not np.all(outputs.get(output.name, 1))]
    if constant:
        trials += [trial(level / load, constant) for level in model.trial_loads]
    return trials


def _doublings(ratio: float) -> int:
    """Return how many doublings cover a ratio, from 1 to `MOST_DOUBLINGS`."""
    return max(1, math.ceil(min(math.log2(ratio), MOST_DOUBLINGS)))


def _trial_fault(model: ScalableModel, case: SolvedCase, trial: _Trial) -> str:
    """Return how the model at the trial's load differs from the scaled case, or an empty text."""
    if model.rejection(trial.values):
        return _rejection_varies(model)
    problem = DiscreteProblem.of(model.problem(trial.values, case.mesh_settings), case.solutions[0].mesh)
    if not problem.has_stiffness_of(case.problem):
        return f"the materials or supports depend on {model.scale_parameter}"
    scaled_forces = trial.factor * np.array(case.problem.forces)
    if len(problem.forces) != len(scaled_forces) or not all(map(_agrees, problem.forces, scaled_forces)):
        return f"the loads are not all proportional to {model.scale_parameter}"
    outputs = model.worst(trial.values, [solution.scaled(trial.factor) for solution in case.solutions])
    for output in trial.outputs:
        expected = trial.factor ** (output.load_power or 0) * np.array(case.outputs.get(output.name, 0.0))
        if not _agrees(outputs.get(output.name, 0.0), expected):
            return f"{output.name} is not proportional to {model.scale_parameter} to the power {output.load_power}"
    return ""


def _agrees(values: ArrayLike, expected: np.ndarray) -> bool:
    if np.shape(values) != expected.shape:
        return False
    return np.allclose(values, expected, rtol=0, atol=TOLERANCE * np.abs(expected).max())


def _rejection_varies(model: ScalableModel) -> str:
    return f"whether a design is rejected depends on {model.scale_parameter}"


def _raises(model: ScalableModel, error: Exception) -> str:
    return f"at another {model.scale_parameter}, the model raises {describe(error)}"
