"""A trained surrogate, and predicting with it. It needs NumPy alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from osseo.errors import InputError
from osseo.surrogate.data import Columns, Input, Target, by_full_name, find_input, spellings, unused
from osseo.surrogate.domain.territory import Finding, Territory, inside
from osseo.surrogate.learners.pipeline import Pipeline, encode

from . import saving
from .flags import Rule
from .intervals import Factor, Interval, at_nodes

WIDEST_LOG_INTERVAL = 100.0
"""Far outside, half the width of a logarithm's interval stops here, so that its ends stay finite."""

Rejections = Callable[[Sequence[Mapping[str, Any]]], Sequence[str]]
"""For each design, why it cannot be built, or nothing"""
Intervals = dict[str, tuple[np.ndarray, np.ndarray]]


def interval_ends(intervals: Intervals) -> list[Columns]:
    """Every output at the bottom of its interval, and every output at the top."""
    return [{name: pair[side] for name, pair in intervals.items()} for side in (0, 1)]


@dataclass(frozen=True, eq=False)
class Prediction:
    """Arrays with one value per design."""

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    intervals: Intervals
    findings: list[Finding]
    """Why designs are outside the trained space"""
    screening: dict[str, np.ndarray]
    """With a rule: `flag`, `flag_uncertain`, `flag_reason`, and the `largest_load` that stays below Flag 2.
    `largest_load_cautious` does so even at the top of the interval."""

    @property
    def outside(self) -> dict[str, np.ndarray]:
        """For each input that puts some designs outside the trained space, a mask of those designs."""
        masks = {name: [one.mask for one in self.findings if one.name == name] for name in self.inputs}
        return {name: np.any(own, axis=0) for name, own in masks.items() if own}


@dataclass(frozen=True, eq=False)
class Surrogate:
    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    pipelines: Mapping[str, Pipeline]
    intervals: Mapping[str, Interval]
    confidence: float
    scale: str | None = None
    rule: Rule | None = None
    factors: tuple[Factor, ...] = ()
    territory: Territory = field(default_factory=Territory)
    remark: str = ""
    """A sentence on the intervals, where the cases were too few for their level"""
    can_reject: bool = False
    """Whether the model cannot build some designs in the space"""
    rejections: Rejections | None = None
    """Asks the model which, where that is at hand. It is not saved."""

    def input(self, name: str) -> Input:
        return find_input(self.inputs, name)

    def own_name(self, name: str) -> str:
        """Return what a quantity of ours, such as `flag`, is called beside the user's inputs and outputs."""
        return unused(name, [*(one.name for one in self.inputs), *self.pipelines])

    @cached_property
    def input_names(self) -> dict[str, str]:
        """The input that each spelling stands for."""
        every = spellings([*self.inputs, *self.targets])
        return {spelling: name for spelling, name in every.items() if name not in self.pipelines}

    @property
    def exact_in_load(self) -> bool:
        return all(pipeline.transform.scale for pipeline in self.pipelines.values())

    def predict(self, designs: Mapping[str, Any], cautious: bool = False) -> Prediction:
        """Each input is one value or an array. One that is left out takes its default.

        If `cautious`, the uncertain edge of a region where cases failed is outside too.
        """
        given = by_full_name("input", designs, self.input_names)
        numbers = {
            one.name: one.numbers(given.get(one.name, one.default), one.name == self.scale) for one in self.inputs
        }
        lengths = {len(values) for values in numbers.values()} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError("the inputs must be single values or equally long lists, and not empty")
        for count in lengths:
            numbers = {name: np.broadcast_to(values, count) for name, values in numbers.items()}
        outputs, intervals = {}, {}
        nodes, places = at_nodes(self.factors, self.inputs, numbers)
        for name, pipeline in self.pipelines.items():
            width = self.intervals[name](encode(pipeline.features, nodes), places)
            if pipeline.transform.log:
                width = np.minimum(width, WIDEST_LOG_INTERVAL)
            ends = pipeline.learned(numbers) + width * np.array([[0], [-1], [1]])
            outputs[name], low, high = pipeline.transform.back(ends, numbers)
            intervals[name] = low, high
        inputs = {one.name: one.spelt(numbers[one.name]) for one in self.inputs}
        findings = self.outside(numbers, cautious)
        return Prediction(inputs, outputs, intervals, findings, self.screen(inputs, outputs, intervals))

    def outside(self, numbers: Columns, cautious: bool = False) -> list[Finding]:
        """Return why designs cannot be trusted. `numbers` has levels as their positions."""
        exact = self.scale if self.exact_in_load else None
        findings = self.territory.outside([one for one in self.inputs if one.name != exact], numbers, cautious)
        return findings + self._unbuildable(numbers, findings)

    def _unbuildable(self, numbers: Columns, findings: Sequence[Finding]) -> list[Finding]:
        """Ask the model about the designs that are not outside already, as it may not even take those."""
        if not self.rejections:
            return []
        asked = inside(findings, len(numbers[self.inputs[0].name]))
        columns = {one.name: one.spelt(numbers[one.name][asked]).tolist() for one in self.inputs}
        reasons = np.full(len(asked), "", object)
        if asked.any():
            reasons[asked] = self.rejections(
                [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
            )
        varied = [one.name for one in self.inputs if one.varies and one.name != self.scale]
        blamed = self.territory.failures.blamed if self.territory.failures else varied
        return [
            Finding(f"such that the design cannot be built ({reason})", name, reasons == reason)
            for reason in dict.fromkeys(reasons[reasons != ""])
            for name in blamed
        ]

    def screen(self, inputs: Columns, outputs: Columns, intervals: Intervals) -> dict[str, np.ndarray]:
        if not (rule := self.rule):
            return {}
        low, high = interval_ends(intervals)
        flags = {
            "flag": rule.flags(inputs, outputs),
            "flag_uncertain": rule.uncertain(inputs, low, high),
            "flag_reason": rule.reasons(inputs, outputs),
        }
        if self.scale and next(one.load_power for one in self.targets if one.name == rule.output) == 1:
            allowed = inputs[self.scale] * rule.limits(inputs)[1]
            for name, values in {"largest_load": outputs, "largest_load_cautious": high}.items():
                flags[name] = allowed / np.where(values[rule.output] > 0, values[rule.output], np.nan)
        return flags

    def save(self, folder: Path) -> None:
        saving.save(self, folder)

    @classmethod
    def load(cls, folder: Path) -> "Surrogate":
        return cls(**saving.load(folder))
