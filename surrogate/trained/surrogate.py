"""A trained surrogate predicts the outputs of designs, with intervals, flags and warnings. It needs NumPy alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from osseo.errors import InputError
from osseo.surrogate.data import Columns, Input, by_full_name, find_input, spellings, unused
from osseo.surrogate.domain.territory import Finding, inside
from osseo.surrogate.learners.pipeline import encode

from . import saving
from .intervals import at_nodes
from .record import SurrogateRecord

WIDEST_LOG_INTERVAL = 100.0
"""Far outside, half the width of a logarithm's interval stops here, so that its ends stay finite."""

Rejections = Callable[[Sequence[Mapping[str, float | str]]], Sequence[str]]
"""A function that returns, for each design, the reason why the model cannot build it, or an empty string."""
Intervals = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each output, the lower and the upper ends of its intervals."""


def interval_ends(intervals: Intervals) -> tuple[Columns, Columns]:
    """Return every output at the bottom of its interval, and every output at the top."""
    bottom = {name: low for name, (low, _) in intervals.items()}
    top = {name: high for name, (_, high) in intervals.items()}
    return bottom, top


@dataclass(frozen=True, eq=False)
class Prediction:
    """What `Surrogate.predict` returns. Each array has one value for each design, in the order of the designs.

    Attributes:
        inputs: The array of each input, by name, with the defaults filled in.
        outputs: The array of each output's predicted values, by name, in the output's unit.
        intervals: For each output, a pair of arrays with the lower and the upper ends of its prediction intervals.
            Their level is the setting `surrogate.confidence`.
        findings: The reasons why designs are outside the trained space, or an empty list if none is. Each has the
            `name` of the input to blame and a boolean `mask` of the designs, and `str` gives the reason in words.
        screening: The arrays `flag`, `flag_reason` and `flag_uncertain`, by name. If the screened output is
            proportional to the load, there are also `largest_load` and `largest_load_cautious`. The dict is empty if
            the surrogate has no screening rule.
    """

    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    intervals: Intervals
    findings: list[Finding]
    screening: dict[str, np.ndarray]

    @property
    def outside(self) -> dict[str, np.ndarray]:
        """For each input that puts some designs outside the trained space, a boolean mask of those designs.

        Their predictions and intervals cannot be trusted. The dict is empty if all the designs are inside.
        """
        outside = {}
        for name in self.inputs:
            masks = [finding.mask for finding in self.findings if finding.name == name]
            if masks:
                outside[name] = np.any(masks, axis=0)
        return outside


@dataclass(frozen=True, eq=False)
class Surrogate(SurrogateRecord):
    """A fitted model of each output, with what is known of its errors and of where it can be trusted."""

    rejections: Rejections | None = None
    """Asks the campaign's model which designs it cannot build, where that model is at hand. It is not saved."""

    def save(self, folder: Path) -> None:
        """Write the surrogate's files into an existing folder."""
        saving.save(self, folder)

    @classmethod
    def load(cls, folder: Path) -> "Surrogate":
        """Read the surrogate whose files are in the folder."""
        return cls(**saving.fields_of(saving.load(folder)))

    def input(self, name: str) -> Input:
        """Return the input that a user means by this name."""
        return find_input(self.inputs, name)

    def own_name(self, name: str) -> str:
        """Return the name for one of Osseo's columns, such as `flag`, that clashes with no input or output."""
        return unused(name, [*(parameter.name for parameter in self.inputs), *self.pipelines])

    @cached_property
    def input_names(self) -> dict[str, str]:
        """The full name of the input that each accepted spelling stands for."""
        known = spellings([*self.inputs, *self.targets])
        return {spelling: name for spelling, name in known.items() if name not in self.pipelines}

    @property
    def usual_design(self) -> dict[str, float | str]:
        """The design in which every input has its usual value."""
        return {parameter.name: parameter.usual for parameter in self.inputs}

    @property
    def exact_in_load(self) -> bool:
        """Whether every output is scaled exactly with the load, so that no load is outside the trained space."""
        return all(pipeline.transform.scale for pipeline in self.pipelines.values())

    def predict(self, designs: Mapping[str, object], cautious: bool = False) -> Prediction:
        """Predict the outputs of one design or of many at once, each with its interval.

        Args:
            designs: The values of the inputs, by name. Each is either a list or array with a value for each design, or
                a single value that all the designs share. An input that is left out takes its default.
            cautious: Whether the uncertain edge of a region where cases failed also counts as outside the trained
                space.

        Returns:
            A `Prediction`, which holds arrays even for a single design. Look at its `outside` before you trust it.

        Raises:
            InputError: If a name or value is invalid, an input without a default is left out, or the lists are empty or
                differ in length.

        Example:
            >>> surrogate = osseo.load("runs/quickstart")
            >>> prediction = surrogate.predict({"cantilever_length": [8, 12, 16], "load": 200})
            >>> low, high = prediction.intervals["max_displacement"]
            >>> prediction.outputs["max_displacement"], high - low, prediction.outside
        """
        numbers = self._numbers(designs)
        nearest_nodes, locations = at_nodes(self.factors, self.inputs, numbers)
        outputs = {}
        intervals = {}
        for name, pipeline in self.pipelines.items():
            half_width = self.intervals[name](encode(pipeline.features, nearest_nodes), locations)
            if pipeline.transform.log:
                half_width = np.minimum(half_width, WIDEST_LOG_INTERVAL)
            with_ends = pipeline.learned(numbers) + half_width * np.array([[0], [-1], [1]])
            predicted, low, high = pipeline.transform.back(with_ends, numbers)
            outputs[name] = predicted
            intervals[name] = (low, high)
        inputs = {parameter.name: parameter.values_of(numbers[parameter.name]) for parameter in self.inputs}
        findings = self.outside(numbers, cautious)
        return Prediction(inputs, outputs, intervals, findings, self.screen(inputs, outputs, intervals))

    def _numbers(self, designs: Mapping[str, object]) -> dict[str, np.ndarray]:
        """Check the user's designs, and return them as equally long columns of numbers."""
        given = by_full_name("input", designs, self.input_names)
        numbers = {}
        for parameter in self.inputs:
            values = given.get(parameter.name, parameter.default)
            numbers[parameter.name] = parameter.numbers(values, positive=parameter.name == self.scale)
        lengths = {len(values) for values in numbers.values()} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError("the inputs must be single values or equally long lists, and not empty")
        if not lengths:
            return numbers
        count = lengths.pop()
        return {name: np.broadcast_to(values, count) for name, values in numbers.items()}

    def outside(self, numbers: Columns, cautious: bool = False) -> list[Finding]:
        """Return the reasons why designs cannot be trusted. `numbers` has levels as their positions."""
        exempt = self.scale if self.exact_in_load else None
        checked = [parameter for parameter in self.inputs if parameter.name != exempt]
        findings = self.territory.outside(checked, numbers, cautious)
        return findings + self._unbuildable(numbers, findings)

    def _unbuildable(self, numbers: Columns, findings: Sequence[Finding]) -> list[Finding]:
        """Return findings for the designs that the model rejects.

        The model is not asked about designs that are outside already, as it may not even take their values.
        """
        if not self.rejections:
            return []
        asked = inside(findings, len(numbers[self.inputs[0].name]))
        reasons = np.full(len(asked), "", object)
        if asked.any():
            names = [parameter.name for parameter in self.inputs]
            columns = [parameter.values_of(numbers[parameter.name][asked]).tolist() for parameter in self.inputs]
            reasons[asked] = self.rejections([dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)])
        blamed = [parameter.name for parameter in self.inputs if parameter.varies and parameter.name != self.scale]
        if self.territory.failures:
            blamed = list(self.territory.failures.blamed)
        return [
            Finding(f"such that the design cannot be built ({reason})", name, reasons == reason)
            for reason in dict.fromkeys(reasons[reasons != ""])
            for name in blamed
        ]

    def screen(self, inputs: Columns, outputs: Columns, intervals: Intervals) -> dict[str, np.ndarray]:
        """Return the columns `flag`, `flag_uncertain` and `flag_reason`, or none if there is no screening rule.

        If the screened output is proportional to the load, `largest_load` is the most that avoids Flags 2 and 3, and
        `largest_load_cautious` does so even at the top of the interval.
        """
        rule = self.rule
        if not rule:
            return {}
        low, high = interval_ends(intervals)
        columns = {
            "flag": rule.flags(inputs, outputs),
            "flag_uncertain": rule.uncertain(inputs, low, high),
            "flag_reason": rule.reasons(inputs, outputs),
        }
        powers = {output.name: output.load_power for output in self.targets}
        if self.scale and powers[rule.output] == 1:
            load_times_limit = inputs[self.scale] * rule.limits(inputs).mild_overload
            columns["largest_load"] = load_times_limit / _positive_or_nan(outputs[rule.output])
            columns["largest_load_cautious"] = load_times_limit / _positive_or_nan(high[rule.output])
        return columns


def _positive_or_nan(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)
