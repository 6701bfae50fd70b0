"""This module searches a surrogate for the best designs, by an evolution strategy with shrinking steps.

The search starts from a Sobol sample. Each round keeps the leading designs, and tries random mutations of them. Designs
are held as (designs, free inputs) shares of the ranges.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.data import Input, Target, by_full_name, spellings
from osseo.surrogate.domain.combinations import followers, tied
from osseo.surrogate.domain.territory import FAILURE, RANGE, Finding
from osseo.surrogate.trained.surrogate import Prediction, Surrogate, interval_ends

from .narrowing import narrow

Array = np.ndarray

QUANTITY = "output or numeric input"
"""What an objective or a constraint may name, as messages put it."""
FIRST_SAMPLES = 2**14
ROUND_SAMPLES = 2**12
STEPS = 0.3 * 0.7 ** np.arange(14)
"""The standard deviation of the mutations in each round, as a share of each range."""
MOST_LEADERS = 200
"""A round keeps at most this many designs of a Pareto front, or of those that come nearest to the constraints."""
DISTINCT_LEADERS = 20
"""With one objective, a round keeps this many distinct designs, unless more winners are wanted."""
DISTINCT = 0.2
"""Designs are distinct if they differ in a level, or by this share of some range."""
LEAST_GAIN = 1e-3
"""On a front, a gain smaller than this share of an objective's standard deviation earns no place."""
NEARBY = 0.03
"""What keeps the winners from doing better is sought about this share of each range around them."""
MOST_OBSTACLES = 3
"""A remark names at most this many such obstacles."""


class _Merits(NamedTuple):
    """How good some designs are."""

    costs: Array
    """(designs, objectives) the objectives, with signs such that lower is better."""
    violations: Array
    """(designs,) the sum of the constraints' excesses, each at the worse end of its interval."""


class Search:
    """A search of a surrogate. Making one checks the question, and `run` answers it.

    `given` fixes or narrows inputs, as `narrow` describes. `objectives` has 1 for each name to minimise, and -1 for
    each to maximise. `where` lists constraints as text.
    """

    def __init__(
        self, surrogate: Surrogate, given: Mapping[str, object], objectives: Mapping[str, int], where: Sequence[str]
    ) -> None:
        self.surrogate = surrogate
        known = self._quantity_names()
        self.objectives = by_full_name(QUANTITY, objectives, known)
        self.constraints = [
            replace(constraint, name=known[names.lookup(QUANTITY, constraint.name, known)])
            for constraint in map(Constraint.parse, where)
        ]
        self.concerned = list(dict.fromkeys([*self.objectives, *(constraint.name for constraint in self.constraints)]))
        """The names in objectives and constraints."""
        self.space = self._space(by_full_name("input", given, surrogate.input_names))
        """All the inputs, as they are searched."""
        self.free = [parameter for parameter in self.space if parameter.varies]
        self._refuse_pointless()
        self.extrapolated = [
            searched.name
            for trained, searched in zip(surrogate.inputs, self.space, strict=True)
            if _are_disjoint(trained, searched)
        ]
        """The inputs that were given no value within their trained range, so that the winners must be outside it."""
        self.followers = followers(surrogate.territory.ties, self.free)
        """The free inputs that follow from others in all the cases, and so in the search."""
        self.remarks: list[str] = []
        """After a run, sentences on what limited its answer."""

    def _quantity_names(self) -> dict[str, str]:
        """Return the full name for each spelling of a number that an objective or a constraint may name."""
        described: list[Input | Target] = [parameter for parameter in self.surrogate.inputs if not parameter.levels]
        described += self.surrogate.targets
        described_names = {quantity.name for quantity in described}
        example = replace(self.surrogate, rejections=None).predict(self.surrogate.usual_design)
        return spellings(described, [name for name in self._quantities(example) if name not in described_names])

    def _space(self, given: Mapping[str, object]) -> list[Input]:
        """Return the inputs as they are searched. The load stays at its usual value unless it is given or asked for."""
        space = []
        for parameter in self.surrogate.inputs:
            wanted = given.get(parameter.name)
            if parameter.name == self.surrogate.scale:
                if wanted is None and parameter.name not in self.concerned:
                    wanted = parameter.usual
                if self.surrogate.exact_in_load:
                    parameter = replace(parameter, choices=())
            space.append(narrow(parameter, wanted))
        return space

    def _refuse_pointless(self) -> None:
        """Raise if nothing can vary, if nothing is to be optimised, or if what is asked about is fixed."""
        for parameter in self.space:
            if parameter.name in self.concerned and not parameter.varies:
                raise InputError(
                    f"{parameter.name} is fixed at {parameter.limits[0]:g}, so it can be no objective or constraint: "
                    f"give it a range, as {parameter.name}=LOW:HIGH"
                )
        if not self.free:
            raise InputError("every input is fixed, so there is nothing to search: use osseo predict")
        if not self.objectives:
            example = self.surrogate.targets[0].name
            raise InputError(f"say what is best with --minimize or --maximize, as in --minimize {example}")

    def run(self, top: int, seed: int = 0) -> tuple[Prediction, Prediction]:
        """Return the predictions for the best `top` designs, and for the Pareto front.

        With several objectives the best designs are spread along the front. With one, the front is the best designs.
        """
        random = np.random.default_rng(seed)
        population = qmc.Sobol(len(self.free), rng=random).random(FIRST_SAMPLES)
        everywhere = population[:ROUND_SAMPLES]
        self._refuse_constant_outputs(everywhere)
        for step in STEPS:
            leaders = population[self._leaders(population, top)]
            population = np.vstack([leaders, _mutations(leaders, step, random)])
        leaders = population[self._leaders(population, top)]
        merits = self._judge(leaders)
        self._refuse_infeasible(leaders, merits.violations[0])

        if len(self.objectives) > 1:
            best = leaders[_spread_out(merits.costs, top)]
            front = leaders
            winners = best
        else:
            best = leaders[:top]
            front = best
            winners = best[:1]
        rivals = np.vstack([_mutations(winners, NEARBY, random), everywhere])
        self.remarks = [f"{follower.tie}, and so it does in the search." for follower in self.followers]
        if obstacles := self._obstacles(winners, rivals):
            self.remarks.append(
                "The cases limit this answer. Better designs are predicted, but were passed over because "
                f"{'; or '.join(obstacles[:MOST_OBSTACLES])}. More cases there would show whether they are sound."
            )
        prediction = self._predict(best)
        self.remarks += self._remarks_on_load_range(prediction)
        return prediction, self._predict(front)

    def _remarks_on_load_range(self, best: Prediction) -> list[str]:
        """Return a remark if the load is an objective and stopped at the end of its range, beyond which it could go."""
        name = self.surrogate.scale
        if name is None or name not in self.objectives or not self.surrogate.exact_in_load:
            return []
        low, high = self.surrogate.input(name).limits
        end = low if self.objectives[name] > 0 else high
        if not np.isclose(best.inputs[name], end, rtol=1e-3).any():
            return []
        return [
            f"The search stopped at {name}={end:g}, where the campaign's levels end. "
            f"To search beyond that, give a range as {name}=LOW:HIGH."
        ]

    def _refuse_constant_outputs(self, shares: Array) -> None:
        """Raise if an output that is an objective is the same for all these designs."""
        outputs = replace(self.surrogate, rejections=None).predict(self._designs(shares)).outputs
        for name in self.objectives:
            if name in outputs and np.ptp(outputs[name]) <= 1e-12 * np.abs(outputs[name]).max():
                free = ", ".join(parameter.name for parameter in self.free)
                raise InputError(f"{name} does not change with {free}, so it can be no objective")

    def _refuse_infeasible(self, leaders: Array, least_violation: float) -> None:
        """Raise if even the first of the leaders is outside the trained space, or breaks a constraint."""
        if np.isinf(least_violation):
            finding = self._objections(self._predict(leaders))[0]
            raise OsseoError(f"every design that was asked for is outside the trained space: {finding}")
        if least_violation > 0:
            nearest = self._quantities(self._predict(leaders[:1]))
            found = ", ".join(f"{constraint.name} {nearest[constraint.name][0]:.4g}" for constraint in self.constraints)
            raise OsseoError(f"no design meets the constraints throughout its intervals; the nearest has {found}")

    def _obstacles(self, winners: Array, rivals: Array) -> list[str]:
        """Return the reasons for which rivals that would beat a winner count as outside the trained space."""
        prediction = self._predict(rivals)
        costs, violations = self._merits(prediction)
        to_beat = self._merits(self._predict(winners)).costs[:, None]  # (winners, 1, objectives)
        better_in_one = (costs < to_beat - LEAST_GAIN * costs.std(axis=0)).any(axis=2)
        worse_in_none = (costs <= to_beat).all(axis=2)
        beats_a_winner = (violations == 0) & (better_in_one & worse_in_none).any(axis=0)

        # Findings about the same designs are one obstacle that is blamed on several inputs.
        by_designs: dict[bytes, list[Finding]] = {}
        for finding in self._objections(prediction):
            if finding.cause != RANGE and (finding.mask & beats_a_winner).any():
                by_designs.setdefault(finding.mask.tobytes(), []).append(finding)
        reasons = []
        for findings in by_designs.values():
            if findings[0].cause == FAILURE:
                blamed = " or ".join(finding.name for finding in findings)
                reasons.append(f"{blamed} is in or near a region where cases failed or could not be built")
            else:
                reasons.append(str(findings[0]))
        return reasons

    def _designs(self, shares: Array) -> dict[str, Array]:
        """Return the values of all the inputs at these shares of the free ones."""
        designs = {parameter.name: parameter.at(np.zeros(len(shares))) for parameter in self.space}
        for parameter, its_shares in zip(self.free, shares.T, strict=True):
            designs[parameter.name] = parameter.at(its_shares)
        return designs

    def _tied_designs(self, shares: Array) -> dict[str, Array]:
        return tied(self._designs(shares), self.followers)

    def _predict(self, shares: Array) -> Prediction:
        return self.surrogate.predict(self._tied_designs(shares), cautious=True)

    def _quantities(self, prediction: Prediction) -> dict[str, Array]:
        """Return the numeric inputs, outputs and screening results of a prediction."""
        screening = {self.surrogate.own_name(name): values for name, values in prediction.screening.items()}
        columns = prediction.inputs | prediction.outputs | screening
        return {name: values for name, values in columns.items() if values.dtype.kind in "fi"}

    def _objections(self, prediction: Prediction) -> list[Finding]:
        """Return the findings that rule designs out, which are all but the extrapolation that the user asked for."""
        return [
            finding
            for finding in prediction.findings
            if not (finding.cause == RANGE and finding.name in self.extrapolated)
        ]

    def _judge(self, shares: Array) -> _Merits:
        """Return the designs' merits, with an infinite violation for those outside the trained space."""
        prediction = self._predict(shares)
        merits = self._merits(prediction)
        for finding in self._objections(prediction):
            merits.violations[finding.mask] = np.inf
        return merits

    def _merits(self, prediction: Prediction) -> _Merits:
        quantities = self._quantities(prediction)
        costs = np.column_stack([sign * quantities[name] for name, sign in self.objectives.items()])
        violations = np.zeros(len(costs))
        for constraint in self.constraints:
            extremes = self._extremes(constraint.name, quantities[constraint.name], prediction)
            violations += np.max([constraint.excess(values) for values in extremes], axis=0)
        return _Merits(costs, violations)

    def _extremes(self, name: str, predicted: Array, prediction: Prediction) -> list[Array]:
        """Return the values of a quantity that must all meet a constraint, for it to hold throughout the intervals."""
        if name in prediction.intervals:
            return list(prediction.intervals[name])
        rule = self.surrogate.rule
        if rule and name == self.surrogate.own_name("flag"):
            return [predicted, *(rule.flags(prediction.inputs, end) for end in interval_ends(prediction.intervals))]
        if name == self.surrogate.own_name("largest_load"):
            return [predicted, prediction.screening["largest_load_cautious"]]
        return [predicted]

    def _leaders(self, shares: Array, top: int) -> Array:
        """Return the rows to keep, the best first. While none meets the constraints, keep those that come nearest."""
        costs, violations = self._judge(shares)
        order = np.lexsort([*costs.T[::-1], violations])
        if violations.min() > 0:
            return order[:MOST_LEADERS]
        feasible = order[violations[order] == 0]
        if len(self.objectives) > 1:
            front = feasible[_pareto_optimal(costs[feasible])]
            return front[_spread_out(costs[front], MOST_LEADERS)]
        return self._first_distinct(shares, feasible, max(top, DISTINCT_LEADERS))

    def _first_distinct(self, shares: Array, order: Array, count: int) -> Array:
        """Return up to `count` of the rows in `order`, passing over each that is not distinct from an earlier one."""
        columns = [parameter.option_at(column) for parameter, column in zip(self.free, shares.T, strict=True)]
        for parameter, _ in self.followers:
            columns[self.free.index(parameter)] = parameter.shares(self._tied_designs(shares)[parameter.name])
        points = np.column_stack(columns)
        taken: list[int] = []
        while len(order) and len(taken) < count:
            taken.append(order[0])
            order = order[np.abs(points[order] - points[order[0]]).max(axis=1) >= DISTINCT]
        return np.array(taken)


def _are_disjoint(first: Input, second: Input) -> bool:
    """Return whether the ranges of two inputs have no value in common."""
    return max(first.limits[0], second.limits[0]) > min(first.limits[1], second.limits[1])


def _mutations(leaders: Array, step: float, random: np.random.Generator) -> Array:
    """Return copies of random leaders, each moved by a normal step in about half of its inputs."""
    parents = leaders[random.integers(len(leaders), size=ROUND_SAMPLES)]
    moves = step * random.normal(size=parents.shape)
    is_moved = random.random(parents.shape) < 0.5
    return np.where(is_moved, parents + moves, parents).clip(0, 1)


def _pareto_optimal(costs: Array) -> list[int]:
    """Return the positions of the Pareto-optimal rows. `costs` must be sorted by its first column."""
    others = costs[:, 1:]
    least_gains = LEAST_GAIN * costs.std(axis=0)[1:]
    remaining = np.arange(len(costs))
    front = []
    while len(remaining):
        best = remaining[0]
        front.append(best)
        remaining = remaining[(others[remaining] < others[best] - least_gains).any(axis=1)]
    return front


def _spread_out(costs: Array, count: int) -> list[int]:
    """Return the sorted positions of up to `count` rows, by farthest-point sampling from the best in each objective."""
    scaled = costs / (np.ptp(costs, axis=0) + 1e-300)
    taken = list(dict.fromkeys(costs.argmin(axis=0).tolist()))[:count]
    distances = np.min([np.linalg.norm(scaled - scaled[row], axis=1) for row in taken], axis=0)
    while len(taken) < count and distances.max() > 0:
        farthest = int(distances.argmax())
        taken.append(farthest)
        distances = np.minimum(distances, np.linalg.norm(scaled - scaled[farthest], axis=1))
    return sorted(taken)
