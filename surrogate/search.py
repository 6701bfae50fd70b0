"""Searching a surrogate for the best designs: a space-filling sample, then ever closer around the leaders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import qmc

from ..errors import InputError, OsseoError, unknown
from .constraints import Constraint
from .data import Input
from .surrogate import Prediction, Surrogate, interval_ends

Array = np.ndarray

FIRST_SAMPLES, ROUND_SAMPLES = 2**14, 2**12
STEPS = 0.3 * 0.7 ** np.arange(14)
"""How far each round strays from the leaders, as a share of each range"""
LEADERS = 200
DISTINCT = 0.2
"""Designs count as different if they differ in a level, or by this share of some range."""
LEAST_GAIN = 1e-3
"""On a front, a gain smaller than this share of an objective's spread earns no place."""


class Search:
    """`given` fixes or narrows inputs. `objectives` has 1 for each name to minimise, and -1 to maximise."""

    def __init__(
        self, surrogate: Surrogate, given: Mapping[str, Any], objectives: Mapping[str, int], where: Sequence[str]
    ) -> None:
        self.surrogate = surrogate
        narrowed = {surrogate.input(name).name: value for name, value in given.items()}
        if scale := surrogate.scale:
            narrowed.setdefault(scale, surrogate.input(scale).usual)
        self.space = [_narrow(one, narrowed.get(one.name)) for one in surrogate.inputs]
        self.free = [one for one in self.space if one.varies]
        if not self.free:
            raise InputError("every input is fixed, so there is nothing to search: use osseo predict")
        if not objectives:
            raise InputError(
                "say what is best with --minimize or --maximize, as in --minimize " + surrogate.targets[0].name
            )
        known = _quantities(self._predict(np.zeros((1, len(self.free)))))
        self.objectives = {_known(name, known): sign for name, sign in objectives.items()}
        self.constraints = [replace(one, name=_known(one.name, known)) for one in map(Constraint.parse, where)]

    def run(self, top: int, seed: int = 0) -> tuple[Prediction, Prediction]:
        """The best few designs, and all that lead: with several objectives, the Pareto front."""
        random = np.random.default_rng(seed)
        shares = qmc.Sobol(len(self.free), rng=random).random(FIRST_SAMPLES)
        for step in STEPS:
            leaders = shares[self._leaders(shares, top)]
            strays = leaders[random.integers(len(leaders), size=ROUND_SAMPLES)]
            moves = step * random.normal(size=strays.shape) * (random.random(strays.shape) < 0.5)
            shares = np.vstack([leaders, (strays + moves).clip(0, 1)])
        leaders = shares[self._leaders(shares, top)]
        costs, excess = self._judge(leaders)
        if excess[0] > 0:
            nearest = _quantities(self._predict(leaders[:1]))
            found = ", ".join(f"{one.name} {nearest[one.name][0]:.4g}" for one in self.constraints)
            raise OsseoError(f"no design meets the constraints throughout its intervals; the nearest has {found}")
        best = leaders[np.sort(_spread(costs, top))] if len(self.objectives) > 1 else leaders[:top]
        return self._predict(best), self._predict(leaders if len(self.objectives) > 1 else best)

    def _predict(self, shares: Array) -> Prediction:
        designs = {one.name: one.at(np.zeros(len(shares))) for one in self.space}
        return self.surrogate.predict(
            designs | {one.name: one.at(own) for one, own in zip(self.free, shares.T, strict=True)}
        )

    def _judge(self, shares: Array) -> tuple[Array, Array]:
        """Costs (designs, objectives), and by how much the constraints fail at the worse end of the intervals."""
        answer = self._predict(shares)
        values, excess = _quantities(answer), np.zeros(len(shares))
        for one in self.constraints:
            ends = answer.intervals.get(one.name, [values[one.name]])
            if one.name == "flag" and (rule := self.surrogate.rule):
                ends = [values["flag"], *(rule.flags(answer.inputs, side) for side in interval_ends(answer.intervals))]
            elif one.name == "largest_load":
                ends = [values["largest_load"], values["largest_load_cautious"]]
            excess += np.max([one.excess(end) for end in ends], axis=0)
        return np.column_stack([sign * values[name] for name, sign in self.objectives.items()]), excess

    def _leaders(self, shares: Array, top: int) -> Array:
        """Rows, the best first. While no design meets the constraints, those that come nearest."""
        costs, excess = self._judge(shares)
        order = np.lexsort([*costs.T[::-1], excess])
        if excess.min() > 0:
            return order[:LEADERS]
        order = order[excess[order] == 0]
        if len(self.objectives) > 1:
            front = order[_undominated(costs[order])]
            return front[np.sort(_spread(costs[front], LEADERS))]
        places = np.column_stack([one.place(own) for one, own in zip(self.free, shares.T, strict=True)])
        leaders: list[int] = []
        while len(order) and len(leaders) < max(top, 20):
            leaders.append(order[0])
            order = order[np.abs(places[order] - places[order[0]]).max(axis=1) >= DISTINCT]
        return np.array(leaders)


def _narrow(one: Input, given: Any) -> Input:
    """To one value, to a list (`A,B` as text), or to a range (`LOW:HIGH`, or a dict of min and max)."""
    if given is None:
        return replace(one, levels=tuple(level for level in one.levels if level not in one.untrained))
    if isinstance(given, str) and given.casefold() not in map(str.casefold, one.levels):
        ends = {side: end for side, end in zip(("min", "max"), given.split(":", 1), strict=False) if end}
        given = ends if ":" in given else given.split(",")
    if isinstance(given, Mapping) and not one.levels:
        low, high = one.numbers([given.get("min", one.limits[0]), given.get("max", one.limits[1])])
        choices = tuple(value for value in one.choices if low <= value <= high)
        if low > high or (one.choices and not choices):
            raise InputError(f"{one.name} has no value from {low:g} to {high:g}")
        return replace(one, limits=(choices[0], choices[-1]) if choices else (low, high), choices=choices)
    values = tuple(sorted(set(one.checked(given).tolist())))
    return replace(one, levels=values) if one.levels else replace(one, limits=(values[0], values[-1]), choices=values)


def _quantities(answer: Prediction) -> dict[str, Array]:
    return {
        name: values
        for name, values in (answer.inputs | answer.screening | answer.outputs).items()
        if values.dtype.kind in "fi"
    }


def _known(name: str, known: Mapping[str, Any]) -> str:
    for own in sorted(known, key=lambda own: own != name):
        if own.casefold() == name.casefold():
            return own
    raise unknown("output or numeric input", name, known)


def _undominated(costs: Array) -> list[int]:
    """Of rows sorted by their first cost."""
    rest, front, slack = np.arange(len(costs)), [], LEAST_GAIN * costs.std(axis=0)
    while len(rest):
        front.append(rest[0])
        rest = rest[(costs[rest, 1:] < costs[rest[0], 1:] - slack[1:]).any(axis=1)]
    return front


def _spread(costs: Array, count: int) -> list[int]:
    """Up to `count` rows: the best in each objective, then always the one farthest from those taken."""
    scaled = costs / (np.ptp(costs, axis=0) + 1e-300)
    taken = list(dict.fromkeys(costs.argmin(axis=0).tolist()))[:count]
    distances = np.min([np.linalg.norm(scaled - scaled[row], axis=1) for row in taken], axis=0)
    while len(taken) < count and distances.max() > 0:
        taken.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(scaled - scaled[taken[-1]], axis=1))
    return taken
