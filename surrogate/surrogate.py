"""A trained surrogate: predicting with it, saving it and loading it. It needs NumPy alone."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, describe
from .data import Columns, Input, Target, find_input
from .flags import Rule
from .pipeline import Feature, Pipeline, Transform
from .predictors import KINDS

FORMAT = 1
DESCRIPTION, ARRAYS = "surrogate.json", "models.npz"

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
    outside: dict[str, np.ndarray]
    """For each input that is somewhere outside the trained space, a mask of those designs"""
    screening: dict[str, np.ndarray]
    """With a rule: `flag`, `flag_uncertain`, `flag_reason`, and the `largest_load` that stays below Flag 2.
    `largest_load_cautious` does so even at the top of the interval."""


@dataclass(frozen=True, eq=False)
class Surrogate:
    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    pipelines: Mapping[str, Pipeline]
    half_widths: Mapping[str, float]
    """Of each output's interval, on its learned scale"""
    confidence: float
    scale: str | None = None
    rule: Rule | None = None

    def input(self, name: str) -> Input:
        return find_input(self.inputs, name)

    @property
    def exact_in_load(self) -> bool:
        return all(pipeline.transform.scale for pipeline in self.pipelines.values())

    def predict(self, designs: Mapping[str, Any]) -> Prediction:
        """Each input is one value or an array. One that is left out takes its default."""
        given = {self.input(name).name: values for name, values in designs.items()}
        numbers = {
            one.name: one.numbers(given.get(one.name, one.default), one.name == self.scale) for one in self.inputs
        }
        lengths = {len(values) for values in numbers.values()} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError("the inputs must be single values or equally long lists, and not empty")
        for count in lengths:
            numbers = {name: np.broadcast_to(values, count) for name, values in numbers.items()}
        outputs, intervals = {}, {}
        for name, pipeline in self.pipelines.items():
            spread = self.half_widths[name] * np.array([[0], [-1], [1]])
            outputs[name], low, high = pipeline.transform.back(pipeline.learned(numbers) + spread, numbers)
            intervals[name] = low, high
        inputs = {one.name: one.spelt(numbers[one.name]) for one in self.inputs}
        return Prediction(inputs, outputs, intervals, self._outside(numbers), self.screen(inputs, outputs, intervals))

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

    def _outside(self, numbers: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        exact = self.scale if self.exact_in_load else None
        masks = {
            one.name: np.isin(one.levels, one.untrained)[numbers[one.name]]
            if one.levels
            else (numbers[one.name] < one.limits[0]) | (numbers[one.name] > one.limits[1])
            for one in self.inputs
            if one.name != exact
        }
        return {name: mask for name, mask in masks.items() if mask.any()}

    def save(self, folder: Path) -> None:
        outputs = []
        arrays: dict[str, Any] = {}
        for number, target in enumerate(self.targets):
            pipeline = self.pipelines[target.name]
            arrays |= {f"{number}.{name}": values for name, values in vars(pipeline.predictor).items()}
            outputs.append(
                {
                    "target": asdict(target),
                    "learner": pipeline.learner,
                    "predictor": type(pipeline.predictor).__name__,
                    "features": [asdict(feature) for feature in pipeline.features],
                    "transform": asdict(pipeline.transform),
                    "half_width": self.half_widths[target.name],
                }
            )
        description = {
            "format": FORMAT,
            "inputs": [asdict(one) for one in self.inputs],
            "scale": self.scale,
            "confidence": self.confidence,
            "outputs": outputs,
            "rule": self.rule and asdict(self.rule),
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1, default=np.ndarray.tolist))
        np.savez(folder / ARRAYS, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "Surrogate":
        try:
            saved = json.loads((folder / DESCRIPTION).read_text())
            if saved["format"] > FORMAT:
                raise InputError(
                    f"{folder} has surrogate format {saved['format']}, from a newer Osseo: upgrade to read it"
                )
            with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                pipelines = {
                    output["target"]["name"]: _pipeline(
                        output, {name.split(".")[1]: arrays[name] for name in arrays if name.startswith(f"{number}.")}
                    )
                    for number, output in enumerate(saved["outputs"])
                }
            return cls(
                tuple(Input(**_tupled(one)) for one in saved["inputs"]),
                tuple(Target(**output["target"]) for output in saved["outputs"]),
                pipelines,
                {output["target"]["name"]: output["half_width"] for output in saved["outputs"]},
                saved["confidence"],
                saved["scale"],
                Rule(**_tupled(saved["rule"])) if saved["rule"] else None,
            )
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"the surrogate in {folder} is damaged ({describe(error)}): train it again") from None


def _tupled(saved: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}


def _pipeline(saved: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Pipeline:
    features = [Feature(**one | {"table": one["table"] and np.array(one["table"])}) for one in saved["features"]]
    return Pipeline(
        saved["learner"], tuple(features), Transform(**saved["transform"]), KINDS[saved["predictor"]](**arrays)
    )
