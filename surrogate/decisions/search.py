"""Searching a surrogate for the best designs: a space-filling sample, then ever closer around the leaders."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import qmc

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.data import Input, Target, by_full_name, spellings
from osseo.surrogate.domain.combinations import followers, tied
from osseo.surrogate.domain.territory import FAILURE, RANGE, Finding
from osseo.surrogate.trained.surrogate import Prediction, Surrogate, interval_ends

Array = np.ndarray

QUANTITY = "output or numeric input"
FIRST_SAMPLES, ROUND_SAMPLES = 2**14, 2**12
STEPS = 0.3 * 0.7 ** np.arange(14)
"""How far each round strays from the leaders, as a share of each range"""
LEADERS = 200
DISTINCT = 0.2
"""Designs count as different if they differ in a level, or by this share of some range."""
LEAST_GAIN = 1e-3
"""On a front, a gain smaller than this share of an objective's spread earns no place."""
NEARBY, MOST_OBSTACLES = 0.03, 3
"""What keeps the winners from doing better is sought this share of each range around them, and so much is named."""


class Search:
    """`given` fixes or narrows inputs. `objectives` has 1 for each name to minimise, and -1 to maximise."""

    def __init__(
        self, surrogate: Surrogate, given: Mapping[str, Any], objectives: Mapping[str, int], where: Sequence[str]
    ) -> None:
        self.surrogate = surrogate
        usual = replace(surrogate, rejections=None).predict({one.name: one.usual for one in surrogate.inputs})
        quantities = self._quantities(usual)
        named: list[Input | Target] = [*(one for one in surrogate.inputs if not one.levels), *surrogate.targets]
        known = spellings(named, [name for name in quantities if all(name != one.name for one in named)])
        self.objectives = by_full_name(QUANTITY, objectives, known)
        self.constraints = [
            replace(one, name=known[names.lookup(QUANTITY, one.name, known)]) for one in map(Constraint.parse, where)
        ]
        self.concerned = list(dict.fromkeys([*self.objectives, *(one.name for one in self.constraints)]))
        self.space = self._space(by_full_name("input", given, surrogate.input_names))
        self.free = [one for one in self.space if one.varies]
        if fixed := [one for one in self.space if one.name in self.concerned and not one.varies]:
            raise InputError(
                f"{fixed[0].name} is fixed at {fixed[0].limits[0]:g}, so it can be no objective or constraint: "
                f"give it a range, as {fixed[0].name}=LOW:HIGH"
            )
        if not self.free:
            raise InputError("every input is fixed, so there is nothing to search: use osseo predict")
        if not objectives:
            raise InputError(
                "say what is best with --minimize or --maximize, as in --minimize " + surrogate.targets[0].name
            )
        self.extrapolated = [
            trained.name
            for trained, one in zip(surrogate.inputs, self.space, strict=True)
            if one.limits[0] > trained.limits[1] or one.limits[1] < trained.limits[0]
        ]
        """The inputs that were given no value within their trained range, so that the winners must be outside it"""
        self.followers = followers(surrogate.territory.ties, self.free)
        """The free inputs that follow from others in all the cases, and so in the search."""
        self.remarks: list[str] = []
        """After a run, sentences on what limited its answer"""

    def _space(self, given: Mapping[str, Any]) -> list[Input]:
        """Return the inputs as they are searched. The load stays at its usual value unless it is given or asked for."""
        space = []
        for one in self.surrogate.inputs:
            narrowed = given.get(one.name)
            if one.name == self.surrogate.scale:
                if narrowed is None and one.name not in self.concerned:
                    narrowed = one.usual
                if self.surrogate.exact_in_load:
                    one = replace(one, choices=())
            space.append(_narrow(one, narrowed))
        return space

    def run(self, top: int, seed: int = 0) -> tuple[Prediction, Prediction]:
        """The best few designs, and all that lead: with several objectives, the Pareto front."""
        random = np.random.default_rng(seed)
        shares = qmc.Sobol(len(self.free), rng=random).random(FIRST_SAMPLES)
        everywhere = shares[:ROUND_SAMPLES]
        self._refuse_constant_outputs(everywhere)
        for step in STEPS:
            leaders = shares[self._leaders(shares, top)]
            shares = np.vstack([leaders, _strays(leaders, step, random)])
        leaders = shares[self._leaders(shares, top)]
        costs, excess = self._judge(leaders)
        if np.isinf(excess[0]):
            finding = self._objections(self._predict(leaders))[0]
            raise OsseoError(f"every design that was asked for is outside the trained space: {finding}")
        if excess[0] > 0:
            nearest = self._quantities(self._predict(leaders[:1]))
            found = ", ".join(f"{one.name} {nearest[one.name][0]:.4g}" for one in self.constraints)
            raise OsseoError(f"no design meets the constraints throughout its intervals; the nearest has {found}")
        best = leaders[np.sort(_spread(costs, top))] if len(self.objectives) > 1 else leaders[:top]
        winners = best if len(self.objectives) > 1 else best[:1]
        self.remarks = [f"{tie}, and so it does in the search." for _, tie in self.followers]
        self.remarks += self._obstacles(winners, np.vstack([_strays(winners, NEARBY, random), everywhere]))
        return self._predict(best), self._predict(leaders if len(self.objectives) > 1 else best)

    def _obstacles(self, winners: Array, rivals: Array) -> list[str]:
        """Return a sentence if designs that beat a winner were passed over as outside, or else none."""
        answer = self._predict(rivals)
        costs, excess = self._merits(answer)
        beaten = self._merits(self._predict(winners))[0][:, None]
        gain = (costs < beaten - LEAST_GAIN * costs.std(axis=0)).any(axis=2)
        better = (excess == 0) & (gain & (costs <= beaten).all(axis=2)).any(axis=0)
        blamed: dict[bytes, list[Finding]] = {}
        for one in self._objections(answer):
            if one.cause != RANGE and (one.mask & better).any():
                blamed.setdefault(one.mask.tobytes(), []).append(one)
        reasons = [
            f"{' or '.join(one.name for one in own)} is in or near a region where cases failed or could not be built"
            if own[0].cause == FAILURE
            else str(own[0])
            for own in blamed.values()
        ]
        if not reasons:
            return []
        return [
            "The cases limit this answer. Better designs are predicted, but were passed over because "
            f"{'; or '.join(reasons[:MOST_OBSTACLES])}. More cases there would show whether they are sound."
        ]

    def _refuse_constant_outputs(self, shares: Array) -> None:
        outputs = replace(self.surrogate, rejections=None).predict(self._designs(shares)).outputs
        for name in self.objectives:
            if name in outputs and np.ptp(outputs[name]) <= 1e-12 * np.abs(outputs[name]).max():
                free = ", ".join(one.name for one in self.free)
                raise InputError(f"{name} does not change with {free}, so it can be no objective")

    def _designs(self, shares: Array) -> dict[str, Array]:
        designs = {one.name: one.at(np.zeros(len(shares))) for one in self.space}
        return designs | {one.name: one.at(own) for one, own in zip(self.free, shares.T, strict=True)}

    def _tied_designs(self, shares: Array) -> dict[str, Array]:
        return tied(self._designs(shares), self.followers)

    def _predict(self, shares: Array) -> Prediction:
        return self.surrogate.predict(self._tied_designs(shares), cautious=True)

    def _quantities(self, answer: Prediction) -> dict[str, Array]:
        screening = {self.surrogate.own_name(name): values for name, values in answer.screening.items()}
        every = answer.inputs | answer.outputs | screening
        return {name: values for name, values in every.items() if values.dtype.kind in "fi"}

    def _objections(self, answer: Prediction) -> list[Finding]:
        return [one for one in answer.findings if not (one.cause == RANGE and one.name in self.extrapolated)]

    def _judge(self, shares: Array) -> tuple[Array, Array]:
        """Return the designs' `_merits`, with an infinite excess for those outside the trained space."""
        answer = self._predict(shares)
        costs, excess = self._merits(answer)
        for finding in self._objections(answer):
            excess[finding.mask] = np.inf
        return costs, excess

    def _merits(self, answer: Prediction) -> tuple[Array, Array]:
        """Costs (designs, objectives), and by how much the constraints fail at the worse end of the intervals."""
        values, rule, own_name = self._quantities(answer), self.surrogate.rule, self.surrogate.own_name
        costs = np.column_stack([sign * values[name] for name, sign in self.objectives.items()])
        excess = np.zeros(len(costs))
        for one in self.constraints:
            ends = answer.intervals.get(one.name, [values[one.name]])
            if rule and one.name == own_name("flag"):
                ends = [*ends, *(rule.flags(answer.inputs, side) for side in interval_ends(answer.intervals))]
            elif one.name == own_name("largest_load"):
                ends = [*ends, answer.screening["largest_load_cautious"]]
            excess += np.max([one.excess(end) for end in ends], axis=0)
        return costs, excess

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
        for one, _ in self.followers:
            places[:, self.free.index(one)] = one.shares(self._tied_designs(shares)[one.name])
        leaders: list[int] = []
        while len(order) and len(leaders) < max(top, 20):
            leaders.append(order[0])
            order = order[np.abs(places[order] - places[order[0]]).max(axis=1) >= DISTINCT]
        return np.array(leaders)


def _strays(leaders: Array, step: float, random: np.random.Generator) -> Array:
    """Return shares around the leaders, each moved in about half of its inputs."""
    strays = leaders[random.integers(len(leaders), size=ROUND_SAMPLES)]
    moves = step * random.normal(size=strays.shape) * (random.random(strays.shape) < 0.5)
    return (strays + moves).clip(0, 1)


def _refuse_thousands(one: Input, text: str) -> None:
    """Refuse a list such as 1,500 that comes at least as near to the input's range if it is read as one number."""
    if one.levels or not re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text.strip()):
        return
    readings = np.array([text.replace(",", ""), *text.split(",")], float)
    misses = np.abs(np.arcsinh(readings) - np.arcsinh(readings.clip(*one.limits)))
    if misses[0] <= misses[1:].max():
        raise InputError(
            f"{one.name}={text} could be one number or a list: "
            f"write {text.replace(',', '')} for the number, or {text.replace(',', '.0,', 1)} for the list"
        )


def _narrow(one: Input, given: Any) -> Input:
    """To one value, to a list (`A,B` as text), or to a range (`LOW:HIGH`, or a dict of min and max)."""
    if given is None:
        return replace(one, levels=tuple(level for level in one.levels if level not in one.untrained))
    if isinstance(given, str) and names.find(one.name, given, one.levels) is None:
        _refuse_thousands(one, given)
        ends = {side: end for side, end in zip(("min", "max"), given.split(":", 1), strict=False) if end}
        given = ends if ":" in given and not one.levels else names.rejoin(given.split(","), one.levels)
    if isinstance(given, Mapping) and not one.levels:
        low, high = one.numbers([given.get("min", one.limits[0]), given.get("max", one.limits[1])])
        choices = tuple(value for value in one.choices if low <= value <= high)
        limits = (np.ceil(low), np.floor(high)) if one.whole else (low, high)
        if limits[0] > limits[1] or (len(one.choices) > 1 and not choices):
            raise InputError(f"{one.name} has no value from {low:g} to {high:g}")
        limits = (choices[0], choices[-1]) if choices else limits
        return replace(one, limits=limits, choices=choices, log_spaced=one.log_spaced and low > 0)
    values = tuple(sorted(set(one.checked(given).tolist())))
    return replace(one, levels=values) if one.levels else replace(one, limits=(values[0], values[-1]), choices=values)


def _undominated(costs: Array) -> list[int]:
    """Return the positions of the Pareto-optimal rows. `costs` must be sorted by its first column."""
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
